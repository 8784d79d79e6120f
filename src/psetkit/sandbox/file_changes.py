"""Change a file's mode, times or length on a traced job's behalf, if the file is its own.

Checking the path and letting the call go on would not do: another thread could change the path in between.
"""

import errno
import os
import stat
from collections.abc import Callable

from psetkit.sandbox import linux
from psetkit.sandbox.ptrace import Call

_NO_FOLLOW = 0x100
_TWO_TIMES_BYTES = 32


def change_file(call: Call, outer: Callable[[str, str], str], may_change: Callable[[str], bool], largest: int) -> None:
    """Do what the call asks, or raise `OSError`. `outer` translates a path, and `largest` limits a file's length."""
    handle = _open_subject(call, outer)
    try:
        pinned, mode = f"/proc/self/fd/{handle}", os.fstat(handle).st_mode
        if not may_change(os.readlink(pinned)):
            raise OSError(errno.EPERM, "not the job's own file")
        if stat.S_ISLNK(mode):
            return  # A link's own times matter to nobody, and following it could lead out.
        if call.name == "utimensat":
            times = call.read(2, _TWO_TIMES_BYTES).ljust(_TWO_TIMES_BYTES) if call.arguments[2] else None
            linux.call("utimensat", linux.WORKING_FOLDER, pinned, times, 0)
        elif call.name == "truncate":
            if call.arguments[1] > largest:
                raise OSError(errno.EFBIG, "over the disk limit")
            os.truncate(pinned, call.arguments[1])
        else:
            wanted = call.integer(2 if call.name == "fchmodat" else 1) & 0o777
            # A folder stays open to its owner, since its files must still be counted.
            os.chmod(pinned, (wanted | stat.S_IRUSR | stat.S_IXUSR) if stat.S_ISDIR(mode) else wanted)
    finally:
        os.close(handle)


def _open_subject(call: Call, outer: Callable[[str, str], str]) -> int:
    """A handle on the file that the call names, which stays with that file whatever is renamed."""
    if call.name in ("chmod", "truncate"):
        folder, path = call.folder(), call.path(0)
    elif call.name == "fchmod" or (call.name == "utimensat" and not call.arguments[1]):
        return os.open(f"/proc/{call.thread}/fd/{call.integer(0)}", os.O_PATH)
    else:
        folder, path = call.folder(0), call.path(1)
    if path.startswith("/proc/self/"):  # The C library names an open file so.
        path = path.replace("self", str(call.thread), 1)
    follows = not (call.name == "utimensat" and call.integer(3) & _NO_FOLLOW)
    return os.open(os.path.join(folder, outer(path, folder)), os.O_PATH | (0 if follows else os.O_NOFOLLOW))
