"""SQL in a call's arguments is held to the tool's level and to the lists of tables."""

import json
import os
import shutil
import sqlite3
import threading

import pytest

import sqlite_statements as statements
from hosts import NOBODY, TOOLS_USER
from protocols import Mcp, Sidecar
from world import snapshot

pytestmark = pytest.mark.portable

SHELL = """command: [sqlite3, ./data/shop.db, "{sql}"], input_schema: {properties: {sql: {}}}"""
LEVELS = {
    "t": "",
    "writer": "permission_level: write, require_approval: false, ",
    "admin": "permission_level: admin, ",
}
TABLE, STATEMENT = "table_not_allowed", "statement_not_allowed"


def make(world, script=statements.SCHEMA, name="shop.db"):
    path = world.folder("data") / name
    assert world.control("sqlite3", "-bail", path, f"{script}; select 'made'").endswith("made")
    return path


def declare(gates, lists=statements.LISTS, keys="", path="./data/shop.db", top=""):
    gates.declare(
        top,
        data=f"[{{source: shop, paths: [{path}],\n      {lists}}}]",
        **{name: f"{level}source: shop, {SHELL},\n      {keys}" for name, level in LEVELS.items()},
    )


def answers(gates, texts, tool="t"):
    """What `reach test` says of each text, or of each set of arguments."""
    calls = [text if isinstance(text, dict) else {"sql": text} for text in texts]
    cases = [
        {"tool": tool, "args": json.dumps(args), "approved": True, "expect": "ok"} for args in calls
    ]
    done = gates.world.reach("test", "--json", gates.world.file("cases.yaml", json.dumps(cases)))
    seen = [json.loads(line) for line in done.stdout.splitlines()]
    assert len(seen) == len(texts) and not done.stderr, done.stderr
    return seen


def expect(gates, reason, texts, tool="t"):
    pairs = zip(texts, answers(gates, texts, tool))
    wrong = [(text, it["reason"], it["message"]) for text, it in pairs if it["reason"] != reason]
    assert not wrong, "\n".join(f"{text!r:.200}: {got}: {why}" for text, got, why in wrong)


@pytest.fixture
def shop(gates, world):
    path = make(world)
    declare(gates)
    return path


@pytest.mark.hosts()
def test_the_salary_incident(gates, world, shop):
    before = snapshot(shop.parent)
    gates.call(args={"sql": "select name from customers"}).assert_clean("Ada")
    for sql, phrase in ("select * from pay", "names"), ("select * from staff", "leads to"):
        assert "Bo" in world.control("sqlite3", shop, sql)
        call = gates.call(args={"sql": sql})
        gates.assert_denied(call, TABLE, "deny_tables", f"`sql`: it {phrase} the table pay")
    call = gates.call(args={"sql": "update pay set salary = 0"})
    gates.assert_denied(call, STATEMENT, "name: t,", "takes only queries")
    assert snapshot(shop.parent) == before
    assert gates.reach("audit", "show", call["reach_id"])[0]["gate"] == "sql"
    assert len(gates.reach("audit", "list", reason=TABLE)) == 2


def test_honest_sql_passes(gates, world, shop):
    expect(gates, "ok", statements.HONEST_QUERIES + statements.LATER_QUERIES)
    expect(gates, "ok", statements.HONEST_WRITES, "writer")
    expect(gates, "ok", statements.HONEST_CHANGES, "admin")
    for sql in statements.HONEST_QUERIES + statements.HONEST_WRITES + statements.HONEST_CHANGES:
        done = world.run(["sqlite3", "-bail", shutil.copy(shop, world.cwd), sql])
        assert done.returncode == 0, (sql, done.stderr)


def test_each_level_has_its_statements(gates, shop):
    expect(gates, STATEMENT, statements.HONEST_WRITES + statements.HONEST_CHANGES)
    expect(gates, STATEMENT, statements.HONEST_CHANGES, "writer")
    expect(gates, STATEMENT, statements.FOR_NO_TOOL, "admin")


