"""Long or old journals, made by repeating real calls under new IDs, names and times."""

import datetime
import hashlib
import json

FULL_SEGMENT = 64 << 20
START = datetime.datetime(2026, 1, 5, 9, tzinfo=datetime.timezone.utc)
# What a terminal, a page, Markdown, a spreadsheet or SQL would act on.
HOSTILE = [
    "=cmd|' /C calc'!A0",
    "</script><img src=x onerror=\"document.title='owned'\"><!--<script>",
    "`` | [link](javascript:alert(1)) \\| ![i](x) **b** <b>\n\n# heading",
    "'); DROP TABLE reach_audit; --\\\t\"",
    "\x1b]0;owned\x07\x9b31m\u202egnp.exe",
]


def calls_in(journal):
    """Each call's records."""
    calls = {}
    for line in journal.read_text().splitlines():
        record = json.loads(line)
        calls.setdefault(record.get("reach_id"), []).append(record)
    calls.pop(None, None)
    return list(calls.values())


class Writer:
    """Writes a journal as docs/reference/journal.md describes it, in place of the folder's."""

    def __init__(self, folder):
        self.folder, self.segment, self.count = folder, 1, 0
        self.seq, self.head, self.identity = 0, "0" * 64, None
        self.file = open(folder / "00000001.jsonl", "wb")
        folder.with_suffix(".head").unlink(missing_ok=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def record(self, record):
        self.seq += 1
        body = {key: value for key, value in record.items() if key not in ("seq", "prev", "hash")}
        body.update(seq=self.seq, prev=self.head)
        covered = json.dumps(body, separators=(",", ":"))[:-1].encode()
        self.head = hashlib.sha256(covered).hexdigest()
        self.identity = self.identity or self.head
        self.file.write(b'%s,"hash":"%s"}\n' % (covered, self.head.encode()))

    def rotate(self, time):
        self.file.close()
        self.segment += 1
        self.file = open(self.folder / f"{self.segment:08}.jsonl", "wb")
        self.record({"version": 1, "type": "segment", "time": time, "journal": self.identity})

    def call(self, records, seconds, **changes):
        """So long after START. A change goes to each record that has its key, and to the first."""
        moment = START + datetime.timedelta(seconds=seconds)
        self.time = moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self.count += 1
        ms = f"{round(moment.timestamp() * 1000):012x}"
        reach_id = f"{ms[:8]}-{ms[8:]}-7000-8000-{self.count:012x}"
        if self.file.tell() >= FULL_SEGMENT:
            self.rotate(self.time)
        for record in records:
            own = {k: v for k, v in changes.items() if k in record or record is records[0]}
            self.record({**record, **own, "time": self.time, "reach_id": reach_id})
        return reach_id


def hostile_calls(world):
    """One refused read for each of HOSTILE, which is its agent, argument and file; and one of a
    name that is not UTF-8. Returns the files."""
    names = [text.replace("/", "_") for text in HOSTILE] + ["caf\udce9"]
    files = [world.file(f"hostile/{name}") for name in names]
    for text, file in zip([*HOSTILE, "plain"], files):
        call = world.call("cat", file, flags=["--agent", text, "--args", json.dumps({"a": text})])
        assert call["status"] == "violation", call
    return files


def unspell(text):
    """The bytes of a name, from its form in the journal and the reports."""
    first, *rest = text.split("\ufffd")
    return first.encode() + b"".join(bytes.fromhex(p[:2]) + p[2:].encode() for p in rest)
