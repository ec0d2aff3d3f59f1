"""A damaged timing packet costs at most its segment, is reported, and never turns time back."""

import json

import pytest

from support import perfdata
from support.binary import shared_library
from support.packets import encode
from support.perfdata import Task
from support.workload import Recording

BASE, PAGE = 0x400000, 0x1000
MAIN, OTHER = Task(10, 10), Task(20, 20)
SECOND, MS = 10**9, 10**6
# Each segment runs the loop once a millisecond, four times.
STARTS = [100 * SECOND + 10 * MS * i for i in range(12)]
TIMES = [start + lap * MS for start in STARTS for lap in range(4)]
SAVED = STARTS[-1] + 10 * MS
FAR = 1 << 50
GAPS = 3


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory.mktemp("code") / "loop.so",
                          {"loop": "nop\njnz loop\nsyscall"})


def segment(start, tsc=None, within="pad", status="pad"):
    """`tsc` replaces that of the PSB+, and `within` comes before the last lap."""
    return (f"psb; tsc {tsc or start}; cbr 10; {status}; mode.exec 64; fup loop; psbend; tnt t;"
            f"tsc {start + MS}; tnt t; tsc {start + 2 * MS}; tnt t;"
            f"tsc {start + 3 * MS}; {within}; tnt t")


def segments(index=None, **damage):
    return [segment(start, **(damage if i == index else {})) for i, start in enumerate(STARTS)]


@pytest.fixture
def record(library, tmp_path):
    def write(parts, reference=SAVED, pipe=False, leaves=None, **options):
        data = Recording(config=perfdata.TSC | perfdata.CYC, **options)
        data.comm(1, MAIN, "main", is_exec=True)
        data.mmap(2, MAIN, library.path, BASE + PAGE, PAGE, PAGE)
        data.itrace_start(3, MAIN)
        data.trace(SAVED, MAIN, encode(";".join(parts), library.labels(BASE)), reference=reference)
        if leaves:
            data.switch(leaves, 0, MAIN, OTHER)
        path = tmp_path / "perf.data"
        if pipe:
            for _ in range(3):
                data.finish_round()
            path.write_bytes(data.pipe())
            return path
        return data.write(path)
    return write


def script(auxtrace, path, *options):
    """The times of the branches, the number of gaps, and the exit status under --strict."""
    result = auxtrace("script", "-i", path, "--itrace=be", "--ns", "-F", "time", "--strict",
                      *options, check=False)
    lines = result.stdout.splitlines()
    times = [int(line.strip(" :").replace(".", "")) for line in lines if "error" not in line]
    return times, len(lines) - len(times), result.returncode


def without(index):
    return TIMES[:4 * index] + TIMES[4 * index + 4:]


def window(first, last):
    return "--time", ",".join(f"{time // SECOND}.{time % SECOND:09}" for time in (first, last))


@pytest.mark.parametrize("index", [0, 1, 6, 10, 11])
@pytest.mark.parametrize("pipe", [False, True])
def test_a_psb_later_than_its_buffer_costs_its_segment(auxtrace, record, index, pipe):
    path = record(segments(index, tsc=STARTS[index] + FAR), pipe=pipe)
    assert script(auxtrace, path) == (without(index), 1, GAPS)
    stats = json.loads(auxtrace("stats", "-i", path, "--json").stdout)
    assert stats["taken_branches"] == len(TIMES) - 4
    assert [(gap["cause"], gap["tid"]) for gap in stats["gaps"]] == [("bad packet", MAIN.tid)]


@pytest.mark.parametrize("tsc, reference", [(STARTS[9], SAVED), (FAR, 0)])
def test_a_psb_later_than_the_next_two_costs_its_segment(auxtrace, record, tsc, reference):
    assert script(auxtrace, record(segments(3, tsc=tsc), reference)) == (without(3), 1, GAPS)


@pytest.mark.parametrize("index", [1, 6, 11])
def test_an_early_psb_takes_the_time_before_it(auxtrace, record, index):
    expected = TIMES.copy()
    expected[4 * index] = expected[4 * index - 1]
    assert script(auxtrace, record(segments(index, tsc=SECOND))) == (expected, 1, GAPS)


