"""cs_etm recordings: their metadata, their rings, and simpleperf's dialect."""

import json
import re
import struct

import pytest

from support.coresight import (BARRIER, BASE, CODE, COLLISION, CONTEXT_IDS, OVERWRITE, TIMESTAMPS,
                               TRUNCATED, TURN, UNFRAMED, CoreSightData, cpu_block, frames,
                               interleaved, loop, turns)
from support.perfdata import Task

MAIN, OTHER = Task(100, 100), Task(200, 200)


@pytest.fixture
def begin(tmp_path):
    """begin(...) is a recording in which MAIN has begun on CPU 0, and OTHER on CPU 1."""
    code = tmp_path / "code.bin"
    code.write_bytes(CODE)

    def make(blocks=None, **mode):
        data = CoreSightData(blocks or [cpu_block(0), cpu_block(1)], **mode)
        for cpu, task in enumerate((MAIN, OTHER)):
            data.comm(1, task, f"task{task.tid}")
            data.mmap(2, task, code, BASE, len(CODE))
            data.itrace_start(3, task, cpu)
        return data
    return make


@pytest.fixture
def run(auxtrace, tmp_path):
    return lambda command, data, *options, **how: auxtrace(
        command, "-i", data.write(tmp_path / "perf.data"), *options, **how)


@pytest.fixture
def stats(run):
    """The turns of each thread, and the cause and the CPU of each gap."""
    def count(data):
        found = json.loads(run("stats", data, "--json").stdout)
        return ({row["tid"]: row["instructions"] / TURN for row in found["threads"]
                 if row["instructions"]},
                sorted((gap["cause"], gap["cpu"]) for gap in found["gaps"]))
    return count


