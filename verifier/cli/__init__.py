"""The command line. A command imports what it needs when it runs, so that the others do not pay."""

import contextlib
import gc
import sys

_CHECKING = ("check", "verify", "passes", "batch", "propose")


def main() -> None:
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    words = sys.argv[1:]
    with contextlib.ExitStack() as stack:
        spare = None
        if len(words) > 1 and words[0] in _CHECKING and not {"-h", "--help", "-j0"} & set(words):
            from verifier.batch.pool import start_spare

            # Most of a small pair's time is imports, so the worker does its own while we do ours.
            spare = start_spare()
            stack.callback(spare.stop)
        try:
            from verifier.cli.app import run_process
        except Exception as error:  # Python's own status would be 1, which means a wrong rewrite
            print(f"waveproof: it is not installed properly: {error!r}", file=sys.stderr)
            sys.exit(2)

        run_process(words, spare)
