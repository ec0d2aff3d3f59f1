"""What the software unit does alike for x86-64, held to perf, and for AArch64, held to OpenCSD."""

import functools
import signal
import subprocess
from collections import Counter, defaultdict, namedtuple

import pytest
import test_software as x86
import test_software_arm as arm
from conftest import TIMEOUT_SECONDS, Program
from test_software import SOURCES, nanoseconds

away_from_the_tree, record, recording = x86.away_from_the_tree, x86.record, x86.recording

# With `small_ring`, the trace of `habits works 200000` is many times the size of the ring.
Guest = namedtuple("Guest", "compiler counted exact_clock small_ring")
X86, ARM = "x86-64", "aarch64"
GUESTS = {
    X86: Guest("gcc", "counted.S", "intel_pt/cyc/u", ["-m", "2,2"]),
    ARM: Guest(arm.COMPILER, "counted_arm.S", "cs_etm/ts_period=0/u",
               ["-m", ",256K", "-e", "cs_etm/ts_period=0/u"]),
}


@pytest.fixture(params=GUESTS)
def guest(request):
    return request.param


@pytest.fixture
def compiled(guest):
    return functools.partial(x86.compile_program, compiler=GUESTS[guest].compiler)


@pytest.fixture
def habits(guest, tmp_path_factory):
    return x86.build_habits(tmp_path_factory.getbasetemp(), GUESTS[guest].compiler, True)


@pytest.fixture
def dynamic_habits(guest, tmp_path_factory):
    return x86.build_habits(tmp_path_factory.getbasetemp(), GUESTS[guest].compiler, False)


@pytest.fixture
def assert_oracle_agrees(guest, perf):
    if guest == X86:
        return functools.partial(x86.assert_perf_agrees, perf)
    return functools.partial(arm.assert_opencsd_agrees, whole=False)


def assert_perf_finds_no_error(guest, perf, recording):
    """Debian's perf has no CoreSight."""
    assert guest == ARM or perf("script", "-i", recording.path, "--itrace=e").stdout == ""


@pytest.mark.parametrize("guest, event", [(X86, "intel_pt//u"), (ARM, "cs_etm/retstack/u")])
def test_signals_neither_add_nor_drop_an_instruction(record, habits, event):
    recording = record(habits, "interrupted", options=["-e", event])
    recording.checked_stats()
    with recording.auxtrace.stream("script", "-i", recording.path, "--itrace=i1i", "-F",
                                   "ip,sym") as lines:
        assert sum(line.endswith(b" mixture\n") for line in lines) == int(recording.stdout)


def test_the_clock(guest, record, habits):
    recording = record(habits, "waits", options=["-e", GUESTS[guest].exact_clock])
    times = defaultdict(list)
    for time, _, symbol in recording.script("b", "time,ip,sym"):
        times[symbol].append(nanoseconds(time))
    assert times["before"][90000] - times["before"][0] == 2 * 90000
    assert times["before"][0] - times["waits"][0] >= 50_000_000
    assert times["after"][0] > times["before"][-1]


def test_libraries_that_share_an_address(guest, record, dynamic_habits, compiled, perf, tmp_path):
    one, another = ([compiled(tmp_path / f"{name}.so", SOURCES / "library.c", "-shared", "-fPIC",
                              f"-Dfunction={name}"), name] for name in ("one", "another_one"))
    recording = record(dynamic_habits, "libraries", *one, *another, *one)
    recording.checked_stats()
    branches = Counter(line[1] for line in recording.script("b", "ip,sym"))
    assert branches["one"] > branches["another_one"] > 50
    if guest == X86:  # OpenCSD is given one image for each address.
        x86.assert_perf_agrees(perf, recording)


@pytest.mark.parametrize("guest, options, status, advice", [
    (X86, "-e intel_pt//k", 125, "only user code"), (X86, "-e cycles", 125, "cannot record"),
    (X86, "-e intel_pt/ptw/u", 125, 'no term "ptw"'), (X86, "-a", 125, "only a command"),
    (X86, "-e intel_pt/psb_period=16/u", 2, "from 0 to 15"),
    (ARM, "-e intel_pt//u", 125, "for aarch64 programs is cs_etm"),
    (ARM, "-e cs_etm//k", 125, "only user code"), (ARM, "-e cs_etm/cycacc/u", 125, "has retstack"),
    (ARM, "-e cs_etm/sync_period=7/u", 2, "from 8 to 20"),
])
def test_what_it_cannot_do(record, habits, options, status, advice):
    assert advice in record(habits, options=options.split(), status=status).stderr


