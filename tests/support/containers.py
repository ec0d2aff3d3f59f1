"""Writes perf.data with ordinary samples, in either byte order, as a file, a pipe or a directory.

The layouts are those of the kernel's include/uapi/linux/perf_event.h and perf's
Documentation/perf.data-file-format.txt.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from pathlib import Path
from typing import Any


class Kind(IntEnum):
    MMAP = 1
    LOST = 2
    COMM = 3
    EXIT = 4
    FORK = 7
    SAMPLE = 9
    MMAP2 = 10
    SWITCH = 14
    SWITCH_CPU_WIDE = 15
    NAMESPACES = 16
    KSYMBOL = 17
    BPF_EVENT = 18
    CGROUP = 19
    TEXT_POKE = 20
    ATTR = 64
    EVENT_TYPE = 65
    TRACING_DATA = 66
    FINISHED_ROUND = 68
    ID_INDEX = 69
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    AUXTRACE_ERROR = 72
    EVENT_UPDATE = 78
    FEATURE = 80
    COMPRESSED = 81
    COMPRESSED2 = 83
    UNKNOWN = 1000


class Field(IntFlag):
    IP = 1 << 0
    TID = 1 << 1
    TIME = 1 << 2
    ADDR = 1 << 3
    CALLCHAIN = 1 << 5
    CPU = 1 << 7
    PERIOD = 1 << 8
    RAW = 1 << 10
    BRANCH_STACK = 1 << 11
    WEIGHT = 1 << 14
    IDENTIFIER = 1 << 16


USUAL = Field.IDENTIFIER | Field.IP | Field.TID | Field.TIME | Field.CPU | Field.PERIOD
TRACING_DATA, HOSTNAME, ARCH, NRCPUS, EVENT_DESC, GROUP_DESC, DIR_FORMAT = 1, 3, 6, 7, 12, 17, 24
HARDWARE, SOFTWARE, TRACEPOINT, CACHE, RAW, BREAKPOINT = range(6)
USER = 2
CONTEXT_USER = 2**64 - 512
ATTR_SIZE, HEADER_SIZE = 128, 104
MAGIC = int.from_bytes(b"PERFILE2", "little")


@dataclass(frozen=True)
class Event:
    id: int
    type: int = HARDWARE
    config: int = 0
    fields: Field = USUAL
    name: str | None = None
    exclude_user: bool = False
    exclude_kernel: bool = False
    exclude_guest: bool = True
    precise_ip: int = 0
    branch_counters: bool = False


@dataclass(frozen=True)
class Branch:
    source: int
    target: int
    predicted: bool
    cycles: int


def name(text: str, alignment: int = 8) -> bytes:
    return text.encode() + bytes(alignment - len(text.encode()) % alignment)


def tracepoint_format(event: str, number: int, fields: Sequence[tuple[str, int, bool]],
                      printed: str) -> str:
    """The text of a `format` file. A field is its declaration, size and signedness."""
    common = [("unsigned short common_type", 2, False), ("unsigned char common_flags", 1, False),
              ("unsigned char common_preempt_count", 1, False), ("int common_pid", 4, True)]
    text, offset = f"name: {event}\nID: {number}\nformat:\n", 0
    for group in common, fields:
        for declaration, size, signed in group:
            text += f"\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed:d};\n"
            offset += size
        text += "\n"
    return f"{text}print fmt: {printed}\n"


def stored_zstd(data: bytes, window_bits: int = 17) -> bytes:
    """A zstd frame that holds `data` as it is, and like perf's has no end: RFC 8878, 3.1.1."""
    header = struct.pack("<IBB", 0xFD2FB528, 0, window_bits - 10 << 3)
    return header + (len(data) << 3).to_bytes(3, "little") + data


