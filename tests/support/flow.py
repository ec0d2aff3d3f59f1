"""A control flow that a test expects, and the readers of what decoders print."""

import json
import re
import subprocess
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

Runner = Callable[..., subprocess.CompletedProcess[str]]

# The code that `script` prints for each cause of a gap: perf's.
ERROR_CODES = {"bad packet": 3, "missing code": 5, "wrong binary": 5, "bad instruction": 5,
               "mismatch": 6, "overflow": 7, "lost data": 8, "endless loop": 10,
               "untraced path": 8, "wrong configuration": 3, "no sync point": 3}
ERROR_LINE = re.compile(r" instruction trace error type 1 .* ip (\w+) code (\d+): ")
MOST_GAPS_LISTED = 1000
TAKEN_BRANCHES = {"jcc", "jmp", "call", "return"}


class Branch(NamedTuple):
    flags: str
    source: int
    target: int

    def __str__(self) -> str:
        # In perf, a jump is a branch with no other flag, so only the "tr end" shows.
        flags = self.flags.replace("tr end jmp", "tr end")
        return f"{flags} {self.source:x} => {self.target:x}"


class Gap(NamedTuple):
    cause: str
    ip: int | None = None

    def __str__(self) -> str:
        return f"error {ERROR_CODES[self.cause]}"


@dataclass
class Flow:
    """In order: the addresses of the instructions that ran, the branches and the gaps."""

    events: list[int | Branch | Gap] = field(default_factory=list)

    def instruction_lines(self) -> list[str]:
        """As `script_lines` gives them for --itrace=i1ie -F ip."""
        return [f"{event:x}" if isinstance(event, int) else str(event)
                for event in self.events if not isinstance(event, Branch)]

    def branch_lines(self) -> list[str]:
        """As `script_lines` gives them for --itrace=be -F flags,ip,addr."""
        return [str(event) for event in self.events if not isinstance(event, int)]

    def libipt_lines(self) -> list[str]:
        return [line if not line.startswith("error") else
                "overflow" if line == str(Gap("overflow")) else "error"
                for line in self.instruction_lines()]

    def gaps(self) -> list[Gap]:
        return [event for event in self.events if isinstance(event, Gap)]

    def totals(self) -> dict[str, int]:
        kinds = [event.flags.removeprefix("tr end ").removesuffix(" (x)")
                 for event in self.events if isinstance(event, Branch)]
        return {"instructions": sum(isinstance(event, int) for event in self.events),
                "taken_branches": sum(kind in TAKEN_BRANCHES for kind in kinds),
                "calls": kinds.count("call"),
                "errors": len(self.gaps())}


def script_lines(output: str) -> list[str]:
    """The lines of `script`, with single spaces, and with errors cut down to their code."""
    return [f"error {error[2]}" if (error := ERROR_LINE.match(line)) else " ".join(line.split())
            for line in output.splitlines()]


def assert_same(found: Sequence[object], expected: Sequence[object]) -> None:
    """Show only the first difference: pytest takes minutes to explain two long lists."""
    if found != expected:
        pairs = enumerate(zip(found, expected))
        at = next((i for i, (a, b) in pairs if a != b), min(len(found), len(expected)))
        around = slice(max(at - 4, 0), at + 5)
        raise AssertionError(f"item {at} differs; from item {around.start} on:\n"
                             f"found    {found[around]}\nexpected {expected[around]}")


def assert_script(auxtrace: Runner, options: Sequence[str | Path], flow: Flow) -> None:
    branches = auxtrace("script", *options, "--itrace=be", "-F", "flags,ip,addr")
    assert_same(script_lines(branches.stdout), flow.branch_lines())
    instructions = auxtrace("script", *options, "--itrace=i1ie", "-F", "ip")
    assert_same(script_lines(instructions.stdout), flow.instruction_lines())


def assert_stats(auxtrace: Runner, options: Sequence[str | Path], flow: Flow) -> None:
    stats = json.loads(auxtrace("stats", "--json", *options).stdout)
    totals = flow.totals()
    assert_same([(name, stats[name]) for name in totals], list(totals.items()))
    gaps = flow.gaps()[:MOST_GAPS_LISTED]
    assert_same([gap["cause"] for gap in stats["gaps"]], [gap.cause for gap in gaps])
    assert_same([Gap(found["cause"], gap.ip and int(str(found["ip"]), 0))
                 for found, gap in zip(stats["gaps"], gaps)], gaps)


def raw_options(stream: Path, images: Iterable[str]) -> list[str | Path]:
    return ["--raw", "pt", "-i", stream, *(word for image in images for word in ("--image", image))]
