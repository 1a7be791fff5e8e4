"""reach diff: each widening is a gain, the way back is a loss, and nothing else is either."""

import json

import pytest

pytestmark = pytest.mark.portable
DRAFT_07 = "$schema: 'http://json-schema.org/draft-07/schema#'"
REFERRING = "$ref: '#/definitions/a', definitions: {a: {}}, maxProperties: 1"
EFFECT = "side_effect: true, permission_level: write"


@pytest.fixture
def diff(gates, world):
    def compare(old, new):
        gates.declare(**old)
        before = world.file("elsewhere/old.yaml", world.manifest.read_text())
        gates.declare(**new)
        done = world.reach("diff", "--json", before, world.manifest)
        changes = [json.loads(line) for line in done.stdout.splitlines()]
        gains, losses = (
            [
                f"{each['kind']} {each['name']}: {each['what']}"
                for each in changes
                if each["change"] == way
            ]
            for way in ("gain", "loss")
        )
        assert (done.returncode, done.stderr) == (int(bool(gains)), "")
        return gains, losses

    return compare


def sandbox(keys):
    return {"t": f"{EFFECT}, sandbox: {{{keys}}}"}


def schema(keys):
    return {"t": f"input_schema: {{{keys}}}"}


def prop(keys):
    return schema(f"properties: {{x: {{{keys}}}}}")


def draft_07(keys):
    return schema(f"{DRAFT_07}, {keys}")


def agent(keys, t="group: g", u=""):
    return {"top": f"agents: [{{name: a, {keys}}}]", "t": t, "u": u}


def tool(keys):
    return {"t": keys}


def top(text):
    return {"top": text}


def source(keys):
    return {"data": f"[{{source: a, {keys}}}]", "t": "source: a"}


def staged(paths):
    data = "[{source: p, paths: [%s]}, {source: s, paths: [%s]}]" % paths
    return {"top": "stages: [{name: one, info_access: {sources: [p]}}]", "data": data, "t": ""}


def quotas(*groups):
    rules = ", ".join("{tool: [%s], quota: {per_day: 1}}" % group for group in groups)
    return {**agent(f"allow: [{rules}]"), "v": "", "w": ""}