# Threads.

@pytest.mark.threaded
def test_more_spinning_threads_than_cpus(guest, record, habits, perf):
    recording = record(habits, "crowd", options=["-m", ",256K"])
    assert len(recording.names()) == 41
    assert_perf_finds_no_error(guest, perf, recording)


@pytest.mark.threaded
@pytest.mark.parametrize("how, status", [("exit", 0), ("kill", 128 + signal.SIGKILL), ("exec", 0)])
def test_threads_that_are_cut_off(guest, record, dynamic_habits, perf, how, status):
    recording = record(dynamic_habits, "ends", how, status=status)
    assert recording.names() == ["habits", "worker", "worker"]
    assert_perf_finds_no_error(guest, perf, recording)


@pytest.mark.parametrize("how, cause", [("fault", signal.SIGSEGV), ("abort", signal.SIGABRT)])
def test_the_thread_that_crashed_is_named(record, dynamic_habits, how, cause):
    recording = record(dynamic_habits, "ends", how, options=["-S"], status=128 + cause)
    assert f"({cause.name}) in thread {recording.stdout.strip()}:" in recording.stderr


# Filters, and the flight recorder.

@pytest.mark.parametrize("guest, event, leaf", [(X86, "intel_pt//u", "leaf / 1"),
                                                *((ARM, event, "leaf") for event in arm.EVENTS)])
def test_a_filtered_trace_is_the_full_one_within_the_range(guest, record, compiled, event, leaf,
                                                           assert_oracle_agrees, tmp_path):
    program = compiled(tmp_path / "counted", SOURCES / GUESTS[guest].counted, "-nostdlib",
                       "-static", "-e", "filtered")
    full = record(program).script("i1i", "ip,sym")
    for names, filters in ((["middle"], "filter middle"),
                           (["leaf", "after"], f"filter {leaf},filter after")):
        wanted = [line for line in full if line[1] in names]
        recording = record(program, options=["-e", event, "--filter", filters], name="part")
        assert len(wanted) > 50
        assert recording.script("i1ie", "ip,sym") == wanted
        assert_oracle_agrees(recording)


@pytest.mark.threaded
@pytest.mark.parametrize("guest, turns, options, least_kept, most_kept", [
    (X86, 20000, "-S -m ,16K", 10000, 0.5), (ARM, 10000, "-S -m ,8K", 5000, 0.9),
    (ARM, 10000, "-S5001 -m ,8K", 5000, 0.9)])
def test_a_wrapped_snapshot_is_the_tail(record, habits, assert_oracle_agrees, turns, options,
                                        least_kept, most_kept):
    full = record(habits, "works", turns).addresses()
    snapshot = record(habits, "works", turns, options=options.split(), name="snapshot")
    tail = snapshot.addresses()
    assert least_kept < len(tail) < most_kept * len(full)
    assert tail == full[-len(tail):]
    assert snapshot.stats()["errors"] == 0
    assert "of virtual time, from" in snapshot.stderr
    assert_oracle_agrees(snapshot)


@pytest.mark.parametrize("guest, options, synced", [
    (X86, "-S64 -e intel_pt/psb_period=15/u", False),
    (X86, "-S -m ,8K -e intel_pt/psb_period=15/u", False), (X86, "-S -m ,8K", True),
    (ARM, "-S32 -e cs_etm/sync_period=20/u", False),
])
def test_a_snapshot_with_no_sync_point(guest, record, habits, options, synced):
    recording = record(habits, "works", "20000", options=options.split())
    assert ("no sync point" not in recording.stderr) == synced
    if guest == X86:  # Two frames may name no source, and then there is nothing to read.
        stats = recording.stats()
        assert [gap["cause"] for gap in stats["gaps"]] == ([] if synced else ["no sync point"])
        assert bool(stats["instructions"]) == synced


