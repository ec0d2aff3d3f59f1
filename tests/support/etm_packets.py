"""ETMv4 and ETE packets, as Arm IHI 0064 chapter 6 and chapter D5 of the Arm ARM lay them out.

Each public method of `Packets` appends one packet, unless it says otherwise. In text, `commit 2`
calls `commit(2)`, and `info depth=2` calls `info(depth=2)`. An operand is a number, a label,
`label+number`, or a word that the method knows. An odd address is one of T32.
"""

from collections.abc import Mapping

from .packets import address, items

EXCEPTIONS = {"reset": 0, "halt": 1, "call": 2, "trap": 3, "serror": 4, "data-fault": 12, "irq": 14,
              "transaction": 24}
# Each pattern that one packet can hold, the oldest atom first, and its header.
ATOMS = {
    **{"".join("NE"[bits >> i & 1] for i in range(count)): header | bits
       for count, header in ((1, 0xf6), (2, 0xd8), (3, 0xf8)) for bits in range(1 << count)},
    "NEEE": 0xdc, "NNNN": 0xdd, "NENE": 0xde, "ENEN": 0xdf,
    "NEEEE": 0xf5, "NNNNN": 0xd5, "NENEN": 0xd6, "ENENE": 0xd7,
    **{"E" * (count + 3) + last: header | count
       for last, header in (("E", 0xc0), ("N", 0xe0)) for count in range(21)},
}
Form = str | int
# The header of each form of address, for IS0. That for IS1 is one more.
TARGET: dict[Form, int] = {"match": 0x90, "short": 0x95, 32: 0x9a, 64: 0x9d}
WITH_CONTEXT: dict[Form, int] = {32: 0x82, 64: 0x85}
SOURCE: dict[Form, int] = {"match": 0xb0, "short": 0xb4, 32: 0xb6, 64: 0xb8}
Q: dict[Form, int] = {"match": 0xa0, "short": 0xa5, 32: 0xaa}


def _number(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7f | 0x80]) + _number(value >> 7)


