% Immediate fields, and the offsets that some processors get wrong.
% Needs: overflows( "FLAT" "SMEM"

violation("immediate-range", I) :- overflows(I, N), takes(I, N, Name, _), Name != "offset".

reason("offset-range", "the offset does not fit the instruction's field on this target").
violation("offset-range", I) :- overflows(I, N), takes(I, N, "offset", _).

% `setting` gives an offset as 0, 1 if it is positive, -4 if a negative multiple of 4, or else -1.
offset(I, Kind) :- set(I, "offset", Kind), takes(I, N, "offset", _), not overflows(I, N).
has(I, Name) :- takes(I, _, Name, _), is(I, ("FLAT"; "SMEM")).
scratch(I) :- is(I, "FLAT"), lined_up(I, Op), flag(Op, "FlatScratch").
generic(I) :- is(I, "FLAT"), lined_up(I, Op), not flag(Op, "FlatScratch"), not flag(Op, "FlatGlobal").

reason("offset-erratum", "this processor does not apply such an offset rightly").
violation("offset-erratum", I) :- feature("flat-segment-offset-bug"), generic(I), offset(I, 1).
violation("offset-erratum", I) :- feature("negative-scratch-offset-bug"), scratch(I),
    has(I, "saddr"), offset(I, (-1; -4)).
violation("offset-erratum", I) :- feature("negative-unaligned-scratch-offset-bug"), scratch(I),
    has(I, "vaddr"), offset(I, -1).

% RDNA4 8.1.1: the sum of the field and the offset register may not be negative.
reason("offset-negative", "a scalar access has a negative offset, and no register to add to it").
violation("offset-negative", I) :- is(I, "SMEM"), offset(I, (-1; -4)), not has(I, "soffset"),
    lined_up(I, Op), flag(Op, "MayLoad"), not flag(Op, "UnmodeledSideEffects").
