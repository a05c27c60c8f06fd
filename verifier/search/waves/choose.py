"""Values for inputs, invented as a run first asks for them."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from verifier.interp.inputs import Request
from verifier.interp.memory import never_changes
from verifier.interp.wave import APERTURES, GLOBAL, LDS, SCRATCH, Entry, Word
from verifier.search.waves import corners
from verifier.search.waves.roles import Role, Roles
from verifier.terms.concrete import WORD

_EDGES = (
    0, 1, 2, 31, 32, 33, 63, 64, 0x7F, 0x80, 0xFF, 0x100, 0x7FFF, 0x8000, 0xFFFF, 0x10000,
    0x7FFFFF, 0x800000, 0xFFFFFF, 0x1000000, 0x7FFFFFFF, 0x80000000, 0x80000001, 0x80008000,
    0xFFFF0000, 0xFFFF8000, 0xFFFFFFFE, WORD,
)  # fmt: skip
_SPECIAL_FLOATS = (
    0, 0x80000000, 1, 0x807FFFFF, 0x00800000, 0x3F800000, 0xBF800000, 0x3F000000, 0x7F7FFFFF,
    0x7F800000, 0xFF800000, 0x7FC00000, 0x7FF00000, 0x3FF00000, 0x7FF80000, 0x7C007E00, 0x80010001,
)  # fmt: skip
CORNERS = "corners"


@dataclass(frozen=True, slots=True)
class Theme:
    """How one wave's inputs are drawn."""

    data: str  # a key of `Draws.kinds`, or `typed` or `corners` to go by how it is used
    control: str  # for inputs that decide branches
    index: str = "tiny"
    aliased: bool = False  # pointers may meet
    changes: bool = False  # the environment changes memory at events
    wild: float = 0.0  # the share of indexes and bounds that are drawn from all kinds
    uniform: bool = False  # all lanes get the same data
    flat: str = GLOBAL  # the memory that flat pointers point to
    named: bool = False  # pointers go to an address that the code has as a constant
    skew: int = 0  # how far past a dword they point


