"""Smaller versions of a function of IR. Some are not valid IR, and llc then refuses them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import networkx

from verifier.ir.model import GlobalRef, IrInstruction, LocalRef, StructType
from verifier.ir.module import split_list
from verifier.ir.types import type_text
from verifier.reduce.ir_draft import IrDraft, locals_in

_FLAG = re.compile(
    r" (?:nsw|nuw|exact|inbounds|nusw|nneg|disjoint|samesign|fast|nnan|ninf|nsz|arcp|contract|afn"
    r"|reassoc|volatile|inreg|noalias|noundef|signext|zeroext)(?= )|, ![\w.]+ !\d+| #\d+"
)


def edits(draft: IrDraft) -> Iterator[IrDraft]:
    """From the coarsest to the finest."""
    for edit in (_as_callable, _returning, deletions, _one_way, _bypassed, _joined, _plainer):
        yield from map(tidy, edit(draft))


def tidy(draft: IrDraft, with_parameters: bool = True) -> IrDraft:
    """Without the values and arguments that nothing reads."""
    while True:
        mentions = Counter(
            x for _, lines in draft.blocks for line in lines for x in set(locals_in(line))
        )
        dead = [at for at, x in draft.instructions() if _is_pure(x) and mentions[x.name or ""] == 1]
        if not dead:
            break
        for at in reversed(dead):
            draft = draft.put(at)
    both = zip(draft.parameters, draft.arguments, strict=True)
    kept = tuple(text for text, x in both if mentions[x.name] or not with_parameters)
    return replace(draft, parameters=kept)


def _is_pure(instruction: IrInstruction) -> bool:
    callee = instruction.callee
    if callee is not None:
        name = callee.name if isinstance(callee, GlobalRef) else ""
        return name.startswith("@llvm.") and "atomic" not in name
    return not instruction.orderings and "volatile" not in instruction.flags


def _as_callable(draft: IrDraft) -> Iterator[IrDraft]:
    if draft.function.calling_convention != "ccc":
        prefix = type_text(draft.function.signature.result)
        yield replace(draft, prefix=prefix)
        uniform = (f"{type_text(x.type)} inreg {x.name}" for x in draft.arguments)
        yield replace(draft, prefix=prefix, parameters=tuple(uniform))


def _returning(draft: IrDraft) -> Iterator[IrDraft]:
    """One value that is stored or returned is all that the function gives."""
    returns = [at for at, x in draft.instructions() if x.opcode == "ret"]
    if len(returns) != 1 or draft.function.calling_convention != "ccc":
        return
    shown = [x for _, x in draft.instructions() if x.opcode in ("store", "insertvalue")]
    last = [x for _, x in draft.instructions() if x.name and x.opcode != "alloca"][-3:]
    values = [x.operands[x.opcode == "insertvalue"] for x in shown if x.operands]
    values += [LocalRef(x.type, x.name or "") for x in last]
    for value in dict.fromkeys(values):
        if isinstance(value, LocalRef) and not isinstance(value.type, StructType):
            kind = type_text(value.type)
            edited = replace(draft.put(returns[0], f"ret {kind} {value.name}"), prefix=kind)
            yield edited.mapped(lambda line: "" if line.startswith("store ") else line)
            yield edited


def deletions(draft: IrDraft) -> Iterator[IrDraft]:
    """Of what is there only for its effect."""
    for at, instruction in reversed(list(draft.instructions())):
        is_last = at[1] == len(draft.blocks[at[0]][1]) - 1
        is_read = instruction.name and locals_in(draft.definition).count(instruction.name) > 1
        if not is_last and not is_read:
            yield draft.put(at)


def _one_way(draft: IrDraft) -> Iterator[IrDraft]:
    for at, instruction in draft.instructions():
        targets = dict.fromkeys(instruction.labels)
        if instruction.opcode in ("br", "switch") and len(targets) > 1:
            yield from (_reachable(draft.put(at, f"br label {label}")) for label in targets)


def _graph(draft: IrDraft) -> networkx.DiGraph[str]:
    graph: networkx.DiGraph[str] = networkx.DiGraph()
    for block in draft.function.code.blocks:
        graph.add_node(block.label)
        graph.add_edges_from((block.label, label) for label in block.instructions[-1].labels)
    return graph


def _reachable(draft: IrDraft) -> IrDraft:
    graph, entry = _graph(draft), draft.blocks[0][0]
    reached = networkx.descendants(graph, entry) | {entry}
    edited = draft
    for at, instruction in draft.instructions():
        if instruction.opcode == "phi":
            sources = reached.intersection(graph.pred[draft.blocks[at[0]][0]])
            kind = type_text(instruction.type)
            listed = split_list(instruction.text.partition(f" {kind} ")[2])[0]
            edges = (
                x for x, label in zip(listed, instruction.labels, strict=False) if label in sources
            )
            edited = edited.put(at, f"{instruction.name} = phi {kind} {', '.join(edges)}")
    return replace(edited, blocks=tuple(block for block in edited.blocks if block[0] in reached))


def _bypassed(draft: IrDraft) -> Iterator[IrDraft]:
    """A new argument, or one of an instruction's own operands, stands for its result."""
    for at, instruction in reversed(list(draft.instructions())):
        if instruction.name is None or isinstance(instruction.type, StructType):
            continue
        name, kind, without = instruction.name, type_text(instruction.type), draft.put(at)
        yield replace(without, parameters=(*draft.parameters, f"{kind} {name}"))
        if " inreg " in draft.definition:
            yield replace(without, parameters=(*draft.parameters, f"{kind} inreg {name}"))
        for operand in dict.fromkeys(instruction.operands):
            if isinstance(operand, LocalRef) and operand.type == instruction.type:
                yield without.renamed({name: operand.name})


def _joined(draft: IrDraft) -> Iterator[IrDraft]:
    graph, lines = _graph(draft), dict(draft.blocks)
    for first, second in graph.edges:
        is_straight = graph.out_degree(first) == graph.in_degree(second) == 1 and first != second
        if is_straight and " = phi " not in lines[second][0]:
            merged = lines | {first: (*lines[first][:-1], *lines[second])}
            blocks = tuple(block for block in merged.items() if block[0] != second)
            yield replace(draft, blocks=blocks).renamed({second: first})


def _plainer(draft: IrDraft) -> Iterator[IrDraft]:
    if draft.suffix:
        yield replace(draft, suffix="")
    words = _FLAG.findall(" ".join([*draft.parameters, *(x for _, b in draft.blocks for x in b)]))
    for word in dict.fromkeys(words):
        pattern = re.compile(rf"{re.escape(word)}\b")
        parameters = tuple(pattern.sub("", text) for text in draft.parameters)
        yield replace(draft, parameters=parameters).mapped(partial(pattern.sub, ""))
