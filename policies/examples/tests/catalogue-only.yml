preset: catalogue-only
cases:
  - name: the-listed-columns
    sql: SELECT id, name, category FROM products
    expect: allow
    policies: [catalogue]

  - name: counting-reads-no-column
    sql: SELECT count(*) FROM products
    expect: allow

  - name: another-column
    sql: SELECT name, price FROM products
    expect: deny
    policies: [catalogue-only.cedar#default-deny]

  - name: another-column-only-sorted-by
    sql: SELECT name FROM products ORDER BY price
    expect: deny
    code: policy_denied

  - name: star
    sql: SELECT * FROM products
    expect: deny
    code: policy_denied

  - name: another-model-in-a-subquery
    sql: SELECT name FROM products WHERE id IN (SELECT id FROM customers)
    expect: deny
    code: policy_denied
