"""Options that several commands share."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.batch.plans import Settings

LLC_ARGUMENTS = "waveproof.llc"
TIMEOUT = 10.0
LLC_TIMEOUT = 60.0
MEMORY_LIMIT = 4096

LEVELS = "ir|isel|machine"
STARTS = {"ir": "ir", "isel": "selection", "machine": "machine"}


def _seconds(value: float) -> float:
    if not (value > 0 and math.isfinite(value)):
        raise typer.BadParameter("it must be a positive number of seconds")
    return value


def level(value: str | None) -> str | None:
    if value is not None and value not in STARTS:
        raise typer.BadParameter("give ir, isel or machine")
    return value


def _option(*names: str, metavar: str | None = None, help: str) -> object:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Mcpu = Annotated[
    str | None,
    _option("--mcpu", "-mcpu", metavar="GFX", help="The processor. Default: what the file says."),
]
Mattr = Annotated[
    str | None,
    _option("--mattr", "-mattr", metavar="FEATURES", help="Such as +wavefrontsize64."),
]
Llvm = Annotated[
    int | None,
    _option(
        "--llvm",
        metavar="N",
        help="The major version that printed the MIR. Default: llc's, or the newest supported.",
    ),
]
Tables = Annotated[
    str | None, _option("--tables", metavar="FILE", help="Tables written by `waveproof tables`.")
]
Pass = Annotated[
    str | None, _option("--pass", metavar="NAME", help="The pass that made the later version.")
]
Passes = Annotated[
    list[str] | None, _option("--pass", metavar="NAME", help="Check only this pass. Repeatable.")
]
Llc = Annotated[
    str | None,
    _option("--llc", metavar="PATH", help="Default: the newest supported llc or llc-N on PATH."),
]
Assume = Annotated[
    list[str] | None,
    _option(
        "--assume",
        metavar="FACT",
        help="A premise: exec=full, uniform=$vgpr0, $sgpr4=16. Repeatable.",
    ),
]
Rules = Annotated[
    list[str] | None,
    _option("--rules", metavar="FILE", help="More Datalog rules, or hazards in .toml. Repeatable."),
]
Abi = Annotated[
    bool, _option("--abi", help="Hold AFTER to the calling convention, whatever the pass.")
]
Results = Annotated[
    str | None,
    _option("--results", metavar="REGISTERS", help="What assembly returns: v0,s[4:5] or none."),
]
FunctionName = Annotated[
    str | None, _option("--function", metavar="NAME", help="Only this function.")
]
Timeout = Annotated[
    float,
    typer.Option("--timeout", metavar="SECONDS", callback=_seconds, help="CPU time for a pair."),
]
LlcTimeout = Annotated[
    float,
    typer.Option(
        "--llc-timeout",
        metavar="SECONDS",
        callback=_seconds,
        help="CPU time in which llc must print something, or it has hung.",
    ),
]
MemoryLimit = Annotated[
    int, typer.Option("--memory-limit", metavar="MB", min=0, help="For each worker; 0 for none.")
]
Jobs = Annotated[
    int | None,
    typer.Option(
        "-j",
        "--jobs",
        metavar="N",
        min=0,
        help="Worker processes; 0 stays in this one, for a profiler. Default: all cores.",
    ),
]
NoCache = Annotated[bool, _option("--no-cache", help="Neither read nor write cached results.")]
From = Annotated[
    str,
    typer.Option("--from", metavar=LEVELS, callback=level, help="Where checking starts."),
]
Merge = Annotated[
    bool,
    typer.Option(
        "--merge/--no-merge", help="Prove consecutive passes as one step; split it if that fails."
    ),
]
SkipPass = Annotated[
    list[str] | None,
    _option("--skip-pass", metavar="NAME", help="Report this pass as skipped. Repeatable."),
]
BaselineFile = Annotated[
    str | None,
    _option(
        "--baseline", metavar="FILE", help="An earlier --json output. Fail only on what is new."
    ),
]
Strict = Annotated[
    bool, _option("--strict", help="Status 3 if what the baseline proves is undecided or gone.")
]
Junit = Annotated[str | None, _option("--junit", metavar="FILE", help="Write JUnit XML.")]
Before = Annotated[
    str, typer.Argument(metavar="BEFORE", help="A file, - for standard input, or a case folder.")
]
After = Annotated[
    str | None,
    typer.Argument(metavar="[AFTER]", help="The same functions, rewritten.", show_default=False),
]
CrossCheck = Annotated[
    bool, _option("--cross-check", help="Run concrete waves on each proved pair.")
]
Json = Annotated[bool, _option("--json", help="Print one JSON document and nothing else.")]
Dump = Annotated[
    str | None, _option("--dump", metavar="DIR", help="Write each counterexample for `replay`.")
]
Html = Annotated[
    str | None, _option("--html", metavar="FILE", help="Write the results as one web page.")
]
Keep = Annotated[
    str | None, _option("--keep", metavar="DIR", help="Save each pair as a case folder.")
]


def llc_arguments(context: typer.Context) -> tuple[str, ...]:
    """What follows `--`, for a command that is registered with `cls=RunsLlc`."""
    return tuple(context.meta.get(LLC_ARGUMENTS, ()))


def workers(jobs: int | None) -> int:
    from verifier.batch.pool import all_cores

    return all_cores() if jobs is None else jobs


def settings(
    *,
    mcpu: str | None = None,
    mattr: str | None = None,
    llvm: int | None = None,
    tables: str | None = None,
    pass_name: str | None = None,
    passes: Sequence[str] | None = None,
    assume: Sequence[str] | None = None,
    rules: Sequence[str] | None = None,
    abi: bool = False,
    function: str | None = None,
    timeout: float = TIMEOUT,
    llc_timeout: float = LLC_TIMEOUT,
    memory_limit: int = MEMORY_LIMIT,
    no_cache: bool = False,
    cross_check: bool = False,
    skip_passes: Sequence[str] | None = None,
    merge: bool = False,
    start: str = "machine",
) -> Settings:
    """The options as data, with pass names in one spelling."""
    from verifier.batch.cache import default_folder
    from verifier.batch.plans import Settings
    from verifier.llvm.names import canonical
    from verifier.results import Level, Options

    for path in filter(None, [*(rules or ()), tables]):
        if not os.path.isfile(path):
            raise InputError("no such file", path)
    options = Options(
        pass_name=canonical(pass_name) if pass_name else None,
        assume=tuple(assume or ()),
        rules=tuple(rules or ()),
        abi=abi,
        timeout=timeout,
        cross_check=cross_check,
    )
    wanted, skipped = (
        tuple(canonical(name) for names in given or () for name in names.split(",") if name)
        for given in (passes, skip_passes)
    )
    cache = None if no_cache else default_folder()
    return Settings(
        mcpu,
        mattr,
        llvm,
        tables,
        options,
        function,
        wanted,
        cache,
        memory_limit,
        llc_timeout,
        skipped,
        merge=merge,
        start=Level(STARTS[start]),
    )
