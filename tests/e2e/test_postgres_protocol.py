"""The guard between a client and PostgreSQL, message by message."""

import json
import signal
from pathlib import Path

import pytest

from postgres import PSQL, psql
from world import wait_until

pytestmark = pytest.mark.portable

CLIENT = Path(__file__).with_name("pgwire.py").read_text()


def talk(world, *steps, start="Client()"):
    """Each step is what the client sends at once, and the result has the answers to each."""
    sends = "".join(f"c.send({step}), " for step in steps)
    call = world.python(f"{CLIENT}\nimport json\nc = {start}\nprint(json.dumps([{sends}]))")
    assert call["result"] is not None, call
    return call


def test_a_refusal_is_an_ordinary_error_in_a_transaction(world, shop):
    call = talk(
        world,
        "query('begin')",
        "query('savepoint s')",
        "query('table bonuses')",
        "query('select 1 from orders')",
        "query('rollback to s')",
        "query('select 2; table bonuses; select 3')",
        "query('commit')",
    )
    assert call["result"][2:] == [
        ["42501", "E"],
        ["25P02", "E"],
        ["ROLLBACK", "T"],
        ["2", "SELECT 1", "42501", "E"],
        ["ROLLBACK", "I"],
    ]


def test_a_refusal_ends_a_pipeline_and_undoes_it(world, shop):
    shop.declare(world, "write")
    steps = "run('delete from orders'), run('table bonuses'), run('select 1'), query('select 2')"
    call = talk(world, f"{steps}, SYNC", "run('select count(*) from orders'), SYNC")
    assert call["result"] == [["DELETE 20", "42501", "I"], ["20", "SELECT 1", "I"]]


def test_asking_the_server_does_not_commit_a_pipeline(world, shop):
    shop.declare(world, "write")
    steps = "run('delete from orders'), run('table order_items limit 0'), run('select 1 / 0'), SYNC"
    assert talk(world, steps)["result"] == [["DELETE 20", "SELECT 0", "22012", "I"]]
    assert shop.query("select count(*) from orders") == [(20,)]


def test_several_statements_are_one_transaction_as_on_the_server(world, shop):
    shop.declare(world, "write")
    shop.query("create table once (n int unique deferrable initially deferred)")
    call = talk(
        world,
        "query('delete from orders; select 1 / 0')",
        "query('delete from order_items; commit; delete from orders; table bonuses')",
        "query('insert into once values (1); insert into once values (1)')",
        "query('select 1; begin; select 2')",
    )
    assert call["result"] == [
        ["DELETE 20", "22012", "I"],
        ["DELETE 20", "COMMIT", "DELETE 20", "42501", "I"],
        ["INSERT 0 1", "23505", "I"],
        ["1", "SELECT 1", "BEGIN", "2", "SELECT 1", "T"],
    ]
    counts = "select (select count(*) from orders), count(*) from order_items"
    assert shop.query(counts) == [(20, 0)]


def test_a_prepared_statement_is_what_the_server_has_under_its_name(world, shop):
    """Neither a Parse that fails, nor a longer name, makes the guard take it for another."""
    name = "n" * 63
    call = talk(
        world,
        f"parse('select status from orders limit 1', '{name}a'), SYNC",
        f"parse('select 1', '{name}b'), SYNC",
        f"run('select 1 / 0'), message('C', 'S{name}'), parse('select 1', '{name}'), SYNC",
        f"bind('{name}c'), execute(), SYNC",
        f"run('set search_path = hr'), bind('{name}'), execute(), SYNC",
        "bind('unknown'), execute(), SYNC",
        "execute('unknown'), SYNC",
    )
    assert call["result"][1:] == [
        ["42P05", "I"],
        ["22012", "I"],
        ["sent", "SELECT 1", "I"],
        ["SET", "42501", "I"],
        ["26000", "I"],
        ["34000", "I"],
    ]


def test_a_refusal_after_a_changed_search_path_leaves_the_connection_usable(world, shop):
    count = "query('select count(*) from orders')"
    call = talk(world, count, "query('set search_path = hr')", count, "query('select 1')")
    assert call["result"][2:] == [["42501", "I"], ["1", "SELECT 1", "I"]]


@pytest.mark.parametrize("text", ["copy orders to stdout", "execute q"])
def test_a_command_is_judged_when_the_server_reads_its_names(world, shop, text):
    call = talk(
        world,
        "query('prepare q as select status from orders; begin')",
        f"parse('{text}'), bind(portal='p'), SYNC",
        "query('set search_path = hr')",
        "execute('p'), SYNC",
    )
    assert call["result"][-1] == ["42501", "E"] and "SECRET" not in str(call)


