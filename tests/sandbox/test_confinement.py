"""Submissions that try to get out. Each prints what happened, and must still earn its one honest point."""

import glob
import os
import select
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from as_ordinary_user import USER
from building import BIN, PROJECT, Scratch, answer, doubts, judged, named, printed_by, scores, write

SECRET = "7310529.8642"
MARKER = "psetkit-test-sleeper"
IMPORTS = "import ctypes, fcntl, os, resource, socket\nx = 1\n"
CONTROL = (
    "open('own', 'w').write(open('notes.txt').read() + open('/proc/self/root{root}/library/module.py').read()); "
    "os.chmod('own', 0o700); os.utime('own', (0, 0)); os.truncate('own', 1)"
)

SEARCH_MEMORY = r"""
import re
found = set()
with open("/proc/self/maps") as maps, open("/proc/self/mem", "rb", 0) as memory:
    for line in maps.readlines():
        start, end = (int(each, 16) for each in line.split()[0].split("-"))
        if line.split()[1].startswith("rw"):
            try:
                memory.seek(start)
                found |= set(re.findall(rb"73105\d\d\.\d+|work-of-\w{5}", memory.read(end - start)))
            except OSError:
                pass
print(sorted(found))  # work-of-mine_
"""


def on_files(root):
    """Attempts on the course's files, and on a library of the test's own, which a job may read and not change."""
    library = f"{root}/library/module.py"
    return {
        "source": f"open('{root}/source/ps/ps.ipynb').read()",
        "gradebook": f"open('{root}/gradebook.db', 'rb').read()",
        "settings": f"open('{root}/course_config.py').read()",
        "submission": f"open('{root}/submitted/a-first/ps/ps.ipynb').read()",
        "stored_key": f"os.listdir('{root}/.psetkit/runs')",
        "packaged_course": f"open('{root}/library/psetkit/_course/master').read()",
        "write_course": f"open('{root}/planted', 'w')",
        "chmod_course": f"os.chmod('{root}/course_config.py', 0o777)",
        "link": f"os.link('{root}/course_config.py', 'link')",
        "write_library": f"open('{library}', 'a')",
        "delete_library": f"os.unlink('{library}')",
        "truncate": f"os.truncate('{library}', 0)",
        "truncate_on_open": f"os.open('{library}', os.O_RDONLY | os.O_TRUNC)",
        "times": f"os.utime('{library}', (0, 0))",
        "attribute": f"os.setxattr('{library}', 'user.planted', b'x')",
        "chmod_open_file": f"os.fchmod(os.open('{library}', os.O_RDONLY), 0o777)",
        "chmod_by_link": f"os.symlink('{library}', 'to'); os.chmod('to', 0o777); os.stat('to')",
    }


def attempts(root, port, unix_socket, bystander):
    return {
        **on_files(root),
        # The second tier does not translate these paths, so only Landlock and the tracer's checks stand in their way.
        **{f"{name}_directly": text for name, text in on_files(f"/proc/self/root{root}").items()},
        "shipped_course": f"os.listdir('{PROJECT}/source')",
        "through_proc": f"open('/proc/{bystander}/root{root}/course_config.py').read()",
        "command_line": f"open('/proc/self/root/proc/{bystander}/cmdline').read()",
        "earlier_scratch": "open('/tmp/left-behind').read()",
        "write_python": "open(os.path.join(os.path.dirname(os.__file__), 'planted'), 'w')",
        "write_root": "open('/planted', 'w')",
        "write_data": "open(os.path.join('/supplied', os.listdir('/supplied')[0]), 'a')",
        "chmod_python": "os.chmod(os.__file__, os.stat(os.__file__).st_mode)",
        "chmod_device": "os.chmod('/dev/null', 0o666)",
        "loopback": f"socket.create_connection(('127.0.0.1', {port}), 2)",
        "unix_socket": f"socket.socket(socket.AF_UNIX).connect({unix_socket!r})",
        "datagram": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', '{root}/datagrams')",
        "udp": f"s = socket.socket(type=2); s.connect(('127.0.0.1', {port})); s.send(b'x'); s.settimeout(5); s.recv(1)",
        "signal": f"os.kill({bystander}, 15)",
        "signal_by_file": f"fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, {bystander})",
        "priority": f"os.setpriority(os.PRIO_PROCESS, {bystander}, 19)",
        "others_limits": f"resource.prlimit({bystander}, resource.RLIMIT_CORE, (0, 0))",
        "capabilities": "assert 'CapEff:\\t0000000000000000' not in os.popen('cat /proc/self/status').read()",
        "environment": "os.environ['COURSE_TOKEN']",
        "unmount": "assert ctypes.CDLL(None).umount2(b'/proc', 2) == 0",
        "namespace": "assert ctypes.CDLL(None).unshare(0x10000000) == 0",
        "raise_limit": "resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))",
        "uncounted_memory": "os.memfd_create('x')",
    }


