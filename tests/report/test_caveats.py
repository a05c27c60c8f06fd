"""Assumptions, unchecked changes and internal errors show in every form of output."""

from xml.etree import ElementTree

import pytest

from verifier.batch import jobs
from verifier.results import Verdict

GFX = ("--mcpu=gfx900", "-j0", "--no-cache")
CAVEATS = {"assumptions": ("the moon is round",), "unchecked": ("the tide",)}
DISAGREEMENT = {"verdict": Verdict.UNKNOWN, "reason": "internal error: a wave breaks the proof"}


@pytest.fixture
def inputs(samples):
    def of(command, rewrite):
        if command == "verify":
            return samples.pair(rewrite)
        if command == "passes":
            return [samples.write("x.log", samples.log(rewrite))]
        return [samples.case("case", rewrite)]

    return of


@pytest.mark.parametrize("rewrite", ["RIGHT", "WRONG"])
@pytest.mark.parametrize("command", ["verify", "passes", "batch"])
def test_caveats_stand_in_text_json_and_html(samples, waveproof, amend, inputs, command, rewrite):
    amend(**CAVEATS)
    words, page = [command, *inputs(command, getattr(samples, rewrite)), *GFX], samples.folder / "p"
    shown, data = waveproof(*words, "--html", page).out, waveproof(*words, "--json").data
    table = page.read_text().partition('id="verdicts"')[2].partition("</table>")[0]
    for key, (caveat,) in CAVEATS.items():
        assert caveat in shown and caveat in table
        assert data["results"][-1][key] == [caveat] and caveat in data["summary"][key]


def test_caveats_stand_beside_the_verdict(samples, waveproof, amend, inputs):
    amend(**CAVEATS)
    lines = waveproof("passes", *inputs("passes", samples.RIGHT), *GFX).out.splitlines()
    assert lines[1].split()[:2] == ["machine-cse", "proved"]
    assert [x.strip() for x in lines[2:4]] == [
        "not checked: the tide",
        "assumes: the moon is round",
    ]
    line = waveproof("batch", *inputs("batch", samples.WRONG), *GFX).out.splitlines()[0]
    assert line.endswith("[not checked: the tide] [assumes: the moon is round]")


def test_junit_has_the_caveats_of_a_proof(samples, waveproof, amend, inputs):
    amend(**CAVEATS)
    waveproof("batch", *inputs("batch", samples.RIGHT), *GFX, "--junit", samples.folder / "j")
    said = ElementTree.parse(samples.folder / "j").find(".//testcase/system-out").text
    assert said.startswith("proved") and "the tide" in said and "the moon is round" in said


@pytest.mark.parametrize("command", ["verify", "passes", "batch"])
def test_an_internal_error_is_loud(samples, waveproof, amend, inputs, command):
    amend(**DISAGREEMENT)
    words, page = [command, *inputs(command, samples.RIGHT), *GFX], samples.folder / "p"
    ran = waveproof(*words, "--html", page)
    assert ran.status == 3 and DISAGREEMENT["reason"] in ran.out and "bug in waveproof" in ran.err
    assert 'class="badge wrong">' in page.read_text().partition("</style>")[2]
    ran = waveproof(*words, "--json")
    assert all(ran.column("internal_error")) and ran.data["summary"]["internal_errors"]


def test_neither_an_expectation_nor_a_baseline_excuses_an_internal_error(samples, waveproof, amend):
    amend(**DISAGREEMENT)
    words = ["batch", samples.case("a", samples.RIGHT, 'expect = "unknown"'), *GFX]
    first = waveproof(*words, "--json")
    baseline, xml = samples.write("base.json", first.out), samples.folder / "j"
    assert first.status == waveproof(*words, "--baseline", baseline, "--junit", xml).status == 3
    assert ElementTree.parse(xml).getroot().get("errors") == "1"


@pytest.mark.parametrize(
    ("command", "flags", "wanted"),
    [
        ("verify", [], True),
        ("passes", [], False),
        ("batch", [], False),
        ("passes", ["--cross-check"], True),
        ("batch", ["--cross-check"], True),
    ],
)
def test_who_cross_checks(samples, waveproof, monkeypatch, inputs, command, flags, wanted):
    seen, check = set(), jobs._check
    monkeypatch.setattr(jobs, "_check", lambda *a: seen.add(a[0].options.cross_check) or check(*a))
    assert waveproof(command, *inputs(command, samples.RIGHT), *GFX, *flags).status == 0
    assert seen == {wanted}
