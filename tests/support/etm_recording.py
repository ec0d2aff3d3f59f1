"""Has OpenCSD decode a cs_etm perf.data, by way of a snapshot folder for trc_pkt_lister.

A snapshot has one memory, so the recording's processes must agree on what lies at each address.
"""

import re
import struct
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from support.oracles import TIMEOUT_SECONDS
from support.perfdata import Record

REGISTERS = ("TRCCONFIGR", "TRCTRACEIDR", "TRCIDR0", "TRCIDR1", "TRCIDR2", "TRCIDR8")
ELEMENT = re.compile(r"ID:(\w+); OCSD_GEN_TRC_ELEM_(\w+)\((.*)")
HARMLESS = {"NO_SYNC", "TRACE_ON", "EXCEPTION", "TIMESTAMP", "EO_TRACE"}


class Range(NamedTuple):
    tid: int
    start: int
    end: int


def records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and body of each. That of AUXTRACE goes on with its trace."""
    at, size = struct.unpack_from("<2Q", data, 40)
    end = at + size
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        if kind == Record.AUXTRACE:
            size += struct.unpack_from("<Q", data, at + 8)[0]
        yield kind, data[at + 8:at + size]
        at += size


def generated_code(jitdump: bytes) -> Iterator[tuple[int, bytes]]:
    at = 40
    while at < len(jitdump):
        size, address, code_size = struct.unpack_from("<4xI24x2Q", jitdump, at)
        at += size
        yield address, jitdump[at - code_size:at]


def mapped_code(mmap: bytes) -> Iterator[tuple[int, bytes]]:
    address, size, offset = struct.unpack_from("<3Q", mmap, 8)
    path = Path(mmap[64:].partition(b"\0")[0].decode())
    if path.suffix == ".dump":
        yield from generated_code(path.read_bytes())
    else:
        yield address, path.read_bytes()[offset:offset + size]


def write_ini(path: Path, sections: dict[str, dict[str, object]]) -> None:
    path.write_text("".join(f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in
                                                    section.items())
                            for name, section in sections.items()))


class Snapshot:
    def __init__(self, recording: Path) -> None:
        self.folder = recording.with_suffix(".snapshot")
        self.folder.mkdir(exist_ok=True)
        self.cpus: dict[int, int] = {}  # By trace id.
        trace, code = b"", {}
        for kind, body in records(recording.read_bytes()):
            if kind == Record.AUXTRACE_INFO:
                self._write_sources(body[32:])
            elif kind == Record.MMAP2:
                code.update(dict(mapped_code(body)))
            elif kind == Record.AUXTRACE:
                trace += body[40:]
        (self.folder / "trace.bin").write_bytes(trace)
        self._write_cores(code)

    def _write_sources(self, blocks: bytes) -> None:
        for _, cpu, _, *values in struct.iter_unpack("<11Q", blocks):
            self.cpus[values[1]] = cpu
            write_ini(self.folder / f"etm{cpu}.ini", {
                "device": {"name": f"etm{cpu}", "class": "trace_source", "type": "ETM4"},
                "regs": dict(zip(REGISTERS, map(hex, values)))})

    def _write_cores(self, code: dict[int, bytes]) -> None:
        dumps: dict[str, dict[str, object]] = {}
        for address, contents in code.items():
            (self.folder / f"{address:x}.bin").write_bytes(contents)
            dumps[f"dump{address:x}"] = {"file": f"{address:x}.bin", "address": hex(address)}
        cpus = self.cpus.values()
        for cpu in cpus:
            write_ini(self.folder / f"cpu{cpu}.ini", {
                "device": {"name": f"cpu{cpu}", "class": "core", "type": "ARM-AA64"},
                **({} if cpu else dumps)})
        devices = [f"{kind}{cpu}" for kind in ("cpu", "etm") for cpu in cpus]
        write_ini(self.folder / "snapshot.ini", {
            "snapshot": {"version": "1.0"},
            "device_list": {name: f"{name}.ini" for name in devices},
            "trace": {"metadata": "trace.ini"}})
        write_ini(self.folder / "trace.ini", {
            "trace_buffers": {"buffers": "buffer"},
            "buffer": {"name": "etr", "file": "trace.bin", "format": "coresight"},
            "source_buffers": {f"etm{cpu}": "etr" for cpu in cpus},
            "core_trace_sources": {f"cpu{cpu}": f"etm{cpu}" for cpu in cpus}})

    def listing(self, *options: str) -> str:
        return subprocess.run(["trc_pkt_lister", "-ss_dir", self.folder, "-logstdout", *options],
                              cwd=self.folder, check=True, text=True, stdout=subprocess.PIPE,
                              timeout=TIMEOUT_SECONDS).stdout

    def ranges(self) -> dict[int, list[Range]]:
        """What each CPU ran. The whole trace must decode."""
        listing = self.listing("-decode_only")
        assert "OCSD_ERR" not in listing, listing[-2000:]
        ranges: dict[int, list[Range]] = defaultdict(list)
        tids: dict[int, int] = {}
        for trace_id, kind, text in ELEMENT.findall(listing):
            cpu = self.cpus[int(trace_id, 16)]
            if kind == "INSTR_RANGE":
                start, end = re.findall(r"0x\w+", text)[:2]
                ranges[cpu].append(Range(tids[cpu], int(start, 16), int(end, 16)))
            elif kind == "PE_CONTEXT":
                if context := re.search(r"CTXTID=(\w+)", text):
                    tids[cpu] = int(context[1], 16)
            else:
                assert kind in HARMLESS, f"{kind}({text}"
        return dict(ranges)
