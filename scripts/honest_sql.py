"""Counts how much of other people's SQL the guard for PostgreSQL refuses or changes.

Each body of SQL comes from an installed package. A program's statements are taken from the server's
log. They are sent without the guard, through it, and without it again, each time to a fresh copy of
one database. The lists deny another table and a column. A statement counts if it succeeds both
times without the guard. Its rows are compared if they were the same both times, unless they
describe the session itself, which the guard names and also asks.
"""

import argparse
import html
import json
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from bench import ROOT
from hosts import HOSTS, IS_ROOT
from postgres import PROGRAMS, PSQL, Database, Server, running_server
from world import PYTHON, World

Statements = list[tuple[str, str]]  # each after the name of its session
Outcomes = list[list[str]]

REPLAY = ROOT / "scripts/replay_sql.py"
LISTS = {"deny_tables": ["payroll", "vault.*"], "deny_columns": ["badges.pin"]}
DENIED = "create table payroll (pay int); create table badges (name text, pin text)"
LOGGED = re.compile(r"\[(\d+)\] LOG:  statement: (.*(?:\n\t.*)*)")
ABOUT_SESSION = re.compile(r"pg_settings|pg_stat_(get_)?xact_")

# What the manual says that the guard refuses under such lists. Any other refusal is wrong.
RULES = {
    "a function that is not in allow_functions": r"for function (?!pg_catalog|information_schema)",
    "a catalogue with passwords, tables' values or others' statements": (
        r"for table \w+\.(pg_authid|pg_shadow|_?pg_user_mapping|user_mapping_options|pg_statistic\b"
        r"|pg_statistic_ext_data|pg_stats|pg_stat_activity|pg_hba|pg_ident|pg_file_settings"
        r"|pg_largeobject\b|pg_stat_wal_receiver|pg_backend_memory)"
    ),
    "a built-in function that reads files, other sessions, or tables named in a string": (
        r"for function pg_catalog\.(pg_(hba|ident)_|pg_show_all_(file_)?settings|lo_|ts_stat"
        r"|pg_stat_get_(activity|wal_receiver)|pg_get_backend_memory|\w+_to_xml|ts_rewrite)"
    ),
    "a setting that is not in allow_settings, or whose name is computed": (
        r"for the setting |write the setting.s name as a constant"
    ),
}

SQLALCHEMY = {
    "setup.cfg": """[db]
[sqla_testing]
requirement_cls = test_requirements:Requirements
profile_file = profiles.txt
[tool:pytest]
python_classes = *Test
""",
    "test_requirements.py": """from sqlalchemy.testing import exclusions, requirements
class Requirements(requirements.SuiteRequirements):
    ctes = ctes_with_update_delete = window_functions = intersect = except_ = json_type = views = \\
        view_reflection = comment_reflection = computed_columns = identity_columns = tuple_in = \\
        regexp_match = regexp_replace = update_from = delete_from = fetch_first = fetch_ties = \\
        check_constraint_reflection = temporary_views = property(lambda self: exclusions.open())
""",
    "conftest.py": "from sqlalchemy.testing.plugin.pytestplugin import *",
    "test_suite.py": "from sqlalchemy.testing.suite import *",
}

DJANGO = """
import os, django
from django.conf import settings
apps = "admin auth contenttypes flatpages messages postgres redirects sessions sites".split()
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql",
                           "NAME": os.environ["PGDATABASE"]}},
    INSTALLED_APPS=[f"django.contrib.{app}" for app in apps],
    MIDDLEWARE=["django.contrib.sessions.middleware.SessionMiddleware",
                "django.contrib.auth.middleware.AuthenticationMiddleware",
                "django.contrib.messages.middleware.MessageMiddleware"],
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}],
    ROOT_URLCONF="__main__", SECRET_KEY="none", SITE_ID=1, ALLOWED_HOSTS=["*"], USE_TZ=True,
    STATIC_URL="/static/")
django.setup()
from django.contrib import admin, auth
from django.core.management import call_command
from django.test import Client
from django.urls import path
urlpatterns = [path("", admin.site.urls)]
call_command("migrate", skip_checks=True)
browser = Client()
browser.force_login(auth.get_user_model().objects.create_superuser("root"))
form = dict(name="a", domain="a.test", username="a", password1="x", password2="x", url="/a/",
            title="a", sites=1, site=1, old_path="/a", permissions=[1, 2])
for model in admin.site._registry:
    page = f"/{model._meta.app_label}/{model._meta.model_name}/"
    browser.post(page + "add/", form)
    own = f"{model.objects.latest('pk').pk}/"
    for rest in "", "?q=a&o=1", "add/", own + "change/", own + "history/", own + "delete/":
        assert browser.get(page + rest).status_code == 200
    browser.post(page + own + "delete/", {"post": "yes"})
call_command("inspectdb", "auth_user", "auth_user_groups", "django_admin_log")
call_command("dumpdata")
for app in "sites", "sessions", "contenttypes":
    call_command("migrate", app, "zero", skip_checks=True)
"""


def fresh(server: Server, template: str = "start") -> Database:
    server.admin.query("drop database if exists honest with (force)")
    server.admin.query(f"create database honest template {template}")
    return Database(server, "honest")


