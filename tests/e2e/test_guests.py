"""What `make test` leaves out of the guests is never a promise, nor what only a guest can show."""

import re
import subprocess
import sys

import pytest

from conftest import CHECKOUT
from guests import COSTLY, ON_OLD_KERNEL, promises

pytestmark = [pytest.mark.portable, pytest.mark.heavy]


def collected(guest, enforcer, *options):
    """Each test as (file, name, case)."""
    argv = [sys.executable, "-B", "-m", "pytest", "--collect-only", "--quiet", "tests/e2e"]
    argv += ["--guest", guest, "--enforcer", enforcer, *options]
    listing = subprocess.check_output(argv, cwd=CHECKOUT, text=True)
    return set(re.findall(r"(test_\w+)\.py::(\w+)(.*)", listing))


def names_in(tests):
    return {name for test in tests for name in test[:2]}


@pytest.fixture(scope="module")
def on_ebpf():
    return collected("new-kernel", "ebpf")


def test_every_case_of_every_promise_is_tried_on_ebpf(world, on_ebpf):
    named = promises()
    world.tool(network=["127.0.0.1:1"])
    assert set(named) == set(world.call("true")["protections"])
    for promise, names in named.items():
        assert names and set(names) <= names_in(on_ebpf), promise
    left_out = {name for _, name, _ in collected("everything", "ebpf") - on_ebpf}
    assert left_out == set(COSTLY)
    assert not left_out & {name for names in named.values() for name in names}


def test_each_text_that_keeps_a_costly_case_matches_one(on_ebpf):
    for costly, texts in COSTLY.items():
        cases = "".join(case for _, name, case in on_ebpf if name == costly)
        assert [text for text in texts if text not in cases] == []


@pytest.mark.parametrize("enforcer", ["ebpf", "landlock"])
def test_the_old_kernel_tries_every_promise_and_what_differs_there(enforcer):
    tried = names_in(collected("old-kernel", enforcer, "-m", "not parallel"))
    assert ON_OLD_KERNEL[enforcer] <= tried
    assert [promise for promise, names in promises().items() if not tried & set(names)] == []
    assert (
        enforcer == "ebpf"
        or {"test_enforcers", "test_a_populated_cgroup_is_left_as_it_is"} <= tried
    )
