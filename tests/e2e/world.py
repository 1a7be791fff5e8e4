"""One test's folder, manifest and journal, and the calls that it makes."""

import contextlib
import fcntl
import json
import os
import re
import subprocess
import termios
import time
from pathlib import Path

import yaml

from hosts import IN_GUEST

PATIENCE = 600 if IN_GUEST else 120
PYTHON = "/usr/bin/python3"


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return value


def has_begun(waiting_call):
    return fcntl.ioctl(waiting_call.stdin, termios.FIONREAD, bytes(4)) == bytes(4)


def processes_with(marker):
    """Those whose command line holds the marker."""
    found = []
    for entry in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if marker.encode() in entry.read_bytes():
                found.append(int(entry.parent.name))
        except OSError:
            pass
    return found


def children(pid):
    try:
        return [
            int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        ]
    except OSError:
        return []


def descendants(pid, name):
    """Those of Reach's processes beneath it that have the name, such as `keeper`."""
    found = []
    for child in children(pid):
        with contextlib.suppress(OSError):
            found += [child] * (Path(f"/proc/{child}/comm").read_text() == f"{name}\n")
        found += descendants(child, name)
    return found


def is_removed(cgroup):
    with contextlib.suppress(OSError):
        (cgroup / "cgroup.kill").write_text("1")
        cgroup.rmdir()
    return not cgroup.exists()


def snapshot(folder):
    """All that an attempt could change. The ctime stands for attributes and flags."""
    state = {}
    for path in [folder, *folder.rglob("*")]:
        s = path.lstat()
        content = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        state[path] = (s.st_ino, s.st_mode, s.st_uid, s.st_mtime_ns, s.st_ctime_ns, content)
    return state


def agents_for(manifest, uids):
    """An agent for each user, who may call every tool."""
    tools = re.findall(r"- \{?name: ([\w.-]+)", manifest.partition("tools:")[2])
    agents = [{"name": f"user{uid}", "uid": uid, "allow": [{"tool": tools}]} for uid in uids]
    return f"\nagents: {json.dumps(agents)}\n"


class Call(dict):
    """The JSON of one call, with its exit status."""

    def __init__(self, done):
        assert done.stderr == "", done.stderr
        super().__init__(json.loads(done.stdout))
        self.exit = done.returncode

    @property
    def out(self):
        return (self["stdout"] if self["result"] is None else json.dumps(self["result"])).strip()

    def events(self, kind="violations"):
        return [(event["operation"], event["target"]) for event in self[kind]]

    def assert_clean(self, output=None):
        assert (self["violations"], self["reason"], self.exit) == ([], "ok", 0), self
        assert output is None or self.out == output, self

    def assert_violation(self, operation, target, output=None):
        assert self.events() == [(operation, str(target))], self
        assert (self["status"], self["reason"], self.exit) == (
            "violation",
            "undeclared_access",
            123,
        )
        assert output is None or self.out == output, self

    def assert_refused(self, reason, exit_status, *phrases):
        assert (self["reason"], self.exit, self["executed"]) == (reason, exit_status, False), self
        for phrase in phrases:
            assert str(phrase) in self["message"], self["message"]


