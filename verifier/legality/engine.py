"""The one door to clingo, used as a Datalog engine.

A stratified program is evaluated completely by grounding, so nothing is ever solved: the answer is
the set of facts that grounding derives. Users' files are checked to be such programs first.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from verifier.errors import InputError

if TYPE_CHECKING:
    import clingo
    import clingo.ast

Value = int | str
Relations = dict[str, list[tuple[Value, ...]]]

# Arithmetic lets a rule derive facts for ever, and grounding cannot be interrupted from outside.
_SPARE_FACTS = 200_000
_DERIVED_PER_FACT = 50

_MESSAGE = re.compile(r"<\w+>:(\d+):[\d:-]+ (?:error|info): (.*)", re.DOTALL)
_LOCATION = re.compile(r"<\w+>:[\d:-]+ ")


@dataclass(frozen=True, slots=True)
class RuleSet:
    text: str
    file: str = ""  # empty for the rules that we ship, which need no watching


def rules_folder() -> Path:
    """`verifier/rules` in a wheel, and `rules` at the top of a checkout."""
    package = Path(__file__).resolve().parent.parent
    return package / "rules" if (package / "rules").is_dir() else package.parent / "rules"


@cache
def shipped(*names: str) -> RuleSet:
    return RuleSet("\n".join((rules_folder() / name).read_text("utf-8") for name in names))


def quote(text: str) -> str:
    """Any text as a Datalog string."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return '"' + escaped.replace("\0", "") + '"'


def number(value: int) -> str:
    """Any integer as a Datalog term. Those of clingo have 32 bits, so a larger one is a string."""
    return str(value) if -(1 << 31) < value < 1 << 31 else quote(hex(value))


def load(path: str, vocabulary: RuleSet) -> RuleSet:
    """A user's file, checked, and joined to the declarations of the facts that it may use."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the rules: {error.strerror}", path) from error
    except UnicodeDecodeError as error:
        raise InputError("the rules are not UTF-8 text", path) from error
    return _checked(text, path, vocabulary)


def derive(program: RuleSet, facts: Sequence[str], wanted: Iterable[tuple[str, int]]) -> Relations:
    """The rows of each wanted predicate, given by name and arity, in a fixed order."""
    import clingo

    control = clingo.Control(["--warn=none"])
    _ground(control, program, facts)
    found: Relations = {}
    for name, arity in wanted:
        atoms = list(control.symbolic_atoms.by_signature(name, arity))
        if program.file and not all(atom.is_fact for atom in atoms):
            cause = f"{name}/{arity} rests on a predicate that depends on its own negation"
            raise InputError(cause, program.file)
        found.setdefault(name, []).extend(
            tuple(map(_value, symbol.arguments)) for symbol in sorted(a.symbol for a in atoms)
        )
    return found


@cache
def reasons(program: RuleSet) -> dict[str, str]:
    """Each rule's name with its one-line reason."""
    return {str(name): str(why) for name, why in derive(program, [], [("reason", 2)])["reason"]}


def defines(program: RuleSet, name: str, arity: int) -> bool:
    """Does some rule or fact of the program have this head?"""
    import clingo.ast

    heads = []

    def visit(statement: clingo.ast.AST) -> None:
        if statement.ast_type == clingo.ast.ASTType.Rule:
            for rule in statement.unpool():
                atom = rule.head.atom.symbol
                if atom.ast_type == clingo.ast.ASTType.Function:
                    heads.append((atom.name, len(atom.arguments)))

    clingo.ast.parse_string(program.text, visit)
    return (name, arity) in heads


def _value(symbol: clingo.Symbol) -> Value:
    from clingo import SymbolType

    if symbol.type == SymbolType.Number:
        return symbol.number
    return symbol.string if symbol.type == SymbolType.String else str(symbol)


