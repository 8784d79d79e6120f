"""Run a command as an ordinary user, from root: `as_ordinary_user.py COURSE COMMAND...`.

Python and the course may lie in folders that only root can enter. In a private mount namespace, each such
folder is replaced by an open one that holds just what the command needs. The machine itself is unchanged.
"""

import os
import sys
from pathlib import Path

from psetkit.sandbox import linux
from psetkit.sandbox.environments.store import store_folder

USER = 4321


def main():
    course, command = Path(sys.argv[1]), sys.argv[2:]
    for path in (course, *course.rglob("*")):
        os.lchown(path, USER, USER)
    linux.unshare(linux.NEW_MOUNTS)
    pythons = [Path(sys.prefix), Path(sys.base_prefix)]
    for built in store_folder().glob("[!.]*/bin/python"):
        pythons += [built.parents[1], built.resolve().parents[1]] if built.exists() else []
    needed = sorted({path.resolve() for path in (course, Path(__file__).parents[1], *pythons)})
    handles = {path: os.open(path, os.O_PATH) for path in needed}
    for path, handle in handles.items():
        if closed := [folder for folder in path.parents if folder.exists() and not folder.stat().st_mode & 0o001]:
            linux.mount_memory(str(closed[-1]))
        if not path.exists():
            linux.bind(f"/proc/self/fd/{handle}", str(path))
    os.chdir(course)
    os.setgroups([])
    os.setgid(USER)
    os.setuid(USER)
    os.execve(command[0], command, os.environ | {"HOME": str(course)})


if __name__ == "__main__":
    main()
