"""Runs one command as a whole process, and takes its time or its memory."""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from targets import LEDGER, LEDGER_ROUNDS, TRACES, Command

POLL_SECONDS = 0.001
# The slow reader takes 64 KB every 10 ms for 3 s, which is long enough to decode a whole trace.
SLOW_BYTES, SLOW_PAUSE_SECONDS, SLOW_READS = 1 << 16, 0.01, 300


class Failure(Exception):
    """A run whose figure would mean nothing."""


def read_slowly(pipe: int) -> None:
    for _ in range(SLOW_READS):
        os.read(pipe, SLOW_BYTES)
        time.sleep(SLOW_PAUSE_SECONDS)
    while os.read(pipe, SLOW_BYTES):
        pass


def anonymous_bytes(pid: int) -> int:
    """RssAnon, or 0 once the process has ended."""
    match = re.search(r"RssAnon:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 if match else 0


class Runner:
    def __init__(self, build: Path, corpus: Path, scratch: Path) -> None:
        self.build = build
        self.corpus = corpus
        self.scratch = scratch
        self.totals: dict[str, dict[str, int]] = {}  # Instructions, by trace and command.

    def record_ledger(self, output: Path) -> None:
        """The plugin's own count is the first total, which every decoder must then match."""
        program, counts = self.scratch / LEDGER, self.scratch / "counts"
        subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-D_GNU_SOURCE", "-o", program,
                        Path(__file__).with_name("ledger.c"), "-lm"], check=True)
        subprocess.run([self.build / "auxtrace", "record", "-q", "-o", output, "--", program,
                        str(LEDGER_ROUNDS)], stdout=subprocess.DEVNULL, check=True,
                       env={"PATH": os.environ["PATH"], "HOME": str(self.scratch),
                            "AUXTRACE_PLUGIN_COUNTS": str(counts)})
        self.totals[LEDGER] = {"the plugin": int(counts.read_text().split()[-1])}

    def locate(self, trace: str) -> tuple[Path, Path]:
        """The input, and the folder of its binaries."""
        if trace != LEDGER:
            return self.corpus / TRACES[trace][0], self.corpus / TRACES[trace][1]
        recording = self.scratch / "ledger.data"
        if not recording.exists():
            self.record_ledger(recording)
        return recording, Path("/")

    def seconds(self, command: Command, trace: str) -> float:
        stdout = subprocess.PIPE if command.counts else subprocess.DEVNULL
        with self.process(command, trace, stdout) as (child, start):
            output, _ = child.communicate()
            elapsed = time.perf_counter() - start
        if command.counts:
            self.check_total(command, trace, json.loads(output)["instructions"])
        return elapsed

    def peak_bytes(self, command: Command, trace: str, slow_reader: bool) -> int:
        """Polling takes CPU time from the command, so this is never a timed run."""
        stdout = subprocess.PIPE if slow_reader else subprocess.DEVNULL
        with self.process(command, trace, stdout) as (child, _):
            reader = None
            if child.stdout:
                reader = threading.Thread(target=read_slowly, args=[child.stdout.fileno()])
                reader.start()
            peak = 0
            while child.poll() is None:
                peak = max(peak, anonymous_bytes(child.pid))
                time.sleep(POLL_SECONDS)
            if reader:
                reader.join()
        return peak

    def check_total(self, command: Command, trace: str, instructions: int) -> None:
        totals = self.totals.setdefault(trace, {})
        for name, total in totals.items():
            if total != instructions:
                raise Failure(f"on {trace}, {command.name} counts {instructions:,} instructions, "
                              f"but {name} counted {total:,}")
        totals[command.name] = instructions

    @contextmanager
    def process(self, command: Command, trace: str,
                stdout: int) -> Iterator[tuple["subprocess.Popen[bytes]", float]]:
        """Gives the process and the time just before it began. Its new, empty HOME has no cache."""
        file, symfs = self.locate(trace)
        argv = [word.format(build=self.build, input=file, symfs=symfs)
                for word in command.line.split()]
        with (tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile() as stderr,
              ExitStack() as feeders):
            env = {**os.environ, "HOME": home}
            if command.needs_cache:
                binaries = ",".join(str(path) for path in symfs.rglob("*") if path.is_file())
                subprocess.run(["perf", "buildid-cache", "-a", binaries], env=env, check=True)
            stdin: IO[bytes] | int | None = subprocess.DEVNULL
            if command.piped:
                copy = [str(self.build / "auxtrace"), "inject", "-i", str(file), "-o", "-"]
                stdin = feeders.enter_context(subprocess.Popen(copy, stdout=subprocess.PIPE)).stdout
            start = time.perf_counter()
            with subprocess.Popen(argv, stdin=stdin, stdout=stdout, stderr=stderr,
                                  cwd=home, env=env) as child:
                yield child, start
            if child.returncode != 0:
                stderr.seek(0)
                raise Failure(f"exit status {child.returncode} from {' '.join(argv)}\n"
                              + stderr.read().decode(errors="replace"))
