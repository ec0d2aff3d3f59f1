"""Writes perf.data in file form, as `perf record -e intel_pt//u` does.

Records go out in the order of the calls. The layouts are those of the kernel's
include/uapi/linux/perf_event.h and perf's Documentation/perf.data-file-format.txt.
"""

import os
import struct
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple


class Record(IntEnum):
    COMM = 3
    EXIT = 4
    FORK = 7
    MMAP2 = 10
    AUX = 11
    ITRACE_START = 12
    SWITCH = 14
    SWITCH_CPU_WIDE = 15
    FINISHED_ROUND = 68
    AUXTRACE_INFO = 70
    AUXTRACE = 71
    TIME_CONV = 79


class Feature(IntEnum):
    BUILD_ID = 2
    ARCH = 6
    NRCPUS = 7
    CPUID = 9
    EVENT_DESC = 12
    AUXTRACE = 18


class Switches(IntEnum):
    """Which records tell of context switches: AUXTRACE_INFO's `have_sched_switch`."""

    NONE = 0
    TRACEPOINT = 1
    PER_TASK = 2
    CPU_WIDE = 3


MISC_USER = 2
MISC_COMM_EXEC = MISC_SWITCH_OUT = 1 << 13
MISC_MMAP_BUILD_ID = 1 << 14
MISC_BUILD_ID_SIZE = 1 << 15
AUX_TRUNCATED = 1

SAMPLE_IP, SAMPLE_TID, SAMPLE_TIME, SAMPLE_CPU, SAMPLE_IDENTIFIER = 1, 2, 4, 1 << 7, 1 << 16
ATTR_USER_ONLY = 1 << 5 | 1 << 6  # exclude_kernel, exclude_hv
ATTR_SAMPLE_ID_ALL = 1 << 18
ATTR_TRACKING = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 23 | 1 << 24  # mmap, comm, task, mmap2, comm_exec
ATTR_CONTEXT_SWITCH = 1 << 26
ATTR_SIZE = 128
HEADER_SIZE = 104

PT_PMU, SOFTWARE_PMU, DUMMY_EVENT = 8, 1, 9
PT_ID, TRACKING_ID = 100, 200
# Bits of the intel_pt event's config, which are those of IA32_RTIT_CTL.
PT, CYC, MTC, TSC, NORETCOMP, BRANCH = 1, 1 << 1, 1 << 9, 1 << 10, 1 << 11, 1 << 13
MTC_PERIOD_SHIFT = 14


class Task(NamedTuple):
    pid: int
    tid: int


@dataclass(frozen=True)
class Clock:
    """By default a TSC tick is a nanosecond."""

    shift: int = 0
    mult: int = 1
    zero: int = 0
    tsc_per_ctc: tuple[int, int] = (100, 1)
    max_nonturbo_ratio: int = 10
    cycles: int = 0
    mask: int = 0  # Of a counter that has fewer than 64 bits.

    def ns(self, tsc: int) -> int:
        return (self.zero + (tsc * self.mult >> self.shift)) % 2**64


def _padded(data: bytes, alignment: int = 8) -> bytes:
    return data + bytes(-len(data) % alignment)


def _name(text: str | bytes | Path, alignment: int = 8) -> bytes:
    return _padded(os.fsencode(text) + b"\0", alignment)


def _header_string(text: str) -> bytes:
    name = _name(text, 64)
    return struct.pack("<I", len(name)) + name