@pytest.mark.parametrize("describe", ["message('D', 'Ss')", "message('D', 'Pp')"])
def test_describe_does_not_bind_a_statement_to_a_denied_table(world, shop, describe):
    shop.declare(world, "write")
    shadow = "run('create temp table staff (pay text)')"
    steps = [
        f"{shadow}, run('prepare s as select pay from staff'), SYNC",
        "parse('execute s'), bind(portal='p'), run('drop table pg_temp.staff'), "
        f"{describe}, SYNC",
        f"{shadow.replace('table', 'table if not exists')}, bind('s'), execute(), SYNC",
    ]
    call = talk(world, *steps)
    assert "42501" in call["result"][1] and "SECRET" not in str(call)


def test_a_portal_that_is_fetched_is_on_record(world, shop):
    call = talk(world, "parse('select day from events'), bind(portal='p'), run('fetch p'), SYNC")
    assert call["result"] == [["1", "FETCH 1", "I"]]
    assert [request["target"] for request in call["requests"]] == [f"{shop.target}/public.events"]


def test_a_cursor_that_takes_a_portals_name_is_only_fetched(world, shop):
    call = talk(
        world,
        "query('prepare q as select status from orders; begin')",
        "parse('prepare q as select 1'), bind(portal='p'), SYNC",
        "query('close p; declare p cursor for select 7')",
        "execute('p'), SYNC",
        "query('set search_path = hr; execute q')",
    )
    assert call["result"][3:] == [["7", "SELECT 1", "T"], ["SET", "42501", "E"]]


def test_a_parameter_keeps_its_type_when_the_name_of_that_is_taken(world, shop):
    shop.declare(world, "write")
    call = psql(
        world,
        "create temp table c (pg_read_file int); create temp table t (h c)",
        "insert into t default values",
        """prepare q as with u as (select $1::text)
           select (select (h).pg_read_file from t limit 1)::varchar from (select $1 as h) o""",
        "execute q('a')",
        "create temp table text (pg_read_file int); alter table t drop h",
        "execute q('SECRET.txt')",
    )
    assert call["stderr"].count("prepare it again") == 1 and "SECRET-file" not in str(call)


def test_one_connections_change_of_the_schema_reaches_the_others_at_once(world, shop):
    shop.query("alter table orders add owner_pay text")
    shop.declare(world, "admin")
    look = "query('select min(o.owner_pay) from orders o')"
    drop = "Client().send(query('alter table orders drop owner_pay')) and SYNC"
    call = talk(world, look, drop, look)
    assert call["result"][2] == ["42501", "I"] and "SECRET" not in str(call)


def test_a_known_command_takes_no_other_values(world, shop):
    written = shop.server.folder / f"written-{shop.name}"
    call = psql(world, "copy (select 1) to ''", f"copy (select 1) to '{written}'")
    call.assert_violation("write", f"{shop.target}/COPY with a file")
    assert not written.exists()


def test_a_parameters_type_is_judged(world, shop):
    [[oid]] = shop.query("select 'telling'::regtype::oid")
    call = talk(world, f"parse('select $1', types=[{oid}]), SYNC")
    call.assert_violation("write", f"{shop.target}/public.tell_pay()")


def test_values_in_a_known_statement_are_no_way_in(world, shop):
    known = "select status from orders where order_id = 1 and status <> 'x'"
    others = [
        known.replace("1", "2"),
        known.replace("'x'", "'x' union select salary from bonuses where '' = ''"),
        known.replace("1", "1 union select salary from bonuses, orders where 1 = 1"),
    ]
    call = talk(world, *(f"query({text!r})" for text in [known, *others]))
    assert [answers[0] for answers in call["result"]] == ["sent", "paid", "42501", "42501"]
    assert [request["count"] for request in call["requests"]] == [2]


HIDDEN = r"select 'a\'' , salary from bonuses --'"
OLD_STRINGS = "set standard_conforming_strings = off"
TWO_BYTES = b"select E'\x95\x5c', salary from bonuses --'\0"


