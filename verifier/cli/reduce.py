"""`waveproof reduce`."""

from __future__ import annotations

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.batch.compilations import LlcRun
    from verifier.batch.jobs import TextPair
    from verifier.batch.plans import Settings, WorkSource
    from verifier.llvm.llc import Llc
    from verifier.reduce.search import Reduction
    from verifier.results import Result

_PASS = "The pass that made AFTER. llc reruns it at each step, and a lit test is written."


def reduce(
    context: typer.Context,
    *,
    before: o.Before,
    after: o.After = None,
    out: Annotated[str, typer.Option("--out", metavar="DIR", help="The case folder to write.")],
    mcpu: o.Mcpu = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    pass_name: Annotated[str | None, typer.Option("--pass", metavar="NAME", help=_PASS)] = None,
    llc: o.Llc = None,
    no_llc: Annotated[
        bool, typer.Option("--no-llc", help="Edit both versions, even with --pass.")
    ] = False,
    assume: o.Assume = None,
    abi: o.Abi = False,
    rules: o.Rules = None,
    tables: o.Tables = None,
    function: o.FunctionName = None,
    seconds: Annotated[
        float, typer.Option(metavar="N", min=0, help="Then write the smallest pair so far.")
    ] = 600,
    timeout: o.Timeout = o.TIMEOUT,
    llc_timeout: o.LlcTimeout = o.LLC_TIMEOUT,
    jobs: o.Jobs = None,
    no_cache: o.NoCache = False,
    as_json: o.Json = False,
) -> None:
    """Shrink a wrong pair while it stays wrong, into a case folder.

    Of several functions it takes the first wrong one. One file of IR, or a source case, is
    compiled, and the source is reduced. Arguments after -- go to llc.
    """
    from verifier.batch.pairs import named_pair
    from verifier.cli import output
    from verifier.llvm.stages import read_text
    from verifier.mir.reader import as_typed
    from verifier.reduce.judge import LlcPass, Wrong
    from verifier.reduce.source import reduce_any
    from verifier.report.bug import write_reduction

    settings = o.settings(
        mcpu=mcpu, mattr=mattr, llvm=llvm, tables=tables, pass_name=pass_name, assume=assume,
        rules=rules, abi=abi, function=function, timeout=timeout, no_cache=no_cache,
    )  # fmt: skip
    settings = replace(settings, llc_timeout=llc_timeout)
    arguments, source, found, note = o.llc_arguments(context), None, None, ""
    files: WorkSource
    if after is None and (source := _compilation(before, settings, llc, arguments)):
        files, found, arguments = source, source.llc, source.arguments
    else:
        files = named_pair(before, after, settings)
        pass_name, llvm = files.settings.options.pass_name, files.settings.llvm
        if llc and not pass_name:
            raise InputError("--llc needs --pass, which names the pass to rerun")
        found, note = _llc(llc, llvm) if pass_name and not no_llc else (None, "")
        if found and not llvm:
            files = replace(files, settings=replace(files.settings, llvm=found.version))
    _require_unused(Path(out))
    pair, result = _wrong_pair(files, o.workers(jobs))
    target, options = pair.target.load(), pair.options
    compiler = LlcPass(found, options.pass_name or "", arguments, llc_timeout) if found else None
    wrong = Wrong(*pair.functions(), result)
    module = as_typed(read_text(source.path)) if source else ""
    output.make_folder(out)
    reduction = reduce_any(wrong, module, target, options, compiler, seconds)
    write_reduction(Path(out), reduction, target, options)
    if note := note or reduction.note:
        output.complain(f"both versions were edited, and no lit test is written: {note}")
    _show(reduction, Path(out), as_json)


def _compilation(
    path: str, settings: Settings, llc: str | None, arguments: tuple[str, ...]
) -> LlcRun | None:
    """Of a source case, or of one file of IR."""
    from verifier.batch import cases
    from verifier.batch.compilations import LlcRun
    from verifier.batch.plans import Origin
    from verifier.batch.source_case import SourceCase
    from verifier.llvm.llc import find_llc
    from verifier.results import Level

    named = settings.options.pass_name
    settings = replace(settings, passes=(named,) if named else (), start=Level.IR)
    if not cases.is_source_case(Path(path)):
        is_ir = path.endswith(".ll") and Path(path).is_file()
        return LlcRun(Origin(path), settings, find_llc(llc), path, arguments) if is_ir else None
    case = cases.read_case(Path(path))
    run = SourceCase(Origin(path), settings, llc, arguments).compilation(case)
    if run is None:
        raise InputError(f"this case needs llc-{case.llvm}, which is not installed", path)
    return run


def _require_unused(folder: Path) -> None:
    from verifier.batch import cases
    from verifier.report import bug

    versions = (path.name for path in cases.version_files(folder))
    names = (*versions, cases.SETTINGS, cases.SOURCE, bug.TEST, bug.REPORT, bug.WAVE)
    if taken := next((name for name in names if (folder / name).exists()), None):
        raise InputError(f"it already holds {taken}; give --out a new folder", str(folder))


def _llc(path: str | None, llvm: int | None) -> tuple[Llc | None, str]:
    """Only an llc of the version that printed the pair can stand in for it."""
    from verifier.llvm.llc import find_llc

    if path:
        return find_llc(path), ""
    try:
        found = find_llc(shutil.which(f"llc-{llvm}"))
    except InputError as error:
        return None, str(error)
    if llvm and found.version != llvm:
        return None, f"PATH has no llc of LLVM {llvm}; name one with --llc"
    return found, ""


def _wrong_pair(files: WorkSource, workers: int) -> tuple[TextPair, Result]:
    from verifier.batch.runner import run_all, with_failure

    (source,) = run_all([files], workers)
    for outcome in source.outcomes:
        if outcome.pair and outcome.result.verdict.wrong:
            return outcome.pair, outcome.result
    if error := next(filter(None, [source.plan.error, *(x.error for x in source.outcomes)]), None):
        raise error
    source = with_failure(source)
    worst = next((x.result for x in source.outcomes if x.result.verdict == source.verdict), None)
    cause = (
        f"the pair is {worst.verdict} ({worst.reason})" if worst else source.plan.skipped[0].reason
    )
    raise InputError(f"nothing to reduce: {cause}")


def _show(reduction: Reduction, folder: Path, as_json: bool) -> None:
    from verifier.cli import output
    from verifier.reduce.search import size
    from verifier.report import data, hunt

    if not as_json:
        output.say(hunt.of_reduction(reduction, folder))
        return
    counts = {
        "original": reduction.original,
        "before": size(reduction.wrong.before),
        "after": size(reduction.wrong.after),
    } | ({"source": reduction.size} if reduction.is_of_source else {})
    output.print_json(
        data.document(
            [data.result_data(reduction.wrong.result) | {"case": str(folder)}],
            reduction={
                "instructions": counts,
                "tried": reduction.tried,
                "finished": reduction.finished,
                "llc": list(reduction.command) or None,
            },
        )
    )
