"""Run a command as on a machine that allows less: `restricted.py RESTRICTION COMMAND...`.

Each restriction holds only for the command, in a private namespace or under a filter. The machine is unchanged.
"""

import errno
import os
import sys
from pathlib import Path

from psetkit.sandbox import linux, seccomp


def enter_private_namespaces():
    """New namespaces for users and mounts, in which root is still root and can become any user."""
    if os.geteuid():
        linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS)
        return
    entered, tell_entered = os.pipe()
    if (helper := os.fork()) == 0:  # Only a process outside can map more than one user.
        os.close(tell_entered)
        if os.read(entered, 1):
            for name in ("uid_map", "gid_map"):
                Path(f"/proc/{os.getppid()}/{name}").write_text("0 0 65536")
        os._exit(0)
    linux.call("unshare", linux.NEW_USERS)
    os.write(tell_entered, b"\0")
    os.waitpid(helper, 0)
    linux.unshare(linux.NEW_MOUNTS)


def no_user_namespaces():
    enter_private_namespaces()
    Path("/proc/sys/user/max_user_namespaces").write_text("0")  # Each user namespace has its own.


def masked_proc():
    """Cover a part of /proc, as containers do. The kernel then mounts no new one."""
    enter_private_namespaces()
    linux.bind("/dev/null", "/proc/cmdline")


def neither_tier():
    linux.forbid_new_privileges()
    rules = [
        seccomp.Rule("unshare", seccomp.refuse(errno.EPERM)),
        seccomp.Rule("landlock_create_ruleset", seccomp.refuse()),
    ]
    seccomp.install(seccomp.compile_filter(rules, otherwise=seccomp.ALLOW))


if __name__ == "__main__":
    {"no-user-namespaces": no_user_namespaces, "masked-proc": masked_proc, "neither-tier": neither_tier}[sys.argv[1]]()
    os.execvp(sys.argv[2], sys.argv[2:])
