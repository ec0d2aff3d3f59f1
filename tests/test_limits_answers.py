"""Reports and exports of traces that are very deep, wide or oddly named, with little to run on."""

import gzip
import json
import os

import pytest

from support.binary import shared_library
from support.containers import USER, Branch, Container, Kind, name as padded
from support.packets import encode
from support.perfdata import Task
from support.profiles import folded, report
from support.sampled import BRANCHES
from support.workload import BASE, LIBRARY, PAGE, TASK, Recording

pytestmark = pytest.mark.slow

SYNC = "psb; tsc 5000; mode.exec 64; psbend"
RECURSION = {"main": "call f; syscall", "f": "jz 1f; call f; nop; 1: ret"}
DEPTH, THREADS = 240_000, 5000


class Traces:
    """Spelled-out packets, over a library of a test's own functions."""

    def __init__(self, folder, functions):
        self.folder = folder
        self.labels = shared_library(folder / LIBRARY[1:], functions).labels(BASE)
        self.recording = Recording()
        self.recording.comm(1000, TASK, "work", is_exec=True)
        self.recording.mmap(1001, TASK, LIBRARY, BASE + PAGE, 256 * PAGE, PAGE)

    def packets(self, text):
        return encode(text, self.labels)

    def write(self):
        return "-i", self.recording.write(self.folder / "perf.data"), "--symfs", self.folder

    def run(self, *parts):
        """The options that read a trace of TASK. Each part is text, or packets."""
        self.recording.switch(2000, 0, None, TASK)
        self.recording.trace(10**6, TASK, b"".join(
            self.packets(part) if isinstance(part, str) else part for part in (SYNC, *parts)),
            reference=10**10)
        return self.write()


