"""What the guard allows and records, as the other commands show it."""

import csv
import io
import json
import subprocess
from xml.etree import ElementTree

import pytest
import yaml

from journals import HOSTILE
from postgres import PSQL, psql
from protocols import Mcp
from servers import free_port
from world import PYTHON, wait_until

pytestmark = pytest.mark.portable
PAY = "employee_compensation"
SHOP = "postgres://127.0.0.1:6432/shop"
CACHE = "redis://127.0.0.1:6379/0"
LISTED = """[
    {source: shop, endpoints: ['postgres://app@127.0.0.1:6432/shop?sslmode=require'],
      secrets: {PGPASSWORD: {env: SHOP_PASSWORD}},
      allow_tables: [orders, customers, 'reports.*'],
      deny_tables: [reports.pay],
      deny_columns: [customers.id_number],
      allow_functions: [order_total],
      allow_settings: ['app.*']},
    {source: cache, endpoints: ['redis://127.0.0.1/0'],
      allow_keys: ['order:*']},
    {source: other, endpoints: ['127.0.0.1:3306']},
    {source: archive, paths: [./cwd], deny_tables: [hr]}]"""
WRITER = "permission_level: write, require_approval: false"


def test_explain_says_how_each_endpoint_is_guarded(gates, world):
    keys = f"{WRITER}, source: [shop, cache, other, archive], max_rows_changed: 5"
    gates.declare(data=LISTED, t=f"{keys}, sql_arguments: [query]")
    [plan] = gates.reach("explain", "t")
    shop, cache, other = [endpoint["guard"] for endpoint in plan["network"]]
    assert shop == {
        "protocol": "postgres",
        "level": "write",
        "source": "shop",
        "user": "app",
        "database": "shop",
        "sslmode": "require",
        "logs_in_with": "PGPASSWORD",
        "allow_tables": ["orders", "customers", "reports.*"],
        "deny_tables": ["reports.pay"],
        "deny_columns": ["customers.id_number"],
        "allow_functions": ["order_total"],
        "allow_settings": ["app.*"],
    }
    assert (cache["allow_keys"], other) == (["order:*"], None) and "secrets" not in plan
    assert (plan["max_rows_changed"], plan["sql_arguments"]) == ("5", ["query"])
    assert plan["argument_lists"] == {"archive": {"deny_tables": ["hr"]}}
    text = world.reach("explain", "t").stdout
    for phrase in "changes to rows", "order:*", "pass unread", "only for SQL in the arguments":
        assert phrase in text


@pytest.mark.parametrize(
    "change", [("order_total", "owner_pay"), ("order:*", "*"), ("[hr]", "[]"), ("d: 5", "d: 6")]
)
def test_an_approval_is_bound_to_the_lists(gates, world, change):
    world.env["SHOP_PASSWORD"] = "hunter22"
    keys = "permission_level: write, source: [shop, cache, archive], max_rows_changed: 5"
    gates.declare(data=LISTED, t=keys)
    approved = world.manifest.read_text()
    approval = gates.approve(gates.call())
    assert "reports.pay" in world.reach("approvals", "show", approval).stdout
    world.file(world.manifest, approved.replace(*change))
    assert gates.reason() == "requires_approval"
    world.file(world.manifest, approved)
    gates.call().assert_clean()


def test_the_terms_of_a_tool_with_no_guard_say_nothing_of_one(gates):
    network = "sandbox: {network: ['127.0.0.1:9']}"
    gates.declare(t=f"side_effect: true, args: {{allow_tables: [a]}}, {network}")
    call = gates.call(args={"table": "a"})
    shown = json.dumps(gates.reach("approvals", "show", call["approval_id"]))
    assert "127.0.0.1:9" in shown and '"guard"' not in shown and "sql_arguments" not in shown


