"""The stages of IR passes and of selection, as llc gives them."""

import shutil
import subprocess
from pathlib import Path

import pytest

from verifier.llvm.llc import find_llc
from verifier.llvm.loader import Loader
from verifier.llvm.pipeline import LlcInput, compile_pipeline
from verifier.mir.printer import format_function
from verifier.mir.reader import parse_text
from verifier.results import Level

DATA = Path(__file__).parent / "data"


def histories(path, scratch, *arguments, release=22):
    llc = shutil.which(f"llc-{release}") or pytest.skip(f"needs llc-{release}")
    request = LlcInput(find_llc(llc), str(path), scratch, start=Level.IR)
    compiled = compile_pipeline(request, ["-mcpu=gfx900", *arguments])
    assert compiled.failure is None
    return {history.name: history for history in compiled.histories}


def test_generic_stages_keep_their_types_through_llc(tmp_path, llc22):
    stages = histories(DATA / "generic.ll", tmp_path, "-global-isel")["f"].selection
    generic = [f for f in (Loader().parse(x.version) for x in stages) if f.generic]
    assert {"s1", "s128", "p1", "<2 x s16>", "<2 x p1>"} < set(generic[0].types.values())
    assert {"vgpr", "sgpr", "vcc"} < set(generic[-1].classes.values())
    for function in generic:
        text = format_function(function)
        assert parse_text(text)[0].types == function.types
        command = [llc22, "-mcpu=gfx900", "-x", "mir", "-run-pass=none", "-o", "-"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        again = parse_text(done.stdout)[0]
        assert sorted(again.types.values()) == sorted(function.types.values())


@pytest.mark.parametrize(
    ("release", "flags"),
    [(22, "-O0"), (22, "-O3 -global-isel"), (15, "-O1"), (17, "-O2 -global-isel"), (19, "-O2")],
)
def test_each_level_begins_where_the_one_before_ends(release, flags, tmp_path):
    found = histories(DATA / "module.ll", tmp_path, *flags.split(), release=release)
    assert set(found) == {"kernel", "callee"}
    for name, history in found.items():
        last, selected = (Loader().parse(x.version) for x in (history.ir[-1], history.selection[0]))
        assert (last.name, last.ir.body) == (name, selected.ir.body)
        assert history.selection[-1].version.text == history.stages[0].version.text
        assert "argumentInfo" in history.selection[-1].version.facts.info
        assert all(stage.pass_name and not stage.earlier_passes for stage in history.ir[1:])
    passes = [stage.pass_name for stage in found["kernel"].ir]
    assert passes[-3:] == ["structurizecfg", "amdgpu-annotate-uniform", "si-annotate-control-flow"]


def test_a_stage_has_the_module_as_it_was_then(tmp_path):
    stages = histories(DATA / "module.ll", tmp_path)["kernel"].ir
    at = [stage.pass_name for stage in stages].index("amdgpu-lower-module-lds")
    before, after = (Loader().parse(stage.version).ir for stage in stages[at - 1 : at + 1])
    assert "@count" in before.module.variables and "@count" not in after.module.variables
    assert "absolute_symbol" in after.module.variables["@llvm.amdgcn.kernel.kernel.lds"].metadata
    assert "amdgpu-lds-size" in after.attributes.keys() - before.attributes.keys()
