import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite(
    "aftermath", "apis", "world", "servers", "gates", "protocols", "journals"
)

from apis import Api  # noqa: E402
from gates import Gates  # noqa: E402
from guests import SELECTIONS, has_only_portable_tests  # noqa: E402
from hosts import DISTINCT, HOSTS, IN_GUEST, IS_ROOT  # noqa: E402
from protocols import MODERN, Mcp, Sidecar  # noqa: E402
from world import World, wait_until  # noqa: E402

CHECKOUT = Path(__file__).resolve().parents[2]

# A shell starts a background job with these ignored, and every tool would inherit that.
for number in signal.SIGINT, signal.SIGQUIT:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def pytest_addoption(parser):
    parser.addoption("--enforcer", default="landlock")
    parser.addoption("--launchers", default="build", help="the folder of reach and reach-exec")
    parser.addoption("--stress", action="store_true", help="faults at their full size")
    parser.addoption("--guest", choices=SELECTIONS, help="only the tests that this guest runs")
    parser.addoption("--may-lack", default=None, help="all that a test may be skipped for")


def pytest_generate_tests(metafunc):
    """A test runs on one host, or with the mark `hosts` on those that it names. The hooks need
    privilege, namespaces and a cgroup, which only one kind of host has."""
    mark = metafunc.definition.get_closest_marker("hosts")
    if mark and "host" in metafunc.fixturenames and metafunc.config.option.enforcer != "ebpf":
        metafunc.parametrize("host", mark.args or DISTINCT, indirect=True)


def pytest_ignore_collect(collection_path, config):
    if config.option.guest and collection_path.match("test_*.py"):
        return has_only_portable_tests(collection_path) or None


def pytest_collection_modifyitems(config, items):
    def applies(item):
        mark = item.get_closest_marker("enforcer")
        return not mark or config.option.enforcer in mark.args

    chosen = SELECTIONS.get(config.option.guest, list)(list(filter(applies, items)))
    config.hook.pytest_deselected(items=list(set(items) - set(chosen)))
    # The longest files start first, so that no worker is left alone with one at the end.
    items[:] = sorted(chosen, key=lambda item: not item.parent.get_closest_marker("heavy"))


@pytest.fixture(scope="session")
def require(pytestconfig):
    """Skips a test for what this machine lacks, and fails it where that was not expected."""
    allowed = pytestconfig.getoption("may_lack")

    def check(feature, is_present):
        if not is_present and allowed is not None and feature not in allowed.split(","):
            pytest.fail(f"this machine should have {feature}")
        if not is_present:
            pytest.skip(f"needs {feature}")

    return check


@pytest.fixture(scope="session")
def programs(pytestconfig):
    """Copies, since an ordinary user may not be able to reach the checkout."""
    with tempfile.TemporaryDirectory(prefix="reach-programs-") as name:
        folder = Path(name).resolve()
        for launcher in "reach", "reach-exec", "reach-monitor", "reach-guard", "reach-bridge":
            shutil.copy(CHECKOUT / pytestconfig.getoption("launchers") / launcher, folder)
        for helper in "attempt", "restrict", "rogue", "sabotage":
            shutil.copy(CHECKOUT / "build/tests" / helper, folder)
        for path in [folder, *folder.iterdir()]:
            path.chmod(0o755)
        yield folder


@pytest.fixture(scope="session")
def gives_namespaces(programs):
    trial = [programs / "attempt", "syscall", "mount", programs, "control"]
    return subprocess.run(trial, capture_output=True, text=True).stdout.strip() == "ok"


@pytest.fixture
def host(request, require, gives_namespaces):
    chosen = HOSTS[getattr(request, "param", "root" if IS_ROOT else "user")]
    require("root", IS_ROOT or not chosen.needs_root)
    require("namespaces", gives_namespaces or not chosen.has_namespaces)
    return chosen


@pytest.fixture
def world(host, programs, pytestconfig):
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="reach-test-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        made = World(Path(name).resolve(), host, programs, pytestconfig.getoption("enforcer"))
        yield made
        made.end()


@pytest.fixture(scope="session")
def postgres_server():
    from postgres import running_server  # which a guest would take long to import

    with running_server() as server:
        yield server


@pytest.fixture
def shop(postgres_server, world):
    """A database of the test's own, to which `t` is a read tool under the usual lists."""
    database = postgres_server.copy_of_shop()
    database.declare(world)
    yield database
    postgres_server.admin.query(f"drop database {database.name} with (force)")


@pytest.fixture(scope="session")
def authority():
    from web import new_authority

    with new_authority() as made:
        yield made


@pytest.fixture(scope="session")
def certificate(authority):
    return authority.issue()


@pytest.fixture
def api(world):
    """Over plain HTTP, which is quicker to start."""
    from web import recorder

    with recorder() as server:
        yield Api(world, server)


@pytest.fixture
def secure_api(world, authority, certificate):
    from web import recorder

    with recorder(certificate) as server:
        yield Api(world, server, authority.path)


@pytest.fixture
def gates(world):
    return Gates(world)


@pytest.fixture
def checkout(world):
    """What the examples and the demo need, as the host's user owns it."""
    copy = world.root / "checkout"
    for part in "manifests", "build/tools", "build/data":
        shutil.copytree(CHECKOUT / part, copy / part)
    (copy / "scripts").mkdir()
    shutil.copy(CHECKOUT / "scripts/demo", copy / "scripts")
    for launcher in "reach", "reach-exec", "reach-monitor", "reach-guard", "reach-bridge":
        shutil.copy(world.programs / launcher, copy / "build")
    for path in [copy, *copy.rglob("*")]:
        world.own(path)
    del world.env["REACH_MANIFEST"]
    world.cwd = copy
    return copy


@pytest.fixture
def delegated(world, require):
    """A cgroup as systemd delegates one. Controllers are a whole kernel's, so only in a guest."""
    require("guest", IN_GUEST)
    folder = Path("/sys/fs/cgroup") / world.root.name
    folder.mkdir()
    for path in [
        folder,
        *(folder / f"cgroup.{name}" for name in ["procs", "subtree_control", "threads"]),
    ]:
        world.own(path)
    yield folder
    world.end()
    for path, _, _ in os.walk(folder, topdown=False):
        wait_until(lambda: "populated 0" in Path(path, "cgroup.events").read_text())
        os.rmdir(path)


@pytest.fixture(params=["default", "pinned", "sdk"])
def drive(request, world):
    """Runs `reach mcp` under each of the official clients."""

    def run(*steps, flags=()):
        server = world.on_host(world.programs / "reach", "mcp", *flags)
        done = world.run(
            ["node", CHECKOUT / "build/clients/drive.js", request.param, json.dumps(steps), *server]
        )
        assert done.returncode == 0, done.stderr
        seen = json.loads(done.stdout)
        assert (seen.get("version") == MODERN) == (request.param == "pinned")
        return seen

    return run


@pytest.fixture(params=["own", "thin"])
def start(request, world):
    """Starts a server that makes its calls itself, or one that hands them to a sidecar."""

    def with_options(**options):
        if request.param == "thin":
            options["socket"] = Sidecar(world).path
        return Mcp(world, **options)

    return with_options