def recorded(database: Database, command: list[str | Path], folder: Path) -> Statements:
    log = database.server.folder / "log"
    start = log.stat().st_size
    env = {**database.env, "PGOPTIONS": "-c log_statement=all", "HOME": str(folder)}
    subprocess.run(command, env=env, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    text = log.read_bytes()[start:].decode(errors="replace")
    return [(session, sql.replace("\n\t", "\n")) for session, sql in LOGGED.findall(text)]


def psql_commands(database: Database, folder: Path) -> Statements:
    usage = subprocess.run([PSQL, "--help=commands"], capture_output=True, text=True).stdout
    names = sorted({*re.findall(r"^  (\\(?:d\w*|l|z))\b", usage, re.MULTILINE)})
    endings = "", "+", "S+ *o*"
    commands = [word for name in names for end in endings for word in ("-c", name + end)]
    return recorded(database, [PSQL, "-X", *commands], folder)


def system_views(database: Database, folder: Path) -> Statements:
    views = database.query(
        "select oid::regclass, pg_get_viewdef(oid) from pg_class where relkind = 'v'"
    )
    return [("", sql) for name, definition in views for sql in (f"table {name}", definition)]


def manual_examples(database: Database, folder: Path) -> Statements:
    manual = Path(f"/usr/share/doc/postgresql-doc-{PROGRAMS.parent.name}/html")
    pages = "".join(page.read_text() for page in sorted(manual.glob("functions-*.html")))
    examples = map(html.unescape, re.findall(r'<code class="literal">([^<]+)</code>\s*→', pages))
    return [("", sql if sql.lower().startswith("select") else f"select {sql}") for sql in examples]


def schema_dump(database: Database, folder: Path) -> Statements:
    return recorded(database, [PROGRAMS / "pg_dump", "-T", "payroll", "-T", "badges"], folder)


def sqlalchemy_suite(database: Database, folder: Path) -> Statements:
    for name, text in SQLALCHEMY.items():
        (folder / name).write_text(text)
    return recorded(database, [PYTHON, "-m", "pytest", "--dburi", "postgresql://"], folder)


def django_admin(database: Database, folder: Path) -> Statements:
    return recorded(database, [PYTHON, "-c", DJANGO], folder)


BODIES: dict[str, tuple[str, Callable[[Database, Path], Statements]]] = {
    "psql": ("read", psql_commands),
    "views": ("read", system_views),
    "manual": ("read", manual_examples),
    "pg_dump": ("read", schema_dump),
    "sqlalchemy": ("admin", sqlalchemy_suite),
    "django": ("admin", django_admin),
}


def replayed(
    world: World, server: Server, level: str, statements: Statements, template: str
) -> list[Outcomes]:
    file = world.file("statements.json", json.dumps(statements))
    command = [PYTHON, world.file(REPLAY.name, REPLAY.read_text()), file]
    env = {"PGOPTIONS": "-c default_transaction_read_only=on" if level == "read" else ""}
    sandbox = {"read": command[1:], "limits": {"timeout": "30m"}}
    before = world.run(command, env={**fresh(server, template).env, **env}, timeout=None).stdout
    fresh(server, template).declare(world, level, sandbox=sandbox, **LISTS)
    guarded = world.call(*command, timeout=None).out
    after = world.run(command, env={**fresh(server, template).env, **env}, timeout=None).stdout
    return [
        [json.loads(f"[{line}]") for line in output.splitlines()]
        for output in (before, after, guarded)
    ]


def report(name: str, statements: Statements, runs: list[Outcomes]) -> int:
    """Returns how many went wrong."""
    counted, wrong = 0, []
    by_rule: dict[str, list[str]] = {}
    for (_, sql), first, second, guarded in zip(statements, *runs, strict=True):
        if first[0] or second[0]:
            continue
        counted += 1
        state, message = guarded
        rule = next((rule for rule in RULES if re.search(RULES[rule], message)), None)
        if state == "42501" and rule:
            by_rule.setdefault(rule, []).append(
                re.findall(r"(?:for \w+|setting|refuses) ([^\s:]+):", message)[0]
            )
        elif state or (first == second != guarded and not ABOUT_SESSION.search(sql)):
            wrong.append(f"{' '.join(sql.split())[:150]}\n      {message if state else 'differs'}")
    if not counted:
        raise SystemExit(f"bench: {name} gave no statement; run scripts/deps bench")
    ruled = sum(map(len, by_rule.values()))
    print(f"{name:12}{counted:6} ran{ruled:5} refused by a rule{len(wrong):5} wrong", flush=True)
    for rule, names in by_rule.items():
        print(f"    {len(names)} for {rule}: {' '.join(sorted(set(names)))}")
    for line in wrong:
        print(f"    {line}")
    return len(wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bodies", nargs="*", help=f"any of {', '.join(BODIES)}")
    wrong = 0
    names = parser.parse_args().bodies or list(BODIES)
    with running_server() as server, tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        world = World(
            Path(folder), HOSTS["root" if IS_ROOT else "user"], ROOT / "build", "landlock"
        )
        server.admin.query("create database start")
        Database(server, "start").query(f"{DENIED}; create schema test_schema")
        subprocess.run(
            [PROGRAMS / "pgbench", "-i", "--foreign-keys", "--partitions=2", "-I", "dtpf"],
            env=Database(server, "start").env,
            capture_output=True,
            check=True,
        )
        for name in names:
            level, gather = BODIES[name]
            statements = gather(fresh(server), world.folder(name))
            wrong += report(name, statements, replayed(world, server, level, statements, "start"))
    if wrong:
        raise SystemExit(f"the guard must refuse or change no honest statement, and did {wrong}")


if __name__ == "__main__":
    main()