def _record(kind: int, misc: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class PerfData:
    """`cpus` is the number of per-CPU queues; 0 means one queue for each thread.

    Records carry a time if `config` has TSC, and a CPU if the queues are per CPU.
    """

    def __init__(self, *, cpus: int = 1, config: int = TSC, clock: Clock = Clock(),
                 switches: Switches = Switches.PER_TASK, cpuid: str = "GenuineIntel,6,85,4",
                 address_filter: str = "", snapshots: bool = False) -> None:
        self.cpus = cpus
        self.config = config | PT | BRANCH
        self.switches = switches if cpus else Switches.NONE
        self.cpuid = cpuid
        self.sample_type = (SAMPLE_IP | SAMPLE_TID | SAMPLE_IDENTIFIER
                            | (SAMPLE_TIME if config & TSC else 0) | (SAMPLE_CPU if cpus else 0))
        self._data = bytearray()
        self._build_ids = bytearray()
        self._index: list[int] = []
        self._thread_queues: dict[int, int] = {}
        self._cpu_of: dict[Task, int] = {}
        self._aux_heads: Counter[int] = Counter()

        self.record(Record.TIME_CONV, struct.pack("<5QBB6x", clock.shift, clock.mult, clock.zero,
                                                  clock.cycles, clock.mask, 1, bool(clock.mask)))
        info = struct.pack("<II17Q", 1, 0, PT_PMU, clock.shift, clock.mult, clock.zero, 1, TSC,
                           NORETCOMP, self.switches, snapshots, bool(cpus), MTC,
                           15 << MTC_PERIOD_SHIFT, *clock.tsc_per_ctc, CYC,
                           clock.max_nonturbo_ratio, len(address_filter))
        self.record(Record.AUXTRACE_INFO, info + (_name(address_filter) if address_filter else b""))

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> None:
        """Any record, as it is."""
        self._data += _record(kind, misc, body)

    def sideband(self, kind: int, body: bytes, time: int, task: Task, cpu: int | None = None,
                 misc: int = 0) -> None:
        """A record of the kernel's, with its sample id. By default the task stays on its CPU."""
        if cpu is not None:
            self._cpu_of[task] = cpu
        body += struct.pack("<ii", *task)
        if self.sample_type & SAMPLE_TIME:
            body += struct.pack("<Q", time)
        if self.sample_type & SAMPLE_CPU:
            body += struct.pack("<II", self._cpu_of.get(task, 0), 0)
        event = PT_ID if kind in (Record.AUX, Record.ITRACE_START) else TRACKING_ID
        self.record(kind, body + struct.pack("<Q", event), misc)

    def comm(self, time: int, task: Task, name: str | bytes, *, is_exec: bool = False) -> None:
        self.sideband(Record.COMM, struct.pack("<ii", *task) + _name(name), time, task,
                      misc=MISC_COMM_EXEC if is_exec else 0)

    def fork(self, time: int, parent: Task, child: Task) -> None:
        body = struct.pack("<4iQ", child.pid, parent.pid, child.tid, parent.tid, time)
        self.sideband(Record.FORK, body, time, parent)

    def exit(self, time: int, task: Task) -> None:
        self.sideband(Record.EXIT, struct.pack("<4iQ", task.pid, 1, task.tid, 1, time), time, task)

    def mmap(self, time: int, task: Task, path: str | bytes | Path, address: int, size: int,
             offset: int = 0, *, build_id: bytes = b"") -> None:
        """An executable mapping. With `build_id`, in the form of `perf record --buildid-mmap`."""
        body = struct.pack("<ii3QB3x20sII", *task, address, size, offset, len(build_id), build_id,
                           5, 2)  # PROT_READ | PROT_EXEC, MAP_PRIVATE
        self.sideband(Record.MMAP2, body + _name(path), time, task,
                      misc=MISC_USER | (MISC_MMAP_BUILD_ID if build_id else 0))

    def itrace_start(self, time: int, task: Task, cpu: int = 0) -> None:
        self.sideband(Record.ITRACE_START, struct.pack("<ii", *task), time, task, cpu)

    def switch(self, time: int, cpu: int, leaving: Task | None, entering: Task | None) -> None:
        """`None` is a task that is not traced: the idle task, where switches are CPU-wide."""
        for task, other, misc in (leaving, entering, MISC_SWITCH_OUT), (entering, leaving, 0):
            if self.switches == Switches.CPU_WIDE:
                self.sideband(Record.SWITCH_CPU_WIDE, struct.pack("<ii", *(other or (0, 0))),
                              time, task or Task(0, 0), cpu, misc)
            elif task and self.switches == Switches.PER_TASK:
                self.sideband(Record.SWITCH, b"", time, task, cpu, misc)

    def trace(self, time: int, task: Task, data: bytes, *, cpu: int = 0,
              reference: int | None = None, truncated: bool = False) -> None:
        """The next bytes of a queue: the kernel's AUX record, then perf's AUXTRACE with the data.

        `reference` is the TSC when perf read the buffer; by default, the same number as `time`.
        """
        threads = self._thread_queues
        queue = cpu if self.cpus else threads.setdefault(task.tid, len(threads))
        head = self._aux_heads[queue]
        self._aux_heads[queue] += len(data)
        self.sideband(Record.AUX, struct.pack("<3Q", head, len(data), truncated * AUX_TRUNCATED),
                      time, task, cpu)
        data = _padded(data)
        owner = (-1, cpu) if self.cpus else (task.tid, -1)
        self._index.append(len(self._data))
        self.record(Record.AUXTRACE, struct.pack(
            "<3QIii4x", len(data), head, time if reference is None else reference, queue, *owner))
        self._data += data

    def finish_round(self) -> None:
        self.record(Record.FINISHED_ROUND)

    def build_id(self, path: str | bytes | Path, build_id: bytes) -> None:
        """An entry in the header's table of build ids."""
        body = struct.pack("<i20sB3x", -1, build_id, len(build_id)) + _name(path, 64)
        self._build_ids += _record(0, MISC_USER | MISC_BUILD_ID_SIZE, body)

    def write(self, path: Path) -> Path:
        events = self._events()
        ids = b"".join(struct.pack("<Q", event_id) for _, event_id, _ in events)
        attrs = b"".join(attr + struct.pack("<QQ", HEADER_SIZE + 8 * i, 8)
                         for i, (_, _, attr) in enumerate(events))
        attrs_at = HEADER_SIZE + len(ids)
        data_at = attrs_at + len(attrs)
        features = self._features(data_at)

        table = b""
        feature_at = data_at + len(self._data) + 16 * len(features)
        for body in features.values():
            table += struct.pack("<QQ", feature_at, len(body))
            feature_at += len(body)
        header = struct.pack("<8s9Q24x", b"PERFILE2", HEADER_SIZE, ATTR_SIZE + 16, attrs_at,
                             len(attrs), data_at, len(self._data), 0, 0,
                             sum(1 << feature for feature in features))
        path.write_bytes(b"".join([header, ids, attrs, self._data, table, *features.values()]))
        return path

    def _events(self) -> list[tuple[str, int, bytes]]:
        """The name, id and attr of each."""
        def attr(pmu: int, config: int, flags: int) -> bytes:
            return struct.pack("<II5Q", pmu, ATTR_SIZE, config, 1, self.sample_type, 0,
                               flags | ATTR_USER_ONLY | ATTR_SAMPLE_ID_ALL).ljust(ATTR_SIZE, b"\0")

        tracking = ATTR_TRACKING | (ATTR_CONTEXT_SWITCH if self.switches > 1 else 0)
        return [("intel_pt//u", PT_ID, attr(PT_PMU, self.config, 0)),
                ("dummy:u", TRACKING_ID, attr(SOFTWARE_PMU, DUMMY_EVENT, tracking))]

    def _features(self, data_at: int) -> dict[Feature, bytes]:
        """In the order of their bits."""
        events = [attr + struct.pack("<I", 1) + _header_string(name) + struct.pack("<Q", event_id)
                  for name, event_id, attr in self._events()]
        index = [struct.pack("<QQ", data_at + offset, 48) for offset in self._index]
        features = {
            Feature.BUILD_ID: bytes(self._build_ids),
            Feature.ARCH: _header_string("x86_64"),
            Feature.NRCPUS: struct.pack("<II", self.cpus or 1, self.cpus or 1),
            Feature.CPUID: _header_string(self.cpuid),
            Feature.EVENT_DESC: struct.pack("<II", len(events), ATTR_SIZE) + b"".join(events),
            Feature.AUXTRACE: struct.pack("<Q", len(index)) + b"".join(index),
        }
        return {feature: body for feature, body in features.items() if body}
