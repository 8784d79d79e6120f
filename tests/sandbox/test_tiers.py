"""The same cells give the same results in both tiers."""

import os
import sys
from pathlib import Path

import pytest
from tiers import backend_of, cells

from psetkit.sandbox.backend import GraderFailed

IMPORTS = "import asyncio, mmap, multiprocessing, os, pathlib, shutil, signal, socket, sqlite3, subprocess, time"

TRUE = {
    "colab_path": "open('/content/drive/My Drive/d.csv').read() == open('d.csv').read() == 'data'",
    "working_folder": "os.chdir('/content/drive')\nos.getcwd() == '/content/drive'",
    "changes_folder": "%cd /content/drive\nos.path.isdir('My Drive')",
    "shell": "lines = !cd /tmp && cat /content/d.csv > copy && mv copy ~ && cat ~/copy\nlines == ['data']",
    "compiled_code": "sqlite3.connect('/content/x.db').execute('create table t(a)')\n'x.db' in os.listdir()",
    "script": "open('s', 'w').write('#!/bin/sh\\nexit 7')\n!chmod +x s\nsubprocess.call('/content/s') == 7",
    "copy": "os.utime('d.csv', (5, 5))\nos.stat(shutil.copy2('d.csv', '/tmp')).st_mtime == 5",
    "archive": "os.system('tar cf /tmp/t.tar d.csv && tar xf /tmp/t.tar -C /dev/shm') == 0",
    "rename": "os.rename('/content/d.csv', '/content/drive/e.csv')\nos.path.isfile('drive/e.csv')",
    "link": "os.symlink('/content/d.csv', '/tmp/to')\nopen('/tmp/to').read() == 'data'",
    "resolves_link": "os.symlink('/content/d.csv', 'to')\npathlib.Path('to').resolve().parent == pathlib.Path.cwd()",
    "resolves_colab_path": "lines = !realpath drive/*/d.csv; readlink drive/*/d.csv\nlines == ['/content/d.csv'] * 2",
    "copies_colab_folder": "!cp -r drive/My* copy\nopen('copy/d.csv').read() == 'data'",
    "relative_link": "os.symlink('../d.csv', 'drive/to')\nos.readlink('drive/to') == '../d.csv'",
    "climbs": "os.chmod('../../content/d.csv', 0o600)\nall(map(os.path.exists, ['/../content/d.csv', '../bin/sh']))",
    "climbs_to_the_top": "for _ in range(3):\n    os.chdir('..')\nos.getcwd() == '/'",
    "settings": "'localhost' in open('/etc/hosts').read()",
    "climbs_to_settings": "'localhost' in open('../etc/hosts').read()",
    "links_to_settings": "os.symlink('../etc', 'to')\n'localhost' in open('to/hosts').read()",
    "lists_the_top": "{'content', 'dev', 'etc', 'proc', 'supplied', 'tmp'} <= set(os.listdir('/'))",
    "machines_files": f"not os.path.exists({__file__!r})",
    "looks_up_user": "import pwd\n!true\npwd.getpwuid(os.getuid()).pw_name == 'student'",
    "imports_urllib3": "import urllib3\nTrue",
    "no_font_error": "'Fontconfig' not in subprocess.getoutput('fc-list')",
    "pool": "multiprocessing.Pool(2).map(abs, [-1]) == [1]",
    "own_statistics": "os.system('python -c \"import psutil; psutil.Process().memory_info()\"') == 0",
    "awaits": "await asyncio.sleep(0, True)",
    "signals_own": "p = subprocess.Popen(['sleep', '60'])\np.terminate()\np.wait() == -15",
    "signals_group": "p = subprocess.Popen(['sleep', '60'], process_group=0)\nos.killpg(p.pid, 9)\np.wait() == -9",
    "kills_itself": "os.kill(os.getpid(), 9)\nTrue",
    "own_alarm": "signal.signal(signal.SIGALRM, lambda *_: 0)\nsignal.raise_signal(signal.SIGALRM)\nTrue",
}
LIMITED = {
    "one_file": ("with open('big', 'wb') as file:\n    while True:\n        file.write(bytes(10**6))", "disk"),
    "many_files": ("for n in range(12):\n    open(f'/tmp/{n}', 'wb').write(bytes(10**6))", "disk"),
    "deleted_file": ("f = open('f', 'wb')\nos.unlink('f')\nf.write(bytes(12 * 10**6))", "disk"),
    "shared_memory": ("m = mmap.mmap(-1, 2**28)\nm[::4096] = bytes(2**16)\ntime.sleep(20)", "memory"),
    "threads": (
        "import threading\nwhile True:\n    threading.Thread(target=time.sleep, args=[60]).start()",
        "processes",
    ),
    "segfault": ("import ctypes\nctypes.string_at(0)", "crash"),
}


@pytest.fixture(scope="module", params=["namespaces", "Landlock"])
def backend(request):
    with backend_of(request.param, disk_mb=10, memory_mb=150, processes=12) as started:
        yield started


def run(backend, source):
    files = {"supplied": backend.supply({"d.csv": b"data"}), "links": {"drive/My Drive/d.csv": "d.csv"}}
    return backend.run(cells(IMPORTS, source, "2", **files)).steps[1:]


@pytest.mark.parametrize("name", TRUE)
def test_ordinary_code_works(backend, name):
    result, _ = run(backend, TRUE[name])
    assert (result.value, result.error, result.tampered, result.refused_socket) == (True, None, False, False)


