"""The sidecar's systemd unit."""

import os
from pathlib import Path

import pytest

from hosts import TOOLS_USER
from pins import PINS, entries
from protocols import STRANGER
from world import Call, has_begun, wait_until

UNIT = Path(__file__).resolve().parents[2] / "packaging/reach.service"
DEVICE = "/dev/cpu_dma_latency"  # not among those that systemd leaves to every service

# In a guest, and even there in namespaces of its own, systemd runs the unit and nothing else.
BOOT = """
umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup
mount -t tmpfs none /run && mkdir -p /run/bin /var/lib /var/tmp
cp "$1"/reach* /run/bin && mount --bind "$2" /etc/reach
exec env -i container=test SYSTEMD_UNIT_PATH="$2" /lib/systemd/systemd --unit=reach.service
"""


def install(world, folder):
    command = f"{folder}/reach serve --enforcer {world.enforcer}"
    return world.file(
        "etc/reach.service", UNIT.read_text().replace("/usr/local/bin/reach serve", command)
    )


@pytest.mark.portable
def test_systemd_finds_no_fault_in_it(world):
    done = world.run(["systemd-analyze", "verify", "--man=no", install(world, world.programs)])
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_under_its_hardening_every_promise_holds_for_a_stranger(world, delegated):
    folder = install(world, "/run/bin").parent
    world.file("etc/sysinit.target", "[Unit]\nDefaultDependencies=no\n")
    tool = (
        f"{{name: t, sandbox: {{read: [{DEVICE}], private_tmp: true, limits: {{timeout: 10m}}}}}}"
    )
    os.chmod(DEVICE, 0o644)
    agent = f"{{name: a, uid: {STRANGER}, allow: [{{tool: t}}]}}"
    world.file("etc/sidecar.yaml", f"{{reach: {{tools: [{tool}]}}, agents: [{agent}]}}")
    Path("/etc/reach").mkdir(exist_ok=True)
    # The pins must outlive the PID namespace: Linux 6.1 can hang if they go while it ends.
    if not os.path.ismount("/sys/fs/bpf"):
        assert (
            world.run(["mount", "-t", "bpf", "-o", "mode=700", "none", "/sys/fs/bpf"]).returncode
            == 0
        )
    apart = ["unshare", "--pid", "--mount-proc", "--kill-child"]
    alone = [world.programs / "restrict", "--cgroup", delegated, "--", "unshare", "--cgroup"]
    holder = world.start([*apart, *alone, "sh", "-ec", BOOT, "sh", world.programs, folder])
    init = int(wait_until(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text))
    wait_until(Path(f"/proc/{init}/root/run/reach/reach.sock").exists)

    inside = ["nsenter", f"--target={init}", "--mount", "--pid", f"--setuid={STRANGER}"]
    client = ["/run/bin/reach-exec", "--socket=/run/reach/reach.sock", "--json", "--tool=t"]

    def call(*command):
        return Call(world.run([*inside, *client, "--", *command], env={}))

    first = call("sh", "-c", "touch /tmp/own && id -u")
    first.assert_clean(str(TOOLS_USER))
    assert first["enforcer"] == world.enforcer and "none" not in first["protections"].values()
    assert {first["protections"][name] for name in ("memory", "processes", "cpu")} == {"cgroup"}
    call("cat", "/etc/reach/reach.service").assert_violation("read", "/etc/reach/reach.service")
    call("touch", "/etc/reach/new").assert_violation("write", "/etc/reach/new")
    call("sh", "-c", f"true <{DEVICE}").assert_clean()

    def systemctl(*arguments):
        done = world.run(
            ["nsenter", f"--target={init}", "--mount", "--pid", "systemctl", *arguments]
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    # A container holds the socket's folder, and a crash leaves a slot that is still bound.
    sockets = os.open(f"/proc/{init}/root/run/reach", os.O_PATH)
    waiting = world.start([*inside, *client, "--", "sh", "-c", "read x; read x"], env={})
    os.write(waiting.stdin.fileno(), b"\n")
    wait_until(lambda: has_begun(waiting))
    systemctl("kill", "--signal=KILL", "reach")
    waiting.wait()
    wait_until(lambda: call("true").exit == 0)
    assert os.listdir(f"/proc/self/fd/{sockets}") == ["reach.sock"]
    os.close(sockets)
    if world.enforcer == "ebpf":
        wait_until(lambda: entries(next(PINS.iterdir())) == [])
    systemctl("reload", "reach")
    call("true").assert_clean()
