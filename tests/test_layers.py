"""Imports run one way, and heavy libraries stay off the paths that do not use them."""

import ast
import re
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "verifier"
ORDER = ["errors", "budget", "limits", "memo", "results", "ir", "mir", "target", "asm", "flow"]
ORDER += ["terms", "program", "isa", "lift", "contracts", "core", "interp", "legality", "search"]
ORDER += ["driver", "rewrites", "llvm", "batch", "compare", "reduce", "hunt", "report", "cli"]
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


def modules_of(*layers):
    return [path for path in MODULES if layer_of(path) in layers]


@cache
def tree_of(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def nodes(paths, kind):
    return [(path, x) for path in paths for x in ast.walk(tree_of(path)) if isinstance(x, kind)]


@pytest.mark.parametrize(
    ("layer", "allowed"),
    [
        ("terms", {"errors", "budget", "terms"}),
        ("program", {"results", "flow", "terms", "program"}),
        ("core", {"errors", "flow", "terms", "program", "core"}),
    ],
)
def test_the_prover_knows_no_language_and_no_target(layer, allowed):
    used = {x[1] for path in modules_of(layer) for x in imports(path) if x[0] == "verifier"}
    assert used <= allowed
    strings = (x.value for _, x in nodes(modules_of(layer), ast.Constant) if type(x.value) is str)
    assert [x for x in strings if re.fullmatch(r"(S|V|SI|DS|G)_[A-Z0-9_]+\w*", x)] == []


def test_the_core_loads_no_reader_and_has_no_clock():
    script = "import sys, verifier.core.proof; print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert "verifier.core.kernel" in printed.split()
    assert {"verifier.mir", "verifier.ir", "verifier.target"}.isdisjoint(printed.split())
    assert not any(x[0] in ("time", "random") for path in modules_of("core") for x in imports(path))


def test_the_interpreter_is_independent_of_the_core():
    assert not any(x[:2] == ["verifier", "core"] for y in modules_of("interp") for x in imports(y))


@pytest.mark.parametrize(
    ("name", "maker"),
    [("Proof", "core"), ("Trace", "core"), ("Goal", "core"), ("Counterexample", "interp")],
)
def test_evidence_has_one_maker(name, maker):
    calls = nodes(MODULES, ast.Call)
    assert {layer_of(path) for path, x in calls if getattr(x.func, "id", "") == name} == {maker}


def test_the_search_uses_only_what_the_core_offers():
    hidden = {"close", "trace_of", "discharge"}
    outside = [path for path in MODULES if layer_of(path) != "core"]
    names = [x for path in outside for x in imports(path) if x[:2] == ["verifier", "core"]]
    assert names
    assert [x for x in names if x[-1] in hidden or x[-1].startswith("_")] == []
    private = {x.attr for _, x in nodes(modules_of("core"), ast.Attribute) if x.attr[0] == "_"}
    reached = [
        f"{path.name}: {ast.unparse(x)}"
        for path, x in nodes(modules_of("search", "driver"), ast.Attribute)
        if x.attr in private - {"_replace", "__init__"}
        and ast.unparse(x.value) not in ("self", "prover")
    ]
    assert reached == []


def test_no_module_starts_a_table_of_its_own():
    assert nodes(MODULES, ast.Global) == []
    empty = re.compile(
        r"\{\}|\[\]|(\w+\.)?(set|dict|list|defaultdict|count|Counter|deque|Weak\w+)\(\w*\)"
    )
    found = [
        f"{path.relative_to(PACKAGE)}: {ast.unparse(x)}"
        for path in MODULES
        for x in tree_of(path).body
        if isinstance(x, ast.Assign | ast.AnnAssign)
        and x.value
        and empty.fullmatch(ast.unparse(x.value))
    ]
    assert found == []


def test_no_cache_outlives_a_checker_with_a_function_in_it():
    editable = {"Function", "Block", "Frame", "Program", "Term", "Effect"}
    found = [
        f"{path.relative_to(PACKAGE)}: {x.name}"
        for path, x in nodes(MODULES, ast.FunctionDef)
        if any(re.match(r"(lru_)?cache\b", ast.unparse(y)) for y in x.decorator_list)
        and editable & {ast.unparse(y.annotation) for y in x.args.args if y.annotation}
    ]
    assert found == []


def test_lifting_sees_one_function_and_no_pass():
    lifting = modules_of("isa", "lift")
    assert not any(x[-1] == "Options" for path in lifting for x in imports(path))
    for path, node in nodes(lifting, ast.FunctionDef):
        types = [ast.unparse(x.annotation) for x in node.args.args if x.annotation]
        names = {x.arg for x in node.args.args}
        assert types.count("Function") <= 1 and "pass_name" not in names, f"{path}: {node.name}"


def test_no_class_name_is_defined_twice():
    names = Counter(x.name for _, x in nodes(MODULES, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
