"""Real clients of PostgreSQL give the same through the guard as they do without it."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from postgres import LISTS, PROGRAMS, PSQL, pgbouncer, psql
from world import PYTHON

pytestmark = pytest.mark.portable

CHECKOUT = Path(__file__).resolve().parents[2]
RULES = {
    "denied": LISTS,
    "allowed": {
        "allow_tables": ["orders", "order_items", "open_orders", "customers"],
        "allow_functions": ["order_total"],
    },
}
SLOW = [pytest.param(name, marks=pytest.mark.heavy) for name in ["sqlalchemy", "django", "jdbc"]]
DRIVERS = ["psycopg", "psycopg2", "asyncpg", "node", *SLOW]


@pytest.fixture(scope="module")
def clients():
    """Copies, since an ordinary user may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="reach-clients-") as name:
        folder = Path(name).resolve()
        shutil.copytree(CHECKOUT / "tests/clients/postgres", folder, dirs_exist_ok=True)
        for pattern in "pg*", "postgres-*", "split2", "xtend":
            for module in (CHECKOUT / "build/clients/node_modules").glob(pattern):
                shutil.copytree(module, folder / "node_modules" / module.name)
        subprocess.run(["chmod", "-R", "a+rX", folder], check=True)
        yield folder


def driver(clients, name, mode):
    if name == "node":
        return ["node", clients / "with_node.cjs", mode]
    if name != "jdbc":
        return [PYTHON, clients / f"with_{name}.py", mode]
    if not (clients / "WithJdbc.class").exists():
        subprocess.run(["javac", clients / "WithJdbc.java"], check=True)
    path = f"{clients}:/usr/share/java/postgresql.jar"
    return [
        "java",
        "-XX:TieredStopAtLevel=1",
        "-Dfile.encoding=UTF8",
        "-cp",
        path,
        "WithJdbc",
        mode,
    ]


