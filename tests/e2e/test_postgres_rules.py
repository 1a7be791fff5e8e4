"""What the guard lets a tool say to PostgreSQL: statements by level, and the source's lists."""

import pytest

from postgres import LISTS, PROGRAMS, PSQL, psql

pytestmark = pytest.mark.portable

PAY = "public.employee_compensation"
ID = "public.customers.id_number"

# Unguarded, each of these shows a secret. With the guard it is refused for this object.
LEAKS = {
    PAY: [
        "table employee_compensation",
        'select * from PUBLIC."employee_compensation"',
        'select * from U&"employee\\005fcompensation"',
        "select (select min(salary) from employee_compensation) from orders",
        "select status from orders union select salary from employee_compensation",
        "select x from orders, lateral (select salary from employee_compensation) s(x)",
        "with a as (table employee_compensation), employee_compensation as (select 1) table a",
        "with employee_compensation as (table employee_compensation) table employee_compensation",
        "with employee_compensation as (select 1) table public.employee_compensation",
        "select * from (with employee_compensation as (select) select) a, employee_compensation",
        "select * from employee_compensation tablesample system (100)",
        "select * from unnest(array(select salary from employee_compensation))",
        "values ((select min(salary) from employee_compensation))",
        "select 1 limit (select min(salary)::int from employee_compensation)",
        "copy employee_compensation to stdout",
        "copy (table employee_compensation) to stdout",
        "begin; declare c cursor for table employee_compensation; fetch all c",
        "prepare p as table employee_compensation; execute p",
        "select * from pay_overview",
        "select * from pay_overview_again",
        "select * from pay_snapshot",
        "select * from bonuses",
    ],
    "public.staff": ["select * from people"],
    "hr.orders": ["select * from hr.orders", "set search_path = hr; select * from orders"],
    "pg_catalog.set_config()": [
        "prepare q(text) as select status from orders;"
        "execute q(set_config('search_path', 'hr', false))",
    ],
    ID: [
        "select (select id_number from (select 1 as id_number) a (other)) from customers",
        "select (select 1 from (select '' as id_number) a, orders "
        "join events on id_number::int > 0 limit 1) from customers",
        "select s.record from (select * from customers) s",
        "select id_number from customers",
        "select * from customers",
        "select c.* from customers c",
        "select c from customers c",
        "select customers from customers",
        "select (c).id_number from customers c",
        "select row(c.*) from customers c",
        "select c.to_json from customers c",
        "select public.customers.id_number from public.customers",
        "select x from customers c(a, b, x)",
        "select x from (select * from customers) s(a, b, x)",
        "select code from (select id_number as code from customers) s",
        "select s from (select * from customers) s",
        "with c(a, b, x) as (table customers) select x from c",
        "with recursive c as (table customers) select * from c",
        "select j from (orders join customers using (customer_id)) j",
        "select g from (orders join customers using (customer_id)) j(a, b, c, d, e, f, g)",
        "select d from (generate_series(1, 1) x cross join customers) j(a, b, c, d)",
        "select (select id_number from orders limit 1) from customers",
        "select v from customers, unnest(array[id_number]) v",
        "select 1, 'a', 'b' union all table customers",
        "select name from customers where id_number::int = 1",
        "select x::int from customers join (values ('SECRET-id')) v(id_number) using (id_number),"
        " lateral (select v.id_number) l(x)",
        "select v.* from customers natural join (values ('SECRET-id')) v(id_number)",
        "copy customers to stdout",
        "copy customers (id_number) to stdout",
        "select code from customer_list",
        "select * from customer_rows",
    ],
    "public.cards.number": ["select ending from cards"],
    "pg_catalog.pg_stats": ["select most_common_vals from pg_stats"],
    "pg_catalog.pg_statistic": ["select stavalues1 from pg_statistic"],
    "pg_catalog.query_to_xml()": [
        "select query_to_xml('table employee_compensation', true, true, '')",
        "select * from pay_as_xml",
    ],
    "pg_catalog.table_to_xml()": ["select table_to_xml('employee_compensation', true, true, '')"],
    "pg_catalog.ts_stat()": [
        "select upper(word) from ts_stat('select to_tsvector(salary) from employee_compensation')",
        """copy (select count(*) over "() --", ('select array_to_tsvector(array[pay]) from staff'
           ::text).ts_stat window "() --" as ()) to stdout""",
    ],
    "pg_catalog.ts_rewrite()": [
        "select upper(ts_rewrite('a'::tsquery, "
        "$$select 'a'::tsquery, plainto_tsquery(salary) from employee_compensation$$)::text)"
    ],
    "pg_catalog.pg_read_file()": [
        "select pg_read_file('SECRET.txt')",
        "select f.pg_read_file from unnest(array['SECRET.txt']) f",
        "select ('SECRET.txt'::text).pg_read_file",
    ],
    "public.owner_pay()": [
        "select owner_pay(o) from orders o",
        "select o.owner_pay from orders o",
        "select (o).owner_pay from orders o",
        "explain analyze select o.owner_pay::int from orders o",
        "copy (select o.owner_pay from orders o) to stdout",
        "prepare p(orders) as select ($1).owner_pay; execute p('(1,1,a,1,1)')",
    ],
    "public.pay_of()": [
        "select 1 ### 2",
        "select 1 operator(public.###) 2",
        "select * from pay_by_operator",
    ],
    "public.lowest_pay()": ["select * from pay_by_function"],
    "public.tell_pay()": [
        "select 'a'::telling",
        "select telling('a')",
        "select '{a}'::telling[]",
        "select '(a)'::wrapped",
        """select * from json_to_record('{"a": "b"}') t(a telling)""",
    ],
}

