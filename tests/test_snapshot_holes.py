"""What a snapshot lacks is told, and nothing is told that it does not lack."""

import json
import re

import pytest
from support.perfdata import Task
from support.workload import TASK, Recording, chains

OTHER = Task(200, 200)


def snapshots(library, turns, saves):
    """A turn is (start, cpu, task). A save is (time, cpu, the starts of the turns that it kept)."""
    recording = Recording(cpus=2, snapshots=True)
    recording.launch(1000, TASK)
    recording.launch(1010, OTHER)
    rings, places = [b"", b""], {}
    for start, cpu, task in turns:
        recording.switch(start, cpu, None, task)
        recording.switch(start + 900, cpu, task, None)
        flow = "tip.pge inner; fup inner+5" if places else "tip.pge main; fup inner"
        trace = library.packets(f"psb; tsc {start}; mode.exec 64; psbend; {flow}; tip.pgd -")
        places[start] = len(rings[cpu]), len(rings[cpu] + trace)
        rings[cpu] += trace
    for time, cpu, kept in saves:
        begin, end = places[kept[0]][0], places[kept[-1]][1]
        recording.buffer(time, cpu, begin, rings[cpu][begin:end])
    return recording


MOVES = [(2000, 0, TASK), (4000, 1, TASK), (6000, 1, TASK)]
STAYS = [(2000, 0, TASK), (4000, 0, TASK), (6000, 0, TASK)]
CASES = {
    "whole": (MOVES, [(9000, 0, [2000]), (9000, 1, [4000, 6000])], [], 1),
    "hole": (MOVES, [(9000, 0, [2000]), (9000, 1, [6000])], [(1, 4000)], 1),
    "hole at the end": ([*MOVES[:2], (6000, 1, OTHER)], [(9000, 0, [2000]), (9000, 1, [6000])],
                        [(1, 4000)], 1),
    "hole after a return": ([(1100, 1, TASK), *MOVES], [(9000, 0, [2000]), (9000, 1, [6000])],
                            [(1, 4000)], 1),
    "holes around a snapshot": (
        [(2000, 0, TASK), (4000, 1, TASK), (6000, 1, OTHER), (10000, 0, TASK), (12000, 1, TASK),
         (13000, 0, TASK), (14000, 1, TASK), (16000, 1, OTHER)],
        [(9000, 0, [2000]), (9000, 1, [6000]), (19000, 0, [10000, 13000]), (19000, 1, [16000])],
        [(1, 4000), (1, 12000), (1, 14000)], 2),
    "another thread's past": ([MOVES[0], (4000, 1, OTHER), MOVES[2]],
                              [(9000, 0, [2000]), (9000, 1, [6000])], [], 1),
    "tail": (STAYS, [(9000, 0, [6000])], [], 1),
    "abutting": (STAYS, [(3000, 0, [2000]), (9000, 0, [4000, 6000])], [], 1),
    "apart": (STAYS, [(3000, 0, [2000]), (9000, 0, [6000])], [], 2),
    "apart on two CPUs": (MOVES, [(3000, 0, [2000]), (9000, 1, [6000])], [], 2),
}


@pytest.mark.parametrize("case", CASES)
def test_holes_and_stretches(auxtrace, script, library, case):
    turns, saves, holes, stretches = CASES[case]
    script.load(snapshots(library, turns, saves))
    stats = json.loads(auxtrace("stats", "--json", *script.options).stdout)
    assert [(gap["cause"], gap["tid"], gap["cpu"], gap["time_ns"]) for gap in stats["gaps"]] == [
        ("lost data", TASK.tid, cpu, time) for cpu, time in holes]
    assert sum("error" in line for line in script.ours("--itrace=be")) == len(holes)
    strict = auxtrace("stats", "--strict", *script.options, check=False)
    assert bool(strict.returncode) == bool(holes)
    assert re.findall(r"(\d+) separate", strict.stdout) == [str(stretches)] * (stretches > 1)


@pytest.mark.parametrize("case, outermost", [
    ("whole", "main"), ("abutting", "main"),
    ("hole", "inner"), ("apart", "inner"), ("apart on two CPUs", "inner"),
])
def test_stacks_restart_only_where_trace_is_missing(script, library, case, outermost):
    script.load(snapshots(library, *CASES[case][:2]))
    last = chains(script.ours("--itrace=i1ig -F ip,sym"))[-1]
    assert last[-1].split()[1] == outermost
