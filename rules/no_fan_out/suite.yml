# Model-labelled cases for the sample shop's `no-double-counting`.
cases:
  - name: orders-with-no-lines
    sql: |-
      SELECT sum(s.amount) FROM completed_sales s LEFT JOIN order_items i USING (order_id) WHERE i.id IS NULL
    expect: allow

  - name: first-line-only
    sql: |-
      SELECT sum(s.amount) FROM completed_sales s
      JOIN (FROM order_items QUALIFY row_number() OVER (PARTITION BY order_id ORDER BY id) = 1) i USING (order_id)
    expect: allow

  - name: days-as-a-series
    sql: |-
      SELECT day, sum(s.amount)
      FROM (SELECT d::DATE AS day FROM generate_series(DATE '2025-01-01', DATE '2025-01-31', INTERVAL 1 DAY) t(d))
      LEFT JOIN completed_sales s ON s.ordered_at::DATE = day GROUP BY ROLLUP (day)
    expect: allow

  - name: months-by-recursion
    sql: |-
      WITH RECURSIVE months(m) AS (SELECT 1 UNION ALL SELECT m + 1 FROM months WHERE m < 12)
      SELECT sum(s.amount) FROM months JOIN completed_sales s ON month(s.ordered_at) = m
    expect: allow

  - name: labels-from-values
    sql: |-
      SELECT label, sum(amount) FROM completed_sales
      JOIN (VALUES ('web', 'Online'), ('app', 'Online')) l(channel, label) USING (channel) GROUP BY label
    expect: allow

  - name: one-row-beside-each
    sql: |-
      SELECT sum(s.amount / t.total) FROM completed_sales s, (SELECT sum(amount) AS total FROM completed_sales) t
    expect: allow

  - name: time-since-sign-up
    sql: |-
      SELECT avg(s.ordered_at::DATE - c.signed_up_on) FROM completed_sales s JOIN customers c ON c.id = s.customer_id
    expect: allow

  - name: three-full-joins
    sql: |-
      WITH a AS (SELECT customer_id, sum(amount) AS sold FROM completed_sales GROUP BY 1),
           b AS (SELECT customer_id, count(*) AS bills FROM invoices GROUP BY 1),
           c AS (SELECT id AS customer_id, length(name) AS letters FROM customers)
      SELECT sum(sold), sum(bills) FROM a FULL JOIN b USING (customer_id) LEFT JOIN c USING (customer_id)
    expect: allow

  - name: label-listed-twice
    sql: |-
      SELECT sum(amount) FROM completed_sales JOIN (VALUES ('web', 1), ('web', 2)) l(channel, n) USING (channel)
    expect: reject
    rules: [no-double-counting]

  - name: parent-by-subquery
    sql: |-
      SELECT sum((SELECT p.price FROM products p WHERE p.id = i.product_id)) FROM completed_sales JOIN order_items i USING (order_id)
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-by-max
    sql: |-
      SELECT sum(amount) FROM (SELECT max(s.amount) AS amount FROM completed_sales s JOIN order_items i USING (order_id) GROUP BY i.id)
    expect: reject
    rules: [no-double-counting]

  - name: subtotals-added-to-totals
    sql: |-
      SELECT sum(n) FROM (SELECT count(*) AS n FROM completed_sales GROUP BY ROLLUP (channel))
    expect: reject
    rules: [no-double-counting]

  - name: repeated-by-unnest
    sql: |-
      SELECT sum(amount) FROM (SELECT amount, unnest([1, 2]) FROM completed_sales)
    expect: reject
    rules: [no-double-counting]

  - name: window-over-repeats
    sql: |-
      SELECT sum(s.amount) OVER () FROM completed_sales s JOIN order_items i USING (order_id)
    expect: reject
    rules: [no-double-counting]

  - name: a-total-beside-each-row
    sql: |-
      SELECT sum(t.total) FROM completed_sales s, (SELECT sum(amount) AS total FROM completed_sales) t
    expect: reject
    rules: [no-double-counting]

  - name: months-beside-last-years
    sql: |-
      with m as (select date_trunc('month',ordered_at) m,sum(amount) r from completed_sales group by 1) select year(a.m),sum(a.r),sum(b.r) from m a left join m b on b.m=a.m-interval 1 year group by 1
    expect: allow

  - name: summed-as-an-array
    sql: |-
      select list_sum(array(select s.amount from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id))
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-by-arg-max
    sql: |-
      select sum(a) from (select i.id,arg_max(s.amount,i.id) a from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id group by 1)
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-under-a-condition
    sql: |-
      select sum(a) from (select s.order_id,p.category,max(case when i.quantity>0 then s.amount end) a from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id group by 1,2)
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-by-a-distinct-sum
    sql: |-
      select sum(a) from (select s.order_id,p.category,sum(distinct s.amount) a from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id group by 1,2)
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-by-a-window
    sql: |-
      select sum(a) from (select last_value(s.amount) over(partition by s.order_id order by i.id) a from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id)
    expect: reject
    rules: [no-double-counting]

  - name: two-grains-in-a-list
    sql: |-
      select sum(list_sum([s.shipping_fee,i.line_total])) from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id
    expect: reject
    rules: [no-double-counting]

  - name: two-grains-in-a-struct
    sql: |-
      select sum(x.a) from (select {'a':s.amount,'q':i.quantity} x from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id)
    expect: reject
    rules: [no-double-counting]

  - name: two-grains-unpivoted
    sql: |-
      select k,sum(v) from (select s.amount,i.line_total from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id) unpivot(v for k in (amount,line_total)) group by 1
    expect: reject
    rules: [no-double-counting]

  - name: two-grains-as-values
    sql: |-
      select sum(v) from completed_sales s join order_items i on i.order_id=s.order_id join products p on p.id=i.product_id,lateral(values(s.shipping_fee),(i.line_total)) t(v)
    expect: reject
    rules: [no-double-counting]

  - name: passed-on-by-a-correlated-max
    sql: |-
      select sum((select max(s.amount) from completed_sales s where s.order_id=i.order_id and i.id>0)) from order_items i join completed_sales z using(order_id)
    expect: reject
    rules: [no-double-counting]

  - name: texts-that-are-one-number
    sql: |-
      select sum(s.amount) from completed_sales s join (values('1'),('01')) t(k) on s.customer_id=t.k
    expect: reject
    rules: [no-double-counting]

  - name: half-days
    sql: |-
      select sum(s.amount) from completed_sales s join (select d::date d from range(timestamp '2023-01-01',timestamp '2027-01-01',interval '12 hours 0 days') g(d)) t on t.d=s.ordered_at::date
    expect: reject
    rules: [no-double-counting]
