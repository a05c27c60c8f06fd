"""Triton kernels with the tile sizes of a language model's layers. Compiling them needs no GPU.

waveproof check -- python corpus/triton/kernels.py --mcpu gfx942
python corpus/triton/kernels.py --mcpu gfx1100 softmax scan
"""

from __future__ import annotations

import argparse

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def matmul(a, b, bias, c, m, n, k, a_row, b_row, c_row,
           TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, GROUP: tl.constexpr):  # fmt: skip
    """c = relu(a @ b + bias), with tiles taken in bands of GROUP rows for the cache's sake."""
    tile = tl.program_id(0)
    band = GROUP * tl.cdiv(n, TN)
    top = tile // band * GROUP
    height = tl.minimum(tl.cdiv(m, TM) - top, GROUP)
    rows = (top + tile % band % height) * TM + tl.arange(0, TM)
    columns = tile % band // height * TN + tl.arange(0, TN)
    depth = tl.arange(0, TK)
    left = a + (rows % m)[:, None] * a_row + depth[None, :]
    right = b + depth[:, None] * b_row + (columns % n)[None, :]
    total = tl.zeros((TM, TN), tl.float32)
    for done in range(0, k, TK):
        x = tl.load(left, mask=depth[None, :] < k - done, other=0.0)
        y = tl.load(right, mask=depth[:, None] < k - done, other=0.0)
        total = tl.dot(x, y, total)
        left += TK
        right += TK * b_row
    total += tl.load(bias + columns, mask=columns < n, other=0.0)[None, :]
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    result = tl.maximum(total, 0.0).to(tl.float16)
    tl.store(c + rows[:, None] * c_row + columns[None, :], result, mask=inside)


@triton.jit
def attention(q, k, v, out, log_sums, scale, length, head_stride,
              TQ: tl.constexpr, TK: tl.constexpr, D: tl.constexpr):  # fmt: skip
    """Causal attention of one head, with a running maximum and sum for the softmax."""
    first = tl.program_id(0) * TQ
    head = tl.program_id(1) * head_stride
    rows, width = first + tl.arange(0, TQ), tl.arange(0, D)
    own = head + rows[:, None] * D + width[None, :]
    queries = tl.load(q + own, mask=rows[:, None] < length, other=0.0)
    peak = tl.full((TQ,), float("-inf"), tl.float32)
    weight = tl.zeros((TQ,), tl.float32)
    total = tl.zeros((TQ, D), tl.float32)
    for start in range(0, tl.minimum(first + TQ, length), TK):
        columns = start + tl.arange(0, TK)
        theirs = head + columns[:, None] * D + width[None, :]
        keys = tl.load(k + theirs, mask=columns[:, None] < length, other=0.0)
        scores = tl.dot(queries, tl.trans(keys)) * (scale * 1.44269504)
        scores = tl.where(rows[:, None] >= columns[None, :], scores, float("-inf"))
        higher = tl.maximum(peak, tl.max(scores, 1))
        shares = tl.exp2(scores - higher[:, None])
        decay = tl.exp2(peak - higher)
        weight = weight * decay + tl.sum(shares, 1)
        values = tl.load(v + theirs, mask=columns[:, None] < length, other=0.0)
        total = tl.dot(shares.to(tl.float16), values, total * decay[:, None])
        peak = higher
    tl.store(log_sums + tl.program_id(1) * length + rows, peak + tl.log2(weight), rows < length)
    tl.store(out + own, (total / weight[:, None]).to(tl.float16), mask=rows[:, None] < length)


@triton.jit
def softmax(source, out, rows, width, stride, TILE: tl.constexpr):
    """Each program takes every so-manyth row, whole."""
    columns = tl.arange(0, TILE)
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        x = tl.load(source + row * stride + columns, mask=columns < width, other=float("-inf"))
        shares = tl.exp(x - tl.max(x, 0))
        tl.store(out + row * stride + columns, shares / tl.sum(shares, 0), mask=columns < width)