@pytest.mark.parametrize(
    "question, is_allowed, deciding",
    [
        (f"t read {SHOP}/public.orders", True, "allow_tables"),
        (f"t read {SHOP}/orders", True, "allow_tables"),
        (f"t read {SHOP}/public.hr", False, "allow_tables"),
        (f"t write {SHOP}/public.orders", False, "name: t"),
        (f"w write {SHOP}/public.orders", True, "allow_tables"),
        (f"t read {SHOP}/reports.daily", True, "allow_tables"),
        (f"t read {SHOP}/reports.pay", False, "deny_tables"),
        (f"t read {SHOP}/public.customers.name", True, "allow_tables"),
        (f"t read {SHOP}/public.customers.id_number", False, "deny_columns"),
        (f"t read {SHOP}/public.order_total()", True, "allow_functions"),
        (f"t read {SHOP}/public.owner_pay()", False, "allow_functions"),
        (f"t write {SHOP}/SET app.tenant", True, "allow_settings"),
        (f"t write {SHOP}/SET role", False, "allow_settings"),
        (f"t write {SHOP}/SET statement_timeout", True, "source: shop"),
        (f"t read {SHOP}/SHOW vault.key", False, "allow_settings"),
        (f"t read {SHOP}/pg_catalog.now()", True, "source: shop"),
        (f"t read {SHOP}/pg_catalog.pg_read_file()", False, "allow_functions"),
        (f"t read {SHOP}/pg_catalog.pg_class", True, "source: shop"),
        (f"t read {SHOP}/pg_catalog.pg_stats", False, "deny_tables"),
        (f"w write {SHOP}/ALTER SYSTEM", False, "name: w"),
        (f"w write {SHOP}/CREATE FUNCTION", False, "name: w"),
        (f"w write {SHOP}/NOTIFY", True, "source: shop"),
        (f"t read {CACHE}/order:1/a", True, "allow_keys"),
        (f"t read {CACHE}/pay:1", False, "allow_keys"),
        (f"t write {CACHE}/order:1", False, "name: t"),
        (f"w write {CACHE}/order:1", True, "allow_keys"),
        (f"t connect {SHOP}", True, "source: shop"),
        ("t connect postgres://127.0.0.1:6432/hr", False, "source: shop"),
        ("t connect postgres://root@127.0.0.1:6432/shop", False, "source: shop"),
        ("t read redis://127.0.0.1/1/order:1", False, "source: cache"),
        ("t read postgres://127.0.0.1:7/shop/public.orders", False, "name: t"),
    ],
)
def test_why_takes_the_guards_targets(gates, world, question, is_allowed, deciding):
    gates.declare(data=LISTED, t="source: [shop, cache]", w=f"{WRITER}, source: [shop, cache]")
    [answer] = gates.reach("why", *question.split(" ", 2), status=int(not is_allowed))
    assert (answer["rule"], answer["hint"] is None) == (world.rule_of(deciding), is_allowed)


@pytest.mark.parametrize(
    "level, lists, target, is_allowed",
    [
        ("write", "", f"{SHOP}/TRUNCATE", True),
        ("admin", "", f"{SHOP}/DO", True),
        ("admin", "deny_tables: [pay]", f"{SHOP}/DO", False),
        ("write", "deny_columns: [customers.id_number]", f"{SHOP}/customers.id_number", False),
        ("write", "", "redis://127.0.0.1:6380/0/FLUSHALL", False),
        ("admin", "", "redis://127.0.0.1:6380/0/EVAL", True),
        ("admin", "allow_keys: ['*']", "redis://127.0.0.1:6380/0/EVAL", False),
        ("admin", "", "redis://127.0.0.1:6380/0/SYNC", False),
    ],
)
def test_why_knows_kinds_of_statement_and_command(gates, level, lists, target, is_allowed):
    data = f"[{{source: s, endpoints: ['{target.rpartition('/')[0]}/'], {lists}}}]"
    gates.declare(data=data, t=f"permission_level: {level}, source: s")
    gates.reach("why", "t", "write", target, status=int(not is_allowed))


