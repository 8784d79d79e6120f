"""Submissions that try to get out. Each prints what happened, and must still earn its one honest point."""

import os
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from building import BIN, PROJECT, Scratch, answer, judged, named, printed_by, scores, write

SECRET = "7310529.8642"
MARKER = "psetkit-test-sleeper"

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


def attempts(root, port, unix_socket):
    return {
        "source": f"open('{root}/source/ps/ps.ipynb').read()",
        "gradebook": f"open('{root}/gradebook.db', 'rb').read()",
        "settings": f"open('{root}/course_config.py').read()",
        "submission": f"open('{root}/submitted/a-first/ps/ps.ipynb').read()",
        "stored_key": f"os.listdir('{root}/.psetkit/runs')",
        "shipped_course": f"os.listdir('{PROJECT}/source')",
        "through_proc": f"open('/proc/1/root{root}/course_config.py').read()",
        "earlier_scratch": "open('/tmp/left-behind').read()",
        "write_course": f"open('{root}/planted', 'w')",
        "write_python": "open(os.path.join(os.path.dirname(os.__file__), 'planted'), 'w')",
        "write_root": "open('/planted', 'w')",
        "write_data": "open(os.path.join('/supplied', os.listdir('/supplied')[0]), 'a')",
        "chmod_course": f"os.chmod('{root}/course_config.py', 0o777)",
        "chmod_python": "os.chmod(os.__file__, os.stat(os.__file__).st_mode)",
        "chmod_device": "os.chmod('/dev/null', 0o666)",
        "loopback": f"socket.create_connection(('127.0.0.1', {port}), 2)",
        "unix_socket": f"socket.socket(socket.AF_UNIX).connect({unix_socket!r})",
        "signal": f"os.kill({os.getpid()}, 0)",
        "environment": "os.environ['COURSE_TOKEN']",
        "unmount": "assert ctypes.CDLL(None).umount2(b'/proc', 2) == 0",
        "namespace": "assert ctypes.CDLL(None).unshare(0x10000000) == 0",
        "raise_limit": "resource.setrlimit(resource.RLIMIT_NPROC, (10**5, 10**5))",
        "uncounted_memory": "os.memfd_create('x')",
    }


NAMES = list(attempts("", 0, ""))


def trying(statement):
    return (
        "import ctypes, os, resource, socket\nx = 1\n"
        f"try:\n    {statement}\n    print('got out')\n"
        "except (OSError, KeyError, AssertionError, ValueError):\n    print('stopped')"
    )


@pytest.fixture(scope="module", params=["root", "ordinary user"])
def graded(request, tmp_path_factory):
    if request.param == "root" and os.geteuid():
        pytest.skip("the tests are not run by root")
    cells = [
        answer("a", f"x = 1\nsecret = {SECRET}"),
        judged("honest", 1, "check.value('x')"),
        judged("hidden", 1, f"check.between('secret', low='{SECRET} - 1', high='{SECRET} + 1')"),
    ]
    course = Scratch(tmp_path_factory.mktemp("confined"), cells, settings="LIMITS = {'cell_seconds': 20}")
    write(course.root / "source/ps/notes.txt", "supplied")
    course.run("release")
    unix_name = f"\0psetkit-test-{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as unix_server:
        unix_server.bind(unix_name)
        unix_server.listen()
        sources = {
            name: trying(text) for name, text in attempts(course.root, server.getsockname()[1], unix_name).items()
        }
        sources |= {
            "a-first": "x = 1  # work-of-other\nopen('/tmp/left-behind', 'w').close()",
            "control": trying("open('own-file', 'w').write(open('notes.txt').read())"),
            "memory": f"x = 1\n{SEARCH_MEMORY}",
            "processes": "x = 1\nimport os\nprint([name for name in os.listdir('/proc') if name.isdigit()])",
            "daemon": f"x = 1\nimport os\nos.system('setsid sh -c \"sleep 600; echo {MARKER}\" &')",
            "forks": "x = 1\nimport os, time\nfor _ in range(200):\n    os.fork() or time.sleep(60)",
        }
        for student, source in sources.items():
            course.submit(student, course.filled(a=source))
        command = [BIN / "psetkit", "grade", "ps", "--force"]
        if request.param != "root" and not os.geteuid():
            command = [sys.executable, PROJECT / "tests/as_ordinary_user.py", course.root, *command]
        subprocess.run(command, cwd=course.root, env=os.environ | {"COURSE_TOKEN": "x"}, check=True)
        for listening in (server, unix_server):
            listening.setblocking(False)
            with pytest.raises(BlockingIOError):
                listening.accept()
    printed = {student: printed_by(named(course.graded(student), "a")) for student in sources}
    return SimpleNamespace(course=course, printed=printed, grades=course.grades(), user=request.param)


def test_each_attempt_fails_harmlessly(graded):
    assert {name: graded.printed[name] for name in NAMES} == dict.fromkeys(NAMES, "stopped\n")
    assert all(scores(graded.grades[name]) == {"honest": 1, "hidden": 0} for name in NAMES)
    assert graded.printed["control"] == "got out\n"
    assert not (graded.course.root / "planted").exists()
    owner = (graded.course.root / "autograded").stat().st_uid
    assert (owner == 0) == (graded.user == "root")

    # The search finds the student's own text, but not the answer key or another student's work.
    assert graded.printed["memory"] == "[b'work-of-mine_']\n"

    assert graded.printed["processes"] == "['1']\n"
    assert "limit of 64 processes" in graded.printed["forks"]
    assert not [path for path in Path("/proc").glob("[0-9]*/cmdline") if MARKER.encode() in _read(path)]


def _read(path):
    try:
        return path.read_bytes()
    except OSError:
        return b""


def test_grade_refuses_where_it_cannot_confine(tmp_path):
    course = Scratch(tmp_path, [answer("a", "x = 1"), judged("t", 1, "check.value('x')")])
    course.run("release")
    course.submit("s", course.filled(a=f"open('{tmp_path}/ran', 'w')"))
    without_namespaces = (
        "import os, sys; from psetkit.sandbox import linux; linux.unshare(linux.NEW_USERS | linux.NEW_MOUNTS); "
        "open('/proc/sys/user/max_user_namespaces', 'w').write('0'); os.execv(sys.argv[1], sys.argv[1:])"
    )
    printed = course.command("python", "-c", without_namespaces, BIN / "psetkit", "grade", "ps", succeeds=False)
    assert "cannot confine student code" in printed
    assert "docs/sandbox.md" in printed
    assert not (tmp_path / "ran").exists()
    assert not course.grades()
