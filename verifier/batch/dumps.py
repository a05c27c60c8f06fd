"""Counterexample files, which `replay` runs with no solver and no other file."""

from __future__ import annotations

import base64
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from verifier.batch.codec import pair_data, pair_from, result_from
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
    alone = TextPair(
        pair.before, pair.after, replace(pair.target, tables=None), replace(pair.options, rules=())
    )
    data = {"kind": _KIND, "version": FORMAT, "result": asdict(result), **pair_data(alone)}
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
        pair, result = pair_from(data), result_from(data["result"])
        tables = scratch / "tables" if "tables" in data else None
        if tables:
            tables.write_bytes(base64.b64decode(data["tables"], validate=True))
        if result.counterexample is None or not _well_typed(pair):
            raise ValueError("no counterexample or no functions")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the counterexample file is damaged ({error})", path) from None
    target = replace(pair.target, tables=str(tables) if tables else None)
    pair = TextPair(pair.before, pair.after, target, replace(pair.options, rules=()))
    return Dump(pair, result, result.counterexample)


def _well_typed(pair: TextPair) -> bool:
    sides = (pair.before, pair.after)
    texts: list[object] = [pair.target.mcpu, pair.target.mattr]
    texts += [text for v in sides for text in (v.name, v.file, v.text, v.facts.module)]
    numbers = [pair.target.llvm, *(number for v in sides for number in (v.line, v.index))]
    return all(type(text) is str for text in texts) and all(type(n) is int for n in numbers)
