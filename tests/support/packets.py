"""Intel PT packets, as the SDM lays them out (volume 3, "Packet Definitions").

Each public method of `Packets` appends one packet. In text, `mode.exec 64` calls `mode_exec(64)`:
an operand is a number, a label, `label+number`, or a word that the method knows. An IP operand
can carry its compression, as in `tip target/16`, and `-` is a suppressed IP.
"""

import re
from collections.abc import Iterator, Mapping

# How many low bits an IP packet carries -> its IPBytes field. The other bits are the last IP's.
IP_BYTES = {16: 1, 32: 2, 48: 4, 64: 6}
IP_BYTES_SIGN_EXTENDED = 3

CFE_TYPES = {"intr": 1, "iret": 2, "smi": 3, "rsm": 4, "sipi": 5, "init": 6, "vmentry": 7,
             "vmexit": 8, "vmexit_intr": 9, "shutdown": 10, "uintr": 12, "uiret": 13}


def _low(value: int, size: int) -> bytes:
    return (value % (1 << 8 * size)).to_bytes(size, "little")


def _stop_bit_first(bits: str) -> int:
    return int("1" + bits.replace("t", "1").replace("n", "0"), 2)


class Packets:
    def __init__(self) -> None:
        self.data = bytearray()
        self.last_ip = 0

    def byte(self, *values: int) -> None:
        """Bytes that are no packet."""
        self.data += bytes(values)

    def cut(self, count: int) -> None:
        """Take back the last bytes, which leaves a packet unfinished."""
        del self.data[-count:]

    def pad(self, count: int = 1) -> None:
        self.data += bytes(count)

    def psb(self) -> None:
        self.data += b"\x02\x82" * 8
        self.last_ip = 0

    def psbend(self) -> None:
        self.data += b"\x02\x23"

    def psb_plus(self, ip: int | None = None) -> None:
        """The least PSB+ for 64-bit code. Without an IP, tracing is off."""
        self.psb()
        self.mode_exec(64)
        if ip is not None:
            self.fup(ip)
        self.psbend()

    def ovf(self) -> None:
        self.data += b"\x02\xf3"

    def tracestop(self) -> None:
        self.data += b"\x02\x83"

    def tnt(self, bits: str) -> None:
        """Up to six of `t` and `n`, the oldest first."""
        self.data.append(_stop_bit_first(bits) << 1)

    def tnt_long(self, *groups: str) -> None:
        self.data += b"\x02\xa3" + _stop_bit_first("".join(groups)).to_bytes(6, "little")

    def tip(self, ip: int | None, width: int | None = None) -> None:
        self._ip_packet(0x0D, ip, width)

    def tip_pge(self, ip: int | None, width: int | None = None) -> None:
        self._ip_packet(0x11, ip, width)

    def tip_pgd(self, ip: int | None, width: int | None = None) -> None:
        self._ip_packet(0x01, ip, width)

    def fup(self, ip: int | None, width: int | None = None) -> None:
        self._ip_packet(0x1D, ip, width)

    def _ip_packet(self, opcode: int, ip: int | None, width: int | None) -> None:
        if ip is None:
            self.data.append(opcode)
            return
        if width is None:
            assert ip >> 47 in (0, 0x1FFFF), f"{ip:#x} is not a sign-extended 48-bit address"
            self.data += bytes([IP_BYTES_SIGN_EXTENDED << 5 | opcode]) + _low(ip, 6)
        else:
            assert ip >> width == self.last_ip >> width, f"{ip:#x} needs more than {width} bits"
            self.data += bytes([IP_BYTES[width] << 5 | opcode]) + _low(ip, width // 8)
        self.last_ip = ip

    def mode_exec(self, bits: int, *words: str) -> None:
        """`if` says that interrupts are enabled."""
        self.byte(0x99, {16: 0, 64: 1, 32: 2}[bits] | ("if" in words) << 2)

    def mode_tsx(self, state: str) -> None:
        self.byte(0x99, 0x20 | {"commit": 0, "begin": 1, "abort": 2}[state])

    def pip(self, cr3: int, *words: str) -> None:
        """`nr` says that a guest is running."""
        self.data += b"\x02\x43" + _low(cr3 >> 5 << 1 | ("nr" in words), 6)

    def vmcs(self, address: int) -> None:
        self.data += b"\x02\xc8" + _low(address >> 12, 5)

    def tsc(self, ticks: int) -> None:
        self.data += b"\x19" + _low(ticks, 7)

    def tma(self, ctc: int, fast_counter: int) -> None:
        self.data += b"\x02\x73" + _low(ctc, 2) + b"\0" + _low(fast_counter, 2)

    def mtc(self, ctc_bits: int) -> None:
        self.data += b"\x59" + _low(ctc_bits, 1)

    def cbr(self, ratio: int) -> None:
        self.byte(0x02, 0x03, ratio, 0)

    def cyc(self, cycles: int) -> None:
        rest = cycles >> 5
        self.data.append((cycles & 31) << 3 | bool(rest) << 2 | 3)
        while rest:
            self.data.append((rest & 127) << 1 | (rest > 127))
            rest >>= 7

    def mnt(self, payload: int) -> None:
        self.data += b"\x02\xc3\x88" + _low(payload, 8)

    def ptw(self, size: int, payload: int, *words: str) -> None:
        """Here and below, `ip` says that a FUP belongs to the packet."""
        self.byte(0x02, ("ip" in words) << 7 | (size == 8) << 5 | 0x12)
        self.data += _low(payload, size)

    def mwait(self, hints: int, extensions: int) -> None:
        self.data += b"\x02\xc2" + _low(hints, 4) + _low(extensions, 4)

    def pwre(self, state: int, *words: str) -> None:
        """`hw` says that the hardware asked for the C-state."""
        self.byte(0x02, 0x22, ("hw" in words) << 7, state << 4)

    def exstop(self, *words: str) -> None:
        self.byte(0x02, ("ip" in words) << 7 | 0x62)

    def pwrx(self, last: int, deepest: int, wake_reason: int) -> None:
        self.byte(0x02, 0xA2, last << 4 | deepest, wake_reason, 0, 0, 0)

    def bbp(self, item_size: int, block_type: int) -> None:
        self.byte(0x02, 0x63, (item_size == 4) << 7 | block_type)

    def bip(self, item_size: int, item: int, value: int) -> None:
        self.data += bytes([item << 3 | 4]) + _low(value, item_size)

    def bep(self, *words: str) -> None:
        self.byte(0x02, ("ip" in words) << 7 | 0x33)

    def cfe(self, event: str, vector: int, *words: str) -> None:
        self.byte(0x02, 0x13, ("ip" in words) << 7 | CFE_TYPES[event], vector)

    def evd(self, data_type: int, payload: int) -> None:
        self.data += bytes([0x02, 0x53, data_type]) + _low(payload, 8)

    def trig(self, triggers: int, *operands: int | str) -> None:
        """A number among the operands is the instruction count."""
        counts = [_low(operand, 2) for operand in operands if isinstance(operand, int)]
        self.byte(0xD9, ("ip" in operands) << 7 | bool(counts) << 6, triggers)
        self.data += b"".join(counts)


def items(text: str) -> Iterator[str]:
    """Split at line ends and semicolons. `#` starts a comment, and `N * ` repeats its line."""
    for line in text.splitlines():
        count, _, line = line.partition("#")[0].rpartition(" * ")
        yield from [item.strip() for item in line.split(";") if item.strip()] * int(count or 1)


def address(operand: str, labels: Mapping[str, int]) -> int:
    return sum(int(term, 0) if term[0].isdigit() else labels[term] for term in operand.split("+"))


def encode(text: str, labels: Mapping[str, int]) -> bytes:
    packets = Packets()
    for item in items(text):
        name, *words = re.split(r"[\s/]+", item)
        method = name.replace(".", "_").replace("+", "_plus")
        if method in ("tip", "tip_pge", "tip_pgd", "fup", "psb_plus"):
            operands: list[object] = [None if w == "-" else address(w, labels) for w in words]
        else:
            operands = [int(w, 0) if w[0].isdigit() else w for w in words]
        getattr(packets, method)(*operands)
    return bytes(packets.data)
