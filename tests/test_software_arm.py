"""The software unit on AArch64, held to OpenCSD, to counts made by eye and to the plugin's own."""

import functools
import re
import shutil
import signal
import struct
import subprocess
from collections import Counter, defaultdict

import pytest
import test_software as x86
from conftest import ROOT
from support.etm_recording import Snapshot, records
from support.perfdata import Record
from test_software import SOURCES

away_from_the_tree, record, recording = x86.away_from_the_tree, x86.record, x86.recording
EVENTS = ["cs_etm//u", "cs_etm/retstack,sync_period=8,ts_period=4/u"]
COMPILER = "aarch64-linux-gnu-gcc"
compile_program = functools.partial(x86.compile_program, compiler=COMPILER)


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    return x86.build_habits(tmp_path_factory.getbasetemp(), COMPILER, False)


@pytest.fixture(scope="session")
def static_habits(tmp_path_factory):
    return x86.build_habits(tmp_path_factory.getbasetemp(), COMPILER, True)


@pytest.fixture
def counted(tmp_path):
    """counted(NAME) is counted_arm.S with that entry point."""
    return lambda name: compile_program(tmp_path / "counted", SOURCES / "counted_arm.S",
                                        "-nostdlib", "-static", "-e", name)


def logged_counts(recording):
    counts = Counter()
    for _, tid, count in map(str.split, recording.counts.read_text().splitlines()):
        counts[int(tid)] += int(count)
    return counts


def assert_opencsd_agrees(recording, whole=True):
    """On every instruction of every CPU, and if the trace is whole on each thread's count."""
    theirs = {cpu: [(tid, ip) for tid, start, end in ranges for ip in range(start, end, 4)]
              for cpu, ranges in Snapshot(recording.path).ranges().items()}
    if whole:
        assert Counter(tid for ran in theirs.values() for tid, _ in ran) == logged_counts(recording)
        recording.checked_stats()
    ours = defaultdict(list)
    for tid, cpu, ip in recording.script("i1i", "tid,cpu,ip"):
        ours[int(cpu.strip("[]"))].append((int(tid), int(ip, 16)))
    assert ours and ours == theirs


# Exact counts.

@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("name, count, status", [
    ("loops", 7005, 7), ("deep", 1207, 0), ("strays", 13, 0), ("barriers", 12, 0),
    ("signs", 12, 0), ("straight", 2503, 0), ("recovers", 1013, 0), ("skips", 46, 0),
    ("faults", 2, 128 + signal.SIGSEGV), ("misaligns", 3, 128 + signal.SIGBUS),
    ("lacks", 1, 128 + signal.SIGILL),
])
def test_known_count(record, counted, event, name, count, status):
    recording = record(counted(name), options=["-e", event], status=status)
    assert sum(logged_counts(recording).values()) == count
    assert_opencsd_agrees(recording)
    lack = r"died on .inst 0x19010440 at 0x\w+, which qemu lacks.*armv8"
    assert bool(re.search(lack, recording.stderr)) == (name == "lacks")


@pytest.mark.slow
def test_a_dynamic_program(record, habits):
    assert_opencsd_agrees(record(habits, "requests", options=["-e", "cs_etm/retstack/u"]))


@pytest.mark.slow
def test_a_long_and_varied_program(record, tmp_path):
    program = compile_program(tmp_path / "ledger", ROOT / "bench" / "ledger.c", "-lm")
    for event in EVENTS:
        recording = record(program, options=["-e", event, "-m", ",256K"])
        assert recording.checked_stats()["instructions"] > 5_000_000
        assert_perf_finds_the_trace(recording)


EXTENDED = """
#include <signal.h>
float sums[99], terms[99];
_Atomic int total;
__attribute__((noipa)) void add(int n) { for (int i = 0; i < n; i++) sums[i] += terms[i]; }
__attribute__((noipa)) void handler(int n) { add(99); total += n; }
__attribute__((noipa)) void signals(void) { raise(SIGUSR1); add(1); total++; }
int main(void) { signal(SIGUSR1, handler); signals(); add(2); return total; }
"""


