"""Snapshots, AUX samples, lost data, switches, and a pipe that is decoded as it arrives."""

import fcntl
import json
import os
import struct
import subprocess
import termios
import time
from pathlib import Path
from random import Random

import pytest

from conftest import TIMEOUT_SECONDS, judge
from support import containers, perfdata
from support.flow import assert_same, script_lines
from support.kernel import LINK_ADDRESS, SystemData, link_vmlinux
from support.packets import encode
from support.perfdata import Record, Switches, Task
from support.workload import MS, SAMPLE_AUX, SAMPLE_RAW, TASK, TIMED, Recording, Workload, chains

FLOW = "--itrace=be -F tid,flags,ip,addr"
TIMED_FLOW = f"{FLOW},time --ns"


@pytest.fixture(scope="module")
def lone(library):
    return Workload(library, 3, cpus=1, threads=1, turns=10, psb_period=150)


def snapshots(work, cuts):
    recording = work.sideband(work.blank(snapshots=True))
    for start, end in cuts:
        recording.buffer(work.end, 0, start, work.trace(0)[start:end])
    return recording


# Snapshots

@pytest.mark.parametrize("cuts", [
    [(100, 901), (500, 1503)],
    [(100, 901), (100, 901), (100, 1503)],
    [(100, 901), (500, 901), (600, 1300), (700, 1503)],
    [(100, 901), (901, 901), (500, 1503)],
    [(100, 901), (890, 901), (500, 1503)],
    [(500, 901), (100, 1503)],
], ids=["wrapped", "repeated", "several", "empty", "no sync point", "reaching further back"])
def test_overlap_is_removed(script, lone, cuts):
    script.load(snapshots(lone, [(cuts[0][0], 1503)]))
    script.agreed(FLOW)
    expected = script.ours(TIMED_FLOW)
    script.load(snapshots(lone, cuts))
    assert_same(script.ours(TIMED_FLOW), expected)


def test_a_snapshot_may_end_anywhere(script, lone):
    """So its padding has each length, and follows zeros that are trace."""
    script.load(snapshots(lone, [(0, 1600)]))
    expected = script.ours(TIMED_FLOW)
    script.load(snapshots(lone, [(max(end - 500, 0), end) for end in range(400, 1601)]))
    assert_same(script.ours(TIMED_FLOW), expected)


def test_perf_removes_the_same_overlap(script, lone):
    script.load(snapshots(lone, [(100, 901), (100, 901), (500, 1503)]))
    script.agreed(FLOW)


def test_a_hole_between_snapshots_is_no_error_and_ends_the_past(script, lone):
    cuts = [(0, lone.turns[2].last_byte), (lone.turns[5].last_byte + 5, lone.turns[8].last_byte)]
    options = "--itrace=i1igl3e -F time,ip,brstack --ns"
    expected = []
    for cut in cuts:
        script.load(snapshots(lone, [cut]))
        expected += script.ours(options)
    script.load(snapshots(lone, cuts))
    assert_same(script.ours(options), expected)
    assert not any("error" in line for line in script.agreed(FLOW))


@pytest.mark.parametrize("seen", [True, False], ids=["whole", "overwritten"])
def test_stale_trace_is_not_joined_to_a_threads_present(script, library, seen):
    """The thread enters `inner` on CPU 0, goes on on CPU 1, and comes back to CPU 0."""
    def part(ticks, text):
        return library.packets(f"psb; tsc {ticks}; mode.exec 64; psbend; {text}; tip.pgd -")

    recording = Recording(cpus=2, snapshots=True)
    recording.launch(1000, TASK)
    other = Task(200, 200)
    recording.launch(1010, other)
    for start, cpu, task in (2000, 0, TASK), (4000, 1, TASK), (6000, 1, other), (8000, 0, TASK):
        recording.switch(start, cpu, None, task)
        recording.switch(start + 1000, cpu, task, None)
    recording.buffer(9900, 0, 0, part(2500, "tip.pge main; fup inner")
                     + part(8500, "tip.pge inner; fup inner+5"))
    between = part(4500, "tip.pge inner; tnt t; tip outer+6; tnt t; fup inner")
    recording.buffer(9900, 1, 0 if seen else len(between),
                     between * seen + part(6500, "tip.pge leaf; fup leaf+4"))
    script.load(recording)
    assert [line for line in script.ours(FLOW) if "error" in line] == ([] if seen else ["error 8"])
    last = chains(script.ours("--itrace=i1ig -F ip,sym"))[-1]
    assert [frame.split()[1] for frame in last] == ["inner", "outer", "main"][:3 if seen else 1]
    branches = script.ours("--itrace=i1il -F ip,brstack")[-1].count("/0x")
    assert branches == (11 if seen else 1)


