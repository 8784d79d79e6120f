"""Notice when a notebook changes the code that runs its cells, which could make any plain test seem to pass."""

import builtins
import sys
from collections.abc import Callable
from operator import attrgetter, is_not, itemgetter
from types import FunctionType, MethodType
from typing import Any

_SHELL_METHODS = (
    "run_cell",
    "_run_cell",
    "run_cell_async",
    "should_run_async",
    "transform_cell",
    "transform_ast",
    "run_ast_nodes",
    "run_code",
)
_MODULES = (
    "psetkit.sandbox.worker",
    "psetkit.sandbox.in_kernel",
    "psetkit.sandbox.protocol",
    "psetkit.sandbox.observing",
    "IPython.core.interactiveshell",
)
_BUILTINS = ("exec", "eval", "compile", "AssertionError")
_SHOWS_LAST_VALUE = ("last_expr", "last_expr_or_assign", "last", "all")
_OUTCOME = ("error_before_exec", "error_in_exec", "result")
_SHELL_HELPERS = (
    "compile",
    "compile.ast_parse",
    "input_transformer_manager.transform_cell",
    "displayhook.fill_exec_result",
    "events.trigger",
)

_code_of = attrgetter("__code__")


def watch(shell: Any) -> Callable[[], bool]:
    """Start watching the shell. Returns a function that says whether it has ever been seen to differ from now.

    That runs five times for each cell, so its loops are left to `map` and `operator`.
    """
    attributes_of = attrgetter(*(name for name in _SHELL_METHODS if hasattr(shell, name)), *_SHELL_HELPERS)
    watched_names = [(vars(builtins), itemgetter(*_BUILTINS))]
    for namespace in (vars(sys.modules[module]) for module in _MODULES if module in sys.modules):
        names = [name for name, value in namespace.items() if isinstance(value, FunctionType | type)]
        watched_names.append((namespace, itemgetter(*names)))
    tampered = False

    def parts() -> list[object]:
        """The objects that have a hand in running a cell."""
        transformers = shell.input_transformer_manager
        found = [
            *attributes_of(shell),
            type(shell),
            type(shell.compile).__call__,
            *transformers.cleanup_transforms,
            *transformers.line_transforms,
            *transformers.token_transformers,
            *shell.input_transformers_post,
            *shell.ast_transformers,
            shell.ast_node_interactivity in _SHOWS_LAST_VALUE,
            sys.gettrace(),
        ]
        # A method is a new object each time that it is looked up, and its function is not.
        found = [each.__func__ if type(each) is MethodType else each for each in found]
        for namespace, values_in in watched_names:
            found += values_in(namespace)
        return found

    def was_tampered_with() -> bool:
        nonlocal tampered
        try:
            now = [*parts(), *map(_code_of, functions)]
            tampered |= len(now) != len(original) or any(map(is_not, now, original))
        except (AttributeError, KeyError, TypeError):
            tampered = True
        return tampered

    def trigger_and_look(event: str, *arguments: object, **options: object) -> None:
        """Run an event's callbacks. One could swap a part for just the next cell, or erase the last one's error."""
        nonlocal tampered
        result = arguments[0] if event == "post_run_cell" else shell.last_execution_result
        before = [getattr(result, name, None) for name in _OUTCOME]
        trigger(event, *arguments, **options)
        if shell.ast_node_interactivity == "none":
            shell.ast_node_interactivity = "last_expr"  # A test's last value may be its score.
        after = [getattr(result, name, None) for name in _OUTCOME]
        tampered |= any(map(is_not, before, after))
        was_tampered_with()

    trigger, shell.events.trigger = shell.events.trigger, trigger_and_look
    functions = [each for each in parts() if isinstance(each, FunctionType)]
    original = [*parts(), *map(_code_of, functions)]
    return was_tampered_with