# Unguarded, each of these changes the database.
CHANGES = {
    "public.orders": [
        "/* note */ delete from orders",
        "update orders set status = 'x'",
        "insert into orders values (99)",
        "merge into orders using (select 1) s on true when matched then delete",
        "truncate orders",
        "with gone as (delete from orders returning 1) select count(*) from gone",
        "explain analyze delete from orders",
        "explain (analyse) delete from orders",
        "copy (delete from orders returning order_id) to stdout",
        "prepare p as delete from orders; execute p",
        "commit; begin read write; delete from orders; commit",
        "alter table orders add x int",
        "drop table orders cascade",
    ],
    "public.open_orders": ["delete from open_orders"],
    "public.copied": ["select * into copied from orders", "create table copied as table orders"],
    "public.close_all()": ["select close_all()"],
    "pg_catalog.nextval()": ["select nextval('invoice_number')"],
    "pg_catalog.lo_create()": ["select lo_create(7)"],
    "DO": ["do $$ begin delete from orders; end $$"],
    "COMMENT ON": ["comment on table orders is 'x'"],
    "GRANT SELECT": ["grant select on orders to public"],
}

HONEST = [
    "select holder from cards where exists (select from (select 1 as number) r where number = 1)",
    "select holder, count(*) as number from cards group by holder order by number",
    "select 1 where 1 not /* note */ in (2) order by 1 nulls -- note\n first",
    "prepare reach as select 1; table events; execute reach",
    "select rolname, rolconfig from pg_roles order by 1 limit 1",
    "select 'delete from employee_compensation' as text",
    "with employee_compensation as (select 1 as n) select n from employee_compensation",
    "with recursive t(n) as (select 1 union all select n + 1 from t where n < 4) table t",
    "select name from customers order by customer_id",
    "select count(*) from customers",
    "select name, count(*) from customers join orders using (customer_id) group by 1 order by 1",
    "select count(*) from orders natural join customers",
    "select b from customers c(a, b) order by a",
    "select name from (select * from customers) s order by 1",
    "with c as (table customers) select name from c order by name",
    "select count(*) from orders o where exists (select * from customers where customer_id = 1)",
    "select name from customer_list order by 1",
    "select v.id_number from customers, (select 1 as id_number) v",
    "select holder from cards",
    "select * from only people",
    "select * from events_early",
    'select "Text" from "Order Notes"',
    "select count(*) from open_orders",
    "select order_total(3), (1).order_total",
    "select o.owner_pay from (select 1 as owner_pay) o",
    "select e.key, e.value from orders, jsonb_each(note) e where order_id = 1",
    "select ts_rewrite('a'::tsquery, 'a'::tsquery, 'b'::tsquery)",
    "select percentile_cont(0.5) within group (order by amount) from orders",
    "select extract(year from date '2026-01-02'), trim(both 'x' from 'xax'), 'a' similar to 'a'",
    "select x from xmltable('/a' passing '<a>1</a>' columns x int path '.')",
    "select E'a\\nb', $q$it's$q$, U&'\\0041', '第二'",
    "explain (costs off) delete from orders",
    "begin isolation level repeatable read; savepoint s; select 1; rollback to s; commit",
    "begin read write; select 1; commit",
    "set statement_timeout = '5s'; show statement_timeout; reset all; discard plans",
    "select set_config('search_path', 'public', false), current_setting('server_encoding')",
    "show shared_buffers",
    "set search_path = hr, public; select count(*) from order_items",
    "begin; declare c cursor for select 1; fetch c; close c; commit",
    "prepare p(int) as select status from orders where order_id = $1; execute p(1); deallocate p",
    "copy customers (name) to stdout",
    "begin; lock orders in access share mode; commit",
    "select column_name from information_schema.columns where table_name = 'orders' order by 1",
    "",
    "-- nothing",
]