# AUX samples

def with_samples(work, cuts, timed=True):
    recording = Recording(cpus=1 if timed else 0, config=work.config)
    recording.add_event("cycles:u", 0, 0, SAMPLE_AUX)
    recording.launch(1000, TASK)
    if timed:
        recording.itrace_start(2000, TASK)
    for turn, size in cuts:
        recording.sample(turn.end - 700, TASK, 0, turn.steps[-1].to,
                         work.trace(0)[turn.last_byte - size:turn.last_byte])
    return recording


@pytest.mark.parametrize("timed", [True, False], ids=["timed", "timeless"])
def test_aux_samples(script, library, timed):
    work = Workload(library, 3, cpus=1, threads=1, steps=1000, psb_period=60, config=TIMED * timed)
    script.load(with_samples(work, [(turn, 160) for turn in work.turns[2::4]], timed))
    lines = script.agreed(FLOW + ",event")
    assert sum("cycles" in line for line in lines) == 3
    assert not any("error" in line for line in lines)
    lines = script.agreed("--itrace=L3 -F ip,brstack", lambda line: line.replace("//-", "/"))
    assert [line.count("/0x") for line in lines] == [3, 3, 3]


def test_timeless_samples_with_little_trace_or_none(auxtrace, script, library):
    """None is dropped, and none gets the past of the one before."""
    work = Workload(library, 3, cpus=1, threads=1, steps=1000, psb_period=60, config=0)
    recording = with_samples(work, zip(work.turns[2:], [160, 8, 160, 0]), timed=False)
    script.load(recording)
    options = "--itrace=L3 -F ip,brstack"
    lines = script.ours(options)
    assert sorted(line.count("/0x") for line in lines) == [0, 0, 3, 3]
    piped = auxtrace("script", "-i", "-", "--symfs", library.sysroot, *options.split(),
                     input=recording.pipe())
    assert script_lines(piped.stdout) == lines
    assert len(script.ours("--no-itrace")) == 4


def test_aux_samples_that_overlap_give_each_branch_once(script, lone):
    script.load(snapshots(lone, [(lone.turns[3].last_byte - 600, lone.turns[6].last_byte)]))
    expected = script.ours(f"{TIMED_FLOW} -F +event")
    script.load(with_samples(lone, [(turn, 600) for turn in lone.turns[3:7]]))
    assert_same([line for line in script.ours(f"{TIMED_FLOW} -F +event") if "cycles" not in line],
                expected)


def test_dump_and_info_show_aux_samples(auxtrace, perf, script, lone):
    def packets(text):
        return [line.split() for line in text.splitlines() if " TIP" in line or " TNT" in line]

    script.load(with_samples(lone, [(turn, turn.last_byte) for turn in lone.turns[3:5]]))
    dump = auxtrace("dump", *script.options).stdout
    assert dump.count("PERF_RECORD_SAMPLE with trace") == 2
    assert len(packets(dump)) > 100
    assert packets(dump) == packets(perf("script", "-D", *script.options).stdout)
    assert "bytes in 2 AUX samples of cpu 0" in auxtrace("info", *script.options).stdout


# Buffers and losses

@pytest.mark.parametrize("config", [TIMED, 0], ids=["timed", "timeless"])
def test_buffers_may_be_cut_anywhere(script, library, config):
    work = Workload(library, 4, cpus=1, threads=1, config=config)
    script.load(work.record())
    expected = script.agreed(FLOW)
    recording, random, offset = work.sideband(), Random(1), 0
    while data := work.trace(0)[offset:offset + random.randint(1, 12)]:
        recording.buffer(work.end, 0, offset, data)
        offset += len(data)
    script.load(recording)
    assert_same(script.ours(FLOW), expected)