@pytest.mark.parametrize("packets", [f"tsc {FAR}", f"cyc 1; tsc {STARTS[5]}; cyc {25 * MS}"])
def test_a_leap_within_a_segment_stops_at_the_next_psb(auxtrace, record, packets):
    expected = TIMES.copy()
    expected[23] = STARTS[6]
    path = record(segments(5, within=packets))
    assert script(auxtrace, path) == (expected, 1, GAPS)
    for options, gaps in ((), 0), (window(TIMES[0], SAVED), 1):
        stats = json.loads(auxtrace("stats", "-i", path, "--json", *options).stdout)
        assert (stats["taken_branches"], stats["errors"]) == (len(TIMES), gaps)


def test_a_leap_in_the_last_segment_stops_just_past_the_reference(auxtrace, record):
    path = record(segments(11, within=f"tsc {FAR}"))
    assert script(auxtrace, path) == (TIMES[:-1] + [SAVED + MS], 1, GAPS)


@pytest.mark.parametrize("tsc", [FAR, SECOND])
@pytest.mark.parametrize("index", range(len(STARTS)))
def test_a_window_holds_what_the_whole_run_has_there(auxtrace, record, index, tsc):
    path = record(segments(index, tsc=tsc))
    whole = script(auxtrace, path)[0]
    assert len(whole) >= len(TIMES) - 4
    for first, last in (TIMES[9], TIMES[41]), (TIMES[33], SAVED), (TIMES[1], TIMES[13]):
        assert (script(auxtrace, path, *window(first, last))[0]
                == [time for time in whole if first <= time <= last])


def test_a_damaged_psb_does_not_date_the_segment_before_it(auxtrace, record):
    parts = segments(1, tsc=FAR)
    parts[0] = f"psb; tsc {STARTS[0]}; mode.exec 64; psbend; tip.pge loop; tnt t"
    path = record(parts, leaves=SAVED + MS)
    stats = json.loads(auxtrace("stats", "-i", path, "--json").stdout)
    assert (stats["taken_branches"], stats["errors"]) == (1 + len(TIMES) - 8, 1)


def test_a_window_within_the_lost_segment_has_the_gap(auxtrace, record):
    path = record(segments(6, tsc=FAR))
    assert script(auxtrace, path, *window(TIMES[25], TIMES[26])) == ([], 1, GAPS)


def test_a_damaged_reference_costs_only_the_last_segment(auxtrace, record):
    assert script(auxtrace, record(segments(), reference=SECOND)) == (without(11), 1, GAPS)


def test_a_snapshot_may_run_past_its_reference(auxtrace, record):
    assert script(auxtrace, record(segments(), STARTS[3], snapshots=True)) == (TIMES, 0, 0)


def test_a_long_idle_time_is_no_damage(auxtrace, record):
    day = 86400 * SECOND
    path = record([segment(STARTS[0], within=f"tsc {day}"), segment(2 * day)], reference=3 * day)
    times = TIMES[:3] + [day] + [2 * day + lap * MS for lap in range(4)]
    assert script(auxtrace, path) == (times, 0, 0)


@pytest.mark.parametrize("offset", [FAR, -50 * SECOND])
def test_a_guest_may_have_any_offset(auxtrace, record, offset):
    parts = [f"psb; tsc {start}; mode.exec 64; psbend; tip.pge loop; tnt tn; tip.pgd -"
             for start in STARTS]
    parts[5] = f"psb; tsc {STARTS[5] + offset}; pip 0x1000 nr; psbend"
    times, gaps, status = script(auxtrace, record(parts))
    assert (sorted(set(times)), gaps, status) == (STARTS[:5] + STARTS[6:], 0, 0)


def test_a_tip_pge_takes_no_time_from_beyond_the_next(auxtrace, record):
    """So a run of them is read once. Only the last is known to follow the switch."""
    path = record([f"psb; tsc {SAVED}; mode.exec 64; psbend; tip.pge loop; tnt t; tip.pge loop",
                   f"tsc {SAVED + 2 * MS}"], reference=SAVED + 3 * MS, leaves=SAVED + MS)
    stats = json.loads(auxtrace("stats", "-i", path, "--json").stdout)
    assert [(thread["tid"], thread["taken_branches"]) for thread in stats["threads"]
            if thread["instructions"]] == [(MAIN.tid, 1)]
