"""Who ran what, where and when: small perf.data files, decoded by auxtrace and by perf."""

import json
import os
import re
from collections import defaultdict
from fractions import Fraction
from random import Random

import pytest

from support import perfdata
from support.binary import shared_library
from support.flow import assert_same, assert_script, script_lines
from support.oracles import perf_script
from support.packets import Packets, encode
from support.perfdata import Clock, PerfData, Switches, Task
from support.programs import Step
from support.tracer import Options, Tracer
from support.vdso import add_to_cache, dump_vdso, path_through

# The libraries have functions at the same offsets, a page apart, but with different code.
NEXT_PAGE = "\n.balign 4096"
LIBRARIES = {
    "one": {"alpha": "nop; jmp 1f; hlt; 1: syscall" + NEXT_PAGE,
            "beta": "jmp 1f; 1: inc rax; nop; syscall" + NEXT_PAGE,
            "gamma": "call 1f; hlt; 1: syscall" + NEXT_PAGE,
            "spin": "1: jz 1b; jmp rax",
            "caller": "call rax; syscall"},
    "two": {"delta": "inc rax; call 1f; hlt; 1: nop; nop; syscall" + NEXT_PAGE,
            "epsilon": "inc rax; inc rax; jmp 1f; hlt; 1: syscall" + NEXT_PAGE,
            "zeta": "syscall" + NEXT_PAGE},
}
INSTRUCTIONS = {"alpha": 3, "beta": 4, "gamma": 2, "delta": 5, "epsilon": 4, "zeta": 1}
BASE, OTHER_BASE, PAGE = 0x7F0000000000, 0x7F0000800000, 0x1000
MAIN, THREAD, CHILD = Task(100, 100), Task(100, 101), Task(200, 200)
CLOCK_2400_MHZ = {"shift": 31, "mult": 894784853, "max_nonturbo_ratio": 24}
US = 1000

VISIT = re.compile(r"(.*) (\d+)/(\d+) (?:\[\d+\] )?tr end syscall \w+ (\w+)\+")


@pytest.fixture(scope="module")
def sysroot(tmp_path_factory):
    return tmp_path_factory.mktemp("sysroot")


@pytest.fixture(scope="module")
def libraries(sysroot):
    return {name: shared_library(sysroot / "lib" / f"{name}.so", functions)
            for name, functions in LIBRARIES.items()}


@pytest.fixture(scope="module")
def offsets(libraries):
    return libraries["one"].labels() | libraries["two"].labels()


