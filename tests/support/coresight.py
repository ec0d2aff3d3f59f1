"""CoreSight's transport: formatter frames, and the perf.data and the folder that hold them.

The traced code is a row of loops. Each turn of one is three instructions and one E atom.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

from . import perfdata
from .etm_packets import Packets
from .perfdata import Feature, PerfData, Record, Task

BASE, LOOP_SIZE, TURN = 0x400000, 16, 3
NOP, B_NE_BACK = 0xd503201f, 0x54ffffc1
CODE = struct.pack("<4I", NOP, NOP, B_NE_BACK, NOP) * 256
FRAME_SYNC, HALF_SYNC = b"\xff\xff\xff\x7f", b"\xff\x7f"
BARRIER = FRAME_SYNC * 4
CONTEXT_IDS, TIMESTAMPS = 1 << 6, 1 << 11
REGISTERS = {"TRCIDR0": 0x28000ea1, "TRCIDR1": 0x4100f420, "TRCIDR2": 0x20001088, "TRCIDR8": 0}
ETM4_MAGIC, ETE_MAGIC, ETE_DEVARCH = 0x4040404040404040, 0x5050505050505050, 0x47705a13
TRUNCATED, OVERWRITE, COLLISION, UNFRAMED = 1, 2, 8, 0x100
AUX_OUTPUT_HW_ID = 21


def loop(index: int) -> int:
    return BASE + index * LOOP_SIZE


def turns(index: int, count: int, *, time: int = 0, **context: int) -> bytes:
    """A segment that goes round one loop."""
    packets = Packets()
    packets.start(loop(index), **context)
    if time:
        packets.timestamp(time)
    packets.atoms("E" * count)
    return bytes(packets.data)


def frames(runs: Iterable[tuple[int, bytes]]) -> bytes:
    """Formats each run of bytes under its trace id, and pads the last frame with id 0."""
    rest = [(trace_id, byte) for trace_id, data in runs for byte in data][::-1]
    result, current = bytearray(), -1

    def take() -> tuple[int, int]:
        return rest.pop() if rest else (0, 0)

    def next_id() -> int:
        return rest[-1][0] if rest else 0

    while rest:
        flags = 0
        for pair in range(8):
            if next_id() != current:
                current = next_id()
                result.append(current << 1 | 1)
                if pair < 7:
                    result.append(take()[1])
                continue
            byte = take()[1]
            if pair < 7 and next_id() != current:  # The new id goes first, and takes effect late.
                current = next_id()
                result += bytes([current << 1 | 1, byte])
                flags |= 1 << pair
                continue
            result.append(byte & 0xfe)
            flags |= (byte & 1) << pair
            if pair < 7:
                result.append(take()[1])
        result.append(flags)
    return bytes(result)


def interleaved(traces: dict[int, bytes], step: int = 7) -> bytes:
    """The frames of sources that take turns, a few bytes at a time."""
    longest = max(map(len, traces.values()))
    return frames((trace_id, trace[at:at + step]) for at in range(0, longest, step)
                  for trace_id, trace in traces.items())


def write_snapshot(folder: Path, trace: bytes, ids: Sequence[int] = (0x10, 0x11)) -> Path:
    """One core and one source for each trace id, and one buffer."""
    folder.mkdir()
    cores = range(len(ids))
    registers = "".join(f"{name}={value:#x}\n" for name, value in REGISTERS.items())
    files = {
        "snapshot.ini": "[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n"
        + "".join(f"core{i}=cpu{i}.ini\nsource{i}=etm{i}.ini\n" for i in cores),
        "trace.ini": "[trace_buffers]\nbuffers=buffer0\n"
        "[buffer0]\nname=ETR\nfile=trace.bin\nformat=coresight\n"
        "[source_buffers]\n" + "".join(f"ETM_{i}=ETR\n" for i in cores)
        + "[core_trace_sources]\n" + "".join(f"cpu_{i}=ETM_{i}\n" for i in cores),
        **{f"cpu{i}.ini": f"[device]\nname=cpu_{i}\nclass=core\ntype=Cortex-A55\n"
           f"[dump]\nfile=code.bin\naddress={BASE:#x}\nlength={len(CODE):#x}\n" for i in cores},
        **{f"etm{i}.ini": f"[device]\nname=ETM_{i}\nclass=trace_source\ntype=ETM4.2\n[regs]\n"
           f"TRCCONFIGR(id:0x4)=0x1\nTRCTRACEIDR(0x010)={ids[i]:#x}\n{registers}" for i in cores},
    }
    for name, text in files.items():
        (folder / name).write_text(text)
    (folder / "code.bin").write_bytes(CODE)
    (folder / "trace.bin").write_bytes(trace)
    return folder


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def cpu_block(cpu: int, *, version: int = 2, configr: int = CONTEXT_IDS, ete: bool = False,
              time_source: int = 1, extra: Sequence[int] = ()) -> bytes:
    """A CPU's part of AUXTRACE_INFO, with the trace id that old kernels gave it."""
    words = [configr, 0x10 + 2 * cpu, *REGISTERS.values(), 0xcc, *[ETE_DEVARCH] * ete]
    if version:
        words += [time_source] * (version > 1) + list(extra)
        words.insert(0, len(words))
    return struct.pack(f"<{len(words) + 2}Q", ETE_MAGIC if ete else ETM4_MAGIC, cpu, *words)