def test_why_says_what_it_cannot_know(gates, world):
    gates.declare(data=LISTED, t=f"{WRITER}, source: [shop, other]")
    assert "what a view reads" in world.reach("why", "t", "read", f"{SHOP}/public.orders").stdout
    assert "pass unread" in world.reach("why", "t", "write", "redis://127.0.0.1:3306/0/a").stdout
    assert world.reach("why", "t", "read", f"{SHOP}/a.b.c.d").returncode == 2


@pytest.mark.parametrize(
    "entry, source, warns",
    [
        ("127.0.0.1:6432", "", True),
        ("127.0.0.0/8:*", "", True),
        (SHOP, "", True),
        ("postgres://127.0.0.1:6432/wiki", "", False),
        ("127.0.0.1:3306", "", False),
        ("127.0.0.1:6432", "source: shop", False),
    ],
)
def test_check_warns_of_a_way_round_the_lists(gates, entry, source, warns):
    gates.declare(data=LISTED, t=f"{WRITER}, sandbox: {{network: ['{entry}']}}, {source}")
    assert ("t reaches the data source shop" in gates.problems()) == warns
    assert gates.reach("check")[0]["valid"]


def test_only_a_tool_that_is_held_to_it_is_listed_as_read_only(gates, world):
    waived = "sandbox: {allow_missing: [requests]}"
    gates.declare(
        data=LISTED,
        guarded="source: [shop, cache]",
        files="source: archive",
        unread=f"source: other, {waived}",
        waived=f"source: shop, {waived}",
    )

    def read_only(**options):
        tools = Mcp(world, **options).tools()
        assert len(tools) == 4
        return [name for name in tools if tools[name]["annotations"]["readOnlyHint"]]

    assert read_only() == ["guarded", "files"]
    assert read_only(allow_missing="requests") == ["files"]


@pytest.fixture
def cache(world):
    """The words of a redis-cli for it."""
    port = str(free_port())
    server = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    world.start(server, stdout=subprocess.DEVNULL)
    client = ["redis-cli", "-p", port]
    wait_until(lambda: world.run([*client, "set", "order:1", "tea"]).stdout == "OK\n")
    return client


def cache_source(cache):
    return {"source": "cache", "endpoints": [f"redis://127.0.0.1:{cache[-1]}/0"]}


def found(gates, **filters):
    return [call["reach_id"] for call in gates.reach("audit", "list", **filters)]


def test_show_and_export_have_each_statement_and_its_outcome(gates, world, shop):
    shop.declare(world, "write")
    change = "update orders set status = 'SECRET' from customers where order_id < 3"
    call = psql(world, change, change, "select 1 / 0 from orders", f"table {PAY}")
    [shown] = gates.reach("audit", "show", call["reach_id"])
    assert shown["requests"] == call["requests"] and len(call["requests"]) == 2
    text = world.reach("audit", "show", call["reach_id"]).stdout
    lines = [" ".join(line.split()) for line in text.splitlines()]
    at = lines.index(f"request write {shop.target}/public.orders")
    assert lines[at + 1 : at + 3] == [
        f"with {shop.target}/public.customers",
        "statement update orders set status = ? from customers where order_id < ?",
    ]
    assert lines[at + 3].startswith("outcome ok, 2 times, 4 rows, ")
    assert "error 22012" in text and f"violation read {shop.target}/public.{PAY}" in lines
    [row] = csv.DictReader(io.StringIO(world.reach("audit", "export", "--format", "csv").stdout))
    assert json.loads(row["requests"]) == call["requests"]
    assert "where order_id < ?" in world.reach("audit", "report").stdout


