"""Runs of neighbouring accesses, for the pass that merges them."""

from __future__ import annotations

from verifier.hunt import basics, constants
from verifier.hunt.builder import FunctionBuilder, Value
from verifier.hunt.emit import Given, choose, op

_WIDTHS = {1: "DWORD", 2: "DWORDX2", 3: "DWORDX3", 4: "DWORDX4", 8: "DWORDX8"}


def _access(b: FunctionBuilder, name: str, size: int, space: int, given: dict[str, Given]) -> None:
    verb = "store" if "STORE" in name or "WRITE" in name else "load"
    marks = "dereferenceable invariant " * name.startswith("S_BUFFER") + "volatile " * b.chance(
        0.03
    )
    tail = f" :: ({marks}{verb} (s{8 * size}), align {b.one(4, 4, 16)}, addrspace {space})"
    op(b, name, given, tail=tail)


def _run(b: FunctionBuilder, widths: tuple[int, ...], start: int) -> list[tuple[int, int]]:
    """Offsets in bytes and widths in words: adjacent as a rule, in any order."""
    found = []
    for _ in range(b.one(2, 2, 3, 4)):
        width = b.one(*widths)
        found.append((start, width))
        start += 4 * width + b.one(0, 0, 0, 0, 0, 0, 4, -4)
    if b.chance(0.4):
        b.random.shuffle(found)
    return found


def lds(b: FunctionBuilder) -> None:
    address, writes = b.input("vgpr"), b.chance(0.5)
    size, stride = b.one(4, 4, 8), b.one(1, 1, 1, 3, 64, 128, 255, 256)
    start = size * b.one(0, 1, 64, 250, 256, 1024, b.random.randrange(4000)) + b.one(*[0] * 9, 4)
    for step in b.random.sample(range(4), b.one(2, 2, 3)):
        verb = "WRITE" if writes != b.chance(0.15) else "READ"
        name = f"DS_{verb}_B{8 * size}{'_gfx9' * (b.target.generation >= 9)}"
        _access(b, name, size, 3, {"addr": address, "offset": start + step * stride * size})
        b.noise()


def flat(b: FunctionBuilder) -> None:
    b.require(b.target.generation >= 9)
    scalar_base, stores = b.chance(0.3), b.chance(0.5)
    base: dict[str, Given] = {"vaddr": b.input("vgpr", 32 if scalar_base else 64)}
    if scalar_base:
        base["saddr"] = b.copy(b.input("sgpr", 64), kind="sgpr_64")
    segments = b.one(("GLOBAL",), ("GLOBAL",), ("FLAT",), ("FLAT", "GLOBAL"))
    for offset, width in _run(b, (1, 1, 1, 2, 3), b.one(0, 4, 100, 2000)):
        segment = "GLOBAL" if scalar_base else b.one(*segments)
        verb = "STORE" if stores != b.chance(0.15) else "LOAD"
        name = f"{segment}_{verb}_{_WIDTHS[width]}{'_SADDR' * scalar_base}"
        given = base | {"offset": offset, "cpol": int(b.chance(0.05))}
        _access(b, name, 4 * width, int(segment == "GLOBAL"), given)
        b.noise()


def buffer(b: FunctionBuilder) -> None:
    form, stores = b.one("OFFSET", "OFFEN", "IDXEN"), b.chance(0.5)
    base: dict[str, Given] = {"srsrc": b.input("sgpr", 128), "soffset": b.input("sgpr")}
    base["vaddr"] = b.input("vgpr")
    prefix = "_VBUFFER" * (b.target.generation >= 12)
    for offset, width in _run(b, (1, 1, 1, 2, 3), b.one(0, 4, 100, 4000)):
        verb = "STORE" if stores != b.chance(0.15) else "LOAD"
        given = base | {"offset": offset, "cpol": int(b.chance(0.05)), "swz": int(b.chance(0.05))}
        _access(b, f"BUFFER_{verb}_{_WIDTHS[width]}{prefix}_{form}", 4 * width, 8, given)
        b.noise()


def scalar_loads(b: FunctionBuilder) -> None:
    from_buffer, form = b.chance(0.5), b.one("IMM", "IMM", "SGPR_IMM")
    b.require(form == "IMM" or (b.target.generation >= 9 and from_buffer))
    base: dict[str, Given] = {"sbase": b.input("sgpr", 128 if from_buffer else 64)}
    base["soffset"] = b.input("sgpr")
    for offset, width in _run(b, b.one((1,), (2,), (1, 2), (4,)), b.one(0, 4, 16, 1000)):
        name = f"S_{'BUFFER_' * from_buffer}LOAD_{_WIDTHS[width]}_{form}"
        _access(b, name, 4 * width, 4, base | {"offset": offset})
        b.noise()


def images(b: FunctionBuilder) -> None:
    b.require(b.target.generation in (10, 11))
    base: dict[str, Given] = {"srsrc": b.input("sgpr", 256), "unorm": 1}
    base["vaddr"] = base["vaddr0"] = b.input("vgpr")
    for channels in b.random.sample((1, 2, 4, 8, 3, 12, 6), 2):
        status = {b.one("tfe", "lwe"): 1} if b.chance(0.15) else {}
        words = channels.bit_count() + len(status)
        name = f"IMAGE_LOAD_V{words}_V1_gfx{b.target.generation}"
        _access(b, name, 4 * words, 8, base | status | {"dmask": channels})
        b.noise()


def _plus(b: FunctionBuilder, base: Value, number: int) -> Value:
    low, high = (constants.signed(number >> shift, 32) for shift in (0, 32))
    first = op(
        b,
        "V_ADD_CO_U32_e64",
        src0=b.part(base, 32, 0),
        src1=basics.move(b, "sgpr", low),
        plain=True,
    )
    carry = b.values[-2]
    second = op(b, "V_ADDC_U32_e64", src0=b.part(base, 32, 1), src1=high, src2=carry, plain=True)
    b.read(b.values[-2])
    return basics.sequence(b, "vgpr", [first, second])


def far_offsets(b: FunctionBuilder) -> None:
    """Addresses that are one base plus large constants, which may share an anchor."""
    b.require(b.target.generation >= 9)
    base, start = b.input("vgpr", 64), b.one(0, 4096, -8192, 0x7FFFF000, 0xFFFFF000)
    name = choose(b, "GLOBAL_LOAD_DWORD GLOBAL_STORE_DWORD GLOBAL_LOAD_DWORDX2 FLAT_LOAD_DWORD")
    for step in b.random.sample(range(1, 6), b.one(2, 3)):
        given: dict[str, Given] = {"vaddr": _plus(b, base, start + step * b.one(1024, 2048))}
        given["offset"] = b.one(0, 0, 0, 0, 8)
        _access(b, name, 8 if "X2" in name else 4, int("GLOBAL" in name), given)


def initialise_m0(b: FunctionBuilder) -> None:
    """Before gfx9 each LDS access comes with its own write of M0."""
    b.require(b.target.generation < 9)
    for _ in range(b.one(1, 2, 2)):
        b.line(f"$m0 = S_MOV_B32 {b.one(-1, -1, -1, 0x1000)}")
        b.defined.add("$m0")
        given: dict[str, Given] = {"addr": b.input("vgpr"), "offset": 4 * b.random.randrange(64)}
        _access(b, b.one("DS_WRITE_B32", "DS_READ_B32"), 4, 3, given)
        b.defined.discard("$m0")
        b.attempt(basics.call if b.chance(0.4) else basics.vector)