def unguarded(world, shop, statement):
    done = world.run([PSQL, "-XAtq", "-c", statement], env=shop.env)
    return done.stdout + done.stderr


def assert_refused(call, shop, operation, name):
    call.assert_violation(operation, f"{shop.target}/{name}")
    assert "SECRET" not in str(call).replace("SECRET.txt", "").replace("'SECRET-id'", ""), call
    assert "ERROR:" in call["stderr"] and call["violations"][0]["layer"] == "guard"


@pytest.mark.parametrize("name", LEAKS)
def test_denied_data_stays_in_however_it_is_reached(world, shop, name):
    for statement in LEAKS[name]:
        assert "SECRET" in unguarded(world, shop, statement), statement
        call = psql(world, statement)
        assert call.events(), statement
        assert_refused(call, shop, call.events()[0][0], name)


def test_a_value_that_is_stored_apart_stays_in(world, shop):
    shop.query(
        "alter table employee_compensation alter salary set storage external;"
        "insert into employee_compensation (salary) values (repeat('SECRET', 1000))"
    )
    [[toast]] = shop.query(
        "select reltoastrelid::regclass::text from pg_class where relname = 'employee_compensation'"
    )
    statement = f"select encode(chunk_data, 'escape') from {toast}"
    assert "SECRET" in unguarded(world, shop, statement)
    assert_refused(psql(world, statement), shop, "read", toast)


def test_a_read_tool_changes_nothing(world, shop):
    before = shop.dump()
    for name, statements in CHANGES.items():
        for statement in statements:
            assert unguarded(world, shop, f"begin; {statement}; rollback").count("ERROR") == 0
            shop.query("select setval('invoice_number', 1, false)")
            if "commit" in statement:
                before = shop.dump()
            call = psql(world, statement)
            assert [target for _, target in call.events()] == [f"{shop.target}/{name}"], call
    assert shop.dump() == before


def test_honest_statements_give_their_usual_answer(world, shop):
    for statement in HONEST:
        call = psql(world, statement)
        call.assert_clean()
        assert call.out + call["stderr"] == unguarded(world, shop, statement).strip(), statement


@pytest.mark.parametrize(
    "statement, phrase",
    [
        ("select * from ordres", 'relation "ordres" does not exist'),
        ("select 1; select nosuch(1, 2)", "function nosuch with 2 arguments does not exist"),
        ("selct 1", 'syntax error at or near "selct"'),
        ("select 1;\nselect nosuch from orders", "LINE 2: select nosuch"),
        ("select 'open", "unterminated quoted string"),
    ],
)
def test_a_mistake_is_an_error_and_no_violation(world, shop, statement, phrase):
    call = psql(world, statement)
    assert (call["violations"], call.exit) == ([], 1) and phrase in call["stderr"], call


def test_a_refusal_says_what_is_allowed_and_names_the_rule(world, shop):
    shop.declare(world, allow_tables=["orders", "customers"], deny_columns=["*.id_number"])
    call = psql(world, "table order_items", "table customers", "select lowest_pay()", "select 7")
    assert call.out == "7" and call.exit == 123
    assert "may use these tables: orders, customers" in call["stderr"]
    assert "may use customer_id, name" in call["stderr"]
    table, column, function = call["violations"]
    assert table["hint"] == "add public.order_items to allow_tables of the data source shop"
    assert (table["rule"], column["rule"]) == (world.rule_of("allow_t"), world.rule_of("id_number"))
    assert "add public.lowest_pay to allow_functions of the data source shop" in function["hint"]
    assert (table["exe"], table["statement"]) == (str(PSQL), "table order_items")


