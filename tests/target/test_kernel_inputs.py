"""What is worked out from a kernel's IR is what llc states in YAML."""

import random
import subprocess

import pytest

from verifier import parse_text, target_for
from verifier.ir.module import parse_module
from verifier.target.kernel_inputs import argument_info, kernel_inputs, static_lds_size

HEAD = """\
target triple = "amdgcn-amd-amdhsa"
@fixed = addrspace(3) global [5 x i8] poison, align 1
@dynamic = external addrspace(3) global [0 x i32], align 16
"""
SIGNATURES = [
    "i8 inreg %a, i16 inreg %b, i64 inreg %c, <3 x i32> inreg %v, i32 inreg %z",
    "i32 %a, i32 inreg %b",
    "i64 inreg %a, i64 inreg %b, i64 inreg %c, i32 inreg %d, i64 inreg %e, i64 inreg %f",
    "{i32, i64} inreg %s, ptr addrspace(4) byref(i32) %r",
]
LEAN = " ".join(
    f'"amdgpu-no-{x}"' for x in ("dispatch-ptr", "queue-ptr", "flat-scratch-init", "lds-kernel-id")
)
BODY = """{
  store volatile i8 1, ptr addrspace(3) @fixed
  store volatile i32 1, ptr addrspace(3) @dynamic
  store i32 1, ptr addrspace(1) %p
  ret void
}
"""


@pytest.mark.parametrize("mcpu", ["gfx90a", "gfx942", "gfx1030"])
def test_against_llc(mcpu, llc22):
    kernels = (
        f"define amdgpu_kernel void @k{n}_{len(x)}(ptr addrspace(1) inreg %p, {rest}) {x} {BODY}"
        for n, rest in enumerate(SIGNATURES)
        for x in ("", LEAN)
    )
    command = [llc22, f"-mcpu={mcpu}", "-stop-after=finalize-isel"]
    done = subprocess.run(command, input=HEAD + "".join(kernels), capture_output=True, text=True)
    functions = parse_text(done.stdout, "llc")
    assert len(functions) == 8
    for function in functions:
        found, info = (
            kernel_inputs(function.ir, target_for(function, mcpu, None, 22)),
            function.info,
        )
        first = found.pointers["kernarg pointer"]
        assert info["argumentInfo"]["kernargSegmentPtr"]["reg"] == f"$sgpr{first}_sgpr{first + 1}"
        assert len(found.preloaded) == int(info["numKernargPreloadSGPRs"])
        if "amdgpu-no-lds-kernel-id" in function.ir.attributes:
            assert found.ids[info["argumentInfo"]["workGroupIDX"]["reg"]] == "workgroup id x"
        assert static_lds_size(function.ir) == int(info["ldsSize"]) == 16


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1100", "gfx1200"])
def test_every_input_s_register_against_llc(mcpu, llc22):
    names = [f"{x}-id-{y}" for x in ("workgroup", "workitem", "cluster") for y in "xyz"]
    names += ["dispatch-ptr", "queue-ptr", "dispatch-id", "lds-kernel-id", "flat-scratch-init"]
    sizes = ["", '"amdgpu-flat-work-group-size"="1,1"', "!reqd_work_group_size !0"]
    rng, text = random.Random(0), HEAD + "!0 = !{i32 8, i32 8, i32 1}\n"
    for n in range(18):
        opt_outs = " ".join(f'"amdgpu-no-{x}"' for x in names if rng.random() < 0.6)
        head = f"@k{n}(ptr addrspace(1) {'inreg' * (n % 2)} %p) {opt_outs} {sizes[n % 3]}"
        text += f"define amdgpu_kernel void {head} {BODY}"
    command = [llc22, f"-mcpu={mcpu}", "-stop-after=amdgpu-isel"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    functions = parse_text(done.stdout, "llc")
    assert len(functions) == 18
    for function in functions:
        stated = {k: x for k, x in function.info["argumentInfo"].items() if "Preload" not in k}
        assert argument_info(function.ir, target_for(function, mcpu, None, 22)) == stated


@pytest.mark.parametrize(
    "body",
    [
        BODY,  # selection is yet to place @fixed
        "{\n  unreachable\n}\n",
        BODY.replace("@fixed", "null\n  call i32 @llvm.amdgcn.groupstaticsize()"),
    ],
)
def test_no_lds_size_is_guessed(body):
    module = parse_module(f'{HEAD}define amdgpu_kernel void @k() "amdgpu-lds-size"="4" {body}')
    assert static_lds_size(module.functions["k"]) is None
