"""Results on disk, keyed by the pair's text and by all else that decides a verdict.

The key holds neither the input's path nor llc's, so a rebuilt llc reuses every pair that it still
prints. The cache is only ever a saving: an entry that cannot be read or written is a miss.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

from verifier.batch.codec import result_from, write_whole
from verifier.batch.jobs import TextPair
from verifier.errors import InputError
from verifier.llvm.stages import LogSpan, Version, text_of
from verifier.results import Place, Result

FORMAT = 1


def default_folder() -> str:
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.environ.get("WAVEPROOF_CACHE") or os.path.join(base, "waveproof")


@cache
def product_digest() -> str:
    """Our code, rules and tables. A version number would miss an edited checkout."""
    package = Path(__file__).parents[1]
    # As `legality.engine.rules_folder`, which a run that is all cached should not have to import.
    rules = package / "rules" if (package / "rules").is_dir() else package.parent / "rules"
    digest = hashlib.sha256()
    code = [path for path in package.rglob("*") if rules not in path.parents]
    for path in [*sorted(code), *sorted(rules.rglob("*.lp"))]:
        if path.parent.name != "__pycache__" and path.is_file():
            digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _file_digest(path: str) -> str:
    try:
        status = os.stat(path)
        return _content_digest(path, status.st_mtime_ns, status.st_size)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from error


@lru_cache(maxsize=64)
def _content_digest(path: str, *stamp: int) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@lru_cache(maxsize=8)
def _text_digest(text: str | LogSpan) -> str:
    return hashlib.sha256(text_of(text).encode()).hexdigest()


def _version_key(version: Version) -> object:
    from verifier.llvm.loader import relevant_ir

    texts = [_text_digest(text) for text in (version.text, *relevant_ir(version))]
    return [texts, version.form, version.index, version.facts.info, version.facts.stale]


def key_of(pair: TextPair) -> str:
    target = replace(pair.target, tables=pair.target.tables and _file_digest(pair.target.tables))
    options = replace(pair.options, rules=tuple(map(_file_digest, pair.options.rules)))
    versions = [_version_key(pair.before), _version_key(pair.after)]
    parts = [FORMAT, product_digest(), asdict(target), asdict(options), versions]
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


@dataclass(frozen=True, slots=True)
class Cache:
    folder: str

    def _path(self, key: str) -> Path:
        return Path(self.folder, key[:2], f"{key[2:]}.json")

    def get(self, key: str, pair: TextPair) -> Result | None:
        try:
            entry = json.loads(self._path(key).read_bytes())
            if entry["version"] != FORMAT:
                return None
            return _moved(result_from(entry["result"]), entry["lines"], pair)
        except (OSError, ValueError, KeyError, TypeError, AttributeError):
            return None

    def put(self, key: str, pair: TextPair, result: Result) -> None:
        lines = [pair.before.line, pair.after.line]
        with contextlib.suppress(OSError):
            entry = {"version": FORMAT, "lines": lines, "result": asdict(result)}
            write_whole(self._path(key), entry)


def _moved(result: Result, lines: list[int], pair: TextPair) -> Result:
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
    return replace(result, violations=violations, counterexample=example, phases={})
