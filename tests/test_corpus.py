"""Every case folder under corpus/ gets its verdict, and every counterexample replays."""

import shutil
import subprocess
from pathlib import Path

import pytest

from verifier.batch.cases import is_source_case, read_case

CORPUS = Path(__file__).parents[1] / "corpus"
CASES = sorted(path.parent for path in CORPUS.rglob("case.toml"))


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: str(folder.relative_to(CORPUS)))
def test_case(folder, waveproof, tmp_path):
    case = read_case(folder)
    assert case.mcpu and case.llvm and case.expect and case.why
    if is_source_case(folder) and not shutil.which(f"llc-{case.llvm}"):
        pytest.skip(f"needs llc-{case.llvm}")
    # A case that may stay undecided would use up any limit.
    limit = 3 if "unknown" in (case.expect, case.also) else 60
    ran = waveproof(
        "batch",
        folder,
        "-j0",
        "--no-cache",
        "--cross-check",
        f"--timeout={limit}",
        "--json",
        "--dump",
        tmp_path,
    )
    assert ran.status == 0, list(zip(ran.column("verdict"), ran.column("reason"), strict=True))
    dumps = sorted(tmp_path.glob("*.json"))
    assert len(dumps) == ran.column("verdict").count("refuted")
    assert [waveproof("replay", dump).status for dump in dumps] == [1] * len(dumps)


@pytest.mark.parametrize("source", sorted(CORPUS.glob("kernels/*.cl")), ids=lambda path: path.stem)
def test_kernel_compiles_for_the_targets_it_lists(source, llc22):
    ir = source.with_suffix(".ll")
    heading = ir.read_text().partition("\n")[0]
    assert heading == source.read_text().partition("\n")[0].replace("//", ";")
    assert "target-cpu" not in ir.read_text()
    targets = heading.split()[2:]
    for mcpu in {targets[0], targets[-1]}:
        subprocess.run([llc22, f"-mcpu={mcpu}", ir, "-o", "-"], check=True, capture_output=True)


@pytest.mark.parametrize(
    "source",
    [x for x in sorted(CORPUS.glob("found/*/source.ll")) if not is_source_case(x.parent)],
    ids=lambda path: path.parent.name,
)
def test_plain_ir_reaches_the_finding(source, llc22, waveproof):
    case = read_case(source.parent)
    options = ("--mcpu", case.mcpu, "--pass", case.pass_name, "--llc", llc22, "--timeout=60")
    assert case.expect in waveproof("passes", source, *options, "-j0", "--json").column("verdict")