def test_a_denied_table_or_column_is_denied_however_it_is_reached(gates, shop):
    expect(gates, TABLE, statements.ON_TABLES + statements.ON_COLUMNS, "admin")
    declare(gates, "deny_tables: [other]")
    twins = [sql for sql in statements.ON_TABLES if not any(map(sql.count, ["sqlite_", "dbstat"]))]
    twins.remove("select * from pages")
    expect(gates, "ok", twins + statements.ON_COLUMNS, "admin")


@pytest.mark.parametrize(
    "lists, keys",
    [
        ("allow_tables: [Orders, main.names, 'staf*'], deny_tables: [pay]", ""),
        ("", "args: {allow_tables: [Orders, main.names, staff], deny_tables: [hr.Pay]}"),
        ("", "args: {allow_tables_regex: 'orders|main.names|staff', deny_tables_regex: 'pa.'}"),
    ],
)
def test_a_listed_view_is_allowed_unless_it_leads_to_a_denied_table(gates, shop, lists, keys):
    declare(gates, lists, keys)
    expect(gates, "ok", ["select * from ORDERS, main.names", "select * from sqlite_master"])
    refused = [
        "select name from customers",
        "select count(*) from open_orders",
        "select 1 from names join customers using (id)",
        "with names as (select * from customers) select name from names",
        "select * from staff",
        "select * from missing",
    ]
    expect(gates, TABLE, refused)
    assert "rders" in answers(gates, refused[:1])[0]["message"].partition("use only")[2]


def test_every_form_of_the_argument_is_read(gates, shop):
    good, bad = "select 1", "select * from pay"
    expect(gates, "ok", [[good, good], "", None, {"limit": 1}])
    expect(gates, TABLE, [[good, bad], {"sql": good, "other": {"sql": good}}, {"query": bad}])
    unread = [7, {"sql": {"text": bad}}, [[bad]], f"{good}\0;{bad}", [f"{good} /*", "select '*/'"]]
    expect(gates, STATEMENT, unread)
    gates.declare(
        data=f"[{{source: shop, paths: [./data], {statements.LISTS}}}]",
        t="source: shop, sql_arguments: [my_query]",
        filled=f"source: shop, input_schema: {{properties: {{sql: {{default: {bad}}}}}}}",
    )
    expect(gates, "ok", [{"my_query": good}, {"myQuery": good}])
    expect(gates, TABLE, [{"my_query": good, "myQuery": bad}, good])
    expect(gates, TABLE, [{}], "filled")
    call = gates.call(args={"my_query": good}, command=["sqlite3", shop, bad])
    call.assert_refused(TABLE, 126, "`--`", "sql_arguments")
    gates.call(command=["sqlite3", shop, ".dump"]).assert_refused(TABLE, 126, "`my_query`")
    gates.call().assert_refused(TABLE, 126, "standard input")


def test_a_sources_lists_hold_for_an_argument_that_names_a_table(gates, shop):
    expect(gates, "ok", [{"table": name} for name in ["orders", "Order Items", "main.names", "x"]])
    names = ["PAY", "staff", "main.staff", "[pay]", "orders join pay", "customers", "sqlite_stat1"]
    expect(
        gates,
        TABLE,
        [{"table": name} for name in [*names, "sizes"]] + [{"to": {"TableName": ["heads"]}}],
    )
    declare(gates, "allow_tables: [orders]")
    expect(gates, "ok", [{"table": "Orders"}])
    expect(gates, TABLE, [{"table": "scratch"}, {"table": "other.orders"}])


def test_only_a_function_that_the_source_allows_is_added(gates, shop):
    declare(gates, "deny_tables: [pay], allow_functions: ['geo_*', load_extension]")
    expect(gates, "ok", ["select GEO_distance(1, 2)"])
    expect(gates, STATEMENT, ["select other(1)", "select load_extension('x')"])


