"""`script` against the real `perf script`, thread by thread.

The contract allows these differences and no others: spacing; times within one MTC period, and with
CYC 99% within 20 ns; the choice among aliases; PLT names; and a symbol where perf has none.
Where perf is wrong, its line is corrected first.
"""

import subprocess
from collections import defaultdict, deque
from functools import cache
from itertools import zip_longest

import pytest

from support.flow import assert_same

ALL_FIELDS = "comm,pid,tid,cpu,time,period,event,flags,ip,addr,sym,symoff,dso,insn,insnlen"
# The modelled traces have an MTC every 8 crystal ticks, each of 100 cycles at 2.4 GHz: 333.3 ns,
# which is 333 or 334 between times in whole nanoseconds.
MTC_PERIOD_NS = 334
CYC_NS = 20


@cache
def symbol_values(binary):
    """The addresses of each dynamic symbol, by binutils. The corpus's binaries are stripped."""
    listing = subprocess.run(["nm", "--dynamic", "--defined-only", binary],
                             capture_output=True, check=True).stdout
    values = defaultdict(set)
    for value, _, name in map(bytes.split, listing.splitlines()):
        values[name.partition(b"@")[0]].add(value)
    return values


def without_stale_instructions(perfs_lines):
    """No instruction starts a trace, but there perf repeats the one that it last decoded."""
    for line in perfs_lines:
        yield line.partition(b" ilen: ")[0] + b" ilen: 0" if b" tr strt " in line else line


class Comparison:
    """Pairs each thread's lines as they come, so it holds only those that one side is ahead by."""

    def __init__(self, sysroot, fields):
        self.sysroot = sysroot
        self.tid_column = int("comm" in fields)
        self.time_column = self.tid_column + 1 + ("cpu" in fields)
        self.last_time = defaultdict(int)
        self.lines = self.beyond_cyc = 0

    def run(self, our_lines, perfs_lines):
        waiting = defaultdict(lambda: (deque(), deque()))
        for lines in zip_longest(our_lines, perfs_lines):
            for side, line in enumerate(lines):
                if line:
                    words = line.split()
                    ours, perfs = queues = waiting[words[self.tid_column]]
                    queues[side].append(words)
                    if ours and perfs:
                        self.pair(ours.popleft(), perfs.popleft())
        for ours, perfs in waiting.values():
            if ours or perfs:
                self.fail(f"we have {len(ours)} lines left over and perf has {len(perfs)}",
                          ours[0] if ours else [], perfs[0] if perfs else [])

    def pair(self, ours, perfs):
        self.lines += 1
        time = int(ours[self.time_column][:-1].replace(b".", b""))
        tid = ours[self.tid_column]
        if time < self.last_time[tid]:
            self.fail(f"time goes back from {self.last_time[tid]} ns", ours, perfs)
        self.last_time[tid] = time
        if ours == perfs:
            return

        if len(ours) != len(perfs):
            self.fail("the columns differ", ours, perfs)
        for column, (our_word, perfs_word) in enumerate(zip(ours, perfs)):
            if our_word == perfs_word or column == self.time_column:
                continue
            dso = perfs[column + 1] if column + 1 < len(perfs) else b""
            if not (dso.startswith(b"(/") and self.may_differ(our_word, perfs_word, dso)):
                self.fail(f"{our_word.decode()} is not {perfs_word.decode()}", ours, perfs)

        error = abs(time - int(perfs[self.time_column][:-1].replace(b".", b"")))
        self.beyond_cyc += error > CYC_NS
        if error > MTC_PERIOD_NS:
            self.fail(f"the times are {error} ns apart", ours, perfs)

    def may_differ(self, our_symbol, perfs_symbol, dso):
        if perfs_symbol == b"[unknown]" or b"@plt+" in perfs_symbol:
            return True
        our_name, _, our_offset = our_symbol.rpartition(b"+")
        perfs_name, _, perfs_offset = perfs_symbol.rpartition(b"+")
        values = symbol_values(self.sysroot / dso[2:-1].decode())
        return our_offset == perfs_offset and values[our_name] & values[perfs_name]

    def fail(self, cause, ours, perfs):
        pytest.fail(f"at line {self.lines}, {cause}\n"
                    f"ours: {b' '.join(ours).decode()}\nperf: {b' '.join(perfs).decode()}",
                    pytrace=False)


@pytest.fixture
def compare(auxtrace, perf, corpus, model):
    def run(trace, itrace, fields):
        options = ("script", *model(trace), f"--itrace={itrace}", "--ns", "-F", fields)
        comparison = Comparison(corpus / "pt-model/sysroot", fields.split(","))
        # -f: perf refuses a file that another user unpacked.
        with auxtrace.stream(*options) as ours, perf.stream(*options, "-f") as perfs:
            comparison.run(ours, without_stale_instructions(perfs) if "insn" in fields else perfs)
        return comparison
    return run


@pytest.mark.parametrize("itrace, lines", [
    ("b", 154_012),
    ("cr", 47_707),
    pytest.param("i1i", 1_326_888, marks=pytest.mark.slow),
    ("i1000i", 1_326),
    ("i10us", 54),
    ("i5000t", 249),
])
def test_one_thread_with_every_field(compare, itrace, lines):
    assert compare("ls", itrace, ALL_FIELDS).lines == lines


@pytest.mark.slow
def test_branches_of_threads_that_move_between_cpus(compare):
    comparison = compare("mix", "b", "pid,tid,cpu,time,flags,ip,addr")
    assert comparison.lines == 17_651_307
    assert comparison.beyond_cyc <= comparison.lines // 100


@pytest.mark.parametrize("itrace", ["ci100ns", "cr", pytest.param("b", marks=pytest.mark.slow),
                                    pytest.param("ri50i", marks=pytest.mark.slow)])
def test_the_fast_walk_equals_the_plain_one(auxtrace, model, itrace):
    """Counting cycles needs every packet, so the field `ipc` makes the plain walk do it all."""
    def lines(fields):
        run = auxtrace("script", *model("mix"), f"--itrace={itrace}", "--ns",
                       "--time", ",10000.002", "-F", fields)
        return [line.partition(" \t IPC")[0] for line in run.stdout.splitlines()]

    fast = lines("tid,time,period,flags,ip,addr")
    assert len(fast) > (20_000 if itrace == "cr" else 100_000)
    assert_same(fast, lines("tid,time,period,flags,ip,addr,ipc"))
