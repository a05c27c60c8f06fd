"""The commands, and what happens to an error on its way out."""

from __future__ import annotations

import contextlib
import gc
import itertools
import os
import signal
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from verifier.cli.batch import batch
from verifier.cli.check import check
from verifier.cli.compare import compare
from verifier.cli.hunt import hunt
from verifier.cli.lint import lint
from verifier.cli.options import LLC_ARGUMENTS
from verifier.cli.passes import passes
from verifier.cli.propose import propose
from verifier.cli.reduce import reduce
from verifier.cli.replay import replay
from verifier.cli.tables import tables
from verifier.cli.verify import verify
from verifier.errors import InputError

if TYPE_CHECKING:
    from verifier.batch.pool import Worker

_INTERRUPTED = 128 + signal.SIGINT


class RunsLlc(TyperCommand):
    """What follows `--` is for llc; `options.llc_arguments` gives it."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta[LLC_ARGUMENTS] = tuple(args[end + 1 :])
        return super().parse_args(ctx, args[:end])


app = typer.Typer(
    name="waveproof",
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command(context_settings={"allow_interspersed_args": False})(check)
app.command()(verify)
app.command(cls=RunsLlc)(passes)
app.command(cls=RunsLlc)(propose)
app.command()(lint)
app.command(cls=RunsLlc)(batch)
app.command(cls=RunsLlc)(compare)
app.command()(replay)
app.command(cls=RunsLlc)(reduce)
app.command(cls=RunsLlc)(hunt)
app.command()(tables)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"waveproof {version('waveproof')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Prove that a rewrite of AMDGPU Machine IR is safe for every wave, or show a wave that
    breaks it.

    Exit status: 0 all proved; 1 something refuted or illegal; 2 bad usage, unreadable input or
    nothing to check; 3 nothing wrong found, but something bounded or unknown, or llc failed.
    """


def run(arguments: Sequence[str], spare: Worker | None = None) -> int:
    """The exit status of one command line. The command finds `spare` as its context's `obj`."""
    try:
        app(list(arguments), prog_name="waveproof", obj=spare)
    except SystemExit as stop:
        if stop.code == 1 and not isinstance(stop.__context__, typer.Exit):
            # Click's own status for Ctrl-C and a closed pipe, which here means a wrong rewrite.
            return _INTERRUPTED if isinstance(stop.__context__, typer.Abort) else 2
        return stop.code if isinstance(stop.code, int) else 0
    except InputError as error:
        return _fail(str(error), 2, arguments)
    except OSError as error:
        return _fail(
            str(InputError(error.strerror or str(error), error.filename or "")), 2, arguments
        )
    except Exception as error:
        from verifier.batch.worker import describe

        return _fail(describe(error), 3, arguments)
    return 0


def _fail(message: str, status: int, arguments: Sequence[str]) -> int:
    from verifier.cli.output import complain, print_json
    from verifier.report.data import document

    complain(message)
    if "--json" in itertools.takewhile(lambda word: word != "--", arguments):
        with contextlib.suppress(InputError):
            print_json(document(error=message))
    return status


def run_process(arguments: Sequence[str], spare: Worker | None) -> None:
    # Leaving by an exception lets workers be stopped and scratch files removed.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    # Python gives None for a stream that the caller closed.
    sys.stdout, sys.stderr = (x or open(os.devnull, "w") for x in (sys.stdout, sys.stderr))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", lambda **_: None)(errors="backslashreplace")
    status = run(arguments, spare)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # reported already; Python would try again, and exit with 120
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()  # spares the collection at exit
    sys.exit(status)
