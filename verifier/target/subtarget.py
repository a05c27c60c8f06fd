"""One processor with its features, as one version of LLVM describes it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from verifier.errors import InputError
from verifier.mir.model import RegMask
from verifier.target import changed, registers
from verifier.target.tables import NEWEST, VERSIONS, Opcode, RegisterClass, Tables, bundled

_GENERATIONS = {"volcanic-islands": 8} | {f"gfx{number}": number for number in range(9, 16)}
# For an LLVM whose triples name the processor: its tables hold only the gfx names.
_ALIASES = {"carrizo": "gfx801", "iceland": "gfx802", "tonga": "gfx802", "tongapro": "gfx805"}
_ALIASES |= {"fiji": "gfx803", "polaris10": "gfx803", "polaris11": "gfx803", "stoney": "gfx810"}
_WAVES = {"wavefrontsize32": 32, "wavefrontsize64": 64}

# SIRegisterInfo::getCalleeSavedRegs. Every other convention is an entry point or never returns.
_SAVED_BY_CONVENTION = {
    "ccc": "csr_amdgpu",
    "fastcc": "csr_amdgpu",
    "coldcc": "csr_amdgpu",
    "amdgpu_gfx": "csr_amdgpu_si_gfx",
    "amdgpu_gfx_whole_wave": "csr_amdgpu_si_gfx",
    "amdgpu_cs_chain_preserve": "csr_amdgpu_cs_chainpreserve",
}


class Target:
    """Get one from `select.target_for`, which gives one object for equal settings.

    `mcpu` is the processor's name alone; `mattr` holds every feature switch that was applied, with
    commas between; `llvm` is the version that was asked for, and `tables.llvm` the one in use.
    """

    def __init__(self, mcpu: str, mattr: str, llvm: int, tables_file: str | None) -> None:
        self.mcpu = mcpu
        self.mattr = mattr
        self.llvm = llvm
        self.tables_file = tables_file
        self.tables = load(tables_file) if tables_file else bundled(min(llvm, NEWEST))
        self._processor = self._find_processor()
        self.features = self._apply_switches()
        self.generation = self._find_generation()
        self.wave_size = self._find_wave_size()
        self.features = self.features - _WAVES.keys() | {f"wavefrontsize{self.wave_size}"}
        # GCNSubtarget::enableFlatScratch
        self.flat_scratch = self.has("architected-flat-scratch") or (
            self.has("enable-flat-scratch") and self.has("flat-scratch-insts")
        )
        self.notes = tuple(self._notes())
        self._mode: int = self._processor["modes"][self.wave_size == 64]
        self._opcodes: dict[str, Opcode | None] = {}
        self._classes: dict[str, RegisterClass | None] = {}
        self._subregisters: dict[str, tuple[int, int] | None] = {}
        self._masks: dict[RegMask, frozenset[str] | None] = {}
        self._mask_names: dict[RegMask, str | None] = {}

    def __reduce__(self) -> tuple[Callable[..., Target], tuple[object, ...]]:
        return interned, (self.mcpu, self.mattr, self.llvm, self.tables_file)

    def __repr__(self) -> str:
        return f"Target({self.mcpu!r}, {self.mattr!r}, {self.llvm}, {self.tables_file!r})"

    def has(self, feature: str) -> bool:
        return feature in self.features

    def opcode(self, name: str) -> Opcode | None:
        if name not in self._opcodes:
            known = self.tables.opcode(name, self._mode)
            if known and self.tables.llvm <= 22 < self.llvm:
                known = changed.as_after_22(known)
            self._opcodes[name] = known or changed.computation(name, self.opcode)
        return self._opcodes[name]

    def encodable(self, name: str) -> bool | None:
        """Does LLVM map this pseudo to an encoding of this processor's family?

        False is firm. True is weaker: processors of one family share the map, whatever their
        features. None where the map is silent, as for pseudos that are expanded first.
        """
        entry = self.tables.get(f"opcode {name}")
        if entry is None or self._processor["family"] is None:
            return None
        if name.endswith("_sdwa") and not self.has("sdwa"):
            return False  # the map has gfx9's encoding for every generation without its own
        digit = self.tables.get(f"encodings {entry[1]}")[self._processor["family"]]
        return {"0": False, "1": True}.get(digit)

    def register_class(self, name: str) -> RegisterClass | None:
        if name not in self._classes:
            self._classes[name] = self.tables.register_class(name)
        return self._classes[name]

    def is_register(self, physical: str) -> bool:
        """Does this version of LLVM have a register of that name?"""
        return self._all_registers.contains(physical)

    @cached_property
    def _all_registers(self) -> RegisterClass:
        numbered, special = self.tables.get("registers")
        starts = {kind: int(digits, 16) for kind, digits in numbered.items()}
        return RegisterClass("", 0, False, frozenset(), starts, frozenset(special))

    def subregister(self, name: str) -> tuple[int, int] | None:
        """The bit offset and bit width of a subregister index."""
        if name not in self._subregisters:
            entry = self.tables.get(f"subregister {name}")
            self._subregisters[name] = (entry[0], entry[1]) if entry else None
        return self._subregisters[name]

    def preserved(self, mask: RegMask) -> frozenset[str] | None:
        """The 32-bit units that a call with this mask keeps. None if that cannot be told."""
        if mask not in self._masks:
            self._masks[mask] = self._decode(mask)
        return self._masks[mask]

    def mask_name(self, mask: RegMask) -> str | None:
        """The name of a mask, also of one that the debug form lists and cuts short."""
        if mask not in self._mask_names:
            self._mask_names[mask] = self._name(mask)
        return self._mask_names[mask]

    def _name(self, mask: RegMask) -> str | None:
        if mask.name is not None:
            return mask.name.lower() if self.tables.get(f"mask {mask.name.lower()}") else None
        listed = list(mask.registers)
        matches = {}
        for name in self.tables.names("mask"):
            entry = self.tables.get(f"mask {name}")
            shared = min(len(listed), len(entry["first"]))
            same_size = entry["count"] == len(listed) + mask.omitted
            if same_size and entry["first"][:shared] == listed[:shared]:
                matches[entry["units"]] = name
        return next(iter(matches.values())) if len(matches) == 1 else None

    def _decode(self, mask: RegMask) -> frozenset[str] | None:
        if mask.name is None and not mask.omitted:
            whole = (name for name in mask.registers if registers.half(name) is None)
            return frozenset(unit for name in whole for unit in registers.units(name))
        name = self.mask_name(mask)
        return frozenset(self.tables.get(f"mask {name}")["units"].split()) if name else None

    def callee_saved(self, calling_convention: str) -> frozenset[str]:
        """The SGPRs, VGPRs and AGPRs that a function of this convention owes its caller."""
        name = _SAVED_BY_CONVENTION.get(calling_convention)
        if name is None:
            return frozenset()
        if self.has("gfx90a-insts") and calling_convention != "amdgpu_cs_chain_preserve":
            name += "_gfx90ainsts"
        # A mask also lists constant registers, which nobody saves.
        kept = self.preserved(RegMask(name)) or ()
        return frozenset(unit for unit in kept if registers.family(unit))

    def _find_processor(self) -> Any:
        for name in (self.mcpu, _ALIASES.get(self.mcpu)):
            if processor := self.tables.get(f"processor {name}"):
                return processor
        known = [v for v in VERSIONS if bundled(v).get(f"processor {self.mcpu}")]
        if known and not self.tables_file:
            span = f"{known[0]} to {known[-1]}" if len(known) > 1 else f"{known[0]}"
            hint = f"LLVM {span} has it: choose the version with --llvm"
        else:
            names = [n for n in self.tables.names("processor") if n[:4] in ("gfx8", "gfx9", "gfx1")]
            hint = f"--mcpu takes {', '.join(names)}; for a newer one give --tables"
        raise InputError(f"LLVM {self.tables.llvm} has no processor '{self.mcpu}'; {hint}")

    def _apply_switches(self) -> frozenset[str]:
        """As in LLVM, `+f` brings what f implies, and `-f` takes away whatever implies f."""
        features = set(self._processor["features"])
        for switch in filter(None, self.mattr.split(",")):
            name = switch[1:]
            implied = self.tables.get(f"feature {name}")
            if implied is None:
                continue
            if switch[0] == "+":
                features |= {name, *implied}
            else:
                features -= {f for f in features if name in (f, *self.tables.get(f"feature {f}"))}
        return frozenset(features)

    def _find_generation(self) -> int:
        # From the processor itself, since a `-f` can take the generation's feature away with it.
        found = [_GENERATIONS[f] for f in self._processor["features"] if f in _GENERATIONS]
        if not found:
            raise InputError(f"'{self.mcpu}' is not supported: --mcpu must be gfx8 or newer")
        return max(found)

    def _find_wave_size(self) -> int:
        switches = self.mattr.split(",")
        asked = {size for f, size in _WAVES.items() if f"+{f}" in switches and self.has(f)}
        if len(asked) > 1:
            raise InputError("both wavefrontsize32 and wavefrontsize64 are on: choose with --mattr")
        if asked == {32} and self.generation < 10:
            raise InputError(f"{self.mcpu} has no wave32")
        return asked.pop() if asked else 32 if self.generation >= 10 else 64

    def _notes(self) -> list[str]:
        notes = list(self.tables.notes)
        if self.llvm != self.tables.llvm and self.tables_file:
            notes.append(f"the given tables are those of LLVM {self.tables.llvm}, not {self.llvm}")
        elif self.llvm != self.tables.llvm:
            notes.append(
                f"LLVM {self.llvm} is newer than the built-in tables, so those of LLVM "
                f"{self.tables.llvm} are used; `waveproof tables` reads them from your build"
            )
        for switch in filter(None, self.mattr.split(",")):
            if self.tables.get(f"feature {switch[1:]}") is None:
                notes.append(f"LLVM {self.tables.llvm} has no feature '{switch[1:]}': ignored")
        return notes


load = cache(Tables)


@cache
def interned(mcpu: str, mattr: str, llvm: int, tables_file: str | None) -> Target:
    return Target(mcpu, mattr, llvm, tables_file)