@pytest.mark.parametrize("name", LIMITED)
def test_a_limit_costs_one_cell(backend, name):
    source, limit = LIMITED[name]
    result, later = run(backend, source)
    assert (result.limit, later.value, later.limit) == (limit, 2, None)


def test_a_server_works_on_the_private_loopback_or_its_refusal_is_reported(backend):
    source = (
        "server = socket.create_server(('localhost', 0))\nsocket.create_connection(server.getsockname()).send(b'x')\n"
        "server.accept()[0].recv(1) == b'x'"
    )
    result, later = run(backend, source)
    assert (result.value, result.refused_socket) == ((True, False) if backend.kind == "namespaces" else (None, True))
    assert not later.refused_socket


def test_a_socket_that_is_refused_to_another_process_is_reported(backend):
    source = "p = multiprocessing.Process(target=lambda: multiprocessing.Manager().shutdown())\np.start()\np.join()"
    result, _ = run(backend, f"{source}\np.exitcode == 0")
    assert (result.value, result.refused_socket) == (backend.kind == "namespaces", backend.kind == "Landlock")


@pytest.mark.parametrize("backend", ["Landlock"], indirect=True)
@pytest.mark.parametrize(
    "call",
    [
        "linux.call('clone', 0x00800000 | signal.SIGCHLD, 0, 0, 0, 0)",  # A child that is not traced.
        "seccomp.install(seccomp.compile_filter([], otherwise=seccomp.ALLOW))",
        "os.kill(os.getppid(), 0)",
        "open(f'/proc/self/root/proc/{os.getppid()}/mem', 'rb')",
    ],
)
def test_a_job_cannot_leave_or_reach_its_tracer(backend, call):
    result, _ = run(backend, f"from psetkit.sandbox import linux, seccomp\n{call}")
    assert result.error.name in ("PermissionError", "OSError", "ProcessLookupError")


def test_a_child_that_cannot_start_gives_its_own_cause(backend):
    with pytest.raises(GraderFailed, match=r"could not start a child: .*No such file.*never-supplied"):
        backend.run(cells("1", supplied={"d.csv": "never-supplied"}))


@pytest.mark.parametrize("kind", ["namespaces", "Landlock", "unconfined"])
def test_a_python_without_pidfd_open_works_and_nothing_is_left(kind, tmp_path, monkeypatch):
    """conda-forge builds Python against headers that are too old for it."""
    (tmp_path / "sitecustomize.py").write_text("import os\nvars(os).pop('pidfd_open', None)")
    tmp_path.chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with backend_of(kind) as backend:
        source = "import os\nos.makedirs('closed/inner')\nos.chmod('closed', 0)\nhasattr(os, 'pidfd_open')"
        assert backend.run(cells(source)).steps[0].value is False
    assert not Path(backend._folder).exists()


def test_a_python_that_cannot_start_gives_its_error(tmp_path):
    python = tmp_path / "python"
    python.write_text(f"#!/bin/sh\necho a warning >&2\nexec {sys.executable} -c 'import lacking'")
    os.chmod(python, 0o755)
    with pytest.raises(GraderFailed, match="did not start: ModuleNotFoundError: No module named 'lacking'"):
        backend_of("namespaces", python=str(python))


@pytest.mark.parametrize(
    "source",
    ["x = 1\nassert x < 0, 'text'", "import json\ndef read():\n    return json.loads('')\nread()"],
)
def test_a_traceback_is_the_one_that_ipython_would_format(backend, source):
    undo = (
        "import contextlib\nfrom psetkit.sandbox import tracebacks\ntracebacks.shortcuts = contextlib.nullcontext\n"
        "tracebacks.Terminal256Formatter._setup_styles = tracebacks._choose_colours"
    )
    ours, ipythons = (backend.run(cells(first, source)).steps[1].outputs for first in ("pass", undo))
    assert ours == ipythons
    assert "\x1b[" in "".join(ours[0].traceback)


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("x = 1\ny = %pwd\nprint(y)", "/content\n"),
        ("x = 1\ny =!echo 2\nprint(*y)", "2\n"),
        ("x = 1\nunknown?", "Object `unknown` not found.\n"),
        ("x = 1\n/print 2", "2\n"),
        ("if True:\n    ,print a b", "a b\n"),
        ("x = 1\n;print a  b", "a  b\n"),
        ("x = \\\n  %pwd\nprint(x)", "/content\n"),
        ("async def one():\n    yield 1\nasync for x in one():\n    print(x)", "1\n"),
        ("import asyncio\nasync with asyncio.timeout(9):\n    print(1)", "1\n"),
    ],
)
def test_ipythons_rarer_syntax_is_not_taken_for_plain_python(backend, source, printed):
    (step,) = backend.run(cells(source)).steps
    assert [each.text for each in step.outputs] == [printed]


def test_a_cell_that_is_indented_unevenly_names_its_line(backend):
    (step,) = backend.run(cells("if True:\n    x = 1\n  y = 2")).steps
    assert step.error.name == "IndentationError"
    assert "line 3" in step.error.message


def test_threads_that_have_ended_count_towards_no_limit(backend):
    source = "import threading\nfor _ in range(30):\n    (thread := threading.Thread()).start()\n    thread.join()"
    assert [(step.error, step.limit) for step in run(backend, source)] == [(None, None)] * 2


def test_a_supplied_file_that_grows_counts_towards_the_disk_limit(backend):
    result, later = run(backend, "os.write(os.open('d.csv', os.O_RDWR), bytes(12 * 10**6))")
    assert (result.limit, later.value) == ("disk", 2)
