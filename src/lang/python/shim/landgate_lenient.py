"""Loading tests that were written for another version of the source."""

from __future__ import annotations

import ast
from typing import Any

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
GUARD = "try: pass\nexcept (ImportError, AttributeError, NameError, TypeError) as _missing:\n "
# A test whose decorator cannot be evaluated fails in its own name.
STAND_IN = "def {}(*_, cause=str(_missing)): raise ImportError(cause)"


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
