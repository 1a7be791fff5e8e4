"""A manifest written as YAML, and calls that are about the gates."""

import collections
import contextlib
import json
import sqlite3
import textwrap

from world import Call

# Leaves a mark for each time that it really ran.
MARKING = """permission_level: write, sandbox: {write: [./cwd]},
      command: [sh, -c, 'echo ran >>marks']"""


def as_flags(options):
    flags = []
    for name, value in options.items():
        for item in value if isinstance(value, list) else [value]:
            flags += [f"--{name.replace('_', '-')}", *([] if item is True else [item])]
    return flags


class Gates:
    def __init__(self, world):
        self.world = world
        self.database = world.state / "gates/state.db"

    def declare(self, top="", data="[]", actions="[]", **tools):
        """Each tool is the inside of a flow mapping. One without a command runs `true`."""
        lines = [textwrap.dedent(top), "reach:", f"  data: {data}", f"  system_actions: {actions}"]
        lines.append("  tools:")
        for name, keys in (tools or {"t": ""}).items():
            command = "" if "command:" in keys else "command: ['true'],\n      "
            lines.append(f"    - {{name: {name}, {command}{keys}}}")
        self.world.file(self.world.manifest, "\n".join(lines) + "\n")

    def argv(self, tool="t", args=None, command=(), **options):
        if args is not None:
            options["args"] = args if isinstance(args, str) else json.dumps(args)
        return self.world.launcher(*command, tool=tool, flags=["--json", *as_flags(options)])

    def call(self, *arguments, **options):
        return Call(self.world.run(self.argv(*arguments, **options)))

    def reason(self, *arguments, **options):
        return self.call(*arguments, **options)["reason"]

    def reasons(self, count, *arguments, **options):
        return [self.reason(*arguments, **options) for _ in range(count)]

    def start(self, *arguments, **options):
        return self.world.start(self.argv(*arguments, **options))

    def printing(self, output, *arguments, **options):
        """A call whose tool prints that, and then runs `then`."""
        if not isinstance(output, (str, bytes)):
            output = json.dumps(output)
        script = f"cat; {options.pop('then', '')}"
        argv = self.argv(*arguments, command=["sh", "-c", script], **options)
        with open(self.world.file("printed", output)) as printed:
            return Call(self.world.run(argv, stdin=printed))

    def problems(self):
        """What `reach check` says of the manifest."""
        return self.world.reach("check").stderr

    def race(self, count, *arguments, args="{}", **options):
        """Each waits for its arguments, so that all set off together."""
        racers = [self.start(*arguments, args="@-", **options) for _ in range(count)]
        for racer in racers:
            racer.stdin.write(args.encode())
        for racer in racers:
            racer.stdin.close()
        self.raced = [json.loads(racer.stdout.read()) for racer in racers]
        return collections.Counter(call["reason"] for call in self.raced)

    def reach(self, *words, status=0, **options):
        """The objects that it prints."""
        done = self.world.reach(*words, "--json", *as_flags(options))
        assert done.returncode == status, done.stdout + done.stderr
        assert "Sanitizer" not in done.stderr, done.stderr  # whose exit status is a finding's
        return [json.loads(line) for line in done.stdout.splitlines()]

    def approve(self, call, **options):
        assert (call["status"], call.exit, call["executed"]) == ("pending_approval", 122, False)
        self.reach("approvals", "approve", call["approval_id"], **options)
        return call["approval_id"]

    def session(self, name="s"):
        return self.reach("session", "show", name)[0]

    def sql(self, statement):
        with contextlib.closing(sqlite3.connect(self.database, isolation_level=None)) as state:
            return state.execute(statement).fetchall()

    def runs(self):
        marks = self.world.cwd / "marks"
        return marks.read_text().count("ran") if marks.exists() else 0

    def assert_denied(self, call, reason, deciding_text, *phrases):
        call.assert_refused(reason, 126, *phrases)
        assert (call["status"], call["rule"]) == ("denied", self.world.rule_of(deciding_text))
