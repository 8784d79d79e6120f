"""Notice when a notebook changes the code that runs its cells, which could make any plain test seem to pass."""

import builtins
import sys
from collections.abc import Callable
from types import FunctionType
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


def watch(shell: Any) -> Callable[[], bool]:
    """A function that says whether the shell has ever been seen to differ from how it is now."""
    functions = [
        (vars(sys.modules[module]), name)
        for module in _MODULES
        if module in sys.modules
        for name, value in vars(sys.modules[module]).items()
        if isinstance(value, FunctionType | type)
    ]
    functions += [(vars(builtins), name) for name in _BUILTINS]
    tampered = False

    def parts() -> list[object]:
        transformers = shell.input_transformer_manager
        found = [namespace.get(name) for namespace, name in functions]
        found += [getattr(shell, name, None) for name in _SHELL_METHODS]
        found += [type(shell), shell.compile, type(shell.compile).__call__, shell.compile.ast_parse]
        found += [transformers.transform_cell, *transformers.cleanup_transforms, *transformers.line_transforms]
        found += transformers.token_transformers
        found += [*shell.input_transformers_post, *shell.ast_transformers, shell.displayhook.fill_exec_result]
        found += [shell.ast_node_interactivity in _SHOWS_LAST_VALUE, sys.gettrace(), shell.events.trigger]
        found = [getattr(each, "__func__", each) for each in found]
        return found + [each.__code__ for each in found if isinstance(each, FunctionType)]

    def was_tampered_with() -> bool:
        nonlocal tampered
        try:
            tampered |= any(now is not then for now, then in zip(parts(), original, strict=True))
        except (AttributeError, TypeError, ValueError):
            tampered = True
        return tampered

    def trigger_and_look(event: str, *arguments: object, **options: object) -> None:
        """Run an event's callbacks. One could swap a part for just the next cell, or erase the last one's error."""
        nonlocal tampered
        result = arguments[0] if event == "post_run_cell" else shell.last_execution_result
        outcome = {name: getattr(result, name, None) for name in _OUTCOME}
        trigger(event, *arguments, **options)
        if shell.ast_node_interactivity == "none":
            shell.ast_node_interactivity = "last_expr"  # A test's last value may be its score.
        tampered |= any(getattr(result, name, None) is not value for name, value in outcome.items())
        was_tampered_with()

    trigger, shell.events.trigger = shell.events.trigger, trigger_and_look
    original = parts()
    return was_tampered_with
