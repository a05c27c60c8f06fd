"""Writes the files beside this one, with the release that is on PYTHONPATH.

    PYTHONPATH=RELEASE python tests/released/record.py RELEASE tests/released/0.1.0

It needs llc-22, and LLVM 22's headers for `tables`. The files are never edited or written again.
"""

import gzip
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parent))
from interface import DOCUMENTS, api, commands, key_paths

CASES = [
    "hard/one-input",
    "hard/late-round",
    "hard/nested-hoist",
    "founding/scc-select-shared-compare",
    "founding/exec-copy-clobbers-callee-saved",
    "found/frame-index-plus-zero-loses-base",
    "found/dpp-mul24-identity",
    "found/saveexec-andn2-swapped",
    "wave/whole-wave-prologue-inverts-exec",
    "wave/m0-init-merged-across-call",
    "data/fold-clamp-ignores-neg",
]
START = """\
bb.0:
  liveins: $vgpr0, $vgpr1, $vgpr2_vgpr3, $sgpr4_sgpr5
  %a:vgpr_32 = COPY $vgpr0
  %b:vgpr_32 = COPY $vgpr1
  %p:vreg_64 = COPY $vgpr2_vgpr3
  %f:sreg_64 = COPY $sgpr4_sgpr5
"""
LOAD = "%x:vgpr_32 = GLOBAL_LOAD_DWORD %p, 0, 0, implicit $exec :: (load (s32), addrspace 1)"
STORE = "GLOBAL_STORE_DWORD %p, %a, {}, 0, implicit $exec :: (store (s32), addrspace 1)"
LDS = "%x:vgpr_32 = DS_READ_B32_gfx9 %a, {}, 0, implicit $exec :: (load (s32), addrspace 3)"
ATOMIC = (
    "%x:vgpr_32 = GLOBAL_ATOMIC_ADD_RTN %p, %a, 0, 1, implicit $exec"
    " :: (load store monotonic (s32), addrspace 1)"
)
CALL = "$sgpr30_sgpr31 = SI_CALL %f, 0, csr_amdgpu, implicit-def $vgpr0\n  %x:vgpr_32 = COPY $vgpr0"
USE = "\n  %y:vgpr_32 = V_{}_B32_e32 %x, %b, implicit $exec\n  S_ENDPGM 0, implicit %y"
END = "\n  S_ENDPGM 0, implicit %x"
SUM = "%x:vgpr_32 = V_{}_U32_e32 {}, implicit $exec" + END
PAIRS = {
    "value": (SUM.format("ADD", "%a, %b"), SUM.format("SUB", "%a, %b")),
    "load-past-store": (f"{LOAD}\n  {STORE.format(0)}{END}", f"{STORE.format(0)}\n  {LOAD}{END}"),
    "store-offset": (f"{STORE.format(0)}\n  S_ENDPGM 0", f"{STORE.format(4)}\n  S_ENDPGM 0"),
    "loaded-word": (LOAD + USE.format("XOR"), LOAD + USE.format("OR")),
    "load-past-barrier": (
        f"S_BARRIER\n  {LDS.format(0)}{END}",
        f"{LDS.format(0)}\n  S_BARRIER{END}",
    ),
    "lds": (LDS.format(0) + END, LDS.format(4) + END),
    "atomic-result": (ATOMIC + USE.format("XOR"), ATOMIC + USE.format("OR")),
    "call-result": (CALL + USE.format("XOR"), CALL + USE.format("OR")),
}
KERNEL = """\
define amdgpu_kernel void @flip(ptr addrspace(1) %p) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %y = xor i32 %x, 12345
  store i32 %y, ptr addrspace(1) %at
  ret void
}
"""
LIT = "# RUN: llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=si-shrink-instructions %s -o -\n"
OPCODES = ("COPY", "S_ENDPGM", "V_ADD_U32_e32", "V_SUB_U32_e32")


def waveproof(work, *words):
    command = [sys.executable, "-m", "verifier", *words]
    return subprocess.run(command, cwd=work, capture_output=True, text=True).stdout


def write_case(folder, before, after, settings=""):
    folder.mkdir(parents=True)
    (folder / "before.mir").write_text(f"{START}  {before}\n")
    (folder / "after.mir").write_text(f"{START}  {after}\n")
    (folder / "case.toml").write_text(f'mcpu = "gfx900"\n{settings}')


