"""What our printer knows of a function and llc's YAML cannot say, kept in one comment line.

A function from a dump must come back as one: its linkage is unknown and not external, its stack
objects do not say whether they are spill slots, and some are dead.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from verifier.errors import InputError
from verifier.mir.model import Function, StackObject

PLACEHOLDER = "; waveproof: placeholder IR, which only declares names for llc"
UNNAMED = "waveproof.unnamed"  # llc prints functions that have no name, but cannot read them

_PREFIX = "# waveproof: "
_VERSION = 1


def comment(function: Function, stated: frozenset[str], guessed: Sequence[str]) -> str:
    """The line, if any. The YAML alone gives the `stated` properties, and has `guessed` keys."""
    objects = function.frame.objects
    facts: dict[str, Any] = {
        "form": function.form if function.form != "yaml" else "",
        "properties": sorted(function.properties - stated),
        "lacks": sorted(stated - function.properties),
        "unnamed": function.name == UNNAMED,
        "guessed": list(guessed),
        "liveins": {p: v for p, v in function.liveins.items() if v and v not in function.classes},
        "dead": [name for name, item in objects.items() if item.dead],
        "untyped": [name for name, item in objects.items() if item.spill is None and not item.dead],
    }
    facts = {key: value for key, value in facts.items() if value}
    return _PREFIX + json.dumps({"version": _VERSION, **facts}) + "\n" if facts else ""


def apply(function: Function, lines: Sequence[str], first_line: int) -> None:
    for number, line in enumerate(lines, first_line):
        if line.startswith(_PREFIX + "{"):
            try:
                _restore(function, json.loads(line[len(_PREFIX) :]))
            except (ValueError, TypeError, KeyError, RecursionError):
                cause = f"this comment is damaged, or not of version {_VERSION}; delete it"
                raise InputError(cause, function.file, number) from None


def _restore(function: Function, facts: dict[str, Any]) -> None:
    function.form = facts.get("form", "yaml")
    if facts["version"] != _VERSION or function.form not in ("yaml", "debug", "body"):
        raise ValueError
    if function.name == UNNAMED:
        function.name = ""
    function.properties |= frozenset(map(str, facts.get("properties", ())))
    function.properties -= frozenset(map(str, facts.get("lacks", ())))
    function.liveins.update((str(p), str(v)) for p, v in dict(facts.get("liveins", {})).items())
    if "machineFunctionInfo" in facts.get("guessed", ()):
        function.info = {}
    if "frameInfo" in facts.get("guessed", ()):
        function.frame.info = {}
    objects = function.frame.objects
    for name in facts.get("untyped", ()):
        if name in objects:
            objects[name] = replace(objects[name], spill=None)
    for name in map(str, facts.get("dead", ())):
        objects[name] = StackObject(0, fixed="fixed" in name, dead=True)