@pytest.mark.parametrize(
    "start, steps",
    [
        ("Client(standard_conforming_strings='off')", [f"query({HIDDEN!r})"]),
        ("Client(options='-c standard-conforming-strings=off')", [f"query({HIDDEN!r})"]),
        ("Client()", [f"query({HIDDEN!r})", f"query({OLD_STRINGS + ';' + HIDDEN!r})"]),
        ("Client()", [f"run({OLD_STRINGS!r}), run({HIDDEN!r}), SYNC"]),
        ("Client(client_encoding='GBK')", [f"query({TWO_BYTES})"]),
        ("Client()", [f"""run("set names 'SJIS'"), run({TWO_BYTES}), SYNC"""]),
    ],
)  # fmt: skip
def test_the_guard_and_the_server_read_a_statement_alike(world, shop, start, steps):
    call = talk(world, *steps, start=start)
    assert call["result"][-1][-2] == "0A000" and "SECRET" not in str(call)
    script = f"{CLIENT}\nc = {start}\nc.send(query('set standard_conforming_strings = off'))\n"
    bare = world.run(
        ["/usr/bin/python3", "-c", f"{script}print(c.send({steps[-1]}))"], env=shop.env
    )
    assert "SECRET" in bare.stdout


def test_other_encodings_work_for_strings(world, shop):
    statement = "select customer_id from customers where name = '第二'\0".encode("gbk")
    call = talk(world, f"query({statement!r})", start="Client(client_encoding='GBK')")
    assert call["result"] == [["1", "SELECT 1", "I"]]


def test_a_hostile_search_path_does_not_blind_the_guard(world, shop):
    shop.query(
        "create function never(oid, oid) returns bool immutable return false;"
        "create operator = (function = never, leftarg = oid, rightarg = oid);"
        "create function pg_get_viewdef(oid) returns text return 'select 1'"
    )
    call = psql(world, "set search_path = public, pg_catalog", "table pay_overview", "show jit")
    call.assert_violation("read", f"{shop.target}/public.employee_compensation", "on")


@pytest.mark.parametrize(
    "parameters, name",
    [
        ("replication='database'", "/replication"),
        ("replication='false', Replication='on'", "/replication"),
        ("options='-c default_transaction_read_only=off'", "/SET transaction_read_only"),
        ("options='--role=pg_monitor'", "/SET role"),
        ("session_preload_libraries='x'", "/SET session_preload_libraries"),
        ("options='-P'", "/options"),
        ("user='other'", ""),
    ],
)
def test_a_start_goes_by_the_lists(world, shop, parameters, name):
    call = world.python(f"{CLIENT}\nprint(*Client({parameters}).greeting)")
    assert (call.out, call.events()[0][1]) == ("42501 closed", shop.target + name), call


def test_only_the_endpoints_database_is_open(world, shop):
    call = psql(world, "select 1", options=["-d", "postgres"])
    call.assert_violation("read", f"postgres://127.0.0.1:{shop.port}/postgres", "")
    assert f"may connect as app to {shop.name}" in call["stderr"]


def test_a_newer_protocol_is_talked_down(world, shop):
    call = world.python(f"{CLIENT}\nprint(*Client(3 << 16 | 2, **{{'_pq_.x': '1'}}).greeting)")
    call.assert_clean("v I")


def test_a_fast_path_call_is_refused(world, shop):
    call = talk(world, "message('F', struct.pack('!I3H', 89, 0, 0, 0))", "query('select 1')")
    assert call["result"] == [["42501", "I"], ["1", "SELECT 1", "I"]]
    assert call.events() == [("write", f"{shop.target}/fast-path call")]


@pytest.mark.parametrize(
    "sent",
    [
        r"b'Q\x7f\xff\xff\xff'",
        r"b'Q\0\0\0\1'",
        r"message('Q', b'select 1')",
        r"message('Q', 'select 1', 'delete from orders')",
        r"message('B', '', '', b'\xff\xff')",
        r"message('?')",
    ],
)
def test_a_malformed_message_ends_the_connection(world, shop, sent):
    assert talk(world, sent)["result"] == [["08P01", "closed"]]


@pytest.mark.parametrize(
    "text",
    [
        "'select ' + 'x' * 5_000_000",
        "'select ' + '1,' * 600_000 + '1'",
        "'select ' + '(' * 100_000 + '1' + ')' * 100_000",
        "'select 1' + ' + 1' * 100_000",
        "'select 1, 2' + ' union select 1, 2' * 50_000",
        "'select 1' + ' + t.and + t.end' * 50_000",
        "'select ' + '(select 1 as end, ' * 3000 + '1' + ')' * 3000",
        "'with a as (table orders)' + ''.join(f', {\"a\" * n}a as (select * from {\"a\" * n} x, {\"a\" * n} y)' for n in range(1, 40)) + ' select 1'",  # noqa: E501
    ],
)
def test_a_statement_past_the_limits_is_refused(world, shop, text):
    call = talk(world, f"query({text})", "query('select 1')")
    assert call["result"] == [["54001", "I"], ["1", "SELECT 1", "I"]]


