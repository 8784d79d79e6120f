"""The setup cell of a release, run as a student would run it, with a loopback server as the course's URL."""

import hashlib
import http.server
import threading
from types import SimpleNamespace

import pytest
from building import Scratch, answer, judged, mentions, supplied, write

from psetkit.course.folder import Course
from psetkit.notebooks.generated_cells import LARGEST_EMBEDDED_BYTES, data_cell

SMALL = b"x\r\n1\r\n"
LARGE = b"x\n" + b"1\n" * LARGEST_EMBEDDED_BYTES


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def server():
    state = SimpleNamespace(content=None, silent=False, asked=[], done=threading.Event())

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.asked.append(self.path)
            if state.silent:
                state.done.wait(10)
            elif state.content is None:
                self.send_error(404)
            else:
                self.send_response(200)
                self.end_headers()
                self.wfile.write(state.content)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        state.url = f"http://127.0.0.1:{running.server_port}/data/"
        yield state
        state.done.set()
        running.shutdown()


def course_with(root, content, url=None):
    cells = [
        supplied("load", "from psetkit import data_file\nlines = data_file('my data.csv').read_text().split()"),
        answer("a", "n = len(lines)"),
        judged("t", 1, "check.value('n')"),
    ]
    settings = (
        f"ASSIGNMENTS['ps']['data'] = ['my data.csv']\nDATA = {{'my data.csv': {sha256(content)!r}}}\n"
        f"COURSE = {{'data_url': {url!r}}}"
    )
    write(root / "data" / "my data.csv", content)
    return Scratch(root, cells, settings=settings)


@pytest.fixture
def run_setup(tmp_path, monkeypatch, server):
    def run(content):
        course_with(tmp_path / "course", content, server.url)
        source = data_cell(Course.open(tmp_path / "course"), "ps")
        namespace = {}
        exec(source.replace("DOWNLOAD_SECONDS = 20.0", "DOWNLOAD_SECONDS = 1.0"), namespace)
        return namespace["data_file"]("my data.csv").read_bytes()

    (tmp_path / "student").mkdir()
    monkeypatch.chdir(tmp_path / "student")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return run


def test_a_local_copy_comes_first(run_setup, tmp_path, server, capsys):
    write(tmp_path / "student" / "my data.csv", LARGE)
    assert run_setup(LARGE) == LARGE
    assert mentions(capsys.readouterr().out, "using", "local", "my data.csv")
    assert not server.asked


def test_a_changed_local_copy_is_skipped_and_left_alone(run_setup, tmp_path, capsys):
    changed = write(tmp_path / "student" / "data" / "my data.csv", b"x\n1\n")
    assert run_setup(SMALL) == SMALL
    printed = capsys.readouterr().out
    assert mentions(printed, "using", "inside")
    assert sha256(b"x\n1\n") in printed
    assert changed.read_bytes() == b"x\n1\n"


def test_a_large_file_is_downloaded_once(run_setup, server, capsys):
    server.content = LARGE
    assert run_setup(LARGE) == run_setup(LARGE) == LARGE
    assert f"using {server.url}my%20data.csv" in capsys.readouterr().out
    assert server.asked == ["/data/my%20data.csv"]


@pytest.mark.parametrize(
    ("content", "silent", "cause"),
    [(b"other", False, sha256(b"other")), (None, False, "404"), (None, True, "timed out")],
)
def test_a_failed_download_says_what_to_do(run_setup, server, tmp_path, content, silent, cause):
    server.content, server.silent = content, silent
    with pytest.raises(RuntimeError) as raised:
        run_setup(LARGE)
    assert all(text in str(raised.value) for text in (cause, sha256(LARGE), "from your instructor"))
    assert not list((tmp_path / "student").iterdir())


def test_release_and_grade_refuse_a_file_that_differs_by_one_byte(tmp_path):
    course = course_with(tmp_path, SMALL)
    course.run("release")
    course.submit("s", course.filled(a="n = len(lines)"))
    assert course.grade()["s"].points == 1
    changed = SMALL.replace(b"1", b"2")
    write(tmp_path / "data" / "my data.csv", changed)
    for command in ("release", "grade"):
        printed = course.run(command, "ps", succeeds=False)
        assert sha256(SMALL) in printed
        assert sha256(changed) in printed
