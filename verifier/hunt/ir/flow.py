"""Branches and loops, for the structurizer, uniformity analysis and the lowering of `i1` phis."""

from __future__ import annotations

from collections.abc import Callable

from verifier.hunt.ir.expressions import condition, operand, written
from verifier.hunt.ir.kinds import I1, I32, several
from verifier.hunt.ir.writer import IrValue, IrWriter
from verifier.ir.model import IrType
from verifier.ir.types import type_text

Body = Callable[[IrWriter], object]

_JOINED = several("i32 i32 i32 i32 i1 i1 i64 i16 f32 v2i16 v4i8 v3i32 v2f16")
_JOINED += several("i32 i8 f16 v3i8 v5i8 v3i16 v5i16 v2i1 v3i64")
# What a loop leaves differs between lanes that leave at different times, however uniform it was.
_LATE_USES = "one(a, amdgcn_readfirstlane(a), amdgcn_ballot(icmp(a, SMALL)), binary(a, b))"


def _arm(w: IrWriter, body: Body, kinds: list[IrType]) -> list[IrValue]:
    """A value of each type, from code whose other values then go out of scope."""
    outside = list(w.values)
    if w.chance(0.6):
        body(w)
    values = [_joined(w, kind) for kind in kinds]
    w.observe([value for value in w.unread if value not in outside])
    w.values = outside
    return values


def _joined(w: IrWriter, kind: IrType) -> IrValue:
    """Some cost nothing, so that a pass may move them out of their block."""
    if kind == I1:
        return w.number(I1, w.one(0, 1)) if w.chance(0.4) else condition(w)
    if w.chance(0.2):
        return written(w, "one(element(a), bitcast(a), trunc(a), insert(a, b), a)", kind)
    return operand(w, kind)


def _phi(w: IrWriter, incoming: list[tuple[IrValue, str]]) -> IrValue:
    edges = ", ".join(f"[{value.text}, %{label}]" for value, label in incoming)
    return w.let(incoming[0][0].kind, f"phi {type_text(incoming[0][0].kind)} {edges}")


def _branch_condition(w: IrWriter) -> IrValue:
    if w.chance(0.2):
        by_lane = "one(amdgcn_workitem_id_x(), lane(0))"
        return written(w, f"icmp[i32](one({by_lane} >> SHIFT, {by_lane} & K), one(0, a))", I1)
    return condition(w)


def branches(w: IrWriter, body: Body) -> None:
    """Two to five blocks without a cycle. Each goes on to later ones, and the last joins them."""
    count, kinds = w.one(1, 1, 2, 2, 3, 4), [w.one(*_JOINED) for _ in range(w.one(1, 1, 2))]
    labels = [*(w.name("arm") for _ in range(count)), w.name("join")]
    incoming: dict[str, list[tuple[list[IrValue], str]]] = {label: [] for label in labels}
    values = [_joined(w, kind) for kind in kinds]
    for index, label in enumerate(labels):
        if incoming[label] and w.chance(0.6):
            targets = [w.one(*labels[index + 1 :] or labels[-1:])]
        else:
            later = labels[index + 1 :]
            targets = [label, *w.random.sample(later, min(len(later), w.one(1, 1, 1, 2)))]
        _jump(w, targets)
        for target in targets:
            incoming[target].append((values, w.label))
        w.start(label)
        edges = incoming[label]
        values = [_phi(w, [(x[n], source) for x, source in edges]) for n in range(len(kinds))]
        if index < count:
            outside = list(w.values)
            w.values += values
            changed = _arm(w, body, kinds)
            values = [w.one(old, new, new) for old, new in zip(values, changed, strict=True)]
            w.values = outside
    for value in values:
        w.offer(value)


def _jump(w: IrWriter, targets: list[str]) -> None:
    labels = [f"label %{target}" for target in w.random.sample(targets, len(targets))]
    if len(labels) == 1:
        w.do(f"br {labels[0]}")
        return
    outside = list(w.values)
    chosen = _branch_condition(w) if len(labels) == 2 else w.value(I32)
    w.observe([value for value in w.unread if value not in outside])
    w.values = outside
    if len(labels) == 2:
        w.do(f"br {chosen}, {', '.join(labels)}")
    else:
        w.do(f"switch {chosen}, {labels[0]} [i32 0, {labels[1]} i32 {w.one(1, 5)}, {labels[2]}]")


def loop(w: IrWriter, body: Body) -> None:
    """At most four iterations, and perhaps a second way out."""
    kind = w.one(*_JOINED)
    rounds, first = w.let(I32, f"and {w.value()}, 3"), _joined(w, kind)
    before, header, after = w.label, w.name("loop"), w.name("after")
    w.do(f"br label %{header}")
    w.start(header)
    at, count, carried = len(w.lines), w.let(I32, ""), w.let(kind, "")
    w.values += [count, carried]
    inside = written(w, "icmp[i32](a, SMALL)", I1) if w.chance(0.3) else count
    exits = []
    if w.chance(0.35):
        latch, leaves = w.name("latch"), condition(w)
        w.do(f"br {leaves}, label %{after}, label %{latch}")
        exits.append((carried, w.label))
    outside = list(w.values)
    if exits:
        w.start(latch)
    (later,) = _arm(w, body, [kind])
    following = w.let(I32, f"add {count}, 1")
    w.lines[at] += f"phi i32 [0, %{before}], [{following.text}, %{w.label}]"
    w.lines[at + 1] += (
        f"phi {type_text(kind)} [{first.text}, %{before}], [{later.text}, %{w.label}]"
    )
    again = w.let(I1, f"icmp ult {count}, {rounds.text}")
    w.do(f"br {again}, label %{header}, label %{after}")
    exits.append((w.one(later, carried), w.label))
    w.start(after)
    w.values = outside
    w.offer(_phi(w, exits))
    w.values.append(inside)
    if w.chance(0.6):
        w.offer(written(w, _LATE_USES if inside == count else "amdgcn_ballot(a)", I32))