@pytest.mark.parametrize("last", range(1, 9))
@pytest.mark.parametrize("resumes", [True, False], ids=["resumes", "ends"])
def test_a_loss_near_the_end_of_a_buffer(script, library, last, resumes):
    """The last bytes before it come in a buffer of their own, where the first had padding."""
    before = library.packets("psb; tsc 5000; mode.exec 64; psbend; pad 4; tip.pge leaf; tnt t; "
                             "tip leaf; tnt t; tip leaf; cut 1")
    after = library.packets("psb; tsc 7000; mode.exec 64; psbend; tip.pge writer; tip.pgd -")
    recording = Recording()
    recording.launch(1000, TASK)
    recording.itrace_start(2000, TASK)
    recording.trace(5500, TASK, before[:-last])
    recording.trace(6000, TASK, before[-last:], truncated=True)
    if resumes:
        recording.trace(8000, TASK, after)
    script.load(recording)
    assert script.ours("--itrace=be -F flags") == [
        "tr strt", "jcc", "return", "jcc", "error 8", *["tr strt", "tr end syscall"] * resumes]


def test_nothing_is_made_up_around_losses(script, library):
    work = Workload(library, 3, cpus=1, threads=1, turns=30, losses=0.3)
    script.load(work.record(rounds=20))
    lines = script.ours("--itrace=i1ie -F ip")
    assert {line for line in lines if "error" in line} == {"error 8"}
    truth = iter(f"{step.ip:x}" for turn in work.turns for step in turn.steps)
    ran = [line for line in lines if "error" not in line]
    assert all(ip in truth for ip in ran)
    assert len(ran) > 0.9 * sum(len(turn.steps) for turn in work.turns)


# Switches

SCHED_SWITCH = containers.tracepoint_format(
    "sched_switch", 300, [("pid_t prev_pid", 4, True), ("pid_t next_pid", 4, True)],
    '"prev_pid=%d next_pid=%d", REC->prev_pid, REC->next_pid')


class Scheduled(Recording):
    def _features(self, data_at):
        container = containers.Container([])
        container.add_tracepoint("sched", SCHED_SWITCH)
        return {containers.TRACING_DATA: container.features[containers.TRACING_DATA],
                **super()._features(data_at)}


def test_sched_switch_in_place_of_switch_records(script, library):
    work = Workload(library, 1)
    script.load(work.record())
    expected = script.ours(TIMED_FLOW)
    idle = Task(0, 0)
    for turn in work.turns:
        for when, old, new in (turn.start, idle, turn.task), (turn.end - 400, turn.task, idle):
            work.at(when, Recording.sample, task=old, cpu=turn.cpu, ip=0,
                    data=struct.pack("<H2x3i", 300, old.tid, old.tid, new.tid))
    recording = Scheduled(cpus=2, config=TIMED, switches=Switches.TRACEPOINT)
    recording.add_event("sched:sched_switch", containers.TRACEPOINT, 300, SAMPLE_RAW)
    script.load(work.record(recording))
    assert_same(script.agreed(f"{TIMED_FLOW} -F trace:"), expected)


@pytest.mark.parametrize("ticks", [5900, 6100], ids=["clock behind", "clock ahead"])
def test_a_thread_changes_at_switch_to(auxtrace, tmp_path, ticks):
    vmlinux = link_vmlinux(tmp_path / "vmlinux", {
        "schedule": "nop; jz 1f; 1: nop; jmp __switch_to; hlt", "__switch_to": "nop; ret",
        "resumed": "nop; sysretq; .balign 4096, 0xcc", "_etext": "hlt"})
    old, new = Task(100, 100), Task(200, 200)
    data = SystemData(switches=Switches.CPU_WIDE)
    data.kernel_build_id(vmlinux.build_id())
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 4096, LINK_ADDRESS)
    data.comm(1000, new, "new", is_exec=True)
    data.comm(1001, old, "old", is_exec=True)
    data.switch(2000, 0, None, old)
    data.itrace_start(2001, old)
    data.switch(6000, 0, old, new)
    data.trace(9000, new, encode(f"""psb; tsc 5000; mode.exec 64; psbend; tip.pge schedule
        tsc 5500; tsc {ticks}; tnt t; tsc 6200; tip resumed; tip.pgd -""", vmlinux.labels()))
    options = ["-i", data.write(tmp_path / "perf.data"), "--vmlinux", vmlinux.path]
    lines = script_lines(auxtrace("script", *options, "--itrace=i1ie", "-F", "comm,ip,sym").stdout)
    assert [line.split()[::2] for line in lines] == (
        [["old", "schedule"]] * 4 + [["new", "__switch_to"]] * 2 + [["new", "resumed"]] * 2)
    threads = json.loads(auxtrace("stats", "--json", *options).stdout)["threads"]
    counts = {each["comm"]: each["instructions"] for each in threads if each["instructions"]}
    assert counts == {"old": 4, "new": 4}


