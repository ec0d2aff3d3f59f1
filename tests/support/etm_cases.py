"""Reads the text cases in tests/etm, and makes snapshots of them. Its README.md has the format."""

import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .cases import ENTRY, flow_events
from .etm_packets import encode
from .etm_recording import write_ini
from .flow import Flow
from .packets import items

DEFAULT_ADDRESS = 0x401000
# An ETE unit with 32-bit context ids and VMIDs, which does not speculate.
REGISTERS = {"TRCCONFIGR": 0x1, "TRCTRACEIDR": 0x10, "TRCDEVARCH": 0x47735a13,
             "TRCIDR0": 0x2881cea1, "TRCIDR1": 0x4100fff0, "TRCIDR2": 0x40001088, "TRCIDR8": 0}
# A field of the registers, and its lowest bit.
FIELDS = {"BB": ("TRCCONFIGR", 3), "CCI": ("TRCCONFIGR", 4), "CID": ("TRCCONFIGR", 6),
          "TS": ("TRCCONFIGR", 11), "RS": ("TRCCONFIGR", 12), "QE": ("TRCCONFIGR", 13),
          "COMMOPT": ("TRCIDR0", 29), "COMMTRANS": ("TRCIDR0", 30), "WFXMODE": ("TRCIDR2", 31),
          "MAXSPEC": ("TRCIDR8", 0)}
ETMV4 = {"TRCDEVARCH": 0, "TRCIDR1": 0x4100f440}
ASSEMBLERS = {"a64": ("aarch64-linux-gnu-", ".arch armv8.7-a+tme"),
              "a32": ("arm-linux-gnueabihf-", ".syntax unified; .arch armv8-a; .arm")}


def registers_of(unit: str) -> dict[str, int]:
    """From words such as "ETMv4 RS=1 MAXSPEC=8"."""
    registers = dict(REGISTERS)
    for word in unit.split():
        if word == "ETMv4":
            registers.update(ETMV4)
        else:
            name, value = word.split("=")
            register, bit = FIELDS[name]
            registers[register] = registers[register] & ~(1 << bit) | int(value) << bit
    return registers


def assemble(folder: Path, isa: str, address: int, source: str) -> tuple[Path, dict[str, int]]:
    """The code as a flat file, and its labels."""
    prefix, preamble = ASSEMBLERS[isa]
    flat, elf, unlinked = (folder / f"{address:x}.{suffix}" for suffix in ("bin", "elf", "o"))

    def run(tool: str, *args: str | Path, stdin: str = "") -> str:
        return subprocess.run([prefix + tool, *args], input=stdin, stdout=subprocess.PIPE,
                              text=True, check=True).stdout

    run("as", "-o", unlinked, stdin=f"{preamble}\n{source}\n")
    run("ld", "--entry=0", f"-Ttext={address:#x}", "-o", elf, unlinked)
    run("objcopy", "-O", "binary", "-j", ".text", elf, flat)
    rows = map(str.split, run("nm", "--defined-only", elf).splitlines())
    return flat, {name: int(value, 16) for value, _, name in rows}


def write_snapshot(folder: Path, registers: Mapping[str, int], images: Mapping[int, Path],
                   trace: bytes) -> Path:
    """The images must lie in `folder`."""
    (folder / "trace.bin").write_bytes(trace)
    write_ini(folder / "snapshot.ini", {
        "snapshot": {"version": "1.0"}, "trace": {"metadata": "trace.ini"},
        "device_list": {"device0": "core.ini", "device1": "unit.ini"}})
    write_ini(folder / "trace.ini", {
        "trace_buffers": {"buffers": "buffer0"},
        "buffer0": {"name": "sink", "file": "trace.bin", "format": "source_data"},
        "source_buffers": {"unit": "sink"}, "core_trace_sources": {"core": "unit"}})
    write_ini(folder / "core.ini", {
        "device": {"name": "core", "class": "core", "type": "ARM-AA64"},
        **{f"dump{i}": {"file": path.name, "address": hex(address)}
           for i, (address, path) in enumerate(images.items())}})
    write_ini(folder / "unit.ini", {
        "device": {"name": "unit", "class": "trace_source",
                   "type": "ETE" if registers["TRCDEVARCH"] else "ETM4"},
        "regs": {name: hex(value) for name, value in registers.items()}})
    return folder


@dataclass
class Case:
    name: str
    code: list[tuple[str, int, str]] = field(default_factory=list)
    unit: str = ""
    packets: str = ""
    flow: str = ""
    opencsd_differs: bool = False


def read_cases(path: Path) -> Iterator[Case]:
    """Code that comes before the first case is that of every case with none of its own."""
    common, *texts = re.split(r"^case ", path.read_text(), flags=re.MULTILINE)
    shared = _read_case(path, "\n" + common).code
    for text in texts:
        case = _read_case(path, text)
        case.code = case.code or shared
        yield case


def _read_case(path: Path, text: str) -> Case:
    name, _, entries = text.partition("\n")
    case = Case(f"{path.stem}/{name}")
    for keyword, body in ENTRY.findall(entries):
        first_line, _, rest = body.partition("\n")
        match keyword:
            case "a64" | "a32":
                address = int(first_line, 0) if first_line else DEFAULT_ADDRESS
                case.code.append((keyword, address, rest))
            case "unit":
                case.unit = first_line
            case "packets":
                case.packets = body
            case "flow":
                case.flow = body
            case "not opencsd:" if first_line:
                case.opencsd_differs = True
            case _:
                raise ValueError(f"{case.name}: cannot read '{keyword}{first_line}'")
    return case


class Code:
    """Assembled in `folder`, which holds one snapshot of it at a time."""

    def __init__(self, folder: Path, pieces: list[tuple[str, int, str]]) -> None:
        self.folder = folder
        self.images: dict[int, Path] = {}
        self.labels: dict[str, int] = {}
        for isa, address, source in pieces:
            self.images[address], labels = assemble(folder, isa, address, source)
            self.labels.update(labels)

    def snapshot(self, unit: str, trace: bytes | str) -> Path:
        if isinstance(trace, str):
            trace = encode(trace, self.labels)
        return write_snapshot(self.folder, registers_of(unit), self.images, trace)

    def flow(self, text: str) -> Flow:
        return Flow([event for item in items(text) for event in flow_events(item, self.labels)])