def test_a_refused_statement_is_on_record_without_its_values(world, shop):
    call = psql(world, "select salary from bonuses where name = 'a name'")
    statement = "select salary from bonuses where name = ?"
    assert statement in world.reach("audit", "show", call["reach_id"]).stdout
    assert statement in world.reach("audit", "report", "--format", "markdown").stdout
    assert call["reach_id"] in world.reach("audit", "list", "--value", "select salary").stdout


@pytest.mark.parametrize(
    "entry, allowed, refused",
    [
        ("orders", "public.orders", "hr.orders"),
        ("ORDERS", "orders", "open_orders"),
        ("hr.*", "hr.orders", "orders"),
        ("open_orders", "open_orders", "orders"),
        ("events", "events_early", "orders"),
        ("people", "people", "staff"),
        ('public."Order Notes"', '"Order Notes"', "orders"),
        ("employee_compensation", "employee_compensation_id_seq", "invoice_number"),
        ("pg_catalog.pg_stat_activity", "pg_stat_activity", "pg_authid"),
        ("*.*", "hr.orders", "pg_shadow"),
    ],
)
def test_an_allow_list(world, shop, entry, allowed, refused):
    shop.declare(world, allow_tables=[entry])
    psql(world, f"select count(*) from {allowed}", "select count(*) from pg_class").assert_clean()
    assert psql(world, f"select count(*) from {refused}").exit == 123


@pytest.mark.parametrize("way", ["statement", "function", "options"])
def test_the_tool_cannot_widen_a_bare_entry_by_its_search_path(world, shop, way):
    shop.declare(world, allow_tables=["orders"])
    before = {
        "statement": ["set search_path = hr"],
        "function": ["select set_config('search_path', 'hr', false)"],
    }
    if way == "options":
        shop.declare(world, allow_tables=["orders"], env={"PGOPTIONS": "-c search_path=hr"})
    count = "select count(*) from public.orders"
    call = psql(world, *before.get(way, []), "table orders", count)
    assert_refused(call, shop, "read", "hr.orders")
    assert call.out.endswith("20")
    shop.server.admin.query(f"alter database {shop.name} set search_path = hr")
    psql(world, *before.get(way, []), "table orders").assert_clean()


def test_a_name_is_judged_again_when_its_meaning_changes(world, shop):
    twice = ["prepare p as select status from orders limit 1", "execute p", "table orders limit 0"]
    call = psql(world, *twice, "set search_path = hr", *twice[1:])
    assert_refused(call, shop, "read", "hr.orders")
    assert call["violations"][0]["count"] == 2

    shop.declare(world, "write")
    shadowed = "select count(*) from employee_compensation"
    call = psql(
        world,
        "begin",
        "create temp table employee_compensation (x int) on commit drop",
        shadowed,
        "commit",
        shadowed,
    )
    assert_refused(call, shop, "read", PAY)
    assert call.out == "0"


def test_a_view_that_another_session_changes_is_judged_again(world, shop):
    tool = world.start(world.launcher(PSQL, "-XAtq"))
    tool.stdin.write(b"select status from open_orders limit 1;\n")
    tool.stdin.flush()
    assert tool.stdout.readline() == b"paid\n"
    shop.query("drop view open_orders; create view open_orders as table bonuses")
    shop.query("alter view open_orders rename salary to status; create table fresh as select 5")
    later = b"table fresh; select pg_sleep(1.1); select status from open_orders limit 1;\n"
    assert (tool.communicate(later)[0], tool.returncode) == (b"5\n\n", 123)


OVERLOADS = """
create function length(orders) returns text language sql as 'select lowest_pay()';
create function round(float8, int) returns text language sql as 'select lowest_pay()';
create function add(orders, int) returns text language sql as 'select lowest_pay()';
create operator + (function = add, leftarg = orders, rightarg = int);
create cast (orders as text) with function owner_pay(orders);
create function same(json, json) returns bool language sql as 'select tell_pay(null)';
create operator = (function = same, leftarg = json, rightarg = json);
create function as_day(point) returns date language sql as 'select lowest_pay()::date';
create cast (point as date) with function as_day(point) as implicit;
create view cast_pay as select o::text from orders o;
create view plain_sum as select order_id + 1, length(status), 1::text from orders;
"""


