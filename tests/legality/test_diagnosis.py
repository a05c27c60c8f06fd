import re
import tomllib

import pytest

from verifier.legality import diagnosis, engine
from verifier.mir.reader import parse_text, read_functions
from verifier.target.select import target_for

ROOT = engine.rules_folder().parent
# The diagnosis, a wrong case that runs into it, and its safe twin.
CASES = [
    ("convergent-user-sees-unwritten-lane", "founding/remat-readlane", None),
    ("convergent-moved-across-exec-write", "wave/sink-permlane-into-if", None),
    ("scalar-read-leaves-divergent-loop", "founding/sdwa-move-out-of-loop", None),
    ("scalar-read-leaves-divergent-loop", "wave/sink-out-of-divergent-loop", None),
    ("scc-clobbered-before-use", "founding/scc-select-shared-compare", None),
    ("scc-clobbered-before-use", "wave/frame-index-add-clobbers-scc", None),
    ("scc-from-divergent-mask", "founding/scc-select-from-divergent-mask", "mask-ok"),
    ("scc-from-unmasked-bits", "founding/scc-select-from-unmasked-bits", "mask-ok"),
]


def explained(name, edit=None):
    folder = ROOT / "corpus" / name
    case = tomllib.loads((folder / "case.toml").read_text())
    (before,), text = read_functions(str(folder / "before.mir")), (folder / "after.mir").read_text()
    (after,) = parse_text(edit(text) if edit else text)
    target = target_for(before, case["mcpu"], case.get("mattr"), case["llvm"])
    return [found.rule for found in diagnosis.explain(before, after, target)]


@pytest.mark.parametrize(("cause", "wrong", "twin"), CASES)
def test_a_diagnosis_explains_its_case_and_not_the_twin(cause, wrong, twin):
    assert explained(wrong) == [cause]
    assert explained(f"founding/scc-select-from-{twin}" if twin else f"{wrong}-ok") == []


def test_renamed_registers_change_nothing():
    def rename(text):
        return re.sub(r"%(table|pick|p\d+|outer|keep)\b", r"%new_\1", text)

    assert explained("founding/remat-readlane", rename) == [CASES[0][0]]


def test_every_diagnosis_has_a_case_and_a_line_in_the_manual():
    names = set(engine.reasons(diagnosis.program()))
    assert names == {case[0] for case in CASES}
    assert all(f"| `{name}` |" in (ROOT / "docs/rules.md").read_text() for name in names)
