"""Short MIR for the prover's tests. Instructions end at `;`, and `!x` and the like are operands."""

import re

from verifier import Options, check_pair, parse_text, target_for

_FILE = """\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1, $vgpr2, $vgpr4_vgpr5, $vgpr6_vgpr7, $sgpr4, $sgpr5, $sgpr6_sgpr7
{}"""
_INPUTS = """%a:vgpr_32 = COPY $vgpr0; %b:vgpr_32 = COPY $vgpr1; %c:vgpr_32 = COPY $vgpr2;
    %p:vreg_64 = COPY $vgpr4_vgpr5; %q:vreg_64 = COPY $vgpr6_vgpr7;
    %s:sreg_32 = COPY $sgpr4; %t:sreg_32 = COPY $sgpr5; %m:sreg_64 = COPY $sgpr6_sgpr7;
    %zero:sreg_32 = S_MOV_B32 0; %none:sreg_64 = S_MOV_B64 0;"""
_SHORT = {
    "!x": ", implicit $exec",
    "!f": ", implicit $mode, implicit $exec",
    "!s": ", implicit-def $scc",
    "!cf": ", implicit-def $exec, implicit-def $scc, implicit $exec",
    "?s": " implicit $scc",
    ":v ": ":vgpr_32 ",
    ":s ": ":sreg_32 ",
    ":m ": ":sreg_64 ",
}


def function(code):
    lines = (line.strip() for line in (_INPUTS + code).split(";"))
    body = "".join(f"{'  ' if x.startswith('bb.') else '    '}{x}\n" for x in lines if x)
    for short, full in _SHORT.items():
        body = body.replace(short, full)
    return parse_text(_FILE.format(body))[0]


def check(before, after, mcpu="gfx900", **options):
    """With the pre-test off, so that a wrong pair has to get past the prover to be refuted."""
    target = target_for(None, mcpu, None, 22)
    options = Options(**{"timeout": 60, "pretest": False, **options})
    return check_pair(function(before), function(after), target, options)


def edited(code, *edits):
    """Each edit is `old => new`, and must match exactly once."""
    for edit in edits:
        old, new = (part.strip() for part in edit.split("=>"))
        pattern = r"\s+".join(map(re.escape, old.split()))
        code, count = re.subn(pattern, lambda _, new=new: new, code)
        assert count == 1, f"'{old}' matches {count} times"
    return code


def verdict(code, *edits, **options):
    return check(code, edited(code, *edits), **options).verdict
