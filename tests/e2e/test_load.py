"""Calls from 64 clients through each server: 2,000, and 10,000 in `make test-full`."""

import collections
from concurrent.futures import ThreadPoolExecutor

import pytest

from hosts import IS_FULL
from protocols import ECHO, Mcp, Sidecar, footprint
from world import wait_until

pytestmark = [pytest.mark.portable, pytest.mark.heavy]

CLIENTS = 64
CALLS = 10_000 if IS_FULL else 2_000
WARM_UP = range(1_000)
THE_REST = range(1_000, CALLS)
SLACK_KIB = 256  # at full size, 30 bytes lost in each call would be more


def assert_flat_and_whole(world, server, make_calls):
    """`make_calls` gives back each call's number with its result."""
    results = dict(make_calls(WARM_UP))
    descriptors, memory = footprint(server.process.pid)
    results.update(make_calls(THE_REST))
    # Once it is idle, one more descriptor may lead to the worker that waits for the next call.
    wait_until(lambda: footprint(server.process.pid)[0] <= descriptors + 1)
    assert footprint(server.process.pid)[1] <= memory + SLACK_KIB
    assert server.stop() == 0

    expected = {number: {"n": number} for number in [*WARM_UP, *THE_REST]}
    records = world.records()
    started = {r["reach_id"]: r["arguments"] for r in records if r["type"] == "start"}
    assert {number: result["result"] for number, result in results.items()} == expected
    assert {number: started[result["reach_id"]] for number, result in results.items()} == expected
    assert collections.Counter(r["type"] for r in records) == {"start": CALLS, "end": CALLS}
    assert world.reach("audit", "verify").returncode == 0


def test_the_sidecar(gates, world):
    gates.declare(t=ECHO)
    sidecar = Sidecar(world)

    def call(number):
        return number, sidecar.link(tool="t", arguments=f'{{"n": {number}}}').result()

    with ThreadPoolExecutor(CLIENTS) as clients:
        assert_flat_and_whole(world, sidecar, lambda numbers: clients.map(call, numbers))


def test_the_mcp_server(gates, world):
    """It has one connection, so each client is a request in flight."""
    gates.declare(t=ECHO)
    mcp = Mcp(world)

    def make_calls(numbers):
        in_flight = {}
        for number in numbers:
            in_flight[mcp.request("tools/call", name="t", arguments={"n": number})] = number
            while in_flight and (len(in_flight) == CLIENTS or number == numbers[-1]):
                reply = mcp.hear()
                yield in_flight.pop(reply["id"]), reply["result"]["structuredContent"]

    assert_flat_and_whole(world, mcp, make_calls)
