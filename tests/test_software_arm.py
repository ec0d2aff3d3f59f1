"""The software unit on AArch64, held to OpenCSD, to counts made by eye and to the plugin's own."""

import re
import shutil
import signal
import struct
import subprocess
from collections import Counter, defaultdict

import pytest
import test_software as x86
from conftest import ROOT, TIMEOUT_SECONDS
from support.etm_recording import Snapshot, records
from support.perfdata import Record
from test_software import SOURCES, nanoseconds

away_from_the_tree, record, recording = x86.away_from_the_tree, x86.record, x86.recording
EVENTS = ["cs_etm//u", "cs_etm/retstack,sync_period=8,ts_period=4/u"]


def compile_program(output, *arguments):
    subprocess.run(["aarch64-linux-gnu-gcc", "-O1", "-D_GNU_SOURCE", "-pthread", "-o", output,
                    *arguments], check=True)
    return output


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("arm") / "habits", SOURCES / "habits.c")


@pytest.fixture(scope="session")
def static_habits(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("arm") / "habits", SOURCES / "habits.c",
                           "-static", "-Wl,--no-warnings")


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


def test_signals_neither_add_nor_drop_an_instruction(record, static_habits):
    recording = record(static_habits, "interrupted", options=["-e", "cs_etm/retstack/u"])
    recording.checked_stats()
    with recording.auxtrace.stream("script", "-i", recording.path, "--itrace=i1i", "-F",
                                   "ip,sym") as lines:
        assert sum(line.endswith(b" mixture\n") for line in lines) == int(recording.stdout)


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


def test_the_clock(record, static_habits):
    recording = record(static_habits, "waits", options=["-e", "cs_etm/ts_period=0/u"])
    times = defaultdict(list)
    for time, _, symbol in recording.script("b", "time,ip,sym"):
        times[symbol].append(nanoseconds(time))
    assert times["before"][90000] - times["before"][0] == 2 * 90000
    assert times["before"][0] - times["waits"][0] >= 50_000_000
    assert times["after"][0] > times["before"][-1]


def test_a_pipe_gives_the_same(auxtrace, recording, habits):
    words = list(recording.words([habits, "children"], []))
    words[words.index("-o") + 1] = "-"
    with recording.path.open("wb") as pipe:
        auxtrace(*words, stdout=pipe)
    assert recording.names() == ["habits"] * 4


# Threads and processes.

@pytest.mark.threaded
def test_more_spinning_threads_than_cpus(record, static_habits):
    recording = record(static_habits, "crowd", options=["-m", ",256K"])
    assert len(recording.names()) == 41


@pytest.mark.threaded
@pytest.mark.parametrize("how, status", [("exit", 0), ("kill", 128 + signal.SIGKILL), ("exec", 0)])
def test_threads_that_are_cut_off(record, habits, how, status):
    recording = record(habits, "ends", how, status=status)
    assert [name for name in recording.names() if name == "worker"] == ["worker"] * 2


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


def test_libraries_that_share_an_address(record, habits, tmp_path):
    arguments = []
    for name in "one", "another_one", "one":
        arguments += [compile_program(tmp_path / f"{name}.so", SOURCES / "library.c", "-shared",
                                      "-fPIC", f"-Dfunction={name}"), name]
    recording = record(habits, "libraries", *arguments)
    recording.checked_stats()
    branches = Counter(line[1] for line in recording.script("b", "ip,sym"))
    assert branches["one"] > branches["another_one"] > 50


