"""The YAML keys of a printed function, other than its body.

The function's fields win over the text that it was read from, which only supplies the keys that the
model has no field for.
"""

from __future__ import annotations

from typing import Any

from verifier.mir import supplement, yaml_data
from verifier.mir.body import computed_properties
from verifier.mir.guesses import guessed_keys
from verifier.mir.model import Function, StackObject
from verifier.mir.yaml_form import PROPERTY_KEYS

_COMPUTED = ("IsSSA", "NoPHIs", "NoVRegs")
_FIRST_STATING_RELEASE = 20  # earlier ones refuse `isSSA`, `noPhis` and `noVRegs`
# These name instructions by position, which an edit changes.
_POSITIONAL = ("callSites", "calledGlobals", "body")


def format_heading(function: Function, llvm: int | None) -> str:
    old = yaml_data.load(function.preamble)[0] if function.preamble.strip() else {}
    keys = {"name": function.name} | {k: v for k, v in old.items() if k != "name"}
    stated = _state_properties(keys, function, llvm)
    keys["registers"] = _registers(function, old)
    keys["liveins"] = [
        {"reg": physical} | ({"virtual-reg": virtual} if virtual in function.classes else {})
        for physical, virtual in function.liveins.items()
    ]
    keys["frameInfo"] = dict(function.frame.info)
    # llc numbers fixed objects from the last that it reads, so this order keeps their numbers.
    keys["fixedStack"] = _objects(function, old.get("fixedStack"), "%fixed-stack.")[::-1]
    keys["stack"] = _objects(function, old.get("stack"), "%stack.")
    keys["machineFunctionInfo"] = dict(function.info)
    guessed = guessed_keys(function)
    keys = {
        k: v
        for k, v in (keys | guessed).items()
        if v not in (None, [], {}) and k not in _POSITIONAL
    }
    return supplement.comment(function, stated, list(guessed)) + yaml_data.dump(keys)


def _state_properties(keys: dict[str, Any], function: Function, llvm: int | None) -> frozenset[str]:
    """Set the keys, and return the properties that a reader will take from them."""
    declares = bool(function.classes) or any(function.liveins.values())
    computed = computed_properties(function.blocks, declares)
    stated = set()
    for key, name in PROPERTY_KEYS.items():
        # llc refuses a claim that the body contradicts.
        value = name in function.properties and (name not in _COMPUTED or name in computed)
        if key in keys or value != (name in computed):
            keys[key] = value
        if name in _COMPUTED and llvm is not None and llvm < _FIRST_STATING_RELEASE:
            keys.pop(key, None)
        if keys.get(key, name in computed):
            stated.add(name)
    return frozenset(stated)


def _by_id(entries: Any) -> dict[str, dict[str, Any]]:
    return {str(entry["id"]): entry for entry in entries or ()}


def _registers(function: Function, old: dict[str, Any]) -> list[dict[str, Any]]:
    """Only registers that the body does not give a class, or that have a hint or a flag."""
    earlier = _by_id(old.get("registers"))
    used = {r.name for instruction in function.instructions() for r in instruction.registers()}
    entries = []
    for name, register_class in function.classes.items():
        more = {key: value for key, value in earlier.get(name[1:], {}).items() if value}
        hint = str(more.get("preferred-register", ""))
        if hint.startswith("%") and hint not in function.classes:
            del more["preferred-register"]
        if (
            name[1:].isdigit()
            and len(name) < 11
            and (name not in used or more.keys() - {"id", "class"})
        ):
            entries.append({"id": int(name[1:])} | more | {"class": register_class})
    return entries


def _objects(function: Function, old: Any, prefix: str) -> list[dict[str, Any]]:
    earlier = _by_id(old)
    return [
        _object(int(name[len(prefix) :]), item, earlier.get(name[len(prefix) :], {}))
        for name, item in function.frame.objects.items()
        if name.startswith(prefix) and not item.dead
    ]


def _object(number: int, item: StackObject, old: dict[str, Any]) -> dict[str, Any]:
    spill = item.spill or (item.spill is None and item.stack_id == "sgpr-spill")
    kind = "variable-sized" if item.size is None else "spill-slot" if spill else "default"
    entry = {"id": number} | old
    entry |= {"type": kind, "offset": item.offset, "size": item.size, "alignment": item.align}
    entry["stack-id"] = item.stack_id
    return {key: value for key, value in entry.items() if value not in (None, "")}
