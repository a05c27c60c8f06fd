"""Imports run one way, and heavy libraries stay off the paths that do not use them."""

import ast
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "verifier"
ORDER = ["errors", "budget", "limits", "results", "ir", "mir", "target", "asm", "flow", "terms"]
ORDER += ["program", "isa", "lift", "contracts", "core", "interp", "legality", "search", "driver"]
ORDER += ["rewrites", "llvm", "batch", "reduce", "hunt", "report", "cli"]
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if not path.name.startswith("__"))
MODULES += sorted(PACKAGE.glob("*/__init__.py"))


@cache
def imports(path):
    return list(_imports(path))


def _imports(path):
    """Every import, those inside functions and for type checking too."""
    package = ["verifier", *path.relative_to(PACKAGE).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def layer_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_each_layer_imports_only_those_below_it():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {'.'.join(name)}"
        for path in MODULES
        for name in imports(path)
        if name[0] == "verifier" and ORDER.index(name[1]) > ORDER.index(layer_of(path))
    ]
    assert MODULES
    assert upward == []


@pytest.mark.parametrize(
    ("library", "layers"),
    [("z3", {"terms"}), ("clingo", {"legality"}), ("typer", {"cli"}), ("distributed", {"batch"})],
)
def test_a_library_has_one_door(library, layers):
    users = {layer_of(path) for path in MODULES if any(n[0] == library for n in imports(path))}
    assert users == layers


def test_help_imports_nothing_heavy():
    script = "import sys; from verifier.cli.app import run; run(['--help']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "Usage:" in printed
    heavy = {"z3", "clingo", "networkx", "numpy", "rich", "yaml", "distributed", "verifier.mir"}
    assert heavy.isdisjoint(printed.split())


def test_every_public_name_resolves():
    import verifier

    assert [getattr(verifier, name).__name__ for name in verifier.__all__] == verifier.__all__
    assert not hasattr(verifier, "no_such_name")