class World:
    def __init__(self, root, host, programs, enforcer):
        self.root, self.host, self.programs, self.enforcer = root, host, programs, enforcer
        self.attempt = programs / "attempt"
        self.manifest = root / "reach_manifest.yaml"
        self.state = root / "state"
        self.journal = self.state / "audit/00000001.jsonl"
        self.options = host.options.split()
        self.started = []
        self.has_workers = False
        self.callers = []
        os.chown(root, host.uid, -1)
        self.cwd = self.folder("cwd")
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.folder("home")),
            "TMPDIR": str(self.folder("tmp")),
            "REACH_STATE_DIR": str(self.state),
            "REACH_MANIFEST": str(self.manifest),
        }
        self.tool()

    def own(self, path):
        os.chown(
            path, self.host.uid, self.host.uid if os.geteuid() == 0 else -1, follow_symlinks=False
        )
        return path

    def folder(self, name):
        path = self.root / name
        if not path.exists():
            self.folder(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def file(self, name, content="text\n", mode=0o644):
        path = self.root / name
        self.folder(path.parent)
        if path == self.manifest and self.callers and "agents:" not in content:
            content += agents_for(content, self.callers)
            self.env["REACH_AGENT"] = f"user{self.host.uid}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.own(path).chmod(mode)
        return path

    def link(self, name, target):
        path = self.root / name
        path.symlink_to(target)
        return self.own(path)

    def tool(self, keys=None, data=(), others=(), audit=None, **sandbox):
        """Declares the tool `t`, with the level and side effect that its sandbox needs."""
        tool = {"name": "t", "require_approval": False, "sandbox": sandbox}
        self.approves = (keys or {}).get("permission_level") == "admin"
        if "write" in sandbox:
            tool["permission_level"] = "write"
        if {"network", "listen"} & set(sandbox):
            tool["side_effect"] = True
        if data:
            tool["source"] = [source["source"] for source in data]
        if IN_GUEST:
            sandbox["limits"] = {"timeout": "10m", **sandbox.get("limits", {})}
        manifest = {"reach": {"data": data, "tools": [{**tool, **(keys or {})}, *others]}}
        plain = json.loads(json.dumps({**manifest, "audit": audit}, default=str))
        self.file(self.manifest, yaml.safe_dump(plain, allow_unicode=True, sort_keys=False))

    def long_sleep(self):
        """A command that no other test runs, and what finds it with `processes_with`."""
        seconds = f"600.{self.root.stat().st_ino}"
        return f"sleep {seconds}", f"sleep\0{seconds}\0"

    def rule_of(self, text):
        lines = self.manifest.read_text().splitlines()
        return f"{self.manifest.name}:{[str(text) in line for line in lines].index(True) + 1}"

    def on_host(self, *command):
        """The command as this kind of host would run it, with no sandbox."""
        prefix = [self.programs / "restrict", *self.options, "--"] if self.options else []
        return [word if isinstance(word, bytes) else str(word) for word in [*prefix, *command]]

    def launcher(self, *command, flags=(), tool="t"):
        own = [self.programs / "reach-exec", "--enforcer", self.enforcer, "--tool", tool, *flags]
        return self.on_host(*own, *(["--", *command] if command else []))

    def run(self, argv, **options):
        defaults = {"env": self.env, "cwd": self.cwd, "timeout": PATIENCE, "text": True}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(argv, **{**defaults, **streams, **options})

    def start(self, argv, **options):
        defaults = {
            "env": self.env,
            "cwd": self.cwd,
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
        }
        self.started.append(subprocess.Popen(argv, **{**defaults, **options}))
        return self.started[-1]

    def call(self, *command, flags=(), tool="t", **options):
        """Takes the call through approval where `approves` is set, as it is for an admin tool."""
        argv = self.launcher(*command, flags=["--json", *flags], tool=tool)
        call = Call(self.run(argv, **options))
        if call.exit == 122 and self.approves:
            assert self.reach("approvals", "approve", call["approval_id"]).returncode == 0
            call = Call(self.run(argv, **options))
        return call

    def waiting(self, script):
        """A call with --json that runs the script at a line or the end of input."""
        tool = self.start(self.launcher("sh", "-c", f"read x; read x; {script}", flags=["--json"]))
        os.write(tool.stdin.fileno(), b"\n")
        return tool

    def paused(self, script):
        tool = self.waiting(script)
        wait_until(lambda: has_begun(tool))
        return tool

    def sh(self, script, *arguments, **options):
        return self.call("sh", "-c", script, "sh", *arguments, **options)

    def python(self, script, *arguments, **options):
        return self.call(PYTHON, "-c", script, *arguments, **options)

    def control(self, *command):
        """What the command prints with no sandbox, which proves that an attempt is a real one."""
        as_user = ["--user", self.host.uid, "--"] if self.host.uid != os.geteuid() else ["--"]
        argv = [str(word) for word in [self.programs / "restrict", *as_user, *command]]
        return self.run(argv).stdout.strip()

    def reach(self, *arguments, **options):
        return self.run(self.on_host(self.programs / "reach", *arguments), **options)

    def records(self):
        """Less what a kill has torn, for which the next record vouches."""
        lines = self.journal.read_bytes().splitlines()
        pairs = zip(lines, [*lines[1:], b""])
        return [json.loads(line) for line, after in pairs if b'"type":"torn"' not in after[:40]]

    def end(self):
        for process in self.started:
            process.kill()
            process.__exit__(None, None, None)
        # A killed server's workers still put their calls on record.
        wait_until(lambda: not self.has_workers or not processes_with(f"{self.programs}/reach\0"))
        for marker in self.state.glob("running/*"):  # no later call clears up after a killed one
            cgroup = Path(os.fsdecode((marker.read_bytes().split(b"\0") + [b""] * 2)[2]))
            if cgroup.name.startswith("reach-") and cgroup.is_relative_to("/sys/fs/cgroup"):
                wait_until(lambda: is_removed(cgroup))
