"""What llc emits, in a form in which two compilers' outputs can be told apart.

Instructions count by their bytes, so a new spelling is no difference and a new encoding is one.
Comments, debug information and the alignment of blocks do not count.
"""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass, field

from verifier.llvm.loader import Loader, module_context, own_ir, split_functions
from verifier.llvm.stages import text_of

FLAGS = ("-filetype=asm", "-asm-verbose=true", "-show-mc-encoding")

_BEGIN = re.compile(r"; -- Begin function (.*)")
_STATEMENT = re.compile(r'(?:"(?:\\.|[^"\\])*"|[^;"])*')
_ENCODING = re.compile(r"; encoding: \[(.*)\]$")
_BYTES = re.compile(r"(?:0x\w\w,?)*")
_BLOCK = re.compile(r"\.LBB\d+_")
_SECTION = re.compile(r'\.section\s+"?([^",\s]*)|\.(text|data|bss)$')
_IGNORED_SECTIONS = (".debug", ".AMDGPU.disasm", ".comment", ".stack_sizes")
_NEUTRAL_SECTIONS = (".AMDGPU.csdata", ".AMDGPU.gpr_maximums", "text")  # llc flits between these
_IGNORED = re.compile(
    r"\.(?:loc|file|ident|cfi_\w+)\b|\.L(?:tmp|func_begin|func_end)\d+:|\.size .*\.Lfunc_end"
)
_CODE = re.compile(r".*:$|\.(?:byte|short|long|quad|fill|zero|space|int|word)\b|\w+\b(?! =)")
# What follows from the registers and the stack that the code uses.
_COUNT = re.compile(
    r"(\.set \S*\.(?:(?:max_)?num_\w+|numbered_sgpr|private_seg_size|uses_\w+|has_\w+),"
    r"|\.amdhsa_(?:next_free_\w+|accum_offset|reserve_vcc|inst_pref_size|private_segment_fixed_size)"
    r"|(?:- )?\.(?:[sva]gpr_(?:spill_)?count|private_segment_fixed_size|scratch_memory_size"
    r"|stack_frame_size_in_bytes|backend_stack_size):"
    r"|(?:granulated_\w+|wavefront_sgpr_count|workitem_\w+) =) (.*)"
)
_PAL_RESOURCES = re.compile(r"(.*_PGM_RSRC1\w*\)'?:) (0x\w+)$")
_GRANULES = 0x3FF  # the counts of VGPRs and SGPRs in a PGM_RSRC1 register
# The registers of `.AMDGPU.config` that hold counts, with their bits (SIDefines.h).
_CONFIG_COUNTS = {
    **dict.fromkeys((0xB028, 0xB128, 0xB228, 0xB328, 0xB428, 0xB528, 0xB848), _GRANULES),
    **dict.fromkeys((0x4, 0x8, 0xB860, 0x286E8), -1),
}


@dataclass(slots=True)
class EmittedFunction:
    code: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)  # its linkage, its kernel descriptor


@dataclass(slots=True)
class Emitted:
    functions: dict[str, EmittedFunction] = field(default_factory=dict)
    rest: list[str] = field(default_factory=list)  # data and metadata
    counts: dict[str, list[str]] = field(default_factory=dict)


def first_difference(ours: list[str], theirs: list[str]) -> str | None:
    pairs = itertools.zip_longest(ours, theirs, fillvalue="")
    return next((f"`{a[:80]}` against `{b[:80]}`" for a, b in pairs if a != b), None)


def of_mir(printed: str) -> Emitted:
    loader, emitted = Loader(), Emitted()
    for version in split_functions(printed, ""):
        ir = loader.ir_of(version)
        code = [text_of(version.text), own_ir(ir) if ir else ""]
        emitted.functions[version.name] = EmittedFunction(code)
        emitted.rest = emitted.rest or (module_context(ir.module).split("\n") if ir else [])
    return emitted


def of_assembly(text: str) -> Emitted:
    """`text` was printed with `FLAGS`."""
    reader = _AssemblyReader()
    for line in text.split("\n"):
        reader.read(line.strip())
    return reader.emitted


class _AssemblyReader:
    def __init__(self) -> None:
        self.emitted = Emitted()
        self.function: EmittedFunction | None = None
        self.section = "text"
        self.in_note = False
        self.register: int | None = None  # of `.AMDGPU.config`, whose value comes next

    def read(self, line: str) -> None:
        if self.in_note:
            self.in_note = not line.startswith(".end_amd")
            self._describe(" ".join(line.replace("!str ", "").split()), self.emitted.rest)
            return
        found = _STATEMENT.match(line)
        statement = found[0].strip() if found else ""
        statement = statement if '"' in statement else " ".join(statement.split())
        comment = line[found.end() if found else 0 :]
        if begins := _BEGIN.match(comment):
            self.function = self.emitted.functions.setdefault(begins[1], EmittedFunction())
        elif comment.startswith("; -- End function"):
            self.function = None
        if section := _SECTION.match(statement):
            self.section = section[1] or section[2]
            if self.section in _NEUTRAL_SECTIONS:
                return
        if statement and not (
            _IGNORED.match(statement) or self.section.startswith(_IGNORED_SECTIONS)
        ):
            self._statement(_BLOCK.sub(".LBB_", statement))
        # It follows the instruction's other comments. Where it has a gap, the text names a symbol.
        if self.function and self.function.code and (encoding := _ENCODING.match(comment)):
            code, is_whole = self.function.code, _BYTES.fullmatch(encoding[1])
            code[-1] = encoding[1] if is_whole else f"{code[-1]} {encoding[1]}"

    def _statement(self, statement: str) -> None:
        function = self.function
        self.in_note = statement in (".amdgpu_metadata", ".amdgpu_pal_metadata")
        if function is None:
            self._describe(statement, self.emitted.rest)
        elif _CODE.match(statement):
            function.code.append(statement)
        elif not (function.code and statement.startswith(".p2align")):
            self._describe(statement, function.settings)

    def _describe(self, statement: str, into: list[str]) -> None:
        """Counts are taken out, and kept by name."""
        counts, number = self.emitted.counts, statement.removeprefix(".long ")
        if count := _COUNT.match(statement):
            counts.setdefault(count[1], []).append(count[2])
            return
        if resources := _PAL_RESOURCES.match(statement):
            counts.setdefault(resources[1], []).append(resources[2])
            statement = f"{resources[1]} {int(resources[2], 16) & ~_GRANULES:#x}"
        elif self.section == ".AMDGPU.config" and number != statement:
            statement = self._configure(number)
        into.append(statement)

    def _configure(self, word: str) -> str:
        """The section holds pairs of a register and its value."""
        register, self.register = self.register, None
        if register is None:
            self.register = int(word) if word.isdecimal() else -1
            return f"register {word}"
        name = f"register {register:#x}"
        self.emitted.counts.setdefault(name, []).append(word)
        mask = _CONFIG_COUNTS.get(register, 0)
        value = f"{int(word) & ~mask:#x}" if word.isdecimal() else word
        return f"{name} = {value}"
