"""Holds AArch64 recordings to a perf that was built with CoreSight, which Debian's is not.

`make test` leaves it out. Run it with `make check-coresight PERF=PATH`.
"""

import os
import subprocess
from collections import Counter, defaultdict

import pytest
import test_software_arm as arm
from conftest import ROOT, Program
from test_software import nanoseconds

away_from_the_tree, record, counted = arm.away_from_the_tree, arm.record, arm.counted
habits, static_habits = arm.habits, arm.static_habits
pytestmark = pytest.mark.parametrize("event", arm.EVENTS)
PLAIN = {"jcc", "jmp", "call", "return"}
# perf dates a branch from the timestamp before it, and we from the one after.
TIME_SLACK_NS = 2 * 1024


@pytest.fixture
def perf(tmp_path):
    program = os.environ["PERF"]
    features = subprocess.check_output([program, "version", "--build-options"], text=True)
    assert any("libopencsd" in line and " on " in line for line in features.splitlines())
    return Program(program, tmp_path)


def lines_by_thread(program, recording, itrace, fields):
    threads = defaultdict(list)
    with program.stream("script", "-i", recording.path, "--ns", f"--itrace={itrace}",
                        "-F", f"tid,cpu,{fields}") as lines:
        for line in lines:
            tid, *rest = line.decode().split()
            threads[int(tid)].append(rest)
    return threads


def assert_same_instructions(perf, recording):
    ours = lines_by_thread(recording.auxtrace, recording, "i1i", "ip")
    assert ours and ours == lines_by_thread(perf, recording, "i1i", "ip")
    return Counter({tid: len(lines) for tid, lines in ours.items()})


def assert_same_branches(perf, recording):
    """perf calls BR a return. If an exception follows straight on a branch, it shows only that."""
    ours, perfs = (lines_by_thread(program, recording, "b", "time,flags,ip,addr")
                   for program in (recording.auxtrace, perf))
    assert ours.keys() == perfs.keys()
    for tid, lines in ours.items():
        plain = [line for line, following in zip(lines, lines[1:])
                 if line[2] in PLAIN and line[3] != "tr" and not interrupts(following, line[-1])]
        theirs = [line for line in perfs[tid] if line[2] in PLAIN and line[-1] != "0"]
        assert plain and len(plain) == len(theirs)
        for (cpu, time, kind, *ends), their_line in zip(plain, theirs):
            its_cpu, its_time, its_kind, *its_ends = their_line
            assert (cpu, ends) == (its_cpu, its_ends)
            assert kind == its_kind or (kind, its_kind) == ("jmp", "return")
            assert abs(nanoseconds(time) - nanoseconds(its_time)) <= TIME_SLACK_NS


def interrupts(line, address):
    return line[2] not in PLAIN and "syscall" not in line and line[-3] == address


def assert_perf_agrees(perf, recording):
    assert assert_same_instructions(perf, recording) == arm.logged_counts(recording)
    assert_same_branches(perf, recording)


@pytest.mark.parametrize("name, status", [("loops", 7), ("deep", 0), ("strays", 0), ("barriers", 0),
                                          ("signs", 0), ("recovers", 0), ("skips", 0)])
def test_counted_programs(record, perf, counted, event, name, status):
    assert_perf_agrees(perf, record(counted(name), options=["-e", event], status=status))


@pytest.mark.parametrize("habit", [["requests"], ["children"], ["waits"], ["ends", "exit"]])
def test_threads_and_processes(record, perf, habits, event, habit):
    assert_perf_agrees(perf, record(habits, *habit, options=["-e", event]))


def test_a_trace_of_many_aux_records(record, perf, event, tmp_path):
    program = arm.compile_program(tmp_path / "ledger", ROOT / "bench" / "ledger.c", "-lm")
    recording = record(program, options=["-e", event, "-m", ",256K"])
    assert_same_branches(perf, recording)


@pytest.mark.parametrize("options", [["-S", "-m", ",16K"], ["-S5001"],
                                     ["--trigger", "request", "--snapshots", "3"]])
def test_snapshots(record, perf, static_habits, event, options):
    recording = record(static_habits, "requests", options=["-e", event, *options])
    assert_same_instructions(perf, recording)
    assert_same_branches(perf, recording)
