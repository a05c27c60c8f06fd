"""What an encoding leaves unsaid must neither hide a fault nor make one up."""

import pytest

from tests.asm.test_reader import read
from verifier import lint, target_for

READ = "read-before-wait"
LOAD = "global_load_dword v3, v[0:1], off"
IMAGE = "image_atomic_add v2, v0, s[0:7] dmask:1 dim:SQ_RSRC_IMG_1D unorm"
PRESERVE = "v_mov_b32_sdwa {}, v2 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE"
SWAP = "buffer_atomic_cmpswap v[2:3], off, s[0:3], 0 glc"
DPP8 = "dpp8:[0,1,2,3,4,5,6,7]"
# The last two fill the braces, for the broken code and for the right code.
CASES = [
    (READ, "gfx90a", "ds_read_b32 v2, v0|ds_gws_init {} gds|s_waitcnt lgkmcnt(0)", "v2", "v4"),
    ("write-before-wait", "gfx900", f"{LOAD}|{PRESERVE}", "v3", "v4"),
    (READ, "gfx1030", f"{IMAGE} {{}}|v_mov_b32 v5, v2", "glc", ""),
    (READ, "gfx1030", f"{LOAD}|{IMAGE} {{}}|s_waitcnt vmcnt(1)|v_mov_b32 v5, v3", "", "glc"),
    (READ, "gfx900", f"{SWAP}|v_mov_b32 v5, {{}}", "v2", "v3"),
    (READ, "gfx900", "s_load_dwordx2 vcc, s[0:1], 0|v_mov_b32 v0, {}", "src_vccz", "src_scc"),
    (READ, "gfx1200", "s_barrier_signal_isfirst -1|v_mov_b32 v0, {}", "src_scc", "s0"),
    ("source-overwritten", "gfx1100", "exp mrt0 v2, v1, off, off|v_mov_b32 {}, 0", "v1", "v0"),
    ("source-overwritten", "gfx900", "exp mrt0 v2, v2, v3, v3 compr|v_mov_b32 {}, 0", "v3", "v0"),
    (
        "transcendental-result-read",
        "gfx1100",
        f"{{}} v1, v0 {DPP8}|v_add_f32 v2, v1, v1",
        "v_rcp_f32",
        "v_floor_f32",
    ),
]


@pytest.mark.parametrize(("rule", "mcpu", "text", "broken", "right"), CASES)
def test_a_fault_and_its_twin(rule, mcpu, text, broken, right):
    def rules(word):
        (function,) = read(f"{text.format(word)}|s_endpgm", mcpu)
        return [found.rule for found in lint(function, target_for(function, None, None, None))]

    assert (rules(broken), rules(right)) == ([rule], [])