WIDENINGS = [
    (staged, ("a", "hr, k"), ("a", "k"), "no longer: it withholds"),
    (staged, ("a", "hr"), ("a, hr", "hr"), "may reach"),
    (lambda groups: quotas(*groups), ["t, u, v, w"], ["t, u", "v, w"], "with others"),
    (lambda groups: quotas(*groups), ["t, u"], ["t, u", "v"], "may call v"),
    (
        tool,
        "command: [sh, -c, '{x}']",
        "command: [sh, -c, '{x}'], parameters: {properties: {x: {}}}",
        "fills",
    ),
    (tool, "cache: 1s", "cache: 1h", "cache for 1h"),
    (tool, "stdin: none", "stdin: none, retry: {times: 2, on_exit: [75]}", "retries"),
    (sandbox, "read: [a/b]", "read: [a]", "may read"),
    (sandbox, "read: [a]", "read: [a, a-old]", "a-old"),
    (sandbox, "read: [a]", "write: [a]", "may write"),
    (sandbox, "read: [$CWD/a]", "read: [$CWD]", "may read $CWD"),
    (sandbox, "read: [a]", "exec: [a]", "may run"),
    (sandbox, "deny: [a]", "read_only: [a]", "no longer: it cannot touch"),
    (sandbox, "deny: [a]", "deny: ['a/*.key']", "cannot touch"),
    (sandbox, "deny: ['**/.env']", "", "**/.env"),
    (sandbox, "network: ['10.1.2.3:80']", "network: ['10.1.0.0/16:80']", "10.1.0.0/16:80"),
    (sandbox, "network: ['a.example:80']", "network: ['a.example:*']", "may connect"),
    (sandbox, "", "listen: ['127.0.0.1:80']", "may listen"),
    (sandbox, "", "pass_env: [KEY]", "KEY"),
    (sandbox, "", "allow_missing: [network]", "without the promise network"),
    (sandbox, "system_programs: false", "", "the system's programs"),
    (sandbox, "limits: {memory: 256M}", "", "at most 1G, not 256M"),
    (sandbox, "", "limits: {timeout: none}", "its time"),
    (tool, "", "permission_level: write, side_effect: false", "has the level write"),
    (tool, "require_approval: false", "require_approval: false, side_effect: true", "side effect"),
    (tool, EFFECT, f"{EFFECT}, require_approval: false", "needs approval"),
    (tool, "", "on_violation: warn", "a violation fails"),
    (tool, f"sha256: {'a' * 64}", "", "pinned"),
    (tool, "environments: [test]", "environments: [test, prod]", 'with ["prod"]'),
    (tool, "args: {allow_tables: [a]}", "args: {allow_tables: [a, hr]}", 'with ["hr"]'),
    (tool, "args: {deny_tables: [a, hr]}", "args: {deny_tables: [a]}", "cannot be hr"),
    (tool, "rate_limit: 10/hour", "rate_limit: 10/minute", "10/hour"),
    (tool, "cost: 2", "cost: 1", "costs 1, not 2"),
    (tool, "lock: id", "", "locks id"),
    (tool, "idempotency_key: id", "idempotency_key: [id, x]", "runs once"),
    (tool, "return_limit: 5", "return_limit: 50", "rows"),
    (tool, "", "secrets: {K: {env: V}}", "the secret K"),
    (tool, "", "scan: {accept: [{call: unlink, reason: x}]}", "unlink"),
    (tool, "output_schema: {type: array}", "", "output_schema"),
    (source, "paths: [a]", "paths: [a, b]", "tool t: may read"),
    (source, "fields_whitelist: [c.name]", "fields_whitelist: [c]", 'with ["c"]'),
    (source, "mask: {p: full}", "mask: {p: middle}", "masks p: full"),
    (sandbox, "deny: ['**/.env*']", "deny: ['**/.env*', '!**/.env.a']", "cannot touch **/.env*"),
    (source, "untrusted: true", "", "untrusted"),
    (schema, "required: [x, y]", "required: [x]", "required"),
    (schema, "additionalProperties: false", "", "`*` is let in"),
    (
        schema,
        "additionalProperties: false",
        "additionalProperties: false, properties: {x: {}}",
        "`x`",
    ),
    (prop, "enum: [a]", "enum: [b, a]", "`x` has enum"),
    (prop, "maximum: 100", "maximum: 1000", "maximum 1000"),
    (prop, "type: integer", "type: [number, string]", "type"),
    (prop, "pattern: '^a$'", "", "pattern"),
    (prop, "type: string", "type: string, nullable: true", '"null"'),
    (prop, "format: ipv4", "", "format"),
    (prop, "minimum: 0, exclusiveMinimum: true", "exclusiveMinimum: -1", "exclusiveMinimum -1"),
    (schema, "dependencies: {a: [b]}", "", "dependentRequired"),
    (draft_07, "items: [{}], additionalItems: false", "items: [{}]", "`items` is let in"),
    (schema, REFERRING, f"{DRAFT_07}, {REFERRING}", "maxProperties"),
    (prop, "items: {minLength: 3}", "items: {minLength: 1}", "`x.items`"),
    (agent, "allow: [{tool: t}]", "allow: [{tool: [t, u]}]", "agent a: may call u"),
    (agent, "allow: [{toolgroup: g}], deny: [{tool: t}]", "allow: [{tool: t}]", "may call t"),
    (agent, "allow: [{tool: t, when: {roles: [r]}}]", "allow: [{tool: t}]", "may call t"),
    (agent, "allow: [{tool: t, require_approval: true}]", "allow: [{tool: t}]", "needs approval"),
    (
        agent,
        "allow: [{tool: t, quota: {per_day: 5}}]",
        "allow: [{tool: t, quota: {per_day: 6}}]",
        "5",
    ),
    (
        agent,
        "allow: [{tool: t, quota: {per_day: 5}, when: {fields: [x]}}]",
        "allow: [{tool: t, quota: {per_day: 5}}]",
        "may call t",
    ),
    (
        agent,
        "allow: [{tool: [t, u], quota: {per_day: 5}}]",
        "allow: [{tool: t, quota: {per_day: 5}}, {tool: u, quota: {per_day: 5}}]",
        "with others",
    ),
    (
        agent,
        "allow: [{tool: t}], deny: [{tool: t, when: {roles: [r]}}]",
        "allow: [{tool: t}]",
        "denied",
    ),
    (agent, "roles: [r]", "roles: [r, s]", "roles"),
    (top, "agents: [{name: a, allow: [{tool: t}]}]", "", "only listed agents"),
    (top, "session_quota: {rows: 5}", "session_quota: {rows: none}", "rows"),
    (top, "risk: {approval_threshold: 0}", "risk: {approval_threshold: 70}", "risk of 70"),
    (top, "", "extensions: {auto_approve: [t]}", "grant itself"),
    (top, "", "audit: {sync: never}", "never"),
    (top, "", "audit: {refused_reads: false}", "refused reads"),
    (top, "audit: {redact: [pin]}", "", "redacts pin"),
    (top, "stages: [{name: s, permission_level: read}]", "stages: [{name: s}]", "stage s"),
    (top, "sequence_rules: [{distinct_sensitive_tools: 2, then: approve}]", "", "sequence rule"),
]


