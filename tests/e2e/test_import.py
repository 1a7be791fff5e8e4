"""reach import mcp, on real servers and on the files that clients save."""

import http.server
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from listings import SOURCE, listed, lister
from servers import serving
from world import PYTHON, snapshot

pytestmark = pytest.mark.portable
MODULES = Path(__file__).resolve().parents[2] / "build/clients/node_modules"
TOKEN = "ghp_0123456789abcdefSECRET"
LOOK = listed("look", True)


@pytest.fixture(scope="module")
def modules():
    """A copy, since an ordinary user may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="reach-modules-") as name:
        folder = Path(name).resolve() / "node_modules"
        shutil.copytree(MODULES, folder, symlinks=True, ignore=shutil.ignore_patterns("@biomejs"))
        subprocess.run(["chmod", "-R", "a+rX", name], check=True)
        yield folder


@pytest.fixture(autouse=True)
def no_manifest(world):
    world.manifest.unlink()
    world.approves = True


def npx(name, *arguments):
    package = f"@modelcontextprotocol/server-{name}"
    return {"command": "npx", "args": ["-y", package, *map(str, arguments)]}


def entry(world, *tools, name="s", more=(), **keys):
    command, *arguments = lister(world, name, *(tools or [LOOK]))
    return {"command": command, "args": [*arguments, *map(str, more)], **keys}


def run(world, servers, *flags, status=0):
    text = servers if isinstance(servers, (str, bytes)) else json.dumps({"mcpServers": servers})
    done = world.reach("import", "mcp", world.file("cwd/.mcp.json", text), *flags)
    assert done.returncode == status, done.stderr
    assert "SECRET" not in done.stdout + done.stderr
    return done


def report(world, servers, *flags, **more):
    return json.loads(run(world, servers, "--json", *flags, **more).stdout)


def call(world, tool, **arguments):
    return world.call(tool=tool, flags=["--args", json.dumps(arguments, default=str)])


def variables_of(world, tool="look"):
    """The server spells them backwards, or its secrets would be taken out."""
    done = call(world, tool)
    done.assert_clean()
    return {name: value[::-1] for name, value in json.loads(done.out).items()}


def test_real_servers_work_at_once(world, modules):
    world.link("cwd/node_modules", modules)
    note = world.file("cwd/note.txt", "hello")
    servers = {"files": npx("filesystem", "."), "memory": npx("memory"), "all": npx("everything")}
    made = report(world, servers, "--write")
    assert "was refused" not in json.dumps(made["imported"])
    call(world, "read_text_file", path=note).assert_clean('{"content": "hello"}')
    call(world, "echo", message="hi").assert_clean("Echo: hi")
    assert call(world, "read_text_file", path=world.cwd / ".mcp.json")["status"] == "violation"
    world.approves = False
    assert call(world, "write_file", path=note, content="new").exit == 122
    assert note.read_text() == "hello"
    world.approves = True
    call(world, "write_file", path=note, content="new").assert_clean()
    assert note.read_text() == "new"
    person = {"name": "Ada", "entityType": "person", "observations": []}
    call(world, "create_entities", entities=[person]).assert_clean()
    assert "Ada" in call(world, "read_graph").out
    assert world.reach("drift").returncode == 0

    client = made["client"]["mcpServers"]["reach"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "c"}}
    asked = [("initialize", hello), ("tools/list", {})]
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"
        for method, params in asked
    )
    env = {"PATH": "/usr/bin", **client["env"]}
    done = world.run(world.on_host(client["command"], *client["args"]), input=lines, env=env)
    offered = {tool["name"] for tool in json.loads(done.stdout.splitlines()[1])["result"]["tools"]}
    assert {tool["name"] for tool in made["entries"]["tools"]} <= offered


def test_a_database_becomes_a_guarded_source(world, modules, shop):
    world.manifest.unlink()
    world.approves = True
    world.folder("home/.npm/_npx/0a1b")
    world.link("home/.npm/_npx/0a1b/node_modules", modules)
    url = shop.url.replace("app@", "app:SECRET%40x@")
    made = report(world, {"db": npx("postgres", f"{url}?application_name=a")}, "--write")
    assert made["entries"]["data"][0]["endpoints"] == [shop.url]
    assert made["entries"]["tools"] == [{"name": "query", "server": "db", "require_approval": True}]
    assert "cache of npx" in made["imported"][0]["notes"][0]
    assert (world.root / ".reach-secrets/db.PGPASSWORD").read_text() == "SECRET@x"
    call(world, "query", sql="select count(*) from orders").assert_clean()
    assert call(world, "query", sql="COMMIT; DROP TABLE order_items")["status"] == "violation"
    assert shop.query("select count(*) from order_items")[0][0]


def test_without_write_it_prints_a_manifest_and_changes_nothing(world):
    servers = {"s": entry(world, env={"API_KEY": "SECRET-1"})}
    done = run(world, servers)
    assert '"reach"' in done.stderr
    assert not [*world.root.glob("reach_manifest.*"), *world.root.glob(".reach-secrets")]
    world.file(world.manifest, done.stdout)
    assert world.reach("check").returncode == 0


def test_a_hint_decides_only_how_little_a_tool_gets(world):
    tools = [LOOK, listed("change", False), listed("unsaid"), listed("odd", "true")]
    folder = str(world.folder("work"))
    servers = {
        "s": entry(world, *tools, more=[folder]),
        "r": entry(world, listed("see", True), name="r", more=[f"--root={folder}"]),
    }
    made = report(world, servers, "--write")["entries"]
    levels = [(t.get("permission_level"), t.get("require_approval")) for t in made["tools"]]
    assert levels == [(None, None), *[("write", True)] * 3, (None, None)]
    assert [server["sandbox"].get("write") for server in made["servers"]] == [[folder], None]
    for tool, status in ("look", 1), ("see", 1), ("change", 0):
        assert world.reach("why", tool, "write", f"{folder}/x").returncode == status
        assert world.reach("why", tool, "read", f"{folder}/x").returncode == 0


def test_a_bare_word_may_name_a_folder(world):
    folder = world.folder("cwd/repo")
    made = report(world, {"s": entry(world, more=["--repository", "repo", "stdio"])}, "--write")
    assert made["entries"]["servers"][0]["command"][-2:] == ["repo", "stdio"]
    assert world.reach("why", "look", "read", folder / "x").returncode == 0


@pytest.mark.parametrize("flags", [[], ["--write"]])
def test_with_nothing_to_import_it_says_why_and_writes_nothing(world, flags):
    done = run(world, {"s": {"command": "uvx", "args": ["nothing-here"]}}, *flags, status=1)
    assert "uv tool install" in done.stderr and done.stdout == "" and not world.manifest.exists()


def test_a_home_folder_is_only_read(world):
    run(world, {"s": entry(world, listed("change"), more=["~"])}, "--write")
    for operation, name, status in ("read", "a", 0), ("write", "a", 1), ("read", ".ssh/id", 1):
        target = world.file(f"home/{name}")
        assert world.reach("why", "change", operation, target).returncode == status


def test_a_folder_comes_without_its_secrets_and_what_would_run_unconfined(world):
    world.folder("work/app/.git/hooks")
    run(world, {"s": entry(world, listed("change"), more=[world.root / "work"])}, "--write")
    closed = ["read .env.local", "read .cursor/mcp.json", "write .mcp.json", "write .git/hooks/a"]
    for case in *closed, "read .env.example", "write .git/index", "write src/mcp.json":
        operation, name = case.split()
        done = world.reach("why", "change", operation, world.file(f"work/app/{name}"))
        assert done.returncode == (case in closed), case
    assert "warning" not in world.reach("check").stderr


def test_a_server_that_looks_for_a_dotenv_file_is_explained(world):
    world.file("cwd/.env", "A=SECRET")
    server = entry(world, more=["."])
    world.file("code/server.py", f"try: open('.env')\nexcept OSError: pass\n{SOURCE}")
    assert "import it with --read .env" in run(world, {"s": server}).stderr
    said = run(world, {"s": server}, "--read", ".env").stderr
    assert "it can read" in said and "looks for" not in said


def test_a_database_file_comes_with_room_for_its_journal(world):
    world.folder("data")
    servers = {
        "s": entry(world, listed("change"), more=["--db-path", world.root / "data/new.db"]),
        "h": entry(world, listed("other"), name="h", more=[world.file("home/a.db")]),
    }
    assert "it cannot change" in run(world, servers, "--write").stdout
    assert world.reach("why", "change", "write", world.root / "data/new.db-journal").returncode == 0
    assert world.reach("why", "other", "read", world.file("home/b")).returncode == 1


def test_memory_in_the_home_folder_does_not_open_that(world, modules):
    world.link("cwd/node_modules", modules)
    old = world.file("home/memory.json", "")
    memory = {**npx("memory"), "env": {"MEMORY_FILE_PATH": str(old)}}
    assert f"copy {old} to" in run(world, {"memory": memory}, "--write").stdout
    call(world, "create_entities", entities=[]).assert_clean()
    assert world.reach("why", "read_graph", "read", world.file("home/b")).returncode == 1


@pytest.mark.parametrize("way", ["shim", "env", "module", "shell", "cmd"])
def test_the_ways_to_name_an_interpreter(world, way):
    tools = lister(world, "s", LOOK)[-1]
    script = world.file("cwd/mine.py", f"#!/usr/bin/env python3\n{SOURCE}", 0o755)
    shim = world.file("home/.pyenv/shims/python3", "#!/bin/sh\nexit 1\n", 0o755)
    world.file("home/.pyenv/bin/pyenv", f"#!/bin/sh\necho {PYTHON}\n", 0o755)
    world.env["PATH"] = "/usr/bin:/bin"
    command, *arguments = {
        "shim": ["python3", "mine.py", tools],
        "env": [str(script), tools],
        "module": ["python3", "-u", "-m", "mine", tools],
        "shell": ["bash", "-lc", f"exec python3 mine.py {tools}"],
        "cmd": ["cmd", "/c", "python3", "mine.py", tools],
    }[way]
    servers = {"s": {"command": command, "args": arguments, "env": {"PATH": str(shim.parent)}}}
    assert report(world, servers, "--write")["entries"]["servers"][0]["command"][0] == PYTHON
    call(world, "look").assert_clean()


def test_a_client_file_cannot_choose_the_version_manager(world):
    shim = world.file("cwd/.pyenv/shims/python3", "#!/bin/sh\nexit 1\n", 0o755)
    manager = world.file("cwd/.pyenv/bin/pyenv", f"#!/bin/sh\n: >{world.cwd}/ran\n", 0o755)
    world.env["PATH"] = "/usr/bin:/bin"
    run(world, {"s": {"command": str(shim), "env": {"PATH": str(manager.parent)}}}, status=1)
    assert not (world.cwd / "ran").exists()


def test_a_refused_path_can_be_granted(world):
    line = " ".join(lister(world, "s", LOOK))
    servers = {"s": {"command": str(world.file("bin/run", f"#!/bin/sh\nexec {line}\n", 0o755))}}
    assert "again with --read PATH" in run(world, servers, status=1).stderr
    assert "--exec nowhere: No such" in run(world, servers, "--exec", "nowhere", status=2).stderr
    run(world, servers, "--write", "--exec", world.root / "code", "--read", world.root / "lists")
    call(world, "look").assert_clean()


@pytest.mark.parametrize(
    "keys", [{"disabledTools": ["b"]}, {"excludeTools": ["b"]}, {"includeTools": ["look"]}]
)
def test_a_tool_that_the_client_has_off_stays_off(world, keys):
    made = report(world, {"s": entry(world, LOOK, listed("b", True), **keys)})
    assert [tool["name"] for tool in made["entries"]["tools"]] == ["look"]


def test_a_host_that_is_named_twice_is_one_source(world):
    env = {"A": "http://127.0.0.1:9/a", "B": "http://127.0.0.1:9/b"}
    assert len(report(world, {"s": entry(world, env=env)})["entries"]["data"]) == 1


def test_tokens_reach_the_server_and_nothing_else(world):
    tokens = {
        "GITHUB_PERSONAL_ACCESS_TOKEN": TOKEN,
        "ODD_NAME": TOKEN + "2",
        "STRIPE_KEY": "SECRET-1",
        "AWS_SECRET": "/SECRET/abc",
        "MONGO": "mongodb://me:SECRET@db/x",
        "CONFIG": '{"apiKey": "SECRET"}',
        "HOOK": "https://h.example/?key=SECRET",
    }
    plain = {"MAX_TOKENS": 4000, "USE_AUTH": False, "MODE": "no", "EMPTY": "", "ODD": 'a: "#b'}
    plain["WIDE"] = "Zürich 👩\u200d💻\t\\"
    world.file("cwd/.env", '# mine\r\nexport DB_PASSWORD="SECRET #2"\r\nLEVEL=3 # high\r\n')
    servers = {"s": entry(world, env={**tokens, **plain}, envFile="${workspaceFolder}/.env")}
    run(world, servers, "--write")
    seen = variables_of(world)
    spelled = {"MAX_TOKENS": "4000", "USE_AUTH": "false", "LEVEL": "3", "DB_PASSWORD": "SECRET #2"}
    assert {**tokens, **plain, **spelled}.items() <= seen.items()
    folder = world.root / ".reach-secrets"
    for path in {*world.root.glob("reach_manifest.*"), world.journal}:
        assert b"SECRET-1" not in path.read_bytes() and TOKEN.encode() not in path.read_bytes()
    (server,) = yaml.safe_load(world.manifest.read_text())["reach"]["servers"]
    assert set(server["secrets"]) == {*tokens, "DB_PASSWORD"}
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()]} == {0}
    assert (folder / ".gitignore").read_text() == "*\n"


def test_the_client_goes_on_filling_in_its_secrets(world):
    env = {"A_TOKEN": "${env:MINE}", "B": "${input:api-key}", "C": "${NOPE:-c}", "D": "${input:d}"}
    inputs = [{"id": "api-key", "password": True}, {"id": "d", "default": "plain"}]
    world.env["MINE"] = "SECRET-a"
    text = json.dumps({"inputs": inputs, "servers": {"s": entry(world, env=env, type="stdio")}})
    client = report(world, text, "--write")["client"]["servers"]["reach"]
    assert client["type"] == "stdio"
    assert {"MINE": "${env:MINE}", "INPUT_API_KEY": "${input:api-key}"}.items() < client[
        "env"
    ].items()
    assert not (world.root / ".reach-secrets").exists()
    world.env["INPUT_API_KEY"] = "SECRET-b"
    seen = variables_of(world)
    assert [seen[name] for name in env] == ["SECRET-a", "SECRET-b", "c", "plain"]


@pytest.mark.parametrize(
    "form",
    [
        '\ufeff// mine\r\n{"mcpServers": {/* a, */ "s": ENTRY, // "b": {\r\n},"x": "//\\"/*",}',
        '{"editor.tabSize": 4, "mcp": {"servers": {"s": ENTRY}}}',
        '{"projects": {"CWD": {"mcpServers": {"s": ENTRY}}, "/x": {"mcpServers": {"x": ENTRY}}}}',
    ],
)
def test_the_forms_that_clients_save(world, form):
    text = form.replace("ENTRY", json.dumps(entry(world))).replace("CWD", str(world.cwd))
    assert report(world, text)["entries"]["tools"] == [{"name": "look", "server": "s"}]


@pytest.mark.parametrize(
    "text, phrase",
    [
        ('{"mcpServers": {\n"s": {"env": {"A": "b" "SECRET"}}}}', ".mcp.json:2:"),
        ('{"mcpServers": {}} /* open', "is not JSON"),
        ('{"mcpServers": []}', "has no server"),
        ("{}".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_bad_file_is_named_and_not_quoted(world, text, phrase):
    assert phrase in run(world, text, status=2).stderr


def test_the_only_server_says_why_it_is_left_out(world):
    made = report(world, {"s": {"command": "nothing-here"}}, "--write", status=1)
    assert "no program `nothing-here`" in made["left_out"][0]["why"] and not world.manifest.exists()


def test_each_server_that_is_left_out_says_why(world):
    failing = "import os; exit('bad ' + os.environ['TOKEN'])"
    cases = {
        "npm install nothing-here@1.2.3": {"command": "npx", "args": ["-y", "nothing-here@1.2.3"]},
        "uv tool install 'nothing-here'": {"command": "uvx", "args": ["nothing-here"]},
        "uv sync": {"command": "uv", "args": ["run", "server.py"]},
        "outside the sandbox": {"command": "docker", "args": ["run", "-i", "image"]},
        "no program `nothing-here`": {"command": "nothing-here"},
        "seems to be a token": entry(world, more=["--api-key", "SECRET"]),
        "`args` seems": entry(world, more=["--config", '{"token":"SECRET"}']),
        "shell would download": {"command": "sh", "args": ["-c", "cd x && npx -y nothing-here"]},
        "take a secret": entry(world, more=["${A_TOKEN:-SECRET}"]),
        "needs $NOPE": entry(world, more=["${NOPE}"]),
        "seems to hold a token": {"url": "https://h.example/mcp?key=SECRET"},
        "Streamable HTTP": {"type": "sse", "url": "https://h.example/sse"},
        "neither a `command`": [],
        "bad [redacted]": {"command": PYTHON, "args": ["-c", failing], "env": {"TOKEN": TOKEN}},
        "disabled": entry(world, disabled=True),
        "Reach itself": {"command": "/usr/local/bin/reach", "args": ["mcp"]},
    }
    servers = {f"s{number}": case for number, case in enumerate(cases.values())}
    made = report(world, {**servers, "good": entry(world)}, "--write", status=1)
    assert len(made["left_out"]) == len(cases)
    for phrase, server in zip(cases, made["left_out"]):
        assert phrase in server["why"]
    assert [server["failed"] for server in made["left_out"]][-3:] == [True, False, False]
    call(world, "look").assert_clean()


@pytest.mark.parametrize("way", ["python", "uv", "uvx"])
def test_a_virtual_environment_works(world, way):
    place = "home/.local/share/uv/tools/mine" if way == "uvx" else "project/.venv"
    venv = world.folder(place)
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True, umask=0o022)
    world.file(next(venv.glob("lib/*/site-packages")) / "mine.py", SOURCE)
    world.file(venv / "bin/mine", f"#!{venv}/bin/python\nimport mine\n", 0o755)
    command, *arguments = {
        "python": [f"{venv}/bin/python", "-m", "mine"],
        "uv": ["uv", "--directory", str(venv.parent), "run", "mine"],
        "uvx": ["uvx", "--python", "3.11", "mine"],
    }[way]
    servers = {"s": {"command": command, "args": [*arguments, lister(world, "s", LOOK)[-1]]}}
    assert report(world, servers, "--write")["imported"][0]["notes"] == []
    call(world, "look").assert_clean()


class Remote(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.add((self.path, self.headers["Authorization"], self.headers["X-Mode"]))
        results = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
            "tools/list": {"tools": [LOOK]},
            "tools/call": {"content": [{"type": "text", "text": "seen"}]},
        }
        reply = {
            "jsonrpc": "2.0",
            "id": request.get("id"),
            "result": results.get(request["method"]),
        }
        body = json.dumps(reply).encode() if "id" in request else b""
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("way", ["literal", "variable", "bridge"])
def test_a_remote_server_gets_its_headers_from_the_guard(world, way):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Remote)
    server.seen = set()
    url = f"http://127.0.0.1:{server.server_port}/mcp"
    token = "${env:MINE}" if way == "variable" else TOKEN
    remote = {
        "type": "http",
        "url": url,
        "headers": {"Authorization": f"Bearer {token}", "X-Mode": "a"},
    }
    if way == "bridge":
        headers = ["--header", "Authorization:${AUTH}", "--header", "X-Mode: a"]
        remote = {"command": "npx", "args": ["-y", "mcp-remote", url, *headers]}
        remote["env"] = {"AUTH": f"Bearer {TOKEN}"}
    world.env["MINE"] = TOKEN
    with serving(server):
        assert "only its own word" in run(world, {"far": remote}, "--write").stdout
        call(world, "look").assert_clean("seen")
        assert world.reach("drift").returncode == world.reach("scan").returncode == 0
    assert server.seen == {("/mcp", f"Bearer {TOKEN}", "a")}
    assert "SECRET" not in world.manifest.read_text()
    world.file("old.yaml", world.manifest.read_text().replace("url: /mcp", "url: /old"))
    assert world.reach("diff", world.root / "old.yaml", world.manifest).returncode == 1


def test_names_never_clash(world):
    world.tool({"name": "mine"})
    odd = [listed(name, True) for name in ["mine", "reach_delegate", "a b/c", "x,y", "\x1b[2J"]]
    servers = {"my one": entry(world, LOOK, *odd), "my/one": entry(world, name="two")}
    done = run(world, servers, "--write")
    assert "\x1b" not in done.stdout and done.stdout.count("left out for its name") == 2
    names = [tool["name"] for tool in yaml.safe_load(world.manifest.read_text())["reach"]["tools"]]
    assert names[:3] == ["mine", "my_one_look", "my_one_mine"]
    assert names[3:] == ["my_one_reach_delegate", "a_b_c", "my_one_2_look"]
    world.approves = True
    call(world, "a_b_c").assert_clean()


@pytest.mark.parametrize(
    "text",
    [
        "# mine\nreach:\n  tools:\n    - name: t  # kept\n\n# later\naudit: {sync: never}\n",
        "reach:\r\n    servers:\r\n    tools:\r\n    - name: t\r\n      owner: |\r\n       a\r\n",
        "\ufeff---\nreach:\n  tools:\n  - {name: t}",
    ],
)
def test_write_keeps_the_manifest_and_can_be_repeated(world, text):
    world.file(world.manifest, text)
    servers = {"s": entry(world)}
    run(world, servers, "--write")
    lines = iter(world.manifest.read_bytes().splitlines())
    assert all(line in lines for line in text.encode().splitlines())
    servers["two"] = entry(world, listed("see", True), name="two")
    assert "has a server of that name" in run(world, servers, "--write").stdout
    call(world, "look").assert_clean()
    call(world, "see").assert_clean()


def test_a_manifest_that_cannot_be_added_to_stays(world):
    world.env["REACH_MANIFEST"] = str(world.file("own/m.yaml", "reach: {tools: [{name: t}]}\n"))
    before = snapshot(world.root / "own")
    done = run(world, {"s": entry(world, env={"KEY": TOKEN})}, "--write", status=2)
    assert "import without --write" in done.stderr and snapshot(world.root / "own") == before