class Packets:
    def __init__(self) -> None:
        self.data = bytearray()
        self.history = [0, 0, 0]
        self.time = 0

    def byte(self, *values: int) -> None:
        """Bytes that are no packet."""
        self.data += bytes(values)

    def cut(self, count: int) -> None:
        """Take back the last bytes, which leaves a packet unfinished."""
        del self.data[-count:]

    def async_(self) -> None:
        self.data += bytes(11) + b"\x80"

    def info(self, depth: int = 0, threshold: int = 0, transaction: int = 0) -> None:
        sections = {0: bool(threshold) | transaction << 6, 2: depth, 3: threshold}
        self.byte(0x01, sum(1 << index for index, value in sections.items() if value))
        self.data += b"".join(_number(value) for value in sections.values() if value)
        self.history, self.time = [0, 0, 0], 0

    def sync(self, **sections: int) -> None:
        """A-sync and Trace Info."""
        self.async_()
        self.info(**sections)

    def on(self) -> None:
        self.byte(0x04)

    def start(self, target: int, **context: int) -> None:
        """A-sync, Trace Info, Trace On, and Address with Context."""
        self.sync()
        self.on()
        self.place(target, **context)

    def atoms(self, *groups: str) -> None:
        """As many packets as it takes."""
        rest = "".join(groups)
        while rest:
            size = next(size for size in range(min(len(rest), 24), 0, -1) if rest[:size] in ATOMS)
            self.byte(ATOMS[rest[:size]])
            rest = rest[size:]

    def _shortest(self, target: int, headers: Mapping[Form, int]) -> Form:
        changed = (target ^ self.history[0]).bit_length()
        if "match" in headers and target in self.history:
            return "match"
        if "short" in headers and changed <= 17 - target % 2:
            return "short"
        return 32 if changed <= 32 else 64

    def _address(self, headers: Mapping[Form, int], target: int, form: Form | None) -> None:
        form = form or self._shortest(target, headers)
        thumb = target % 2
        low, high = target >> 2 - thumb & 0x7f, target >> 9 - thumb & 0xff
        if form == "match":
            self.byte(headers[form] + self.history.index(target))
        elif isinstance(form, int):
            self.byte(headers[form] + thumb, low, high if thumb else high & 0x7f)
            self.data += target.to_bytes(8, "little")[2:form // 8]
        elif (target ^ self.history[0]) >> 9 - thumb:
            self.byte(headers[form] + thumb, low | 0x80, high)
        else:
            self.byte(headers[form] + thumb, low)
        self.history = [target, *self.history[:2]]

    def address(self, target: int, form: Form | None = None) -> None:
        """`form` is match, short, 32 or 64. By default it is the shortest."""
        self._address(TARGET, target, form)

    def _context(self, el: int = 0, aarch: int = 64, vmid: int | None = None,
                 id: int | None = None) -> None:
        self.byte(el | (aarch == 64) << 4 | 0x20 | (vmid is not None) << 6 | (id is not None) << 7)
        self.data += b"".join(value.to_bytes(4, "little") for value in (vmid, id)
                              if value is not None)

    def context(self, **fields: int) -> None:
        self.byte(0x81)
        self._context(**fields)

    def same_context(self) -> None:
        self.byte(0x80)

    def place(self, target: int, **context: int) -> None:
        """Address with Context."""
        self._address(WITH_CONTEXT, target, None)
        self._context(**context)

    def exception(self, kind: str, preferred_return: int | None = None, at_target: int = 0) -> None:
        self.byte(0x06, EXCEPTIONS[kind] << 1 | (0x40 if at_target else 0x01))
        if preferred_return is None:
            self.ignore()
            self.history = [0, *self.history[:2]]
        else:
            self.address(preferred_return)

    def eret(self) -> None:
        self.byte(0x07)

    def source(self, branch: int, form: Form | None = None) -> None:
        self._address(SOURCE, branch, form)

    def q(self, count: int | None = None, target: int | None = None) -> None:
        if target is None:
            self.byte(0xaf if count is None else 0xac)
        else:
            self._address(Q, target, None)
        if count is not None:
            self.data += _number(count)

    def timestamp(self, time: int, cycles: int | None = None) -> None:
        size = min(max(-(-(time ^ self.time).bit_length() // 7), 1), 9)
        groups = [time >> 7 * i & 0x7f | 0x80 for i in range(size)]
        groups[-1] = time >> 56 if size == 9 else groups[-1] & 0x7f
        self.byte(0x02 if cycles is None else 0x03, *groups)
        if cycles is not None:
            self.data += _number(cycles)
        self.time = time

    def marker(self) -> None:
        self.byte(0x88)

    def cycles(self, format: int, above_threshold: int, commit: int = 0) -> None:
        """`commit` is for a unit whose TRCIDR0.COMMOPT is 0."""
        if format == 1:
            self.data += b"\x0e" + (_number(commit) if commit else b"") + _number(above_threshold)
        elif format == 2:
            self.byte(0x0c, max(commit - 1, 0) << 4 | above_threshold)
        else:
            self.byte(0x10 | max(commit - 1, 0) << 2 | above_threshold)

    def commit(self, count: int) -> None:
        self.data += b"\x2d" + _number(count)

    def cancel(self, count: int, mispredict: int = 0) -> None:
        """Format 1."""
        self.data += bytes([0x2e | mispredict]) + _number(count)

    def cancel2(self, atoms: str = "") -> None:
        """Adds the atoms, cancels one element, and mispredicts."""
        self.byte(0x34 | ["", "E", "EE", "N"].index(atoms))

    def cancel3(self, count: int, atoms: str = "") -> None:
        self.byte(0x38 | count - 2 << 1 | ["", "E"].index(atoms))

    def mispredict(self, atoms: str = "") -> None:
        self.byte(0x30 | ["", "E", "EE", "N"].index(atoms))

    def discard(self) -> None:
        self.byte(0x00, 0x03)

    def overflow(self) -> None:
        self.byte(0x00, 0x05)

    def tstart(self) -> None:
        self.byte(0x0a)

    def tcommit(self) -> None:
        self.byte(0x0b)

    def instrumentation(self, el: int, value: int) -> None:
        self.data += bytes([0x09, el]) + value.to_bytes(8, "little")

    def event(self, events: int) -> None:
        self.byte(0x70 | events)

    def ignore(self, count: int = 1) -> None:
        self.data += b"\x70" * count


def encode(text: str, labels: Mapping[str, int]) -> bytes:
    def operand(word: str) -> int | str:
        return address(word, labels) if word[0].isdigit() or word.split("+")[0] in labels else word

    packets = Packets()
    for item in items(text):
        name, *words = item.replace("/", " ").split()
        pairs = (word.split("=") for word in words if "=" in word)
        getattr(packets, {"async": "async_"}.get(name, name.replace("-", "_")))(
            *(operand(word) for word in words if "=" not in word),
            **{key.replace("-", "_"): operand(value) for key, value in pairs})
    return bytes(packets.data)