def write_inputs(folder):
    """What the baseline and the JSON documents are of."""
    original, wrong = PAIRS["value"]
    write_case(folder / "right", original, SUM.format("ADD", "%b, %a"), 'expect = "proved"\n')
    write_case(folder / "wrong", original, wrong)
    write_case(folder / "illegal", original, SUM.format("ADD", "%a, 1"))
    write_case(folder / "unreadable", original, wrong, "not toml\n")
    body = f"{START}  %x:vgpr_32 = V_AND_B32_e64 %a, %b, implicit $exec{END}".replace("\n", "\n  ")
    yaml = f"---\nname: f\ntracksRegLiveness: true\nbody: |\n  {body}\n...\n"
    (folder / "shrink.mir").write_text(f"{LIT}# RUN: opt %s\n{yaml}")


def planted_log(work):
    (work / "flip.ll").write_text(KERNEL)
    flags = ["-print-changed=quiet", "-print-isel-input", "-print-module-scope", "-o", "-"]
    command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", *flags, "flip.ll"]
    log = subprocess.run(command, cwd=work, capture_output=True, text=True).stderr
    for name in ("si-fold-operands", "postrapseudos", "si-insert-waitcnts"):
        earlier, heading, later = log.partition(f"({name})")
        yield earlier + heading + later.replace("12345", "12344")


def write_dumps(release, work, out):
    for name in CASES:
        shutil.copytree(release / "corpus" / name, work / "pairs" / Path(name).name)
    for name, pair in PAIRS.items():
        write_case(work / "pairs" / name, *pair)
    runs = {case.name: ("batch", f"pairs/{case.name}") for case in (work / "pairs").iterdir()}
    for number, log in enumerate(planted_log(work)):
        (work / f"{number}.log").write_text(log)
        runs[f"log-{number}"] = ("passes", f"{number}.log")
    (out / "dumps").mkdir()
    for name, words in runs.items():
        waveproof(work, *words, "--no-cache", "--timeout=60", "--dump", f"dumps/{name}")
        for dump in sorted((work / "dumps" / name).iterdir())[:1]:
            shutil.copy(dump, out / "dumps" / f"{name}.json")


def write_tables(work, out):
    """Whole lines are dropped, of opcodes that the inputs do not use. None is changed."""
    waveproof(work, "tables", "/usr/lib/llvm-22", "--out", "tables.gz")
    lines = gzip.decompress((work / "tables.gz").read_bytes()).decode().splitlines()
    rows = dict(line.split("\t") for line in lines)
    kept = {f"opcode {name}" for name in OPCODES}
    kept |= {f"shape {json.loads(rows[key])[0]}" for key in kept}
    keys = [key for key in rows if key in kept or not key.startswith(("opcode ", "shape "))]
    text = "".join(f"{key}\t{rows[key]}\n" for key in keys)
    (out / "tables.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def record(release, work, out):
    out.mkdir()
    write_inputs(out / "inputs")
    shutil.copytree(out / "inputs", work / "inputs")
    write_dumps(release, work, out)
    write_tables(work, out)
    waveproof(work, "passes", "0.log", "--pass=si-fold-operands", "--keep", "cases/kept")
    waveproof(work, "batch", "inputs/illegal", "--keep", "cases/kept")
    pair = (f"pairs/sdwa/{side}.mir" for side in ("before", "after"))
    shutil.copytree(release / "corpus/found/sdwa-bfe-width-32", work / "pairs/sdwa")
    options = ("--mcpu=gfx900", "--pass=si-peephole-sdwa", "--out", "cases/reduced")
    waveproof(work, "reduce", *pair, *options)
    for path in (work / "cases/reduced").iterdir():  # llc names its input's temporary folder
        path.write_text(re.sub(r"(?:/[\w.-]+)+/input\.mir", "input.mir", path.read_text()))
    shutil.copytree(work / "cases", out / "cases")
    for folder in (work, out):
        (folder / "baseline.json").write_text(waveproof(work, "batch", "inputs", "--json"))
    keys = {
        name: sorted(key_paths(json.loads(waveproof(work, *words.split(), "--json"))))
        for name, words in DOCUMENTS.items()
    }
    found = {"commands": commands(), "api": api(), "json": keys}
    (out / "interface.json").write_text(json.dumps(found, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record(Path(sys.argv[1]).resolve(), Path(scratch), Path(sys.argv[2]).resolve())
