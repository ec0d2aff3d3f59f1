"""Readers of the edge formats, and a recorded program to try them on."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .binary import Binary
from .flow import Runner

SOURCES = Path(__file__).resolve().parent.parent / "coverage"
TIMEOUT_SECONDS = 300


def tool(*command: str | Path, cwd: Path | None = None) -> str:
    """Runs it, and gives stdout and stderr together."""
    result = subprocess.run(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                            text=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 0, f"{command}\n{result.stdout}"
    return result.stdout


def record(auxtrace: Runner, *command: str | Path) -> Path:
    """Traces a program with the software unit, into a file beside it."""
    trace = Path(f"{command[0]}.data")
    auxtrace("record", "--unit", "software", "-N", "-o", trace, "--", *command)
    return trace


def counts_by_perf(perf: Runner, trace: Path, binary: Path) -> Counter[int]:
    """How often each instruction of the binary's functions ran, by the linker's address."""
    labels = Binary(binary).labels()
    output = perf("script", "-i", trace, "--itrace=i1i", f"--dsos={binary}", "-F", "ip,sym,symoff")
    places = re.findall(r" (\S+)\+0x(\w+)$", output.stdout, re.MULTILINE)
    return Counter(labels[name] + int(offset, 16) for name, offset in places if name in labels)


@dataclass
class Ranges:
    """What the formats `gcov` and `llvm-profgen` hold."""

    ranges: dict[tuple[int, int], int]
    branches: dict[tuple[int, int], int]

    @classmethod
    def read(cls, text: str) -> "Ranges":
        def pairs(mark: str) -> dict[tuple[int, int], int]:
            found = re.findall(rf"^(\w+){mark}(\w+):(\d+)$", text, re.MULTILINE)
            return {(int(a, 16), int(b, 16)): int(count) for a, b, count in found}
        return cls(pairs("-"), pairs("->"))

    def counts(self, instructions: Iterable[int]) -> Counter[int]:
        """Spreads the ranges over the instructions that start at these places."""
        starts = set(instructions)
        counts: Counter[int] = Counter()
        for (first, last), count in self.ranges.items():
            assert {first, last} <= starts
            counts.update({at: count for at in range(first, last + 1) if at in starts})
        return counts


@dataclass
class Covered:
    """One file's record in a tracefile. A branch that never ran has None."""

    lines: dict[int, int] = field(default_factory=dict)
    functions: dict[str, int] = field(default_factory=dict)
    branches: dict[int, list[int | None]] = field(default_factory=dict)


def read_lcov(text: str) -> dict[Path, Covered]:
    files: dict[Path, Covered] = {}
    covered = Covered()
    for key, _, value in (line.partition(":") for line in text.splitlines()):
        fields = value.split(",")
        if key == "SF":
            assert Path(value) not in files
            covered = files[Path(value)] = Covered()
        elif key == "DA":
            covered.lines[int(fields[0])] = int(fields[1])
        elif key == "FNDA":
            assert len(fields) == 2 and fields[1] not in covered.functions
            covered.functions[fields[1]] = int(fields[0])
        elif key == "BRDA":
            count = None if fields[3] == "-" else int(fields[3])
            covered.branches.setdefault(int(fields[0]), []).append(count)
    return files
