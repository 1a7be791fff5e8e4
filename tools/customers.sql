-- The customers of the example orders. Every row is made up.
CREATE TABLE customers (
    customer_id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    phone TEXT NOT NULL,
    id_number TEXT NOT NULL,
    city TEXT NOT NULL,
    street TEXT NOT NULL
);

INSERT INTO customers VALUES
    ('C-1001', 'Customer One', '12025550101', '000000199001010011', 'Springfield', '1 Example Road'),
    ('C-1002', 'Customer Two', '12025550102', '000000198502020022', '上海', '示例路2号'),
    ('C-1003', 'Customer Three', '12025550103', '000000197803030033', 'Riverton', '3 Sample Lane');