class Recording(PerfData):
    """A recording in the making, and the two decoders' views of it."""

    def __init__(self, auxtrace, folder, sysroot, offsets, **options):
        super().__init__(**options)
        self.auxtrace, self.folder, self.sysroot, self.offsets = auxtrace, folder, sysroot, offsets
        self.timed = self.config & perfdata.TSC
        self.started = set()

    def load(self, time, task, library, base=BASE, pages=range(1, 5), **options):
        self.mmap(time, task, f"/lib/{library}.so", base + pages.start * PAGE, len(pages) * PAGE,
                  pages.start * PAGE, **options)

    def launch(self, time, task, name, library="one", base=BASE, cpu=0):
        """A process comes onto the CPU, and calls exec."""
        self.switch(time, cpu, None, task)
        self.itrace_start(time + 1, task, cpu)
        self.execute(time + 2, task, name, library, base)

    def execute(self, time, task, name, library, base=BASE):
        self.comm(time, task, name, is_exec=True)
        self.load(time + 1, task, library, base)

    def packets(self, text, base=BASE):
        return encode(text, {name: base + offset for name, offset in self.offsets.items()})

    def visit(self, time, task, function, base=BASE, cpu=0):
        """The task leaves the kernel, runs the function, and ends it with a system call.

        Only a queue's first visit has a PSB, so the rest change hands inside a segment.
        """
        queue = cpu if self.cpus else task
        tsc = f"tsc {time}" if self.timed else ""
        start = tsc if queue in self.started else f"psb; {tsc}; psbend; mode.exec 64"
        self.started.add(queue)
        self.trace(time + 500, task, self.packets(f"{start}; tip.pge {function}; tip.pgd -", base),
                   cpu=cpu)

    def options(self):
        symfs = ["--symfs", self.sysroot] if self.sysroot else []
        return ["-i", self.write(self.folder / "perf.data"), *symfs]

    def ours(self, *options):
        return script_lines(self.auxtrace("script", *self.options(), *options).stdout)

    def perfs(self, *options):
        return script_lines(perf_script(self.auxtrace.home, *self.options(), *options))

    def stats(self, *options):
        return json.loads(self.auxtrace("stats", "--json", *self.options(), *options).stdout)

    def script(self, *options, like_perf=True):
        fields = "comm,pid,tid,flags,ip,addr,sym,symoff,dso" + (",cpu" if self.cpus else "")
        options = ["--itrace=be", "-F", fields, *options]
        expected = self.perfs(*options) if like_perf else None
        lines = self.ours(*options)
        if like_perf:
            assert_same(lines, expected)
        return lines

    def visits(self, *options, like_perf=True):
        """(comm, task, function) for each visit that `script` shows."""
        found = map(VISIT.match, self.script(*options, like_perf=like_perf))
        return [(m[1], Task(int(m[2]), int(m[3])), m[4]) for m in found if m]

    def threads(self, *options):
        """(comm, task, instructions) for each thread in `stats`, which must have no gaps."""
        stats = self.stats(*options)
        assert stats["gaps"] == []
        assert stats["instructions"] == sum(thread["instructions"] for thread in stats["threads"])
        return sorted((thread["comm"], Task(thread["pid"], thread["tid"]), thread["instructions"])
                      for thread in stats["threads"] if thread["instructions"])

    def expect(self, visits, *options, like_perf=True):
        """For recordings in which no thread changes its name."""
        assert self.visits(*options, like_perf=like_perf) == visits
        totals = defaultdict(int)
        for comm, task, function in visits:
            totals[comm, task] += INSTRUCTIONS[function]
        assert self.threads(*options) == sorted((*key, total) for key, total in totals.items())

    def times(self):
        """Ours and perf's, in nanoseconds, for the same branches."""
        options = ["--itrace=be", "--ns", "-F", "time,flags,ip,addr"]
        perfs, ours = ([line.partition(": ") for line in decode(*options)]
                       for decode in (self.perfs, self.ours))
        assert_same([rest for _, _, rest in ours], [rest for _, _, rest in perfs])
        return [[int(time.replace(".", "")) for time, _, _ in rows] for rows in (ours, perfs)]


@pytest.fixture
def record(auxtrace, tmp_path, sysroot, offsets):
    return lambda **options: Recording(auxtrace, tmp_path, sysroot, offsets, **options)


# Threads and processes


def test_child_gets_a_copy_of_the_address_space(record):
    r = record()
    r.launch(10 * US, MAIN, "parent")
    r.fork(20 * US, MAIN, CHILD)
    r.load(30 * US, MAIN, "two")
    r.visit(40 * US, MAIN, "delta")
    r.switch(50 * US, 0, MAIN, CHILD)
    r.visit(60 * US, CHILD, "alpha")
    r.load(70 * US, CHILD, "one", BASE - PAGE)
    r.visit(80 * US, CHILD, "beta", BASE - PAGE)
    r.switch(90 * US, 0, CHILD, MAIN)
    r.visit(100 * US, MAIN, "delta")
    r.expect([("parent", MAIN, "delta"), ("parent", CHILD, "alpha"), ("parent", CHILD, "beta"),
              ("parent", MAIN, "delta")])


