"""Runs one command as a whole process, and takes its time or its memory."""

import json
import os
import re
import resource
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import traces

POLL_SECONDS = 0.001
# The slow reader takes 64 KB every 10 ms for 3 s, which is long enough to decode a whole trace.
SLOW_BYTES, SLOW_PAUSE_SECONDS, SLOW_READS = 1 << 16, 0.01, 300


class Failure(Exception):
    """A run whose figure would mean nothing."""


@dataclass(frozen=True)
class Command:
    """In `line`, {build} is the build folder, and {input} and {symfs} come from the trace."""

    name: str
    line: str
    # It prints JSON with `instructions`, which every such run on one trace must agree on.
    counts: bool = False
    # It has no --symfs, so the trace's binaries are put in its ~/.debug beforehand.
    needs_cache: bool = False
    # It reads the trace from its standard input, in pipe form.
    piped: bool = False
    # It takes so long that one run must do.
    slow: bool = False

    @property
    def label(self) -> str:
        return f"`{self.name}`" if " " in self.name else self.name


def cpu_seconds() -> float:
    """Of all the processes that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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
    def __init__(self, build: Path, corpus: Path, scratch: Path, repeats: int) -> None:
        self.build = build
        self.corpus = corpus
        self.scratch = scratch
        self.repeats = repeats
        self.totals: dict[str, dict[str, int]] = {}  # Instructions, by trace and command.
        self.times: dict[tuple[Command, str], list[float]] = {}
        self.last_errors = b""

    def locate(self, trace: str) -> tuple[Path, Path]:
        """The input, and the folder of its binaries."""
        if trace in traces.CORPUS:
            file, symfs = traces.CORPUS[trace]
            return self.corpus / file, self.corpus / symfs
        recording = self.scratch / f"{trace}.data"
        if not recording.exists():
            total = traces.RECORDED[trace].record(self.build / "auxtrace", recording)
            self.totals[trace] = {"the plugin": total}
            # Or else the kernel would write it to disk while something is timed.
            with recording.open("rb") as written:
                os.fsync(written.fileno())
        return recording, Path("/")

    def instructions(self, trace: str) -> int:
        return max(self.totals[trace].values())

    def output(self, command: Command, trace: str) -> Path:
        """A file with what the command prints."""
        path = self.scratch / "output.html"
        with path.open("wb") as file, self.process(command, trace, file.fileno()):
            pass
        return path

    def phases(self, command: Command, trace: str) -> dict[str, float]:
        """How a command of ours spends its CPU seconds, as serial_share.c measures them."""
        metered = replace(command, line=command.line.replace("/auxtrace", "/bench/serial_share", 1))
        self.locate(trace)
        start = cpu_seconds()
        self.seconds(metered, trace)
        phases: dict[str, float] = json.loads(self.last_errors.splitlines()[-1])
        return phases | {"exit": cpu_seconds() - start - sum(phases.values())}

    def seconds(self, command: Command, trace: str) -> float:
        stdout = subprocess.PIPE if command.counts else subprocess.DEVNULL
        with self.process(command, trace, stdout) as (child, start):
            output, _ = child.communicate()
            elapsed = time.perf_counter() - start
        if command.counts:
            self.check_total(command, trace, json.loads(output)["instructions"])
        return elapsed

    def peak_bytes(self, command: Command, trace: str, slow_reader: bool = False) -> int:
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
            stderr.seek(0)
            self.last_errors = stderr.read()
            if child.returncode != 0:
                raise Failure(f"exit status {child.returncode} from {' '.join(argv)}\n"
                              + self.last_errors.decode(errors="replace"))