class CoreSightData(PerfData):
    """As `perf record -e cs_etm//u` writes it. A tick is a nanosecond."""

    def __init__(self, blocks: Sequence[bytes], *, version: int = 2, per_thread: bool = False,
                 snapshots: bool = False) -> None:
        self._info = struct.pack("<II3Q", 3, 0, version, perfdata.PT_PMU << 32 | len(blocks),
                                 snapshots) + b"".join(blocks)
        super().__init__(cpus=0 if per_thread else len(blocks))
        self.sample_type |= perfdata.SAMPLE_CPU

    def record(self, kind: int, body: bytes = b"", misc: int = 0) -> None:
        super().record(kind, self._info if kind == Record.AUXTRACE_INFO else body, misc)

    def hardware_id(self, time: int, task: Task, cpu: int, word: int) -> None:
        self.sideband(AUX_OUTPUT_HW_ID, struct.pack("<Q", word), time, task, cpu)

    def span(self, time: int, task: Task, cpu: int, offset: int, size: int, flags: int = 0) -> None:
        self.sideband(Record.AUX, struct.pack("<3Q", offset, size, flags), time, task, cpu)

    def buffer(self, task: Task, cpu: int, offset: int, data: bytes) -> None:
        """perf makes up the reference."""
        data += bytes(-len(data) % 8)
        owner = (-1, cpu) if self.cpus else (task.tid, -1)
        self._index.append(len(self._data))
        self.record(Record.AUXTRACE,
                    struct.pack("<3QIii4x", len(data), offset, 0x1234, cpu, *owner))
        self._data += data

    def spans(self, task: Task, cpu: int, *spans: tuple[int, bytes, int]) -> None:
        """An AUX record for each time, data and flags, and one buffer for them all."""
        ring = cpu if self.cpus else task.tid
        start = self._aux_heads[ring]
        for time, data, flags in spans:
            self.span(time, task, cpu, self._aux_heads[ring], len(data), flags)
            self._aux_heads[ring] += len(data)
        self.buffer(task, cpu, start, b"".join(data for _, data, _ in spans))

    def _events(self) -> list[tuple[str, int, bytes]]:
        (_, event_id, attr), *others = super()._events()
        return [("cs_etm//u", event_id, attr), *others]

    def _features(self, data_at: int) -> dict[Feature, bytes]:
        return {**super()._features(data_at),
                Feature.ARCH: struct.pack("<I64s", 64, b"aarch64")}
