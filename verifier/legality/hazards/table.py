"""The rows of `rules/hazards/*.toml`. docs/hazards.md describes their keys."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from verifier.errors import InputError
from verifier.legality.engine import rules_folder
from verifier.legality.hazards.expressions import ExpressionReader, TableExpression
from verifier.legality.hazards.facts import FACTS, FUNCTION, INSTRUCTION, NUMBER, PAIR, SET, TARGET
from verifier.legality.hazards.procedures import PROCEDURES

_TEXTS = ("reason", "source", "cure", "doubt", "procedure", "pass")
_EXPRESSIONS = {
    "on": (FUNCTION, SET),
    "doubt_on": (FUNCTION, SET),
    "pass_on": (TARGET, SET),
    "entry": (FUNCTION, SET),
    "first": (INSTRUCTION, SET),
    "via": (INSTRUCTION, SET),
    "second": (INSTRUCTION, SET),
    "when": (PAIR, SET),
    "states": (INSTRUCTION, NUMBER),
    "counter": (INSTRUCTION, NUMBER),
    "cured_by": (INSTRUCTION, SET),
    "primed_by": (INSTRUCTION, SET),
    "primed_by_calls": (FUNCTION, SET),
    "primed_on_entry": (FUNCTION, SET),
    "primed_at_once": (TARGET, SET),
    "unprimed_by": (INSTRUCTION, SET),
    "unprimed_after": (TARGET, NUMBER),
}
_WAIT_STATES = "wait_states"  # a definition: what an instruction counts for in `states`
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")


class Window(NamedTuple):
    """A hazard lasts while the `weight` of the instructions after the first is below `size`."""

    weight: TableExpression
    size: TableExpression


@dataclass(frozen=True, eq=False)
class HazardRow:
    """Expressions are read when they are first needed, since most rows are for other targets."""

    name: str
    file: str
    keys: Mapping[str, Any]
    reader: ExpressionReader

    def text(self, key: str) -> str:
        return " ".join(self.keys.get(key, "").split())

    def expression(self, key: str, default: str = "false") -> TableExpression:
        return self.read(self.keys.get(key, default), *_EXPRESSIONS[key])

    def read(self, text: object, about: str = INSTRUCTION, kind: str = SET) -> TableExpression:
        try:
            return self.reader.read(str(text), about, kind)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name}: {error}", self.file) from None

    @cached_property
    def windows(self) -> tuple[Window, ...]:
        """That of `states` comes first."""
        sizes = [(_WAIT_STATES, self.keys["states"])] if "states" in self.keys else []
        sizes += [(f"1 if ({c}) else 0", size) for c, size in self.keys.get("within", {}).items()]
        return tuple(Window(*(self.read(x, INSTRUCTION, NUMBER) for x in both)) for both in sizes)

    def read_all(self) -> list[TableExpression]:
        """Raises InputError if any expression is bad, whatever the target."""
        found = [self.expression(key) for key in self.keys if key in _EXPRESSIONS]
        return found + [expression for window in self.windows for expression in window]


class HazardTable(NamedTuple):
    hazards: tuple[HazardRow, ...]
    unchecked: tuple[HazardRow, ...]  # what a result must say was left out


def is_table(path: str) -> bool:
    """Of the files that `--rules` names, the others are Datalog."""
    return path.endswith(".toml")


def load(rules: Sequence[str] = ()) -> HazardTable:
    """The shipped tables, and those among a user's files. All share their definitions."""
    return _with_own(tuple((path, _text(path)) for path in rules if is_table(path)))


@lru_cache(maxsize=8)
def _with_own(own: tuple[tuple[str, str], ...]) -> HazardTable:
    shipped = map(str, sorted((rules_folder() / "hazards").glob("*.toml")))
    texts = {path: _text(path) for path in shipped} | dict(own)
    table = _table({path: _parse(path, text) for path, text in texts.items()})
    for row in (*table.hazards, *table.unchecked):
        if row.file in dict(own):
            row.read_all()
    return table


def _table(files: dict[str, dict[str, Any]]) -> HazardTable:
    definitions: dict[str, str] = {}
    for file, sections in files.items():
        for name, text in sections.get("define", {}).items():
            if name in definitions or name in FACTS:
                raise InputError(f"`{name}` is already defined", file)
            definitions[name] = str(text)
    reader = ExpressionReader(definitions)

    def rows(section: str) -> tuple[HazardRow, ...]:
        return tuple(
            _checked(HazardRow(name, file, keys, reader), section)
            for file, sections in files.items()
            for name, entry in sections.get(section, {}).items()
            for keys in _variants(name, entry, file)
        )

    return HazardTable(rows("hazard"), rows("unchecked"))


def _text(path: str) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read the hazards: {error.strerror}", path) from error
    except UnicodeDecodeError as error:
        raise InputError("the hazards are not UTF-8 text", path) from error


def _parse(path: str, text: str) -> dict[str, Any]:
    try:
        sections = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"cannot read the hazards: {error}", path) from None
    for name, section in sections.items():
        if name not in ("define", "hazard", "unchecked") or not isinstance(section, dict):
            cause = f"`{name}` is not one of the tables [define], [hazard.*] and [unchecked.*]"
            raise InputError(cause, path)
    return sections


def _variants(name: str, entry: object, file: str) -> Iterator[dict[str, Any]]:
    """Each of `rows` has the keys of its entry, and overrides them. Both `on`s must hold."""
    variants = entry.get("rows", [{}]) if isinstance(entry, dict) else None
    if not isinstance(entry, dict) or not isinstance(variants, list):
        raise InputError(f"{name}: expected a table, whose `rows` are a list", file)
    for variant in variants:
        if not isinstance(variant, dict):
            raise InputError(f"{name}: each of `rows` must be a table", file)
        keys = {key: value for key, value in (entry | variant).items() if key != "rows"}
        conditions = [f"({part['on']})" for part in (entry, variant) if "on" in part]
        yield keys | {"on": " and ".join(conditions) or "true"}


def _checked(row: HazardRow, section: str) -> HazardRow:
    keys = row.keys
    needed = ["reason"] if section == "unchecked" else ["reason", "source", "second"]
    needed += ["cure"] if section == "hazard" and "states" not in keys else []
    faults = [f"`{key}` is missing" for key in needed if key not in keys]
    for key, value in keys.items():
        expected = dict if key == "within" else str if key in _TEXTS else str | int
        if key not in (*_TEXTS, *_EXPRESSIONS, "within"):
            faults.append(f"there is no key `{key}`")
        elif not isinstance(value, expected) or isinstance(value, bool):
            faults.append(f"`{key}` must be {'a table' if key == 'within' else 'text'}")
    if not faults and keys.get("procedure") not in (None, *PROCEDURES):
        faults.append(f"there is no procedure `{keys['procedure']}`")
    if section == "hazard" and keys.keys().isdisjoint(("first", "entry", "procedure")):
        faults.append("`first` is missing")
    if "counter" in keys and keys.keys().isdisjoint(("states", "within")):
        faults.append("`counter` needs `states` or `within`")
    if not _NAME.fullmatch(row.name):
        faults.append("a name is lower-case words with hyphens")
    if faults:
        raise InputError(f"{row.name}: {faults[0]}", row.file)
    return row
