"""An incomplete result never says "No gaps." or passes --strict."""

import json
import struct

import pytest

from support.binary import shared_library
from support.packets import encode
from support.perfdata import PerfData, Record, Task

BASE = 0x400000
SECOND = 10**9
MAIN, OTHER, IDLE = Task(10, 10), Task(20, 20), Task(30, 30)
AUX_OVERWRITE, AUX_PARTIAL = 2, 4
CALL = "tip.pge f; tnt ttn; tip.pgd -"
CALL_INSTRUCTIONS = 10
PARTIAL_WARNING = "marked some trace as partial"


def psb(seconds, ip=None):
    return f"psb; tsc {seconds * SECOND}; mode.exec 64; {f'fup {ip};' if ip else ''} psbend;"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory.mktemp("code") / "first.so",
                          {"f": "nop\nnop\njnz f\nsyscall"})


@pytest.fixture(scope="module")
def rival(tmp_path_factory):
    """Fits the same trace, with fewer instructions."""
    return shared_library(tmp_path_factory.mktemp("code") / "second.so",
                          {"f": "xchg ax, ax\njnz f\nsyscall"})


class Recording(PerfData):
    def __init__(self, library, **options):
        super().__init__(**options)
        self.labels = library.labels(BASE)
        for task in MAIN, OTHER, IDLE:
            self.comm(1, task, f"t{task.tid}")
            self.load(task, library)
        self.itrace_start(3, MAIN)

    def load(self, task, library, size=0x1000):
        self.mmap(2, task, library.path, BASE + 0x1000, size, 0x1000)

    def run(self, seconds, packets, **options):
        self.trace(seconds * SECOND, MAIN, encode(packets, self.labels), **options)

    def announce(self, seconds, size, flags=0, cpu=0):
        self.sideband(Record.AUX, struct.pack("<3Q", self._aux_heads[cpu], size, flags),
                      seconds * SECOND, MAIN, cpu)
        self._aux_heads[cpu] += size


@pytest.fixture
def stats(auxtrace, tmp_path):
    """Gives the causes of the gaps, the count of instructions, and the warnings."""
    def run(recording, *options):
        path = recording.write(tmp_path / "perf.data")
        result = auxtrace("stats", "-i", path, "--json", "--strict", *options, check=False)
        found = json.loads(result.stdout)
        assert result.returncode == (3 if found["gaps"] or PARTIAL_WARNING in result.stderr else 0)
        assert found["errors"] == len(found["gaps"])
        return [gap["cause"] for gap in found["gaps"]], found["instructions"], result.stderr
    return run


def with_gap(library, cause):
    """The flow is unknown until 5 s. OTHER runs from 3 s to 4 s, and IDLE from 8 s."""
    recording = Recording(library)
    start, rest = f"{psb(1)} tip.pge f; tnt ttt;", f"tnt ttn; tip.pgd -; {psb(7)} {CALL}"
    if cause == "lost data":
        recording.run(2, start, truncated=True)
    recording.switch(3 * SECOND, 0, MAIN, OTHER)
    recording.switch(4 * SECOND, 0, OTHER, MAIN)
    recording.switch(8 * SECOND, 0, MAIN, IDLE)
    recording.run(9, {
        "lost data": psb(5, "f"),
        "bad packet": f"{start} byte 2 255; {CALL}; {psb(5, 'f')}",
        "no sync point": f"{CALL}; {psb(5, 'f')}",
        "overflow": f"{start} ovf; tsc {5 * SECOND}; fup f;",
        "missing code": f"{psb(1)} tip.pge 0x900000; tnt t; tsc {5 * SECOND}; tip f;",
    }[cause] + rest)
    return recording


@pytest.mark.parametrize("cause", ["lost data", "bad packet", "no sync point", "overflow",
                                   "missing code"])
@pytest.mark.parametrize("options, hides", [
    ("--tid 20", True), ("--comms t20", True), ("--time 3,4", True), ("--time 4.5,6", True),
    ("--pid 20 --time 3.2,3.4", True), ("--tid 30", False), ("--time 5.5,", False),
    ("--tid 20 --time 4.5,", False), ("--cpu 1", False)])
def test_a_gap_is_reported_if_it_hides_the_selection(auxtrace, stats, tmp_path, library, cause,
                                                     options, hides):
    assert stats(with_gap(library, cause), *options.split())[0] == [cause] * hides
    for itrace in "be", "bel":
        result = auxtrace("script", "-i", tmp_path / "perf.data", f"--itrace={itrace}", "--strict",
                          *options.split(), check=False)
        assert result.stdout.count("instruction trace error") == hides
        assert result.returncode == 3 * hides