class Draws:
    """A `Chooser`."""

    def __init__(self, roles: Roles, theme: Theme, random: Random, size: int) -> None:
        self.roles, self.theme, self.random, self.size = roles, theme, random, size
        self._constants = roles.constants or [0]
        self._pointers = 0
        self._known: dict[object, int] = {}
        self._earlier: list[list[int]] = []  # corners that were drawn, each for all lanes
        self.kinds: dict[str, Callable[[], int]] = {
            "random": lambda: random.getrandbits(32),
            "tiny": lambda: random.choice((0, 0, 0, 1, 1, 2, 3)),
            "few": lambda: random.choice((1, 1, 2, 2, 3, 4)),
            "small": lambda: random.randrange(1, 9),
            "medium": lambda: random.choice((random.randrange(80), 4 << random.randrange(7))),
            "signed": lambda: random.randrange(-9, 10) & WORD,
            "edge": lambda: random.choice(_EDGES),
            "constant": self._constant,
            "large": self._large,
            "float": self._float,
            "half": lambda: self._half() | self._half() << 16,
            "special": lambda: random.choice(_SPECIAL_FLOATS),
            "magnitude": lambda: random.getrandbits(random.randrange(1, 33)),
        }
        self._mixture = [kind for kind in self.kinds if kind != "large"]
        self.kinds["mixed"] = lambda: self.kinds[random.choice(self._mixture)]()

    def __call__(self, request: Request) -> Entry | None:
        key, load = request.key, request.load
        stays = not self.theme.changes or load is None
        if type(key) is Word and key.event and (stays or (load and never_changes(load))):
            return None
        if request.reader not in self._known:
            self._known[request.reader] = self.roles.of(request.reader)
        role = self._known[request.reader]
        if request.width == 0:
            return self._each(request, lambda: self.random.getrandbits(1))
        counts = role & Role.CONTROL and not role & Role.READ_ONLY and self._chance(0.25)
        if role & (Role.BASE | Role.UPPER) and not counts:
            return self._pointer(request, role)
        if request.width > 32:
            return self._each(request, lambda: self.random.getrandbits(44) << 4)
        steers = role & Role.INDEX or (role & Role.CONTROL and self.theme.control != CORNERS)
        if steers and not role & (Role.FLOAT | Role.HALF):
            return self._count(request, role)
        if self.theme.data == CORNERS:
            return self._corners(request, role)
        return self._each(request, self._kind(self.theme.data, role))

    def _chance(self, share: float) -> bool:
        return self.random.random() < share

    def _each(self, request: Request, draw: Callable[[], int]) -> Entry:
        if request.varying and not self.theme.uniform:
            return {lane: draw() for lane in range(self.size)}
        return draw()

    def _kind(self, kind: str, role: int) -> Callable[[], int]:
        if kind == "typed":
            kind = "half" if role & Role.HALF else "float" if role & Role.FLOAT else "random"
        elif kind == "mixed" and self._chance(0.5):
            kind = self.random.choice(self._mixture)
        return self.kinds[kind]

    def _corners(self, request: Request, role: int) -> Entry:
        """Some lanes take only the extremes, and some what another input has, or nearly that."""
        random, width = self.random, request.load.value.width if request.load else request.width
        drawn = random.choices(self._pool(request, role), k=self.size if request.varying else 1)
        other = random.choice(self._earlier) if self._earlier else drawn
        for lane, choice in enumerate(random.choices(range(16), k=len(drawn))):
            if lane % 16 == 3 and not role & (Role.FLOAT | Role.HALF):
                drawn[lane] = random.choice(corners.extremes(width)) & WORD
            elif choice < 2:
                drawn[lane] = self._constant()
            elif choice == 2 or lane % 16 == 5:
                drawn[lane] = other[lane % len(other)]
            elif choice == 3:
                like = other[lane % len(other)]
                drawn[lane] = random.choice((like + 1, -like, ~like, like ^ 1 << width - 1)) & WORD
        self._earlier.append(drawn)
        return dict(enumerate(drawn)) if request.varying else drawn[0]

    def _pool(self, request: Request, role: int) -> Sequence[int]:
        if role & (Role.DOUBLE | Role.FRACTION):
            return corners.words_of_doubles(bool(role & Role.DOUBLE))
        if role & Role.HALF:
            return corners.pairs(corners.HALF)
        if role & Role.FLOAT:
            is_narrow = (request.load.value.width if request.load else request.width) == 16
            return corners.pairs(corners.BFLOAT) if is_narrow else corners.floats(corners.FLOAT)
        return corners.integers(request.width)

    def _pointer(self, request: Request, role: int) -> Entry:
        self._pointers += 1
        meets = self.theme.aliased and not role & Role.READ_ONLY
        number = 1 if meets else self._pointers + 1
        memory = self.theme.flat if role & Role.FLAT else GLOBAL
        if not role & Role.BASE:
            return APERTURES.get(memory, number)
        if role & Role.PRIVATE or memory == SCRATCH:
            return 64 * (number % 32)
        if self.theme.named:
            start = self.random.choice([x & WORD for x in self._constants if x % 4 == 0] or [0])
            return {n: start + 4 * n & WORD for n in range(self.size)} if request.varying else start
        start = (number << 14) + self.theme.skew
        if meets:
            start += self.random.choice((0, 0, 0, 0, 4, 8, 16))
        elif self.theme.index != "tiny" and self._chance(0.3):
            start = -self.random.choice((16, 32, 64, 256, 256, number << 14)) & WORD
        if not request.varying:
            return start
        stride = 256 if self.theme.aliased else self.random.choice((64, 256))
        return {lane: start + stride * lane & WORD for lane in range(self.size)}

    def _count(self, request: Request, role: int) -> Entry:
        """An index, a bound or a flag."""
        kind = self.theme.index if role & Role.INDEX else self.theme.control
        if (
            role & Role.WIDE
            and not role & Role.PACKED
            and kind not in ("mixed", "random")
            and self._chance(0.9)
        ):
            return 0
        if role & Role.INDEX and request.varying and self._chance(0.8):
            # Work-item numbers come packed, ten bits for each dimension.
            rows = 1 << 10 | 1 << 20 if self._chance(2 * self.theme.wild) else 0
            return {lane: lane + rows for lane in range(self.size)}
        if self._chance(self.theme.wild):
            kind = self.random.choice(("magnitude", "edge", "signed", "medium", "constant"))
        if role & Role.INDEX and role & Role.CONTROL and kind == "tiny":
            # In a register it is likely a group's number, and in memory a stride or a bound.
            if request.load is not None and self._chance(0.7):
                kind = self.random.choice(
                    ("few", "few", "small", "medium" if self.theme.wild else "few")
                )
            elif request.load is None and self._chance(0.6):
                return 0
        draw = self._kind(kind, role)
        width = 16 if role & Role.PACKED else request.load.value.width if request.load else 32
        if width < 32 and kind not in ("mixed", "edge"):
            return self._each(request, lambda: _packed(draw, width))
        return self._each(request, draw)

    def _constant(self) -> int:
        novel = self.roles.novel and self._chance(0.5)
        constant = self.random.choice(self.roles.novel if novel else self._constants)
        constant >>= 32 * self.random.getrandbits(1) if constant > WORD else 0
        return constant + self.random.choice((0, 0, 0, 1, -1)) & WORD

    def _large(self) -> int:
        """A bound that takes a loop just past a round that the code singles out."""
        counts = round_numbers(self.roles.novel) or round_numbers(self._constants) or [40]
        return max(self.random.choices(counts, k=2)) + self.random.randrange(1, 4)

    def _real(self) -> float:
        random = self.random
        return random.choice(
            (random.uniform(-1, 1), random.uniform(-8, 8), random.randrange(-16, 17) / 4)
        )

    def _float(self) -> int:
        scale = 2.0 ** self.random.randrange(-30, 31) if self._chance(0.15) else 1.0
        return int.from_bytes(struct.pack("<f", self._real() * scale), "little")

    def _half(self) -> int:
        return int.from_bytes(struct.pack("<e", self._real()), "little")


