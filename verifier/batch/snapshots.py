"""Copies of the user's rules and tables, so that saving one during a run changes no check."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from verifier.batch.jobs import CheckReply, TextPair
from verifier.batch.plans import Settings
from verifier.errors import InputError


@dataclass(frozen=True, slots=True)
class Snapshots:
    folder: Path
    digests: dict[str, str] = field(default_factory=dict)  # by absolute path; they name the copies

    def take(self, settings: Settings) -> None:
        for path in filter(None, [*settings.options.rules, settings.tables]):
            try:
                if os.path.abspath(path) not in self.digests:
                    self.add(path, Path(path).read_bytes())
            except OSError as error:
                raise InputError(f"cannot read it: {error.strerror}", path) from error

    def add(self, path: str, content: bytes) -> None:
        self.digests[os.path.abspath(path)] = hashlib.sha256(content).hexdigest()
        Path(self._copy(path)).write_bytes(content)

    def _copy(self, path: str) -> str:
        # The suffix tells a hazard table from Datalog.
        return str(self.folder / self.digests[os.path.abspath(path)]) + Path(path).suffix

    def relocated(self, pair: TextPair) -> TextPair:
        """The pair as it is checked, with the copies in place of the files."""
        if not self.digests:
            return pair
        target = replace(pair.target, tables=pair.target.tables and self._copy(pair.target.tables))
        options = replace(pair.options, rules=tuple(map(self._copy, pair.options.rules)))
        return replace(pair, target=target, options=options)

    def restored(self, reply: CheckReply, pair: TextPair) -> CheckReply:
        """The reply to `relocated(pair)`, naming the files of `pair` again."""
        paths = [*pair.options.rules, *filter(None, [pair.target.tables])]
        if not paths:
            return reply

        def named(text: str) -> str:
            for path in paths:
                text = text.replace(self._copy(path), path)
            return text

        result, error = reply.result, reply.error
        result = replace(
            result,
            reason=named(result.reason),
            violations=tuple(replace(x, reason=named(x.reason)) for x in result.violations),
            assumptions=tuple(map(named, result.assumptions)),
        )
        error = error and InputError(named(error.cause), named(error.file), error.line)
        return replace(reply, result=result, error=error)
