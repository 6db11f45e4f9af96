-- A monthly report by region, of the length that an analyst's longer statements have.
WITH sales AS (
    SELECT
        o.id,
        o.customer_id,
        o.channel,
        o.amount,
        o.shipping_fee,
        date_trunc('month', o.ordered_at) AS month
    FROM orders AS o
    WHERE NOT o.is_test
        AND o.status IN ('paid', 'shipped')
        AND o.ordered_at >= DATE '2025-01-01'
        AND o.ordered_at < DATE '2026-01-01'
),
baskets AS (
    SELECT
        i.order_id,
        sum(i.quantity) AS units,
        count(DISTINCT p.category) AS categories,
        max(i.unit_price) AS dearest
    FROM order_items AS i
    JOIN sales AS s ON s.id = i.order_id
    JOIN products AS p ON p.id = i.product_id
    GROUP BY i.order_id
),
first_sales AS (
    SELECT
        customer_id,
        min(month) AS first_month
    FROM sales
    GROUP BY customer_id
),
enriched AS (
    SELECT
        s.id,
        s.customer_id,
        s.month,
        s.channel,
        s.amount,
        s.shipping_fee,
        coalesce(c.region, 'unknown') AS region,
        coalesce(b.units, 0) AS units,
        b.categories,
        b.dearest,
        s.month = f.first_month AS is_new,
        CASE
            WHEN s.amount >= 1000 THEN 'large'
            WHEN s.amount >= 100 THEN 'medium'
            ELSE 'small'
        END AS band
    FROM sales AS s
    JOIN customers AS c ON c.id = s.customer_id
    JOIN first_sales AS f ON f.customer_id = s.customer_id
    LEFT JOIN baskets AS b ON b.order_id = s.id
    WHERE c.segment <> 'internal'
),
monthly AS (
    SELECT
        region,
        month,
        count(*) AS orders,
        count(DISTINCT customer_id) AS buyers,
        count(DISTINCT customer_id) FILTER (WHERE is_new) AS new_buyers,
        sum(amount) AS revenue,
        sum(shipping_fee) AS shipping,
        sum(CASE WHEN channel = 'web' THEN amount ELSE 0 END) AS web_revenue,
        sum(CASE WHEN band = 'large' THEN amount ELSE 0 END) AS large_revenue,
        sum(units) AS units,
        avg(categories) AS mean_categories,
        max(dearest) AS dearest
    FROM enriched
    GROUP BY region, month
    HAVING count(*) > 0
)
SELECT
    region,
    strftime(month, '%Y-%m') AS period,
    orders,
    buyers,
    new_buyers,
    revenue,
    round(revenue / orders, 2) AS mean_order,
    round(100.0 * web_revenue / nullif(revenue, 0), 1) AS web_share,
    round(100.0 * large_revenue / nullif(revenue, 0), 1) AS large_share,
    round(100.0 * shipping / nullif(revenue, 0), 1) AS shipping_share,
    units,
    mean_categories,
    dearest,
    revenue - lag(revenue) OVER (PARTITION BY region ORDER BY month) AS change,
    sum(revenue) OVER (
        PARTITION BY region
        ORDER BY month
        ROWS BETWEEN 2 PRECEDING AND CURRENT ROW
    ) AS last_three_months,
    rank() OVER (PARTITION BY month ORDER BY revenue DESC) AS place
FROM monthly
WHERE revenue > 0
ORDER BY region, month
LIMIT 100
