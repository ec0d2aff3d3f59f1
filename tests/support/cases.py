"""Reads the text cases in tests/pt. Its README.md describes their format."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .binary import assemble
from .flow import Branch, Flow, Gap, raw_options
from .packets import address, encode, items
from .perfdata import PerfData, Task

DEFAULT_ADDRESS = 0x401000
# A keyword at the start of a line, and its text: the rest of the line and the indented lines below.
ENTRY = re.compile(r"^(not \w+:|\w+)(.*(?:\n(?:[ #].*)?$)*)", re.MULTILINE)


@dataclass
class Case:
    name: str
    code: dict[int, str] = field(default_factory=dict)
    packets: str = ""
    flow: str = ""
    cpu: str = ""
    ranges: list[list[str]] = field(default_factory=list)
    excused: set[str] = field(default_factory=set)


def read_cases(path: Path) -> Iterator[Case]:
    for text in re.split(r"^case ", path.read_text(), flags=re.MULTILINE)[1:]:
        name, _, entries = text.partition("\n")
        case = Case(f"{path.stem}/{name}")
        for keyword, body in ENTRY.findall(entries):
            first_line, _, rest = body.partition("\n")
            match keyword:
                case "code":
                    case.code[int(first_line, 0) if first_line else DEFAULT_ADDRESS] = rest
                case "packets":
                    case.packets = body
                case "flow":
                    case.flow = body
                case "cpu":
                    case.cpu = first_line.strip()
                case "filter" | "tracestop":
                    case.ranges.append([keyword, *first_line.split()])
                case "not libipt:" | "not perf:" if first_line:
                    case.excused.add(keyword[4:-1])
                case _:
                    raise ValueError(f"{case.name}: cannot read '{keyword}{first_line}'")
        yield case


def flow_events(item: str, labels: Mapping[str, int]) -> list[int | Branch | Gap]:
    if gap := re.fullmatch(r"gap (.+?)(?: at (\S+))?", item):
        return [Gap(gap[1], address(gap[2], labels) if gap[2] else None)]
    if branch := re.fullmatch(r"(before )?(?:(.+): )?(.+) -> (\S+)", item):
        before, names, flags, target = branch.groups()
        ran = [address(name, labels) for name in (names or "").split()]
        event = Branch(flags, ran[-1] if ran else 0, address(target, labels))
        return [event] if before else [*ran, event]
    return [address(name, labels) for name in item.split()]


class BuiltCase:
    """A case as files in `folder`, and as the options that each decoder needs."""

    def __init__(self, case: Case, folder: Path) -> None:
        self.folder = folder
        self.cpu = case.cpu
        self.binary = assemble(folder / "code", case.code)
        self.images = self.binary.flat_images()
        labels = self.binary.labels()
        self.stream = encode(case.packets, labels)
        self.flow = Flow([event for item in items(case.flow)
                          for event in flow_events(item, labels)])
        self.ranges = [(action, address(start, labels), address(end, labels))
                       for action, start, end in case.ranges]

    def _stream_file(self, padding: int) -> Path:
        path = self.folder / f"stream-{padding}"
        path.write_bytes(self.stream + bytes(padding))
        return path

    def raw_options(self, padding: int = 0, elf: bool = False) -> list[str | Path]:
        options = raw_options(self._stream_file(padding),
                              [f"{self.binary.path}@0"] if elf else self.images)
        if self.cpu:
            options += ["--cpuid", f"GenuineIntel,{self.cpu}"]
        if self.ranges:
            options += ["--filter", ",".join(f"{action} {start:#x}/{end - start:#x}"
                                             for action, start, end in self.ranges)]
        return options

    def libipt_options(self) -> list[str | Path]:
        options = [f"-f{start},{end - 1}" for action, start, end in self.ranges
                   if action == "filter"]
        if self.cpu:
            options.append(f"-c{self.cpu}")
        return [*options, self._stream_file(0), *self.images]

    def perf_data(self) -> Path:
        """One thread with no clock. There, a filter names a file and an offset in it."""
        segments = self.binary.segments()
        filters = (f"{action} {start - segment.address + segment.offset:#x}/{end - start:#x}"
                   f"@{self.binary.path}"
                   for action, start, end in self.ranges for segment in segments
                   if start in segment)
        data = PerfData(cpus=0, config=0, cpuid=f"GenuineIntel,{self.cpu or '6,0,0'}",
                        address_filter=",".join(filters))
        task = Task(1000, 1000)
        data.comm(0, task, "case", is_exec=True)
        for segment in segments:
            data.mmap(0, task, self.binary.path, segment.address, len(segment.code), segment.offset)
        data.trace(0, task, self.stream)
        return data.write(self.folder / "perf.data")
