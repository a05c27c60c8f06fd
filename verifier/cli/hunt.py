"""`waveproof hunt`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.hunt.campaign import Hunt
    from verifier.reduce.judge import LlcPass
    from verifier.results import Level

_PASS = "The pass to aim at, or `all` for each machine pass. Default: every pass of every level."
_FROM = "Where checking starts. Default: the level of --pass."
_MUTATE = "Mutate the functions of this IR file, or of those in this folder. Repeatable."
_IR = "Generate IR and compile it. The default for a pass that has no generator of MIR."
_PROVE = "Check every rewrite, where the default is to screen each function on a few waves."
_KNOWN = "Leave out the faults that an earlier hunt wrote to this folder. Repeatable."
_MCPU = "The processor. Default: several in turn."


def hunt(
    context: typer.Context,
    pass_name: Annotated[str | None, typer.Option("--pass", metavar="NAME", help=_PASS)] = None,
    out: Annotated[str, typer.Option(metavar="DIR", help="Where the cases go.")] = "findings",
    count: Annotated[int, typer.Option(metavar="N", min=1, help="Functions to generate.")] = 500,
    seed: Annotated[int, typer.Option(metavar="N", help="Equal seeds give equal inputs.")] = 0,
    seconds: Annotated[
        float | None, typer.Option(metavar="N", min=0, help="Start no more rounds after this time.")
    ] = None,
    from_ir: Annotated[bool, typer.Option("--ir", help=_IR)] = False,
    first: Annotated[
        str | None, typer.Option("--from", metavar=o.LEVELS, callback=o.level, help=_FROM)
    ] = None,
    last: Annotated[
        str, typer.Option("--to", metavar=o.LEVELS, callback=o.level, help="Where checking ends.")
    ] = "machine",
    mutate: Annotated[list[str] | None, typer.Option(metavar="PATH", help=_MUTATE)] = None,
    keep: Annotated[
        str | None, typer.Option(metavar="DIR", help="Save each undecided pair as a case folder.")
    ] = None,
    prove: Annotated[bool, typer.Option("--prove", help=_PROVE)] = False,
    known: Annotated[list[str] | None, typer.Option(metavar="DIR", help=_KNOWN)] = None,
    mcpu: Annotated[str | None, typer.Option("--mcpu", "-mcpu", metavar="GFX", help=_MCPU)] = None,
    mattr: o.Mattr = None,
    llvm: o.Llvm = None,
    llc: o.Llc = None,
    assume: o.Assume = None,
    rules: o.Rules = None,
    tables: o.Tables = None,
    timeout: o.Timeout = o.TIMEOUT,
    llc_timeout: o.LlcTimeout = o.LLC_TIMEOUT,
    jobs: o.Jobs = None,
    no_cache: Annotated[bool, typer.Option("--no-cache", hidden=True)] = False,
    as_json: o.Json = False,
) -> None:
    """Generate inputs for a pass; keep what it gets wrong, reduced.

    Arguments after -- go to llc. Exits with 1 if it found a fault.
    """
    from verifier.batch.plans import Origin, PairOutcome
    from verifier.cli import output
    from verifier.hunt.batches import EVERY_PASS
    from verifier.hunt.campaign import Aim, Hunt
    from verifier.hunt.ir.mutation import read_seeds
    from verifier.hunt.recipes import RECIPES
    from verifier.hunt.traits import read_traits
    from verifier.llvm.llc import find_llc
    from verifier.reduce.judge import LlcPass
    from verifier.report import hunt as report
    from verifier.report import terminal

    options = o.settings(
        pass_name=pass_name or EVERY_PASS,
        assume=assume,
        rules=rules,
        tables=tables,
        timeout=timeout,
        cross_check=True,
    ).options
    name = options.pass_name or ""
    compiler = LlcPass(find_llc(llc), name, o.llc_arguments(context), llc_timeout)
    _require_pass(compiler)
    levels = _levels(compiler, first or ("ir" if pass_name is None else None), last)
    seeds = tuple(read_seeds(mutate)) if mutate else ()
    from_ir = from_ir or name not in RECIPES or bool(seeds) or first not in (None, "machine")
    inputs, target = (count, seed, from_ir, seconds), (mcpu, mattr, llvm, tables)
    aim = Aim(compiler, options, *inputs, *target, keep is not None, levels, seeds, prove)
    run = Hunt(replace(aim, known=tuple(read_traits(known or ()))))
    output.make_folder(out)
    store = output.Store.open(None, keep)
    try:
        with terminal.progress_bar("hunting", count) as progress:
            for fault in run.run(o.workers(jobs), progress):
                output.say([] if as_json else [report.fault_line(fault)])
    finally:  # an interrupted hunt keeps what it has found
        cases, crashes = _save(run, Path(out))
        for item in run.undecided:
            store.save(PairOutcome(item.result, Origin(""), item.pair))
    if as_json:
        output.print_json(report.document(run, cases, crashes))
    else:
        output.say([*[""] * bool(cases), *report.summary(run, cases, crashes)])
    output.warn_of_internal_errors(run.results)
    raise typer.Exit(_status(run))


def _levels(compiler: LlcPass, first: str | None, last: str) -> tuple[Level, Level]:
    from verifier.hunt.batches import EVERY_PASS, level_of_pass
    from verifier.results import Level

    own = None if compiler.pass_name == EVERY_PASS else level_of_pass(compiler)
    start, end = Level(o.STARTS[first]) if first else own or Level.MACHINE, Level(o.STARTS[last])
    if not start.includes(end) or not (own is None or (start.includes(own) and own.includes(end))):
        raise InputError("no pass to check lies between --from and --to")
    return start, own or end


def _require_pass(compiler: LlcPass) -> None:
    from verifier.hunt.batches import EVERY_PASS, has_pass
    from verifier.hunt.recipes import RECIPES

    if compiler.pass_name != EVERY_PASS and not has_pass(compiler):
        raise InputError(
            f"{compiler.llc.path} has no pass '{compiler.pass_name}'; MIR is generated for"
            f" {', '.join(sorted(RECIPES))}, and IR for any other pass or for '{EVERY_PASS}'"
        )


def _save(run: Hunt, out: Path) -> tuple[list[Path], list[Path]]:
    from verifier.batch.cases import fresh_path
    from verifier.cli import output
    from verifier.hunt.traits import TRAITS, traits_text
    from verifier.report.bug import write_reduction
    from verifier.report.hunt import crash_report

    cases, crashes = [], []
    for fault in run.faults:
        cases.append(folder := fresh_path(out, fault.options.pass_name, fault.target.mcpu))
        write_reduction(folder, fault.reduction, fault.target, fault.options)
        output.write_file(str(folder / TRAITS), traits_text(fault.traits).encode())
    for crash in run.crashes.values():
        crashes.append(folder := fresh_path(out / "crashes", run.aim.compiler.pass_name))
        output.write_file(str(folder / crash.file), crash.text.encode())
        output.write_file(str(folder / "command.txt"), crash_report(crash).encode())
    return cases, crashes


def _status(run: Hunt) -> int:
    from verifier.cli import output

    status = output.status_of(result.verdict for result in run.results)
    if status != output.WRONG and (run.crashes or run.lost or run.tested or run.untested):
        return output.UNDECIDED
    if status == output.UNUSABLE:
        output.complain("nothing to check: the pass changed none of the functions")
    return status