@triton.jit
def layer_norm(source, gain, bias, out, means, scales, width, stride, epsilon, TILE: tl.constexpr):
    """Three sweeps of a row: its mean, its variance and the result."""
    row = tl.program_id(0)
    source += row * stride
    sums = tl.zeros((TILE,), tl.float32)
    for start in range(0, width, TILE):
        at = start + tl.arange(0, TILE)
        sums += tl.load(source + at, mask=at < width, other=0.0).to(tl.float32)
    mean = tl.sum(sums, 0) / width
    squares = tl.zeros((TILE,), tl.float32)
    for start in range(0, width, TILE):
        at = start + tl.arange(0, TILE)
        x = tl.load(source + at, mask=at < width, other=0.0).to(tl.float32)
        off = tl.where(at < width, x - mean, 0.0)
        squares += off * off
    scale = tl.rsqrt(tl.sum(squares, 0) / width + epsilon)
    tl.store(means + row, mean)
    tl.store(scales + row, scale)
    for start in range(0, width, TILE):
        at = start + tl.arange(0, TILE)
        x = tl.load(source + at, mask=at < width, other=0.0).to(tl.float32)
        y = (x - mean) * scale * tl.load(gain + at, at < width) + tl.load(bias + at, at < width)
        tl.store(out + row * stride + at, y.to(tl.float16), mask=at < width)


@triton.jit
def _then(gate, value, later_gate, later_value):
    return gate * later_gate, value * later_gate + later_value


@triton.jit
def scan(gates, values, out, length, TILE: tl.constexpr):
    """The recurrence h[i] = gates[i] * h[i - 1] + values[i] of a state-space layer."""
    row = tl.program_id(0) * length
    carried = 0.0
    for start in range(0, length, TILE):
        at = start + tl.arange(0, TILE)
        gate = tl.load(gates + row + at, mask=at < length, other=1.0)
        value = tl.load(values + row + at, mask=at < length, other=0.0)
        gate, value = tl.associative_scan((gate, value), 0, _then)
        state = gate * carried + value
        tl.store(out + row + at, state, mask=at < length)
        carried = tl.sum(tl.where(tl.arange(0, TILE) == TILE - 1, state, 0.0), 0)


# For each kernel: the types of its arguments, its tile sizes, and its waves per workgroup.
KERNELS = {
    "matmul": (
        matmul,
        "*fp16 *fp16 *fp32 *fp16 i32 i32 i32 i32 i32 i32",
        {"TM": 128, "TN": 128, "TK": 64, "GROUP": 8},
        8,
    ),
    "attention": (
        attention,
        "*fp16 *fp16 *fp16 *fp16 *fp32 fp32 i32 i32",
        {"TQ": 128, "TK": 64, "D": 64},
        4,
    ),
    "softmax": (softmax, "*fp32 *fp32 i32 i32 i32", {"TILE": 4096}, 4),
    "layer_norm": (
        layer_norm,
        "*fp16 *fp16 *fp16 *fp16 *fp32 *fp32 i32 i32 fp32",
        {"TILE": 2048},
        4,
    ),
    "scan": (scan, "*fp32 *fp32 *fp32 i32", {"TILE": 2048}, 4),
}


def compiled(name: str, mcpu: str) -> triton.compiler.CompiledKernel:
    """As a launch specialises it for aligned tensors of under 2 GB, with sizes that 16 divides."""
    kernel, types, tiles, waves = KERNELS[name]
    kinds = [*types.split(), *["constexpr"] * len(tiles)]
    aligned, small = ["tt.divisibility", 16], ["tt.pointer_range", 32]
    facts = {
        (index,): [aligned, small] if kind.startswith("*") else [aligned]
        for index, kind in enumerate(kinds)
        if kind.startswith(("*", "i"))
    }
    signature = dict(zip(kernel.arg_names, kinds, strict=True))
    source = triton.compiler.ASTSource(kernel, signature, tiles, facts)
    target = GPUTarget("hip", mcpu, 64 if mcpu.startswith("gfx9") else 32)
    return triton.compile(source, target, {"num_warps": waves})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="KERNEL", help="default: all")
    parser.add_argument("--mcpu", default="gfx942", help="targets, with commas between")
    asked = parser.parse_args()
    for mcpu in asked.mcpu.split(","):
        for name in asked.names or KERNELS:
            compiled(name, mcpu)
