"""A real PostgreSQL for a test, and the manifest that holds a tool to it."""

import contextlib
import itertools
import os
import subprocess
import tempfile
from pathlib import Path

import psycopg2

from hosts import IS_ROOT, NOBODY
from servers import free_port
from world import wait_until

PROGRAMS = max(Path("/usr/lib/postgresql").glob("*/bin"))
PSQL = PROGRAMS / "psql"
LISTS = {
    "deny_tables": ["employee_compensation", "staff", "hr.*"],
    "deny_columns": ["customers.id_number", "cards.number"],
    "allow_functions": ["order_total"],
}


class Server:
    """Its superuser is `app`, who needs no password."""

    numbers = itertools.count()

    def __init__(self, folder):
        self.folder, self.data, self.port = folder, folder / "data", free_port()
        self.owner = {"user": NOBODY, "cwd": folder} if IS_ROOT else {}
        os.chown(folder, self.owner.get("user", -1), -1)
        self.control("initdb", "-N", "-A", "trust", "-U", "app", "-E", "UTF8", "--no-locale")
        settings = f"-h 127.0.0.1 -p {self.port} -k {folder} -F -c max_prepared_transactions=2"
        self.control("pg_ctl", "-t", "600", "-l", folder / "log", "-o", settings, "start")
        self.admin = Database(self, "postgres")
        self.admin.query("create database shop")
        Database(self, "shop").query(Path(__file__).with_name("shop.sql").read_text("utf-8"))
        (self.data / "SECRET.txt").write_text("SECRET-file")

    def control(self, program, *arguments):
        command = [PROGRAMS / program, "-D", self.data, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env={}, **self.owner)

    def copy_of_shop(self):
        name = f"shop{next(self.numbers)}"
        self.admin.query(f"create database {name} template shop")
        return Database(self, name)


@contextlib.contextmanager
def running_server():
    with tempfile.TemporaryDirectory(prefix="reach-postgres-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        server = Server(Path(name).resolve())
        try:
            yield server
        finally:
            server.control("pg_ctl", "-m", "immediate", "stop")


class Database:
    def __init__(self, server, name):
        self.server, self.name, self.port = server, name, server.port
        self.target = f"postgres://127.0.0.1:{self.port}/{name}"
        self.url = f"postgres://app@127.0.0.1:{self.port}/{name}"
        self.env = {
            "PGHOST": "127.0.0.1",
            "PGPORT": str(self.port),
            "PGUSER": "app",
            "PGDATABASE": name,
            "PGCLIENTENCODING": "UTF8",
        }

    def query(self, sql):
        """With no guard in between."""
        address = {"host": str(self.server.folder), "port": self.port}
        link = psycopg2.connect(user="app", dbname=self.name, **address)
        with contextlib.closing(link):
            link.autocommit = True
            cursor = link.cursor()
            cursor.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def dump(self):
        command = [PROGRAMS / "pg_dump", "-h", self.server.folder]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=True)
        return [line for line in done.stdout.splitlines() if "restrict " not in line]

    def declare(self, world, level="read", keys=None, env=None, sandbox=None, **source):
        """Makes `t` a tool of this database. Without other lists, the source has the usual ones."""
        lists = {} if any(key.startswith(("allow", "deny")) for key in source) else LISTS
        world.tool(
            {"permission_level": level, **(keys or {})},
            [{"source": "shop", "endpoints": [self.url], **lists, **source}],
            env={**self.env, **(env or {})},
            **(sandbox or {}),
        )


@contextlib.contextmanager
def pgbouncer(database, settings="pool_mode = session"):
    """Gives its port."""
    folder, port = database.server.folder, free_port()
    (folder / "users").write_text('"app" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={database.port}\n[pgbouncer]\n{settings}\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = trust\nauth_file = {folder}/users\n"
    )
    command = ["/usr/sbin/pgbouncer", "--quiet", folder / "pgbouncer.ini"]
    is_ready = [PROGRAMS / "pg_isready", "-q", "-h127.0.0.1", f"-p{port}", "-Uapp", "-dpostgres"]
    with subprocess.Popen(command, **database.server.owner) as process:
        try:
            wait_until(lambda: subprocess.run(is_ready).returncode == 0)
            yield port
        finally:
            process.kill()


def psql(world, *statements, options=(), **more):
    """Each statement goes in a message of its own, on one connection."""
    words = [word for statement in statements for word in ("-c", statement)]
    return world.call(PSQL, "-XAtq", *options, *words, **more)
