"""Our interpreter on llc's stages, against lli on the IR that they were compiled from."""

from __future__ import annotations

import struct
import subprocess
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

from bench.evidence.access_ir import FORMS, AccessBody
from bench.evidence.atomics import LoneMachine
from bench.evidence.compiled import Stages, compile_early_steps, compile_stages
from bench.evidence.memory_ir import ON_THE_HOST, MemoryBody
from bench.evidence.opcodes import is_exact_access
from bench.evidence.pcode.operands import draw
from bench.evidence.random_ir import GPU, HOST, OUT_BYTES, TABLE_BYTES, Body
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
# A target of each kind that has memory opcodes of its own.
_ALL = (
    ("gfx803", None), ("gfx900", None), ("gfx950", None), ("gfx1030", None),
    ("gfx1100", "+real-true16"), ("gfx1200", "-real-true16"), ("gfx1250", None),
)  # fmt: skip
_WIDE_STACK = ("gfx900", "+max-private-element-size-16")
_CHOSEN = {
    "into-lds": _ALL[1:4],
    "into-lds-wide": _ALL[2:3],
    "flat-scalar-base": (_ALL[-1], ("gfx1250", "+real-true16")),
    "private": (*_ALL, _WIDE_STACK),
    "private-constant": (*_ALL, _WIDE_STACK),
    "scalar": (*_ALL, ("gfx801", "+xnack")),
    "scalar-buffer": (*_ALL, ("gfx801", "+xnack")),
    "scalar-narrow": _ALL[-2:],
    "scalar-buffer-narrow": _ALL[-2:],
}
FORM_TARGETS = {form: _CHOSEN.get(form, _ALL) for form in FORMS}
_GLOBAL_ISEL = ("-global-isel",)
_MOST_TRIES = 4  # stages at which to try to run an opcode
_UNMERGED = ("-disable-promote-alloca-to-vector", "-amdgpu-load-store-vectorizer=0")
_SETTINGS = ((), (), ("-disable-promote-alloca-to-vector",), ("-O0",))
# An alloca in LDS is indexed by the size of the workgroup, which the wave does not give.
_NO_DISPATCH_PACKET = "-disable-promote-alloca-to-lds"
_TABLE, _OUT = 0x1_0000_4000, 0x2_FFFF_F000  # lanes of the output cross a multiple of 2**32
_APERTURE_ARGUMENTS = 192
_LDS_BYTES = 20_000
_LDS = f"@lds = internal addrspace(3) global [{_LDS_BYTES} x i8] poison, align 16\n"
_PARAMETERS = "ptr addrspace(1) noalias %table, ptr addrspace(1) noalias %out, i32 %u0, i32 %u1"
_MAIN = """
@out = global [{room} x i8] zeroinitializer, align 16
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


class _Setup(NamedTuple):
    mcpu: str
    mattr: str | None
    extra: tuple[str, ...]  # arguments of llc


@dataclass
class Outcome:
    """What the stages of one compilation showed."""

    label: str
    stages: int = 0  # that gave every word as lli did
    opcodes: set[str] = field(default_factory=set)  # that ran in those, with some lane active
    emitted: set[str] = field(default_factory=set)  # the exact accesses, in any stage
    skipped: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)


class Subject:
    """One function with its inputs, as a kernel or as a function that is called."""

    def __init__(self, seed: int, body: Body | AccessBody) -> None:
        self.seed, self.body = seed, body
        random = Random(f"inputs {seed}")
        self.kernel = "local" in self.body.spaces or random.random() < 0.6
        self.table = [draw(random, 32) for _ in range(TABLE_BYTES // 4)]
        self.uniform = [draw(random, 32), random.getrandbits(32)]
        self.exec = random.getrandbits(64) | random.choice((1, 1 << 31, -1))

    def gpu_text(self) -> str:
        body = self.body.text.replace("PRIVATE", "addrspace(5)").replace(GPU, "")
        if not self.kernel:
            return f"define void @f({_PARAMETERS}, i32 %id) {{\n{body}\n}}\n"
        body = body.replace("entry:", "entry:\n%id = call i32 @llvm.amdgcn.workitem.id.x()")
        return f"{_LDS}define amdgpu_kernel void @f({_PARAMETERS}) {{\n{body}\n}}\n"

    def host_text(self) -> str:
        body = self.body.text.replace("PRIVATE", "addrspace(0)").replace(HOST, "")
        for cast, plain in ON_THE_HOST.items():
            body = body.replace(cast, plain)
        words = ", ".join(f"i32 {word}" for word in self.table)
        table = f"@table = addrspace(1) constant [{len(self.table)} x i32] [{words}], align 16\n"
        function = f"define void @f({_PARAMETERS}, i32 %id) {{\n{body}\n}}\n"
        sizes = {"size": 64 * OUT_BYTES, "room": 65 * OUT_BYTES}
        return _LDS + table + function + _MAIN.format(*self.uniform, **sizes)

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
        names = [f"%{x}, word {n}" for x in ("table", "out") for n in (0, 1)] + ["%u0", "%u1"]
        entries |= {Variable(f"argument {x}"): y for x, y in zip(names, arguments, strict=True)}
        entries |= dict.fromkeys(map(Variable, ("argument %id", "work-item id x")), ids)
        return Wave(size, self.exec & (1 << size) - 1, entries, self.seed)


def check_seed(
    llc: Llc, lli: str, seed: int, targets: int, stages: int, scratch: Path, memory: bool = False
) -> Iterator[Outcome]:
    """One function on some targets, which take turns, at the first, the last and other stages."""
    subject, random = Subject(seed, MemoryBody(seed) if memory else Body(seed)), Random(seed)
    expected = subject.by_lli(lli)
    (path := scratch / f"{seed}.ll").write_text(subject.gpu_text())

    def some(history: Stages, _: Outcome) -> list[int]:
        last = len(history) - 1
        return sorted({0, last, *random.sample(range(1, last), min(stages, last) - 2)})

    for turn in range(seed * targets, (seed + 1) * targets):
        setup = _Setup(*TARGETS[turn % len(TARGETS)], random.choice(_SETTINGS))
        yield _check(llc, path, setup, subject, expected, some)


def check_source(
    llc: Llc, lli: str, seed: int, targets: int, scratch: Path, memory: bool = False
) -> Iterator[Outcome]:
    """The IR before each IR pass, and every stage of one selector or the other."""
    subject = Subject(seed, MemoryBody(seed) if memory else Body(seed))
    expected = subject.by_lli(lli)
    (path := scratch / f"{seed}.ll").write_text(subject.gpu_text())
    for turn in range(seed * targets, (seed + 1) * targets):
        mcpu, mattr = TARGETS[turn % len(TARGETS)]
        extra = _GLOBAL_ISEL if (turn + turn // len(TARGETS)) % 2 else ()
        outcome = Outcome(" ".join(filter(None, (path.name, mcpu, mattr, *extra))))
        try:
            steps = compile_early_steps(llc, path, mcpu, mattr, (*extra, _NO_DISPATCH_PACKET))
        except InputError as error:
            steps = []
            outcome.skipped.append(f"llc failed: {error.cause}")
        for name, before, after in steps:
            target = target_for(after, mcpu, mattr, llc.version)
            with TermContext(target.wave_size).active():
                try:
                    pair = prepare(before, after, target, Options(pass_name=name))
                    _compare(_run(pair, pair.before, subject), expected, f"before {name}", outcome)
                except Undecided as cause:
                    outcome.skipped.append(f"before {name}: {cause}")
        yield outcome


def check_form(
    llc: Llc, lli: str, form: str, targets: Iterable[tuple[str, str | None]], scratch: Path
) -> Iterator[Outcome]:
    """One addressing form, at the last stage and at each that has an access which has not run."""
    subject = Subject(0, AccessBody(form))
    expected = subject.by_lli(lli)
    (path := scratch / f"{form}.ll").write_text(subject.gpu_text())
    extra = ("-O0",) if form.startswith("spills") else _UNMERGED
    for mcpu, mattr in targets:
        yield _check(llc, path, _Setup(mcpu, mattr, extra), subject, expected, _with_new_accesses)


def _with_new_accesses(history: Stages, outcome: Outcome) -> Iterator[int]:
    tries: Counter[str] = Counter()
    for index, (_, function) in enumerate(history):
        new = {x.opcode for x in function.instructions()} & outcome.emitted
        new = {opcode for opcode in new - outcome.opcodes if tries[opcode] < _MOST_TRIES}
        if new or index == len(history) - 1:
            tries.update(new)
            yield index


def _check(
    llc: Llc,
    path: Path,
    setup: _Setup,
    subject: Subject,
    expected: tuple[int, ...],
    chosen: Callable[[Stages, Outcome], Iterable[int]],
) -> Outcome:
    mcpu, mattr, extra = setup
    outcome = Outcome(" ".join(filter(None, (path.name, mcpu, mattr, *extra))))
    try:
        (history,) = compile_stages(llc, path, mcpu, mattr, (*extra, _NO_DISPATCH_PACKET))
    except InputError as error:
        outcome.skipped.append(f"llc failed: {error.cause}")
        return outcome
    target = target_for(history[0][1], mcpu, mattr, llc.version)
    names = {x.opcode for _, function in history for x in function.instructions()}
    outcome.emitted = {name for name in names if is_exact_access(name, target)}
    with TermContext(target.wave_size).active():
        for index in chosen(history, outcome):
            (_, before), (name, after) = history[max(index, 1) - 1 :][:2]
            try:
                pair = prepare(before, after, target, Options(pass_name=name))
                program = pair.after if index else pair.before
                _compare(_run(pair, program, subject), expected, history[index][0], outcome)
            except Undecided as cause:
                outcome.skipped.append(f"{history[index][0]}: {cause}")
    return outcome


def _run(pair: Pair, program: Program, subject: Subject) -> Run:
    """As a BEFORE, or else as an AFTER, which takes whatever bits stand in for undefined ones.

    The interpreter may hold too many bits undefined. So it does with the sign of a NaN within llc's
    division of halves, which the last instruction discards.
    """
    for strict in (True, False):
        inputs = Inputs(subject.wave(program.wave_size), None, pair.before.stack.placement)
        machine = LoneMachine(program, inputs, ConcreteFrame(pair, inputs), strict, {})
        run = machine.execute(Limits(400_000), trace=True)
        if not run.why.endswith("is undefined"):
            break
    return run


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