def request_sizes(symbols):
    """The size of each request in the trace. A request that has only begun is not there."""
    text = "".join("b" if symbol == "before" else " " for symbol in symbols)
    return [len(run) // 2 for run in text.split()]


@pytest.mark.threaded
@pytest.mark.parametrize("guest, options, sizes, last", [
    *((guest, "--snapshots 3", [1, 2], "requests") for guest in GUESTS),
    *((guest, "--trigger-slower-than 10us", [1, 2, 5003], "request") for guest in GUESTS),
    (X86, "", [], "requests"),
    (X86, "--trigger-slower-than 10us --snapshots 2", [1, 2, 5003, 4, 5, 6, 7, 5008], "request"),
    (X86, "--trigger-slower-than 10012ns", [1, 2, 5003, 4, 5, 6, 7, 5008], "request"),
])
def test_trigger(record, habits, options, sizes, last):
    recording = record(habits, "requests", options=["--trigger", "request", *options.split()])
    symbols = recording.symbols()
    assert (request_sizes(symbols), symbols[-1]) == (sizes, last)
    assert recording.stats()["errors"] == 0


@pytest.mark.threaded
def test_a_snapshot_on_request_holds_all_up_to_it(recording, habits):
    with recording.start(habits, "asks", options=["-S", "-m", ",16K"],
                         stderr=subprocess.PIPE) as recorder:
        assert any("snapshot on request" in line for line in recorder.stderr)
        recorder.communicate("\n", TIMEOUT_SECONDS)
    assert recorder.returncode == 0
    symbols = Counter(recording.symbols())
    assert symbols["before"] == 201 and symbols["mixture"]
    assert any(name.endswith("kill") for name in symbols)


# Full disks, and full sinks.

@pytest.mark.parametrize("options", [[], ["-z"]])
def test_a_full_disk_leaves_the_start_of_the_trace(auxtrace, record, recording, habits, options):
    command = habits, "works", "20000"
    whole = record(*command, options=options, name="whole")
    result = Program("prlimit", auxtrace.home)(
        f"--fsize={whole.path.stat().st_size * 3 // 4}", auxtrace.program,
        *recording.words(command, options), check=False)
    assert result.returncode == 125
    assert "what it holds can be read" in result.stderr and "cannot write" in result.stderr
    start, full = recording.script("b", "ip,sym"), whole.script("b", "ip,sym")
    assert 1000 < len(start) < len(full)
    assert [line for line in start if line[1] == "mixture"][:1000] == [
        line for line in full if line[1] == "mixture"][:1000]


def record_past_a_stalled_reader(recording, habits, options, stall):
    """Records into a pipe, of which nothing is read until stall(recorder) returns."""
    words = recording.auxtrace.command(*recording.words([habits, "works", "200000"], options))
    words[words.index("-o") + 1] = "-"
    with subprocess.Popen(words, env=recording.auxtrace.env, stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
        stall(recorder)
        recording.path.write_bytes(recorder.stdout.read())
        assert recorder.wait(TIMEOUT_SECONDS) == 0
        return recorder.stderr.read().decode()


@pytest.mark.threaded
def test_a_full_sink_holds_the_program_back(guest, recording, habits):
    options = GUESTS[guest].small_ring
    assert "lost" not in record_past_a_stalled_reader(recording, habits, options, lambda _: None)
    assert recording.checked_stats()["instructions"] > 1_400_000


@pytest.mark.threaded
@pytest.mark.parametrize("guest, ring", [(X86, ["-m", ",16K"]), (ARM, GUESTS[ARM].small_ring)])
def test_a_full_sink_can_lose_trace(recording, habits, ring):
    def until_the_program_is_done(recorder):
        assert b"done\n" in iter(recorder.stderr.readline, b"")

    stderr = record_past_a_stalled_reader(recording, habits, [*ring, "--lossy"],
                                          until_the_program_is_done)
    assert "trace was lost" in stderr
    stats = recording.stats()
    assert 0 < stats["instructions"] < 1_400_000
    assert {gap["cause"] for gap in stats["gaps"]} == {"lost data"}
