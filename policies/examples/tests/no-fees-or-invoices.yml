preset: no-fees-or-invoices
cases:
  - name: other-columns-of-orders
    sql: SELECT id, amount FROM orders WHERE NOT is_test
    expect: allow

  - name: the-fee
    sql: SELECT id, shipping_fee FROM orders WHERE NOT is_test
    expect: deny
    policies: [no-fees]

  - name: the-fee-only-in-a-filter
    sql: SELECT id FROM orders WHERE NOT is_test AND shipping_fee > 5
    expect: deny
    policies: [no-fees]

  - name: the-fee-through-a-view
    sql: SELECT shipping_fee FROM completed_sales
    expect: deny
    policies: [no-fees]

  - name: the-same-view-without-the-fee
    sql: SELECT order_id, amount FROM completed_sales
    expect: allow

  - name: counting-invoices
    sql: SELECT count(*) FROM invoices
    expect: deny
    policies: [no-invoices]

  - name: invoices-through-a-view
    sql: SELECT * FROM invoice_usd
    expect: deny
    policies: [no-invoices]
