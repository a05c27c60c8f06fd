"""Two accesses are apart by their objects, by BEFORE's claims on this path, or by arithmetic."""

from dataclasses import replace

import pytest

from tests.core.harness import END, by_runs, pair_of, session_for
from verifier import terms as t
from verifier.contracts.claims import MirFacts
from verifier.core.memory import Bytes
from verifier.program.effect import Space
from verifier.terms import TRUE

NAMED = " :: ({} (s32) {} %ir.{}, addrspace 1)"


class ByName(MirFacts):
    def apart(self, earlier, later, same_iteration=True):
        return "their names differ" if earlier.base != later.base else None


def load_and_store(load, store):
    """The session, and the accesses of a store and of a load that only one arm makes."""
    code = f"""GLOBAL_STORE_DWORD %q, %a, 0, 0!x{store};
        S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.1:; %x:v = GLOBAL_LOAD_DWORD %p, 0, 0!x{load}; bb.2:; {END}"""
    session = session_for(replace(pair_of(code), facts=ByName(None)))
    return session.stores.aliasing, *session.before.accesses


@pytest.mark.parametrize(("name", "apart"), [("p", True), ("q", False)])
def test_a_fact_keeps_two_accesses_apart(name, apart):
    claims = NAMED.format("load", "from", name), NAMED.format("store", "into", "q")
    aliasing, store, load = load_and_store(*claims)
    assert aliasing.apart(load.place, False, store.place, load.when) == apart
    assert list(aliasing.used) == ["their names differ"] * apart


def test_a_fact_holds_only_on_the_paths_of_its_access():
    claims = NAMED.format("load", "from", "p"), NAMED.format("store", "into", "q")
    aliasing, store, load = load_and_store(*claims)
    assert not aliasing.apart(load.place, False, store.place, store.when)
    assert not aliasing.apart(load.place._replace(offset=4), True, store.place, load.when)


def test_only_stack_objects_are_apart_by_their_addresses():
    code = f"%x:v = V_MOV_B32_e32 %stack.0!x; %y:v = V_MOV_B32_e32 %stack.1!x; {END}"
    session = session_for(pair_of(code))
    addresses = [session.pair.before.stack.address(f"%stack.{n}") for n in (0, 1)]
    for space, apart in ((Space.SCRATCH, True), (Space.LDS, False)):
        one, other = (Bytes(space, x, 0, 4) for x in addresses)
        assert session.stores.aliasing.apart(one, True, other, TRUE) == apart


def test_addresses_of_two_spaces_are_not_compared():
    aliasing, base = session_for(pair_of(END)).stores.aliasing, t.var("p", 64)
    one, other = (
        Bytes(Space.GLOBAL, t.or_(base, 8), 0, 4),
        Bytes(Space.GLOBAL, t.and_(base, -9), 0, 4),
    )
    assert aliasing.apart(one, True, other, TRUE)
    assert not aliasing.apart(one, True, other._replace(space=Space.BUFFER), TRUE)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_store_of_after_has_only_the_claims_of_its_own_paths(elsewhere):
    """%k and %l are one address. BEFORE names it in one arm, or everywhere."""
    named = " :: (store (s8) into %ir.{}, addrspace 3)"
    first = "DS_WRITE_B8_gfx9 %{}, %b, 0, 0!x"
    second = f"DS_WRITE_B8_gfx9 %c, %a, 0, 0!x{named.format('p')};"
    claim = " :: (store (s8), addrspace 3)" if elsewhere else named.format("q")
    old = f"{first.format('l' if elsewhere else 'k')}{claim};"
    code = f"""%k:v = V_ADD_U32_e64 %a, %b, 0!x; %o:v = V_OR_B32_e64 %a, %b!x;
        %n:v = V_AND_B32_e64 %a, %b!x; %l:v = V_ADD_U32_e64 %o, %n, 0!x; {old} {second} S_BARRIER;
        S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.1:; {first.format("k")}{named.format("q")}; bb.2:; {END}"""
    pair = pair_of(code, f"{old} {second} => {second} {first.format('k')}{claim};")
    found = by_runs(replace(pair, facts=ByName(None)))
    assert "no alias claim" in found if elsewhere else found == "proved"


@pytest.mark.parametrize(
    ("distance", "offset", "apart"),
    [(32, 12, True), (16, 16, False), (8, 4, True), (8, 8, False), (8, 12, True), (-4, -4, False)],
)
def test_words_of_wide_accesses_are_apart_only_if_their_own_bytes_are(distance, offset, apart):
    """The second base is so far past the first, in a form that only the solver sees through."""
    aliasing = session_for(pair_of(END)).stores.aliasing
    x, y = t.var("x", 64), t.var("y", 64)
    first, second = t.add(x, y), t.add(t.add(t.or_(x, y), t.and_(x, y)), distance)
    one, other = Bytes(Space.GLOBAL, first, offset, 4), Bytes(Space.GLOBAL, second, 0, 4)
    assert aliasing.apart(one, True, other, TRUE) == apart
