"""Indexing `-print-changed` and `-print-after-all` logs.

A log may be a gigabyte, so it is mapped and searched, and only the positions of its dumps are kept.
Each `*** IR Dump` heading opens a section, which holds a machine function, IR or nothing. What else
a driver prints lies between them.

Where a dump is lost or cut, every open history ends, so that the next pass is not blamed for it.
"""

from __future__ import annotations

import hashlib
import mmap
import os
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from verifier.errors import InputError
from verifier.llvm import names, unnamed
from verifier.llvm.ir_stages import IrDump, add_ir_stages
from verifier.llvm.loader import Loader
from verifier.llvm.pasted import as_printed
from verifier.llvm.stages import (
    Facts,
    History,
    LogSpan,
    PipelineStage,
    Version,
    without_slot_indexes,
)
from verifier.mir.model import Function

_HEADING = re.compile(
    rb"\*\*\* (?:IR Dump (After|Before) (.*?)|Final LLVM Code input to ISel) \*\*\*"
)
_LEGACY_PASS = re.compile(r"(.*) \(([\w.-]*)\)(?: on (.*))?")
_NO_CHANGE, _FILTERED = " omitted because no change", " filtered out"
_NO_DUMP = (_NO_CHANGE, _FILTERED, " ignored")
_MARK = b"achine code for function "  # in a dump's first line and in its last
_OPENING, _CLOSING = b"# M", b"# End m"
_CUT_HEADING = re.compile(rb"\n(?:[#;] )?\*\*\*(?: I[^\n*]*\**)?\Z")
_MODULE = b"; ModuleID = "
_DEFINE = re.compile(rb'\ndefine [^@\n]*@(?:"([^"\n]*)"|([^(\n]*))\(')
_TRIPLE = re.compile(rb'target triple = "([^"]*)"')
_HOST_REGISTER = re.compile(rb"\$(?:eflags|rsp|rdi|edi|eax|rax|nzcv|lr|x0|w0)\b|\bRET(?:64)? ")
_MCPU = re.compile(rb'(?:-target-cpu"? "?|-mcpu=|--offload-arch=|amdgcn_target "\S*?)(gfx[\da-f]+)')
_RELEASE = re.compile(rb"\n *(?:\w+ )?(?:clang|LLVM) version (\d+)")
_STACK_REMARK = re.compile(rb"remark: .*: (\d+) stack bytes in function.*\n.*IR Dump After .*\n\Z")
_OUR_SELECTORS = ("amdgpu-isel", "finalize-isel")
_GAP_BYTES = 1 << 16  # how much of the text between dumps is searched for the target
_RESIDENT_BYTES = 1 << 25


@dataclass(slots=True)
class Log:
    histories: list[History] = field(default_factory=list)  # in order of first appearance
    mcpus: set[str] = field(default_factory=set)  # named by command lines or assembly in the log
    releases: set[int] = field(default_factory=set)
    damage: list[str] = field(default_factory=list)  # why some passes cannot be checked

    @property
    def mcpu(self) -> str | None:
        return min(self.mcpus) if len(self.mcpus) == 1 else None

    @property
    def llvm(self) -> int | None:
        return min(self.releases) if len(self.releases) == 1 else None


def index_log(path: str, shown_as: str | None = None, with_ir: bool = False) -> Log:
    """Find each function's stages. Dumps that repeat the one before are left out."""
    try:
        with open(path, "rb") as file:
            if not file.read(1):
                return Log()
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _Indexer(data, path, shown_as or path).run(with_ir)
    except OSError as error:
        raise InputError(error.strerror or str(error), shown_as or path) from error


@dataclass(slots=True)
class _Open:
    """A history that later dumps may still extend."""

    history: History
    facts: Facts
    raw: bytes = b""  # digests of the last dump, as printed and without slot indexes
    plain: bytes = b""
    selected: bool = False  # a pass beyond instruction selection has run
    unframed: bool = False  # registers are allocated, and frame lowering is yet to show
    left_ssa: bool = False
    seen: set[str] = field(default_factory=set)  # passes that changed it
    mixed: bool = False  # with another compilation of the same name