@pytest.mark.parametrize("place, narrow, wide, phrase", WIDENINGS)
def test_a_widening_is_a_gain_and_the_way_back_is_none(diff, place, narrow, wide, phrase):
    gains, _ = diff(place(narrow), place(wide))
    assert phrase in "\n".join(gains)
    gains, losses = diff(place(wide), place(narrow))
    assert losses and not gains


@pytest.mark.parametrize(
    "place, one, other",
    [
        (sandbox, "read: [a, ./b/]", "read: [b, x/../a, a/c]"),
        (sandbox, "limits: {memory: 1024M}", ""),
        (tool, "description: a, permission_level: READ", "description: b, owner: c"),
        (prop, "title: a, maximum: 5.0, enum: [1, 2]", "enum: [2, 1], maximum: 5"),
        (prop, "example: 1, enumNames: [a], maximum: 0x10", "xml: {}, maximum: 16"),
        (schema, f"{DRAFT_07}, items: [{{const: 1}}]", "prefixItems: [{const: 1}]"),
        (agent, "allow: [{toolgroup: g}]", "allow: [{tool: t}]"),
    ],
)
def test_another_spelling_is_no_change(diff, place, one, other):
    assert diff(place(one), place(other)) == ([], [])


@pytest.mark.parametrize(
    "place, one, other",
    [
        (tool, "command: [a]", "command: [b]"),
        (prop, "pattern: a", "pattern: b"),
        (
            schema,
            "$ref: n, $defs: {a: {$id: n, maxProperties: 1}}",
            "$ref: n, $defs: {b: {$id: n}}",
        ),
        (sandbox, "user: a", "user: b"),
        (sandbox, "env: {SAFE: '1'}", ""),
        (
            lambda keys: {**source("untrusted: true"), "u": f"require_approval: false, {keys}"},
            "side_effect: true",
            "",
        ),
        (sandbox, "read: [$CWD/a]", "read: [$CWD/a/../b]"),
        (
            schema,
            "not: {$ref: '#/$defs/a'}, $defs: {a: {}}",
            "not: {$ref: '#/$defs/a'}, $defs: {a: false}",
        ),
    ],
)
def test_a_change_of_unknown_direction_is_a_gain_both_ways(diff, place, one, other):
    assert diff(place(one), place(other))[0] and diff(place(other), place(one))[0]


def test_tools_come_and_go_and_join_groups(diff):
    gains, losses = diff({"t": ""}, {"t": "", "u": "sandbox: {read: [/srv]}"})
    assert {"tool u: is new", "tool u: may read /srv"} <= set(gains) and not losses
    assert diff({"t": "", "u": "rate_limit: 1/day"}, {"t": ""}) == ([], ["tool u: is gone"])
    allow = "allow: [{toolgroup: g}]"
    assert diff(agent(allow), agent(allow, u="group: g")) == (["agent a: may call u"], [])


def test_the_text_and_a_manifest_that_does_not_load(gates, world):
    gates.declare(t="")
    old = world.file("old.yaml", world.manifest.read_text())
    gates.declare(t="sandbox: {read: [/srv]}")
    done = world.reach("diff", old.name, world.manifest.name, cwd=world.root)
    assert done.stdout == f"+ tool t: may read /srv  ({world.rule_of('/srv')})\n1 gain, 0 losses\n"
    done = world.reach("diff", world.file("old.yaml", "reach: {tols: []}"), world.manifest)
    assert done.returncode == 2 and "old.yaml:1" in done.stderr


SHOP = "postgres://app@db:5432/shop"


def database(keys="", url=SHOP, tool=""):
    return {"data": f"[{{source: a, endpoints: ['{url}'], {keys}}}]", "t": f"source: a, {tool}"}


def cache(keys):
    return database(keys, "redis://cache/0")


def at(url):
    return database(url=url)


def changing(keys):
    return database(tool=f"{EFFECT}, {keys}")


def archive(keys):
    return {"data": f"[{{source: a, paths: [a.db], {keys}}}]", "t": "source: a"}


