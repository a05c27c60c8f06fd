"""A baseline excuses only what it holds, and status 1 means a wrong rewrite and nothing else."""

import os
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from verifier.batch import jobs
from verifier.limits import MAX_FILE_BYTES

GFX = ("--mcpu=gfx900", "-j0")
UNKNOWN = "V_NO_SUCH_OPCODE %0, %1"
ILLEGAL = "V_ADD_U32_e32 %0, 1"
TWO_SCALARS = "V_ADD_U32_e64 undef $sgpr0, undef $sgpr1, 0"
RUN = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-shrink-instructions -o - %s\n"


@pytest.fixture
def against(samples, waveproof, monkeypatch):
    """Saves the baseline of a command, and gives a function that runs others against it."""
    monkeypatch.chdir(samples.folder)

    def save(*first):
        samples.write("base.json", waveproof(*first, *GFX, "--json").out)
        return lambda *then: waveproof(*then, *GFX, "--baseline=base.json", "--json")

    return save


@pytest.mark.parametrize(
    ("then", "now", "settings", "status"),
    [
        (UNKNOWN, "WRONG", 'expect = "proved"', 1),
        (ILLEGAL, "WRONG", "", 1),
        ("WRONG", ILLEGAL, "", 1),
        (ILLEGAL, TWO_SCALARS, "", 1),
        (ILLEGAL, "V_ADD_U32_e32 %1, 2", "", 0),
        (UNKNOWN, UNKNOWN, 'expect = "proved"', 0),
    ],
)
def test_a_known_fault_hides_no_other(samples, against, then, now, settings, status):
    samples.case("s/t", getattr(samples, then, then), settings)
    again = against("batch", "s")
    samples.case("s/t", getattr(samples, now, now), settings)
    ran = again("batch", "s")
    assert (ran.status, ran.data["baseline"]["fixed"]) == (status, 0)


def test_a_fault_under_one_root_hides_none_under_another(samples, against):
    samples.case("old/a/t", samples.WRONG)
    samples.case("old/b/t", samples.RIGHT)
    again = against("batch", "old/a", "old/b")
    for root in ("old/b", "new/a", "new/b", "other"):
        samples.case(f"{root}/t", samples.WRONG)
    samples.case("old/a/t", samples.RIGHT)
    runs = ["old/b", "old/a old/b", "new/b", "new/b/t", "other", "old/b other", "new/a", "new/a/t"]
    assert [again("batch", *roots.split()).status for roots in runs] == [1] * 6 + [0] * 2


def test_a_test_that_llc_now_rejects_is_not_fixed(samples, against):
    samples.write("s/quiet.mir", RUN + samples.yaml(f=samples.RIGHT))
    samples.write("s/wrong.mir", RUN + samples.yaml(f=samples.ORIGINAL))
    swap = f"s/{samples.ORIGINAL}/{samples.WRONG}/"
    script = f'case "$*" in *=none*) e=;; *) e="{swap}";; esac; shift $(($# - 2)); sed "$e" $2 > $1'
    again = against("batch", "s", "--llc", samples.llc(script))
    assert again("batch", "s", "--llc=./llc").data["baseline"]["known_wrong"] == 1
    ran = again("batch", "s", "--llc", samples.llc("echo 'error: unknown key'; exit 1"))
    found = ran.data["baseline"]
    assert (ran.status, len(found["newly_broken"]), found["fixed"]) == (3, 2, 0)


@pytest.mark.parametrize(("rewrite", "settings"), [("WRONG", 'expect = "Proved"'), ("V_X (", "")])
def test_a_new_case_that_cannot_be_read_is_not_green(samples, against, rewrite, settings):
    samples.case("s/old", samples.RIGHT)
    again = against("batch", "s")
    samples.case("s/new", getattr(samples, rewrite, rewrite), settings)
    assert again("batch", "s").status == 3
    assert against("batch", "s")("batch", "s").status == 0


@pytest.mark.parametrize(("change", "key"), [("undecided", "no_longer_proved"), ("gone", "gone")])
def test_strict_fails_on_a_lost_proof(samples, against, change, key):
    samples.case("s/kept", samples.RIGHT)
    samples.case("s/lost", samples.RIGHT)
    again = against("batch", "s")
    assert again("batch", "s", "--strict").status == 0
    samples.case("s/lost", UNKNOWN)
    paths = "s" if change == "undecided" else "s/kept"
    assert again("batch", paths).status == 0
    ran = again("batch", paths, "--strict", "--junit=j.xml")
    listed = {name: [x["test"] for x in ran.data["baseline"][name]] for name in ("gone", key)}
    assert (ran.status, listed) == (3, {"gone": [], key: ["lost"]})
    assert ElementTree.parse("j.xml").getroot().get("errors") == "1"


