"""Case folders: `case.toml`, and either two versions or the IR to compile."""

from __future__ import annotations

import itertools
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from verifier.errors import InputError
from verifier.llvm.stages import read_text
from verifier.results import Level, Options, Result, Verdict

if TYPE_CHECKING:
    from verifier.mir.model import Function
    from verifier.target.subtarget import Target

FORMAT = 1
BEFORE, AFTER, SETTINGS = "before.mir", "after.mir", "case.toml"
SOURCE = "source.ll"


@dataclass(frozen=True, slots=True)
class Case:
    """The keys of `case.toml`. Others are allowed, and ignored."""

    mcpu: str | None = None
    mattr: str | None = None
    llvm: int | None = None
    pass_name: str | None = None
    assume: tuple[str, ...] = ()
    abi: bool = False
    expect: Verdict | None = None
    also: Verdict | None = None
    source: str | None = None
    why: str | None = None
    earlier_passes: tuple[str, ...] = ()  # of a merged step
    established: tuple[str, ...] = ()  # the passes for waits and hazards that BEFORE is past
    function: str | None = None  # the one that is meant, where IR defines several
    flags: tuple[str, ...] = ()  # of a source case: llc's arguments,
    guilty: str | None = None  # and the first pass that must be found wrong

    @property
    def accepted(self) -> tuple[Verdict, ...]:
        """Empty if the case expects nothing."""
        return tuple(filter(None, (self.expect, self.also))) if self.expect else ()


_LISTS = ("assume", "earlier_passes", "established", "flags")
_TYPES = {"version": int, "llvm": int, "abi": bool, **dict.fromkeys(_LISTS, list)}
_TYPE_NAMES = {int: "a whole number", bool: "true or false", list: "a list", str: "a string"}


def _key(field_name: str) -> str:
    return "pass" if field_name == "pass_name" else field_name


def is_case(folder: Path) -> bool:
    return (folder / SETTINGS).exists() or all(path.exists() for path in version_files(folder))


def is_source_case(folder: Path) -> bool:
    has_source = (folder / SETTINGS).exists() and (folder / SOURCE).exists()
    return has_source and not version_files(folder)[0].exists()


def version_files(folder: Path) -> tuple[Path, Path]:
    """BEFORE and AFTER, each as MIR or else as IR."""

    def either(path: Path) -> Path:
        as_ir = path.with_suffix(".ll")
        return as_ir if as_ir.exists() and not path.exists() else path

    return either(folder / BEFORE), either(folder / AFTER)


def read_case(folder: Path) -> Case:
    path = folder / SETTINGS
    if not path.exists():
        return Case()
    try:
        data = tomllib.loads(read_text(str(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"not TOML: {error}", str(path)) from None
    for key in ("version", *(_key(field.name) for field in fields(Case))):
        kind = _TYPES.get(key, str)
        if key in data and type(data[key]) is not kind:
            raise InputError(f"'{key}' must be {_TYPE_NAMES[kind]}", str(path))
    if data.get("version", 1) != FORMAT:
        cause = f"this case is of version {data['version']}; this waveproof reads version {FORMAT}"
        raise InputError(cause, str(path))
    for key in ("expect", "also"):
        if key in data and data[key] not in list(Verdict):
            raise InputError(f"'{key}' must be one of {', '.join(Verdict)}", str(path))
        data[key] = Verdict(data[key]) if key in data else None
    for key in _LISTS:
        data[key] = tuple(map(str, data.get(key, ())))
    return Case(**{f.name: data[_key(f.name)] for f in fields(Case) if _key(f.name) in data})


def case_for(result: Result, target: Target, options: Options, source: str | None = None) -> Case:
    """A case that expects the verdict at hand. An undecided pair may rightly be proved one day."""
    undecided = result.verdict in (Verdict.UNKNOWN, Verdict.BOUNDED)
    return Case(
        target.mcpu,
        target.mattr or None,
        target.llvm,
        options.pass_name,
        options.assume,
        options.abi,
        expect=result.verdict,
        also=Verdict.PROVED if undecided else None,
        source=source,
        why=result.reason,
        earlier_passes=options.earlier_passes,
        established=options.established,
        function=None if result.level is Level.MACHINE else result.function,
    )


def write_case(folder: Path, before: Function, after: Function, case: Case) -> None:
    from verifier.mir.printer import format_function

    texts = {
        file_name(name, function): format_function(function, case.llvm)
        for name, function in ((BEFORE, before), (AFTER, after))
    }
    write_files(folder, texts | {SETTINGS: case_text(case)})


def file_name(name: str, function: Function) -> str:
    """Of BEFORE or AFTER, for this function."""
    return name.replace(".mir", ".ll") if function.form == "ir" else name


def case_text(case: Case) -> str:
    values = {_key(field.name): getattr(case, field.name) for field in fields(Case)}
    lines = [f"{key} = {_toml(value)}\n" for key, value in values.items() if value or key == "why"]
    return "".join([f"version = {FORMAT}\n", *lines])


def write_files(folder: Path, texts: Mapping[str, str]) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in texts.items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write the case: {error.strerror}", str(folder)) from error


def _toml(value: Any) -> str:
    """JSON spells these values as TOML does, but for the one control character that it leaves."""
    return json.dumps("" if value is None else value, ensure_ascii=False).replace("\x7f", "\\u007f")


def fresh_path(folder: Path, *words: object, suffix: str = "") -> Path:
    """A new name in `folder`, made of `words`, which may come from the input and hold anything."""
    parts = (re.sub(r"[^\w.+-]+", "_", str(word), flags=re.ASCII)[:60] for word in words if word)
    stem = "-".join(parts).lstrip(".-") or "case"
    return next(path for path in _numbered(folder, stem, suffix) if not path.exists())


def _numbered(folder: Path, stem: str, suffix: str) -> Iterator[Path]:
    yield folder / f"{stem}{suffix}"
    yield from (folder / f"{stem}-{number}{suffix}" for number in itertools.count(2))
