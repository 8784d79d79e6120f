"""Building environments with the real uv, from an index of tiny wheels."""

import os
import socket
import subprocess
import sys
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from building import BIN, Scratch, answer, write

from psetkit import workflows
from psetkit.course.folder import Course
from psetkit.errors import PsetkitError
from psetkit.sandbox.environments import installer
from psetkit.sandbox.environments.pinned import PinnedEnvironment, Recipe, versions_installed
from psetkit.sandbox.environments.pins import FILE_NAME, SHIPPED, Pins, read_pins

HERE = f"3.{sys.version_info.minor}"
LEAST = dict.fromkeys(("ipykernel", "ipython", "numpy"), "1.0")

KILLED_WHILE_BUILDING = """
import os
from psetkit.cli import main
from psetkit.sandbox.environments import installer
installer.compile_bytecode = lambda *_, **__: os.kill(os.getpid(), 9)
main()
"""


def environment(asked=(), **versions):
    return PinnedEnvironment(Recipe(Pins(HERE, LEAST | versions), asked))


def course_in(folder, settings="", python=HERE):
    write(folder / FILE_NAME, Pins(python, LEAST).as_text("a test"))
    return Scratch(folder, [answer("a", "x = 1")], settings=settings)


def numpy_version(python, **variables):
    command = [python, "-c", "import numpy; print(numpy.__version__)"]
    return subprocess.check_output(command, text=True, env=os.environ | variables).strip()


def test_courses_that_start_at_once_share_one_build_which_then_needs_no_index(store, index, tmp_path):
    index.publish("numpy", "2.0")
    courses = [course_in(tmp_path / name) for name in "abc"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    started = [subprocess.Popen([BIN / "psetkit", "environment"], cwd=each.root, **options) for each in courses]
    printed = "".join(each.communicate()[0] for each in started)
    assert (printed.count("Building an environment"), printed.count(f"Python {HERE}, as on Colab: ")) == (1, 3)
    index.folder.rename(tmp_path / "gone")
    [folder] = store.glob("[!.]*")
    assert environment().folder == folder
    write(tmp_path / "elsewhere/numpy.py", "__version__ = 'another'")
    assert numpy_version(environment().python, PYTHONPATH=str(tmp_path / "elsewhere")) == "1.0"


def test_a_killed_build_or_a_lost_python_is_built_again(store, tmp_path):
    course_in(tmp_path / "course").command("python", "-c", KILLED_WHILE_BUILDING, "environment", succeeds=False)
    assert list(store.glob(".building/*/new")) and not list(store.glob("[!.]*"))
    python = environment().python
    assert not list(store.glob(".building/*/new"))
    python.unlink()
    python.symlink_to(tmp_path / "removed")
    assert numpy_version(environment().python) == "1.0"


def test_a_strict_umask_leaves_the_libraries_readable(store):
    before = os.umask(0o077)
    try:
        folder = environment().folder
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & 0o004 for path in (folder, *folder.rglob("*")))


