"""The bits of the MODE register that float operations depend on."""

from __future__ import annotations

from verifier.target.abi import FloatMode

# From bit 0: two rounding fields, two denormal fields, DX10_CLAMP and IEEE.
WIDTH = 10
ROUNDING = 0xF
FP16_OVERFLOW = 1 << 23
FLOAT_BITS = (1 << WIDTH) - 1 | FP16_OVERFLOW
SINGLE_BITS = 0x333  # without those for doubles and halves


def encode(mode: FloatMode) -> int:
    """The low bits of MODE, with rounding to nearest."""
    fields = (
        mode.f32_denormals_in,
        mode.f32_denormals_out,
        mode.f16_f64_denormals_in,
        mode.f16_f64_denormals_out,
        mode.dx10_clamp,
        mode.ieee,
    )
    return sum(on << bit for bit, on in enumerate(fields, 4))
