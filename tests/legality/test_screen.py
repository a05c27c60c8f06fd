"""The screens that spare the engine must not hide a violation."""

import random

from verifier.legality import blocks, engine
from verifier.legality.liveness import Screen
from verifier.mir.reader import parse_text
from verifier.target.select import target_for

REGISTERS = ["%0:vgpr_32", "%1:vgpr_32", "$vgpr0", "$vgpr1", "$vgpr0_vgpr1", "$scc"]


def random_function(rng):
    lines = []
    for block in range(4):
        live = [name for name in REGISTERS[2:] if rng.random() < 0.8]
        successors = {min(block + 1, 3), rng.randrange(1, 4)}
        lines += [
            f"bb.{block}:",
            "successors: " + ", ".join(f"%bb.{n}" for n in sorted(successors)),
        ]
        lines += [f"liveins: {', '.join(live)}"] if live else []
        if block == 0:
            lines += [f"{name} = IMPLICIT_DEF" for name in REGISTERS[:2] if rng.random() < 0.8]
        for _ in range(3):
            flag = rng.choice(["implicit"] * 4 + ["implicit killed", "implicit-def dead"])
            lines.append(
                rng.choice(
                    [f"S_NOP 0, {flag} {rng.choice(REGISTERS)}"] * 9
                    + [f"S_NOP 0, implicit-def {rng.choice(REGISTERS)}"] * 6
                    + [f"%1:vgpr_32 = PHI %0, %bb.{rng.randrange(4)}", f"S_BRANCH %bb.{block}"]
                )
            )
    return parse_text("\n".join(lines))[0]


def test_the_screens_change_no_answer():
    target, rng = target_for(None, "gfx900", None, 22), random.Random(1)
    program = engine.shipped("lint/blocks.lp", "lint/liveness.lp")
    seen = set()
    for _ in range(150):
        function = random_function(rng)
        screen = Screen(function, target)
        few = [*screen.facts(), *blocks.facts(function, target)]
        screen.suspect_everything()
        every = [*screen.facts(), *blocks.facts(function, target, everything=True)]
        screened, whole = (engine.derive(program, f, [("violation", 2)]) for f in (few, every))
        assert screened == whole
        seen.update(name for name, _ in whole["violation"])
    assert len(seen) >= 9