def test_a_gap_after_the_window_is_not_reported(stats, library):
    assert stats(with_gap(library, "lost data"), "--time", ",1.5")[0] == []


@pytest.mark.parametrize("cpus", [0, 1], ids=["per thread", "per CPU"])
def test_trace_that_was_never_saved_is_lost(stats, library, cpus):
    recording = Recording(library, cpus=cpus)
    recording.run(2, psb(1) + CALL)
    assert stats(recording) == ([], CALL_INSTRUCTIONS, "")
    recording.announce(4, 90000)
    assert stats(recording)[:2] == (["lost data"], CALL_INSTRUCTIONS)
    assert stats(recording, "--time", "2.5,3")[0] == ["lost data"]


def test_an_unsaved_start_is_lost(stats, library):
    recording = Recording(library)
    recording.announce(1, 4096)
    recording.run(3, psb(2) + CALL)
    assert stats(recording)[:2] == (["lost data"], CALL_INSTRUCTIONS)


def test_a_cpu_with_nothing_saved_is_lost(stats, library):
    recording = Recording(library, cpus=2)
    recording.run(2, psb(1) + CALL)
    recording.announce(3, 4096, cpu=1)
    assert stats(recording)[0] == ["lost data"]
    assert stats(recording, "--cpu", "0")[0] == []


@pytest.mark.parametrize("snapshots, flags", [(True, 0), (False, AUX_OVERWRITE)])
def test_a_ring_that_overwrites_loses_nothing(stats, library, snapshots, flags):
    recording = Recording(library, snapshots=snapshots)
    recording.run(2, psb(1) + CALL)
    recording.announce(3, 90000, flags)
    assert stats(recording) == ([], CALL_INSTRUCTIONS, "")


def test_partial_trace_gets_one_warning(auxtrace, stats, tmp_path, library):
    recording = Recording(library)
    recording.run(2, psb(1) + CALL)
    recording.announce(3, 0, AUX_PARTIAL)
    recording.announce(4, 0, AUX_PARTIAL)
    causes, _, warnings = stats(recording)
    assert (causes, warnings.count(PARTIAL_WARNING)) == ([], 1)
    assert "No gaps" not in auxtrace("stats", "-i", tmp_path / "perf.data").stdout


def test_stats_says_that_a_file_is_cut_short(auxtrace, tmp_path, library):
    recording = Recording(library)
    recording.run(2, psb(1) + CALL)
    path = recording.write(tmp_path / "perf.data")
    assert auxtrace("stats", "-i", path).stdout.endswith("\nNo gaps.\n")
    path.write_bytes(path.read_bytes()[:-8])
    output = auxtrace("stats", "-i", path).stdout
    assert "No gaps" not in output and "cut short" in output.splitlines()[-1]
    assert json.loads(auxtrace("stats", "-i", path, "--json").stdout)["errors"] == 0


def test_no_clock_does_not_guess_between_two_files(stats, library, rival):
    recording = Recording(library, cpus=0, config=0)
    recording.run(0, f"psb+; {CALL}")
    recording.load(MAIN, rival)
    recording.run(0, CALL)
    causes, instructions, warnings = stats(recording)
    assert (causes, instructions) == (["missing code"] * 2, 0)
    assert "second.so took the place of another file" in warnings and "tsc" in warnings


def test_a_clock_tells_two_files_apart(stats, library, rival):
    recording = Recording(library)
    recording.run(2, psb(1) + CALL)
    recording.mmap(3 * SECOND, MAIN, rival.path, BASE + 0x1000, 0x1000, 0x1000)
    recording.run(5, psb(4) + CALL)
    assert stats(recording) == ([], 17, "")


def test_no_clock_decodes_after_an_exec_and_a_remapping(stats, library, rival):
    recording = Recording(rival, cpus=0, config=0)
    recording.comm(0, MAIN, "next", is_exec=True)
    recording.load(MAIN, library, 0x3000)
    recording.load(MAIN, library)
    recording.run(0, f"psb+; {CALL}")
    assert stats(recording) == ([], CALL_INSTRUCTIONS, "")


@pytest.mark.parametrize("options", [[], ["--tid", "20"]])
def test_no_clock_on_a_shared_cpu_blames_the_unknown_thread(stats, library, options):
    recording = Recording(library, config=0)
    recording.switch(0, 0, MAIN, OTHER)
    recording.run(0, f"psb+; {CALL}")
    causes, _, warnings = stats(recording, *options)
    assert causes == ["missing code"]
    assert "the thread is unknown" in warnings and "tsc" in warnings and "--per-thread" in warnings
    assert "larger -m" not in warnings
