"""The trusted prover. Only `proof.py` makes a Proof, and all that it rests on is in this package.

The claim: for every input and every choice of AFTER's undefined values, BEFORE's can be chosen so
that, unless BEFORE breaks a promise of its own, both versions show the same events and memory.

1. `run` executes each version on one symbolic lane, with one state whose writes are guarded by
   their paths. It gives a trace of events and accesses, as terms over the inputs.
2. A loop runs once, from a state that an invariant describes (`iteration`). `induction` shows that
   paired loops start and repeat together, after the same events, and that the invariant holds at
   entry and again at the back edge. So the one iteration stands for all, and after the loop
   (`exits`) its variables stand for the last. Nothing is taken to end, so records are compared only
   with those on the same side of each loop and call.
3. `events` pairs the events of each channel by how many came before. What an event gives back is
   named by that number: up to the first event that differs both versions were given the same, and
   so none differs.
4. `accesses` holds AFTER to what was assumed of BEFORE: it reads no more, claims no more, and
   stores to the stack only where BEFORE does or within an object. Shared stores are matched one for
   one, so AFTER has no race that BEFORE lacks.
5. Each equation that these need is closed by the rules of `kernel` and `stores`.

`blocks` is a second way to a proof, for versions with one graph: a simulation, block by block.

Every choice comes from an `Oracle` or a `Tactic`, which are not trusted. A bad choice leaves an
obligation open, and that raises `Unproved`.
"""
