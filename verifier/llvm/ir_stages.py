"""From the modules that a log prints between IR passes to the stages of each function.

LLVM numbers metadata and attribute groups anew in each dump, so a function is compared by its text
and that of all it refers to, numbered in the order of first use.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from verifier.ir.module import NAME
from verifier.ir.names import unquote
from verifier.llvm.stages import History, LogSpan, PipelineStage, Version

UNNAMED_PASS = "(unnamed pass)"

_DEFINITION = re.compile(
    rf"^define [^@\n]*(@{NAME})\(.*\n(?:[^}}\n].*\n|\n)*\}}"
    rf"|^declare [^@\n]*(@{NAME})\(.*|^(@{NAME}|!\d+) = .*|^attributes (#\d+) = .*",
    re.MULTILINE,
)
_REFERENCE = re.compile(rf'@{NAME}|[!#]\d+|"[^"\n]*"')
_DEBUG_INFO = re.compile(r"\n +(?:#dbg_|(?:tail )?call void @llvm\.dbg\.).*|,? !dbg !\d+")
# The two attributes guide only the scheduler, and are set by a pass that prints no dump.
_HINTS = re.compile(r' +; preds = .*| "amdgpu-(?:wave-limiter|memory-bound)"="true"')


@dataclass(frozen=True, slots=True)
class IrDump:
    pass_name: str | None  # that ran since the dump before; None for a dump before a pass
    module: LogSpan | None  # None where the pass prints only a part
    line: int = 1
    is_source: bool = False  # no pass of the code generator has run
    selected: History | None = None  # the function whose instructions are selected from this dump


@dataclass(slots=True)
class _Track:
    """A function on its way to selection."""

    from_source: bool
    outline: str = ""
    stages: list[PipelineStage] = field(default_factory=list)


def add_ir_stages(dumps: Sequence[IrDump], file: str) -> list[History]:
    """Fills in the histories of one compilation. Gives those of functions that end as IR."""
    tracks: dict[str, _Track] = {}
    selected: set[str] = set()
    unseen: list[str] = []
    latest = None
    for dump in dumps:
        if dump.pass_name and dump.pass_name not in unseen:
            unseen.append(dump.pass_name)
        if dump.module is None:
            continue
        if dump.module is not latest:
            passes = unseen or ([UNNAMED_PASS] if latest else [])
            for name, outline in outlines(dump.module.read(), selected).items():
                version = Version(name, file, dump.line, dump.module, form="ir")
                _extend(tracks.setdefault(name, _Track(dump.is_source)), outline, version, passes)
        latest, unseen = dump.module, []
        if dump.selected and (track := tracks.pop(name := dump.selected.ir_name, None)):
            dump.selected.ir, dump.selected.from_source = track.stages, track.from_source
            selected.add(name)
    return [History(name, ir=track.stages) for name, track in tracks.items()]


def _extend(track: _Track, outline: str, version: Version, passes: Sequence[str]) -> None:
    if outline != track.outline:
        track.outline = outline
        last = passes[-1] if passes else None
        track.stages.append(PipelineStage(last, version, earlier_passes=tuple(passes[:-1])))


def outlines(module: str, left_out: set[str]) -> dict[str, str]:
    """For each function that is defined, a text that changes just when the function does."""
    text = _HINTS.sub("", _DEBUG_INFO.sub("", module))
    definitions = {x[x.lastindex or 0]: x[0] for x in _DEFINITION.finditer(text)}
    functions = (name for name, body in definitions.items() if body.startswith("define "))
    return {
        unquote(name[1:]): _outline(name, definitions)
        for name in functions
        if unquote(name[1:]) not in left_out
    }


def _outline(function: str, definitions: dict[str, str]) -> str:
    """Of a callee, only the first line counts."""
    numbers, pending = {function: 0}, [definitions[function]]

    def renumbered(found: re.Match[str]) -> str:
        name = found[0]
        if name not in numbers and name in definitions:
            numbers[name] = len(numbers)
            pending.append(definitions[name].partition("\n")[0])
        return f"{name[0]}{numbers[name]}" if name[0] in "!#" and name in numbers else name

    return "\n".join(_REFERENCE.sub(renumbered, text) for text in pending)
