"""Which tests each guest runs. `scripts/test` names one of SELECTIONS with --guest."""

import re
from pathlib import Path

SECURITY = Path(__file__).resolve().parents[2] / "docs/design/security.md"


def promises():
    """The tests that the security page names for each promise."""
    table = SECURITY.read_text().partition("## Promises and their tests")[2].partition("\n#")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)", table, re.M)
    return {promise: re.findall(r"`(test_\w+)`", rest) for promise, rest in rows}


PROMISED = {name for names in promises().values() for name in names}

# These start large programs, which takes an emulated CPU seconds each. `make test` runs all their
# cases natively, and in a guest those whose id holds one of these texts.
COSTLY = {
    "test_ordinary_work": ["python files", "node files", "git works", "sqlite", "curl", "devices"],
    "test_a_read_tool_queries_postgresql": [],
    "test_what_the_owner_has_set_is_protected_too": ["ln -s", "our hooks"],
    "test_every_committed_row_is_seen": ["live-file", "crashed-folder", "without_shm-file"],
    "test_ordinary_work_passes": ["**/.git/hooks"],
}

# Linux 6.1 has its own BPF verifier and LSM hooks. Its Landlock (ABI 2) does not see truncation,
# sockets or signals, and its pidfds cannot name a thread.
ON_OLD_KERNEL = {
    "ebpf": {"test_ebpf", "test_changing_needs_a_write_grant"},
    "landlock": {
        "test_files",
        "test_unseen_reads",
        "test_only_the_declared_port_is_reached",
        "test_only_a_declared_unix_socket_is_reached",
        "test_its_own_processes_talk_over_unix_sockets",
        "test_it_signals_only_its_own",
        "test_it_cannot_have_the_kernel_hang_up_on_its_callers_group",
        "test_the_result_and_the_doctor_name_each_mechanism",
    },
}


def has_only_portable_tests(path):
    """Told from the text, since a guest is slow to import a file."""
    text = path.read_text()
    is_portable = re.search(r"^pytestmark = .*\bportable\b", text, re.M)
    return bool(is_portable) and not PROMISED & set(re.findall(r"^def (\w+)", text, re.M))


def everything(items):
    """All that depends on the kernel or the enforcer, and each promise."""
    return [
        item
        for item in items
        if item.originalname in PROMISED or not item.get_closest_marker("portable")
    ]


def new_kernel(items):
    def is_cheap(item):
        return any(text in item.name for text in COSTLY.get(item.originalname, [""]))

    return list(filter(is_cheap, everything(items)))


def host_of(item):
    return getattr(item, "callspec", None) and item.callspec.params.get("host")


def old_kernel(items):
    """One case of each promise's tests, and on one host what ON_OLD_KERNEL names. On `landlock`
    also what needs cgroup controllers, which no other run of `make test` has there."""
    chosen, seen = [], set()
    for item in everything(items):
        enforcer, name = item.config.option.enforcer, item.originalname
        is_first = name in PROMISED and name not in seen
        is_named = bool({name, item.path.stem} & ON_OLD_KERNEL[enforcer])
        is_guests_own = item.path.stem == "test_enforcers" or "delegated" in item.fixturenames
        if (
            is_first
            or (is_named and host_of(item) in (None, "user"))
            or (is_guests_own and enforcer == "landlock")
        ):
            chosen.append(item)
        seen.add(name)
    return chosen


SELECTIONS = {"everything": everything, "new-kernel": new_kernel, "old-kernel": old_kernel}
