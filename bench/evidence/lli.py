"""Our interpreter on llc's stages, against lli on the IR that they were compiled from."""

from __future__ import annotations

import struct
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from bench.evidence.atomics import LoneMachine
from bench.evidence.compiled import compile_stages
from bench.evidence.memory_ir import ON_THE_HOST, MemoryBody
from bench.evidence.pcode.operands import draw
from bench.evidence.random_ir import LOCAL_BYTES, OUT_BYTES, TABLE_BYTES, Body
from verifier.contracts.prepare import prepare
from verifier.errors import InputError, Undecided
from verifier.interp.frame import ConcreteFrame
from verifier.interp.inputs import Inputs
from verifier.interp.machine import End, Limits, Run
from verifier.interp.wave import APERTURES, GLOBAL, LDS, SCRATCH, Variable, Wave, Word
from verifier.llvm.llc import Llc
from verifier.program.pair import Pair
from verifier.program.program import Program
from verifier.results import Options
from verifier.target.select import target_for
from verifier.terms.node import TermContext

# A processor of each family, and both wave sizes where there are two.
TARGETS = (
    ("gfx803", None), ("gfx900", None), ("gfx90a", None), ("gfx942", None), ("gfx950", None),
    ("gfx1030", None), ("gfx1030", "+wavefrontsize64"), ("gfx1100", None),
    ("gfx1151", "+wavefrontsize64"), ("gfx1200", None),
)  # fmt: skip
_SETTINGS = ((), (), ("-disable-promote-alloca-to-vector",), ("-O0",))
# An alloca in LDS is indexed by the size of the workgroup, which the wave does not give.
_NO_DISPATCH_PACKET = "-disable-promote-alloca-to-lds"
_TABLE, _OUT = 0x1_0000_4000, 0x2_FFFF_F000  # lanes of the output cross a multiple of 2**32
_APERTURE_ARGUMENTS = 192
_LDS = f"@lds = internal addrspace(3) global [{64 * LOCAL_BYTES} x i8] poison, align 8\n"
_PARAMETERS = "ptr addrspace(1) noalias %table, ptr addrspace(1) noalias %out, i32 %u0, i32 %u1"
_MAIN = """
@out = global [{size} x i8] zeroinitializer, align 16
declare i64 @write(i32, ptr, i64)
define i32 @main() {{
entry:
  br label %lane
lane:
  %id = phi i32 [0, %entry], [%next, %lane]
  %out = addrspacecast ptr @out to ptr addrspace(1)
  call void @f(ptr addrspace(1) @table, ptr addrspace(1) %out, i32 {0}, i32 {1}, i32 %id)
  %next = add i32 %id, 1
  %more = icmp ult i32 %next, 64
  br i1 %more, label %lane, label %done
done:
  call i64 @write(i32 1, ptr @out, i64 {size})
  ret i32 0
}}
"""


@dataclass
class Outcome:
    """What the stages of one compilation showed."""

    label: str
    stages: int = 0  # that gave every word as lli did
    opcodes: set[str] = field(default_factory=set)  # that ran in those, with some lane active
    skipped: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)


