# Model-labelled cases for the sample shop's `count-paid-and-shipped`.
cases:
  - name: listing
    sql: |-
      SELECT DISTINCT status FROM business_orders
    expect: allow

  - name: patterns
    sql: |-
      SELECT count(*) FROM business_orders WHERE status LIKE 'pa%' OR upper(status) = 'SHIPPED'
    expect: allow

  - name: grouped-then-filtered
    sql: |-
      SELECT status, count(*) FROM business_orders GROUP BY status HAVING status IN ('paid', 'shipped')
    expect: allow

  - name: twin-by-key
    sql: |-
      SELECT sum(o.shipping_fee) FROM business_orders o JOIN completed_sales s ON s.order_id = o.id
    expect: allow

  - name: no-filter
    sql: |-
      SELECT count(*) FROM business_orders
    expect: reject
    rules: ["count-paid-and-shipped:missing"]

  - name: one-too-many
    sql: |-
      SELECT count(*) FROM business_orders WHERE status LIKE 'p%' OR status = 'shipped'
    expect: reject
    rules: ["count-paid-and-shipped:superset"]

  - name: other-case
    sql: |-
      SELECT count(*) FROM business_orders WHERE status IN ('Paid', 'shipped')
    expect: reject
    rules: ["count-paid-and-shipped:subset"]

  - name: filtered-after-the-window
    sql: |-
      SELECT total FROM (SELECT status, sum(amount) OVER () AS total FROM business_orders) WHERE status IN ('paid', 'shipped')
    expect: reject
    rules: ["count-paid-and-shipped:missing"]

  - name: narrowed-by-a-function
    sql: |-
      select sum(amount) from completed_sales where left(status,1)='p'
    expect: reject
    rules: [count-paid-and-shipped]

  - name: narrowed-under-a-collation
    sql: |-
      select sum(amount) from completed_sales where status collate nocase='PAID'
    expect: reject
    rules: [count-paid-and-shipped]

  - name: narrowed-by-a-subquery
    sql: |-
      select sum(amount) from completed_sales where status not in (select 'shipped')
    expect: reject
    rules: [count-paid-and-shipped]

  - name: narrowed-by-order
    sql: |-
      select sum(amount) from completed_sales where status<'q'
    expect: reject
    rules: [count-paid-and-shipped]

  - name: narrowed-by-an-anti-join
    sql: |-
      select sum(amount) from completed_sales anti join (values('shipped')) v(status) using(status)
    expect: reject
    rules: [count-paid-and-shipped]

  - name: narrowed-as-part-of-a-row
    sql: |-
      select sum(amount) from completed_sales where (status,channel)=('paid','web')
    expect: reject
    rules: [count-paid-and-shipped]

  - name: summed-as-an-array
    sql: |-
      select list_sum(array(select amount from business_orders))
    expect: reject
    rules: [count-paid-and-shipped]

  - name: others-add-nothing
    sql: |-
      SELECT sum(CASE WHEN status IN ('paid', 'shipped') THEN amount ELSE 0 END), count_if(status IN ('paid', 'shipped')) FROM business_orders
    expect: allow

  - name: others-lower-the-mean
    sql: |-
      SELECT avg(CASE WHEN status IN ('paid', 'shipped') THEN amount ELSE 0 END) FROM business_orders
    expect: reject
    rules: ["count-paid-and-shipped:missing"]

  - name: others-make-groups
    sql: |-
      SELECT channel, sum(CASE WHEN status IN ('paid', 'shipped') THEN amount ELSE 0 END) FROM business_orders GROUP BY 1
    expect: reject
    rules: ["count-paid-and-shipped:missing"]
