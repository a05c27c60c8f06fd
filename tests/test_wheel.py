"""The built wheel works from another folder, rules and tables included."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_wheel_stands_alone(tmp_path, samples):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert "waveproof = verifier.cli:main" in next(site.glob("*/entry_points.txt")).read_text()

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True).stdout

    where = "from verifier.legality.engine import rules_folder; print(rules_folder())"
    assert Path(python("-c", where).decode().strip()) == site.resolve() / "verifier" / "rules"
    two_scalars = "V_ADD_U32_e64 undef $sgpr0, undef $sgpr1, 0"
    cases = {"illegal": two_scalars, "proved": samples.RIGHT, "refuted": samples.WRONG}
    folders = [samples.case(name, instruction) for name, instruction in cases.items()]
    results = json.loads(python("-m", "verifier", "batch", *folders, "--json"))["results"]
    assert [result["verdict"] for result in results] == list(cases)