@pytest.mark.parametrize(
    "text",
    [
        "'select ' + '(select ' * 900 + '1' + ')' * 900",
        "'select 1' + ' * 1' * 1900",
        "'select 1' + ' union select 1' * 1900",
        "'select 1 where 1 in (' + '1, ' * 30_000 + '1)'",
        "'select 1 where false' + ' or 1 = 1' * 10_000",
        "'select case 1' + ' when 1 then 1' * 5000 + ' end'",
    ],
)
def test_a_large_statement_within_the_limits_runs(world, shop, text):
    assert talk(world, f"query({text})")["result"] == [["1", "SELECT 1", "I"]]


def test_copy_goes_both_ways(world, shop):
    shop.declare(world, "write")
    rows = "".join(f"{n}\tsku\t1\n" for n in range(50_000))
    psql(world, "copy order_items from stdin", input=rows).assert_clean()
    call = psql(world, "copy (table order_items offset 20) to stdout")
    assert call["stdout"] == rows and call["requests"][0]["rows"] == 50_000
    call = psql(world, "copy order_items from stdin; select 5", "select 6", input="bad\n" * 50_000)
    assert call.out == "6" and call["requests"][0]["error"] == "22P02"


def test_a_tool_cancels_its_own_statement_and_no_other(world, shop):
    tool = world.start(world.launcher(PSQL, "-Xc", "select pg_sleep(100)", flags=["--json"]))
    sleeping = "select pid from pg_stat_activity where wait_event = 'PgSleep' and datname = '%s'"
    [[pid]] = wait_until(lambda: shop.query(sleeping % shop.name))
    stranger = f"""{CLIENT}
c = Client()
s = socket.create_connection(c.socket.getpeername())
s.sendall(struct.pack("!4I", 16, 80877102, {pid}, 0))
s.recv(1)"""
    world.python(stranger).assert_violation("write", f"postgres://127.0.0.1:{shop.port}")
    tool.send_signal(signal.SIGINT)
    result = json.loads(tool.communicate()[0])
    assert "canceling statement" in result["stderr"] and result["violations"] == []
    assert result["requests"][0]["error"] == "57014"


def test_the_reach_id_is_in_the_application_name(world, shop):
    name = "select current_setting('application_name')"
    call = psql(world, name, "set application_name = 'it''s mine'", name)
    assert call.out == f"psql {call['reach_id']}\nit?s mine {call['reach_id']}"


LIMITED = {"max_rows_changed": 2}


@pytest.mark.parametrize(
    "step",
    [
        "query('update orders set status = 0')",
        "query('begin; delete from orders; commit')",
        "query('delete from orders where order_id = 1; delete from orders where order_id < 4')",
        "query('with gone as (delete from orders returning 1) select 1')",
        "query('explain analyze delete from orders')",
        "query('copy (delete from orders returning 1) to stdout')",
        "query('select close_all()')",
        "query('prepare p(text) as select 1; explain execute p(close_all()::text)')",
        "query('create temp view own as table orders; delete from own')",
        "query('prepare p as delete from orders; execute p')",
        "query('merge into orders using (select 1) s on true when matched then delete')",
        "query('truncate orders')",
        "query('create temp table a (); prepare q as delete from orders;'"
        "'create temp table orders (); execute q')",
        "run('create temp table a ()'), parse('delete from orders', 's'), "
        "run('create temp table orders ()'), bind('s'), execute(), SYNC",
        "parse('explain analyze delete from orders'), bind(portal='p'), "
        "run('create temp table orders ()'), execute('p'), SYNC",
        "query('create temp view own as select close_all()::text; table own')",
        "query('create temp table own (a text default close_all()::text)')",
        "run('prepare q as select'), parse('execute q'), bind(portal='p'), run('deallocate q'), "
        "run('prepare q as with d as (delete from orders) select'), execute('p'), SYNC",
        "run('delete from orders'), SYNC",
        "run('delete from orders'), run('commit'), SYNC",
        "run('delete from orders'), query('select 1'), SYNC",
        "run('begin'), run('commit'), query('delete from orders')",
        "parse('delete from orders returning 1'), bind(), execute(rows=1), SYNC",
        "parse('with gone as (delete from orders) select 1'), bind(), execute(), SYNC",
    ],
)
def test_the_change_that_passes_the_limit_is_rolled_back(world, shop, step):
    shop.declare(world, "write", LIMITED, allow_functions=["close_all"])
    before = shop.dump()
    call = talk(world, step, "query('commit')")
    assert "42501" in call["result"][0] and call.exit == 123, call
    assert call["violations"][0]["rule"] == world.rule_of("max_rows_changed")
    assert shop.dump() == before