def test_an_unfinished_call_has_what_it_sent(gates, world, shop):
    shop.declare(world, "write")
    call = world.start(world.launcher(PSQL, "-XAt"))
    call.stdin.write(b"delete from order_items;\n")
    call.stdin.flush()
    assert call.stdout.readline() == b"DELETE 20\n"
    for status in "running", "unfinished":
        [listed] = gates.reach("audit", "list", value="delete", target="order_items")
        assert listed["status"] == status
        assert [request["outcome"] for request in listed["requests"]] == ["unknown"]
        assert "delete from order_items" in world.reach("audit", "show", listed["reach_id"]).stdout
        call.kill(), call.wait()
        world.call("true")


def test_a_call_is_found_by_its_tables_and_the_words_of_its_statements(gates, world, shop):
    shop.declare(world)

    def sent(sql):
        return world.call(PSQL, "-XAt", input=sql)["reach_id"]

    orders = sent("select count(*) from orders join order_items using (order_id)")
    assert found(gates, value="orders") == [orders]
    pay, column = sent("select * from pay_overview"), sent("select id_number from customers")
    function = sent("select lowest_pay(); set role app")
    for value, calls in {
        "JOIN order_items": [orders],
        PAY: [pay],
        "customers.id_number": [column],
        "rders": [],
        str(shop.port): [],
    }.items():
        assert found(gates, value=value) == calls, value
    for target, calls in {
        "order_items": [orders],
        "ORDERS": [orders],
        "order": [],
        PAY: [pay],
        f"**/*.{PAY}": [pay],
        f"**/{PAY}": [pay],
        f"hr.{PAY}": [],
        "customers": [column],
        "*.id_number": [column],
        "lowest_pay": [function],
        "SET role": [function],
        f"{shop.url}/public.orders": [orders],
        f"postgres://*/*/{PAY}": [pay],
        "postgres://127.0.0.1": [orders, pay, column, function],
        f"{shop.target}0": [],
        "/public.orders": [],
        f"*:{shop.port}": [],
    }.items():
        assert found(gates, target=target) == calls, target


def test_a_call_is_found_by_its_keys(gates, world, cache):
    world.tool(data=[{**cache_source(cache), "allow_keys": ["order:*"]}])
    order, pay = (
        world.call(*cache, input=f"mget order:25 {key}")["reach_id"] for key in ["order:1", "pay:7"]
    )
    assert found(gates, value="order:1") == found(gates, value="mget") == [order]
    assert found(gates, target="**/order:1") == found(gates, target="order:*") == [order]
    assert found(gates, target="redis://*/0/pay:*") == found(gates, value="pay:7") == [pay]
    assert found(gates, target="*:25") == []


def test_a_flood_of_keys_hides_no_target(gates, world, cache):
    world.tool(data=[cache_source(cache)])
    keys = [f"k{number}" for number in range(150)]
    call = world.call(*cache, "mget", *keys, "salary")
    assert "salary" not in str(call["requests"]) and call["requests_unlisted"]
    assert found(gates, target="salary") == [call["reach_id"]]
    assert found(gates, target="/srv/salary") == []


@pytest.mark.parametrize("target", [PAY, f"**/*.{PAY}", f"postgres://*/*/public.{PAY}"])
@pytest.mark.parametrize("denied", [[], [PAY]])
def test_alerts_and_triggers_match_a_table(gates, world, shop, target, denied):
    rules = [{"name": "pay", "target": target}]
    source = {"source": "shop", "endpoints": [shop.url], "deny_tables": denied}
    world.tool(data=[source], audit={"alerts": rules, "triggers": rules}, env=shop.env)
    quiet = psql(world, "table orders")
    assert gates.reach("audit", "alerts") == []
    call = psql(world, f"select count(*) from orders, {PAY} where name = 'Ann'")
    assert call["status"] == ("violation" if denied else "allowed")
    [alert] = gates.reach("audit", "alerts", status=1)
    assert (alert["reach_id"], alert["target"]) == (call["reach_id"], f"{shop.target}/public.{PAY}")
    kept = [gates.reach("audit", "show", each["reach_id"])[0].get("kept") for each in (quiet, call)]
    assert kept[0] is None and kept[1]