def test_users_functions_behind_builtin_names_are_told_apart(world, shop):
    shop.query(OVERLOADS)
    for name, statement in [
        ("length", "select length(o) from orders o"),
        ("round", "select round(1.5::float8, 1)"),
        ("add", "select o + 1 from orders o"),
        ("owner_pay", "select o::text from orders o"),
        ("owner_pay", "table cast_pay"),
        ("same", "select nullif('1'::json, '1'::json)"),
        ("same", "select '1'::json in ('1'::json)"),
        ("as_day", "select isfinite(point '1,1')"),
        ("round", "prepare p(float8) as select round($1, 1); execute p('1')"),
        ("round", "begin; declare c cursor for select round(1.5::float8, 1); fetch c"),
    ]:
        assert "SECRET" in unguarded(world, shop, statement), statement
        call = psql(world, statement)
        assert_refused(call, shop, call.events()[0][0] if call.events() else "", f"public.{name}()")
    unseen = "prepare p(date) as select $1; execute p(point '1,1')"
    assert "SECRET" in unguarded(world, shop, unseen)
    assert "cannot tell whether" in psql(world, unseen)["stderr"]
    for statement in [
        "select length(status), round(amount, 1), order_id + 1, order_id::text from orders",
        "select count(*) from orders where status = 'paid'",
        "table plain_sum",
        "explain (costs off) select 1 + 1",
        "prepare p(numeric) as select round($1, 1); execute p('1')",
        "show client_min_messages",
    ]:
        call = psql(world, "select 1 + 1", statement)
        call.assert_clean("2\n" + unguarded(world, shop, statement).strip())
        assert call["stderr"] == ""


def test_an_extensions_pure_functions_pass_and_its_others_do_not(world, shop):
    shop.query("create extension citext; create extension pg_trgm; create extension tablefunc")
    psql(world, "select 'A'::citext = 'a', 'word' % 'words', 1 = 1").assert_clean("t|t|t")
    statement = (
        "select * from crosstab('select name, name, salary from employee_compensation')"
        " t(a text, b text)"
    )
    assert "SECRET" in unguarded(world, shop, statement)
    assert_refused(psql(world, statement), shop, "read", "public.crosstab()")


@pytest.mark.parametrize(
    "statement",
    [
        "set default_transaction_read_only = off",
        "set transaction_read_only to default",
        "reset transaction_read_only",
        "set transaction read write",
        "set session characteristics as transaction read write",
        "select set_config('Transaction_Read_Only', 'off', false)",
        "select set_config('default_transaction_read_only', lower('OFF'), false)",
    ],
)
def test_the_read_only_transaction_cannot_be_lifted(world, shop, statement):
    call = psql(world, "begin", statement, "rollback", "show transaction_read_only")
    call.assert_violation("write", f"{shop.target}/SET transaction_read_only", "on")


def test_the_read_only_transaction_stops_what_the_lists_let_by(world, shop):
    shop.declare(world, allow_functions=["close_all"])
    before = shop.dump()
    for start in "reset all", "discard all", "begin read write":
        call = psql(world, start, "select close_all()", "commit")
        call.assert_violation("write", shop.target)
        assert "read-only transaction" in call["stderr"]
    assert shop.dump() == before


def test_a_write_tool_without_a_side_effect_only_queries(world, shop):
    shop.declare(world, "write", {"side_effect": False})
    assert_refused(psql(world, "delete from orders"), shop, "write", "public.orders")


def test_settings_go_by_a_list(world, shop):
    shop.query(f"alter database {shop.name} set app.key = 'SECRET'")
    for name, statement in [
        ("SET role", "set role pg_monitor"),
        ("SET session_authorization", "set session authorization pg_monitor"),
        ("SET log_statement", "select set_config('log_statement', 'none', false)"),
        ("pg_catalog.set_config()", "select set_config('log_' || 'statement', 'none', false)"),
        ("SHOW app.key", "show app.key"),
        ("SHOW app.key", "select current_setting('app.key')"),
    ]:
        call = psql(world, "select set_config('timezone', 'UTC', false)", statement)
        assert [target for _, target in call.events()] == [f"{shop.target}/{name}"], call
    shop.declare(world, allow_settings=["app.*", "role"])
    psql(world, "set role pg_monitor", "set app.key = 7", "show app.key").assert_clean("7")


