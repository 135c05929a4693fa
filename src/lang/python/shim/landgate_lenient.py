"""Running tests that were written for another version of the source."""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Generator
from typing import Any

import pytest

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
GUARD = "try: pass\nexcept (ImportError, AttributeError, NameError, TypeError) as _missing:\n "
# A test whose decorator cannot be evaluated fails in its own name.
STAND_IN = "def {}(*_, cause=str(_missing)): raise ImportError(cause)"
DEPRECATIONS = (DeprecationWarning, PendingDeprecationWarning, FutureWarning)
# Their decorators warn in the name of what they decorate.
DEPRECATORS = ("warnings", "_py_warnings", "typing_extensions", "deprecated", "deprecation")


class ForgivenDeprecations:
    """Keeps the project's own deprecations from failing tests that are older than they are.

    That holds only where the settings make warnings errors, and not where a test itself does.
    """

    def __init__(self, top: str) -> None:
        self.settings: list[object] | None = None
        warn = warnings.warn

        def forgiving(
            message: Any, category: Any = None, stacklevel: int = 1, *rest: Any, **more: Any
        ) -> None:
            caller = sys._getframe(1)
            try:
                warn(message, category, max(stacklevel, 1) + 1, *rest, **more)
            except DEPRECATIONS:
                package = str(caller.f_globals.get("__name__")).partition(".")[0]
                is_own = caller.f_code.co_filename.startswith(top) or package in DEPRECATORS
                if not is_own or self.settings not in (None, warnings.filters):
                    raise

        vars(warnings).update(warn=forgiving)

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, None, None]:
        self.settings = [] if item.get_closest_marker("filterwarnings") else [*warnings.filters]
        yield


def load_what_can_load() -> None:
    """Let a test module go on past a statement that needs a name which the source lacks."""
    from _pytest.assertion import rewrite

    rewrite_asserts = rewrite.rewrite_asserts

    def guarded(statement: ast.stmt) -> list[ast.stmt]:
        if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
            return [statement]
        if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
            return [statement]
        parts: list[ast.stmt] = [statement]
        if isinstance(statement, ast.ClassDef) and statement.name.startswith("Test"):
            statement.body = [part for inner in statement.body for part in guarded(inner)]
        elif isinstance(statement, ast.ImportFrom):
            module, level = statement.module, statement.level
            parts = [ast.ImportFrom(module, [name], level) for name in statement.names]
        blocks: list[ast.stmt] = []
        for part in parts:
            is_test = isinstance(part, FUNCTIONS) and part.name.startswith("test")
            handler = STAND_IN.format(getattr(part, "name", "")) if is_test else "pass"
            block: Any = ast.parse(GUARD + handler).body[0]
            for node in ast.walk(block):
                ast.copy_location(node, statement)
            block.body = [ast.copy_location(part, statement)]
            blocks.append(block)
        return blocks

    def rewrite_leniently(module: ast.Module, *args: Any, **kwargs: Any) -> None:
        module.body = [part for statement in module.body for part in guarded(statement)]
        rewrite_asserts(module, *args, **kwargs)

    vars(rewrite).update(rewrite_asserts=rewrite_leniently)