class Container:
    """`order` is as for `struct`. Each method that makes a record returns its bytes."""

    def __init__(self, events: Sequence[Event], order: str = "<", long_size: int = 8) -> None:
        self.events = events
        self.order = order
        self.long_size = long_size
        self.features = {HOSTNAME: self.string("host"), ARCH: self.string("x86_64"),
                         NRCPUS: self.pack("II", 4, 4)}
        if all(event.name for event in events):
            self.features[EVENT_DESC] = self.pack("II", len(events), ATTR_SIZE) + b"".join(
                self.attr(event) + self.pack("I", 1) + self.string(event.name or "")
                + self.pack("Q", event.id) for event in events)

    def pack(self, layout: str, *values: Any) -> bytes:
        return struct.pack(self.order + layout, *values)

    def bit_fields(self, *fields: tuple[int, int]) -> bytes:
        """A word of (width, value) pairs, which a big-endian compiler fills from the top."""
        word = used = 0
        for width, value in fields:
            word |= value << (used if self.order == "<" else 64 - used - width)
            used += width
        return self.pack("Q", word)

    def string(self, text: str) -> bytes:
        return self.pack("I", len(name(text, 64))) + name(text, 64)

    def attr(self, event: Event) -> bytes:
        flags = self.bit_fields((4, 0), (1, event.exclude_user), (1, event.exclude_kernel), (9, 0),
                                (2, event.precise_ip), (1, 0), (1, True),  # sample_id_all
                                (1, 0), (1, event.exclude_guest))
        start = self.pack("II4Q", event.type, ATTR_SIZE, event.config, 1000, event.fields, 0)
        any_branch = 1 << 3 if Field.BRANCH_STACK in event.fields else 0
        branch_type = any_branch | event.branch_counters << 19
        return (start + flags + self.pack("24xQ", branch_type)).ljust(ATTR_SIZE, b"\0")

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> bytes:
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def compressed(self, stream: bytes, piece: int = 60000, kind: int = Kind.COMPRESSED) -> bytes:
        """The records that carry a zstd stream, `piece` bytes in each."""
        pieces = [stream[at:at + piece] for at in range(0, len(stream), piece)]
        if kind == Kind.COMPRESSED2:
            pieces = [self.pack("Q", len(each)) + each + bytes(-len(each) % 8) for each in pieces]
        return b"".join(self.record(kind, each) for each in pieces)

    def sideband(self, kind: int, body: bytes, time: int, misc: int = 0, *, pid: int = 10,
                 tid: int = 11, cpu: int = 1) -> bytes:
        trailer = self.pack("iiQI4xQ", pid, tid, time, cpu, self.events[0].id)
        return self.record(kind, body + bytes(-len(body) % 8) + trailer, misc)

    def sample(self, event: Event, time: int, ip: int, *, pid: int = 10, tid: int = 11,
               cpu: int = 1, period: int = 1000, addr: int = 0, chain: Sequence[int] = (),
               raw: bytes = b"", branches: Sequence[Branch] = (), counters: Sequence[int] = (),
               weight: int = 0) -> bytes:
        raw += bytes(-(4 + len(raw)) % 8)
        parts = {
            Field.IDENTIFIER: self.pack("Q", event.id),
            Field.IP: self.pack("Q", ip),
            Field.TID: self.pack("ii", pid, tid),
            Field.TIME: self.pack("Q", time),
            Field.ADDR: self.pack("Q", addr),
            Field.CPU: self.pack("I4x", cpu),
            Field.PERIOD: self.pack("Q", period),
            Field.CALLCHAIN: self.pack(f"{1 + len(chain)}Q", len(chain), *chain),
            Field.RAW: self.pack("I", len(raw)) + raw,
            Field.BRANCH_STACK: self.pack("Q", len(branches)) + b"".join(
                self.pack("QQ", branch.source, branch.target) + self.bit_fields(
                    (1, not branch.predicted), (1, branch.predicted), (2, 0), (16, branch.cycles))
                for branch in branches) + self.pack(f"{len(counters)}Q", *counters),
            Field.WEIGHT: self.pack("Q", weight),
        }
        body = b"".join(part for field, part in parts.items() if field in event.fields)
        return self.record(Kind.SAMPLE, body, USER)

    def add_tracepoint(self, system: str, *descriptions: str) -> None:
        """Each description is the text of an event's `format` file."""
        def sized(text: str) -> bytes:
            return self.pack("Q", len(text)) + text.encode()

        page = "".join(f"\tfield: {field};\toffset:{offset};\tsize:{size};\tsigned:0;\n"
                       for field, offset, size in [("u64 timestamp", 0, 8),
                                                   ("local_t commit", 8, self.long_size),
                                                   ("char data", 16, 4080)])
        self.features[TRACING_DATA] = b"".join([
            b"\x17\x08Dtracing0.6\0", self.pack("?BI", self.order == ">", self.long_size, 4096),
            b"header_page\0", sized(page), b"header_event\0", sized("none"), self.pack("II", 0, 1),
            system.encode() + b"\0", self.pack("I", len(descriptions)), *map(sized, descriptions),
            bytes(16)])

    def file(self, records: Iterable[bytes]) -> bytes:
        data = b"".join(records)
        ids = b"".join(self.pack("Q", event.id) for event in self.events)
        attrs = b"".join(self.attr(event) + self.pack("QQ", HEADER_SIZE + 8 * i, 8)
                         for i, event in enumerate(self.events))
        data_at = HEADER_SIZE + len(ids) + len(attrs)
        table, bodies = b"", b""
        for _, body in sorted(self.features.items()):
            start = data_at + len(data) + 16 * len(self.features) + len(bodies)
            table += self.pack("QQ", start, len(body))
            bodies += body
        bits = self.pack("Q" if self.long_size == 8 else "I", sum(1 << f for f in self.features))
        header = self.pack("9Q", MAGIC, HEADER_SIZE, ATTR_SIZE + 16, HEADER_SIZE + len(ids),
                           len(attrs), data_at, len(data), 0, 0) + bits.ljust(32, b"\0")
        return header + ids + attrs + data + table + bodies

    def pipe(self, records: Iterable[bytes] = ()) -> bytes:
        start = [self.pack("QQ", MAGIC, 16)]
        start += [self.record(Kind.ATTR, self.attr(event) + self.pack("Q", event.id))
                  for event in self.events]
        for feature, body in self.features.items():
            body += bytes(-len(body) % 8)
            if feature == TRACING_DATA:
                start.append(self.record(Kind.TRACING_DATA, self.pack("I4x", len(body))) + body)
            else:
                start.append(self.record(Kind.FEATURE, self.pack("Q", feature) + body))
        return b"".join([*start, *records])

    def directory(self, path: Path, first: Iterable[bytes], parts: Iterable[Iterable[bytes]],
                  version: int = 1) -> Path:
        """As `perf record --threads` leaves it, with the records of `first` in the file `data`."""
        self.features[DIR_FORMAT] = self.pack("Q", version)
        path.mkdir()
        (path / "data").write_bytes(self.file(first))
        for number, records in enumerate(parts):
            (path / f"data.{number}").write_bytes(b"".join(records))
        return path