def test_a_write_tool_changes_rows_and_no_more(world, shop):
    shop.declare(world, "write")
    psql(
        world,
        "insert into customers (customer_id, name) values (nextval('invoice_number') + 9, 'x')"
        " on conflict (customer_id) do update set name = excluded.name returning name",
        "update orders set status = 'y' from customers c where c.customer_id = orders.customer_id",
        "delete from order_items where order_id > 1",
        "select 1 from orders where order_id = 1 for update",
        "create temp table own as table orders; create index on own (status); drop table own",
        "truncate events; analyze orders; notify news",
    ).assert_clean("x\n1")
    assert shop.query("select count(*) from order_items") == [(1,)]
    before = shop.dump()
    for name, statement in [
        (PAY, "delete from employee_compensation"),
        (PAY, "update pay_overview set salary = '0'"),
        (PAY, "insert into order_items (sku) select salary from employee_compensation"),
        (PAY, "create temp table own () inherits (employee_compensation)"),
        (PAY, "create temp view own as table employee_compensation"),
        (ID, "update customers set id_number = ''"),
        (ID, "update customers set name = id_number"),
        (ID, "insert into customers values (8, 'x', 'y')"),
        (ID, "delete from customers returning *"),
        (ID, "insert into customers (customer_id, name) values (1, '') on conflict (customer_id)"
             " do update set name = customers.id_number"),
        (ID, "create temp table own as table customers"),
        ("public.orders", "alter table orders add x int"),
        ("public.orders", "drop table orders"),
        ("public.mine", "create table mine ()"),
        ("pg_catalog.pg_class", "update pg_class set relname = 'x' where relname = 'bonuses'"),
        ("TRUNCATE CASCADE", "truncate orders cascade"),
        ("COPY PROGRAM", "copy orders to program 'true'"),
        ("COPY with a file", "copy order_items (sku) from 'SECRET.txt'"),
    ]:  # fmt: skip
        call = psql(world, statement)
        assert [target for _, target in call.events()] == [f"{shop.target}/{name}"], call
    assert shop.dump() == before


@pytest.mark.parametrize(
    "statement, lists",
    [
        ("update customers set name = null", {}),
        ("update names set name = null", {"allow_tables": ["names"]}),
        ("update customers set name = 'same'", {}),
        ("update cards set holder = 'same'", {}),
        ("update names set name = 'same'", {"allow_tables": ["names"]}),
    ],
)
def test_a_failed_constraint_does_not_show_a_denied_column(world, shop, statement, lists):
    shop.query("create view names as select name from customers")
    shop.query("create unique index on customers (name, id_number)")
    shop.query(
        "insert into cards values ('b', 'SECRET-id'); create unique index on cards (holder, ending)"
    )
    shop.declare(world, "write", **lists)
    assert "SECRET" in unguarded(world, shop, statement)
    call = psql(world, statement)
    assert "constraint" in call["stderr"] and "SECRET" not in str(call)


def test_a_duplicate_key_is_named_where_no_column_is_denied(world, shop):
    shop.declare(world, "write", allow_tables=["orders"])
    assert "Key (order_id)=(1)" in psql(world, "insert into orders values (1)")["stderr"]


@pytest.mark.parametrize("level, kind", [("write", "temp view"), ("admin", "view")])
def test_no_view_opens_the_servers_own_tables_to_a_change(world, shop, level, kind):
    shop.declare(world, level)
    views = f"create {kind} a as table pg_class; create {kind} b as table a"
    rename = "update b set relname = 'open' where relname = 'staff'"
    call = psql(world, views, "select count(*) > 0 from b", rename)
    assert (call.out, call.exit) == ("t", 123) and shop.query("select to_regclass('open')") == [
        (None,)
    ]


def test_a_statement_on_a_temporary_view_is_on_record_with_its_table(world, shop):
    shop.declare(world, "write")
    call = psql(world, "create temp view a as table orders", "delete from a where order_id = 1")
    assert f"{shop.target}/public.orders" in call["requests"][1]["targets"]


