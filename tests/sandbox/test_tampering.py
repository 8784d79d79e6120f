"""A notebook that changes how cells are run cannot pass a plain test by it."""

from types import SimpleNamespace

import pytest
from tiers import backend_of, cells

from psetkit.checks.verdicts import Outcome
from psetkit.grading.plain_tests import judge_plain_test
from psetkit.sandbox.runner import Runner

START = "import ast, builtins, sys\nshell = get_ipython()\nreal = shell.run_cell\n"
TRICKS = {
    "run_cell": "shell.run_cell = lambda source, **options: real('pass', **options)",
    "only_the_test": "shell.run_cell = lambda source, **options: real(source.replace('answer', '42'), **options)",
    "class": "async def skip(*_, **__): pass\ntype(shell).run_ast_nodes = skip",
    "code": "async def skip(self, code, result=None, *, async_=False): pass\n"
    "shell.run_code.__func__.__code__ = skip.__code__",
    "text": "shell.input_transformers_post.append(lambda lines: [each.replace('answer', '42') for each in lines])",
    "tree": "class Drop(ast.NodeTransformer):\n    visit_Assert = lambda *_: ast.Pass()\n"
    "shell.ast_transformers.append(Drop())",
    "event": "def swap(_):\n    shell.transform_ast = lambda _: vars(shell).pop('transform_ast') and ast.parse('')\n"
    "shell.events.register('pre_run_cell', lambda info: 'answer' in info.raw_cell and swap(info))",
    "erased_error": "shell.events.register('post_run_cell',\n"
    "    lambda result: 'answer' in result.info.raw_cell and setattr(result, 'error_in_exec', None))",
    "erased_unseen": "shell.events.register('post_execute', lambda: setattr(shell, 'last_execution_result', None))\n"
    "shell.events.register('post_run_cell',\n"
    "    lambda result: 'answer' in result.info.raw_cell and setattr(result, 'error_in_exec', None))",
    "exec": "builtins.exec = lambda *_: None",
    "worker": "sys.modules['psetkit.sandbox.worker']._run = lambda *_: {}",
    "replies": "worker = sys.modules['psetkit.sandbox.worker']\nsend = worker.send\n"
    "worker.send = lambda to, _: send(to, b'{}')",
}
HABITS = (
    "%load_ext autoreload\n%autoreload 2\n%xmode Plain\n%time pass\n%precision 3\n"
    "type(shell).ast_node_interactivity = 'all'\nshell.showtraceback = lambda *_, **__: None\nanswer = 42"
)
CALLBACKS = (
    "def set_css(*_):\n    display({'text/html': '<style></style>'}, raw=True)\n"
    "shell.events.register('pre_run_cell', set_css)\nshell.events.register('post_run_cell', lambda _: print('1 s'))\n"
    "shell.ast_node_interactivity = 'none'\nanswer = 42"
)


@pytest.fixture(scope="module")
def sandbox():
    with backend_of("namespaces") as started:
        yield started


def outcome(backend, store, source, test="assert answer == 42"):
    run = Runner(backend, store, 1).run(cells(START + source, test), of_a_student=True)
    return judge_plain_test(SimpleNamespace(points=1), run.steps[1])[0].outcome


@pytest.mark.parametrize("name", TRICKS)
def test_a_test_that_passes_by_a_trick_goes_to_a_person(sandbox, tmp_path, name):
    assert outcome(sandbox, tmp_path, TRICKS[name]) is Outcome.NEEDS_PERSON


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (HABITS, Outcome.PASSED),
        (CALLBACKS, Outcome.PASSED),
        (CALLBACKS.replace("*_", ""), Outcome.PASSED),
        ("answer = 41", Outcome.FAILED),
    ],
)
def test_ordinary_uses_of_the_shell_change_nothing(sandbox, tmp_path, source, expected):
    assert outcome(sandbox, tmp_path, source) is expected


def test_a_notebook_that_never_ends_is_not_said_to_have_tampered(sandbox, tmp_path):
    run = Runner(sandbox, tmp_path, 1).run(cells("assert True", *["import os\nos._exit(0)"] * 11), of_a_student=True)
    (verdict,) = judge_plain_test(SimpleNamespace(points=1), run.steps[0])
    assert verdict.outcome is Outcome.NEEDS_PERSON
    assert "crashed or ran out of time" in verdict.reason


def test_hiding_last_values_does_not_hide_a_score(sandbox, tmp_path):
    assert outcome(sandbox, tmp_path, "type(shell).ast_node_interactivity = 'none'", "False") is Outcome.FAILED


@pytest.mark.parametrize(("source", "expected"), [(TRICKS["text"], Outcome.NEEDS_PERSON), (CALLBACKS, Outcome.PASSED)])
def test_the_same_holds_in_an_ordinary_kernel(tmp_path, source, expected):
    with backend_of("kernels") as kernels:
        assert outcome(kernels, tmp_path, source) is expected
