"""Arm SPE and Intel BTS, written from their manuals, and the perf.data that holds each."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

from . import perfdata
from .perfdata import Feature, Record
from .programs import Step
from .workload import Recording

NEOVERSE_N1, NEOVERSE_V3, AMPERE_ONE, OTHER_CORE = 0x413FD0C1, 0x410FD841, 0xC00FAC40, 0x481FD010
EVENTS = {"exception": 0, "retired": 1, "l1d": 2, "l1d-refill": 3, "tlb": 4, "tlb-walk": 5,
          "not-taken": 6, "mispredicted": 7, "llc": 8, "llc-miss": 9, "remote": 10,
          "misaligned": 11, "partial-predicate": 17, "empty-predicate": 18}
ADDRESSES = {"pc": 0, "target": 1, "va": 2, "pa": 3, "previous": 4}
COUNTERS = {"total": 0, "issue": 1, "translation": 2}
# The class, and the payload's fixed bits.
OPERATIONS = {"other": (0, 0), "load": (1, 0), "store": (1, 1), "branch": (2, 0)}
SAMPLE_DATA_SRC, SAMPLE_PHYS_ADDR = 1 << 15, 1 << 19
KERNEL_RETURN = 0xFFFFFFFF81E00100


def _indexed(header: int, index: int) -> bytes:
    """An index past 7 takes an extended header."""
    return bytes([0x20 | index >> 3] * (index > 7) + [header | index & 7])


def _sized(header: int, value: int) -> bytes:
    """With a payload of at least two bytes."""
    log = next(log for log in (1, 2, 3) if value < 1 << (8 << log))
    return bytes([header | log << 4]) + value.to_bytes(1 << log, "little")


def _address(name: str, address: int) -> bytes:
    """In the non-secure state, and at EL1 if it is the kernel's."""
    if name != "va":
        level = address >> 63 if name != "pa" else 0
        address = address % 2**56 | level << 61 | 1 << 63
    return _indexed(0xB0, ADDRESSES[name]) + struct.pack("<Q", address)


def _spe_packet(name: str, words: list[str], offset: int) -> bytes:
    if name == "events":
        return _sized(0x42, sum(1 << EVENTS[word] for word in words))
    values = [int(word, 0) for word in words]
    if name in ADDRESSES:
        return _address(name, values[0])
    if name in COUNTERS:
        return _indexed(0x98, COUNTERS[name]) + struct.pack("<H", *values)
    if name in OPERATIONS:
        kind, bits = OPERATIONS[name]
        return bytes([0x48 | kind, bits | sum(values)])
    match name, values:
        case "address", [index, value]:
            return _indexed(0xB0, index) + struct.pack("<Q", value)
        case "counter", [index, value]:
            return _indexed(0x98, index) + struct.pack("<H", value)
        case "context", [tid, level]:
            return struct.pack("<BI", 0x64 | level - 1, tid)
        case "source", [value]:
            return _sized(0x43, value)
        case "ts", [ticks]:
            return struct.pack("<BQ", 0x71, ticks)
        case "end", []:
            return b"\1"
        case "pad", [count]:
            return bytes(count)
        case "align", [size]:
            return bytes([0x20 | size.bit_length() - 2, 0]) + b"\xff" * (-(offset + 2) % size)
        case "byte", [value]:
            return bytes([value])
    raise ValueError(f"no SPE packet is {name} {words}")


def spe(text: str) -> bytes:
    """Packets such as "pc 0x1000; load; events l1d tlb; total 12; ts 5000"."""
    data = bytearray()
    for packet in text.replace("\n", ";").split(";"):
        if words := packet.split():
            data += _spe_packet(words[0], words[1:], len(data))
    return bytes(data)


def bts(branches: Iterable[tuple[int, int]]) -> bytes:
    """Every other one was predicted."""
    return b"".join(struct.pack("<3Q", *branch, i % 2 << 4) for i, branch in enumerate(branches))


def user_branches(steps: Iterable[Step]) -> list[tuple[int, int]]:
    """With the kernel left out, a system call shows only as the return from it."""
    return [(KERNEL_RETURN if step.flags == "tr end syscall" else step.ip, step.to)
            for step in steps if step.flags]


class _OtherFormat(Recording):
    def __init__(self, kind: int, info: Sequence[int], name: str, terms: int, *,
                 arch: str = "x86_64", kernel: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self._name, self._terms, self._arch, self._kernel = name, terms, arch, kernel
        self._more_fields = 0
        del self._data[struct.unpack_from("<H", self._data, 6)[0]:]  # All but TIME_CONV.
        self.record(Record.AUXTRACE_INFO, struct.pack(f"<II{len(info)}Q", kind, 0, *info))

    def _events(self) -> list[tuple[str, int, bytes]]:
        (_, event_id, attr), *others = super()._events()
        changed = bytearray(attr)
        struct.pack_into("<3Q", changed, 8, self._terms, 1024,
                         self.sample_type | self._more_fields)
        changed[40] &= ~(perfdata.ATTR_USER_ONLY * self._kernel)
        return [(self._name, event_id, bytes(changed)), *others]

    def _features(self, data_at: int) -> dict[Feature, bytes]:
        return super()._features(data_at) | {Feature.ARCH: perfdata._header_string(self._arch)}


class SpeRecording(_OtherFormat):
    """`cores` has the MIDR of each CPU. Only version 2 tells of more than the first."""

    def __init__(self, *, cores: Sequence[int] = (NEOVERSE_N1,), version: int = 1,
                 per_thread: bool = False, timed: bool = True, **options: Any) -> None:
        info = [perfdata.PT_PMU, 0]
        if version > 1:
            later = [0] * (version - 2)  # What a later version might add.
            info = [version, 4 + len(later), perfdata.PT_PMU, len(cores), *later]
            for cpu, midr in enumerate(cores):
                info += [0x1010101010101010, cpu, 3 + len(later), midr, perfdata.PT_PMU, 256,
                         *later]
        super().__init__(4, info, "arm_spe_0//", timed, arch="aarch64", kernel=True,
                         cpus=0 if per_thread else len(cores), cpuid=f"{cores[0]:#018x}",
                         config=perfdata.TSC * timed, **options)
        self._more_fields = SAMPLE_DATA_SRC | SAMPLE_PHYS_ADDR


class BtsRecording(_OtherFormat):
    def __init__(self, *, snapshots: bool = False, kernel: bool = False) -> None:
        super().__init__(2, [perfdata.PT_PMU, 0, 1, 0, 1, snapshots], "intel_bts//", 0,
                         kernel=kernel, cpus=0, config=0)
