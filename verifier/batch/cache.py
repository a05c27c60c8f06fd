"""Results on disk, keyed by the pair's text and by all else that decides a verdict.

The key holds neither the input's path nor llc's, so a rebuilt llc reuses every pair that it still
prints. The cache is only ever a saving: an entry that cannot be read or written is a miss.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from verifier.batch.jobs import TextPair
from verifier.errors import InputError
from verifier.llvm.stages import LogSpan, Version, text_of
from verifier.results import Place, Result

if TYPE_CHECKING:
    from verifier.ir.module import IrFunction, IrModule

FORMAT = 2

_MEGABYTES = 1024
_SHARDS = 256  # folders, named by a key's first byte
_FILE_NAME = re.compile(r"^(?:; ModuleID|source_filename) = .*", re.MULTILINE)
_OURS = re.compile(r"[0-9a-f]{62}\.json|waveproof-\w+\.part")


def default_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("WAVEPROOF_CACHE") or os.path.join(base, "waveproof")


def size_limit() -> int:
    """Bytes."""
    given = os.environ.get("WAVEPROOF_CACHE_MB") or str(_MEGABYTES)
    if not re.fullmatch(r"[0-9]{1,12}", given):
        raise InputError(f"WAVEPROOF_CACHE_MB must be a whole number of megabytes, not '{given}'")
    return int(given) << 20


@cache
def product_digest() -> str:
    """Our code, rules and tables. A version number would miss an edited checkout."""
    package = Path(__file__).parents[1]
    # As `legality.engine.rules_folder`, which a run that is all cached should not have to import.
    rules = package / "rules" if (package / "rules").is_dir() else package.parent / "rules"
    digest = hashlib.sha256()
    code = [path for path in package.rglob("*") if rules not in path.parents]
    for path in [*sorted(code), *sorted(rules.rglob("*.*"))]:
        if path.parent.name != "__pycache__" and path.is_file():
            digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


class KeyMaker:
    """Makes the keys of one source's pairs, and hashes once what they share."""

    def __init__(self, digests: Mapping[str, str]) -> None:
        """`digests` are those of the user's rules and tables, by absolute path."""
        from verifier.llvm.loader import Loader

        self._files = digests
        self._loader = Loader()
        self._texts: dict[str | LogSpan, str] = {}
        self._ir: dict[IrModule | IrFunction, str] = {}

    def key(self, pair: TextPair) -> str:
        paths = filter(None, [*pair.options.rules, pair.target.tables])
        files = [self._files[os.path.abspath(path)] for path in paths]
        target = replace(pair.target, tables=None)
        versions = [self._version(pair.before), self._version(pair.after)]
        # The options hold the paths of the rules, which a reason may quote.
        parts = [FORMAT, product_digest(), target, pair.options, files, versions]
        return _digest(repr(parts))

    def _version(self, version: Version) -> object:
        from verifier.llvm.loader import module_context, own_ir

        if version.form == "ir":
            return self._ir_version(version)
        if version.text not in self._texts:
            self._texts[version.text] = _digest(text_of(version.text))
        texts, facts = [self._texts[version.text]], version.facts
        if version.form != "file" and (ir := self._loader.ir_of(version)):
            if ir.module not in self._ir:
                self._ir[ir.module] = _digest(module_context(ir.module))
            if ir not in self._ir:
                self._ir[ir] = _digest(own_ir(ir))
            texts += [self._ir[ir.module], self._ir[ir]]
        return [texts, version.form, version.index, facts.info, facts.frame, facts.stale]

    def _ir_version(self, version: Version) -> object:
        """A check may look into callees, and its places are lines of the module."""
        if version.text not in self._texts:
            self._texts[version.text] = _digest(_FILE_NAME.sub("", text_of(version.text)))
        return [self._texts[version.text], version.form, version.name, version.facts.name]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(frozen=True, slots=True)
class _CacheEntry:
    version: int
    lines: tuple[int, int]  # at which BEFORE and AFTER began
    result: Result


@dataclass(frozen=True, slots=True)
class Cache:
    folder: str
    _grown: set[Path] = field(default_factory=set)  # the shards that were written to

    def _path(self, key: str) -> Path:
        return Path(self.folder, key[:2], f"{key[2:]}.json")

    def get(self, key: str, pair: TextPair) -> Result | None:
        import msgspec

        try:
            entry = msgspec.convert(json.loads(self._path(key).read_bytes()), _CacheEntry)
        except (OSError, ValueError, msgspec.ValidationError):
            return None
        with contextlib.suppress(OSError):
            os.utime(self._path(key))  # `trim` drops what was used least recently
        return _moved(entry.result, entry.lines, pair) if entry.version == FORMAT else None

    def put(self, key: str, pair: TextPair, result: Result) -> None:
        """Only a result that another run would repeat is kept."""
        import msgspec

        if not result.complete or result.internal_error:
            return
        entry = _CacheEntry(FORMAT, (pair.before.line, pair.after.line), result)
        path = self._path(key)
        self._grown.add(path.parent)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            descriptor, part = tempfile.mkstemp(".part", "waveproof-", path.parent)
            with open(descriptor, "w") as file:
                file.write(json.dumps(msgspec.to_builtins(entry)))
            os.replace(part, path)  # a reader sees the whole entry or none of it

    def trim(self, limit: int) -> None:
        """Holds each shard that has grown to its share of `limit` bytes, so no run reads all."""
        for shard in self._grown:
            with contextlib.suppress(OSError):  # another run may be trimming too
                files = [(x.stat(), x) for x in shard.iterdir() if _OURS.fullmatch(x.name)]
                size = 0
                for status, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                    size += max(status.st_size, status.st_blocks * 512)
                    if size > limit // _SHARDS:
                        path.unlink(missing_ok=True)


def _moved(result: Result, lines: tuple[int, int], pair: TextPair) -> Result:
    """The same text may now stand in another file, or elsewhere in it."""

    def move(place: Place, side: int) -> Place:
        version = (pair.before, pair.after)[side]
        return replace(place, file=version.file, line=place.line + version.line - lines[side])

    def both(places: tuple[Place | None, Place | None]) -> tuple[Place | None, Place | None]:
        return places[0] and move(places[0], 0), places[1] and move(places[1], 1)

    example = result.counterexample
    if example is not None:
        example = replace(example, observed=both(example.observed), parted=both(example.parted))
    violations = tuple(
        replace(item, place=move(item.place, 1), earlier=item.earlier and move(item.earlier, 1))
        for item in result.violations
    )
    places = both(result.places)
    return replace(result, violations=violations, counterexample=example, places=places, phases={})
