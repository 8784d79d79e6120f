"""The system calls that the second tier allows, and those that it hands to the tracer. Any other fails."""

import errno

from psetkit.sandbox.seccomp import ALLOW, TRACE, Argument, Rule, refuse

PATH_ARGUMENTS = {
    name: places
    for names, places in {
        "open creat stat lstat access readlink statfs chdir execve mkdir rmdir unlink mknod": (0,),
        "openat newfstatat statx faccessat faccessat2 readlinkat execveat mkdirat unlinkat mknodat": (1,),
        "rename link symlink": (0, 1),
        "renameat renameat2 linkat": (1, 3),
        "symlinkat": (0, 2),
    }.items()
    for name in names.split()
}
"""Calls that Landlock governs, or that only look, with the places of their paths."""
LOOKS = ("stat", "lstat", "newfstatat", "statx", "access", "faccessat", "faccessat2", "readlink", "readlinkat")
"""Those of them that only look."""
CHANGES = ("chmod", "fchmod", "fchmodat", "utimensat", "truncate")
"""Calls that change a file, and that Landlock does not govern on every kernel."""
SIGNALS = ("kill", "tkill", "tgkill")
FORKS = ("clone", "fork", "vfork")
SOCKETS = ("socket", "socketpair", "bind", "connect")
"""Calls that the tracer always refuses, and reports."""

_ON_OPEN_FILES = """
    read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek close close_range dup dup2 dup3
    fstat fstatfs getdents getdents64 fchdir fsync fdatasync ftruncate flock fadvise64 sendfile copy_file_range splice
    pipe pipe2 poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
    eventfd eventfd2 sendto recvfrom sendmsg recvmsg shutdown getsockname getpeername getsockopt setsockopt
"""
_ON_OWN_MEMORY = "brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier mbind get_mempolicy"
_ON_ITSELF = """
    futex set_robust_list set_tid_address rseq arch_prctl exit exit_group wait4 waitid restart_syscall umask
    rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigsuspend rt_sigtimedwait sigaltstack signalfd4 pause
    setsid setpgid setuid setgid setresuid setresgid setrlimit sched_yield nanosleep clock_nanosleep alarm
    getitimer setitimer timer_create timer_settime timer_gettime timer_delete
    timerfd_create timerfd_settime timerfd_gettime
"""
_QUESTIONS = """
    getpid getppid gettid getuid geteuid getgid getegid getresuid getresgid getgroups getpgrp getpgid getsid
    getrlimit getrusage getpriority getrandom getcpu times time gettimeofday clock_gettime clock_getres uname sysinfo
    sched_getaffinity sched_getparam sched_getscheduler sched_get_priority_max sched_get_priority_min
"""
_ATTRIBUTES = """
    getxattr lgetxattr fgetxattr listxattr llistxattr flistxattr
    setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
"""

_EMPTY_PATH = 0x1000
_NEW_NAMESPACE_OR_UNTRACED = 0x7E020000 | 0x00800000
_UNIX, _STREAM, _SOCKET_KIND = 1, 1, 0xF
# Duplicate, flags, locks and pipe sizes. Not owners or leases, through which a file can signal or block others.
_FILE_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 36, 37, 38, 1030, 1031, 1032)
# Bytes waiting, non-blocking, and close-on-exec.
_DEVICE_COMMANDS = (0x541B, 0x5421, 0x5450, 0x5451)
# The signal at a parent's death, and a thread's name. Not another filter, which could overrule the tracer.
_PROCESS_COMMANDS = (1, 2, 15, 16)

FILTER = (
    Rule(_ON_OPEN_FILES + _ON_OWN_MEMORY + _ON_ITSELF + _QUESTIONS, ALLOW),
    # Some C libraries make every `fstat` in this way, and there is no path to translate.
    Rule("newfstatat", ALLOW, (Argument(3, (_EMPTY_PATH,)),)),
    Rule("clone", TRACE, (Argument(0, (0,), _NEW_NAMESPACE_OR_UNTRACED),)),
    Rule("clone", refuse(errno.EPERM)),
    Rule(" ".join([*PATH_ARGUMENTS, *CHANGES, *SIGNALS, *FORKS, "getcwd"]), TRACE),
    Rule("fcntl", ALLOW, (Argument(1, _FILE_COMMANDS),)),
    Rule("ioctl", ALLOW, (Argument(1, _DEVICE_COMMANDS),)),
    Rule("ioctl", refuse(errno.ENOTTY)),
    Rule("prctl", ALLOW, (Argument(0, _PROCESS_COMMANDS),)),
    Rule("fcntl prctl", refuse(errno.EINVAL)),
    # Process 0 is the caller.
    Rule("prlimit64 sched_setaffinity", ALLOW, (Argument(0, (0,)),)),
    Rule("setpriority", ALLOW, (Argument(0, (0,)), Argument(1, (0,)))),
    # This kind reaches nothing without `bind` or `connect`. A datagram or TCP socket could send to any address.
    Rule("socket socketpair", ALLOW, (Argument(0, (_UNIX,)), Argument(1, (_STREAM,), _SOCKET_KIND))),
    Rule(" ".join(SOCKETS), TRACE),
    # These seem to succeed and do nothing, since tar, run as root, fails if it cannot set owners.
    Rule("chown fchown lchown fchownat", refuse(0)),
    Rule("prlimit64 sched_setaffinity setpriority", refuse(errno.EPERM)),
    Rule(_ATTRIBUTES + "fallocate", refuse(errno.EOPNOTSUPP)),
)
