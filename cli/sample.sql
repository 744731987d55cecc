-- A shop for outdoor gear. Every value is computed from its row's number, so each load is the same.
-- Squaring that number modulo a prime scatters the values.

CREATE TABLE customers (
    id        integer PRIMARY KEY,
    name      text NOT NULL,
    email     text NOT NULL UNIQUE,
    country   text NOT NULL,
    segment   text NOT NULL,
    joined_on date NOT NULL
);

CREATE TABLE products (
    id       integer PRIMARY KEY,
    name     text NOT NULL,
    category text NOT NULL,
    price    numeric(8, 2) NOT NULL CHECK (price > 0)
);

CREATE TABLE orders (
    id          integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    ordered_on  date NOT NULL,
    channel     text NOT NULL,
    status      text NOT NULL
);

CREATE TABLE order_items (
    order_id   integer NOT NULL REFERENCES orders,
    line       integer NOT NULL,
    product_id integer NOT NULL REFERENCES products,
    quantity   integer NOT NULL CHECK (quantity > 0),
    unit_price numeric(8, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
);

INSERT INTO customers
SELECT id,
       given || ' ' || family,
       lower(given) || '.' || lower(family) || id || '@example.com',
       (ARRAY['United States', 'United States', 'United States', 'Germany', 'Germany', 'India',
              'India', 'Brazil', 'Japan', 'Kenya', 'Norway'])[1 + scatter % 11],
       CASE WHEN scatter % 7 = 0 THEN 'business' ELSE 'consumer' END,
       date '2021-01-01' + id / 3
FROM (
    SELECT id,
           (id + 500) * (id + 500) % 9973 AS scatter,
           (ARRAY['Ada', 'Bruno', 'Chika', 'Dev', 'Elin', 'Femi', 'Greta', 'Hiro', 'Ines', 'Jonas',
                  'Kavya', 'Leo', 'Mina'])[1 + id % 13] AS given,
           (ARRAY['Almeida', 'Berg', 'Chandra', 'Dahl', 'Evans', 'Fischer', 'Gupta', 'Hayashi',
                  'Ito', 'Jensen', 'Kamau', 'Lima', 'Moreno', 'Njoroge', 'Olsen', 'Park',
                  'Reed'])[1 + id % 17] AS family
    FROM generate_series(1, 2000) AS id
) AS numbered;

INSERT INTO products
SELECT (kind.number - 1) * 10 + model.number,
       model.name || ' ' || kind.name,
       kind.category,
       kind.price + kind.price * ((model.number * 7 + kind.number) % 10) / 10 - 0.01
FROM (VALUES (1, 'tent', 'camping', 180), (2, 'sleeping bag', 'camping', 90),
             (3, 'stove', 'camping', 40), (4, 'jacket', 'clothing', 120),
             (5, 'boots', 'clothing', 110), (6, 'socks', 'clothing', 9),
             (7, 'backpack', 'luggage', 70), (8, 'duffel', 'luggage', 50),
             (9, 'compass', 'navigation', 20), (10, 'headlamp', 'navigation', 25),
             (11, 'rope', 'climbing', 95), (12, 'harness', 'climbing', 55)
     ) AS kind (number, name, category, price),
     (VALUES (1, 'Alpine'), (2, 'Canyon'), (3, 'Delta'), (4, 'Fjord'), (5, 'Glacier'),
             (6, 'Mesa'), (7, 'Monsoon'), (8, 'Ridge'), (9, 'Savanna'), (10, 'Tundra')
     ) AS model (number, name);

INSERT INTO orders
SELECT id,
       1 + scatter % 2000,
       date '2023-01-01' + (id - 1) * 1096 / 20000,
       (ARRAY['web', 'web', 'web', 'web', 'app', 'app', 'store'])[1 + scatter % 7],
       CASE WHEN id > 19900 THEN 'open'
            WHEN scatter % 31 = 0 THEN 'cancelled'
            WHEN scatter % 19 = 0 THEN 'returned'
            ELSE 'delivered'
       END
FROM (
    SELECT id, (id + 1000) * (id + 1000) % 99991 AS scatter FROM generate_series(1, 20000) AS id
) AS numbered;

INSERT INTO order_items
SELECT order_id, line, products.id, 1 + scatter % 7 / 5 + scatter % 13 / 12, products.price
FROM (
    SELECT id AS order_id, line, (id + line * 4001) * (id + line * 4001) % 89989 AS scatter
    FROM generate_series(1, 20000) AS id, generate_series(1, 4) AS line
    WHERE line <= 1 + id * id % 1009 % 4
) AS numbered
JOIN products ON products.id = 1 + scatter % 120
ORDER BY order_id, line;

CREATE VIEW sales AS
SELECT orders.id AS order_id, orders.ordered_on, orders.channel,
       customers.name AS customer, customers.country, customers.segment,
       products.name AS product, products.category,
       order_items.quantity, order_items.quantity * order_items.unit_price AS amount
FROM orders
JOIN customers ON customers.id = orders.customer_id
JOIN order_items ON order_items.order_id = orders.id
JOIN products ON products.id = order_items.product_id
WHERE orders.status = 'delivered';

CREATE VIEW monthly_revenue AS
SELECT date_trunc('month', ordered_on::timestamp)::date AS month, country, category,
       sum(amount) AS revenue
FROM sales
GROUP BY 1, 2, 3;

COMMENT ON VIEW sales IS 'One row for each item of a delivered order';
COMMENT ON VIEW monthly_revenue IS 'Sales by month, country and category';
