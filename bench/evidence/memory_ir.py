"""Random IR that is mostly memory accesses: every address space, width, extension and atomic."""

from __future__ import annotations

from bench.evidence.random_ir import LOCAL_BYTES, OUT_BYTES, TABLE_BYTES, Body

# What the host has in place of a cast that only the GPU knows.
ON_THE_HOST = {
    "addrspacecast ptr addrspace(0) %private to ptr": "getelementptr i8, ptr %private, i32 0",
    "call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %out, i16 0, "
    "i64 65536, i32 0)": "addrspacecast ptr addrspace(1) %out to ptr addrspace(8)",
}

_POINTERS = {"global": 1, "local": 3, "flat": 0, "buffer": 7}
_WIDE = {"i8": 1, "i16": 2, "i32": 4, "i64": 8, "<3 x i32>": 12, "<4 x i32>": 16}
_CONSTANT = _WIDE | {"<8 x i32>": 32, "<16 x i32>": 64}
_ATOMICS = ("xchg", "add", "sub", "and", "or", "xor", "max", "min", "umax", "umin", "uinc_wrap")
_ATOMICS += ("udec_wrap", "cmpxchg")
_SCOPES = ('syncscope("agent")', 'syncscope("workgroup")')
_COARSE = "!amdgpu.no.fine.grained.memory !{}"


