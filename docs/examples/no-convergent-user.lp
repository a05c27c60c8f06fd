% "Do not rematerialize a register that has a convergent user." For `propose remat`.

forbid(S, "convergent-user") :- moved(S, D), def_use(D, U, _), convergent(U).