def loops_of(script):
    """The loop of each branch that closes one, from `-F ip`."""
    addresses = [int(word, 16) - BASE for word in script.stdout.split()]
    return [address // 16 for address in addresses if address % 16 == 8]


def both(first=0x10, second=0x12):
    return interleaved({first: turns(0, 50, id=MAIN.tid), second: turns(1, 70, id=OTHER.tid)})


@pytest.mark.parametrize("version, block", [
    (0, {}), (1, {}), (2, {}), (1, {"ete": True}), (2, {"ete": True}), (2, {"extra": [7, 7]})])
def test_each_version_of_the_metadata(begin, stats, version, block):
    data = begin([cpu_block(cpu, version=version, **block) for cpu in (0, 1)], version=version)
    data.spans(MAIN, 0, (10, both(), 0))
    assert stats(data) == ({100: 50, 200: 70}, [])


@pytest.mark.parametrize("blocks, version, complaint", [
    ([cpu_block(0)], 3, "CoreSight metadata of version 3"),
    ([cpu_block(0)[:-16]], 2, "AUXTRACE_INFO record is too short"),
    ([bytes(72)], 0, "describes no trace source"),
])
def test_metadata_that_cannot_be_read(begin, run, blocks, version, complaint):
    result = run("stats", begin(blocks, version=version), check=False)
    assert result.returncode == 1
    assert complaint in result.stderr


def test_a_new_kind_of_source_costs_only_its_own_trace(begin, stats):
    data = begin([cpu_block(0), struct.pack("<4Q", 0x6060606060606060, 1, 1, 0)])
    data.spans(MAIN, 0, (10, both(), 0))
    assert stats(data) == ({100: 50}, [("unknown source", None)])


def test_a_wrong_configuration_is_a_gap_with_its_reason(begin, stats, run):
    data = begin([cpu_block(0), cpu_block(1, configr=CONTEXT_IDS | 6)])
    data.spans(MAIN, 0, (10, both(), 0))
    assert stats(data) == ({100: 50}, [("wrong configuration", 1)])
    assert re.search("from cpu 1 .*TRCCONFIGR turns on", run("info", data).stderr)


def test_hardware_ids_take_the_place_of_those_in_the_metadata(begin, run):
    data = begin()
    data.hardware_id(4, MAIN, 0, 0x12)
    data.hardware_id(4, OTHER, 1, 0x01)
    data.spans(MAIN, 0, (10, both(0x12, 0x01), 0))
    assert set(loops_of(run("script", data, "--itrace=b", "-F", "ip", "--cpu", 0))) == {0}
    assert set(loops_of(run("script", data, "--itrace=b", "-F", "ip", "--cpu", 1))) == {1}


def test_sinks_may_use_the_same_id(begin, run):
    data = begin()
    for cpu, task in enumerate((MAIN, OTHER)):
        data.hardware_id(4, task, cpu, 1 << 56 | (cpu + 5) << 8 | 0x01)
        data.spans(task, cpu, (10, frames([(0x01, turns(cpu, 3, id=task.tid))]), 0))
    assert loops_of(run("script", data, "--itrace=b", "-F", "ip", "--cpu", 1)) == [1] * 3


def test_a_shared_sink_hands_its_trace_to_either_cpu(begin, stats):
    trace = interleaved({0x10: turns(0, 900, id=MAIN.tid), 0x12: turns(1, 800, id=OTHER.tid)})
    data = begin()
    data.spans(MAIN, 0, (10, trace[:32], 0), (30, trace[80:], 0))
    data.spans(OTHER, 1, (20, trace[32:80], 0))
    assert stats(data) == ({100: 900, 200: 800}, [])


@pytest.mark.parametrize("one_span", [False, True])
def test_a_thread_keeps_its_order_from_cpu_to_cpu(begin, run, one_span):
    visits = [(0x10 + 2 * (index % 2), turns(index, 2, id=MAIN.tid)) for index in range(5)]
    data = begin(per_thread=True)
    spans = [frames(visits)] if one_span else [frames([visit]) for visit in visits]
    data.spans(MAIN, 0, *((10 + index, span, 0) for index, span in enumerate(spans)))
    assert loops_of(run("script", data, "--itrace=b", "-F", "ip")) == sorted([*range(5)] * 2)


@pytest.mark.parametrize("per_thread", [False, True])
def test_a_trbe_has_no_frames(begin, stats, per_thread):
    data = begin([cpu_block(cpu, ete=True) for cpu in (0, 1)], per_thread=per_thread)
    trace = turns(0, 500, id=MAIN.tid)
    data.spans(MAIN, 0, (10, trace[:21], UNFRAMED))
    data.spans(MAIN, 0, (11, trace[21:], UNFRAMED))
    data.spans(OTHER, 1, (12, turns(1, 7, id=OTHER.tid), UNFRAMED))
    assert stats(data) == ({100: 500, 200: 7}, [])


def test_a_collision_in_a_trbe_is_a_loss(begin, stats):
    data = begin([cpu_block(cpu, ete=True) for cpu in (0, 1)])
    data.spans(MAIN, 0, (10, turns(0, 5, id=MAIN.tid), UNFRAMED | COLLISION),
               (20, turns(0, 6, id=MAIN.tid), UNFRAMED))
    assert stats(data) == ({100: 11}, [("lost data", 0)])


@pytest.mark.parametrize("barrier, flags, own_losses", [
    (BARRIER, 0, 1), (BARRIER, TRUNCATED, 2), (b"", TRUNCATED, 2)])
def test_a_sink_that_wraps_breaks_all_its_sources(begin, stats, barrier, flags, own_losses):
    """The atoms that follow the break have no known place, and must not be counted."""
    stray = frames([(0x10, b"\xf7" * 9), (0x12, b"\xf7" * 9)])
    data = begin()
    data.spans(MAIN, 0, (10, both(), 0), (20, barrier + stray + both(), flags))
    assert stats(data) == ({100: 100, 200: 140},
                           [("lost data", 0)] * own_losses + [("lost data", 1)])


def test_snapshots_give_each_byte_once(begin, run):
    ring = [frames([(0x10, turns(index, 1, id=MAIN.tid))]) for index in range(8)]
    size = len(ring[0])
    data = begin(snapshots=True)
    for time, (first, end) in enumerate([(0, 3), (1, 4), (1, 4), (6, 8)], 10):
        data.span(time, MAIN, 0, end * size, (end - first) * size, OVERWRITE)
        data.buffer(MAIN, 0, first * size, b"".join(ring[first:end]))
    result = run("script", data, "--itrace=be", "-F", "ip", "--strict")
    assert loops_of(result) == [0, 1, 2, 3, 6, 7]


@pytest.mark.parametrize("cut", [3, 8])
def test_a_snapshot_may_start_within_a_frame(begin, stats, cut):
    ring = frames([(0x10, b"\xf7" * 20)]) + both()
    data = begin(snapshots=True)
    data.span(10, MAIN, 0, len(ring), len(ring), OVERWRITE)
    data.buffer(MAIN, 0, cut, ring[cut:])
    assert stats(data) == ({100: 50, 200: 70}, [])


def timed(begin, time_source):
    data = begin([cpu_block(cpu, configr=CONTEXT_IDS | TIMESTAMPS, time_source=time_source)
                  for cpu in (0, 1)])
    data.spans(MAIN, 0, (9000, frames([
        (0x10, turns(0, 1, time=1000, id=MAIN.tid) + turns(2, 1, time=3000, id=MAIN.tid)),
        (0x12, turns(1, 1, time=2000, id=OTHER.tid))]), 0))
    return data


@pytest.mark.parametrize("time_source, options", [
    (1, ["--itrace=b"]), (2, ["--itrace=bT"]), (2, ["--itrace=b", "--trust-clock"])])
def test_timestamps_become_perfs_time(begin, run, time_source, options):
    result = run("script", timed(begin, time_source), *options, "--ns", "-F", "time,ip")
    assert "out of order" not in result.stderr
    assert re.findall(r"0\.0*(\d+): +(\w+8)\b", result.stdout) == [
        (f"{index + 1}000", f"{loop(index) + 8:x}") for index in range(3)]


def test_timestamps_of_another_counter_are_not_used(begin, run):
    data = timed(begin, 2)
    assert "not known to be perf's time" in run("info", data).stdout
    assert "has no timestamps" in run("stats", data, "--time", "0,1", check=False).stderr


def test_where_a_thread_that_moved_ran_last(begin, run):
    data = begin([cpu_block(cpu, configr=CONTEXT_IDS | TIMESTAMPS, time_source=2)
                  for cpu in (0, 1)])
    data.spans(MAIN, 0, (9000, frames(
        (0x10 + index % 2 * 2, turns(index, 1, time=1000 * (index + 1), id=MAIN.tid))
        for index in range(3)), 0))
    assert re.search("out of order: .* --trust-clock", run("last", data).stderr)
    assert "code.bin+0x20" in run("last", data, "--trust-clock").stdout


def test_a_pipe_and_a_pack_give_the_same(begin, run, auxtrace, tmp_path):
    data = timed(begin, 1)
    expected = run("script", data, "--itrace=b").stdout
    with open(tmp_path / "pipe", "wb") as pipe:
        run("inject", data, "-o", "-", stdout=pipe)
    piped = auxtrace("script", "-i", "-", "--itrace=b", input=(tmp_path / "pipe").read_bytes())
    run("pack", data, "-o", tmp_path / "pack")
    (tmp_path / "code.bin").unlink()
    assert piped.stdout == expected != ""
    assert auxtrace("script", "-i", tmp_path / "pack", "--itrace=b").stdout == expected


def test_perf_reads_what_inject_writes(begin, run, perf, tmp_path):
    run("inject", timed(begin, 1), "--itrace=b", "--strip", "-o", tmp_path / "out.data")
    assert loops_of(perf("script", "-i", tmp_path / "out.data", "-F", "ip")) == [0, 1, 2]


@pytest.mark.parametrize("command", ["stats", "script", "inject"])
@pytest.mark.parametrize("trace, complaint", [
    (frames([(0x10, b"\xf7" * 100)]), "no sync point"),
    (frames([(0x33, turns(0, 5))]), "trace id 0x33"),
    (bytes(64), "no trace id"),
], ids=["unsynced", "unknown", "unwritten"])
def test_nothing_to_decode_is_a_failure(begin, run, tmp_path, command, trace, complaint):
    data = begin()
    data.spans(MAIN, 0, (10, trace, 0))
    options = ["--itrace=b", "-o", tmp_path / "out"] if command == "inject" else []
    result = run(command, data, *options, check=False)
    assert result.returncode == 1
    assert complaint in result.stderr


@pytest.mark.threaded
def test_many_workers_take_the_frames_apart(begin, run):
    """Ignore packets make it long, and run on across the chunks with no new id."""
    ignores = frames([(0x10, b"\x70" * 29)])
    data = begin()
    data.spans(MAIN, 0, (10, (both() + ignores + ignores[16:] * 9000) * 30, 0))
    results = [run("stats", data, "--json", "-j", jobs).stdout for jobs in (1, 3)]
    assert results[0] == results[1]
    assert [json.loads(results[0])[key] for key in ("instructions", "errors")] == [3600 * TURN, 0]


@pytest.mark.parametrize("count", [1, 3, 7])
def test_frames_give_what_the_bare_bytes_do(begin, run, count):
    """Few sources are decoded in their frames, and many from a copy. Each lies in several chunks,
    and has a segment that is longer than what a worker unpacks at once."""
    def trace(cpu):
        segments = [turns(i % 200, 5 + i % 9, id=MAIN.tid) for i in range(6000 // count)]
        segments[100 + cpu] += b"\x70" * 40_000
        return b"".join(segment + b"\x70" * (cpu + 13) for segment in segments)

    traces = [trace(cpu) for cpu in range(count)]
    framed, bare = (begin([cpu_block(cpu) for cpu in range(count)]) for _ in range(2))
    framed.spans(MAIN, 0, (10, interleaved(
        {0x10 + 2 * cpu: trace for cpu, trace in enumerate(traces)}, step=61), 0))
    for cpu in range(count):
        bare.spans(MAIN, cpu, (10, traces[cpu], UNFRAMED))
    for command, *options in ("stats", "--json"), ("script", "--itrace=b", "-F", "cpu,ip"):
        ours, plain = (run(command, data, *options).stdout for data in (framed, bare))
        assert ours == plain
    assert len(ours.splitlines()) > 50_000


@pytest.mark.parametrize("name, protocol, binary", [
    ("perf_etm", "ETMv4", "/data/local/tmp/etm_test_loop"),
    ("perf_for_small_binary", "ETE", "/data/local/tmp/etm/etm_test_loop_small"),
    ("perf_kernel", "ETMv4", "[kernel.kallsyms]"),
    ("perf_with_unformatted_trace", "ETE", "/data/local/tmp/etm_test_loop"),
])
def test_simpleperf(auxtrace, corpus, name, protocol, binary):
    path = corpus / f"perf-data/simpleperf/{name}.data"
    listing = auxtrace("dump", "-i", path).stdout
    assert re.search(rf"^source cpu \d: \w+ bytes of {protocol}", listing, re.M)
    assert "ATOM" in listing and "Bad packet" not in listing
    gaps = json.loads(auxtrace("stats", "-i", path, "--json").stdout)["gaps"]
    assert binary in {gap["binary"] for gap in gaps}
    assert {gap["cause"] for gap in gaps} <= {"missing code", "lost data"}


def test_simpleperf_with_no_aux_data(auxtrace, corpus):
    path = corpus / "perf-data/simpleperf/perf_with_missing_aux_data.data"
    result = auxtrace("stats", "-i", path, check=False)
    assert result.returncode == 1
    assert "its AUX records tell of trace" in result.stderr