def descent(traces, depth):
    return traces.packets("tip.pge main") + traces.packets("tnt nnnnnn") * (depth // 6)


def export(capped, kind, *options):
    return capped("export", "--format", kind, "-o", "-", *options)


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    """f calls itself DEPTH times, and all of those return."""
    traces = Traces(tmp_path_factory.mktemp("deep"), RECURSION)
    return traces.run(descent(traces, DEPTH), "tnt t", traces.packets("tip f+7") * DEPTH,
                      "tip main+5; tip.pgd -")


@pytest.fixture
def shallow(capped):
    """It has under two bytes of C stack for each frame of `deep`."""
    return lambda *args: capped.func(f"--stack={400 << 10}", *capped.args, *args)


def test_a_deep_stack_is_profiled(shallow, deep):
    [row] = report(shallow, *deep, "f")["rows"]
    assert (row["calls"], row["total_instructions"]) == (DEPTH + 1, 4 * DEPTH + 2)


@pytest.mark.parametrize("kind, remark", [
    ("folded", "frame 2000 and the innermost, in 238,002 stacks"),
    ("pprof", "frame 2000 and the innermost, in 238,002 stacks"),
    ("html", "frame 2000 and the innermost, in 238,002 stacks"),
    ("perfetto", "folds 239,502 of 240,003 calls and pauses that lie more than 500 deep")])
def test_a_deep_stack_is_exported(shallow, deep, kind, remark):
    assert remark in export(shallow, kind, *deep).stderr


def test_each_call_of_a_deep_stack_is_the_longest_so_far(shallow, deep):
    calls = json.loads(shallow("calls", "f", "--instructions", "--top", 10000, "--json",
                               *deep).stdout)
    assert (calls["count"], calls["exact"]) == (DEPTH + 1, False)
    assert [call["latency"] for call in calls["slowest"]] == [
        4 * depth + 2 for depth in range(DEPTH, DEPTH - 10000, -1)]
    assert 0.999 <= calls["median"] / (2 * DEPTH + 2) <= 1
    assert calls["why"]["cause"] == "path"


def test_the_outer_frames_of_a_deep_stack_are_counted(shallow, tmp_path):
    traces = Traces(tmp_path, {"main": "call f; syscall", "f": "jz 1f; call g; nop; 1: syscall",
                               "g": "call f; nop"})
    options = traces.run(descent(traces, DEPTH // 2), "tnt t; tip.pgd -")
    [thread] = json.loads(shallow("last", "--full", "--json", *options).stdout)["threads"]
    assert (len(thread["frames"]), thread["frames_left_out"]) == (256, DEPTH + 2 - 256)


@pytest.mark.parametrize("fields", ["callindent", "callindent,dsoff"])
def test_a_call_trace_stops_indenting(capped, tmp_path, fields):
    traces = Traces(tmp_path, RECURSION)
    options = traces.run(descent(traces, 2100), "tnt t; tip.pgd -")
    lines = capped("script", "--itrace=c", "-F", fields, *options).stdout.splitlines()
    indents = [len(name) - len(name.lstrip()) for line in lines
               if (name := line.rpartition("\t")[2].rstrip()).endswith("f")]
    assert indents[:2101] == [4 * min(depth, 2000) for depth in range(1, 2102)]


@pytest.mark.parametrize("gaps, status", [(5, 0), (5000, 1)])
def test_a_deep_stack_is_not_reopened_for_ever(capped, tmp_path, gaps, status):
    traces = Traces(tmp_path, {**RECURSION, "f": "jz 1f; call f; 1: call g", "g": "1: jz 1b"})
    options = traces.run(descent(traces, DEPTH // 8), f"tnt tt\n{gaps} * ovf; fup g; tnt tt")
    result = capped("calls", "main", *options, check=False)
    assert result.returncode == status
    assert ("past the limit of 16777216 frames reopened" in result.stderr) == bool(status)


def test_every_call_has_a_stack_of_its_own(capped, tmp_path):
    levels = 17
    traces = Traces(tmp_path, {
        "main": "call a0; syscall", f"a{levels}": "ret", f"b{levels}": "ret",
        **{f"{side}{n}": f"call a{n + 1}; call b{n + 1}; ret"
           for n in range(levels) for side in "ab"}})
    options = traces.run("tip.pge main", traces.packets("tnt t") * (2 ** (levels + 1) - 1),
                         "tip.pgd -")
    calls = {row["function"]: row["calls"] for row in report(capped, *options)["rows"]}
    assert calls == {"main": 0, "a0": 1, **{f"{side}{n + 1}": 2 ** n
                                            for n in range(levels) for side in "ab"}}


def test_one_function_calls_many(capped, tmp_path):
    names = [f"f{n}" for n in range(5000)]
    traces = Traces(tmp_path, {"main": "".join(f"call {name};" for name in names * 2) + "syscall",
                               **dict.fromkeys(names, "ret")})
    options = traces.run("tip.pge main", traces.packets("tnt tt") * len(names), "tip.pgd -")
    assert folded(capped, *options) == {("work", "main"): 2 * len(names) + 1,
                                        **{("work", "main", name): 2 for name in names}}
    page = export(capped, "html", "--max-size", "200K", *options)
    assert "the table leaves out the 4," in page.stderr


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """Each of THREADS threads has one turn, and calls f."""
    traces = Traces(tmp_path_factory.mktemp("crowd"), RECURSION)
    turn, data = traces.packets("psbend; tip.pge main; tnt tt; tip.pgd -"), []
    for number in range(THREADS):
        task, time = Task(TASK.pid, 1000 + number), 10_000 + 1000 * number
        traces.recording.fork(time, TASK, task)
        traces.recording.switch(time + 1, 0, None, task)
        data += [traces.packets(f"psb; tsc {time + 100}; mode.exec 64"), turn]
        traces.recording.switch(time + 900, 0, task, None)
    traces.recording.trace(10**9, TASK, b"".join(data), reference=10**9)
    return traces.write()


def test_many_threads(capped, crowd):
    assert [row["self_instructions"] for row in report(capped, *crowd, "--sort", "thread")["rows"]
            ] == [4] * THREADS
    assert folded(capped, *crowd) == {("work", "main"): 2 * THREADS,
                                      ("work", "main", "f"): 2 * THREADS}
    assert f"f in work.so: {THREADS:,} calls in {THREADS:,} threads" in capped(
        "calls", "f", *crowd).stdout


def test_the_last_calls_of_many_threads(capped, crowd):
    text = capped("last", *crowd).stdout
    assert text.count("\nThread ") == text.count("in a system call") == THREADS
    assert "need --full" not in text


def test_more_threads_than_a_timeline_has_room_for(capped, crowd):
    result = capped("export", "--format", "perfetto", "--max-size", "1K", "-o", "-", *crowd,
                    check=False)
    assert (result.returncode, result.stdout) == (1, "") and "raise --max-size" in result.stderr


def test_gaps_in_very_many_binaries(capped, tmp_path):
    traces = Traces(tmp_path, RECURSION)
    places = [PAGE * (number + 1) for number in range(1200)]
    for place in places:
        traces.recording.mmap(1002, TASK, f"/missing/{place}", place, PAGE)
    options = traces.run("".join(f"tip.pge {place}; tip.pgd -\n" for place in places))
    result = capped("stats", "--json", *options)
    warnings = result.stderr.splitlines()
    assert json.loads(result.stdout)["errors"] == 1200 and len(warnings) == 1001
    assert "200 gaps" in warnings[-1] and "more binaries than the 1,000" in warnings[-1]


def test_a_very_long_name_stays_whole(capped, tmp_path):
    name = "long" * 15_000
    traces = Traces(tmp_path, {"main": f"call {name}; syscall", name: "ret"})
    options = traces.run("tip.pge main; tnt t; tip.pgd -")
    for command in (["report", "-g"], ["report", "--json"], ["report", "--annotate", "main"],
                    ["calls", name], ["last"], ["script", "--call-trace"],
                    ["script", "--itrace=b"], ["script", "--itrace=i1ig"],
                    *(["export", "--format", kind, "-o", "-"]
                      for kind in ("folded", "html", "perfetto"))):
        assert name in capped(*command, *options).stdout, command
    capped("export", "--format", "pprof", "-o", tmp_path / "out", *options)
    assert name.encode() in gzip.decompress((tmp_path / "out").read_bytes())


def test_a_stall_too_long_for_32_bits(capped, tmp_path):
    traces = Traces(tmp_path, {"main": "1: call f; jmp 1b", "f": "jz 1f; 1: jz 2f; 2: ret"})
    stall = 5 * 10**9
    options = traces.run(f"tip.pge main\n3 * tnt nnt\ntnt n; tsc {5000 + stall}; tnt nt; tnt nnt")
    why = json.loads(capped("calls", "f", "--json", *options).stdout)["why"]
    assert (why["cause"], why["stall"]["extra"]) == ("stall", stall)


# Source files.

LINES = [1, 2, 41, 42, 43, 2999, 3000, 3001]


@pytest.fixture
def quoting(capped, tmp_path):
    """The path that DWARF names, and a function that gives what is quoted of LINES."""
    source = tmp_path / "source.c"
    options = Traces(tmp_path, {"main": f'.file 1 "{source}"\n' + "".join(
        f".loc 1 {line}; nop\n" for line in LINES) + "syscall"}).run("tip.pge main; tip.pgd -")

    def quote():
        listing = capped("report", "--annotate", "main", *options).stdout.splitlines()
        quoted = [line.partition("  ")[2] for line in listing if line.startswith("source.c:")]
        steps = capped("last", "--lines", *options).stdout
        assert [line.partition(" in main")[2].strip() for line in steps.splitlines()
                if " in main" in line] == quoted
        return quoted
    return source, quote


def test_lines_are_found_in_a_long_source_file(quoting):
    source, quote = quoting
    # Line 42 starts at byte 4096, and the last has no end.
    source.write_text("\n".join(f"\tline {n}".ljust(95 if n == 1 else 99) for n in range(1, 3001)))
    assert quote() == [f"line {line}" for line in LINES[:-1]] + [""]


@pytest.mark.parametrize("size, first", [(1 << 20, "int x;"), ((256 << 20) + 1, "")])
def test_a_vast_source_file_is_not_read(quoting, size, first):
    source, quote = quoting
    source.write_text("int x;\n")
    os.truncate(source, size)
    assert quote() == [first] + [""] * (len(LINES) - 1)


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: os.symlink("/dev/zero", path)],
                         ids=["FIFO", "folder", "device"])
def test_a_source_that_is_no_file_is_not_read(quoting, make):
    source, quote = quoting
    make(source)
    assert quote() == [""] * len(LINES)


def test_a_failed_write_is_noticed(capped, tmp_path):
    options = Traces(tmp_path, {**RECURSION, "main": '.file 1 "a.c"; .loc 1 1; call f; syscall'}
                     ).run("tip.pge main; tnt tt; tip.pgd -")
    exports = [["export", "-o", "-", "--format", kind] for kind in (
        "html", "perfetto", "folded", "pprof", "lcov", "bolt", "llvm-profgen", "gcov")]
    for command in (*exports, ["report"], ["report", "--annotate", "f"], ["calls", "f"], ["last"],
                    ["stats"], ["info"], ["dump"], ["script"], ["inject", "--itrace=b", "-o", "-"]):
        with open("/dev/full", "wb") as full:
            result = capped(*command, *options, stdout=full, check=False)
        assert result.returncode == 1 and "No space left on device" in result.stderr, command


# Branch stacks.

LONG_NAMES = "a" * 60_000, "b" * 60_000


@pytest.fixture
def stacks(tmp_path):
    """The options that read samples of these many branches, to and fro between LONG_NAMES."""
    traces = Traces(tmp_path, dict.fromkeys(LONG_NAMES, "jmp rax"))
    a, b = (traces.labels[name] for name in LONG_NAMES)
    c = Container([BRANCHES])

    def options(samples, branches):
        mapping = c.pack("ii3Q", 10, 11, BASE, 2 * PAGE, 0) + padded(LIBRARY)
        stack = [Branch(a, b, True, 0), Branch(b, a, True, 0)] * (branches // 2)
        (tmp_path / "perf.data").write_bytes(c.file([
            c.sideband(Kind.MMAP, mapping, 1, USER),
            *(c.sample(BRANCHES, 2 + n, a, period=n, branches=stack) for n in range(samples))]))
        return "-i", tmp_path / "perf.data", "--symfs", tmp_path, "-j2"
    return options


@pytest.mark.parametrize("field", ["brstackinsn", "brstacksym"])
def test_the_text_of_a_branch_stack_is_cut(capped, stacks, field):
    text = capped("script", "-F", f"ip,{field}", *stacks(1, 2000)).stdout
    assert 64 << 20 < len(text) < 65 << 20
    assert text.rstrip().endswith("... cut at the limit of 64 MB for a branch stack")


def test_long_branch_listings_are_not_all_held_at_once(capped, stacks):
    """Together they take more than the cap."""
    with capped.func.stream(f"--data={128 << 20}", *capped.args[1:], "script", "-F",
                            "period,ip,brstackinsn", *stacks(400, 6)) as lines:
        starts = [line[:12].strip() for line in lines if not line.startswith((b"\t0", b"\n"))]
    assert starts == [start for n in range(400)
                      for start in (b"%d" % n, *[b"b" * 11, b"a" * 11] * 3)]