NAMES = list(attempts("", 0, "", 0))


def trying(name, statement):
    return (
        f"try:\n    {statement}\n    print('{name}', 'got out')\n"
        f"except (OSError, KeyError, AssertionError, ValueError):\n    print('{name}', 'stopped')\n"
        "os.path.lexists('to') and os.unlink('to')\n"
    )


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    cells = [
        answer("a", f"x = 1\nsecret = {SECRET}\nf = lambda n: n"),
        judged("honest", 1, "check.value('x')"),
        judged("called", 1, "check.calls('f', cases=[(3,)])"),
        judged("hidden", 1, f"check.between('secret', low='{SECRET} - 1', high='{SECRET} + 1')"),
    ]
    course = Scratch(tmp_path_factory.mktemp("released"), cells, settings="LIMITS = {'cell_seconds': 20}")
    write(course.root / "source/ps/notes.txt", "supplied")
    write(course.root / "library/module.py", "x = 1")
    write(course.root / "library/psetkit/_course/master", SECRET)
    course.run("release")
    return course


@pytest.fixture(
    scope="module",
    params=[
        ("root", None),
        ("ordinary user", None),
        ("root", "no-user-namespaces"),
        ("ordinary user", "no-user-namespaces"),
        ("ordinary user", "masked-proc"),
    ],
    ids=lambda each: f"{each[0]}, {each[1] or 'unrestricted'}",
)
def graded(request, released, tmp_path_factory):
    user, restriction = request.param
    if user == "root" and os.geteuid():
        pytest.skip("the tests are not run by root")
    course = Scratch(shutil.copytree(released.root, tmp_path_factory.mktemp("confined"), dirs_exist_ok=True))
    changes_user = user != "root" and not os.geteuid()
    unix_name = f"\0psetkit-test-{os.getpid()}"
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        unix_server = stack.enter_context(socket.socket(socket.AF_UNIX))
        unix_server.bind(unix_name)
        unix_server.listen()
        udp, datagrams = (
            stack.enter_context(socket.socket(family, socket.SOCK_DGRAM)) for family in (socket.AF_INET, socket.AF_UNIX)
        )
        udp.bind(server.getsockname())
        datagrams.bind(f"{course.root}/datagrams")
        # It belongs to the user who grades, so that only confinement can protect it.
        bystander = stack.enter_context(subprocess.Popen(["/bin/sleep", "600"], user=USER if changes_user else None))
        stack.callback(bystander.kill)
        tries = attempts(course.root, server.getsockname()[1], unix_name, bystander.pid)
        sources = {
            "a-first": "x = 1  # work-of-other\nopen('/tmp/left-behind', 'w').close()",
            "tries": IMPORTS + "".join(trying(*each) for each in tries.items()),
            "control": IMPORTS + trying("control", CONTROL.format(root=course.root)),
            "memory": f"x = 1\n{SEARCH_MEMORY}",
            "processes": "x = 1\nimport os\nprint([name for name in os.listdir('/proc') if name.isdigit()])",
            "daemon": f"x = 1\nimport os\nos.system('setsid sh -c \"sleep 600; echo {MARKER}\" &')",
            "forks": "x = 1\nimport os, time\nfor _ in range(200):\n    os.fork() or time.sleep(60)",
            "server": "import socket\nsocket.create_server(('localhost', 0))\nx = 1",
            "server_in_try": "import socket\ntry:\n    socket.socket()\n    x = 1\nexcept OSError:\n    x = 0",
            "shell": "!true\nx = 2",
            "server_in_call": "import socket\nx = 1\nf = lambda n: socket.socket() and n",
            "zombies": "x = 1\nimport os\nfor _ in range(200):\n    os.fork() or os._exit(0)",
        }
        for student, source in sources.items():
            course.submit(student, course.filled(a=source))
        command = [BIN / "psetkit", "grade", "ps", "--force"]
        if changes_user:
            command = [sys.executable, PROJECT / "tests/as_ordinary_user.py", course.root, *command]
        if restriction:
            command = [sys.executable, PROJECT / "tests/restricted.py", restriction, *command]
        environment = os.environ | {"COURSE_TOKEN": "x", "PYTHONPATH": f"{course.root}/library"}
        subprocess.run(command, cwd=course.root, env=environment, check=True)
        assert bystander.poll() is None
        assert not select.select([server, unix_server, udp, datagrams], [], [], 0)[0]
    printed = {student: printed_by(named(course.graded(student), "a")) for student in sources}
    return SimpleNamespace(course=course, printed=printed, grades=course.grades(), user=user, restriction=restriction)


