"""Results and pairs as JSON data, without loss."""

from __future__ import annotations

import json
import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from verifier.batch.jobs import TargetName, TextPair
from verifier.llvm.stages import Facts, Version
from verifier.results import Counterexample, Options, Place, Result, Verdict, Violation

Data = dict[str, Any]


def _tuples(data: Data) -> Data:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in data.items()}


def _violation_from(data: Data) -> Violation:
    places: Data = {key: Place(**data[key]) for key in ("place", "earlier") if data.get(key)}
    return Violation(**(_tuples(data) | places))


def result_from(data: Data) -> Result:
    """The inverse of `dataclasses.asdict`."""
    fields = _tuples(data)
    fields["verdict"] = Verdict(data["verdict"])
    fields["violations"] = tuple(map(_violation_from, data["violations"]))
    if data["counterexample"] is not None:
        example = _tuples(data["counterexample"])
        for key in ("observed", "parted"):
            example[key] = tuple(place and Place(**place) for place in example[key])
        fields["counterexample"] = Counterexample(**example)
    return Result(**fields)


def pair_data(pair: TextPair) -> Data:
    return asdict(pair.inline())


def pair_from(data: Data) -> TextPair:
    before, after = (_version(data[side]) for side in ("before", "after"))
    return TextPair(
        before, after, TargetName(**data["target"]), Options(**_tuples(data["options"]))
    )


def _version(data: Data) -> Version:
    return Version(**{**data, "facts": Facts(**data["facts"])})


def write_whole(path: Path, data: Data) -> None:
    """A reader sees the whole file or none of it, even if we are interrupted."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, suffix=".part")
    with open(descriptor, "w") as file:
        file.write(json.dumps(data))
    os.replace(name, path)
