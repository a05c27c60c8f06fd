"""The llc invocations in a lit test's RUN lines.

Only llc's arguments are taken from a line, and nothing in it is ever executed. A test is input, not
a script: arguments that would make llc load code or write files are refused or dropped.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from verifier.llvm import xfail
from verifier.llvm.llc import without_verifier
from verifier.llvm.pipeline import option

_DIRECTIVE = re.compile(r"(?<![\w-])(RUN:|XFAIL:|END\.)(.*)")
_SEPARATORS = ("||", "&&", ";", "&")
_PIPES = ("|", "|&")
_STREAM = re.compile(r"(?<=\s)\d(?=>)")
_WITH_VALUE = re.compile(r"[opx]|m(cpu|attr|triple|arch)|run-pass|passes|(start|stop)-\w+|filetype")
# These say what to print and where, or check llc itself. None changes the code.
_DROPPED = re.compile(
    r"o|filetype|asm-verbose|show-mc-.*|simplify-mir|debug|debug-(only|pass)|stats.*|time-.*"
    r"|print-.*|filter-.*|pass-remarks.*|view-.*|dot-.*|.*-(output|file|dir|directory|path)"
    r"|.*-output-.*|.*-dump.*|.*-dotcfg|.*-print-.*|.*-export.*"
    r"|save-stats|dump-.*|.*-view-.*|.*-write-summary|.*-filename-prefix|.*-channel-base"
)
_REFUSED = re.compile(r"load|load-pass-plugin|help.*|version")


@dataclass(frozen=True, slots=True)
class RunLine:
    """One command. With `passes`, those run on MIR; without, a stretch of the pipeline does."""

    line: int
    arguments: tuple[str, ...] = ()  # without the input, the output and the list of passes
    passes: tuple[str, ...] = ()
    new_manager: bool = False
    skip: str | None = None  # why it is not run


def read_runs(text: str) -> list[RunLine]:
    """Every RUN line, once for each llc in it. One that repeats another's work is skipped."""
    directives = list(_directives(text))
    failing = any(xfail.holds(value) for _, keyword, value in directives if keyword == "XFAIL:")
    runs = []
    seen = set()
    for line, keyword, command in directives:
        if keyword != "RUN:":
            continue
        for run in [RunLine(line, skip="expected failure")] if failing else _read(line, command):
            # The order of different options does not matter, but that of one option's values does.
            arguments = sorted(run.arguments, key=lambda word: word.partition("=")[0])
            work = (*arguments, run.passes, run.new_manager)
            if run.skip is None and work in seen:
                runs.append(RunLine(line, skip="same passes and target as an earlier RUN line"))
            else:
                runs.append(run)
                seen |= set() if run.skip else {work}
    return runs


def _directives(text: str) -> Iterator[tuple[int, str, str]]:
    """The line, keyword and text of each, with continuations joined, up to `END.`."""
    pending: dict[str, tuple[int, str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        found = _DIRECTIVE.search(line)
        if found and found[1] == "END." and not found[2].strip():
            break
        if found and found[1] != "END.":
            start, value = pending.pop(found[1], (number, ""))
            value += found[2].rstrip()
            if value.endswith("\\"):
                pending[found[1]] = start, value[:-1] + " "
            else:
                yield start, found[1], value
    yield from ((start, keyword, value) for keyword, (start, value) in pending.items())


def _read(line: int, command: str) -> list[RunLine]:
    lexer = shlex.shlex(_STREAM.sub("", command), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = list(lexer)
    except ValueError:
        return [RunLine(line, skip="unreadable RUN line")]
    runs = []
    for pipeline in _cut(words, _SEPARATORS):
        first, *later = _cut(pipeline, _PIPES)
        if first[:1] == ["llc"]:
            runs.append(_llc_run(line, first[1:]))
        elif "llc" in first:
            reason = "expected failure" if first[0] == "not" else "another command runs llc"
            runs.append(RunLine(line, skip=reason))
        piped = sum("llc" in stage for stage in later)
        runs += [RunLine(line, skip="llc reads another tool's output")] * piped
    return runs or [
        RunLine(line, skip="expected failure" if words[:1] == ["not"] else "other tool")
    ]


def _cut(words: list[str], separators: tuple[str, ...]) -> list[list[str]]:
    pieces: list[list[str]] = [[]]
    for word in words:
        if word in separators:
            pieces.append([])
        else:
            pieces[-1].append(word)
    return pieces


def _llc_run(line: int, words: list[str]) -> RunLine:
    inputs, options = _split(words)
    if inputs != ["%s"]:
        return RunLine(line, skip="llc does not read the test itself")
    keys = [word.lstrip("-").partition("=")[0] for word in options]
    if any(_REFUSED.fullmatch(key) for key in keys):
        return RunLine(line, skip="llc loads a plugin or compiles nothing")
    if "print-pipeline-passes" in keys:
        return RunLine(line, skip="no machine pass runs")
    pairs = list(zip(keys, options, strict=True))
    lists = [word.partition("=")[2] for key, word in pairs if key in ("run-pass", "passes", "p")]
    passes = tuple(name for text in lists for name in _top_level(text) if name != "none")
    unwanted = ("run-pass", "passes", "p")
    kept = [word for key, word in pairs if key not in unwanted and not _DROPPED.fullmatch(key)]
    arguments = tuple(without_verifier(kept))
    if any("%" in word for word in arguments):
        return RunLine(line, skip="an argument needs a lit substitution")
    architecture = option(arguments, "march") or option(arguments, "mtriple") or "amdgcn"
    if not architecture.startswith("amdg"):
        return RunLine(line, skip="not an AMDGCN target")
    if lists and not passes:
        return RunLine(line, skip="no machine pass runs")
    return RunLine(line, arguments, passes, new_manager="passes" in keys or "p" in keys)


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """The input files, and the options as `-name=value`. Output redirections are dropped."""
    inputs: list[str] = []
    options: list[str] = []
    remaining = iter(words)
    for word in remaining:
        if word == "<":
            inputs.append(next(remaining, ""))
        elif word in (">", ">>", ">&", "&>"):
            next(remaining, None)
        elif word.startswith("-") and word != "-":
            name = word.lstrip("-")
            value = f"={next(remaining, '')}" if _WITH_VALUE.fullmatch(name) else ""
            options.append(f"-{name}{value}")
        elif word == "%s" or not options or "=" in options[-1] or word[:1] in ("%", "@"):
            inputs += [] if word == "-" else [word]
        elif word != "-":
            options[-1] += f"={word}"
    return inputs, options


def _top_level(text: str) -> Iterator[str]:
    """Splits at the commas outside brackets, and unwraps `machine-function(...)`."""
    depth, start = 0, 0
    for index, character in enumerate(text + ","):
        depth += (character in "(<") - (character in ")>")
        if character == "," and depth == 0:
            item, start = text[start:index], index + 1
            if nested := re.fullmatch(r"(?:module|function|machine-function)\((.*)\)", item):
                yield from _top_level(nested[1])
            elif item:
                yield item