class Subject:
    """One random function with its inputs, as a kernel or as a function that is called."""

    def __init__(self, seed: int, memory: bool = False) -> None:
        self.seed = seed
        self.body = MemoryBody(seed) if memory else Body(seed)
        random = Random(f"inputs {seed}")
        self.kernel = "local" in self.body.spaces or random.random() < 0.6
        self.table = [draw(random, 32) for _ in range(TABLE_BYTES // 4)]
        self.uniform = [draw(random, 32), random.getrandbits(32)]
        self.exec = random.getrandbits(64) | random.choice((1, 1 << 31, -1))

    def gpu_text(self) -> str:
        body = self.body.text.replace("PRIVATE", "addrspace(5)")
        if not self.kernel:
            return f"define void @f({_PARAMETERS}, i32 %id) {{\n{body}\n}}\n"
        body = body.replace("entry:", "entry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()")
        return f"{_LDS}define amdgpu_kernel void @f({_PARAMETERS}) {{\n{body}\n}}\n"

    def host_text(self) -> str:
        body = self.body.text.replace("PRIVATE", "addrspace(0)")
        for cast, plain in ON_THE_HOST.items():
            body = body.replace(cast, plain)
        words = ", ".join(f"i32 {word}" for word in self.table)
        table = f"@table = addrspace(1) constant [{len(self.table)} x i32] [{words}], align 16\n"
        function = f"define void @f({_PARAMETERS}, i32 %id) {{\n{body}\n}}\n"
        return _LDS + table + function + _MAIN.format(*self.uniform, size=64 * OUT_BYTES)

    def by_lli(self, lli: str) -> tuple[int, ...]:
        text = self.host_text().encode()
        done = subprocess.run([lli, "-O0"], input=text, capture_output=True, timeout=120)
        if done.returncode:
            raise InputError(f"lli failed on seed {self.seed}: {done.stderr.decode()[:300]}")
        return struct.unpack(f"<{64 * OUT_BYTES // 4}I", done.stdout)

    def wave(self, size: int) -> Wave:
        """An input that a wave lacks is 0, so a kernel finds its arguments at address 0."""
        entries = {Word(GLOBAL, _TABLE + 4 * at, 0): word for at, word in enumerate(self.table)}
        arguments = [*divmod(_TABLE, 1 << 32)[::-1], *divmod(_OUT, 1 << 32)[::-1], *self.uniform]
        ids = {lane: lane for lane in range(size)}
        if self.kernel:
            entries |= {Word(GLOBAL, 4 * at, 0): word for at, word in enumerate(arguments)}
        # gfx8 finds the apertures among the implicit arguments, which follow a kernel's own.
        bases = (4 * len(arguments) if self.kernel else 0) + _APERTURE_ARGUMENTS
        entries |= {Word(GLOBAL, bases + at, 0): APERTURES[x] for at, x in ((0, SCRATCH), (4, LDS))}
        for number, value in enumerate([ids] if self.kernel else [*arguments, ids]):
            entries[Variable(f"$vgpr{number}")] = value
        return Wave(size, self.exec & (1 << size) - 1, entries, self.seed)


def check_seed(
    llc: Llc, lli: str, seed: int, targets: int, stages: int, scratch: Path, memory: bool = False
) -> Iterator[Outcome]:
    """One function on some targets, which take turns, at the first, the last and other stages."""
    subject, random = Subject(seed, memory), Random(seed)
    expected = subject.by_lli(lli)
    (path := scratch / f"{seed}.ll").write_text(subject.gpu_text())
    for turn in range(seed * targets, (seed + 1) * targets):
        (mcpu, mattr), extra = TARGETS[turn % len(TARGETS)], random.choice(_SETTINGS)
        outcome = Outcome(" ".join(filter(None, (f"seed {seed}", mcpu, mattr, *extra))))
        try:
            (history,) = compile_stages(llc, path, mcpu, mattr, (*extra, _NO_DISPATCH_PACKET))
        except InputError as error:
            outcome.skipped.append(f"llc failed: {error.cause}")
            yield outcome
            continue
        target = target_for(history[0][1], mcpu, mattr, llc.version)
        TermContext(target.wave_size).activate()
        last = len(history) - 1
        for index in sorted({0, last, *random.sample(range(1, last), min(stages, last) - 2)}):
            (_, before), (name, after) = history[max(index, 1) - 1 :][:2]
            try:
                pair = prepare(before, after, target, Options(pass_name=name))
                program = pair.after if index else pair.before
                _compare(_run(pair, program, subject), expected, history[index][0], outcome)
            except Undecided as cause:
                outcome.skipped.append(f"{history[index][0]}: {cause}")
        yield outcome


def _run(pair: Pair, program: Program, subject: Subject) -> Run:
    inputs = Inputs(subject.wave(program.wave_size), None, pair.before.stack.placement)
    machine = LoneMachine(program, inputs, ConcreteFrame(pair, inputs), True, {})
    return machine.execute(Limits(400_000), trace=True)


def _compare(run: Run, expected: tuple[int, ...], stage: str | None, outcome: Outcome) -> None:
    if run.steered:
        raise Undecided(f"the run depends on {run.steered[1]}")
    if run.astray:
        outcome.mismatches.append(f"{outcome.label}, {stage}: an access is taken to be invalid")
        return
    if run.end is not End.FINISHED:
        outcome.mismatches.append(f"{outcome.label}, {stage}: {run.end.name} {run.why}")
        return
    words = OUT_BYTES // 4
    for index in range(run.program.wave_size * words):
        lane, word = divmod(index, words)
        wanted = expected[index] if run.entry_exec >> lane & 1 else 0
        found = run.memory.settled((GLOBAL, _OUT + 4 * index, 0), run.memory.events)
        if found.opaque:
            raise Undecided(f"a result depends on {found.cause}")
        if found.bits != wanted:
            what = f"word {word} of lane {lane} is {found.bits:#x}, not {wanted:#x}"
            undefined = f" (undefined: {found.undefined:#x})" if found.undefined else ""
            outcome.mismatches.append(f"{outcome.label}, {stage}: {what}{undefined}")
            return
    outcome.stages += 1
    outcome.opcodes.update(x.step.instruction.opcode for x in run.trace if x.exec)