def test_strict_fails_on_an_undecided_pass_that_used_to_change_nothing(samples, against):
    samples.write("k.log", samples.log())
    again = against("passes", "k.log")
    samples.write("k.log", samples.log() + samples.dump("machine-sink", UNKNOWN))
    ran = again("passes", "k.log", "--strict")
    lost = [x["pass"] for x in ran.data["baseline"]["no_longer_proved"]]
    assert (ran.status, lost) == (3, ["machine-sink"])


def test_a_root_that_has_no_result_now_lends_its_faults_to_no_other(samples, against):
    samples.case("a/t", samples.WRONG)
    samples.write("b/k.ll", "")
    again = against("batch", "a", "b")
    (samples.folder / "a/t").rename("b/t")
    samples.write("a/k.ll", "")
    assert again("batch", "a", "b").status == 1


def test_strict_needs_a_baseline(samples, waveproof):
    ran = waveproof("batch", samples.case("a", samples.RIGHT), "--strict")
    assert ran.status == 2 and "--baseline" in ran.err


def test_a_baseline_for_passes(samples, against):
    samples.write("x.log", samples.log(samples.WRONG))
    again = against("passes", "x.log")
    assert again("passes", "x.log", "--strict").status == 0
    assert again("passes", "x.log", "--strict", "--skip-pass=machine-cse").status == 3
    samples.write("x.log", samples.log(samples.WRONG) + samples.dump("si-wqm", samples.RIGHT))
    ran = again("passes", "x.log")
    assert (ran.status, [x["pass"] for x in ran.data["baseline"]["newly_wrong"]]) == (1, ["si-wqm"])


def test_a_skipped_pass_is_reported_and_blames_no_other(samples, waveproof):
    text = samples.log(samples.WRONG) + samples.dump("si-wqm", "V_SUBREV_U32_e32 %1, %0")
    skip = "--skip-pass=SIShrinkInstructionsPass"
    ran = waveproof("passes", samples.write("x.log", text), *GFX, skip, "--json")
    assert (ran.status, ran.column("pass")) == (0, ["machine-cse", "si-wqm"])
    assert [(x["pass"], x["function"]) for x in ran.data["skipped"]] == [
        ("si-shrink-instructions", "f")
    ]
    samples.case("s/a", samples.WRONG, 'pass = "si-shrink-instructions"')
    samples.case("s/b", samples.RIGHT)
    ran = waveproof("batch", samples.folder / "s", *GFX, skip)
    assert ran.status == 0 and "--skip-pass si-shrink-instructions" in ran.out


@pytest.mark.parametrize("option", ["--junit", "--html"])
def test_a_bad_path_for_a_report_is_refused_before_the_work(
    samples, waveproof, monkeypatch, option
):
    checked = []
    monkeypatch.setattr(jobs, "_check", lambda *given: checked.append(given))
    case = samples.case("a", samples.RIGHT)
    for path in (case / "case.toml/x", case):
        assert waveproof("batch", case, "-j0", option, path).status == 2
    assert checked == []


def test_an_oversize_file_is_refused(samples, waveproof):
    before, after = samples.pair(samples.RIGHT)
    os.truncate(before, MAX_FILE_BYTES + 1)
    ran = waveproof("verify", before, after, *GFX)
    assert ran.status == 2 and "256 MiB" in ran.err


def test_a_crash_under_a_low_memory_limit_names_the_limit(samples, waveproof):
    pair = samples.pair(samples.WRONG)
    ran = waveproof("verify", *pair, "--mcpu=gfx900", "-j1", "--memory-limit=20", "--json")
    assert ran.status == 3 and "--memory-limit" in ran.column("reason")[0]


def process(*words, **streams):
    return subprocess.run([sys.executable, "-m", "verifier", *map(str, words)], **streams)


@pytest.mark.parametrize(
    "words", ["verify no.mir no.mir -j0", "verify --no-such-option -j0", "--help"]
)
def test_a_closed_pipe_is_status_2(words):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        assert process(*words.split(), stdout=pipe, stderr=pipe).returncode == 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_status_2(samples):
    with open("/dev/full", "w") as full:
        words = ("verify", *samples.pair(samples.RIGHT), *GFX, "--json")
        done = process(*words, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_and_caches_nothing(samples, private_cache, number):
    script = f"""
import signal, sys
from verifier.batch import jobs
from verifier.cli import main
signal.signal(signal.SIGINT, signal.default_int_handler)
jobs._check = lambda *given: signal.raise_signal({number:d})
main()
"""
    words = ["verify", *samples.pair(samples.RIGHT), *GFX]
    done = subprocess.run([sys.executable, "-c", script, *words], capture_output=True)
    assert (done.returncode, done.stdout, private_cache.exists()) == (128 + number, b"", False)