@pytest.mark.parametrize("how, cause", [("fault", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_the_thread_that_crashed_is_named(record, habits, how, cause):
    recording = record(habits, "ends", how, options=["-S"], status=128 + cause)
    assert f"({cause.name}) in thread {recording.stdout.strip()}:" in recording.stderr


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


@pytest.mark.parametrize("event, status, advice", [
    ("intel_pt//u", 125, "for aarch64 programs is cs_etm"), ("cs_etm//k", 125, "only user code"),
    ("cs_etm/cycacc/u", 125, "it has retstack"), ("cs_etm/sync_period=7/u", 2, "from 8 to 20")])
def test_what_it_cannot_do(record, static_habits, event, status, advice):
    assert advice in record(static_habits, options=["-e", event], status=status).stderr


# Filters, and the flight recorder.

@pytest.mark.parametrize("event", EVENTS)
def test_a_filtered_trace_is_the_full_one_within_the_range(record, counted, event):
    program = counted("filtered")
    full = record(program).script("i1i", "ip,sym")
    for names in ["middle"], ["leaf", "after"]:
        wanted = [line for line in full if line[1] in names]
        filters = ",".join(f"filter {name}" for name in names)
        recording = record(program, options=["-e", event, "--filter", filters], name="part")
        assert len(wanted) > 50
        assert_opencsd_agrees(recording, whole=False)
        assert recording.script("i1ie", "ip,sym") == wanted


@pytest.mark.parametrize("size", ["-S", "-S5001"])
def test_a_wrapped_snapshot_is_the_tail(record, static_habits, size):
    command = static_habits, "works", "10000"
    full = record(*command).addresses()
    snapshot = record(*command, options=[size, "-m", ",8K"], name="snapshot")
    tail = snapshot.addresses()
    assert 5000 < len(tail) < len(full) - 5000
    assert tail == full[-len(tail):]
    assert snapshot.stats()["errors"] == 0
    assert "of virtual time, from" in snapshot.stderr
    assert_opencsd_agrees(snapshot, whole=False)


def test_a_snapshot_with_no_sync_point(record, static_habits):
    recording = record(static_habits, "works", "20000",
                       options=["-S32", "-e", "cs_etm/sync_period=20/u"])
    assert "no sync point" in recording.stderr


@pytest.mark.parametrize("options, sizes, last", [
    (["--snapshots", "3"], [1, 2], "requests"),
    (["--trigger-slower-than", "10us"], [1, 2, 5003], "request"),
])
def test_trigger(record, static_habits, options, sizes, last):
    recording = record(static_habits, "requests", options=["--trigger", "request", *options])
    assert x86.request_sizes(recording) == sizes
    assert recording.symbols()[-1] == last
    assert recording.stats()["errors"] == 0


@pytest.mark.threaded
def test_a_snapshot_on_request_holds_all_up_to_it(recording, static_habits):
    with recording.start(static_habits, "asks", options=["-S", "-m", ",16K"],
                         stderr=subprocess.PIPE) as recorder:
        assert any("snapshot on request" in line for line in recorder.stderr)
        recorder.communicate("\n", TIMEOUT_SECONDS)
    assert recorder.returncode == 0
    symbols = Counter(recording.symbols())
    assert symbols["before"] == 201 and symbols["mixture"]


# A full sink. With a timestamp for each branch, the trace is many times the size of the ring.

SMALL_RING = ["-m", ",256K", "-e", "cs_etm/ts_period=0/u"]


@pytest.mark.threaded
def test_a_full_sink_holds_the_program_back(recording, static_habits):
    stderr = x86.record_past_a_stalled_reader(recording, static_habits, SMALL_RING, lambda _: None)
    assert "lost" not in stderr
    assert recording.checked_stats()["instructions"] > 1_400_000


@pytest.mark.threaded
def test_a_full_sink_can_lose_trace(recording, static_habits):
    def until_the_program_is_done(recorder):
        assert b"done\n" in iter(recorder.stderr.readline, b"")

    stderr = x86.record_past_a_stalled_reader(recording, static_habits, [*SMALL_RING, "--lossy"],
                                              until_the_program_is_done)
    assert "trace was lost" in stderr
    stats = recording.stats()
    assert 0 < stats["instructions"] < 1_400_000
    assert stats["gaps"] and all("lost" in gap["cause"] for gap in stats["gaps"])