class MemoryBody(Body):
    def _start(self) -> None:
        self.spaces = ["global", "local", "private"]
        if self.random.random() < 0.4:
            self.spaces.remove("local")
        super()._start()
        # A choice at run time keeps llc from seeing through the flat pointer.
        self.behind_flat = self.random.choice(self.spaces)
        near, far = (
            self.emit(f"addrspacecast {self._pointer(x)} %{x} to ptr")
            for x in (self.behind_flat, "global")
        )
        never = self.emit("icmp eq i32 %u1, 12345")
        far = self.emit(f"getelementptr i8, ptr {far}, i32 {OUT_BYTES}")
        hidden = self.emit(f"select i1 {never}, ptr null, ptr {near}")
        self.lines.append(f"%flat = select i1 {self._rarely()}, ptr {far}, ptr {hidden}")
        resource = self.emit(list(ON_THE_HOST)[1])
        start = self.emit(f"addrspacecast ptr addrspace(8) {resource} to ptr addrspace(7)")
        self.lines.append(
            f"%buffer = getelementptr [{OUT_BYTES} x i8], ptr addrspace(7) {start}, i32 %id"
        )

    def _rarely(self) -> str:
        return self.emit("icmp eq i32 %u1, 54321")

    @staticmethod
    def _pointer(space: str) -> str:
        return f"ptr addrspace({_POINTERS[space]})" if space in _POINTERS else "ptr PRIVATE"

    def _finish(self) -> None:
        """What is left in LDS and private memory goes to the end of the lane's output."""
        type_ = f"<{LOCAL_BYTES // 4} x i32>"
        left = "zeroinitializer"
        for space in self.spaces[1:]:
            words = self.emit(f"load {type_}, {self._pointer(space)} %{space}, align 8")
            left = self.emit(f"add {type_} {left}, {words}")
        end = self.emit(
            f"getelementptr i8, ptr addrspace(1) %global, i32 {OUT_BYTES - LOCAL_BYTES}"
        )
        self.lines.append(f"store {type_} {left}, ptr addrspace(1) {end}, align 8")
        super()._finish()

    def value(self, type_: str, depth: int) -> str:
        if depth == 0 or self.random.random() < 0.25:
            return super().value(type_, depth)
        kinds = (self._load, self._load, self._halves, self._store, self._store, self._atomic)
        word = self._scalar_load() if self.uniform else self.random.choice(kinds)()
        mixed = self.emit(f"xor i32 {word}, {self.value('i32', depth - 1)}")
        return self._convert("i32", mixed, type_)

    def _place(self, size: int, spaces: list[str] | None = None) -> str:
        """A register part and a constant, which may be negative, within the lane's own bytes."""
        random, align = self.random, min(size & -size, 8)
        pointer = self._pointer(space := random.choice(spaces or [*self.spaces, "flat", "buffer"]))
        room = (LOCAL_BYTES - size) // align
        mask = random.choice([x for x in (0, 1, 3, 7) if x <= room])
        constant, detour = random.randint(0, room - mask), random.choice((0, 0, 0, 3, -2, 700))
        index = self.emit(f"and i32 {self.value('i32', 0)}, {mask}")
        place, flags = f"%{space}", "" if detour else "inbounds nuw "
        for step in (self.emit(f"add i32 {index}, {detour}"), constant - detour):
            place = self.emit(f"getelementptr {flags}[{align} x i8], {pointer} {place}, i32 {step}")
        return f"{pointer} {place}, align {align}"

    def _word(self, type_: str, value: str) -> str:
        """32 bits that depend on all of a loaded value."""
        size = _CONSTANT[type_]
        if size < 4:
            return self.emit(f"{self.random.choice('sz')}ext {type_} {value} to i32")
        words = self.emit(f"bitcast {type_} {value} to <{size // 4} x i32>")
        total = "0"
        for index in range(size // 4):
            word = self.emit(f"extractelement <{size // 4} x i32> {words}, i32 {index}")
            total = self.emit(f"add i32 {self.emit(f'mul i32 {total}, 3')}, {word}")
        return total

    def _volatile(self) -> str:
        return "volatile " if self.random.random() < 0.15 else ""

    def _load(self) -> str:
        type_, size = self.random.choice(list(_WIDE.items()))
        return self._word(type_, self.emit(f"load {self._volatile()}{type_}, {self._place(size)}"))

    def _scalar_load(self) -> str:
        type_, size = self.random.choice(list(_CONSTANT.items()))
        table = self.emit("addrspacecast ptr addrspace(1) %table to ptr addrspace(4)")
        index = self.emit(f"and i32 {self.value('i32', 0)}, {self.random.choice((0, 252))}")
        offset = self.random.randrange(0, TABLE_BYTES - 256 - size, min(size, 4))
        for step in (index, offset):
            table = self.emit(
                f"getelementptr inbounds nuw i8, ptr addrspace(4) {table}, i32 {step}"
            )
        loaded = self.emit(f"load {type_}, ptr addrspace(4) {table}, align {min(size, 4)}")
        return self._word(type_, loaded)

    def _halves(self) -> str:
        """A load into one half of a register."""
        type_ = self.random.choice(("i8", "i16"))
        half = self.emit(f"load {type_}, {self._place(_WIDE[type_])}")
        if type_ == "i8":
            half = self.emit(f"{self.random.choice('sz')}ext i8 {half} to i16")
        pair = self.emit(f"bitcast i32 {self.value('i32', 0)} to <2 x i16>")
        place = self.random.randrange(2)
        pair = self.emit(f"insertelement <2 x i16> {pair}, i16 {half}, i32 {place}")
        return self.emit(f"bitcast <2 x i16> {pair} to i32")

    def _store(self) -> str:
        type_, size = self.random.choice(list(_WIDE.items()))
        word = self.value("i32", 0)
        if size < 4:
            value = self.emit(f"lshr i32 {word}, {self.random.choice((0, 16))}")
            value = self.emit(f"trunc i32 {value} to {type_}")
        else:
            value, words = "poison", f"<{size // 4} x i32>"
            for index in range(size // 4):
                part = self.emit(f"add i32 {word}, {index + 1}")
                value = self.emit(f"insertelement {words} {value}, i32 {part}, i32 {index}")
            value = self.emit(f"bitcast {words} {value} to {type_}")
        self.lines.append(f"store {self._volatile()}{type_} {value}, {self._place(size)}")
        return word

    def _atomic(self) -> str:
        random = self.random
        type_, name = random.choice(("i32", "i64")), random.choice(_ATOMICS)
        spaces = [x for x in self.spaces if x != "private"]
        spaces += ["flat"] * (self.behind_flat != "private") + ["buffer"] * ("wrap" not in name)
        pointer, _, align = self._place(_WIDE[type_], spaces).rpartition(", ")
        data, order = self.value(type_, 0), f"{random.choice(_SCOPES)} monotonic"
        if name == "cmpxchg":
            held = self.emit(f"load {type_}, {pointer}, {align}")
            expected = self.emit(f"select i1 {self.condition()}, {type_} {held}, {type_} 5")
            both = self.emit(
                f"cmpxchg {pointer}, {type_} {expected}, {type_} {data} {order} monotonic, {align}"
            )
            old = self.emit(f"extractvalue {{{type_}, i1}} {both}, 0")
        else:
            old = self.emit(
                f"atomicrmw {name} {pointer}, {type_} {data} {order}, {align}, {_COARSE}"
            )
        return self._word(type_, old) if random.random() < 0.6 else "1"
