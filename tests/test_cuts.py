"""Recordings of each kind and form, cut anywhere or with bytes flipped."""

import os
from collections import defaultdict
from itertools import cycle
from random import Random

import pytest

from support import coresight
from support.flow import assert_same
from support.forms import FORMS, Forms
from support.perfdata import Task
from support.workload import Recording, Workload

# A longer search sets this to, say, 12.
EFFORT = int(os.environ.get("AUXTRACE_EFFORT", 1))
RANDOM_CUTS, FLIPS = 20 * EFFORT, 21 * EFFORT
READERS = ["dump", "stats", "script --itrace=i9ibegl", "report -g", "last", "calls inner",
           "inject --itrace=b -o -", "export --format lcov -o -", "export --format perfetto -o -"]
TASKS = [Task(100, 100), Task(200, 200)]


def pt_by_cpu(library):
    return Workload(library, 1, threads=2, turns=6, steps=250, psb_period=150).record(rounds=3)


def pt_by_thread(library):
    """A buffer can end within a packet."""
    recording = Recording(cpus=0)
    traces = {task: Workload(library, task.tid, cpus=1, threads=1, turns=3, steps=200, config=0,
                             psb_period=60).trace(0) for task in TASKS}
    for task in TASKS:
        recording.launch(task.tid, task)
        recording.itrace_start(task.tid + 2, task)
    for part in range(3):
        for task, trace in traces.items():
            size = -(-len(trace) // 24) * 8
            recording.trace(10**9 + part, task, trace[part * size:(part + 1) * size])
        recording.finish_round()
    return recording


def coresight_by_cpu(library):
    """Two sources share a sink, which hands its frames to each CPU in turn."""
    (library.sysroot / "loops").write_bytes(coresight.CODE)
    recording = coresight.CoreSightData([coresight.cpu_block(cpu) for cpu in (0, 1)])
    random, traces = Random(1), {}
    for cpu, task in enumerate(TASKS):
        recording.comm(1, task, "loops")
        recording.mmap(2, task, "/loops", coresight.BASE, len(coresight.CODE))
        recording.itrace_start(3, task, cpu)
        traces[0x10 + 2 * cpu] = b"".join(
            coresight.turns(index, random.randint(1, 30), id=task.tid)
            for index in random.sample(range(256), 12))
    frames = coresight.interleaved(traces)
    for part, at in enumerate(range(0, len(frames), 160)):
        recording.spans(TASKS[part % 2], part % 2, (10 + part, frames[at:at + 160], 0))
        recording.finish_round()
    return recording


# Each with the column that tells its queues apart.
KINDS = {pt_by_cpu: "cpu", pt_by_thread: "tid", coresight_by_cpu: "cpu"}


@pytest.fixture(scope="module")
def forms(library, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "perf.data"
    return {kind: Forms(kind(library).write(path).read_bytes()) for kind in KINDS}


@pytest.fixture
def read(auxtrace, library, tmp_path):
    """read(command, form, data) takes a pipe from stdin, and a file by its name."""
    def run(command, form, data):
        words = [*command.split(), "--symfs", library.sysroot]
        if form.endswith("pipe"):
            return auxtrace(*words, "-i", "-", input=data, check=False)
        (tmp_path / "perf.data").write_bytes(data)
        return auxtrace(*words, "-i", tmp_path / "perf.data", check=False)
    return run


def flows_of(script):
    flows = defaultdict(list)
    for queue, source, _, target in map(str.split, script.splitlines()):
        flows[queue].append((source, target))
    return flows


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_each_queue_of_a_cut_recording_gives_a_prefix_of_its_flow(forms, read, kind, form):
    command = f"script --itrace=b -F {KINDS[kind]},ip,addr"
    data, boundaries = forms[kind][form]
    whole = read(command, "file", forms[kind]["file"].data)
    expected = flows_of(whole.stdout)
    assert len(expected) == 2 and "warning" not in whole.stderr

    lengths = set()
    for size in sorted({*boundaries, *Random(1).choices(range(len(data)), k=RANDOM_CUTS)}):
        result = read(command, form, data[:size])
        assert result.returncode == 0 or (result.returncode, result.stdout) == (1, ""), size
        # Only a pipe can end between two records with nothing to show for it.
        if not (form.endswith("pipe") and size in boundaries) and size < len(data):
            assert result.returncode or "truncated" in result.stderr, size
        flows = flows_of(result.stdout)
        if size >= boundaries[-1]:
            assert flows == expected, size
        for queue, flow in flows.items():
            if flow[-1][1] == "0":  # The end of the trace may be marked.
                flow.pop()
            assert_same(flow, expected[queue][:len(flow)])
        lengths.add(sum(map(len, flows.values())))
    assert len(lengths) > 4


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_flipped_bytes_give_a_result_or_an_error(forms, read, kind, form):
    random = Random(f"{kind.__name__} {form}")
    for _, command in zip(range(FLIPS), cycle(READERS)):
        data = bytearray(forms[kind][form].data)
        for at in random.sample(range(len(data)), random.choice([1, 3, 10])):
            data[at] ^= random.choice([1 << random.randrange(8), random.randrange(1, 256)])
        result = read(command, form, data)
        assert result.returncode == 0 or (result.returncode == 1 and result.stderr)