def test_stacks_with_signed_returns_atomics_and_sve(auxtrace, record, tmp_path):
    program = compile_program(tmp_path / "new", x86.script(tmp_path / "new.c", EXTENDED), "-O3",
                              "-static", "-march=armv8.5-a+sve", "-mbranch-protection=standard")
    code = subprocess.check_output(["aarch64-linux-gnu-objdump", "-d", program], text=True)
    assert all(name in code for name in ("retaa", "ldaddal", "whilelo"))
    recording = record(program, status=signal.SIGUSR1 + 1)
    assert_opencsd_agrees(recording)
    folded = auxtrace("export", "--format", "folded", "-o", "-", "-i", recording.path).stdout
    stacks = {re.sub("raise;.*;handler", "handler", stack)
              for stack in re.findall(r";(main;\S*)add \d+", folded)}
    assert stacks == {"main;", "main;signals;", "main;signals;handler;"}


# The packets and their transport.

def test_every_form_of_packet_is_used(record, habits):
    def packets(event):
        recording = record(habits, "works", "1000", options=["-e", event])
        return Counter(re.findall(r"\tI_(\w+)", Snapshot(recording.path).listing()))

    plain, stacked = packets("cs_etm//u"), packets("cs_etm/@tmc_etr0,retstack/u")
    assert plain.keys() - {"ADDR_L_64IS0"} == {
        "ASYNC", "TRACE_INFO", "TRACE_ON", "TIMESTAMP", "EXCEPT", "ADDR_MATCH", "ADDR_S_IS0",
        "ADDR_L_32IS0", "ADDR_CTXT_L_64IS0", *(f"ATOM_F{number}" for number in range(1, 7))}
    assert stacked["ADDR_MATCH"] < 500 < plain["ADDR_MATCH"]


def assert_perf_finds_the_trace(recording):
    """perf decodes what AUX records cover, and needs each within one buffer of whole frames."""
    spans, buffers = [], []
    for kind, body in records(recording.path.read_bytes()):
        if kind == Record.AUX:
            spans.append(struct.unpack_from("<2Q", body))
        elif kind == Record.AUXTRACE:
            buffers.append(struct.unpack_from("<2Q", body)[::-1])
    assert len(spans) > 4 and all(size % 16 == 0 for _, size in spans)
    assert sum(size for _, size in spans) == sum(size for _, size in buffers)
    assert {start for start, _ in buffers} <= {start for start, _ in spans}


def test_a_pipe_gives_the_same(auxtrace, recording, habits):
    words = list(recording.words([habits, "children"], []))
    words[words.index("-o") + 1] = "-"
    with recording.path.open("wb") as pipe:
        auxtrace(*words, stdout=pipe)
    assert recording.names() == ["habits"] * 4


# Threads and processes.

@pytest.mark.parametrize("event", EVENTS)
def test_opencsd_tells_the_threads_apart(record, static_habits, event):
    recording = record(static_habits, "shares", options=["-e", event])
    assert len(logged_counts(recording)) == 3
    assert_opencsd_agrees(recording)


def test_fork_and_programs_of_another_architecture(record, static_habits):
    recording = record(static_habits, "children")
    assert recording.stdout == "3 5 5\n"
    assert "another architecture, so it ran untraced" in recording.stderr
    assert_opencsd_agrees(recording)


def test_exec_of_another_program_through_a_script(record, habits, counted, tmp_path):
    script = x86.script(tmp_path / "script", f"#!{counted('loops')}\n")
    assert record(script, status=7).checked_stats()["instructions"] == 7005
    recording = record(habits, "execs", script, status=7)
    assert recording.names() == ["script"]
    assert [line[1] for line in recording.script("b", "ip,sym")].count("leaf") == 2000


# Starting it.

def test_no_option_is_needed(auxtrace, counted, tmp_path):
    result = auxtrace("record", "-o", tmp_path / "perf.data", "--", counted("barriers"))
    assert "software unit (ETMv4 from qemu-aarch64)" in result.stderr


def test_the_library_root(auxtrace, record, tmp_path):
    program = compile_program(tmp_path / "habits", SOURCES / "habits.c",
                              "-Wl,--dynamic-linker=/own/loader")
    assert "QEMU_LD_PREFIX" in record(program, "inherits", status=125).stderr
    root = tmp_path / "root"
    (root / "own").mkdir(parents=True)
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    shutil.copy(root / "lib" / "ld-linux-aarch64.so.1", root / "own" / "loader")
    auxtrace.env["QEMU_LD_PREFIX"] = "root"
    recording = record(program, "inherits", status=42)
    assert "\nQEMU_LD_PREFIX=root\n" in recording.stdout
    recording.checked_stats()
