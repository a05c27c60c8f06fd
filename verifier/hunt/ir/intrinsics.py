"""The target's intrinsics that have types of their own, or that only some processors have."""

from __future__ import annotations

from typing import NamedTuple


class TargetIntrinsic(NamedTuple):
    result: str
    parameters: str
    suffix: str = ""  # of an overloaded name
    feature: str = ""  # that a processor needs
    release: int = 15  # the first that has it under this name


_THREE = "i32 i32 i32"
SIGNATURES = {
    **{f"amdgcn_mul_{x}24": TargetIntrinsic("i32", "i32 i32", ".i32", "", 18) for x in "ui"},
    **{f"amdgcn_mulhi_{x}24": TargetIntrinsic("i32", "i32 i32") for x in "ui"},
    **{f"amdgcn_{x}": TargetIntrinsic("i32", _THREE) for x in ("sad_u8", "sad_u16", "msad_u8")},
    **{f"amdgcn_{x}": TargetIntrinsic("i32", _THREE) for x in ("lerp", "alignbyte")},
    **{f"amdgcn_cvt_pk_{x}16": TargetIntrinsic("v2i16", "i32 i32") for x in "ui"},
    "amdgcn_cvt_pkrtz": TargetIntrinsic("v2f16", "f32 f32"),
    "amdgcn_cvt_pk_u8_f32": TargetIntrinsic("i32", "f32 i32 i32"),
    "amdgcn_sffbh": TargetIntrinsic("i32", "i32", ".i32"),
    "amdgcn_fmul_legacy": TargetIntrinsic("f32", "f32 f32"),
    "amdgcn_fma_legacy": TargetIntrinsic("f32", "f32 f32 f32", "", "gfx10-3-insts"),
    "amdgcn_frexp_exp": TargetIntrinsic("i32", "f32", ".i32.f32"),
    "amdgcn_udot4": TargetIntrinsic("i32", f"{_THREE} i1", "", "dot7-insts"),
    "amdgcn_sdot4": TargetIntrinsic("i32", f"{_THREE} i1", "", "dot1-insts"),
    **{
        f"amdgcn_{x}dot2": TargetIntrinsic("i32", "v2i16 v2i16 i32 i1", "", "dot2-insts")
        for x in "us"
    },
    "amdgcn_fdot2": TargetIntrinsic("f32", "v2f16 v2f16 f32 i1", "", "dot10-insts"),
    "amdgcn_bitop3": TargetIntrinsic("i32", f"{_THREE} i32", ".i32", "bitop3-insts", 20),
    "amdgcn_ds_bpermute": TargetIntrinsic("i32", "i32 i32"),
    "amdgcn_ds_swizzle": TargetIntrinsic("i32", "i32 i32"),
    "amdgcn_permlane64": TargetIntrinsic("i32", "i32", ".i32", "gfx11-insts", 19),
    "amdgcn_permlanex16": TargetIntrinsic("i32", f"{_THREE} i32 i1 i1", ".i32", "gfx10-insts", 19),
    "amdgcn_sudot4": TargetIntrinsic("i32", "i1 i32 i1 i32 i32 i1", "", "dot8-insts", 16),
    "amdgcn_wave_shuffle": TargetIntrinsic("i32", "i32 i32", ".i32", "", 22),
    "amdgcn_s_bitreplicate": TargetIntrinsic("i64", "i32", "", "gfx9-insts", 18),
}
