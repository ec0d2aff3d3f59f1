"""The written cases of tests/etm, and a row of loops in each kind of input."""

import functools
import struct
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import mkdtemp

from support import coresight
from support.coresight import FRAME_SYNC, CoreSightData, cpu_block, frames, interleaved, turns
from support.etm_cases import DEFAULT_ADDRESS, Code, read_cases, registers_of
from support.etm_packets import Packets, encode
from support.fuzz import fields
from support.perfdata import Task

JOBS = ["", "dump", "", "be", "edges", "i1ig4l4", "", "crxwe", "", "qi", "info"]
REGISTERS = ["TRCCONFIGR", "TRCIDR8", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCDEVARCH"]
LOOPS = coresight.CODE[:4 * coresight.LOOP_SIZE]
FIRST_LOOP = (DEFAULT_ADDRESS - coresight.BASE) // coresight.LOOP_SIZE
TASKS = Task(100, 100), Task(200, 200)


def padded(trace: bytes) -> bytes:
    """The fast paths keep clear of a buffer's last bytes."""
    packets = Packets()
    packets.ignore(70)
    return trace + packets.data


def written_cases(folder: Path) -> Iterator[bytes]:
    assembled = functools.cache(lambda piece: Code(Path(mkdtemp(dir=folder)), [piece]))
    cases = (case for path in sorted(Path(__file__).parent.parent.glob("etm/*.txt"))
             for case in read_cases(path) if [piece[1] for piece in case.code] == [DEFAULT_ADDRESS])
    for case, job in zip(cases, cycle(JOBS)):
        code = assembled(case.code[0])
        registers = struct.pack("<6I", *map(registers_of(case.unit).get, REGISTERS))
        yield fields(job, "none", registers, code.images[DEFAULT_ADDRESS].read_bytes(),
                     padded(encode(case.packets, code.labels)))


def two_sources(second_id: int) -> bytes:
    return interleaved({trace_id: padded(turns(FIRST_LOOP + i, 60, time=50 + i, id=TASKS[i].tid))
                        for i, trace_id in enumerate((0x10, second_id))})


def recording(folder: Path, *, flags: int = 0, per_thread: bool = False) -> bytes:
    configr = coresight.CONTEXT_IDS | coresight.TIMESTAMPS
    data = CoreSightData([cpu_block(cpu, configr=configr, ete=bool(cpu)) for cpu in (0, 1)],
                         per_thread=per_thread, snapshots=flags == coresight.OVERWRITE)
    for cpu, task in enumerate(TASKS):
        data.mmap(2, task, "/code.bin", DEFAULT_ADDRESS, len(LOOPS))
        data.itrace_start(3, task, cpu)
        data.hardware_id(4, task, cpu, 1 << 56 | 0x10 + cpu)
    trace = padded(turns(FIRST_LOOP, 60)) if flags & coresight.UNFRAMED else two_sources(0x11)
    data.spans(TASKS[0], 0, (60, trace, flags), (70, trace, flags))
    return data.write(folder / "perf.data").read_bytes()


def snapshot(folder: Path) -> list[bytes]:
    """The trace, and its three .ini files."""
    files = coresight.write_snapshot(folder / "snapshot", b"", ids=[0x10])
    index = "".join((files / name).read_text() for name in ("snapshot.ini", "trace.ini"))
    for old, new in ("trace.", "snapshot."), ("cpu0.", "core."), ("etm0.", "unit."):
        index = index.replace(old + "ini", new + "ini")
    return [frames([(0x10, padded(turns(0, 60)))]), index.encode(),
            *((files / name).read_bytes() for name in ("cpu0.ini", "etm0.ini"))]


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    yield from written_cases(folder)
    framed, ini_files = two_sources(0x12), snapshot(folder)
    recordings = [recording(folder, per_thread=True), *(
        recording(folder, flags=flags) for flags in (0, coresight.TRUNCATED, coresight.OVERWRITE,
                                                     coresight.UNFRAMED | coresight.COLLISION))]
    for job in "", "dump", "info", "be":
        yield fields(job, "", "", LOOPS, framed + coresight.BARRIER + framed)
        yield fields(job, "dstream" if job else "", "", LOOPS, FRAME_SYNC + framed)
        yield fields(job, "", "", LOOPS, *ini_files)
        yield from (fields(job, "", "", LOOPS, each) for each in recordings)
