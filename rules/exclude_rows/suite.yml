# Model-labelled cases for the sample shop's `exclude-test-orders`.
cases:
  - name: filter-in-on
    sql: |-
      SELECT c.name, o.id FROM customers c LEFT JOIN orders o ON o.customer_id = c.id AND NOT o.is_test
    expect: allow

  - name: window-partitioned-by-flag
    sql: |-
      SELECT id FROM (SELECT *, rank() OVER (PARTITION BY is_test ORDER BY amount) AS place FROM orders) WHERE NOT is_test AND place = 1
    expect: allow

  - name: lines-of-a-clean-order
    sql: |-
      SELECT o.id, (SELECT quantity FROM order_items i WHERE i.order_id = o.id ORDER BY i.id LIMIT 1) FROM business_orders o
    expect: allow

  - name: unused-cte
    sql: |-
      WITH everything AS (FROM orders) SELECT name FROM products
    expect: allow

  - name: both-arms
    sql: |-
      SELECT id FROM (FROM orders UNION ALL FROM orders) WHERE is_test = false
    expect: allow

  - name: window-over-all-rows
    sql: |-
      SELECT id FROM (SELECT *, rank() OVER (ORDER BY amount) AS place FROM orders) WHERE NOT is_test AND place = 1
    expect: reject
    rules: [exclude-test-orders]

  - name: filter-on-preserved-side-in-on
    sql: |-
      SELECT o.id, c.name FROM orders o LEFT JOIN customers c ON c.id = o.customer_id AND NOT o.is_test
    expect: reject
    rules: [exclude-test-orders]

  - name: weakened-by-or
    sql: |-
      SELECT id FROM orders WHERE NOT is_test OR coupon_code IS NULL
    expect: reject
    rules: [exclude-test-orders]

  - name: lines-tied-by-the-wrong-key
    sql: |-
      SELECT i.id FROM order_items i JOIN business_orders o ON o.id = i.id
    expect: reject
    rules: [exclude-test-orders]

  - name: test-orders-decide-who-is-listed
    sql: |-
      SELECT name FROM customers WHERE id NOT IN (SELECT customer_id FROM orders)
    expect: reject
    rules: [exclude-test-orders]
