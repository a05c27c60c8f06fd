"""Does a test fail when one of the core's refusals is deleted?

    python bench/refusals.py [MODULE...]

A refusal is a `raise`, a call of `refuse`, a defect that an iteration records, or a rule's early
`return False` or `return None`. Each is replaced by `pass` in turn, and tests/core is run, less
the test with a dishonest search. Exits with 1 if some deletion goes unnoticed.
"""

from __future__ import annotations

import ast
import importlib
import os
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import pytest

ROOT = Path(__file__).parents[1]
RULES = ("kernel", "stores", "aliasing")
TESTS = ["-xq", "-p", "no:cacheprovider", "--tb=no", "--ignore", "tests/core/test_adversary.py"]
FIRST = {
    "aliasing": ("aliasing",),
    "kernel": RULES,
    "induction": ("iteration", "run"),
    "events": ("obligations",),
    "proof": ("session",),
}
SECONDS = 600  # a deletion that makes the tests run for ever is noticed too


def refusals(tree: ast.Module, of_rules: bool) -> Iterator[tuple[list[ast.stmt], int]]:
    for node in ast.walk(tree):
        for body in (getattr(node, name, None) for name in ("body", "orelse")):
            for index, statement in enumerate(body if isinstance(body, list) else ()):
                text = ast.unparse(statement)
                simple = isinstance(statement, ast.Expr | ast.AugAssign)
                guards = of_rules and isinstance(node, ast.If)
                if (
                    isinstance(statement, ast.Raise)
                    or (simple and (text.startswith("refuse(") or "Defect." in text))
                    or (guards and text in ("return False", "return None"))
                ):
                    yield body, index


def install(module: ModuleType, tree: ast.Module) -> None:
    """Give the module's functions the code of the edited tree, wherever they were imported."""
    codes, pending = {}, [compile(tree, str(module.__file__), "exec")]
    while pending:
        code = pending.pop()
        codes[code.co_qualname] = code
        pending += [x for x in code.co_consts if isinstance(x, CodeType)]
    classes = [x for x in vars(module).values() if isinstance(x, type)]
    for owner in (module, *classes):
        for value in vars(owner).values():
            function = getattr(value, "func", value)  # of a cached property
            if (
                isinstance(function, FunctionType)
                and function.__code__.co_filename == module.__file__
            ):
                function.__code__ = codes[function.__code__.co_qualname]


def tests_pass(name: str, module: ModuleType, tree: ast.Module) -> bool:
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    signal.alarm(SECONDS)
    install(module, tree)
    nearest = next((key for key, names in FIRST.items() if name in names), name)
    files = sorted(ROOT.glob("tests/core/test_*.py"), key=lambda x: x.stem != f"test_{nearest}")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    os._exit(pytest.main([*TESTS, *(str(x) for x in files if x.stem != "test_adversary")]))


def main() -> int:
    os.chdir(ROOT)
    for name in ("verifier.driver.checker", "verifier.cli.app", "networkx", "z3"):
        importlib.import_module(name)
    count = missed = 0
    for path in sorted(ROOT.glob("verifier/core/[a-z]*.py")):
        if sys.argv[1:] and path.stem not in sys.argv[1:]:
            continue
        module, tree = (
            importlib.import_module(f"verifier.core.{path.stem}"),
            ast.parse(path.read_text()),
        )
        if not count and not tests_pass(path.stem, module, tree):
            sys.exit("refusals: the tests fail with nothing deleted")
        for body, index in list(refusals(tree, path.stem in RULES)):
            statement, count = body[index], count + 1
            body[index] = ast.copy_location(ast.Pass(), statement)
            if tests_pass(path.stem, module, tree):
                missed += 1
                print(f"{path.name}:{statement.lineno}: {ast.unparse(statement)}", flush=True)
            body[index] = statement
    print(f"{count - missed} of {count} deletions fail a test")
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