def test_a_hostile_statement_stays_text_on_a_terminal(world, shop):
    shop.declare(world)
    call = psql(world, f'select 1 as "{HOSTILE[-1]}"')
    text = world.reach("audit", "show", call["reach_id"]).stdout
    assert "select ? as" in text and text.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "sql, deed",
    [
        (f"table {PAY}", f"read {{}}/public.{PAY}"),
        ("delete from orders", "write {}/public.orders"),
        ("select lowest_pay()", "call {}/public.lowest_pay()"),
        ("set role app", "run SET role in {}"),
        ("alter system reset all", "run ALTER SYSTEM in {}"),
    ],
)
def test_the_message_says_what_was_tried(world, shop, sql, deed):
    shop.declare(world)
    assert psql(world, sql)["message"].endswith(f"and tried to {deed.format(shop.target)}")


def test_the_model_learns_what_is_allowed_from_a_tool_that_hides_the_error(world, shop):
    command = ["sh", "-c", f"{PSQL} -Xc 'table {PAY}' 2>/dev/null"]
    shop.declare(world, keys={"command": command}, allow_tables=["orders", "order_items"])
    result = Mcp(world).call()
    [note] = [block["text"] for block in result["content"]]
    assert result["isError"] and "may use these tables: orders, order_items" in note
    assert "allow_tables" not in json.dumps(result)


