"""What the guard allows and records, as the other commands show it."""

import json

import pytest

from protocols import Mcp

pytestmark = pytest.mark.portable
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
