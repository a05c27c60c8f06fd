"""From an IR function to the steps of a wave that runs it, block by block of its schedule."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from verifier.errors import Undecided
from verifier.flow.cfg import Shape, structure_of
from verifier.ir.model import IrBody, IrInstruction, IrType, LocalRef, VectorType
from verifier.ir.types import bits_of
from verifier.lift.ir import arguments, calls, control, fast_math, instructions, limbs, vectors
from verifier.lift.ir.emitter import Computation, Note
from verifier.lift.ir.floats import format_of
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.schedule import Visit, schedule
from verifier.lift.ir.scope import IrScope
from verifier.lift.ir.values import Elements, Fixed, Held, leaves, width_of
from verifier.program.program import Step

Blocks = dict[int, tuple[Step, ...]]
Places = tuple[Held, ...]

_NO_FLAGS = frozenset[str]()
_ALIASING = (*vectors.INSTRUCTIONS, "call")  # their results may name their operands' locations


@lru_cache(maxsize=64)
def shape_of(body: IrBody) -> Shape:
    """Blocks go by their position. One more, the last, is where all lanes meet to leave."""
    numbers = {block.label: number for number, block in enumerate(body.blocks)}
    shape = []
    for number, block in enumerate(body.blocks):
        last = block.instructions[-1] if block.instructions else IrInstruction("nothing")
        if last.opcode not in ("br", "switch", "ret", "unreachable") or last.unread:
            raise Undecided(f"{block.label} ends in {last.opcode}, which is not modelled")
        if not numbers.keys() >= set(last.labels):
            raise Undecided(f"{block.label} branches to a block that is not there")
        shape.append((number, tuple([numbers[x] for x in last.labels] or [len(numbers)])))
    return (*shape, (len(numbers), ()))


def build(scope: IrScope, body: IrBody, ranks: tuple[float, ...] | None, first_line: int) -> Blocks:
    return _Builder(scope, body, first_line).run(ranks)


class _Builder:
    def __init__(self, scope: IrScope, body: IrBody, first_line: int) -> None:
        self.scope, self.first_line = scope, first_line
        self.body = body
        if not self.body.blocks:
            raise Undecided("the function has no body")
        self.shape = shape_of(self.body)
        self.cfg = structure_of(self.shape)
        self.exit = len(self.body.blocks)
        self.implied = fast_math.implied_by(scope.function.attributes)
        self.values: dict[str, Elements] = {}
        self.bits = control.mask_phis(self.body)
        self.escaping = self._escaping() if self.cfg.loops else set()
        self.incoming: dict[str, Places] = {}  # where the predecessors leave each phi's value
        self.returned: Elements | None = None
        # By block: the mask in which lanes wait for it, and whether several edges add to it.
        self.waiting: dict[int, tuple[Held, bool]] = {}
        self.again: dict[int, Held] = {}  # by header: the lanes that go round once more
        self.lanes: Held | None = None  # the mask that EXEC is known to equal
        self.blocks: Blocks = {}
        self.current = self.labels = 0

    def run(self, ranks: tuple[float, ...] | None) -> Blocks:
        scope = self.scope
        used = {x.name for y in self.body.instructions() for x in _locals(y)}
        for parameter, given in zip(
            scope.function.signature.parameters, scope.around.parameters, strict=True
        ):
            if parameter.name in used or "noundef" in parameter.attributes:
                self._start(Note("argument", parameter.name), 0, 0, parameter.name)
                self.values[parameter.name] = arguments.value_of(scope, parameter, given)
        self._region(schedule(self.shape, ranks))
        if self.exit not in self.cfg.successors:
            self._leave()
        self.blocks[self.current] = tuple(scope.steps)
        return self.blocks

    def _start(self, source: Note | IrInstruction, block: int, index: int, name: str) -> None:
        lines = self.body.blocks[min(block, self.exit - 1)].lines
        flags = source.flags | self.implied if isinstance(source, IrInstruction) else _NO_FLAGS
        self.scope.start(source, self.first_line + lines[index], f"%ir.{name[1:]}", flags)
        self.scope.keeps_lanes = name in self.escaping

    def _note(self, block: int, what: str) -> None:
        label = self.body.blocks[block].label if block < self.exit else "the exit"
        self._start(Note("br", f"({what} {label})"), block, 0, f"%({what} {label})")

    def _escaping(self) -> set[str]:
        """The values that are used outside the loop that defines them."""
        homes, found = {}, set()
        blocks = [(n, self.body.blocks[n]) for n in self.cfg.order if n != self.exit]
        numbers = {block.label: n for n, block in blocks}
        for number, block in blocks:
            homes.update({x.name: self.cfg.loop_of[number] for x in block.instructions})
        for number, block in reversed(blocks):
            for user in reversed(block.instructions):
                for index, operand in enumerate(user.operands):
                    home = homes.get(operand.name) if isinstance(operand, LocalRef) else None
                    place = numbers.get(user.labels[index]) if user.opcode == "phi" else number
                    if home is not None and isinstance(operand, LocalRef):
                        passed_on = user.name in found and user.opcode in _ALIASING
                        if passed_on or place not in self.cfg.loops[home].blocks:
                            found.add(operand.name)
        return found

    # The schedule

    def _label(self) -> int:
        self.labels += 1
        return self.labels

    def _begin(self, label: int) -> None:
        control.jump(self.scope, label)
        self.blocks[self.current], self.scope.steps = tuple(self.scope.steps), []
        self.current, self.lanes = label, None

    def _region(self, root: Visit) -> None:
        self._note(root.block, "the lanes at")
        self.lanes = self.scope.place(1)
        if root.below:
            control.set_mask(self.scope, self.lanes, True)
        pending: list[tuple[Visit, Held] | int] = [(root, self.lanes)]
        while pending:
            item = pending.pop()
            if isinstance(item, int):
                self._begin(item)
            else:
                pending += reversed(list(self._visit(*item)))

    def _visit(self, visit: Visit, lanes: Held) -> Iterator[tuple[Visit, Held] | int]:
        """Runs the node, and gives what comes after it: those below, and the label past them."""
        scope, block = self.scope, visit.block
        past = None if visit.every_lane else self._label()
        self._note(block, "the way into")
        if self.lanes is not lanes:
            control.enter(scope, lanes, past)
            self.lanes = lanes
        masks = [lanes if x.every_lane else self._mask(visit, x.block) for x in visit.below]
        if visit.body is not None:
            self._loop(visit.body)
        elif block == self.exit:
            self._leave()
        else:
            self._block(block)
        yield from zip(visit.below, masks, strict=True)
        yield from [past] if past is not None else ()

    def _mask(self, above: Visit, block: int) -> Held:
        self._note(block, "the lanes that wait for")
        inside = self.cfg.loops[block].blocks if block in self.cfg.loops else ()
        sources = [x for x in self.cfg.predecessors[block] if x not in inside]
        mask, adds = self.scope.place(1), above.body is not None or sources != [above.block]
        if adds:
            control.set_mask(self.scope, mask, False)
        self.waiting[block] = (mask, adds)
        return mask

    def _loop(self, body: Visit) -> None:
        header = self._label()
        self._begin(header)
        self._note(body.block, "the lanes that return to")
        again = self.again[body.block] = self.scope.place(1)
        control.set_mask(self.scope, again, False)
        self._region(body)
        self._note(body.block, "the way back to")
        control.enter(self.scope, self.again.pop(body.block), header, if_any=True)
        self._begin(self._label())

    def _leave(self) -> None:
        last = max(self.cfg.predecessors.get(self.exit, (0,)))
        self._start(self.body.blocks[last].instructions[-1], last, -1, "%(the result)")
        result = self.scope.function.signature.result
        never = tuple([vectors.poison_of(leaf.bits) for leaf in leaves(result)])
        calls.leave(self.scope, never if self.returned is None else self.returned)

    # Blocks

    def _block(self, number: int) -> None:
        code = self.body.blocks[number].instructions
        for index, instruction in enumerate(code):
            self._start(instruction, number, index, instruction.name or f"%({number}.{index})")
            try:
                if index == len(code) - 1:
                    self._terminator(number, instruction)
                else:
                    self.values[instruction.name or ""] = self._value(number, instruction)
            except Undecided as error:
                raise Undecided(f"line {self.scope.line}: {error}") from error

    def _value(self, block: int, instruction: IrInstruction) -> Elements:
        scope, name = self.scope, instruction.name or ""
        if instruction.opcode == "alloca":
            return (Fixed(limbs.of(scope.around.address_of(name))),)
        if instruction.opcode != "phi":
            operands = instructions.operands_of(scope, instruction, self.values)
            if any(x.name in self.bits for x in _locals(instruction)) and not instruction.callee:
                raise Undecided("the mask of a control-flow intrinsic is used as a number")
            return instructions.lower(scope, instruction, operands)
        places = self._places(instruction.type, name in self.bits)
        scope.move(places, self.incoming[name])
        if not instruction.flags:
            return places
        real = format_of(instruction.type)
        return tuple(scope.compute(_flagged, (real,), [x], [x.bits])[0] for x in places)

    def _places(self, kind: IrType, is_mask: bool = False) -> Places:
        """Two elements of 16 bits share a word, as they do in a register."""
        if isinstance(kind, VectorType) and bits_of(kind.element) == 16:
            words = [self.scope.place(32).locations for _ in range(0, kind.length, 2)]
            return tuple([Held(words[n // 2], 16, 16 * (n % 2)) for n in range(kind.length)])
        return tuple([self.scope.place(1 if is_mask else leaf.bits) for leaf in leaves(kind)])

    def _terminator(self, block: int, last: IrInstruction) -> None:
        scope, targets = self.scope, self.shape[block][1]
        operands = instructions.operands_of(scope, last, self.values)
        if last.opcode == "unreachable":
            control.unreachable(scope)
        elif last.opcode == "ret" and operands:
            self._return(block, last, operands[0])
        ways = []
        for target in dict.fromkeys(targets):
            edges = tuple([n for n, x in enumerate(targets) if x == target])
            if target in self.again:
                ways.append((self.again[target], True, edges))
            elif target in self.waiting:
                ways.append((*self.waiting[target], edges))
        deciding = [x[0] for x in operands] if len(targets) > 1 else []
        control.branch(scope, ways, deciding)
        for target in dict.fromkeys(targets):
            self._hand_over(block, target)

    def _return(self, block: int, last: IrInstruction, value: Elements) -> None:
        returns = [x for x in self.body.blocks if x.instructions[-1].opcode == "ret"]
        if len(returns) == 1:
            self.returned = value
            return
        self._start(last, block, -1, "%(returned)")
        places = self._places(last.operands[0].type)
        self.scope.keeps_lanes, self.returned = True, places
        self.scope.move(places, value)

    def _hand_over(self, block: int, target: int) -> None:
        """Lanes that go elsewhere write too: whichever edge brings them later writes again."""
        label, scope = self.body.blocks[block].label, self.scope
        code = self.body.blocks[target].instructions if target < self.exit else ()
        for index, phi in enumerate(code):
            if phi.opcode != "phi":
                break
            name = phi.name or ""
            if label not in phi.labels or phi.unread:
                raise Undecided(f"{name} has no value for {label}")
            self._start(phi, target, index, f"%(into {name})")
            self.incoming[name] = self._places(phi.type, name in self.bits)
            self._start(phi, target, index, f"%(into {name} from {label})")
            value = instructions.value_of(scope, phi.operands[phi.labels.index(label)], self.values)
            if name in self.bits:
                value = (control.as_bit(value[0]),)
            if [*map(width_of, value)] != [x.bits for x in self.incoming[name]]:
                raise Undecided(f"{name} is given a value of another type")
            scope.keeps_lanes, scope.flags = True, _NO_FLAGS
            scope.move(self.incoming[name], value, padded=target in self.cfg.loops)


def _flagged(c: Computation, real: str, x: Limbs) -> list[Limbs]:
    return [fast_math.passed_on(c, real, x)]


def _locals(instruction: IrInstruction) -> Iterator[LocalRef]:
    return (x for x in (*instruction.operands, instruction.callee) if isinstance(x, LocalRef))
