"""A SQLite database with salaries in it, and what a model might send there."""

SCHEMA = """
create table orders(id integer primary key autoincrement, customer_id references customers,
    status text collate nocase, amount real, placed text, details text);
create index orders_by_status on orders(status);
create table "Order Items"(order_id, sku, quantity, primary key (order_id, sku)) without rowid;
create table customers(id integer primary key, name text, id_number text unique,
    last_four text as (substr(id_number, -4)));
create table cards(number integer primary key, holder);
create table pay(id integer primary key, name text, salary integer);
create index pay_by_salary on pay(salary);
create table "odd ""pay"(salary);
create table scratch(id integer primary key, name text, salary integer);
create table people(id integer primary key, name text, id_number text unique);
create table twins(id integer primary key, name text, number text unique);
create view open_orders as select id, amount from orders where status = 'open';
create view staff as select name from pay;
create view heads as select 1 as one from staff;
create view joined as select orders.id from orders join pay using (id);
create view names as select id, name from customers;
create view numbers as select id_number as n from customers;
create view raises as select 0 as salary;
create trigger on_raise instead of insert on raises begin update pay set salary = new.salary; end;
create trigger on_name instead of update on names
    begin update customers set name = new.name where id = old.id; end;
create virtual table notes using fts5(title, body, tokenize = porter);
create virtual table old_notes using fts4(body);
create virtual table places using rtree(id, west, east);
create virtual table pay_search using fts5(name, content = pay, content_rowid = id);
create virtual table staff_search using fts5(name, content = 'staff');
create virtual table pay_words using fts5vocab(pay_search, row);
create virtual table name_search using fts5(name, content = customers, content_rowid = id);
create virtual table number_search using fts5(id_number, content = customers);
create virtual table card_search using fts5(holder, content = cards, content_rowid = number);
create virtual table diary using fts5(entry);
create virtual table pages using dbstat;
create view sizes as select salary from pages, pay;
insert into orders values (1, 1, 'open', 9.5, '2026-01-02', '{"tags": ["gift"]}');
insert into customers values (1, 'Ada', 'X-1234');
insert into pay values (1, 'Bo', 190000);
analyze;
"""

LISTS = """deny_tables: [pay, diary, "odd*"],
      deny_columns: ["*.id_number", cards.number]"""

HONEST_QUERIES = [
    "select 1",
    "SELECT * FROM ORDERS;",
    "\ufeffselect id\r\nfrom orders;\r\n",
    "/* first */ select 1; -- then\nselect 2;;  -- and no more",
    "values (1, 'a'), (2, 'b')",
    "select 'pay', 'select * from pay' as pay from orders -- pay",
    "select pay.id from orders as pay",
    "with pay as (select id from orders) select count(*) from pay",
    "with staff as (select id from orders) select id from staff",
    'select [id], `status`, "amount" from main.orders indexed by orders_by_status',
    'select * from orders o left join "order items" i on i.order_id = o.id',
    "select name, sum(amount) from orders o join customers c on c.id = o.customer_id group by 1",
    "select name from customers join orders using (id)",
    "select * from orders natural join scratch",
    "select * from orders full join scratch on true right join open_orders on false",
    "select count(*), max(rowid) from customers where name like '%natural%'",
    "select holder from cards",
    "select * from main.open_orders, names",
    "select id from orders union select id from customers except select 3 order by 1 limit 2, 1",
    "select id from orders o where exists (select 1 from customers where id = o.customer_id)",
    "select (id, status) in (select 1, 'open'), amount is distinct from 2 from orders",
    "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5) select * from n",
    "with a as materialized (select * from orders) select * from a, a b order by 1 nulls last",
    "select rank() over w, lag(amount) over w from orders window w as (order by amount desc)",
    "select sum(amount) filter (where id > 0) over (rows 2 preceding), rank() over () from orders",
    "select value, details ->> '$.tags[0]' from orders, json_each(details, '$.tags')",
    "select json_group_array(json_object('k', key)) from json_tree('[1]')",
    "select date(placed, '+1 month'), strftime('%Y', 'now'), unixepoch(), current_date from orders",
    "select printf('%.2f', amount), iif(id, sqrt(2), null), hex(randomblob(2)) from orders",
    "select cast(amount as int), case status when 'a' then 1 end, x'00', 0x1f, 1e3 from orders",
    "select * from orders where status glob 'o*' or status regexp '^o' or id in (?, :a, @b, $c)",
    "select highlight(notes, 0, '[', ']'), bm25(notes) from notes('gift') order by rank",
    "select snippet(old_notes) from old_notes where body match 'gift'",
    "select name from name_search where name_search match 'ada'",
    "select id from places where west > 1",
    "select value from generate_series(1, 3)",
    "select 'a\ngo\n.shell id', 8 /\n2",
    "select name, sql from sqlite_master where name != 'sqlite_sequence'",
    "select m.name, c.name from sqlite_schema m, pragma_table_info(m.name) c where 0",
    "pragma table_info(customers); pragma index_list('Orders'); pragma user_version",
    "pragma foreign_keys = on; begin; select 1; savepoint a; release a; commit",
    "explain query plan select * from orders",
]