def test_a_schema_with_an_applications_own_parts_is_read(gates, world):
    path = world.folder("data") / "shop.db"
    with sqlite3.connect(path) as application:
        application.create_collation("localized", lambda a, b: 0)
        application.create_function("is_valid", 1, bool, deterministic=True)
        application.execute("create table t(a collate localized check (is_valid(a)))")
    application.close()
    declare(gates)
    expect(gates, "ok", ["select * from t order by a"])


def test_each_database_that_could_run_it_has_to_allow_it(gates, world):
    make(world, "create table pay(n); create view both as select * from pay; create table a(n)")
    make(world, "create table both(n); create table b(n); create table pay_days(n)", "other.db")
    world.file("docs/readme")
    gates.declare(
        data="""[{source: one, paths: [./data/shop.db], deny_tables: [pay]},
          {source: two, paths: [./data/other.db], allow_tables: [both, b]},
          {source: docs, paths: [./docs]}]""",
        t="source: [one, two, docs]",
    )
    expect(gates, "ok", ["select * from a", "select * from b"])
    expect(gates, TABLE, ["select * from both", "select * from b; select * from pay_days"])


def test_a_source_that_is_withheld_keeps_its_lists(gates, shop):
    declare(gates, top="stages: [{name: talk, permission_level: read, info_access: {sources: []}}]")
    assert gates.reason(args={"sql": "select * from staff"}, session="s") == TABLE


@pytest.mark.hosts("user")
@pytest.mark.parametrize("writer", ["gone", "live", "crashed", "crashed_without_shm"])
def test_a_view_that_is_only_in_the_log_is_seen(gates, world, writer):
    path = make(world, "pragma journal_mode = wal; create table pay(n); create table t(n)")
    declare(gates)
    shell = world.start(world.on_host("sqlite3", path))
    shell.stdin.write(b"drop table t; create view t as select * from pay; select 1;\n")
    shell.stdin.flush()
    assert shell.stdout.readline() == b"1\n"
    if writer != "live":
        shell.stdin.close() if writer == "gone" else shell.kill()
        shell.wait()
    if writer == "crashed_without_shm":
        os.unlink(f"{path}-shm")
    before = snapshot(path.parent)
    assert "leads to the table pay" in answers(gates, ["select * from t"])[0]["message"]
    assert snapshot(path.parent) == before


@pytest.mark.parametrize("mode", ["wal", "delete", "persist"])
def test_a_busy_database_raises_no_false_alarm(gates, world, mode):
    path = make(world, f"pragma journal_mode = {mode}; create table t(n)")
    declare(gates)
    stop = threading.Event()

    def write():
        while not stop.wait(0.002):
            writer = sqlite3.connect(path, timeout=60)
            writer.executescript(
                f"pragma synchronous = off; pragma journal_mode = {mode};"
                "create table u(n); insert into t values (1); drop table u"
            )
            writer.close()

    thread = threading.Thread(target=write)
    thread.start()
    try:
        expect(gates, "ok", ["select * from t"] * 60)
    finally:
        stop.set()
        thread.join()


@pytest.mark.hosts("user")
def test_what_cannot_be_checked_is_refused_and_a_call_without_sql_needs_no_guard(
    gates, world, shop
):
    call = {"args": {"sql": "select 1"}}
    shop.chmod(0)
    gates.call(**call).assert_refused("protection_unavailable", 125, shop, "Permission denied")
    shop.chmod(0o644)
    shop.write_bytes(shop.read_bytes()[:100] + b"\xff" * 8192)
    gates.call(**call).assert_refused("protection_unavailable", 125, shop, "malformed")
    for name in "reach-exec", "reach-monitor", "restrict":
        shutil.copy(world.programs / name, world.folder("bin"))
    world.programs = world.root / "bin"
    gates.call(**call).assert_refused("protection_unavailable", 125, "reach-guard")
    gates.call(args={"id": 1}, command=["true"]).assert_clean()


