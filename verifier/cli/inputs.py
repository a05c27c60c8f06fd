"""The files of `lint` and `verify`, which may be MIR, assembly text or code objects."""

from __future__ import annotations

from verifier.asm import detect
from verifier.batch.pairs import Text
from verifier.batch.plans import Settings
from verifier.errors import InputError
from verifier.llvm.stages import decoded
from verifier.mir.model import Function
from verifier.mir.reader import parse_text, read_limited


def functions(path: str, given: Settings) -> list[Function]:
    file, data = _read(path)
    if detect.is_assembly(data, file):
        return _assembly(data, file, given)
    return parse_text(decoded(data), file)


def text(path: str, given: Settings, results: str | None) -> Text:
    """Assembly is decoded here, once, and goes on as a listing."""
    file, data = _read(path)
    if not detect.is_assembly(data, file):
        if results is not None:
            raise InputError("--results is for assembly; MIR names its results itself", file)
        return Text(file, decoded(data))
    from verifier.asm import listing
    from verifier.asm.results import parse, with_results

    found = _assembly(data, file, given)
    if results is not None:
        found = [with_results(function, parse(results)) for function in found]
    return Text(file, listing.write(found))


def _read(path: str) -> tuple[str, bytes]:
    return "<stdin>" if path == "-" else path, read_limited(path)


def _assembly(data: bytes, file: str, given: Settings) -> list[Function]:
    from verifier.asm.reader import opcode_release, parse_assembly

    release = opcode_release(given.tables)
    if given.llvm not in (None, release):
        cause = f"assembly is read with LLVM {release}, whatever compiled it; leave out --llvm"
        raise InputError(cause, file)
    return parse_assembly(data, file, given.mcpu, given.mattr, given.tables)
