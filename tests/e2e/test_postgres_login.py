"""How a tool gets to PostgreSQL through the guard: passwords, TLS and Unix sockets."""

import os
import subprocess

import pytest

from postgres import PSQL, Database, psql, running_server
from world import wait_until

pytestmark = pytest.mark.portable

PASSWORD = "cörrect-horse-battery"
USERS = {"scram": "scram-sha-256", "hashed": "md5", "clear": "password"}
USES_TLS = "select ssl from pg_stat_ssl where pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def server(certificates):
    with running_server() as made:
        for user, method in USERS.items():
            kind = "md5" if method == "md5" else "scram-sha-256"
            made.admin.query(
                f"set password_encryption = '{kind}'; create user {user} password '{PASSWORD}'"
            )
        lines = [f"host all {user} 127.0.0.1/32 {method}\n" for user, method in USERS.items()]
        rules = made.data / "pg_hba.conf"
        rules.write_text("".join(lines) + rules.read_text())
        for name in "server.crt", "server.key":
            (made.data / name).write_bytes((certificates / name).read_bytes())
            (made.data / name).chmod(0o600)
            os.chown(made.data / name, made.owner.get("user", -1), -1)
        made.admin.query("alter system set ssl = on")
        made.control("pg_ctl", "reload")
        wait_until(lambda: made.admin.query("show ssl") == [("on",)])
        yield Database(made, "shop")


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """An authority, its certificate for localhost, and another authority."""
    folder = tmp_path_factory.mktemp("certificates")
    new = "openssl req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=DNS:localhost"]
    for name, more in ("ca", []), ("other", []), ("server", signed):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*new, *files, *more], cwd=folder, check=True, capture_output=True)
    return folder


def declare(world, server, user, host="127.0.0.1", query="", secret=None, **env):
    url = f"postgres://{user}@{host}:{server.port}/shop{query}"
    secrets = (
        {"secrets": {"PGPASSWORD": {"file": world.file("password", secret)}}} if secret else {}
    )
    server.declare(world, endpoints=[url], env={"PGUSER": user, "PGHOST": host, **env}, **secrets)


@pytest.mark.parametrize("tls", ["disable", "require"])
@pytest.mark.parametrize("user", USERS)
def test_the_guard_logs_in_and_the_tool_never_has_the_password(world, server, user, tls):
    declare(world, server, user, secret=PASSWORD + "\n", PGSSLMODE=tls)
    looks = f"env; cat {world.root}/password; cat /proc/*/environ"
    call = world.sh(
        f'{PSQL} -XAtc "$1" -c "select user"; ({looks}) | od -An -c | tr -d " \\n"', USES_TLS
    )
    assert call.out.startswith(f"t\n{user}\n") and "horse-battery" not in call.out
    assert f"PGPASSWORD=reach-stand-in-PGPASSWORD-{call['reach_id']}" in call.out
    assert ("read", f"{world.root}/password") in call.events()
    assert "horse" not in world.journal.read_text()


def test_a_wrong_password_is_the_servers_own_error(world, server):
    declare(world, server, "scram", secret="not-the-password")
    call = psql(world, "select 1")
    assert "password authentication failed" in call["stderr"] and not call["violations"]


def test_a_missing_secret_refuses_the_call(world, server):
    declare(world, server, "scram", secret=PASSWORD)
    (world.root / "password").unlink()
    psql(world, "select 1").assert_refused("secret_unavailable", 125, "PGPASSWORD")


@pytest.mark.parametrize(
    "tls, query, answer",
    [("disable", "", "f"), ("require", "", "t"), ("disable", "?sslmode=require", "t")],
)
@pytest.mark.parametrize("user", USERS)
def test_the_tools_own_login_passes_through(world, server, user, tls, query, answer):
    declare(world, server, user, query=query, PGSSLMODE=tls, PGPASSWORD=PASSWORD)
    psql(world, USES_TLS).assert_clean(answer)
    declare(world, server, user, query=query, PGSSLMODE=tls, PGPASSWORD="wrong")
    assert "password authentication failed" in psql(world, USES_TLS)["stderr"]


@pytest.mark.hosts
@pytest.mark.parametrize("names_file", [True, False])
def test_a_tool_that_verifies_the_server_works_unchanged(world, server, certificates, names_file):
    authority = world.file("ca.crt", (certificates / "ca.crt").read_text())
    own = {"PGSSLROOTCERT": authority} if names_file else {}
    query = "?sslmode=verify-full&sslrootcert=./ca.crt"
    declare(world, server, "scram", "localhost", query, PASSWORD, PGSSLMODE="verify-full", **own)
    psql(world, USES_TLS).assert_clean("t")
    assert authority.read_text() == (certificates / "ca.crt").read_text()


@pytest.mark.parametrize("tls", ["disable", "require"])
@pytest.mark.parametrize(
    "name, address, cause",
    [("other", "localhost", "unable to get local issuer"), ("ca", "127.0.0.1", "mismatch")],
)
def test_the_guard_verifies_the_server(world, server, certificates, tls, name, address, cause):
    world.file("ca.crt", (certificates / f"{name}.crt").read_text())
    declare(world, server, "clear", address, "?sslrootcert=./ca.crt", PASSWORD, PGSSLMODE=tls)
    call = psql(world, "select 1")
    assert call.exit == 2 and "Reach cannot trust the server" in call["stderr"], call
    assert cause in call["stderr"]


def test_a_server_without_tls_is_not_taken_for_one_with(world, shop):
    shop.declare(world, env={"PGSSLMODE": "require"})
    assert "server does not support SSL" in psql(world, "select 1")["stderr"]
    shop.declare(world, endpoints=[shop.url + "?sslmode=require"])
    assert "the server has no TLS" in psql(world, "select 1")["stderr"]


@pytest.mark.hosts
@pytest.mark.parametrize(
    "form", ["unix:{folder}/.s.PGSQL.{port}", "postgres:///?host={folder}&port={port}"]
)
def test_a_unix_socket_is_guarded(world, shop, form):
    folder = shop.server.folder
    endpoint = form.format(folder=folder, port=shop.port)
    shop.declare(world, endpoints=[endpoint], env={"PGHOST": folder})
    call = psql(world, "select count(*) from orders", "delete from orders")
    host = str(folder).replace("/", "%2F")
    call.assert_violation("write", f"postgres://{host}:{shop.port}/{shop.name}/public.orders", "20")
