"""The kinds of host that the suite runs on, made with tests/programs/restrict."""

import os
import pwd
from dataclasses import dataclass

IS_ROOT = os.geteuid() == 0
IN_GUEST = "REACH_TEST_GUEST" in os.environ
IS_FULL = "REACH_TEST_FULL" in os.environ  # as in `make test-full`
RACE_ROUNDS = 2000 if IN_GUEST else 100_000 if IS_FULL else 10_000
NOBODY = 65534


def uid_of(name, otherwise):
    return next((user.pw_uid for user in pwd.getpwall() if user.pw_name == name), otherwise)


SERVER_USER = uid_of("reach", 60901)
TOOLS_USER = uid_of("reach-tool", 60902)

AS_USER = f"--user {NOBODY}" if IS_ROOT else ""
NO_NAMESPACES = "--refuse namespaces --refuse unshare --lack clone3"
NO_CGROUPS = "--tmpfs /sys/fs/cgroup:ro"
REFUSED_BY_DOCKER = "mount umount2 setns pidfd_getfd kcmp bpf keyctl add_key io_uring_setup".split()


@dataclass(frozen=True)
class Host:
    options: str
    needs_root: bool = False
    has_namespaces: bool = True

    @property
    def uid(self):
        return NOBODY if "--user" in self.options else os.geteuid()


HOSTS = {
    "root": Host("", needs_root=True),
    "user": Host(AS_USER),
    # User namespaces refused outright, and refused after creation as on Ubuntu 24.04.
    "no_userns": Host(f"{AS_USER} {NO_NAMESPACES}", has_namespaces=False),
    "lame_userns": Host(f"{AS_USER} --refuse mount", has_namespaces=False),
    "docker": Host(
        f"{NO_CGROUPS} --docker {NO_NAMESPACES} --refuse " + " --refuse ".join(REFUSED_BY_DOCKER),
        needs_root=True,
        has_namespaces=False,
    ),
    "no_cgroup": Host(NO_CGROUPS, needs_root=True),
}

# These differ in mechanism. The other three differ only in how the launcher finds that out.
DISTINCT = ["root", "user", "docker"]
