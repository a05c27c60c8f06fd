"""The functions of a code object."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from verifier.asm import addresses, blocks, decode, descriptor, pseudo
from verifier.asm.addresses import Located
from verifier.asm.build import machine_function
from verifier.asm.descriptor import KernelDescriptor
from verifier.asm.elf import CodeObject, Section
from verifier.asm.facts import AssemblyFacts
from verifier.asm.tools import Tools
from verifier.errors import Undecided
from verifier.mir.model import Block, Function, Instruction
from verifier.mir.reader import BODY_NAME
from verifier.target.subtarget import Target

# The hardware starts a kernel this far in, where it has preloaded the arguments.
_PRELOADED_ENTRY = 256


class FunctionExtent(NamedTuple):
    name: str
    section: Section
    start: int
    end: int
    runs_on: bool  # only the next function says where it ends


@dataclass(frozen=True, slots=True)
class FunctionReader:
    code: CodeObject
    tools: Tools
    target_with: Callable[[list[str]], Target]  # given the features that the file asks for
    from_source: bool  # there is a line table; without one, an address stands for the line

    def functions(self) -> list[Function]:
        descriptors = self._descriptors()
        plain = self.target_with([])
        asked = {name: tuple(found.features(plain)) for name, found in descriptors.items()}
        # What is no kernel runs as the kernels that call it do.
        common = [x for x in next(iter(asked.values()), ()) if all(x in y for y in asked.values())]
        found = []
        for section in self.code.sections.values():
            if not (section.code and section.content):
                continue
            encoded = decode.encoded(self.code, section, self.tools, self.from_source)
            decoded: dict[Target, dict[bytes, decode.McInst]] = {}
            for extent in self._extents(section, descriptors):
                target = self.target_with(list(asked.get(extent.name, common)))
                if target not in decoded:
                    distinct = dict.fromkeys(item.data for item in encoded.values())
                    decoded[target] = decode.decode(distinct, target, self.tools)
                body = self._body(extent, encoded, decoded[target], target)
                found.append(self._function(extent, body, descriptors.get(extent.name), target))
        return found

    def _descriptors(self) -> dict[str, KernelDescriptor]:
        found = {}
        for section, symbols in self.code.symbols.items():
            for symbol in (x for x in symbols if x.name.endswith(".kd")):
                data = self.code.read(section, symbol.address, descriptor.SIZE)
                if len(data) == descriptor.SIZE:
                    found[symbol.name.removesuffix(".kd")] = KernelDescriptor.unpack(data)
        return found

    def _extents(self, section: Section, kernels: Mapping[str, object]) -> Iterator[FunctionExtent]:
        """Hand-written code often gives its symbols no type and no size, or has none."""
        symbols = self.code.symbols[section.number]
        starts = {
            x.address: x
            for x in sorted(symbols, key=lambda x: x.name in kernels)
            if x.kind == "Function" or x.name in kernels or (x.kind == "None" and not x.local)
        }
        limit = section.address + section.size
        ordered = sorted(x for x in starts if x < limit)
        covered = section.address
        if not ordered or (ordered[0] > covered and self.from_source):
            labels = (x.name for x in symbols if x.address == covered and x.name[0] != ".")
            covered = ordered[0] if ordered else limit
            yield FunctionExtent(
                next(labels, BODY_NAME), section, section.address, covered, bool(ordered)
            )
        for start, following in zip(ordered, [*ordered[1:], limit], strict=False):
            symbol = starts[start]
            if start >= covered or symbol.kind != "None" or symbol.name in kernels:
                covered = min(start + symbol.size, limit) if symbol.size else following
                runs_on = not symbol.size and following < limit
                yield FunctionExtent(symbol.name, section, start, covered, runs_on)

    def _body(
        self,
        extent: FunctionExtent,
        encoded: Mapping[int, decode.Encoded],
        decoded: Mapping[bytes, decode.McInst],
        target: Target,
    ) -> list[Located]:
        body = []
        for address in range(extent.start, extent.end, 4):
            item = encoded.get(address)
            if item and (inst := decoded.get(item.data)):
                line = item.line if self.from_source else address
                instruction = pseudo.instruction_of(inst, target)
                literal = pseudo.literal_index(inst)
                body.append(Located(instruction, address, len(item.data), line, literal))
        if body and not extent.runs_on:
            body.append(Located(Instruction(blocks.END), extent.end, 0, body[-1].line))
        return body

    def _function(
        self,
        extent: FunctionExtent,
        body: list[Located],
        kernel: KernelDescriptor | None,
        target: Target,
    ) -> Function:
        found: list[Block] = []
        undecided, preloaded = None, None
        section = extent.section.number
        try:
            computed = addresses.name_addresses(body, section, self.code)
            span = (section, extent.start, extent.end)
            finder = blocks.BlockFinder(body, computed, span, kernel is not None)
            labels = {x.address: x.name for x in self.code.symbols[section]}
            found = finder.blocks(labels, blocks.call_mask(target))
            preloaded = finder.block_at(extent.start + _PRELOADED_ENTRY)
        except Undecided as error:
            undecided = str(error)
        facts = AssemblyFacts(kernel, preloaded, undecided)
        line = body[0].line if body else 0
        return machine_function(
            extent.name, found, facts, target.mcpu, target.mattr, self.tools.file, line
        )