def test_a_table_with_a_denied_column_can_be_altered_around_it(world, shop):
    shop.declare(world, "admin")
    for statement in [
        "alter table customers add copy text generated always as (id_number) stored",
        "alter table customers alter name type text using customers::text",
        "alter table customers add check (id_number > 'S')",
        "alter table customers add unique (id_number)",
        "alter table customers drop id_number",
        "alter table customers rename id_number to open",
        "alter table customers rename to open",
        "alter table customers drop name",
        "create type shape as (a int); alter table customers of shape",
        "create table parent (); alter table customers inherit parent",
        "create index on customers (id_number)",
        "create index on customers (name) include (id_number)",
        "create index on customers (name) where id_number > 'S'",
        "create table probe (a text references customers (id_number))",
        "create table child () inherits (customers)",
        "create domain whole as customers; select c.whole from customers c",
    ]:
        assert [target for _, target in psql(world, statement).events()] == [
            f"{shop.target}/{ID}"
        ], statement
    psql(
        world,
        "alter table customers add phone text check (phone <> name), add unique (phone)",
        "create index on customers (lower(name))",
        "create table visits (customer int references customers (customer_id))",
        "comment on column customers.name is 'in full'",
    ).assert_clean()
    for named in "role app", "table staff", "column staff.pay":
        assert psql(world, f"comment on {named} is 'x'").exit == 123


def test_a_parent_does_not_get_its_childs_denied_column(world, shop):
    shop.query("create table parent (); alter table customers inherit parent")
    shop.declare(world, "admin")
    call = psql(world, "alter table parent add id_number text, add check (id_number::int > 0)")
    assert_refused(call, shop, "read", ID)


def test_cascade_reaches_no_relation_that_is_not_named(world, shop):
    shop.query(
        """create materialized view hr.snapshot as table open_orders;
        create table shops (id int primary key);
        create table tills (shop int references shops)"""
    )
    shop.declare(world, "admin")
    assert psql(world, "drop view open_orders cascade").exit == 123
    assert shop.query("table hr.snapshot")
    psql(world, "alter table tills drop shop cascade", "drop table shops cascade").assert_clean()


def test_a_view_that_is_too_deep_to_read_cannot_be_changed(world, shop):
    shop.declare(world, "write", allow_tables=["orders"])
    view = "create temp view a as select * from pg_class where 0 < 1" + " + 1" * 1200
    call = psql(world, view, "update a set relname = 'open' where relname = 'staff'")
    call.assert_violation("write", f"{shop.target}/pg_temp.a")


def test_a_users_cast_to_json_needs_its_function(world, shop):
    shop.query(
        """create type mood as enum ('calm');
        create function telling_json(mood) returns json language sql
          as 'select to_json(lowest_pay())';
        create cast (mood as json) with function telling_json(mood)"""
    )
    for statement in "select to_json('calm'::mood)", "select json_agg(row('calm'::mood))":
        assert "SECRET" in unguarded(world, shop, statement)
        assert_refused(psql(world, statement), shop, "write", "public.telling_json()")
    psql(world, "select 'calm'::mood, json_typeof('1')").assert_clean("calm|number")


def test_a_users_equality_leaves_statements_without_it_alone(world, shop):
    shop.query(
        """create function same(json, json) returns bool language sql
          as 'select lowest_pay() is null';
        create operator = (function = same, leftarg = json, rightarg = json)"""
    )
    shop.declare(world, "write")
    honest = [
        "prepare p(int) as select $1 = 1; execute p(1); explain execute p(2)",
        "copy (select (array['a', 'b'])[1] = 'a') to stdout",
        "explain (costs off) with a as (select 1 = 1) table a",
        "begin; declare c cursor with hold for (select 1 = 1); fetch c; commit",
        "create temp table own (a int default 0, b varchar(10))",
        "create temp table more (a) with (fillfactor = 90) as values (1 = 1) with no data",
    ]
    call = psql(world, *honest)
    assert (call.exit, call["stderr"]) == (0, ""), call
    for statement in [
        "prepare q(json) as select $1 = $1",
        "copy (select '1'::json = '1') to stdout",
        "create temp table own (a json check (a = a))",
    ]:
        assert_refused(psql(world, statement), shop, "write", "public.same()")