def test_threads_share_an_address_space(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.fork(20 * US, MAIN, THREAD)
    r.comm(21 * US, THREAD, "worker")
    r.switch(30 * US, 0, MAIN, THREAD)
    r.visit(40 * US, THREAD, "alpha")
    r.load(50 * US, THREAD, "two")
    r.switch(60 * US, 0, THREAD, MAIN)
    r.visit(70 * US, MAIN, "delta")
    r.expect([("worker", THREAD, "alpha"), ("main", MAIN, "delta")])


def test_thread_outlives_its_leader(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.fork(20 * US, MAIN, THREAD)
    r.exit(30 * US, MAIN)
    r.switch(40 * US, 0, None, THREAD)
    r.visit(50 * US, THREAD, "beta")
    r.expect([("main", THREAD, "beta")])


def test_exec_changes_the_name_and_the_code(record):
    r = record()
    r.launch(10 * US, MAIN, "shell")
    r.visit(20 * US, MAIN, "alpha")
    r.execute(30 * US, MAIN, "program", "two")
    r.visit(40 * US, MAIN, "delta")
    assert r.visits() == [("shell", MAIN, "alpha"), ("program", MAIN, "delta")]
    assert r.threads() == [("program", MAIN, 3 + 5)]


def test_exec_drops_the_old_mappings(record):
    """perf keeps them, and so decodes against code that is gone."""
    r = record()
    r.launch(10 * US, MAIN, "shell")
    r.execute(20 * US, MAIN, "program", "two", OTHER_BASE)
    r.visit(30 * US, MAIN, "alpha")
    r.visit(40 * US, MAIN, "delta", OTHER_BASE)
    stats = r.stats()
    assert [(gap["cause"], gap["tid"]) for gap in stats["gaps"]] == [("missing code", MAIN.tid)]
    assert stats["instructions"] == INSTRUCTIONS["delta"]


def test_new_name_keeps_the_mappings(record):
    r = record()
    r.launch(10 * US, MAIN, "before")
    r.visit(20 * US, MAIN, "alpha")
    r.comm(30 * US, MAIN, "after")
    r.visit(40 * US, MAIN, "beta")
    assert r.visits() == [("before", MAIN, "alpha"), ("after", MAIN, "beta")]
    assert r.threads() == [("after", MAIN, 3 + 4)]


def test_reused_tid_is_a_new_thread(record):
    r = record()
    r.launch(10 * US, MAIN, "parent")
    r.fork(20 * US, MAIN, CHILD)
    r.switch(30 * US, 0, MAIN, CHILD)
    r.execute(40 * US, CHILD, "first", "two")
    r.visit(50 * US, CHILD, "delta")
    r.exit(60 * US, CHILD)
    r.switch(70 * US, 0, None, MAIN)
    r.fork(80 * US, MAIN, CHILD)
    r.switch(90 * US, 0, MAIN, CHILD)
    r.visit(100 * US, CHILD, "alpha")
    r.expect([("first", CHILD, "delta"), ("parent", CHILD, "alpha")])


# Queues


def two_processes_on_three_cpus(r):
    """Each has its own code at one address. They swap CPUs, and then one moves to a third."""
    r.launch(10 * US, MAIN, "left", "one", cpu=0)
    r.launch(11 * US, CHILD, "right", "two", cpu=1)
    r.visit(20 * US, MAIN, "alpha", cpu=0)
    r.visit(30 * US, CHILD, "delta", cpu=1)
    r.switch(40 * US, 1, CHILD, None)
    r.switch(41 * US, 0, MAIN, CHILD)
    r.switch(42 * US, 1, None, MAIN)
    r.visit(50 * US, MAIN, "beta", cpu=1)
    r.visit(60 * US, CHILD, "epsilon", cpu=0)
    r.switch(70 * US, 1, MAIN, None)
    r.switch(71 * US, 2, None, MAIN)
    r.itrace_start(72 * US, MAIN, 2)
    r.visit(80 * US, MAIN, "gamma", cpu=2)
    return [("left", MAIN, "alpha"), ("right", CHILD, "delta"), ("left", MAIN, "beta"),
            ("right", CHILD, "epsilon"), ("left", MAIN, "gamma")]


@pytest.mark.parametrize("switches", [Switches.PER_TASK, Switches.CPU_WIDE])
def test_context_switches(record, switches):
    r = record(cpus=3, switches=switches)
    r.expect(two_processes_on_three_cpus(r))


def test_sideband_is_sorted_by_time(record):
    """perf drains one CPU's records after another's, so the file can have a cause last."""
    r = record(cpus=2)
    r.launch(10 * US, MAIN, "main")
    r.switch(40 * US, 1, None, CHILD)
    r.visit(50 * US, CHILD, "delta", cpu=1)
    r.finish_round()
    r.fork(30 * US, MAIN, CHILD)
    r.load(20 * US, MAIN, "two")
    r.finish_round()
    r.expect([("main", CHILD, "delta")])


def test_queue_for_each_thread_with_a_clock(record):
    r = record(cpus=0)
    r.launch(10 * US, MAIN, "main")
    r.fork(11 * US, MAIN, THREAD)
    r.visit(20 * US, THREAD, "beta")
    r.visit(30 * US, MAIN, "alpha")
    r.load(40 * US, MAIN, "two")
    r.visit(50 * US, THREAD, "delta")
    r.expect([("main", THREAD, "beta"), ("main", MAIN, "alpha"), ("main", THREAD, "delta")])


def test_queue_for_each_thread_with_no_clock(record):
    r = record(cpus=0, config=0)
    r.launch(0, MAIN, "left", "one")
    r.launch(0, CHILD, "right", "two")
    r.visit(0, MAIN, "alpha")
    r.visit(0, CHILD, "delta")
    r.visit(0, MAIN, "beta")
    r.exit(0, MAIN)
    r.exit(0, CHILD)
    r.expect([("left", MAIN, "alpha"), ("left", MAIN, "beta"), ("right", CHILD, "delta")])


@pytest.mark.threaded
def test_output_is_in_time_order_across_cpus(record):
    random = Random(1)
    r = record(cpus=4)
    tasks = [Task(100 + cpu, 100 + cpu) for cpu in range(4)]
    for cpu, task in enumerate(tasks):
        r.launch(10 * US, task, f"task{cpu}", cpu=cpu)
    visits = []
    for time in range(20 * US, 2000 * US, US):
        cpu, function = random.randrange(4), random.choice(["alpha", "beta", "gamma"])
        if random.random() < 0.1:
            r.started.discard(cpu)
        r.visit(time, tasks[cpu], function, cpu=cpu)
        visits.append((f"task{cpu}", tasks[cpu], function))
    r.expect(visits)
    ours, _ = r.times()
    assert ours == sorted(ours)
    assert r.script("-j1", like_perf=False) == r.script("-j7", like_perf=False)


SPLIT_STREAM = """
    psb; tsc 20000; psbend; mode.exec 64
    tip.pge spin; tnt.long tttttttttt; tsc 21000
    psb; tsc 22000; mode.exec 64; fup spin; psbend
    tnt ttn; tip alpha/64; tip.pgd -
"""


def in_two_at_each_byte(stream):
    return [[stream[:cut], stream[cut:]] for cut in range(1, len(stream))]


def in_pieces_of_each_size(stream):
    return [[stream[at:at + size] for at in range(0, len(stream), size)] for size in range(1, 25)]


@pytest.mark.parametrize("split", [in_two_at_each_byte, in_pieces_of_each_size])
def test_packets_straddle_buffers(record, split):
    """Each thread has the stream cut another way.

    A buffer's padding is not trace, as the next buffer's offset shows. perf joins no packets on a
    64-bit host, so it gets the stream whole.
    """
    def recording(pieces_of_each_thread):
        r = record(cpus=0)
        for tid, pieces in enumerate(pieces_of_each_thread, 100):
            r.launch(10 * US, Task(tid, tid), "split")
            for i, piece in enumerate(pieces):
                r.trace(30 * US + i, Task(tid, tid), piece)
        return r

    stream = record().packets(SPLIT_STREAM)
    expected = recording([[stream]]).perfs("--itrace=be", "-F", "flags,ip,addr")
    assert len(expected) == 16

    r = recording(split(stream))
    tids = range(100, 100 + len(split(stream)))
    lines = r.ours("--itrace=be", "-F", "tid,flags,ip,addr")
    assert_same(sorted(lines, key=lambda line: line.split()[0]),
                [f"{tid} {line}" for tid in tids for line in expected])
    assert r.threads() == [("split", Task(tid, tid), 17) for tid in tids]


def test_truncated_aux_record_is_lost_data(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.trace(21 * US, MAIN, r.packets("psb; tsc 20000; psbend; mode.exec 64; tip.pge spin; tnt tt"),
            truncated=True)
    r.visit(30 * US, MAIN, "alpha")
    assert r.script()[3] == "error 8"
    stats = r.stats()
    assert [(gap["cause"], gap["tid"], gap["cpu"]) for gap in stats["gaps"]] == [
        ("lost data", MAIN.tid, 0)]
    assert 20 * US <= stats["gaps"][0]["time_ns"] <= 21 * US
    assert stats["instructions"] == 2 + INSTRUCTIONS["alpha"]

    strict = r.auxtrace("stats", "--strict", *r.options(), check=False)
    assert strict.returncode == 3
    assert "lost" in strict.stderr.lower()


def test_flow_is_not_joined_across_lost_data(record):
    """The next PSB+ names a place that the walk could reach, but nothing says that it did."""
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.trace(21 * US, MAIN, r.packets("psb; tsc 20000; psbend; mode.exec 64; tip.pge alpha"),
            truncated=True)
    r.trace(31 * US, MAIN,
            r.packets("psb; tsc 30000; mode.exec 64; fup alpha+4; psbend; tip.pgd -"))
    stats = r.stats()
    assert [gap["cause"] for gap in stats["gaps"]] == ["lost data"]
    assert stats["instructions"] == 1


# Address spaces and binaries


def test_library_replaced_at_the_same_address(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.visit(20 * US, MAIN, "alpha")
    r.load(30 * US, MAIN, "two")
    r.visit(40 * US, MAIN, "delta")
    r.load(50 * US, MAIN, "one")
    r.visit(60 * US, MAIN, "alpha")
    r.expect([("main", MAIN, function) for function in ("alpha", "delta", "alpha")])


def test_mapping_partly_overlaid(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.visit(20 * US, MAIN, "beta")
    r.load(30 * US, MAIN, "two", pages=range(2, 3))
    r.visit(40 * US, MAIN, "alpha")
    r.visit(50 * US, MAIN, "epsilon")
    r.visit(60 * US, MAIN, "gamma")
    r.expect([("main", MAIN, function) for function in ("beta", "alpha", "epsilon", "gamma")])


def test_one_library_at_two_addresses(record):
    r = record()
    r.launch(10 * US, MAIN, "left")
    r.visit(20 * US, MAIN, "gamma")
    r.switch(30 * US, 0, MAIN, CHILD)
    r.execute(31 * US, CHILD, "right", "one", OTHER_BASE)
    r.visit(40 * US, CHILD, "gamma", OTHER_BASE)
    r.load(50 * US, CHILD, "one")
    r.visit(60 * US, CHILD, "gamma")
    r.expect([("left", MAIN, "gamma"), ("right", CHILD, "gamma"), ("right", CHILD, "gamma")])


def test_direct_jump_follows_the_mappings_of_its_process(record, sysroot):
    """Both run one file's first page, and jump to its second, which one of them has replaced."""
    shared_library(sysroot / "lib" / "hop.so", {"hop": "jmp land" + NEXT_PAGE, "land": "syscall"})
    r = record()
    r.launch(10 * US, MAIN, "plain", "hop")
    r.visit(20 * US, MAIN, "alpha")
    r.switch(30 * US, 0, MAIN, CHILD)
    r.execute(31 * US, CHILD, "patched", "hop")
    r.load(32 * US, CHILD, "two", pages=range(2, 3))
    r.visit(40 * US, CHILD, "alpha")
    assert r.visits() == [("plain", MAIN, "land"), ("patched", CHILD, "epsilon")]
    assert r.threads() == [("patched", CHILD, 1 + 4), ("plain", MAIN, 1 + 1)]


@pytest.mark.parametrize("where", ["header", "mmap"])
def test_wrong_build_id_is_never_decoded(record, libraries, where):
    r = record()
    r.launch(10 * US, MAIN, "main", "two", OTHER_BASE)
    r.build_id("/lib/two.so", libraries["two"].build_id())
    if where == "header":
        r.build_id("/lib/one.so", bytes(range(20)))
    r.load(11 * US, MAIN, "one", build_id=bytes(range(20)) if where == "mmap" else b"")
    r.visit(20 * US, MAIN, "alpha")
    r.visit(30 * US, MAIN, "delta", OTHER_BASE)

    assert r.visits(like_perf=False) == [("main", MAIN, "delta")]
    stats = r.stats()
    assert [gap["cause"] for gap in stats["gaps"]] == ["wrong binary"]
    assert stats["instructions"] == INSTRUCTIONS["delta"]
    assert "/lib/one.so" in r.auxtrace("stats", *r.options()).stderr


def test_cache_has_the_build_that_was_recorded(record, libraries):
    """The file at the recorded path has since been replaced."""
    r = record()
    add_to_cache(r.auxtrace.home, str(libraries["one"].path), libraries["two"])
    r.build_id(libraries["one"].path, libraries["two"].build_id())
    r.comm(10 * US, MAIN, "main", is_exec=True)
    r.mmap(11 * US, MAIN, libraries["one"].path, BASE + PAGE, PAGE, PAGE)
    r.itrace_start(12 * US, MAIN)
    r.visit(20 * US, MAIN, "delta")
    r.sysroot = None
    r.expect([("main", MAIN, "delta")])


def test_missing_binary_is_named(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.load(11 * US, MAIN, "absent", OTHER_BASE)
    r.visit(20 * US, MAIN, "alpha", OTHER_BASE)
    r.visit(30 * US, MAIN, "beta")
    assert r.visits() == [("main", MAIN, "beta")]
    assert [gap["cause"] for gap in r.stats()["gaps"]] == ["missing code"]
    assert "/lib/absent.so" in r.auxtrace("stats", *r.options()).stderr


def test_flow_through_this_kernels_vdso(record, libraries, offsets, tmp_path):
    r = record(cpus=0, config=0)
    r.sysroot = None
    vdso = dump_vdso(tmp_path / "vdso")
    add_to_cache(r.auxtrace.home, "[vdso]", vdso)
    r.build_id("[vdso]", vdso.build_id())
    r.comm(0, MAIN, "main", is_exec=True)
    r.mmap(0, MAIN, libraries["one"].path, BASE + PAGE, 4 * PAGE, PAGE)
    r.mmap(0, MAIN, "[vdso]", OTHER_BASE, vdso.path.stat().st_size)

    call = BASE + offsets["caller"]
    back = call + 2
    steps = path_through(vdso, "__vdso_clock_gettime", OTHER_BASE, back)
    assert len(steps) > 20
    tracer = Tracer(Options(), seed=0)
    tracer.start(call)
    tracer.execute([Step(call, steps[0].ip, "call", "tip", back), *steps])
    tracer.stop(back)
    r.trace(0, MAIN, bytes(tracer.packets.data))

    assert_same(r.perfs("--itrace=be", "-F", "flags,ip,addr"), tracer.flow.branch_lines())
    assert_script(r.auxtrace, r.options(), tracer.flow)
    assert re.search(r"=> \w+ \w*clock_gettime\+0x0 \(\[vdso\]\)$", r.script(like_perf=False)[1])


# Time


@pytest.mark.parametrize("visits_per_buffer", [1, 4, 6])
@pytest.mark.parametrize("start", ["psb; tsc {}; psbend; mode.exec 64", "tsc {}"])
def test_tsc_crosses_2_to_the_56(record, start, visits_per_buffer):
    """The packet has 56 bits. The rest come from the buffer's reference, which is later."""
    clock = Clock(**CLOCK_2400_MHZ)
    ticks = [2**56 + step * 100_000 for step in (-5, -3, -1, 1, 3, 5)]
    r = record(clock=clock)
    r.launch(clock.ns(ticks[0] - 100_000), MAIN, "main")
    r.load(clock.ns(ticks[3] + 100_000), MAIN, "two")
    stream = r.packets(f"psb; tsc {ticks[0] - 1000}; psbend; mode.exec 64")
    for count, tsc in enumerate(ticks, 1):
        stream += r.packets(f"{start.format(tsc)}; tip.pge alpha; tsc {tsc + 1000}; tip.pgd -")
        if count % visits_per_buffer == 0 or count == len(ticks):
            r.trace(clock.ns(tsc + 2000), MAIN, stream, reference=tsc + 3000)
            stream = b""

    r.expect([("main", MAIN, "alpha")] * 4 + [("main", MAIN, "delta")] * 2)
    ours, perfs = r.times()
    assert ours[2::3] == perfs[2::3] == [clock.ns(tsc + 1000) for tsc in ticks]


def timed_spin(spin, start, tsc_per_ctc, mtc_period, with_cyc):
    """Packets for a loop on a core that changes speed, with a PSB+ now and then."""
    random, packets = Random(0), Packets()
    now, ratio, cycles = Fraction(start), 24, Fraction(0)
    mtc_ticks = tsc_per_ctc * 2**mtc_period

    def cyc():
        nonlocal cycles
        if with_cyc and cycles >= 1:
            packets.cyc(int(cycles))
            cycles %= 1

    def run_until(time):
        nonlocal now, cycles
        cycles += (time - now) * ratio / CLOCK_2400_MHZ["max_nonturbo_ratio"]
        now = time

    for step in range(3000):
        if step % 400 == 0:
            packets.psb()
            cyc()
            packets.tsc(int(now))
            packets.tma(now // tsc_per_ctc, int(now % tsc_per_ctc))
            packets.cbr(ratio)
            packets.mode_exec(64)
            packets.fup(spin)
            packets.psbend()
        if step % 700 == 350:
            ratio = random.choice([8, 17, 31, 40])
            cyc()
            packets.cbr(ratio)
        end = now + random.randint(5, 400)
        while (edge := (now // mtc_ticks + 1) * mtc_ticks) <= end:
            run_until(edge)
            cyc()
            packets.mtc(int(edge / mtc_ticks))
        run_until(end)
        cyc()
        if step % 2:
            packets.tip(spin, 16)
        else:
            packets.tnt(random.choice(["n", "tn", "tttn"]))
    return bytes(packets.data), int(now)


@pytest.mark.parametrize("with_cyc", [False, True], ids=["mtc", "cyc"])
@pytest.mark.parametrize("tsc_per_ctc, mtc_period", [((100, 1), 3), ((250, 4), 0), ((100, 1), 9)])
def test_times_are_perfs(record, offsets, tsc_per_ctc, mtc_period, with_cyc):
    clock = Clock(**CLOCK_2400_MHZ, zero=12345, tsc_per_ctc=tsc_per_ctc)
    config = (perfdata.TSC | perfdata.MTC | mtc_period << perfdata.MTC_PERIOD_SHIFT
              | with_cyc * perfdata.CYC)
    start = 10**13 + 77
    stream, end = timed_spin(BASE + offsets["spin"], start, Fraction(*tsc_per_ctc), mtc_period,
                             with_cyc)
    r = record(clock=clock, config=config)
    r.launch(clock.ns(start) - US, MAIN, "main")
    r.trace(clock.ns(end) + US, MAIN, stream, reference=end + 5000)

    ours, perfs = r.times()
    assert len(ours) > 3000
    assert ours == sorted(ours)
    errors = sorted(abs(a - b) for a, b in zip(ours, perfs))
    assert errors[-1] <= Fraction(*tsc_per_ctc) * 2**mtc_period / 2.4 + 1
    if with_cyc:
        assert errors[len(errors) * 99 // 100] <= 20


# Filters


@pytest.mark.parametrize("options, kept", [
    (["--pid", "100"], [0, 2, 4]),
    (["--pid", "100,200"], [0, 1, 2, 3, 4]),
    (["--tid", "200"], [1, 3]),
    (["--cpu", "1"], [1, 2]),
    (["--cpu", "0,2"], [0, 3, 4]),
    (["--cpu", "1-2"], [1, 2, 4]),
    (["--comms", "right"], [1, 3]),
    (["--comms", "left,other"], [0, 2, 4]),
    (["--time", "0.000025,0.000065"], [1, 2, 3]),
    (["--time", "0.000055,"], [3, 4]),
    (["--time", ",0.000025"], [0]),
    (["--pid", "100", "--cpu", "1"], [2]),
], ids=lambda value: " ".join(map(str, value)))
def test_filters(record, options, kept):
    r = record(cpus=3)
    visits = two_processes_on_three_cpus(r)
    r.expect([visits[index] for index in kept], *options)


def test_pid_takes_in_every_thread_and_tid_only_one(record):
    r = record()
    r.launch(10 * US, MAIN, "main")
    r.fork(11 * US, MAIN, THREAD)
    r.visit(20 * US, MAIN, "alpha")
    r.switch(30 * US, 0, MAIN, THREAD)
    r.visit(40 * US, THREAD, "beta")
    r.expect([("main", MAIN, "alpha"), ("main", THREAD, "beta")], "--pid", "100")
    r.expect([("main", MAIN, "alpha")], "--tid", "100")


def test_comms_filter_follows_a_change_of_name(record):
    r = record()
    r.launch(10 * US, MAIN, "before")
    r.visit(20 * US, MAIN, "alpha")
    r.comm(30 * US, MAIN, "after")
    r.visit(40 * US, MAIN, "beta")
    assert r.visits("--comms", "before") == [("before", MAIN, "alpha")]
    assert r.visits("--comms", "after") == [("after", MAIN, "beta")]


# Names


@pytest.mark.parametrize("name", [b"\x1b[2J\x07", b"two\nlines\r", b'"quote\\', b"\xff\xc3(\x9b",
                                  b"%s%n%999d", "naïve".encode()])
def test_names_stay_text(record, libraries, tmp_path, name):
    """A process picks its own name and those of its files. They must not steer a terminal."""
    r = record()
    r.sysroot = tmp_path
    (tmp_path / os.fsdecode(name)).write_bytes(libraries["one"].path.read_bytes())
    r.comm(10 * US, MAIN, name, is_exec=True)
    r.mmap(11 * US, MAIN, b"/" + name, BASE + PAGE, PAGE, PAGE)
    r.mmap(12 * US, MAIN, b"/absent/" + name, OTHER_BASE + PAGE, PAGE, PAGE)
    r.itrace_start(13 * US, MAIN)
    r.visit(20 * US, MAIN, "alpha")
    r.visit(30 * US, MAIN, "alpha", OTHER_BASE)

    def text_of(*command):
        with open(tmp_path / "output", "wb") as output:
            stderr = r.auxtrace(*command, *r.options(), stdout=output).stderr
        stdout = (tmp_path / "output").read_bytes().decode()
        assert (stdout + stderr).replace("\n", "").replace("\t", "").isprintable()
        return stdout

    for command in "info", "dump", "stats":
        assert text_of(command)
    assert len(text_of("script", "--itrace=b", "-F", "comm,ip,sym,dso").splitlines()) == 3 + 1
    thread, = json.loads(text_of("stats", "--json"))["threads"]
    assert thread["instructions"] == INSTRUCTIONS["alpha"]
    if name.decode(errors="replace").isprintable() and b"\xff" not in name:
        assert thread["comm"] == name.decode()
