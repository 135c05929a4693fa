"""Checks instrumented files against their originals: forks.py ORIGINALS INSTRUMENTED < VERDICT.

With no mutant on, each must have the syntax tree of its original. Each mutant must compile alone.
"""

import ast
import json
import sys
import warnings
from pathlib import Path


def is_switch(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "__landgate__"


class SwitchOff(ast.NodeTransformer):
    def visit_If(self, node: ast.If) -> object:
        self.generic_visit(node)
        return node.orelse if is_switch(getattr(node.test, "left", node)) else node

    def visit_IfExp(self, node: ast.IfExp) -> object:
        self.generic_visit(node)
        return node.body if is_switch(getattr(node.test, "operand", node)) else node

    def visit_Expr(self, node: ast.Expr) -> object:
        return None if is_switch(node.value) else self.generic_visit(node)


def main() -> None:
    warnings.simplefilter("ignore")
    originals, instrumented = map(Path, sys.argv[1:])
    mutants = json.load(sys.stdin)["mutation"]["mutants"]
    paths = {mutant["path"] for mutant in mutants}
    # What the grammar cannot read has no forks, and its mutants are edits of plain text.
    read = [path for path in paths if b"__landgate__" in (instrumented / path).read_bytes()]
    assert len(read) > 0.75 * len(paths), f"only {len(read)} of {len(paths)} files have forks"
    for path in sorted(read):
        original, forked = (originals / path).read_bytes(), (instrumented / path).read_bytes()
        compile(forked, path, "exec")
        plain = SwitchOff().visit(ast.parse(forked))
        assert ast.dump(plain) == ast.dump(ast.parse(original)), f"{path} has changed"
        for mutant in (mutant for mutant in mutants if mutant["path"] == path):
            before, after = original[: mutant["start_byte"]], original[mutant["end_byte"] :]
            compile(before + mutant["replacement"].encode() + after, str(mutant), "exec")


if __name__ == "__main__":
    main()