def unguarded(world, database, command, **options):
    done = world.run(command, env={**world.env, **database.env}, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def assert_reads_alike(world, shop, command, sandbox=None, **options):
    expected = unguarded(world, shop, command, **options)
    assert expected
    for lists in RULES.values():
        shop.declare(world, sandbox=sandbox, **lists)
        call = world.call(*command, **options)
        call.assert_clean(expected)
        assert call["requests"]


def assert_writes_alike(world, shop, command, **options):
    twin = shop.server.copy_of_shop()
    before = shop.dump()
    world.call(*command, **options).assert_clean(unguarded(world, twin, command, **options))
    assert before != shop.dump() == twin.dump()


@pytest.mark.parametrize("name", DRIVERS)
def test_a_driver_reads(world, shop, clients, name):
    assert_reads_alike(world, shop, driver(clients, name, "read"), {"read": [clients]})


@pytest.mark.parametrize("name", DRIVERS)
def test_a_driver_writes(world, shop, clients, name):
    shop.declare(world, "write", sandbox={"read": [clients]})
    assert_writes_alike(world, shop, driver(clients, name, "write"))


@pytest.mark.parametrize("name", DRIVERS)
def test_a_driver_gets_a_refusal_as_its_own_error_and_goes_on(world, shop, clients, name):
    shop.declare(world, sandbox={"read": [clients]})
    call = world.call(*driver(clients, name, "refused"))
    call.assert_violation("read", f"{shop.target}/public.employee_compensation", "42501\n20")


@pytest.mark.heavy
def test_django_migrates_as_an_admin_tool(world, shop, clients):
    shop.declare(world, "admin", sandbox={"read": [clients]})
    command = driver(clients, "django", "migrate")
    world.call(*command).assert_clean(unguarded(world, shop.server.copy_of_shop(), command))
    assert shop.query("select count(*), to_regclass('django_site') from auth_user") == [(0, None)]


def test_psql_describes_and_copies(world, shop):
    script = r"""
        \set ON_ERROR_STOP on
        \set FETCH_COUNT 7
        \d
        \d+ orders
        \d+ open_orders
        \d customers
        \df+ order_total
        \sf order_total
        \sv open_orders
        \dn+
        \du
        \dp
        \dx
        \copy (select name from customers) to pstdout csv header
        select max(order_id) as last from orders \gset
        select * from orders where order_id < :last \gdesc
        select * from orders where order_id < :last;
    """
    assert_reads_alike(world, shop, [PSQL, "-X"], input=script)


def test_psql_writes(world, shop):
    script = (
        "\\copy order_items from stdin csv\n1,copied,2\n\\.\n"
        "insert into orders values (1);\n"
        "update orders set status = 'held' where order_id = 1 returning *;\n"
    )
    shop.declare(world, "write")
    command = [PSQL, "-X", "-1", "-f", "-", "-v", "ON_ERROR_ROLLBACK=on"]
    assert_writes_alike(world, shop, command, input=script)


def test_psql_gets_a_refusal_as_its_own_error_and_goes_on(world, shop):
    script = "table employee_compensation;\n\\echo :SQLSTATE\nselect count(*) from orders;"
    call = world.call(PSQL, "-XAt", input=script)
    call.assert_violation("read", f"{shop.target}/public.employee_compensation", "42501\n20")


@pytest.mark.parametrize("option", ["--no-owner", "--column-inserts"])
def test_pg_dump_of_an_allowed_table(world, shop, option):
    command = [PROGRAMS / "pg_dump", "--restrict-key=fixed", "-t", "orders", option]
    assert_reads_alike(world, shop, command)


def test_pg_dump_of_a_denied_table_gives_none_of_it(world, shop):
    call = world.call(PROGRAMS / "pg_dump", "-t", "employee_compensation")
    call.assert_violation("read", f"{shop.target}/public.employee_compensation", "")


@pytest.mark.heavy
def test_pgbench(world, shop):
    pgbench = PROGRAMS / "pgbench"
    shop.declare(world, "admin", allow_tables=["pgbench_*"])
    world.call(pgbench, "-i", "-q", "-I", "dtGvp").assert_clean()
    for level, options in ("read", ["-S", "-n"]), ("write", []):
        shop.declare(world, level, allow_tables=["pgbench_*"])
        for mode in "simple", "extended", "prepared":
            call = world.call(pgbench, *options, "-M", mode, "-c", "2", "-j", "2", "-t", "20")
            call.assert_clean()
            assert "actually processed: 40/40" in call.out
    assert shop.query("select count(*) from pgbench_history") == [(40,)]


def test_a_parameter_that_marks_a_result_is_no_argument(world, shop):
    """JDBC gives it the type void, and the server then drops it."""
    script = """if True:
        import sys
        from psycopg import pq
        result = pq.PGconn.connect(b"").exec_params(sys.argv[1].encode(), [None], [2278])
        print((result.error_field(ord("C")) or result.get_value(0, 0)).decode())
    """
    world.python(script, "select order_total($1, 3)").assert_clean("30")
    world.python(script, "select ts_rewrite($1, 'a', 'a', 'b')").assert_clean("'b'")
    pay = "'select $$a$$::tsquery, salary::tsquery from employee_compensation'"
    for marker in "$1", "$1::void":
        statement = f"select ts_rewrite({marker}, 'a'::tsquery, {pay})"
        assert "SECRET" in unguarded(world, shop, [PYTHON, "-c", script, statement])
        call = world.python(script, statement)
        call.assert_violation("read", f"{shop.target}/pg_catalog.ts_rewrite()", "42501")


def test_an_array_function_runs_no_check_of_a_domain(world, shop):
    psql(world, "select array_to_string(array_append(array[1], 2), '+')").assert_clean("1+2")
    call = psql(world, "select array_in('{a}', 'telling'::regtype, -1)")
    call.assert_violation("read", f"{shop.target}/pg_catalog.array_in()")
    assert "SECRET" not in call["stderr"]


def test_a_migration_drops_a_name_that_only_open_tables_share(world, shop):
    shop.query(
        "create schema tenant; create table tenant.order_items ();"
        "create view tenant.events as table pay_overview"
    )
    shop.declare(world, "admin")
    psql(world, "drop table order_items").assert_clean()
    for name in "orders", "events":
        assert "a closed table" in psql(world, f"drop table {name} cascade")["stderr"]
    left = "select to_regclass('order_items'), to_regclass('orders'), to_regclass('events')"
    assert shop.query(left) == [(None, "orders", "events")]


def test_a_range_type_of_the_user_needs_no_entry(world, shop):
    shop.query("create type span as range (subtype = float8)")
    psql(world, "select span(1, 2), span_multirange(span(3, 4))").assert_clean("[1,2)|{[3,4)}")


def test_behind_a_pooler_a_read_tool_is_told_what_to_set(world, shop):
    def count(level, settings):
        with pgbouncer(shop, settings) as port:
            url = shop.url.replace(f":{shop.port}/", f":{port}/")
            shop.declare(world, level, env={"PGPORT": str(port)}, endpoints=[url])
            return psql(world, "select count(*) from orders")

    ignoring = "ignore_startup_parameters = default_transaction_read_only"
    count("write", "").assert_clean("20")
    for settings, phrase in ("", "set it for an account of its own"), (
        ignoring,
        "is not read-only",
    ):
        call = count("read", settings)
        assert call.out == "" and phrase in call["stderr"]
    shop.query(f"alter role app in database {shop.name} set default_transaction_read_only = on")
    count("read", ignoring).assert_clean("20")


def test_a_name_is_judged_on_the_connection_that_a_pooler_gives_its_statement(world, shop):
    """The pooler takes two connections in turn, and only one has the tool's search path."""
    script = """
import psycopg2
first, second = psycopg2.connect(""), psycopg2.connect("")
first.cursor().execute("set search_path = hr"), second.cursor().execute("select 1")
first.commit(), second.commit()
first.autocommit = True
for turn in range(12):
    try:
        (cursor := first.cursor()).execute("select min(status) from orders" + " " * (turn % 3))
        print(cursor.fetchone()[0])
    except psycopg2.errors.InsufficientPrivilege:
        print("refused")
    if turn % 2:
        cursor.execute("select 1")"""
    with pgbouncer(shop, "pool_mode = transaction\nserver_round_robin = 1") as port:
        url = shop.url.replace(f":{shop.port}/", f":{port}/")
        shop.declare(world, "write", env={"PGPORT": str(port)}, endpoints=[url])
        answers = world.python(script).out.split()
    assert len(answers) == 12 and set(answers) <= {"paid", "refused"}
