% The data of an image instruction (SIInstrInfo::verifyInstruction).
% Needs: "dmask"

channels(I, 4) :- set(I, "dmask", _), lined_up(I, Op), flag(Op, "Gather4").
channels(I, (M & 1) + (M / 2 & 1) + (M / 4 & 1) + (M / 8 & 1)) :- set(I, "dmask", M), M >= 0,
    lined_up(I, Op), not flag(Op, "Gather4").
halved(I) :- set(I, "d16", Value), Value != 0, not feature("unpacked-d16-vmem").
data_words(I, (Count + 1) / 2) :- channels(I, Count), halved(I).
data_words(I, Count) :- channels(I, Count), not halved(I).
status(I) :- set(I, ("tfe"; "lwe"), Value), Value != 0.
image_words(I, Count + 1) :- data_words(I, Count), status(I).
image_words(I, Count) :- data_words(I, Count), not status(I).

reason("image-size", "an image load returns more words than its result has").
violation("image-size", I) :- image_words(I, Count), takes(I, N, "vdata", _), operand(I, N, def),
    bits(I, N, Bits), Bits < 32 * Count, lined_up(I, Op), not flag(Op, "MayStore").