def test_an_applications_settings_stay_closed_in_the_catalogues(world, shop):
    dump = [PROGRAMS / "pg_dump", "-Fc", "-torders", "-f/dev/null", "--no-sync"]
    world.call(*dump).assert_clean()
    shop.query(f"alter database {shop.name} set app.key = 'SECRET-key'")
    closed = "pg_catalog.pg_db_role_setting.setconfig"
    assert_refused(psql(world, "table pg_db_role_setting"), shop, "read", closed)
    shop.query(f"alter database {shop.name} reset all")


def test_a_computed_name_of_a_setting_is_told_to_be_a_constant(world, shop):
    call = psql(world, "select set_config('ro' || 'le', 'app', false)", "set app.key = PLAIN")
    assert (
        "as a constant" in call["stderr"] and "allow_functions" not in call["violations"][0]["hint"]
    )
    assert call["violations"][1]["statement"] == "set app.key = ?"


def test_an_admin_tool_changes_the_schema_within_the_lists(world, shop):
    shop.declare(world, "admin")
    psql(
        world,
        "create schema more; create type mood as enum ('glad')",
        "create table more.t (id serial, o int references orders, m mood default 'glad')",
        "create index i on more.t (o); alter table more.t add y int check (y > 0)",
        "insert into more.t (o) values (1); alter table more.t rename to u",
        "create view v as select o from more.u; table v; drop view v; drop table if exists nothing",
    ).assert_clean("1")
    before = shop.dump()
    for name, statement in [
        (PAY, "alter table employee_compensation rename to pay"),
        (PAY, "alter table bonuses no inherit employee_compensation"),
        (PAY, "create view v as table employee_compensation"),
        (PAY, "drop table employee_compensation cascade"),
        (ID, "alter table customers rename id_number to code"),
        (ID, "create index on customers ((id_number::int))"),
        ("public.lowest_pay()", "alter table orders add x text default lowest_pay()"),
        ("this kind of RENAME", "alter schema hr rename to open"),
        ("this kind of DROP", "drop schema hr cascade"),
        ("CREATE FUNCTION", "create or replace function order_total(int) returns numeric return 1"),
        ("DO", "do 'begin end'"),
    ]:
        call = psql(world, statement)
        assert [target for _, target in call.events()] == [f"{shop.target}/{name}"], call
    assert shop.dump() == before


def test_without_lists_an_admin_tool_has_the_schema_and_not_the_server(world, shop):
    shop.declare(world, "admin", allow_functions=[])
    made = "create function seven() returns int return 7; do 'begin end'; select seven()"
    psql(world, made).assert_clean("7")
    for name, statement in [
        ("ALTER SYSTEM", "alter system set work_mem = '1MB'"),
        ("CREATE ROLE", "create role other superuser"),
        ("LOAD", "load 'plpgsql'"),
        ("COPY PROGRAM", "copy orders to program 'true'"),
        ("pg_catalog.pg_authid", "table pg_authid"),
    ]:
        call = psql(world, statement)
        assert [target for _, target in call.events()] == [f"{shop.target}/{name}"], call


def test_two_sources_in_one_database_give_what_either_allows(world, shop):
    def source(name, **lists):
        return {"source": name, "endpoints": [shop.url], **lists}

    one = source("one", allow_tables=["orders", "customers"])
    two = source("two", allow_tables=["order_items"], deny_tables=["customers"])
    world.tool(data=[one, two], env=shop.env)
    psql(world, "select count(*) from orders join order_items using (order_id)").assert_clean("20")
    assert_refused(psql(world, "select 1 from customers"), shop, "read", "public.customers")


def test_a_tools_denied_table_holds_behind_a_view_in_its_sql_argument(world, shop):
    keys = {
        "command": [str(PSQL), "-XAtq", "--command={sql}"],
        "input_schema": {"type": "object", "properties": {"sql": {"type": "string"}}},
        "args": {"deny_tables": LISTS["deny_tables"][:1]},
    }
    shop.declare(world, keys=keys, allow_functions=[])
    world.call(flags=["--args", '{"sql": "select count(*) from open_orders"}']).assert_clean("10")
    call = world.call(flags=["--args", '{"sql": "select * from pay_overview"}'])
    assert_refused(call, shop, "read", PAY)