def _packed(draw: Callable[[], int], width: int) -> int:
    return sum(draw() % (1 << width) << start for start in range(0, 32, width))


def round_numbers(constants: list[int]) -> list[int]:
    """The constants that could count the rounds of a loop that ends in time."""
    return [constant for constant in constants if 8 < constant <= 5000]


_FIRST_THEMES = (
    Theme("typed", "small"),
    Theme("random", "medium", changes=True),
    Theme("typed", "few", aliased=True),
    Theme("mixed", "mixed", "mixed"),
    Theme("small", "few", changes=True),
    Theme("constant", "constant"),
    Theme("special", "medium"),
    Theme("edge", "signed", "edge"),
)


def theme_for(number: int, random: Random) -> Theme:
    if number < len(_FIRST_THEMES):
        return _FIRST_THEMES[number]
    if number % 32 in (14, 16):
        return Theme("typed", "few", aliased=True, flat=LDS if number % 32 == 14 else SCRATCH)
    if number % 32 in (19, 27):
        return Theme("typed", "few", named=True)
    if number % 32 in (21, 29):
        return Theme("typed", "few", skew=2 if number % 32 == 21 else random.choice((1, 3)))
    data = ("typed", "typed", "mixed", "mixed", "constant", "edge", "special", "small", "random")
    control = ("tiny", "few", "few", "small", "medium", "medium", "constant", "mixed", "signed")
    return Theme(
        random.choice(data),
        "large" if number % 64 in (10, 42) else random.choice(control),
        random.choice(("tiny", "tiny", "tiny", "small", "medium", "mixed")),
        aliased=random.random() < 0.15,
        changes=random.random() < 0.4,
        wild=random.choice((0.0, 0.0, 0.1, 0.3)),
        uniform=random.random() < 0.1,
    )


def corner_theme(number: int) -> Theme:
    """For IR, whose faults lie in single values more often than in control flow."""
    return Theme(CORNERS, "few" if number % 4 == 3 else CORNERS, ("tiny", "mixed")[number % 2])


def mask_for(number: int, random: Random, size: int) -> int:
    """Few lanes make a cheap run with few races, so most masks are sparse."""
    full, half = (1 << size) - 1, size // 2
    sparse = sum({1 << random.randrange(size) for _ in range(3)})
    first = (0b1011 | 1 << half + 2, full, 1, sparse | 0b110, 1 << size - 1, 0xF, 0b11, sparse)
    if number < len(first):
        return first[number]
    halves = ((1 << half) - 1, full >> half << half, full // 3, full ^ 1 << random.randrange(size))
    dense = random.choice((full, full, random.getrandbits(size) | sparse, random.choice(halves)))
    single = 1 << random.choice((0, 0, size - 1, random.randrange(size)))
    low = random.randrange(1, 256)
    return random.choice((dense, dense, single, single, sparse, sparse | 1, low, low))
