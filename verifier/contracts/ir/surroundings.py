"""The inputs that the two versions of a pair share, when one or both come from IR."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

from verifier import terms as t
from verifier.contracts import entry, frames
from verifier.contracts.ir import addresses, inputs, lds, parameters
from verifier.contracts.ir.allocas import as_cells
from verifier.contracts.stack.descriptors import expected_descriptors
from verifier.contracts.stack.frame_pair import IN_BOUNDS, START, FramePair
from verifier.contracts.stack.unplaced import unplaced_layouts
from verifier.errors import Undecided
from verifier.ir.module import IrFunction
from verifier.isa import calls, float_mode
from verifier.isa.memory import fences
from verifier.lift.ir.scope import Surroundings
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.lift.mir.stack.survey import live_in
from verifier.mir.model import Function, Symbol
from verifier.program.location import MODE, Location
from verifier.program.program import Stack
from verifier.results import Options
from verifier.target import abi
from verifier.target.registers import units
from verifier.target.subtarget import Target
from verifier.terms import Term

_GAP = 0x1230  # between objects in a concrete run
Initial = Callable[[Location], Term]


class Setting(NamedTuple):
    around: tuple[Surroundings, Surroundings]  # of BEFORE and of AFTER
    stack: Stack
    initial: Initial
    assumptions: tuple[str, ...]


def source_of(function: Function) -> IrFunction:
    if function.ir is None or not function.ir.defined:
        raise Undecided("the input lacks the function's IR, which says what its arguments are")
    return function.ir


def of_ir(
    before: Function, after: Function, target: Target, options: Options, laid_out: bool
) -> Setting:
    old, new = source_of(before), source_of(after)
    given, constants = inputs.inputs_of(old, target)
    pair = FramePair(before, after, target, options)
    layout = Layout(owns_all=pair.entry)
    _require_room(_allocas(old), _allocas(new))
    places = [_place(pair, layout, x, _alloca_names(x)) for x in (new, old)][::-1]
    places[0] |= {x: t.const(y) for x, y in lds.places(old, new).items()} if laid_out else {}
    sides, one_wave = [], inputs.most_items(old) <= target.wave_size
    for ir, allocas in zip((old, new), places, strict=True):
        own = given
        if ir is new:  # what it opts out of is its own claim
            own = {
                x: y._replace(poison=inputs.poison_in(new, x, y.limbs)) for x, y in given.items()
            }
        if inputs.is_kernel(old):
            arguments = parameters.of_kernel(ir, given[inputs.KERNARG].limbs)
        else:
            arguments = parameters.of_function(old, ir, target)
        sides.append(
            Surroundings(
                own,
                arguments,
                _addresses((new, ir), allocas, False),
                constants,
                one_wave=one_wave,
                cells=as_cells(old, _vanished(old, new)) if ir is old else {},
            )
        )
    stack = frames.stack_of(pair, layout, {})
    initial = _initial(before, before, target, options, {})
    return Setting((sides[0], sides[1]), stack, initial, (IN_BOUNDS,) * bool(layout.objects))


def of_selection(before: Function, after: Function, target: Target, options: Options) -> Setting:
    """BEFORE is IR or generic MIR. All stages of selection have the IR that it began with."""
    ir = source_of(before)
    given, constants = inputs.inputs_of(ir, target)
    pair = FramePair(after if before.form == "ir" else before, after, target, options)
    layout = unplaced_layouts(pair)[0]
    layout.slots.clear()
    objects = [f"%stack.{n}" for n, _ in enumerate(addresses.static_allocas(ir))]
    allocas = _place(pair, layout, ir, objects)
    made = {name: (x.size or 0, x.align) for name, x in after.frame.objects.items()}
    _require_room(dict(zip(objects, _allocas(ir).values(), strict=True)), made)
    descriptors = expected_descriptors(pair)
    registers = inputs.in_registers(ir, given, after.info.get("argumentInfo"), target)
    if inputs.is_kernel(ir):
        held = parameters.preloaded(ir, after, target)
        arguments = parameters.of_kernel(ir, given[inputs.KERNARG].limbs, tuple(held.values()))
        registers |= held
    else:
        arguments, passed = parameters.as_passed(ir, after, pair.incoming, target)
        registers |= passed
    registers |= pair.registers[0] | pair.registers[1]
    initial = _initial(before, after, target, options, registers)
    known = registers.keys() | _read_at_entry(before)
    unexplained = frozenset(live_in(after) & _read_at_entry(after) - known)
    has_barrier = any(re.search(r"S_BARRIER|s\.barrier", x.text) for x in after.instructions())
    # A flat access does not go by a fetched aperture, so no IR pass may lie between the two.
    selects_this = after.ir is None or after.ir.body == ir.body
    around = Surroundings(
        given,
        arguments,
        _addresses((ir,), allocas, True),
        constants,
        descriptors.get(4, ()),
        inputs.most_items(ir) <= target.wave_size and not has_barrier,
        True,
        _scopes(ir, after),
        _tail_calls(after),
        unexplained,
        inputs.apertures(ir, given, target) if selects_this else {},
    )
    stack = frames.stack_of(pair, layout, descriptors)
    return Setting((around, around), stack, initial, tuple(dict.fromkeys(pair.assumptions)))


def _read_at_entry(function: Function) -> set[str]:
    """Selection copies each input there, before it writes any physical register."""
    read, written = set[str](), set[str]()
    for instruction in function.blocks[0].instructions if function.blocks else ():
        for reg in sorted(instruction.registers(), key=lambda x: x.is_def):
            own = () if reg.virtual else units(reg.name)
            (written if reg.is_def else read).update(x for x in own if x not in written)
    return read


def _initial(
    before: Function, after: Function, target: Target, options: Options, given: Mapping[str, Term]
) -> Initial:
    rest = entry.initial_values(after, after, target, options)[1]
    mode = t.const(float_mode.encode(abi.float_mode(before, target)), float_mode.WIDTH)
    known = {**given, MODE.name: t.insert(t.var(MODE.name), 0, mode)}
    return replace(rest, fixed=tuple({**dict(rest.fixed), **known}.items()))


def _addresses(
    versions: tuple[IrFunction, ...], allocas: Mapping[str, Term], selecting: bool
) -> Callable[[str], Term]:
    """A variable lies where the first version that has it puts it."""

    def address_of(name: str) -> Term:
        if name[0] == "@" and name not in allocas:
            ir = next((x for x in versions if name in x.module.variables), versions[-1])
            return addresses.global_address(ir, name, selecting)
        if name not in allocas:
            raise Undecided("an alloca that is not static is not modelled")
        return allocas[name]

    return address_of


def _alloca_names(ir: IrFunction) -> list[str]:
    """One without a name goes by its type, and by its number among those that have that type."""
    names: list[str] = []
    for alloca, size, _ in addresses.static_allocas(ir):
        name = alloca.name or ""
        if name[1:].isdecimal():
            name = f"an alloca of {size} bytes"
            name += f", number {sum(x.startswith(name) for x in names)}"
        names.append(name)
    return names


def _allocas(ir: IrFunction) -> dict[str, tuple[int, int]]:
    return dict(zip(_alloca_names(ir), (x[1:] for x in addresses.static_allocas(ir)), strict=True))


def _require_room(
    before: Mapping[str, tuple[int, int]], after: Mapping[str, tuple[int, int]]
) -> None:
    """Each object with its size and alignment."""
    for name in before.keys() & after.keys():
        if any(new < old for old, new in zip(before[name], after[name], strict=True)):
            raise Undecided(f"{name} is smaller or less aligned in AFTER")


def _vanished(before: IrFunction, after: IrFunction) -> set[str]:
    kept, allocas = _alloca_names(after), addresses.static_allocas(before)
    pairs = zip(_alloca_names(before), allocas, strict=True)
    gone = {x.name or "" for name, (x, _, _) in pairs if name not in kept}
    return set() if renames_allocas(before, after) else gone


def renames_allocas(before: IrFunction, after: IrFunction) -> bool:
    old, new = (set(_alloca_names(x)) for x in (before, after))
    return bool(old - new and new - old)


def renumbers_allocas(before: IrFunction, after: IrFunction) -> bool:
    """Of several without a name and of one size, some are gone, and nothing says which."""
    old, new = (set(_alloca_names(x)) for x in (before, after))
    sizes = [{x.partition(",")[0] for x in each if x[0] != "%"} for each in (old ^ new, old & new)]
    return bool(sizes[0] & sizes[1])


def _place(pair: FramePair, layout: Layout, ir: IrFunction, names: list[str]) -> dict[str, Term]:
    """The address of each alloca. One that the frame lacks is added to it."""
    found = {}
    for name, (alloca, size, align) in zip(names, addresses.static_allocas(ir), strict=True):
        if name not in layout.objects:
            sample = START + pair.arguments + sum(x.size + _GAP for x in layout.objects.values())
            base, root = pair.variable(f"the address of {name}", align, sample + 8 * _GAP)
            layout.objects[name], layout.own[base], layout.roots[root] = (
                Placed(base, 0, size),
                0,
                name,
            )
        if layout.objects[name].size < size:
            raise Undecided(f"{name} has another size in the two versions")
        found[alloca.name or ""] = layout.address(name)
    return found


def _scopes(ir: IrFunction, machine: Function) -> dict[str, int]:
    """LLVM numbers the scopes as it meets them, and MIR shows only the numbers.

    Each name is given the number that its first fence has, if no other name has that one. They
    must rise in the order in which the function names them.
    """
    names = [x.scope or "" for x in ir.code.instructions() if x.opcode == "fence"]
    found = (x for x in machine.instructions() if x.opcode in (fences.FENCE, "G_FENCE"))
    scopes = {"singlethread": 0, "": 1}
    for name, number in zip(names, (fences.immediates(x)[1] for x in found), strict=False):
        if name not in scopes and number not in scopes.values():
            scopes[name] = number
    if list(scopes.values()) != sorted(scopes.values()):
        raise Undecided("which number each syncscope has is not known")
    return scopes


def _tail_calls(machine: Function) -> frozenset[str]:
    jumps = (x.operands[1] for x in machine.instructions() if x.opcode in calls.TAIL_CALLS)
    return frozenset(x.text if isinstance(x, Symbol) else "" for x in jumps)