def _ground(control: clingo.Control, program: RuleSet, facts: Sequence[str]) -> None:
    limit = _SPARE_FACTS + _DERIVED_PER_FACT * len(facts)
    if program.file:
        control.register_observer(_Budget(limit), replace=True)  # type: ignore[arg-type]
    control.add("base", [], program.text)
    control.add("base", [], "".join(facts))
    try:
        control.ground([("base", [])])
    except OverflowError:
        cause = f"the rules derive more than {limit:,} facts; is a recursion unbounded?"
        raise InputError(cause, program.file) from None


class _Budget:
    """A clingo observer that stops a program which derives too much."""

    def __init__(self, limit: int) -> None:
        self._left = limit

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self._left -= 1
        if self._left < 0:
            raise OverflowError


@lru_cache(maxsize=32)
def _checked(text: str, path: str, vocabulary: RuleSet) -> RuleSet:
    import clingo
    import clingo.ast

    _refuse_lexemes(text, path)
    messages: list[str] = []

    def log(code: clingo.MessageCode, message: str) -> None:
        if code in (clingo.MessageCode.RuntimeError, clingo.MessageCode.AtomUndefined):
            messages.append(message)

    program = RuleSet(f"{text}\n#program base.\n{vocabulary.text}", path)
    try:
        statements: list[clingo.ast.AST] = []
        clingo.ast.parse_string(text, statements.append, logger=log)
        for statement in statements:
            _require_datalog(statement, path)
        _ground(clingo.Control(logger=log), program, [])
    except RuntimeError as error:
        messages.append(str(error))
    if messages:
        raise _located(messages[0], path, text.count("\n") + (not text.endswith("\n")))
    return program


def _refuse_lexemes(text: str, path: str) -> None:
    """Stop at what clingo must never see: it acts on `#include` while it still parses, ends the
    text at a NUL, and quotes a stray non-ASCII character in part, which its binding cannot decode.
    """
    lexeme = re.compile(
        r'"(?:[^"\\\n\0]|\\[\\"n])*"|%(?!\*)[^\n\0]*|%\*|\*%|#include|#script|[^\1-~]'
    )
    depth = 0
    for match in lexeme.finditer(text):
        found = match.group()
        if found in ("%*", "*%"):
            depth = max(0, depth + (1 if found == "%*" else -1))
        elif found == "\0" or (not depth and found[0] not in '"%'):
            cause = f"{found} is not allowed in rules" if found[0] == "#" else f"stray {found!r}"
            raise InputError(cause, path, text.count("\n", 0, match.start()) + 1)


def _require_datalog(statement: clingo.ast.AST, path: str) -> None:
    from clingo.ast import ASTType, Sign

    kind = statement.ast_type
    if kind == ASTType.Rule:
        head = statement.head
        plain = head.ast_type == ASTType.Literal and head.sign == Sign.NoSign
        if plain and head.atom.ast_type == ASTType.SymbolicAtom:
            return
        cause = "a rule needs one atom as its head; choices and constraints are not Datalog"
    elif kind.name in ("Comment", "Defined", "Definition", "ShowSignature", "ShowTerm") or (
        kind == ASTType.Program and statement.name == "base"
    ):
        return
    else:
        cause = "only facts, rules, #const and #defined are allowed"
    raise InputError(cause, path, statement.location.begin.line)


def _located(message: str, path: str, last_line: int) -> InputError:
    match = _MESSAGE.search(message)
    if not match:
        return InputError(" ".join(message.split()), path)
    cause = " ".join(_LOCATION.sub("", match[2]).split())
    if unsafe := re.findall(r"'(\w+)' is unsafe", cause):
        cause = f"unsafe variable {', '.join(unsafe)}: no positive atom of the body binds it"
    elif cause.startswith("atom does not occur"):
        atom = re.sub(r"#\w+", "_", cause.partition(": ")[2])
        cause = f"{atom} is no documented fact, and no rule derives it (declare it with #defined)"
    return InputError(cause, path, min(int(match[1]), last_line))