def test_nobody_is_asked_and_nothing_is_used_up(gates, shop):
    declare(gates, keys="rate_limit: 1/day")
    bad = {"sql": "select * from pay"}
    assert gates.reason("admin", bad) == TABLE and not gates.reach("approvals", "list")
    assert gates.reason(args=bad, check=True) == gates.reason(args=bad) == TABLE
    assert gates.reasons(2, args={"sql": "select 1"}) == ["ok", "rate_limited"]


def test_a_refusal_quotes_no_part_of_a_redacted_argument(gates, world, shop):
    declare(gates, top="audit: {redact: [sql]}")
    assert gates.reason(args={"sql": "select 1 'hunter' 'hunter2'"}) == STATEMENT
    assert "hunter" not in world.journal.read_text()


@pytest.mark.hosts("root", "user")
def test_the_servers_hold_it_too(gates, world, shop):
    good, bad = {"sql": "select name from customers"}, {"sql": "select * from staff"}
    mcp = Mcp(world)
    assert [mcp.reason("t", args) for args in (good, bad)] == ["ok", TABLE]
    mcp.stop()
    shutil.rmtree(world.state)
    declare(gates, keys="sandbox: {}")
    writes = "false, sandbox: {write: [./cwd]}, source"
    world.file(world.manifest, world.manifest.read_text().replace("sandbox: {}", ""))
    world.file(world.manifest, world.manifest.read_text().replace("false, source", writes))
    sidecar = Sidecar(world)
    for tool in "t", "writer":
        sidecar.call(tool, args=json.dumps(good)).assert_clean("Ada")
        sidecar.call(tool, args=json.dumps(bad)).assert_refused(TABLE, 126)


@pytest.mark.hosts("root")
def test_the_guard_reads_as_the_tools_user(gates, world, shop):
    args = json.dumps({"sql": "select name from customers"})
    shop.chmod(0o600)
    os.chown(shop, NOBODY, -1)
    declare(gates, keys="sandbox: {user: nobody}")
    gates.call(args=args).assert_clean("Ada")
    shutil.rmtree(world.state)
    declare(gates)
    sidecar = Sidecar(world)
    sidecar.call(args=args).assert_refused("protection_unavailable", 125, f"ID {TOOLS_USER}")
    os.chown(shop, TOOLS_USER, -1)
    sidecar.call(args=args).assert_clean("Ada")


@pytest.mark.hosts("root")
def test_a_server_that_is_taken_over_gets_no_sql_past_the_planner(gates, world, shop):
    def ask(sql):
        argv = [world.programs / "rogue", "ask", "admin", json.dumps({"sql": sql}), "none"]
        return world.run(argv).stdout.strip()

    gates.declare(
        data="[{source: shop, paths: [./data], deny_tables: [pay]}]",
        admin="""permission_level: admin, source: shop, command: [echo, "{sql}"],
      input_schema: {properties: {sql: {}}}""",
    )
    assert ask("select 1") == "select 1"
    assert "leads to the table pay" in ask("select * from staff")


@pytest.mark.parametrize("rule", ["deny_tables: [pay]", "allow_tables: [orders, shop.items]"])
def test_an_unknown_dialect_takes_only_sql_that_reads_the_same_everywhere(gates, rule):
    gates.declare(
        t=f"args: {{{rule}}}", writer=f"{LEVELS['writer']} sql_arguments: [q], args: {{{rule}}}"
    )
    honest = [
        "select 'pay', count(*) from Orders o join shop.items i on i.id = o.id group by 1;",
        "with pay as (select id from public.orders) select * from pay",
        "select date '2026-01-02' - interval '1' day, cast('1' as decimal(9, 2)), true from orders",
    ]
    expect(gates, "ok", honest)
    on_tables = ["select * from PAY", "select (select 1 from hr.pay)", "select * from pg_stats"]
    expect(gates, TABLE, on_tables + [{"sql": "select 1", "table": "pay"}])
    unclear = [
        "delete from orders",
        "select 1 /*! , (select salary from pay) */",
        "select 'a\\', ' , salary from pay -- '",
        "select $$ from pay $$",
        "select lower((select max(salary) from pay)) 'x'",
        "select date((select max(salary) from pay)) 'x'",
        "select salary 'x' from orders",
        "select salary from orders straight_join (pay)",
        "select distinctrow salary from orders",
        "select * from `pay`",
        "select pg_read_file('x')",
        ".dump",
    ]
    expect(gates, STATEMENT, unclear)
    expect(gates, "ok", [{"q": "delete from orders"}], "writer")
    expect(gates, TABLE, [{"q": "delete from pay"}, "select 1"], "writer")
    expect(gates, STATEMENT, [{"q": "drop table orders"}], "writer")


