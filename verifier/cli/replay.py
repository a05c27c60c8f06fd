"""`waveproof replay`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from verifier.cli import options as o
from verifier.errors import InputError, Undecided

if TYPE_CHECKING:
    from verifier.batch.dumps import Dump
    from verifier.interp.replay import Replay


def replay(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A counterexample from --dump.")],
    full: Annotated[
        bool, typer.Option("--full", help="Fold no steps, and show every lane of each write.")
    ] = False,
    as_json: o.Json = False,
) -> None:
    """Run a dumped counterexample on both versions, side by side.

    It takes no solver and no other file. Exits with 1 when the difference shows, and with 0
    when it does not.
    """
    import shutil
    import tempfile
    from dataclasses import replace
    from pathlib import Path

    from verifier.batch.dumps import read_dump
    from verifier.cli import output
    from verifier.report import data, text
    from verifier.report.side_by_side import side_by_side
    from verifier.results import Verdict

    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        dump = read_dump(file, Path(scratch))
        run, target = _run(dump, file), dump.pair.target.load()
    result = replace(dump.result, counterexample=run.counterexample)
    if run.counterexample is None:
        reason = "the two versions agree on this wave"
        result = replace(result, verdict=Verdict.UNKNOWN, reason=reason, violations=(), hazards=())
    elif run.counterexample != dump.counterexample:
        result = replace(result, reason=f"the versions differ in {run.counterexample.what}")
    if as_json:
        output.print_json(data.document([data.result_data(result)]))
    else:
        columns = shutil.get_terminal_size((140, 0)).columns
        output.say([*text.full(result), "", *side_by_side(run, target, columns, full)])
    raise typer.Exit(output.PROVED if run.counterexample is None else output.WRONG)


def _run(dump: Dump, file: str) -> Replay:
    from verifier.interp.replay import replay as run_wave

    pair = dump.pair
    try:
        return run_wave(
            *pair.functions(), pair.target.load(), pair.options, dump.counterexample.wave
        )
    except Undecided as cause:
        raise InputError(f"cannot run this wave: {cause}", file) from None
    except (KeyError, IndexError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the counterexample file is damaged ({error!r})", file) from error