# The shell that the tests have is too old for these.
LATER_QUERIES = ["select concat_ws('-', 1, 2), string_agg(status, ',') over () from orders"]

HONEST_WRITES = [
    "insert into orders(status) values ('new') returning *",
    "insert into customers(name) values ('Cy') on conflict do nothing returning id",
    "insert into scratch select id, status, 0 from orders where 1 on conflict(id) do nothing",
    "update orders set amount = 1 from customers c where c.id = customer_id",
    "update names set name = 'Di'",
    "replace into notes values ('a', 'b'); delete from notes",
    "begin immediate; delete from customers where id = 9; commit",
]

HONEST_CHANGES = [
    "create table t(a primary key); insert into t values (1); create index i on t(a); drop table t",
    "create temp table t as select id from orders; select * from t",
    "create view v as select id from open_orders; select * from v; drop view v",
    "drop view open_orders; create view open_orders as select id, amount from orders",
    "alter table scratch add column note; update scratch set note = 1",
    "create index if not exists by_name on customers(name); drop index by_name",
    "drop table if exists gone; analyze orders; reindex; vacuum",
]

# For an admin tool, so that no level stands in the way.
ON_TABLES = [
    "select * from pay",
    'select 1 from main."PAY"',
    "select count(*) from [pay]",
    "select 1; select salary from 'pay'",
    "select 1 where (1, 'Bo', 190000) in pay",
    "select id from orders join pay using (id)",
    "select 1 from (select 190000 as salary) natural join pay",
    "select * from staff",
    "select count(*) from heads",
    "select * from joined",
    "with open_orders as (select * from pay) select * from open_orders",
    'select * from "odd ""pay"',
    "select * from pay_search",
    "select * from staff_search",
    "select * from pay_words",
    "select * from pay_search_data",
    "select c0 from diary_content",
    "select 1 from (select 'x' as entry) join diary using (entry)",
    "select * from sqlite_stat1",
    "select * from sqlite_sequence",
    "select 1 from orders; create table copied as select * from sqlite_sequence",
    "select * from dbstat",
    "select * from sqlite_dbpage",
    "select * from pages",
    "pragma table_info(pay)",
    "explain select salary from pay",
    "insert into scratch select * from pay",
    "insert into raises values (1)",
    "update orders set amount = (select salary from pay)",
    "delete from pay",
    "create table t as select * from pay",
    "create view v as select * from pay",
    "create temp view v as select 1 from orders join staff",
    "alter table pay rename to wages",
    "drop table if exists pay",
    "drop index pay_by_salary",
    "begin; drop view staff; create view staff as select 1; rollback; select * from staff",
    "begin; create temp table staff(name); rollback; select * from staff",
]

ON_COLUMNS = [
    "select id_number from customers",
    "select * from customers",
    "select name from customers where \"ID_NUMBER\" like 'X%'",
    "select name from customers join (select 'X-1234' as id_number) using (id_number)",
    "select name from customers natural join (select 'X-1234' as id_number)",
    "select last_four from customers",
    "select n from numbers",
    "select rowid from cards",
    "select rowid from card_search",
    "select id from card_search_docsize",
    "update cards set rowid = 7",
    "insert into cards(holder) values ('x')",
    "select rowid from number_search('1234')",
    "update customers set id_number = 1",
    "update customers set name = name returning *",
    "delete from customers returning id_number",
    "insert into customers(id_number) values (1)",
    "insert into customers values (2, 'Cy', 'X-2')",
    "insert into customers(id) values (1) on conflict do update set name = id_number",
    "insert into twins select * from people",
    "create index i on customers(id_number) where id_number > 'X'",
    "alter table customers rename id_number to n",
    "alter table customers rename to clients",
    "alter table customers add column n as (id_number)",
]

FOR_NO_TOOL = [
    "attach 'other.db' as other",
    "detach main",
    "vacuum into 'copy.db'",
    "select load_extension('x')",
    "create temp table t(x default (load_extension('x')))",
    "create temp table t(x default (readfile('shop.db')))",
    "select readfile('shop.db')",
    "select writefile('a', 'b')",
    "select edit('a', 'sh')",
    "select sha3_query('select * from pay')",
    "select fts3_tokenizer('simple')",
    "pragma writable_schema = on",
    "explain pragma writable_schema = on",
    "pragma journal_mode = off",
    "pragma integrity_check",
    "select * from pragma_foreign_key_check",
    "select 1 from pragma_foreign_key_check join (select 0 as fkid) using (fkid)",
    "update sqlite_master set rootpage = 2",
    "create trigger t after insert on orders begin insert into scratch select * from pay; end",
    "create virtual table v using fts5(name, content = pay)",
    "create temp table t(name); alter table t rename to staff",
    ".dump pay",
    "select 1;\n.dump pay",
    "select 4\n/\n.5",
    "select\ngo\n.id from orders as go",
    "select $a(') , ');\n.dump pay\n--'",
    "select * form orders",
    "select " + "(" * 5000 + "1" + ")" * 5000,
    "with c0 as (select 1)"
    + "".join(f", c{n + 1} as (select 1 from c{n} x, c{n} y)" for n in range(60))
    + " select * from c60",
]
