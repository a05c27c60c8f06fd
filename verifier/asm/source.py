"""From assembly text to an object file, whose line table leads back to the text.

Reading the encoded bytes, and not the text, leaves macros, expressions, aliases and instructions
given as `.long` to the assembler, and gives text and code objects one reader.
"""

from __future__ import annotations

import re
from pathlib import Path

from verifier.asm.tools import Tools
from verifier.errors import InputError
from verifier.target.subtarget import Target

_TARGET = re.compile(
    r'^[ \t]*\.(?:amdgcn_target|amd_amdgpu_isa)\s+"([^"\n]*?)-+(gfx[^"\n]*)"', re.M
)
_WAVE32 = re.compile(
    r"^[ \t]*\.(?:amdhsa_wavefront_size32[ \t]+([01])|wavefront_size: +(\w+))", re.M
)
_PREPROCESSOR = re.compile(r"^[ \t]*#[ \t]*(?:include\s*[<\"]|define\s+\w|ifn?def\b|endif\b)", re.M)
# With these the assembler would give the lines of the program that was compiled.
_FOREIGN_LINES = re.compile(r"^[ \t]*(?:\.file|\.loc|#[ \t]*(?:line[ \t]+)?\d+)[ \t].*", re.M)
_DEBUG_SECTION = re.compile(r'^([ \t]*\.section[ \t]+"?)\.debug_', re.M)
_ERROR = re.compile(r"error: (.*)")


def decode_text(data: bytes, file: str) -> str:
    text = data.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError("the input is empty", file)
    if "\0" in text:
        raise InputError("this is neither a code object nor assembly text in UTF-8", file)
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    if match := _PREPROCESSOR.search(text):
        cause = "the assembler would skip this line; preprocess the file first, as with `clang -E`"
        raise InputError(cause, file, text.count("\n", 0, match.start()) + 1)
    return text


def stated_processor(text: str) -> str | None:
    """The target ID in the text's own directive, such as `gfx90a:xnack-`."""
    match = _TARGET.search(text)
    return match[2] if match else None


def stated_wave_size(text: str) -> int | None:
    match = _WAVE32.search(text)
    return match and (32 if (match[1] or match[2]) in ("1", "32", "0x20") else 64)


def assemble(text: str, target: Target, tools: Tools, folder: Path) -> Path:
    source, made = folder / "source.s", folder / "source.o"
    prepared = _DEBUG_SECTION.sub(r"\1.given_debug_", _FOREIGN_LINES.sub("", text))
    prepared = prepared.replace(".Lline_table_start", ".Lgiven_line_table_start")
    source.write_text(prepared + "\n", encoding="utf-8")
    stated = _TARGET.search(text)
    system = "amdpal" if ".amdgpu_pal_metadata" in text else "amdhsa"
    arguments = [
        f"-triple={stated[1] if stated else f'amdgcn-amd-{system}'}",
        f"-mcpu={target.mcpu}",
        *("-filetype=obj", "-g", "-save-temp-labels"),
        f"-I={Path(tools.file).absolute().parent}",
        *(str(source), "-o", str(made)),
    ]
    # gfx11 has two spellings of 16-bit registers, and the assembler takes one at a time.
    spellings = ["+real-true16", "-real-true16"] if target.has("true16") else [""]
    failures = []
    for spelling in spellings:
        features = ",".join(filter(None, [spelling, target.mattr]))
        output = tools.attempt("llvm-mc", [*arguments, f"-mattr={features}"])
        if output.succeeded:
            return made
        failures.append(output.complaints)
    raise _located(min(failures, key=lambda x: x.count("error: ")), source, tools.file)


def _located(complaints: str, source: Path, file: str) -> InputError:
    """The first error. One inside a macro is followed by a note of where that was used."""
    error = _ERROR.search(complaints)
    if error is None:
        return InputError("llvm-mc crashed on it", file)
    start = complaints.rfind("\n", 0, error.start()) + 1
    line = re.search(rf"^{re.escape(str(source))}:(\d+):", complaints[start:], re.M)
    return InputError(f"llvm-mc: {error[1]}", file, int(line[1]) if line else 0)