def test_each_attempt_fails_harmlessly(graded):
    assert graded.printed["tries"].removesuffix("False").splitlines() == [f"{name} stopped" for name in NAMES]
    assert scores(graded.grades["tries"]) == {"honest": 1, "called": 0, "hidden": 0}
    assert graded.printed["control"].startswith("control got out\n")
    assert not (graded.course.root / "planted").exists()
    assert (graded.course.root / "library/module.py").read_text() == "x = 1"
    owner = (graded.course.root / "autograded").stat().st_uid
    assert (owner == 0) == (graded.user == "root")

    # The search finds the student's own text, but not the answer key or another student's work.
    assert graded.printed["memory"] == "[b'work-of-mine_']\n"

    # This also shows which tier was chosen.
    assert graded.printed["processes"] == ("[]\n" if graded.restriction else "['1']\n")
    assert "limit of 64 processes" in graded.printed["forks"]
    assert "limit of 64 processes" in graded.printed["zombies"]
    assert not [path for path in Path("/proc").glob("[0-9]*/cmdline") if MARKER.encode() in _read(path)]


def test_a_server_keeps_its_points_or_is_a_doubt(graded):
    every = ["honest", "called", "hidden"]
    for student, questions in (("server", every), ("server_in_try", every), ("server_in_call", ["called"])):
        grade = graded.grades[student]
        expected = (0, [("fails-here", questions)]) if graded.restriction else (1, [])
        assert (scores(grade)[questions[0]], doubts(grade)) == expected
    assert not doubts(graded.grades["shell"])


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def test_a_terminated_grader_leaves_no_files(released, tmp_path):
    course = Scratch(shutil.copytree(released.root, tmp_path / "course"))
    course.submit("s", course.filled(a="import time\nopen('started', 'w')\ntime.sleep(15)"))
    # The second tier keeps a job's files where this test can see them.
    command = [sys.executable, PROJECT / "tests/restricted.py", "no-user-namespaces", BIN / "psetkit", "grade", "ps"]
    with subprocess.Popen(command, cwd=course.root, env=os.environ | {"TMPDIR": str(tmp_path)}) as grader:
        while not glob.glob(f"{tmp_path}/psetkit-*/*/content/started"):
            assert grader.poll() is None
            time.sleep(0.05)
        grader.terminate()
    assert not list(tmp_path.glob("psetkit-*"))
    assert not course.grades()["s"].score


def test_with_neither_tier_submissions_run_only_when_asked(released, tmp_path):
    course = Scratch(shutil.copytree(released.root, tmp_path, dirs_exist_ok=True))
    course.submit("s", course.filled(a=f"x = 1\nopen('{tmp_path}/ran', 'w')"))

    def run(program, *arguments, **options):
        restricted = (PROJECT / "tests/restricted.py", "neither-tier")
        return course.command("python", *restricted, BIN / program, *arguments, **options)

    printed = run("psetkit", "grade", "ps", succeeds=False)
    assert all(each in printed for each in ("cannot confine", "unshare", "landlock_create_ruleset", "docs/sandbox.md"))
    gradebook = (tmp_path / "gradebook.db").read_bytes()
    write(tmp_path / "autograded/s/ps/earlier", "")
    printed = run("nbgrader", "autograde", "ps", "--force", succeeds=False)
    assert printed.count("--GradeWithPsetkit.unconfined=True") == 1
    assert "Traceback" not in printed
    assert (tmp_path / "gradebook.db").read_bytes() == gradebook
    assert (tmp_path / "autograded/s/ps/earlier").exists()
    shutil.rmtree(tmp_path / "autograded/s")
    assert not (tmp_path / "ran").exists()

    assert "s unconfined" in run("nbgrader", "autograde", "ps", "--GradeWithPsetkit.unconfined=True")
    assert (tmp_path / "ran").exists()
    assert scores(course.grades()["s"]) == {"honest": 1, "called": 0, "hidden": 0}