@dataclass(frozen=True, slots=True)
class _MachineDump:
    function: str
    start: int
    end: int


class _Indexer:
    def __init__(self, data: mmap.mmap, path: str, shown_as: str) -> None:
        self.data = data
        self.span = partial(LogSpan, path, written=os.stat(path).st_mtime_ns)
        self.shown_as = shown_as
        self.log = Log()
        self.open: dict[str, _Open] = {}
        # The module that a function was selected from, and its line.
        self.exact: dict[str, tuple[LogSpan, int]] = {}
        self.module: LogSpan | None = None  # the latest whole module, which may since have changed
        self.alone: dict[str, LogSpan] = {}  # the latest dump of a function without its module
        self.defined: tuple[LogSpan | None, frozenset[str]] = (None, frozenset())
        self.ir: list[list[IrDump]] = [[]]  # for each compilation
        self.selected_at: dict[str, int] = {}  # each function's last dump, in the latest of those
        self.first_diff = 0  # the line of a dump in a diff form, which we do not read
        self.counted = 0
        self.line = 1
        self.released = 0

    def run(self, with_ir: bool) -> Log:
        for heading, start, end in self._sections():
            self._section(heading, start, end)
            self._advance(end)
        if _CUT_HEADING.search(self.data[-4096:]):
            self._damaged("the log breaks off in a heading", len(self.data))
        if self.first_diff and self.log.histories:
            self.log.damage.append(f"some dumps are indented, or diffs (line {self.first_diff})")
        for dumps in self.ir if with_ir else ():
            first = next((dump.module for dump in dumps if dump.module), None)
            if first and self._is_foreign(first) is not True:
                self.log.histories += add_ir_stages(dumps, self.shown_as)
        return self.log

    def _section(self, heading: re.Match[bytes] | None, start: int, end: int) -> None:
        dumps, whole = self._dumps(start, end)
        if heading is None or heading[2] is None:
            self._ir_section(heading, start, end) if heading else self._other_output(start, end)
        elif dumps and whole and self._is_announced(heading, dumps[0]):
            first = dumps.pop(0)
            self._machine_section(heading, first)
            self._other_output(start := first.end, end)
        elif dumps or not whole or self._owes_dump(heading, end):
            name = _pass_name(heading[2].decode(errors="replace"))
            self._damaged(f"the log is cut or mixed up in the dump after {name}", heading.start())
            return
        else:
            self._ir_section(heading, start, end)
        if not whole:
            self._damaged("the log has part of a dump, with no heading", start)
        elif dumps and self.open:
            gap = self.data[max(start, dumps[0].start - 4096) : dumps[0].start]
            if not gap.strip() or b"IR Dump" in gap or b") on " in gap:
                self._damaged("the log has a dump whose heading is lost", dumps[0].start)

    def _dumps(self, start: int, end: int) -> tuple[list[_MachineDump], bool]:
        """The machine functions in a section, and whether each has both its ends."""
        data, dumps = self.data, []
        opened: tuple[bytes, int] | None = None
        while (at := data.find(_MARK, start, end)) >= 0:
            start = data.find(b"\n", at, end) + 1 or end
            before, rest = data[max(0, at - 9) : at], data[at + len(_MARK) : start].rstrip(b"\r\n")
            if re.search(rb"\n[ +-]# (?:M|End m)$", before):
                self.first_diff = self.first_diff or self._advance(at)
                self.open.clear()
                return [], True
            if before.endswith(_OPENING) and opened is None:
                opened = rest.rpartition(b": ")[0], at - len(_OPENING)
            elif before.endswith(b"\n" + _CLOSING) and opened and rest.startswith(opened[0] + b"."):
                dumps.append(_MachineDump(opened[0].decode(errors="replace"), opened[1], start))
                opened = None
            elif before.endswith((_OPENING, _CLOSING)):
                return dumps, False
        return dumps, opened is None

    def _is_announced(self, heading: re.Match[bytes], dump: _MachineDump) -> bool:
        """False if the heading is that of another function of the log."""
        legacy = _LEGACY_PASS.fullmatch(heading[2].decode(errors="replace"))
        return legacy is None or legacy[3] == dump.function or legacy[3] not in self.open

    def _owes_dump(self, heading: re.Match[bytes], end: int) -> bool:
        """Is this surely a machine pass's heading, or one that nothing follows?"""
        words = heading[2].decode(errors="replace")
        following = self.data[heading.end() : min(end, heading.end() + 4096)]
        if _MARK in following or words.endswith("(invalidated)"):
            return False
        legacy = _LEGACY_PASS.fullmatch(words)
        if (legacy and legacy[3] is not None) or self._comment_sign(heading) == b"# ":
            return True
        is_known = words.partition(" on ")[2] in self.open
        return not following.strip(b":;\r\n ") and (end == len(self.data) or is_known)

    def _comment_sign(self, heading: re.Match[bytes]) -> bytes:
        return self.data[max(0, heading.start() - 2) : heading.start()]

    def _damaged(self, cause: str, position: int) -> None:
        self.log.damage.append(f"{cause} (line {self._advance(position)})")
        self.open.clear()
        self._new_compilation()

    def _new_compilation(self) -> None:
        self.ir.append([])
        self.selected_at.clear()

    def _sections(self) -> Iterator[tuple[re.Match[bytes] | None, int, int]]:
        previous, start = None, 0
        for heading in _HEADING.finditer(self.data):
            yield previous, start, heading.start()
            words = (heading[2] or b"").decode(errors="replace")
            if empty := words.endswith(_NO_DUMP):
                self._left_alone(words)
            previous, start = None if empty else heading, heading.end()
        yield previous, start, len(self.data)

    def _left_alone(self, words: str) -> None:
        """A pass that owes waits or no-ops is a stage even if its heading is all that it left."""
        legacy = _LEGACY_PASS.fullmatch(words.removesuffix(_NO_CHANGE).removesuffix(_FILTERED))
        if legacy is None or (state := self.open.get(legacy[3])) is None:
            return
        name, history = names.canonical(legacy[2]), state.history
        history.outdated |= words.endswith(_FILTERED)
        if name in names.SYNCHRONIZING and history.stages and not (state.mixed or history.outdated):
            _extend(state, PipelineStage(name, history.stages[-1].version, True), False, True)

    def _advance(self, position: int) -> int:
        """The line number at `position`. Pages behind it are handed back to the system."""
        while self.counted < position:
            step = min(position, self.counted + _RESIDENT_BYTES)
            self.line += self.data[self.counted : step].count(b"\n")
            self.counted = step
        if self.counted - self.released > _RESIDENT_BYTES:
            self.data.madvise(mmap.MADV_DONTNEED)
            self.released = self.counted
        return self.line

    def _other_output(self, start: int, end: int) -> None:
        text = b"\n" + self.data[start : min(end, start + _GAP_BYTES)]
        if len(text) > 16:
            self.log.mcpus.update(found.decode() for found in _MCPU.findall(text))
            self.log.releases.update(int(found) for found in _RELEASE.findall(text))

    def _ir_section(self, heading: re.Match[bytes], start: int, end: int) -> None:
        opening = self.data[start : min(end, start + 4096)]
        end = self.data.rfind(b"\n", start, end) + 1 or end  # the next heading's comment sign
        if _MODULE in opening:
            self.module = self._same_or_new(start + opening.index(_MODULE), end)
            line = self._advance(start + opening.index(_MODULE))
            self._note_ir(heading, self.module, line)
            scope = re.search(rb"\(function: (.*)\)", opening)
            if scope and (heading[2] is None or b"(safe-stack)" in heading[2]):
                name = scope[1].decode(errors="replace")
                self.exact[name] = self.module, line
                self.selected_at[name] = len(self.ir[-1]) - 1
            return
        self._note_ir(heading, None, 1)
        if define := _DEFINE.search(opening):
            name = (define[1] or define[2]).decode(errors="replace")
            self.alone[name] = self.span(start, end)

    def _note_ir(self, heading: re.Match[bytes], module: LogSpan | None, line: int) -> None:
        """Only the code generator has the old pass manager's headings."""
        legacy = _LEGACY_PASS.fullmatch((heading[2] or b"").decode(errors="replace"))
        if heading[2] and not legacy:
            return
        name, is_after = legacy and (legacy[2] or legacy[1]), heading[1] == b"After"
        awaited = is_after and bool(self.ir[-1]) and self.ir[-1][-1].pass_name is None
        if name == names.FIRST_IR_PASS and not awaited:
            self._new_compilation()
        is_source = name == names.FIRST_IR_PASS and not is_after
        self.ir[-1].append(IrDump(name if is_after else None, module, line, is_source))

    def _is_foreign(self, module: LogSpan) -> bool | None:
        triple = _TRIPLE.search(self.data, module.start, module.start + 4096)
        return not triple[1].startswith(b"amdg") if triple and triple[1] else None

    def _same_or_new(self, start: int, end: int) -> LogSpan:
        """One span for a module that is printed again for each function, to be parsed once."""
        last = self.module
        if last and self.data[last.start : last.end] == self.data[start:end]:
            return last
        return self.span(start, end)

    def _machine_section(self, heading: re.Match[bytes], dump: _MachineDump) -> None:
        pass_name = (
            _pass_name(heading[2].decode(errors="replace")) if heading[1] == b"After" else None
        )
        if pass_name is None and self.data.find(b"bb.", dump.start, dump.end) < 0:
            return  # nothing is selected yet
        only_changes = self._comment_sign(heading) not in (b"# ", b"; ")
        self._add(dump.function, pass_name, dump.start, dump.end, only_changes)

    def _add(self, name: str, pass_name: str | None, start: int, end: int, sparse: bool) -> None:
        text = self.data[start:end]
        selecting = pass_name is not None and names.selects(pass_name)
        state = self.open.get(name)
        if state and selecting and _resumes_selection(state, pass_name):
            state.history.global_isel, state.selected = True, False
            state.history.selection = state.history.stages[:]
        if state is None or (selecting and state.selected):
            state = self.open[name] = self._begin(name, pass_name, without_slot_indexes(text))
        history = state.history
        properties = text[: text.find(b"\n")].rpartition(b":")[2]
        if history.global_isel and b"FailedISel" in properties:
            history.global_isel, history.fell_back = False, True
            del history.selection[1:]
        generic = history.global_isel and b" Selected" not in properties
        selecting = selecting or (generic and not state.selected)
        state.selected, history.outdated = not selecting, False
        span = self.span(start, end)
        line = self._advance(start)
        if pass_name == names.FRAME_LOWERING and (size := self._stack_size(start)):
            state.facts = replace(state.facts, frame={**state.facts.frame, "stackSize": size})
        version = Version(history.name, self.shown_as, line, span, state.facts, "dump")
        changed = _note_text(state, text)
        if not state.mixed and changed and _is_mixed(state, pass_name, properties, selecting):
            self.log.damage.append(f"two compilations of {name} are interleaved (line {line})")
            state.mixed = True
            del history.stages[1:]
        history.allocated = b"NoVRegs" in properties
        if selecting and changed and history.selection and not state.mixed:
            _extend_selection(history, PipelineStage(pass_name, version))
        if not state.mixed:
            _extend(state, PipelineStage(pass_name, version, not changed), selecting, sparse)

    def _stack_size(self, dump: int) -> int:
        """No dump has it, but a remark of frame lowering does, just before the heading."""
        found = _STACK_REMARK.search(self.data[max(0, dump - _GAP_BYTES // 8) : dump])
        return int(found[1]) if found else 0

    def _begin(self, name: str, pass_name: str | None, text: bytes) -> _Open:
        exact, line = self.exact.pop(name, (None, 1))
        in_module = not name or name in self._defined()
        module = exact or (self.module if in_module else self.alone.get(name))
        if module and (stated := self._is_foreign(module)) is not None:
            foreign = stated
        elif pass_name and pass_name.endswith("-isel") and pass_name not in _OUR_SELECTORS:
            foreign = True
        else:
            foreign = b"$exec" not in text and bool(_HOST_REGISTER.search(text))
        facts = Facts(module or "", stale=module is not None and exact is None)
        at = self.selected_at.pop(name, None)
        if not name:
            name, facts = unnamed.identify(text.decode(errors="replace"), facts)
        history = History(name, foreign=foreign, global_isel=pass_name in names.GLOBAL_ISEL)
        self.log.histories.append(history)
        if exact and facts.module and not facts.stale and pass_name in names.FIRST_SELECTORS:
            source = Version(name, self.shown_as, line, exact, Facts(name=facts.name), "ir")
            history.selection.append(PipelineStage(None, source))
            if at is not None:
                self.ir[-1][at] = replace(self.ir[-1][at], selected=history)
        return _Open(history, facts)

    def _defined(self) -> frozenset[str]:
        if self.module is not None and self.defined[0] is not self.module:
            found = _DEFINE.findall(self.data, self.module.start, self.module.end)
            defined = frozenset((a or b).decode(errors="replace") for a, b in found)
            self.defined = (self.module, defined)
        return self.defined[1]


def _resumes_selection(state: _Open, pass_name: str | None) -> bool:
    """Is its only stage generic MIR that llc was given?"""
    history = state.history
    is_input = [stage.pass_name for stage in history.stages] == [None]
    return is_input and not history.selection and pass_name in names.GLOBAL_ISEL


def _extend_selection(history: History, stage: PipelineStage) -> None:
    """What GlobalISel made before it gave up is thrown away, so it is no stage."""
    if history.global_isel or stage.pass_name == "amdgpu-isel":
        history.selection.append(stage)


def _extend(state: _Open, stage: PipelineStage, selecting: bool, sparse: bool) -> None:
    stages, pass_name = state.history.stages, stage.pass_name
    if state.unframed and sparse and pass_name in names.AFTER_FRAME_LOWERING:
        # Frame lowering can be wrong by doing nothing, and then it leaves no dump.
        stages.append(PipelineStage(names.FRAME_LOWERING, stages[-1].version, True))
        state.unframed = False
    if pass_name in ("virtregrewriter", "regallocfast", names.FRAME_LOWERING):
        state.unframed = pass_name != names.FRAME_LOWERING
    if selecting or not stages:
        stages[:] = [PipelineStage(pass_name, stage.version)]
    elif not stage.silent or (pass_name in names.OBLIGED and pass_name != stages[-1].pass_name):
        stages.append(stage)


def _is_mixed(state: _Open, pass_name: str | None, properties: bytes, selecting: bool) -> bool:
    """No one compilation returns to SSA form, or is changed twice by a pass that runs once."""
    is_ssa = b"IsSSA" in properties
    mixed = (
        is_ssa and state.left_ssa and not selecting
    ) or pass_name in state.seen & names.RUN_ONCE
    state.left_ssa = not is_ssa and not selecting
    state.seen.update(filter(None, [pass_name]))
    return mixed


def _note_text(state: _Open, text: bytes) -> bool:
    """Does this dump differ from the last one, other than in its slot indexes?"""
    raw = hashlib.sha1(text, usedforsecurity=False).digest()
    if raw == state.raw:
        return False
    bare = without_slot_indexes(text)
    plain = raw if bare is text else hashlib.sha1(bare, usedforsecurity=False).digest()
    changed = plain != state.plain
    state.raw, state.plain = raw, plain
    return changed


def _pass_name(heading: str) -> str:
    """From `SI Fold Operands (si-fold-operands) on f` or `SIFoldOperandsPass on f`."""
    if legacy := _LEGACY_PASS.fullmatch(heading):
        return names.canonical(legacy[2]) or legacy[1]
    return names.canonical(re.sub(r"^\d+-", "", heading).partition(" on ")[0])


def read_stages(path: str) -> Iterator[list[tuple[str | None, Function]]]:
    """For each function of a log, its stages as (the pass that made it, the function), in order."""
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        for history in index_log(as_printed(path, Path(scratch, "log")), path).histories:
            if history.stages and not history.foreign:
                loader = Loader()
                yield [(stage.pass_name, loader.parse(stage.version)) for stage in history.stages]
