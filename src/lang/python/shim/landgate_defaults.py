"""Giving a loaded function the default that its definition would have with the switch as it is now."""

from __future__ import annotations

import gc
from types import FunctionType
from typing import Any


def instrumented_functions() -> list[FunctionType]:
    functions = (it for it in gc.get_objects() if type(it) is FunctionType)
    return [it for it in functions if "__landgate__" in it.__code__.co_names]


def evaluate_again(functions: list[FunctionType], fork: dict[str, Any]) -> bool:
    """False if no such function is loaded."""
    place, name = (fork["file"], fork["line"]), fork["parameter"]
    found = False
    for function in functions:
        code, by_place, by_name = function.__code__, function.__defaults__, function.__kwdefaults__
        if (code.co_filename, code.co_firstlineno) != place:
            continue
        optional = code.co_varnames[code.co_argcount - len(by_place or ()) : code.co_argcount]
        if by_name and name in by_name:
            function.__kwdefaults__ = {**by_name, name: eval(fork["expression"])}
        elif by_place and name in optional:
            values = {**dict(zip(optional, by_place)), name: eval(fork["expression"])}
            function.__defaults__ = tuple(values.values())
        else:
            continue
        found = True
    return found
