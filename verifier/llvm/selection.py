"""What only llc's YAML says of a function that was just selected: its arguments, mode and LDS."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from verifier.llvm.loader import split_functions
from verifier.llvm.stages import History, text_of
from verifier.mir import yaml_data
from verifier.mir.model import Function
from verifier.target.kernel_inputs import argument_info, kernel_inputs
from verifier.target.registers import units
from verifier.target.subtarget import Target

# For an entry point, GlobalISel settles these in its last pass, and uses placeholders until then.
_STACK_REGISTERS = ("scratchRSrcReg", "frameOffsetReg", "stackPtrOffsetReg")

_IMPLIED = "the kernel's inputs are in the registers that its IR implies, which a dump does not say"

Headings = Mapping[str, Mapping[str, Any]]  # each function's YAML keys, less its body


def headings(printed: str, file: str) -> Headings:
    found = {}
    for version in split_functions(printed, file):
        text = text_of(version.text).partition("\nbody:")[0]
        start = text.find("\nframeInfo:")
        found[version.name] = yaml_data.load(text[max(start, 0) :], file, version.line)[0]
    return found


def last_selector(history: History) -> str | None:
    """The pass to stop llc after, for this function's YAML."""
    if not history.selection:
        return None
    return "instruction-select" if history.global_isel else "amdgpu-isel"


def add_headings(histories: Iterable[History], found: Headings) -> None:
    for history in histories:
        keys = found.get(history.name, {})
        for index, stage in enumerate(history.selection):
            if stage.version.form != "dump" or not keys:
                continue
            info = dict(keys.get("machineFunctionInfo") or {})
            early = history.global_isel and stage.pass_name != "instruction-select"
            if early and str(info.get("isEntryFunction")).lower() == "true":
                info = {key: value for key, value in info.items() if key not in _STACK_REGISTERS}
            facts = replace(stage.version.facts, info=info, frame=keys.get("frameInfo") or {})
            history.selection[index] = replace(stage, version=replace(stage.version, facts=facts))


def with_implied_inputs(function: Function, target: Target) -> tuple[Function, list[str]]:
    """For a kernel's dump that no YAML goes with, and what is then assumed. The IR settles where
    its inputs are, unless the dump has others live."""
    if function.form != "debug" or "argumentInfo" in function.info:
        return function, []
    inputs, info = kernel_inputs(function.ir, target), argument_info(function.ir, target)
    if inputs is None or info is None:
        return function, []
    known = {str(x["reg"]) for x in info.values()} | {f"$sgpr{n}" for n in inputs.preloaded}
    live = (*function.liveins, *(function.blocks[0].liveins if function.blocks else ()))
    for name in (x for x in live if x.startswith(("$sgpr", "$vgpr")) and x not in known):
        if not known.issuperset(units(name)):
            return function, []
    return replace(function, info={**function.info, "argumentInfo": info}), [_IMPLIED]