# Pipes

ROUND = struct.pack("<IHH", Record.FINISHED_ROUND, 0, 8)


def is_waiting(child):
    """Whether it has read all that we wrote, and each of its threads sleeps."""
    if any(fcntl.ioctl(child.stdin, termios.FIONREAD, bytes(4))):
        return False
    try:
        return all(path.read_text().rpartition(")")[2].split()[0] == "S"
                   for path in Path(f"/proc/{child.pid}/task").glob("*/stat"))
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.fixture
def trickle(auxtrace, library, tmp_path):
    """Feeds a round whenever the last is dealt with. `early` is the output to wait for."""
    def run(recording, *arguments, early=0):
        command = auxtrace.command(*arguments, "-i", "-", "--symfs", library.sysroot)
        with (open(tmp_path / "out", "w+") as out, open(tmp_path / "err", "w+") as err,
              subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=err, bufsize=0,
                               env=auxtrace.env) as child):
            deadline = time.monotonic() + TIMEOUT_SECONDS / 10

            def wait_until(condition):
                while not condition() and child.poll() is None:
                    assert time.monotonic() < deadline, "no progress while the pipe is open"
                    time.sleep(0.0002)

            for part in recording.pipe().split(ROUND)[:-1]:
                child.stdin.write(part + ROUND)
                wait_until(lambda: is_waiting(child))
            wait_until(lambda: os.fstat(out.fileno()).st_size >= early)
        judge(command, child.returncode, (tmp_path / "err").read_text(), check=True)
        return (tmp_path / "out").read_text().splitlines()
    return run


@pytest.mark.parametrize("shape", [
    {"psb_period": 100, "pauses": (0,), "steps": 6000, "turns": 20},
    {"psb_period": 10**6, "pauses": (3 * MS, 7 * MS)},
    {"psb_period": 10**6, "pauses": (3 * MS, 7 * MS), "losses": 0.3},
    {"pauses": (3 * MS, 7 * MS), "last_cpu_at": 40 * MS},
], ids=["busy", "idle within a segment", "losses", "late cpu"])
def test_output_comes_while_the_pipe_is_open(auxtrace, script, trickle, library, shape):
    recording = Workload(library, 1, **{"turns": 40, **shape}).record(rounds=60)
    script.load(recording)
    options = ["script", *TIMED_FLOW.split()]
    whole = auxtrace(*options, *script.options).stdout
    assert_same(trickle(recording, *options, early=len(whole) // 2), whole.splitlines())


@pytest.mark.threaded
@pytest.mark.parametrize("seed", range(8))
def test_a_pipe_gives_what_its_file_gives(auxtrace, script, trickle, library, seed):
    random = Random(seed)
    work = Workload(library, seed, cpus=random.randint(1, 3), threads=random.randint(1, 4),
                    turns=30, psb_period=random.choice([100, 1000, 10000]),
                    losses=random.choice([0, 0.15]),
                    pauses=random.choice([(3000,), (3000, 3000, 5 * MS), (3 * MS,)]),
                    last_cpu_at=random.choice([0, 10 * MS]),
                    config=random.choice([TIMED, perfdata.TSC, perfdata.TSC | perfdata.MTC]))
    switches = random.choice([Switches.PER_TASK] * 3 + [Switches.CPU_WIDE])
    recording = work.record(work.blank(switches=switches), rounds=40)
    script.load(recording)
    first, last = sorted(turn.start / 1e9 + 2e-6 for turn in random.sample(work.turns, 2))
    for options in ("stats --json", "script --itrace=bepi1us --ns",
                    f"script --itrace=be --ns --time {first:.9f},{last:.9f}",
                    "script --itrace=i9ibgl4e -F +ipc,+brstack,+callindent --show-switch-events"):
        assert_same(trickle(recording, *options.split(), "-j2"),
                    auxtrace(*options.split(), *script.options).stdout.splitlines())
