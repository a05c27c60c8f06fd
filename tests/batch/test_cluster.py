"""A scheduler and two workers of our own, on loopback."""

import os
import signal

import pytest

from verifier.batch.discover import corpus
from verifier.batch.plans import Finished, Settings
from verifier.batch.runner import run
from verifier.results import Options

distributed = pytest.importorskip("distributed")


def test_a_worker_killed_mid_run_loses_and_repeats_nothing(samples):
    wanted = {f"case-{n:02}": "refuted" if n % 4 == 0 else "proved" for n in range(24)}
    for name, verdict in wanted.items():
        samples.case(name, samples.WRONG if verdict == "refuted" else samples.RIGHT)
    rules = samples.write("mine.lp", 'violation("no-nop", I) :- instruction(I, "S_NOP").\n')
    sources = corpus([str(samples.folder)], Settings(options=Options(rules=(str(rules),))), None)
    found, killed = [], None
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as cluster:
        for event in run(sources, 1, cluster.scheduler_address):
            busy = [w.name for w in list(cluster.scheduler.workers.values()) if w.processing]
            if busy and not killed:
                os.kill(killed := cluster.workers[busy[0]].pid, signal.SIGKILL)
            if isinstance(event, Finished):
                found += [(event.origin.name, item.result.verdict) for item in event.outcomes]
    assert killed
    assert found == list(wanted.items())