def two(sources):
    data = f"""[{{source: a, endpoints: ['postgres://db'], allow_tables: [x, y]}},
      {{source: b, endpoints: ['{SHOP}'], allow_tables: [x], deny_tables: [y]}},
      {{source: c, endpoints: ['postgres://db']}}]"""
    return {"data": data, "t": f"source: [{sources}]"}


def bare(keys):
    return {"data": "[{source: a, endpoints: ['db:5432']}]", "t": f"{EFFECT}, {keys}"}


def holder(who):
    secret = "secrets: {PGPASSWORD: {env: V}}"
    return database(secret) if who == "guard" else database(tool=secret)


@pytest.mark.parametrize(
    "make, narrow, wide, phrase",
    [
        (database, "allow_tables: [a]", "allow_tables: [a, hr]", f"use the table hr at {SHOP}"),
        (database, "allow_tables: [a]", "", 'no longer: its tables are ["a"]'),
        (
            database,
            "allow_tables: ['*.*']",
            "allow_tables: ['*.*', pg_catalog.pg_authid]",
            "pg_authid",
        ),
        (database, "allow_tables: []", "allow_tables: [a]", "the table a"),
        (database, "allow_tables: [r.a]", "allow_tables: ['r.*']", "r.*"),
        (database, "allow_tables: [public.a]", "allow_tables: [a]", "the table a"),
        (database, "deny_tables: [a, hr]", "deny_tables: [a]", "cannot use the table hr"),
        (database, "deny_tables: [hr]", "deny_tables: [public.hr]", "cannot use the table hr"),
        (database, "deny_columns: ['*.pay']", "deny_columns: [hr.pay]", "column *.pay"),
        (database, "deny_tables: [hr]", "deny_columns: [hr.pay]", "the table hr"),
        (database, "", "allow_functions: [f]", "may call the function f"),
        (database, "allow_settings: [app.a]", "allow_settings: ['app.*']", "may set app.*"),
        (cache, "allow_keys: ['order:[0-9]*']", "allow_keys: ['order:*']", "the key order:*"),
        (cache, "allow_keys: ['a?']", "allow_keys: ['a*']", "the key a*"),
        (cache, "allow_keys: [a]", "", "its keys are"),
        (archive, "deny_tables: [a, hr]", "deny_tables: [a]", "cannot use the table hr"),
        (at, SHOP, "postgres://db/shop", "may connect to"),
        (at, SHOP, "postgres://app@db", "may connect to"),
        (at, SHOP, "db:5432", "may connect to"),
        (at, "postgres://db:6432", "db:6432", "no longer: the guard reads"),
        (at, f"{SHOP}?sslmode=verify-full", f"{SHOP}?sslmode=require", "may connect to"),
        (at, f"{SHOP}?sslmode=require", SHOP, "may connect to"),
        (at, "rediss://db", "redis://db", "may connect to"),
        (at, "postgres:///a?host=/run/pg", "unix:/run/pg/.s.PGSQL.5432", "may connect to"),
        (changing, "max_rows_changed: 1", "max_rows_changed: 9", "at most 9, not 1"),
        (changing, "max_rows_changed: 1", "", "the rows that it changes"),
        (changing, "sql_arguments: [q]", "", "the SQL in the argument q"),
        (changing, "", "sandbox: {allow_missing: [requests]}", "without the promise requests"),
        (holder, "guard", "tool", "gets the secret PGPASSWORD"),
        (two, "a", "a, c", "its tables are"),
        (two, "a, b", "a", "cannot use the table y"),
        (bare, "source: a", "sandbox: {network: ['db:5432']}", "the guard reads"),
        (
            bare,
            "source: a, sandbox: {network: ['db:5432']}",
            "sandbox: {network: ['db:5432']}",
            "the guard reads",
        ),
    ],
)
def test_what_may_be_said_to_a_database(diff, make, narrow, wide, phrase):
    gains, losses = diff(make(narrow), make(wide))
    assert phrase in "\n".join(gains) and losses == []
    gains, losses = diff(make(wide), make(narrow))
    assert losses and gains == []
    assert diff(make(narrow), make(narrow)) == ([], [])


def test_to_give_up_a_database_or_spell_it_anew_is_no_gain(diff):
    limited = database("deny_tables: [hr]", tool=f"{EFFECT}, max_rows_changed: 1")
    assert diff(limited, {"t": EFFECT})[0] == []
    old, new = (database("sensitive: true", url) for url in ["db:5432", "postgresql://db"])
    assert diff(old, new) == ([], [])