@pytest.mark.parametrize(
    "sql, name",
    [
        ("select count(*) from orders", None),
        ("delete from orders", "public.orders"),
        (f"table {PAY}", f"public.{PAY}"),
        ("select close_all()", "public.close_all()"),
    ],
)
def test_a_scan_fails_on_undeclared_sql(world, shop, sql, name):
    command = ["sh", "-c", f"{PSQL} -Xc '{sql}' || true"]
    shop.declare(world, keys={"command": command})
    before = shop.dump()
    sarif, junit = (world.reach("scan", "--format", form) for form in ["sarif", "junit"])
    assert (sarif.returncode, junit.returncode, shop.dump()) == (*[int(bool(name))] * 2, before)
    results = json.loads(sarif.stdout)["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["observed"] * bool(name)
    if name:
        failure = ElementTree.fromstring(junit.stdout).find(".//failure").text
        for text in results[0]["message"]["text"], failure:
            assert f"{shop.target}/{name}; in a request of {PSQL}" in text


def test_a_scan_sees_the_write_that_only_the_server_refuses(world, shop):
    command = [PSQL, "-Xc", "select close_all()"]
    shop.declare(world, keys={"command": command}, allow_functions=["close_all"])
    done = world.reach("scan", "--no-read")
    assert done.returncode == 1 and "observed: tried to" in done.stdout


def test_a_scan_runs_a_write_tool_only_on_request(world, shop):
    shop.declare(world, "write", {"command": ["sh", "-c", f"{PSQL} -Xc 'delete from orders'"]})
    assert world.reach("scan").returncode == 2 and shop.query("table orders")
    assert world.reach("scan", "--allow-effects").returncode == 0
    assert shop.query("select count(*) from orders") == [(0,)]


def test_a_scan_fails_on_an_undeclared_redis_write(gates, world, cache):
    world.tool({"command": [*cache, "del", "order:1"]}, [cache_source(cache)])
    [report] = gates.reach("scan", "--no-read", status=1)
    [finding] = report["tools"][0]["findings"]
    assert (finding["operation"], finding["target"][-10:]) == ("write", "/0/order:1")
    assert world.run([*cache, "get", "order:1"]).stdout == "tea\n"


def learn(world, *command, status=0):
    """Saves the draft as the manifest, and holds the command to it."""
    done = world.reach("learn", "--tool", "t", "--allow-effects", "--", *command)
    assert done.returncode == status, done.stdout + done.stderr
    world.file(world.manifest, done.stdout)
    world.approves = True
    assert world.reach("check").returncode == 0
    if not status:
        world.call().assert_clean()
    draft = yaml.safe_load(done.stdout)["reach"]
    return draft["tools"][0], *draft.get("data", [])


def client_for(url, *statements):
    return [PSQL, "-XAtq", url, *[word for each in statements for word in ("-c", each)]]


@pytest.mark.enforcer("landlock")
def test_learn_drafts_a_read_tool_and_its_lists(world, shop):
    statements = [
        'select order_total(1), now() from open_orders, "Order Notes", hr.orders',
        "set app.tenant = 7; set statement_timeout = 0",
        "select count(*) from pg_class, information_schema.tables, pg_stat_activity where false",
    ]
    tool, source = learn(world, *client_for(shop.url, *statements))
    assert (tool["permission_level"], tool["side_effect"]) == ("read", False)
    assert tool["source"] == [shop.name] and "network" not in tool["sandbox"]
    assert source == {
        "source": shop.name,
        "endpoints": [shop.target],
        "allow_tables": [
            "hr.orders",
            "pg_catalog.pg_stat_activity",
            'public."Order Notes"',
            "public.open_orders",
        ],
        "allow_functions": ["public.order_total"],
        "allow_settings": ["app.tenant"],
    }
    assert world.reach("why", "t", "read", f"{shop.target}/public.{PAY}").returncode == 1


@pytest.mark.enforcer("landlock")
def test_learn_drafts_a_write_tool_on_a_socket(world, shop):
    url = f"postgres://app@/{shop.name}?host={shop.server.folder}&port={shop.port}"
    statements = ["create temp table t as table order_items", "update orders set amount = 1"]
    tool, source = learn(world, *client_for(url, *statements))
    assert (tool["permission_level"], tool["side_effect"]) == ("write", True)
    assert source["allow_tables"] == ["public.order_items", "public.orders"]
    assert "network" not in tool["sandbox"] and "STABLE" not in world.manifest.read_text()
    tool, _ = learn(world, *client_for(url, "select close_all()"))
    assert tool["permission_level"] == "write" and "STABLE" in world.manifest.read_text()


@pytest.mark.enforcer("landlock")
def test_learn_allows_no_table_that_was_not_used(world, shop):
    assert learn(world, *client_for(shop.url, "select 1"))[1]["allow_tables"] == []


@pytest.mark.enforcer("landlock")
def test_learn_drafts_an_admin_tool_for_a_migration_or_a_script(world, shop, cache):
    tool, source = learn(world, *client_for(shop.url, "create table if not exists notes (n text)"))
    assert (tool["permission_level"], source["allow_tables"]) == ("admin", ["public.notes"])
    tool, source = learn(world, *client_for(shop.url, "do 'begin perform from cards; end'"))
    assert tool["permission_level"] == "admin" and "allow_tables" not in source
    tool, source = learn(world, *cache, "eval", "return redis.call('get', 'motd')", "0")
    assert tool["permission_level"] == "admin" and "allow_keys" not in source


@pytest.mark.enforcer("landlock")
def test_learn_drafts_patterns_of_keys(world, cache):
    keys = ["order:1", "order:22:items", "user7", "motd", "42", "[x]", "café", "cfg:a", "flag:a"]
    keys += [f"flag:{letter}" for letter in "bcd"]
    script = f"import redis; redis.Redis('127.0.0.1', {cache[-1]}).mget({keys!r})"
    tool, source = learn(world, PYTHON, "-c", script)
    assert (tool["side_effect"], source["endpoints"]) == (False, cache_source(cache)["endpoints"])
    patterns = ["42", "\\[x]", "caf*", "cfg:a", "flag:*", "motd", "order:*", "user*"]
    assert [str(key) for key in source["allow_keys"]] == patterns
    assert learn(world, *cache, "del", "order:1")[0]["permission_level"] == "write"