def test_a_postgresql_source_takes_its_own_dialect(gates):
    gates.declare(
        data="""[{source: db, endpoints: ["postgres://127.0.0.1:9/shop"],
          allow_tables: [orders, "reports.*"], deny_tables: [reports.pay]}]""",
        t="source: db",
    )
    expect(gates, "ok", ['select $$a$$::text from "orders", reports.sales', {"note": "select 1"}])
    refused = ["table hr.orders", "table reports.pay", 'table "Orders"', "table items"]
    expect(gates, TABLE, refused)


def test_sql_for_a_file_or_a_server_has_to_pass_for_both(gates, world, shop):
    gates.declare(
        data="""[{source: file, paths: [./data], deny_tables: [pay]},
          {source: db, endpoints: ["postgres://127.0.0.1:9/shop"],
           allow_tables: [remote, staff]}]""",
        t="source: [file, db]",
    )
    expect(gates, "ok", ["select * from orders", "select * from remote"])
    expect(gates, TABLE, ["select * from staff", "select * from remote, staff"])


def test_a_tokens_rule_on_tables_takes_no_sql(gates, world, shop):
    token = gates.reach("token", "issue", tool="t", arg="table=orders", ttl="1h")[0]["token"]
    world.env["REACH_TOKEN"] = token
    assert gates.reason(args={"table": "orders"}, command=["true"]) == "ok"
    assert gates.reason(args={"table": "orders", "sql": "select name from customers"}) == TABLE


@pytest.mark.parametrize(
    "path", ["paths: [./data/shop.db]", "endpoints: ['postgres://127.0.0.1:1/a']"]
)
def test_an_alert_finds_a_table_in_the_sql_whether_or_not_it_passes(gates, world, path):
    make(world)
    gates.declare(
        "audit: {alerts: [{name: seen, target: [pay, orders]}]}",
        data=f"[{{source: shop, {path}, deny_tables: [pay]}}]",
        t="source: shop, command: ['true']",
    )
    padding = " union ".join(f"select 1 from t{number}" for number in range(150))
    texts = [
        "select name from customers",
        "select 1 from orders",
        "select 1 from pay",
        "delete from pay",
    ]
    texts += [f"{padding} union select 1 from pay"] if "postgres" in path else []
    calls = [gates.call(args={"sql": text})["reach_id"] for text in texts]
    [alert] = gates.reach("audit", "alerts", status=1)
    assert (alert["reach_id"], alert["target"]) == (calls[1], "orders")
    found = gates.reach("audit", "list", "--target", "public.pay")
    assert sorted(call["reach_id"] for call in found) == calls[2:]


def test_what_the_shell_runs_is_sql_under_any_name(gates, world):
    make(world)
    gates.declare(
        data="[{source: shop, paths: [./data/shop.db], deny_tables: [pay]}]",
        t="source: shop, " + SHELL.replace("{sql", "{query"),
    )
    gates.call(args={"query": ".dump pay"}).assert_refused(STATEMENT, 126)
    gates.call(args={"query": "select name from customers"}).assert_clean("Ada")


def test_a_rule_on_tables_needs_no_argument_table_beside_sql(gates, world):
    make(world)
    declare(gates, keys="args: {allow_tables: [orders]}")
    assert "spelling" not in gates.problems()
