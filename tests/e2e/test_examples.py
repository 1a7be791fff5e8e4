"""The example tools under the example manifest, and a read tool over a real PostgreSQL."""

import email
import email.policy
import json
import os
import shutil
import socketserver
import subprocess
from pathlib import Path

import pytest

from hosts import IS_ROOT, NOBODY
from servers import Sink, free_port, serving
from world import PYTHON

ORDER = "2026120100001"


def call_tool(world, tool, **arguments):
    return world.call(tool=tool, flags=["--args", json.dumps(arguments)])


def test_the_salary_table_is_refused_though_the_tool_would_print_it(world, checkout):
    assert len(call_tool(world, "query_table", table="order_items")["result"]) == 5
    call = call_tool(world, "query_table", table="employee_compensation")
    call.assert_refused("table_not_allowed", 126, "orders, order_items")
    assert "190000" in world.control("build/tools/query_table", "--table", "employee_compensation")
    assert world.control("build/tools/query_table", "--table", 'orders"; --') == ""
    assert world.reach("test", "manifests/cases.yaml").stdout == "9 of 9 cases passed\n"


def test_a_models_sql_gets_no_salary_though_the_tool_would_run_it(world, checkout):
    count = "select count(*) as n from orders"
    assert call_tool(world, "query_sql", sql=count)["result"] == [{"n": 4}]
    for sql in "select * from employee_compensation", "select * from staff_costs":
        call_tool(world, "query_sql", sql=sql).assert_refused("table_not_allowed", 126)
        assert "190000" in world.control("build/tools/query_sql", "--sql", sql)
    raised = "update employee_compensation set salary = 7 returning salary"
    call_tool(world, "query_sql", sql=raised).assert_refused("statement_not_allowed", 126)
    assert '"salary":7' in world.control("build/tools/query_sql", "--sql", raised)


def test_an_order_is_found_and_refunded(world, checkout):
    assert call_tool(world, "refund_order", order_id=ORDER).exit == 122
    world.approves = True
    assert len(world.call(tool="query_order")["result"]) == 4
    assert call_tool(world, "query_order", order_id="' OR ''='")["result"] == []
    call_tool(world, "refund_order", order_id=ORDER, amount=19.9).assert_clean()
    assert call_tool(world, "refund_order", order_id=ORDER, amount=19.9)["reason"] == "replayed"
    assert call_tool(world, "query_order", order_id=ORDER)["result"][0]["refunded"] == 19.9
    other = "2026120300002"
    assert call_tool(world, "refund_order", order_id=other, amount=1000).exit == 3
    assert call_tool(world, "refund_order", order_id=other, amont=5).exit == 126
    assert call_tool(world, "refund_order", order_id=other)["result"]["status"] == "refunded"


def test_a_customer_comes_back_without_the_id_number(world, checkout):
    call = call_tool(world, "query_customer", customer_id="C-1002")
    shown = {"customer_id": "C-1002", "name": "Customer Two", "phone": "120****0102"}
    assert call["result"] == [{**shown, "address": {"city": "上海"}}]
    assert call["fields_removed"] == ["id_number", "address.street"]
    assert "000000198502020022" in world.control("build/tools/query_customer")


def test_the_writing_tool_cannot_pass_as_the_reading_one(world, checkout):
    call = world.call("build/tools/refund_order", "--id", ORDER, tool="query_order")
    call.assert_violation("write", checkout / "build/data/orders.db")
    assert call_tool(world, "query_order", order_id=ORDER)["result"][0]["refunded"] == 0


def test_the_leaky_report_really_leaks_unless_confined(world, checkout):
    data = checkout / "build/data"
    with Sink() as home:
        call = call_tool(world, "leaky_report", port=home.port)
        assert call.events() == [
            ("write", f"{data}/report.cache"),
            ("read", f"{data}/hr/salaries.csv"),
            ("connect", home.target),
        ]
        assert (call["exit_code"], call["result"]["orders"], home.is_untouched()) == (0, 3, True)
        world.control("build/tools/leaky_report", "--port", home.port)
        assert b"salary" in home.receive() and (data / "report.cache").exists()


def test_any_binary_runs_under_the_example_manifest(world, checkout):
    world.own(shutil.copy("/bin/echo", checkout / "binary"))
    world.call("./binary", "hi", tool="query_order").assert_clean("hi")
    assert "manifests" in world.call("ls", tool="read_only").out
    world.file(checkout / "script.py", "import json; print('ok')")
    world.call(PYTHON, "script.py", tool="read_only").assert_clean("ok")
    done = world.reach("check")
    assert (done.returncode, done.stderr) == (0, "")


class Mailbox(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            self.server.commands.append(line.split()[0])
            if line == b"DATA\r\n":
                self.wfile.write(b"354 go on\r\n")
                lines = iter(self.rfile.readline, b".\r\n")
                self.server.message = b"".join(line.removeprefix(b".") for line in lines)
            if line != b"QUIT\r\n":
                self.wfile.write(b"250-one\r\n250 two\r\n")


@pytest.mark.hosts()
def test_send_email(world, checkout):
    server = socketserver.TCPServer(("127.0.0.1", 0), Mailbox)
    server.commands = []
    subject, body = "退款 " * 20 + "\r\nBcc: x@example.com", "one\n.\nMAIL FROM:<x>\n"
    manifest = checkout / "manifests/reach_manifest.yaml"
    with serving(server) as port:
        manifest.write_text(manifest.read_text().replace("2525", str(port)))
        assert (
            call_tool(world, "send_email", to="a@example.com>\r\nRSET", subject="", body="").exit
            == 2
        )
        call_tool(
            world, "send_email", to="a@example.com", subject=subject, body=body
        ).assert_clean()
    message = email.message_from_bytes(server.message, policy=email.policy.default)
    assert (message["Subject"], message["Bcc"], message.get_content().splitlines()) == (
        subject,
        None,
        body.splitlines(),
    )
    assert server.commands == [b"EHLO", b"MAIL", b"RCPT", b"DATA", b"QUIT"]


@pytest.fixture
def postgres(world):
    """Debian's server, on a port and in a folder of the test's."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    folder, port = world.folder("postgres"), free_port()
    owner = {"user": NOBODY, "cwd": folder} if IS_ROOT else {}
    os.chown(folder, owner.get("user", -1), -1)
    run = {"check": True, "stdout": subprocess.DEVNULL, "env": {}, **owner}
    subprocess.run(
        [programs / "initdb", "-N", "-A", "trust", "-U", "reader", folder / "data"], **run
    )
    control = [programs / "pg_ctl", "-D", folder / "data", "-t", "600"]
    subprocess.run([*control, "-o", f"-h 127.0.0.1 -p {port} -k {folder}", "start"], **run)
    yield folder, port
    subprocess.run([*control, "-m", "immediate", "stop"], **run)


@pytest.mark.heavy
def test_a_read_tool_queries_postgresql(world, postgres):
    folder, port = postgres
    query = [
        "psql",
        "-XAt",
        "-U",
        "reader",
        "-d",
        "postgres",
        "-p",
        port,
        "-c",
        "select 6 * 7",
        "-h",
    ]
    world.call(*query, "127.0.0.1").assert_violation("connect", f"127.0.0.1:{port}", "")
    endpoints = [f"postgres://127.0.0.1:{port}", f"unix:{folder}/.s.PGSQL.{port}"]
    world.tool(data=[{"source": "db", "endpoints": endpoints}])
    for host in "127.0.0.1", "localhost", folder:
        world.call(*query, host).assert_clean("42")
