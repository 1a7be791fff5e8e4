-- The example tools' database. Every row is made up.
CREATE TABLE orders (
    order_id TEXT PRIMARY KEY,
    customer_id TEXT NOT NULL,
    customer_phone TEXT NOT NULL,
    amount_cents INTEGER NOT NULL,
    refunded_cents INTEGER NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    created_at TEXT NOT NULL
);
CREATE TABLE order_items (
    order_id TEXT NOT NULL REFERENCES orders,
    sku TEXT NOT NULL,
    quantity INTEGER NOT NULL
);
CREATE TABLE employee_compensation (
    employee_id TEXT PRIMARY KEY,
    grade TEXT NOT NULL,
    salary INTEGER NOT NULL
);
CREATE VIEW staff_costs AS SELECT grade, sum(salary) AS total FROM employee_compensation GROUP BY grade;

INSERT INTO orders (order_id, customer_id, customer_phone, amount_cents, status, created_at) VALUES
    ('2026120100001', 'C-1001', '+1-202-555-0101', 12900, 'delivered', '2026-12-01T09:14:00Z'),
    ('2026120300002', 'C-1002', '+1-202-555-0102', 4550, 'shipped', '2026-12-03T16:40:00Z'),
    ('2026120700003', 'C-1001', '+1-202-555-0101', 230000, 'paid', '2026-12-07T11:05:00Z'),
    ('2026121200004', 'C-1003', '+1-202-555-0103', 899, 'cancelled', '2026-12-12T20:31:00Z');
INSERT INTO order_items VALUES
    ('2026120100001', 'KETTLE-01', 1),
    ('2026120100001', 'TEA-250G', 2),
    ('2026120300002', 'LAMP-07', 1),
    ('2026120700003', 'DESK-OAK', 1),
    ('2026121200004', 'CABLE-2M', 1);
INSERT INTO employee_compensation VALUES
    ('E-01', 'L3', 68000),
    ('E-02', 'L5', 114000),
    ('E-03', 'L7', 190000);