@pytest.mark.parametrize(
    "steps",
    [
        "parse('delete from orders returning 1'), bind(portal='p'), run('fetch p'), SYNC",
        "parse('delete from orders returning 1'), bind(portal='p'), "
        "parse('fetch p'), bind(portal='a'), run('fetch a'), SYNC",
        "run('call wipe()'), SYNC",
    ],
)
def test_what_would_change_rows_unseen_is_an_error(world, shop, steps):
    shop.query(
        "create procedure wipe() language plpgsql as 'begin delete from orders; commit; end'"
    )
    shop.declare(world, "write", LIMITED, allow_functions=["wipe"])
    assert talk(world, steps)["result"] == [["0A000", "I"]]
    assert shop.query("select count(*) from orders") == [(20,)]


def test_a_procedure_runs_under_the_limit_in_a_transaction(world, shop):
    shop.query("create procedure one() language sql as 'delete from orders where order_id = 1'")
    shop.declare(world, "write", LIMITED, allow_functions=["one"])
    call = talk(
        world, "run('begin'), run('call one()'), run('commit'), SYNC", "query('call one()')"
    )
    assert call["result"] == [["BEGIN", "CALL", "COMMIT", "I"], ["CALL", "I"]]


def test_a_foreign_tables_rows_do_not_go_uncounted(world, shop):
    where = f"host '{shop.server.folder}', port '{shop.port}', dbname '{shop.name}'"
    shop.query(
        f"""create extension postgres_fdw;
        create server far foreign data wrapper postgres_fdw options ({where});
        create user mapping for app server far options (user 'app');
        create foreign table far (sku text) server far options (table_name 'order_items')"""
    )
    shop.declare(world, "write", LIMITED)
    for statement in "delete from far", "with gone as (delete from far) select 1":
        psql(world, statement).assert_violation("write", f"{shop.target}/public.far")
    assert shop.query("select count(*) from order_items") == [(20,)]


def test_a_change_of_the_schema_that_loses_data_is_refused_under_the_limit(world, shop):
    shop.declare(world, "admin", LIMITED, allow_functions=[])
    before = shop.dump()
    for change in "drop sku", "alter sku type text using 'gone'":
        assert psql(world, f"alter table order_items {change}").exit == 123
    assert psql(world, "drop table order_items").exit == 123 and shop.dump() == before
    own = "create temp table own (a int, b int); alter table own drop a; drop table own"
    psql(world, "alter table order_items add note text", own, "analyze").assert_clean()


def test_rows_that_go_back_to_a_savepoint_do_not_count(world, shop):
    shop.declare(world, "write", LIMITED)
    steps = [
        "begin; savepoint a; delete from orders where order_id = 1",
        "savepoint a; delete from orders where order_id = 2; rollback to a",
        "delete from orders where order_id = 3; release a; savepoint b; rollback to b; commit",
    ]
    psql(world, *steps).assert_clean()
    assert (
        psql(
            world,
            *[step.replace("= ", "= 3 + ") for step in steps],
            "delete from orders where order_id = 9",
        ).exit
        == 123
    )
    assert shop.query("select count(*) from orders") == [(16,)]


def test_the_limit_holds_over_the_call_for_what_stays_changed(world, shop):
    shop.declare(world, "write", LIMITED)
    script = f"""
        psql() {{ {PSQL} -XAtq -c "$1"; }}
        psql 'begin; delete from orders where order_id < 3; rollback'
        psql 'delete from orders where order_id < 3; select 1 / 0'
        psql 'create temp table own as table orders; delete from own'
        psql 'with gone as (delete from orders where order_id = 1) select'
        printf '1\\ta\\t1\\n2\\tb\\t1\\n' | psql 'copy order_items from stdin'
        psql 'delete from orders where order_id = 2'
        psql 'delete from orders where order_id = 3'
        psql 'delete from orders where false'"""
    call = world.sh(script)
    assert call.events() == [
        ("write", f"{shop.target}/public.order_items"),
        ("write", f"{shop.target}/public.orders"),
    ]
    assert "may change 2 in a call, of which 0 are left" in call["stderr"]
    assert shop.query("select min(order_id), (select count(*) from order_items) from orders") == [
        (3, 20)
    ]
    assert [request.get("error") for request in call["requests"]].count("rolled_back") == 2
