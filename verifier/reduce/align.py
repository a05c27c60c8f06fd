"""Which instructions of two versions are the same, and which differences belong together."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import NamedTuple

from verifier.mir.model import Function, Instruction, Reg
from verifier.reduce import edits, liveness
from verifier.reduce.edits import Draft

_COPIES = ("COPY", "REG_SEQUENCE")


class Hunk(NamedTuple):
    """Instructions of BEFORE, and those of AFTER that stand in their place."""

    block: int
    old: tuple[Instruction, ...]
    new: tuple[Instruction, ...]
    at: int  # where `new` starts in AFTER's block


def _exact(instruction: Instruction) -> Hashable:
    return (instruction.opcode, instruction.operands, instruction.flags, instruction.memory)


def _nameless(instruction: Instruction) -> Hashable:
    operands = (
        (x.name if not x.virtual else "", x.sub) if isinstance(x, Reg) else x
        for x in instruction.operands
    )
    return (instruction.opcode, *operands)


def matches(
    old: Sequence[Instruction], new: Sequence[Instruction], key: Callable[[Instruction], Hashable]
) -> Iterator[tuple[Instruction, Instruction]]:
    matcher = SequenceMatcher(None, [*map(key, old)], [*map(key, new)], autojunk=len(old) > 2000)
    for first, second, size in matcher.get_matching_blocks():
        yield from zip(old[first : first + size], new[second : second + size], strict=True)


def _matched(
    before: Function, after: Function, key: Callable[[Instruction], Hashable]
) -> Iterator[tuple[Instruction, Instruction]]:
    if same_graph(before, after):
        for old, new in zip(before.blocks, after.blocks, strict=True):
            yield from matches(old.instructions, new.instructions, key)
    else:
        yield from matches(list(before.instructions()), list(after.instructions()), key)


def same_graph(before: Function, after: Function) -> bool:
    old, new = ([(b.number, set(b.successors)) for b in f.blocks] for f in (before, after))
    return old == new


def separate(function: Function) -> Function:
    """The reader gives equal lines one object. Here each place needs its own."""
    blocks = [
        replace(b, instructions=[replace(x) for x in b.instructions]) for b in function.blocks
    ]
    return replace(function, blocks=blocks)


def reshare(draft: Draft) -> Draft:
    """Makes equal instructions in corresponding places one object."""
    if len(draft) == 1:
        return draft
    before, after = map(separate, draft)
    same = {new: old for old, new in _matched(before, after, _exact)}
    return before, edits.rewrite((after,), lambda item: same.get(item, item))[0]


def renamed_like(before: Function, after: Function) -> Function:
    """AFTER with BEFORE's names for its virtual registers, if llc has numbered them anew."""
    votes = Counter(
        (y.name, x.name)
        for old, new in _matched(before, after, _nameless)
        for x, y in zip(old.registers(), new.registers(), strict=True)
        if x.virtual
    )
    names: dict[str, str] = {}
    taken = set()
    for (theirs, ours), _ in votes.most_common():
        if theirs not in names and ours not in taken:
            names[theirs] = ours
            taken.add(ours)
    used = {*before.classes, *after.classes}
    fresh = (f"%{number}" for number in range(2 * len(used) + 1) if f"%{number}" not in used)
    for name in after.classes:
        if name not in names:
            names[name] = next(fresh) if name in taken else name

    def rename(register: Reg) -> Reg:
        return register._replace(name=names.get(register.name, register.name))

    (renamed,) = edits.rewrite((after,), lambda item: edits.with_registers(item, rename))
    renamed.classes = {names[name]: kind for name, kind in after.classes.items()}
    renamed.liveins = {name: names.get(copy or "") for name, copy in after.liveins.items()}
    gain = [len(list(_matched(before, version, _exact))) for version in (after, renamed)]
    return renamed if gain[1] > gain[0] else after


def twins(before: Function, after: Function) -> list[tuple[Instruction, Instruction]]:
    """Corresponding instructions that have the same opcode and yet differ."""
    shared = set(before.instructions()) & set(after.instructions())
    pairs = _matched(before, after, lambda item: item if item in shared else item.opcode)
    return [(old, new) for old, new in pairs if old is not new]


def grounds(draft: Draft) -> set[Instruction]:
    """What a rewrite may rest on, so that deleting it would make a right rewrite wrong: whatever
    it reads, and the constants that go into that."""
    shared = set(draft[0].instructions()) & set(draft[-1].instructions())
    sources: dict[Instruction, set[Instruction]] = {}
    waiting: list[Instruction] = []
    for function in draft:
        latest: dict[str, Instruction] = {}
        for item in function.instructions():
            sources[item] = {latest[cell] for cell in liveness.reads(item) if cell in latest}
            waiting += () if item in shared else sources[item]
            latest |= dict.fromkeys(liveness.writes(item), item)
    constants: set[Instruction] = set()
    for item, inputs in sources.items():
        if not liveness.reads(item) or (item.opcode in _COPIES and inputs and inputs <= constants):
            constants.add(item)
    found = set()
    while waiting:
        if (item := waiting.pop()) not in found:
            found.add(item)
            waiting += sources[item] & constants
    return found


def _hunks(before: Function, after: Function) -> Iterator[Hunk]:
    for ours, theirs in zip(before.blocks, after.blocks, strict=True):
        old, new = ours.instructions, theirs.instructions
        for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if kind == "replace" and b - a == d - c:
                for step in range(b - a):
                    yield Hunk(ours.number, (old[a + step],), (new[c + step],), c + step)
            elif kind != "equal":
                yield Hunk(ours.number, tuple(old[a:b]), tuple(new[c:d]), c)


def rewrites(before: Function, after: Function) -> list[list[Hunk]]:
    """The differences, grouped so that a move, or a fold and the def that it made dead, is one."""
    import networkx as nx

    if not same_graph(before, after):
        return []
    hunks = list(_hunks(before, after))
    graph: nx.Graph[Hashable] = nx.Graph()
    for number, hunk in enumerate(hunks):
        graph.add_node(number)
        old, new = ({c for x in side for c in liveness.writes(x)} for side in (hunk.old, hunk.new))
        links = [*(name for name in old ^ new if name[0] == "%"), *map(_exact, hunk.old + hunk.new)]
        graph.add_edges_from((number, link) for link in links)
    for number, hunk in enumerate(hunks):
        read = {cell for item in hunk.old + hunk.new for cell in liveness.reads(item)}
        graph.add_edges_from((number, cell) for cell in read if cell in graph)
    groups = (sorted(n for n in part if type(n) is int) for part in nx.connected_components(graph))
    return [[hunks[number] for number in group] for group in sorted(groups)]


def undone(before: Function, after: Function, hunks: Sequence[Hunk]) -> Draft:
    """The pair with these differences taken back."""
    bodies = {block.number: list(block.instructions) for block in after.blocks}
    for hunk in sorted(hunks, key=lambda hunk: (-hunk.at, -len(hunk.new))):
        bodies[hunk.block][hunk.at : hunk.at + len(hunk.new)] = hunk.old
    blocks = [replace(block, instructions=bodies[block.number]) for block in after.blocks]
    restored = {cell for hunk in hunks for item in hunk.old for cell in liveness.writes(item)}
    classes = after.classes | {
        name: kind
        for name, kind in before.classes.items()
        if name in restored or name not in after.classes
    }
    return before, replace(after, blocks=blocks, classes=classes)
