"""Build and install a filter of system calls."""

import ctypes
import errno
import struct
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from psetkit.sandbox import linux, system_calls

ALLOW = 0x7FFF0000
TRACE = 0x7FF00000
"""Stop, and let the tracer decide. With no tracer, the call fails."""

_FAIL = 0x00050000
_SET_FILTER, _FILTER_MODE = 22, 2
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER_AT, _ARCHITECTURE_AT, _ARGUMENTS_AT = 0, 4, 16
_X32_CALLS = 0x40000000
_INSTRUCTION = struct.Struct("HBBI")


def refuse(code: int = errno.ENOSYS) -> int:
    """The action that fails a call. By default the kernel seems to lack it, so libraries fall back on another."""
    return _FAIL | code


@dataclass(frozen=True)
class Argument:
    """A condition: the low 32 bits of an argument, under a mask, are one of these values."""

    place: int
    values: Collection[int]
    mask: int = 0xFFFFFFFF


@dataclass(frozen=True)
class Rule:
    """What to do with some calls, named in one string, when all of the conditions hold."""

    calls: str
    action: int
    conditions: tuple[Argument, ...] = ()


def install(compiled: bytes) -> None:
    """Filter this process and all that it starts, for good."""
    code = ctypes.create_string_buffer(compiled)
    program = struct.pack("HP", len(compiled) // _INSTRUCTION.size, ctypes.addressof(code))
    linux.call("prctl", _SET_FILTER, _FILTER_MODE, program, 0, 0)


def compile_filter(rules: Iterable[Rule], otherwise: int) -> bytes:
    """Turn rules into the kernel's instructions. The first rule that fits a call decides it."""
    # The same numbers mean other calls in the processor's 32-bit modes.
    program = [_instruction(_LOAD, _ARCHITECTURE_AT), _instruction(_IF_EQUAL, system_calls.architecture(), if_true=1)]
    program += [_instruction(_RETURN, refuse()), _instruction(_LOAD, _NUMBER_AT)]
    program += [_instruction(_IF_AT_LEAST, _X32_CALLS, if_false=1), _instruction(_RETURN, refuse())]
    for rule in rules:
        body = _body(rule)
        for name in rule.calls.split():
            if (number := system_calls.numbers()[name]) is not None:
                program += [_instruction(_IF_EQUAL, number, if_false=len(body)), *body]
    program.append(_instruction(_RETURN, otherwise))
    return b"".join(program)


def _body(rule: Rule) -> list[bytes]:
    """The instructions that return the rule's action, or else go on with the call's number loaded again."""
    body = [_instruction(_RETURN, rule.action)]
    for condition in rule.conditions:
        test = [_instruction(_LOAD, _ARGUMENTS_AT + 8 * condition.place), _instruction(_AND, condition.mask)]
        for later, value in reversed(list(enumerate(condition.values))):
            test.append(_instruction(_IF_EQUAL, value, if_true=later, if_false=0 if later else len(body)))
        body = test + body
    return [*body, _instruction(_LOAD, _NUMBER_AT)] if rule.conditions else body


def _instruction(code: int, value: int, if_true: int = 0, if_false: int = 0) -> bytes:
    return _INSTRUCTION.pack(code, if_true, if_false, value)