def test_with_no_network_it_says_what_to_do(store, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        write(tmp_path / "uv.toml", f"index-url = 'http://127.0.0.1:{deaf.getsockname()[1]}/simple'")
        printed = course_in(tmp_path / "course").run("verify", succeeds=False, env={"UV_HTTP_RETRIES": "0"})
    assert all(advice in printed for advice in ("needs the network once", "psetkit environment", 'COURSE["python"]'))
    assert not list(store.glob("[!.]*"))


def test_the_nearest_python_stands_in_and_is_named(store, tmp_path):
    newest = max(each.minor for each in installer.interpreters_near(HERE))
    printed = course_in(tmp_path / "course", python="3.99").run("environment")
    assert printed.count(f"Python 3.{newest}, the nearest here to Colab's 3.99") == 2
    with pytest.raises(PsetkitError, match=r"no Python 3\.99"):
        PinnedEnvironment(Recipe(Pins(HERE, LEAST), python="3.99"))


def test_only_listed_wheels_are_added_at_the_listed_versions(store, index, tmp_path, caplog):
    index.publish("wanted", needs=["listed", "unlisted", "numpy", "pyspark"])
    for name in ("wanted", "listed", "unlisted", "pyspark", "numpy"):
        index.publish(name, "2.0")
    index.publish("listed")
    write(tmp_path / "source-1.0/setup.py", f"open({str(tmp_path / 'ran')!r}, 'w')")
    with tarfile.open(index.folder / "source-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "source-1.0", "source-1.0")
    versions = {"wanted": "1.0", "listed": "1.0", "pyspark": "2.0", "source": "1.0"}
    pinned = environment(**versions)
    assert versions_installed(pinned.add("wanted")) == {"wanted": "1.0", "listed": "1.0"}
    assert [pinned.add(name) for name in ("unlisted", "pyspark", "source", "source", "numpy")] == [None] * 5
    assert not (tmp_path / "ran").exists()
    assert caplog.text.count("source was not installed") == caplog.text.count('"pyspark" to COURSE["libraries"]') == 1

    generous = environment(("pyspark", "Unlisted==2.0"), **versions)
    assert generous.folder == pinned.folder
    assert versions_installed(generous.add("wanted")).keys() == {"wanted", "listed", "unlisted", "pyspark"}


def test_a_courses_own_library_is_known_by_its_module_and_disturbs_no_other(store, index, tmp_path):
    index.publish("listed")
    index.publish("pyspell", module="spell")
    before = environment(listed="1.0").add("listed")
    pinned = environment(("pyspell==1.0",), listed="1.0")
    assert pinned.add("listed") == before
    assert [pinned.provider_of(module) for module in ("spell", "listed", "other")] == ["pyspell", "listed", None]
    index.folder.rename(tmp_path / "gone")
    assert environment(listed="1.0").add("listed") == before


def test_a_dependency_that_this_python_cannot_have_is_reported(store, index, tmp_path):
    index.publish("numpy", "2.0", needs=["helper"])
    index.publish("helper", "1.0")
    index.publish("helper", "2.0", python=">=3.99")
    course = course_in(tmp_path / "course")
    write(course.root / FILE_NAME, Pins(HERE, LEAST | {"numpy": "2.0", "helper": "2.0"}).as_text("a test"))
    assert workflows.environment_status(Course.open(course.root)).departures == {"helper": ("2.0", "1.0")}


@pytest.fixture
def served(tmp_path):
    """The address of a server of the test's folder."""
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_list_is_refreshed_by_url_or_file_and_only_to_one_that_builds(store, index, served, tmp_path):
    index.publish("numpy", "2.0")
    tag = f"cp3{sys.version_info.minor}"
    freeze = (
        "# Generated.\nipykernel==1.0\nIPython==1.0\nnumpy==2.0\nopt_einsum==3.4.0+local\n--index-url elsewhere\n"
        "google-colab @ file:///colabtools/dist/google_colab-1.0.0.tar.gz\n"
        "model @ https://example.org/model-3.8.0-py3-none-any.whl\n"
        f"torch @ https://example.org/cpu/torch-2.11.0%2Bcpu-{tag}-{tag}-manylinux_2_28_x86_64.whl\n"
    )
    write(tmp_path / "pip-freeze.txt", freeze)
    course = course_in(tmp_path / "course", python="3.99")
    assert "numpy 1.0 -> 2.0" in course.run("environment", "--refresh", f"{served}/pip-freeze.txt")
    expected = Pins(HERE, LEAST | {"numpy": "2.0", "opt-einsum": "3.4.0", "torch": "2.11.0"})
    assert read_pins(course.root / FILE_NAME) == expected

    refresh = partial(workflows.refresh_versions, Course.open(course.root))
    assert not refresh(write(tmp_path / "saved.txt", freeze.replace("\n", "\r\n").encode("utf-16"))).changed
    for source, complaint in {
        f"{served}/": "is not a list of Colab's libraries",
        f"{served}/absent": "404",
        tmp_path / "absent.txt": "Could not read .*absent.txt",
        write(tmp_path / "future.txt", freeze.replace("numpy==2.0", "numpy==9.0")): "numpy==9.0",
    }.items():
        with pytest.raises(PsetkitError, match=complaint):
            refresh(source)
    assert read_pins(course.root / FILE_NAME) == expected


def test_a_freeze_that_was_cut_off_is_refused(store, tmp_path):
    workflows.new_course(tmp_path / "course", blank=True)
    whole = SHIPPED.read_text()
    for text, complaint in {
        whole.partition("\nxarray")[0]: "stops at",
        whole.replace("\npandas==", "#"): "pandas",
    }.items():
        with pytest.raises(PsetkitError, match=f"cut off.*{complaint}"):
            workflows.refresh_versions(Course.open(tmp_path / "course"), write(tmp_path / "freeze.txt", text))


@pytest.mark.parametrize(
    ("line", "settings", "complaint"),
    [
        ("pandas>=2", "", "line 7: write 'pandas>=2' as name==version"),
        ("NumPy==2.0", "", "lists numpy twice"),
        ("torch==2.0", "COURSE = {'libraries': ['toch']}", "Did you mean torch"),
        ("", "COURSE = {'libraries': ['numpy==3']}", "has 1.0"),
        ("", "COURSE = {'libraries': ['--index-url=x']}", "is not a library"),
        ("", "COURSE = {'libraries': ['torch'], 'python': 'x'}", "Install them there"),
    ],
)
def test_a_mistake_in_the_list_or_the_settings_is_named(store, tmp_path, line, settings, complaint):
    course = course_in(tmp_path / "course", settings)
    write(course.root / FILE_NAME, (course.root / FILE_NAME).read_text() + line)
    with pytest.raises(PsetkitError, match=complaint):
        workflows.environment_status(Course.open(course.root))


@pytest.mark.parametrize("options", [{"plain": True}, {"settings": f"COURSE = {{'python': {sys.executable!r}}}"}])
def test_a_course_with_its_own_environment_keeps_it(store, tmp_path, options):
    course = Course.open(Scratch(tmp_path / "course", [answer("a", "x = 1")], **options).root)
    assert str(workflows.environment_status(course).interpreter) == sys.executable
    with pytest.raises(PsetkitError, match="an environment of its own"):
        workflows.refresh_versions(course, SHIPPED)
    assert not store.exists()


def test_a_new_course_has_its_own_copy_of_the_list(tmp_path):
    workflows.new_course(tmp_path, blank=True)
    assert read_pins(tmp_path / FILE_NAME) == read_pins(SHIPPED)
