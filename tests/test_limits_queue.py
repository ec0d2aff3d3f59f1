"""Intel PT that is made to be costly, under a cap on memory and CPU time."""

import json

import pytest

from support import workload
from support.binary import assemble
from support.packets import encode
from support.perfdata import PerfData, Task

pytestmark = pytest.mark.slow

TASK = Task(1000, 1000)
START = 0x401000


@pytest.fixture
def stats(capped, tmp_path):
    return lambda data: json.loads(
        capped("stats", "--json", "-j2", "-i", data.write(tmp_path / "perf.data")).stdout)


def recording(folder, code, **options):
    binary = assemble(folder / "code", {START: code})
    segment, = binary.segments()
    data = PerfData(cpus=0, config=0, **options)
    data.comm(0, TASK, "costly", is_exec=True)
    data.mmap(0, TASK, binary.path, START, len(segment.code), segment.offset)
    return data, lambda packets: encode(packets, binary.labels())


def test_snapshots_that_nearly_overlap_at_each_psb(stats, tmp_path):
    data, packets = recording(tmp_path, "start: jz start; nop; jmp start", snapshots=True)
    laps = 300_000
    turns = packets("psb+ start; tnt t") * laps
    data.trace(0, TASK, turns + packets("psb+ start; tnt n"))
    data.trace(0, TASK, turns + packets("psb+ start; tnt tt"))
    assert stats(data)["taken_branches"] == 2 * laps + 3


def by_thread(folder, threads):
    data, packets = recording(folder, "start: jz start")
    trace = packets("psb+ start; tnt t")
    for tid in range(2000, 2000 + threads):
        data.fork(0, TASK, Task(TASK.pid, tid))
        data.trace(0, Task(TASK.pid, tid), trace)
    return data.write(folder / "perf.data")


def test_a_queue_for_each_of_many_threads(capped, tmp_path):
    run = capped("script", "-j2", "-i", by_thread(tmp_path, 8000), "--itrace=i1i", "-F", "tid")
    assert len(set(run.stdout.split())) == 8000


def test_too_many_queues(capped, tmp_path):
    run = capped("stats", "-j2", "-i", by_thread(tmp_path, 32_769), check=False)
    assert run.returncode == 1 and "more than 32768 trace buffers" in run.stderr


def test_endless_loops_after_very_many_psbs(stats, tmp_path):
    data, packets = recording(tmp_path, "start: .rept 5000; nop; jmp . + 2; .endr; jmp start")
    data.trace(0, TASK, packets("psb+ start; tnt t") * 2000)
    assert stats(data)["errors"] == 2000


def test_marks_of_ptwrite_that_get_no_value(capped, library, tmp_path):
    marks = "\n45000 * tip.pge emulator; fup emulator+18; tip.pgd -"
    value = "tip.pge emulator; tnt.long " + "n" * 40 + "; tnt.long " + "n" * 21 + "tnt; tip.pgd -"
    data = workload.one_thread(library, f"{marks}\novf; {value}")
    run = capped("script", "-j2", "-i", data.write(tmp_path / "perf.data"), "--symfs",
                 library.sysroot, "--itrace=w", "-F", "synth")
    assert run.stdout.count("payload: ") == run.stdout.count("payload: 0x5 ") == 1


@pytest.mark.parametrize("count", [64, 65])
def test_address_filters(capped, tmp_path, count):
    data, packets = recording(tmp_path, "start: jz start",
                              address_filter=",".join(["filter 0x401000/0x10"] * count))
    data.trace(0, TASK, packets("psb+ start; tnt t"))
    run = capped("stats", "-i", data.write(tmp_path / "perf.data"), check=False)
    assert run.returncode == ("more than 64 address filters" in run.stderr) == (count > 64)


def test_a_segment_that_lasts_for_very_many_rounds(capped, library):
    data = workload.one_thread(library, "tip.pge main; fup main; tip.pgd -")
    for time in range(100_000, 120_000):
        data.trace(time, workload.TASK, bytes(64), reference=10**9)
        data.finish_round()
    run = capped("script", "-j2", "-i", "-", "--symfs", library.sysroot, "-F", "flags",
                 "--itrace=b", input=data.pipe())
    assert run.stdout.split() == ["tr", "strt", "tr", "end", "async"]


def test_a_thread_that_often_sleeps_within_one_segment(capped, library, tmp_path):
    """Each time, the segment is decoded again. Sitting out rounds must lose and repeat nothing."""
    data = workload.Recording()
    data.launch(1000, TASK)
    data.itrace_start(2000, TASK)
    data.trace(6000, TASK, library.packets("psb; tsc 5000; psbend"))
    naps = 1000
    for time in range(10**7, 10**7 * (naps + 1), 10**7):
        data.switch(time, 0, None, TASK)
        data.switch(time + 100, 0, TASK, None)
        data.trace(time + 200, TASK,
                   library.packets(f"tsc {time + 10}; tip.pge main; fup main; tip.pgd -; pad"))
        data.comm(time + 5 * 10**6, TASK, "work")
        for _ in range(3):
            data.finish_round()
    options = ("script", "-j2", "--symfs", library.sysroot, "--itrace=b", "--ns",
               "-F", "time,flags,ip", "-i")
    piped = capped(*options, "-", input=data.pipe()).stdout.splitlines()
    assert len(piped) == 2 * naps
    assert piped == capped(*options, data.write(tmp_path / "perf.data")).stdout.splitlines()
