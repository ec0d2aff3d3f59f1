"""Intel PT that is made to be costly, under a cap on memory and CPU time."""

import json

import pytest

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
