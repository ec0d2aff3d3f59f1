"""Times the software trace unit on xz, beside plain qemu and the bare program."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Protocol

from measure import Failure

TITLE = "record --unit software, against qemu and native"
LEAST_MILLIONS_PER_SECOND = 100
# The input is the start of Python's own executable. For memory, xz -0 keeps its own use level.
TIMED_BYTES = 1 << 20
SHORT_BYTES, LONG_BYTES = 1 << 20, 6 << 20
MOST_GROWTH = 1.1
POLL_SECONDS = 0.05


class Board(Protocol):
    def verdict(self, met: bool) -> str: ...


class Bench:
    def __init__(self, build: Path, folder: Path) -> None:
        self.auxtrace = str(build / "auxtrace")
        self.record = [self.auxtrace, "record", "--unit", "software", "-q", "--"]
        self.folder = folder
        self.env = {**os.environ, "HOME": str(folder)}

    def xz(self, level: str, size: int) -> list[str]:
        sample = Path(sys.executable).read_bytes()
        (self.folder / "input").write_bytes((sample * (size // len(sample) + 1))[:size])
        return ["/usr/bin/xz", level, "-T1", "-c", "input"]

    @contextmanager
    def process(self, argv: list[str]) -> Iterator["subprocess.Popen[bytes]"]:
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL, cwd=self.folder,
                              env=self.env) as child:
            yield child
        if child.returncode != 0:
            raise Failure(f"exit status {child.returncode} from {' '.join(argv)}")

    def seconds(self, argv: list[str]) -> tuple[float, float]:
        """Elapsed time, and the CPU time of all its processes."""
        cpu, start = cpu_seconds(), time.perf_counter()
        with self.process(argv):
            pass
        return time.perf_counter() - start, cpu_seconds() - cpu

    def instructions(self) -> int:
        """Of the last recording, which must decode without a gap."""
        stats = subprocess.run([self.auxtrace, "stats", "--strict", "--json"], cwd=self.folder,
                               env=self.env, stdout=subprocess.PIPE)
        if stats.returncode != 0:
            raise Failure("the recording of xz does not decode cleanly")
        return int(json.loads(stats.stdout)["instructions"])

    def peak_bytes(self, argv: list[str]) -> int:
        peak = 0
        with self.process(argv) as child:
            while child.poll() is None:
                peak = max(peak, resident_bytes(child.pid))
                time.sleep(POLL_SECONDS)
        return peak


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def resident_bytes(pid: int) -> int:
    """Anonymous and shared memory of a process and its children."""
    total = 0
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            status = path.read_text(errors="replace")
            if re.search(rf"^P?Pid:\t{pid}$", status, re.MULTILINE):
                total += sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+) kB", status)))
    return total * 1024


def print_speed(bench: Bench, board: Board, repeats: int) -> None:
    xz = bench.xz("-6", TIMED_BYTES)
    commands = {"native": xz, "qemu-x86_64": ["qemu-x86_64", *xz], "record": bench.record + xz}
    rounds = [{name: bench.seconds(argv) for name, argv in commands.items()}
              for _ in range(repeats)]
    instructions = bench.instructions()
    times = {name: [median(taken[name][clock] for taken in rounds) for clock in (0, 1)]
             for name in commands}
    elapsed, cpu = times["record"]

    print(f"  {f'xz -6 ({instructions:,} instructions)':<40}{'median':>10}{'CPU':>10}"
          "   slow-down (by CPU time)")
    for name, (its_elapsed, its_cpu) in times.items():
        ratios = f"{elapsed / its_elapsed:8.1f}x ({cpu / its_cpu:.1f}x)" if name != "record" else ""
        print(f"  {name:<40}{its_elapsed:8.3f} s{its_cpu:8.3f} s{ratios}")
    rate = instructions / elapsed / 1e6
    print(f"  {rate:.0f} million instructions a second ({instructions / cpu / 1e6:.0f} by CPU time)"
          f"    at least {LEAST_MILLIONS_PER_SECOND}: "
          f"{board.verdict(rate >= LEAST_MILLIONS_PER_SECOND)}", flush=True)


def print_memory(bench: Bench, board: Board) -> None:
    peaks = []
    for size in SHORT_BYTES, LONG_BYTES:
        peaks.append(bench.peak_bytes(bench.record + bench.xz("-0", size)))
        print(f"  recorder and qemu hold {peaks[-1] / 1e6:.1f} MB for {bench.instructions():,} "
              "instructions", flush=True)
    print(f"  it grows by less than {MOST_GROWTH - 1:.0%}: "
          f"{board.verdict(peaks[1] < peaks[0] * MOST_GROWTH)}")


def print_recording(build: Path, board: Board, repeats: int) -> None:
    print(f"\n{TITLE}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, Path(folder))
        print_speed(bench, board, repeats)
        print_memory(bench, board)
