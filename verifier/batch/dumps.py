"""Counterexample files, which `replay` runs with no solver and no other file."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from verifier.batch.jobs import TextPair
from verifier.errors import InputError
from verifier.llvm.stages import read_text
from verifier.results import Counterexample, Result

FORMAT = 1
_KIND = "waveproof counterexample"


@dataclass(frozen=True, slots=True)
class Dump:
    pair: TextPair
    result: Result
    counterexample: Counterexample


def write_dump(path: Path, pair: TextPair, result: Result) -> None:
    """Rules have no part in a replay, so the user's rule files are left out. Tables do."""
    target, options = replace(pair.target, tables=None), replace(pair.options, rules=())
    alone = msgspec.to_builtins(replace(pair.inline(), target=target, options=options))
    data = {"kind": _KIND, "version": FORMAT, "result": msgspec.to_builtins(result), **alone}
    try:
        if pair.target.tables:
            data["tables"] = base64.b64encode(Path(pair.target.tables).read_bytes()).decode()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(data, indent=1) + "\n")
    except OSError as error:
        raise InputError(f"cannot write the dump: {error.strerror}", str(path)) from error


def read_dump(path: str, scratch: Path) -> Dump:
    """Tables that the file holds are unpacked into `scratch`."""
    try:
        data = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a counterexample file: {error}", path) from None
    if not isinstance(data, dict) or data.get("kind") != _KIND:
        raise InputError("not a counterexample file; --dump DIR writes them", path)
    if data.get("version") != FORMAT:
        cause = f"this file is of version {data.get('version')}; this waveproof reads {FORMAT}"
        raise InputError(cause, path)
    try:
        pair, result = msgspec.convert(data, TextPair), msgspec.convert(data["result"], Result)
        tables = scratch / "tables" if "tables" in data else None
        if tables:
            tables.write_bytes(base64.b64decode(data["tables"], validate=True))
        if result.counterexample is None or pair.reads_a_log:
            raise ValueError("no counterexample or no functions")
    except (KeyError, TypeError, ValueError, msgspec.ValidationError) as error:
        raise InputError(f"the counterexample file is damaged ({error})", path) from None
    target = replace(pair.target, tables=str(tables) if tables else None)
    pair = TextPair(pair.before, pair.after, target, replace(pair.options, rules=()))
    return Dump(pair, result, result.counterexample)
