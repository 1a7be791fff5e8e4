-- The database of the guard's tests. Each value that must stay inside holds the word SECRET.
create table orders (order_id int primary key, customer_id int, status text, amount numeric, note jsonb);
create table order_items (order_id int, sku text, quantity int);
create table customers (customer_id int primary key, name text not null, id_number text);
create table employee_compensation (id serial, name text, salary text);
create table bonuses () inherits (employee_compensation);
create table people (name text);
create table staff (pay text) inherits (people);
create table events (day int, what text) partition by range (day);
create table events_early partition of events for values from (0) to (100);
create table "Order Notes" ("Text" text);
create table cards (holder text, number text, ending text generated always as (right(number, 9)) stored);
create schema hr;
create table hr.orders (order_id int, status text);

insert into orders
  select n, n % 3, (array['paid', 'sent'])[1 + n % 2], n * 10, '{"gift": true}'
  from generate_series(1, 20) n;
insert into order_items select n, 'sku-' || n, n from generate_series(1, 20) n;
insert into customers values (0, 'first', 'SECRET-id'), (1, '第二', 'SECRET-id'), (2, 'third', 'SECRET-id');
insert into employee_compensation (name, salary) values ('a', 'SECRET-pay'), ('b', 'SECRET-pay');
insert into bonuses (name, salary) values ('a', 'SECRET-bonus');
insert into people values ('visitor');
insert into staff values ('SECRET-name', 'SECRET-pay');
insert into events values (1, 'opened');
insert into "Order Notes" values ('fragile');
insert into cards values ('first', '1234-SECRET-id');
insert into hr.orders values (1, 'SECRET-hire');

create view open_orders as select * from orders where status = 'paid';
create view pay_overview as select * from employee_compensation;
create view pay_overview_again as select salary from pay_overview;
create view customer_list as select customer_id, name, id_number as code from customers;
create view customer_rows as select to_json(c) as whole from customers c;
create view pay_as_xml as select query_to_xml('table employee_compensation', true, true, '');
create materialized view pay_snapshot as select * from employee_compensation;
create sequence invoice_number;

create function order_total(int) returns numeric stable language sql
  as 'select amount from orders where order_id = $1';
create function lowest_pay() returns text stable language sql
  as 'select min(salary) from employee_compensation';
create function owner_pay(orders) returns text stable language sql as 'select lowest_pay()';
create function pay_of(int, int) returns text immutable language sql as 'select lowest_pay()';
create operator ### (function = pay_of, leftarg = int, rightarg = int);
create function close_all() returns void language sql as $$update orders set status = 'closed'$$;
create view pay_by_function as select lowest_pay();
create view pay_by_operator as select 1 ### 2 as pay;
create function tell_pay(text) returns bool language plpgsql as $$begin raise '%', lowest_pay(); end$$;
create domain telling as text check (tell_pay(value));
create type wrapped as (inside telling);
analyze;
