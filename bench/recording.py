"""Times the software trace unit on xz, beside plain qemu and the bare program."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

from measure import Failure, Runner, cpu_seconds
from rows import Figure, Row, seconds

LEAST_MILLIONS_PER_SECOND = 100
# The input is the start of Python's own executable. For memory, xz -0 keeps its own use level.
TIMED_BYTES = 1 << 20
SHORT_BYTES, LONG_BYTES = 1 << 20, 6 << 20
MOST_GROWTH = 1.1
POLL_SECONDS = 0.05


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


def resident_bytes(pid: int) -> int:
    """Anonymous and shared memory of a process and its children."""
    total = 0
    for path in Path("/proc").glob("[0-9]*/status"):
        with suppress(FileNotFoundError, ProcessLookupError):
            status = path.read_text(errors="replace")
            if re.search(rf"^P?Pid:\t{pid}$", status, re.MULTILINE):
                total += sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s*(\d+) kB", status)))
    return total * 1024


class RecordingRate(Row):
    traces = ("xz",)
    title = "Millions of instructions that `record --unit software` takes a second"

    def figure(self, runner: Runner, trace: str) -> Figure:
        bench = Bench(runner.build, runner.scratch)
        xz = bench.xz("-6", TIMED_BYTES)
        commands = xz, ["qemu-x86_64", *xz], bench.record + xz
        rounds = [[bench.seconds(argv) for argv in commands] for _ in range(runner.repeats)]
        native, qemu, elapsed = (median(time for time, _ in runs) for runs in zip(*rounds))
        cpu = median(taken[-1][1] for taken in rounds)
        millions = bench.instructions() / 1e6
        return Figure(self.title, "xz -6", millions / elapsed, "",
                      f"{millions:,.0f} million in {seconds(elapsed)} (CPU time {seconds(cpu)}); "
                      f"plain qemu {seconds(qemu)}, native {seconds(native)}",
                      least=LEAST_MILLIONS_PER_SECOND)


class RecordingMemory(Row):
    # It takes as long as recording that trace does, and is left out when that is.
    traces = ("ledger-pt-10x",)
    title = "Memory of the recorder and qemu on a long run, over that on a short one"

    def figure(self, runner: Runner, trace: str) -> Figure:
        bench = Bench(runner.build, runner.scratch)
        runs = [(bench.peak_bytes(bench.record + bench.xz("-0", size)), bench.instructions())
                for size in (LONG_BYTES, SHORT_BYTES)]
        basis = " and ".join(f"{peak / 1e6:.1f} MB for {count / 1e9:.2f} billion instructions"
                             for peak, count in runs)
        return Figure(self.title, "xz -0", runs[0][0] / runs[1][0], "×", basis, most=MOST_GROWTH)
