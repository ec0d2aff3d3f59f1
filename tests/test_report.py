"""`report`, and the folded and pprof exports."""

import json
import re
import shlex
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from support.binary import shared_library
from support.packets import encode
from support.perfdata import MISC_SWITCH_OUT, Record
from support.profiles import folded, pprof, report
from support.workload import BASE, LIBRARY, PAGE, TASK, Recording, Workload, one_thread

FOLDER = Path(__file__).with_name("stacks")
KEYS = ("function", "binary", "thread", "line")
SWITCH_OUT_PREEMPT = 1 << 14
PROGRAMS = {
    "tail-calls": "calls.c -O2",
    "longjmp": "longjmp.c -O2",
    "exceptions": "exceptions.cc -O2 -lstdc++",
    # qemu 7.2 does not align the stack for a handler.
    "signals": "signals.c -O2 -mincoming-stack-boundary=3",
    "coroutines": "contexts.c -O2",
}


def stats(auxtrace, *options):
    return json.loads(auxtrace("stats", "--json", *options).stdout)


def by_function(result):
    return {row["function"]: row for row in result["rows"]}


def self_sum(result):
    return sum(row["self_instructions"] for row in result["rows"])


def record(auxtrace, folder, options):
    """The program, the options that read its trace, and what it printed."""
    program, data = folder / "program", folder / "perf.data"
    subprocess.run(["gcc", "-D_GNU_SOURCE", "-no-pie", *shlex.split(options), "-o", program],
                   cwd=FOLDER, check=True)
    printed = auxtrace("record", "--unit", "software", "-o", data, "--", program).stdout
    return program, ("-i", data), printed


def addr2line(program, addresses):
    """For each address, its (function, file, line) frames, outermost first."""
    output = subprocess.run(["addr2line", "-afiCe", program], stdout=subprocess.PIPE, text=True,
                            input="\n".join(map(hex, addresses)), check=True).stdout
    return {int(address, 16): re.findall(r"([^(.\n]+).*\n(.*):(\d+|\?).*\n", frames)[::-1]
            for address, frames in re.findall(r"^(0x\w+)\n((?:(?!0x).*\n)+)", output, re.M)}


def is_in_program(address):
    return 0x400000 <= address < 0x500000


class Traces:
    """Spelled-out packets, over a library of a test's own functions."""

    def __init__(self, folder):
        self.folder = folder

    def __call__(self, functions, packets, records=None, comm="work", path=LIBRARY):
        labels = shared_library(self.folder / path[1:], functions).labels(BASE)
        # A label would be a function of its own, as it is to perf.
        subprocess.run(["objcopy", *(f"-K{name}" for name in functions), "--strip-all",
                        self.folder / path[1:]], check=True)
        recording = Recording()
        recording.comm(1000, TASK, comm, is_exec=True)
        recording.mmap(1001, TASK, path, BASE + PAGE, PAGE, PAGE)
        recording.switch(2000, 0, None, TASK)
        if records:
            records(recording)
        recording.trace(10**6, TASK, encode(f"psb; tsc 5000; mode.exec 64; psbend; {packets}",
                                            labels), reference=10**9)
        return "-i", recording.write(self.folder / "perf.data"), "--symfs", self.folder


@pytest.fixture
def trace(tmp_path):
    return Traces(tmp_path)


@pytest.mark.parametrize("key", KEYS)
def test_self_counts_add_up_to_stats(auxtrace, model, key):
    result = report(auxtrace, *model("ls"), "--sort", key)
    assert self_sum(result) == stats(auxtrace, *model("ls"))["instructions"]
    assert self_sum(result) == result["instructions"]
    assert max(row["total_instructions"] for row in result["rows"]) <= result["instructions"]


@pytest.mark.slow
@pytest.mark.parametrize("filters", ["", "--cpu 1", "--time 10%-12%,40%-41%"])
def test_threads_that_move_between_cpus_agree_with_stats(auxtrace, model, filters):
    options = (*model("mix"), *filters.split())
    rows = report(auxtrace, *options, "--sort", "thread")["rows"]
    assert ({(row["tid"], row["comm"]): row["self_instructions"] for row in rows}
            == {(row["tid"], row["comm"]): row["instructions"]
                for row in stats(auxtrace, *options)["threads"]})


@pytest.mark.parametrize("seed", range(3))
def test_a_pipe_with_lost_data_equals_its_file(auxtrace, library, tmp_path, seed):
    recording = Workload(library, seed, losses=0.3).record(rounds=4)
    options = "-i", recording.write(tmp_path / "perf.data"), "--symfs", library.sysroot
    result = report(auxtrace, *options)
    totals = stats(auxtrace, *options)
    assert (self_sum(result), result["errors"]) == (totals["instructions"], totals["errors"])
    piped = auxtrace("report", "--json", "-i", "-", *options[2:], input=recording.pipe())
    assert json.loads(piped.stdout) == result


@pytest.mark.threaded
def test_output_does_not_depend_on_the_workers(auxtrace, model, tmp_path):
    def outputs(workers):
        auxtrace("export", "--format", "pprof", "-o", tmp_path / "out", *model("ls"), workers)
        table = auxtrace("report", "-g", *model("ls"), workers).stdout
        return (tmp_path / "out").read_bytes(), table

    assert outputs("-j1") == outputs("-j5")


def test_the_walk_by_scope_equals_the_walk_by_block(auxtrace, model):
    """A range of time makes the decoder give every block."""
    assert report(auxtrace, *model("ls")) == report(auxtrace, *model("ls"), "--time", "0,")


def test_exports_equal_the_report(auxtrace, model, tmp_path):
    rows = report(auxtrace, *model("ls"))["rows"]
    samples = pprof(auxtrace, tmp_path / "out", *model("ls"))
    stacks, sums = Counter(), Counter()
    for stack, values, labels in samples:
        stacks[(labels["thread"], *(name for name, _ in stack))] += values["instructions"]
        for name, value in values.items():
            sums[stack[-1], "self", name] += value
            for frame in set(stack):
                sums[frame, "total", name] += value
    assert +stacks == folded(auxtrace, *model("ls"))
    assert {sample.labels["tid"] for sample in samples} == {4100}
    for row in rows:
        frame = row["function"], row["binary"]
        assert row["calls"] == sums[frame, "self", "calls"]
        for kind in "self", "total":
            assert row[f"{kind}_instructions"] == sums[frame, kind, "instructions"]
            assert row[f"{kind}_time_ns"] == sums[frame, kind, "time"]


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_stacks_equal_backtrace(auxtrace, tmp_path, name):
    program, options, printed = record(auxtrace, tmp_path, f"mark.c {PROGRAMS[name]}")
    chains = [[int(word, 16) - bool(i) for i, word in enumerate(words)]
              for label, *words in map(str.split, printed.splitlines()) if label != "unseen"]
    chains = [list(filter(is_in_program, reversed(chain))) for chain in chains]
    frames = addr2line(program, {address for chain in chains for address in chain})
    found = Counter()
    for stack, values, _ in pprof(auxtrace, tmp_path / "out", *options):
        if stack[-1][0] == "mark":
            found[tuple(function.split(".")[0] for function, binary in stack
                        if binary == str(program))] += values["calls"]
    assert found == Counter(tuple(frames[address][0][0] for address in chain) for chain in chains)


@pytest.mark.slow
def test_inlined_frames_and_lines_equal_perf_and_addr2line(auxtrace, perf, tmp_path):
    program, options, _ = record(auxtrace, tmp_path, "inlined.c -O2 -g")
    ips = perf("script", *options, "--itrace=i1i", "-F", "ip").stdout.split()
    counts = Counter(filter(is_in_program, (int(ip, 16) for ip in ips)))
    stacks, lines, hosts = Counter(), Counter(), Counter()
    for address, frames in addr2line(program, counts).items():
        if frames[-1][1].endswith("inlined.c"):
            stacks[tuple(function for function, _, _ in frames)] += counts[address]
            lines[int(frames[-1][2])] += counts[address]
            hosts[frames[0][0]] += counts[address]
    assert ("host", "between", "innermost") in stacks

    found = Counter()
    for stack, count in folded(auxtrace, *options).items():
        if stack[-1] in {"main", "host", "between", "innermost", "called"}:
            found[stack[max(i for i, name in enumerate(stack) if name in hosts):]] += count
    assert found == stacks
    assert lines == +Counter({row["line"]: row["self_instructions"]
                              for row in report(auxtrace, *options, "-s", "line")["rows"]
                              if (row["file"] or "").endswith("inlined.c")})
    rows = by_function(report(auxtrace, *options, "--no-inline"))
    assert {name: rows[name]["self_instructions"] for name in hosts} == hosts
    assert "between" not in rows

    [called] = report(auxtrace, *options, "called")["rows"]
    assert [(link["function"], link["inlined"], link["calls"])
            for link in called["callers"]] == [("innermost", True, 6)]
    assert by_function(report(auxtrace, *options))["host"]["calls"] == 3


RECURSION = {"main": "call f; syscall", "f": "jz 1f; call f; back: nop; 1: ret"}


def test_recursion_counts_once(auxtrace, trace):
    options = trace(RECURSION, "tip.pge main; tnt nnt; tnt ttt; tip.pgd -")
    assert folded(auxtrace, *options) == {
        ("work", "main"): 2, ("work", "main", "f"): 4, ("work", "main", "f", "f"): 4,
        ("work", "main", "f", "f", "f"): 2}
    [row] = report(auxtrace, *options, "f")["rows"]
    assert (row["self_instructions"], row["total_instructions"], row["calls"]) == (10, 10, 3)
    assert [(link["function"], link["total_instructions"], link["calls"])
            for link in row["callers"]] == [("main", 10, 1), ("f", 6, 2)]


def test_a_runaway_recursion_is_not_spelled_out(auxtrace, trace):
    options = trace(RECURSION, "tip.pge main\n700 * tnt nnn\ntnt t; tip.pgd -")
    for kind in "html", "folded":
        result = auxtrace("export", "--format", kind, "-o", "-", *options)
        assert "stands for all between frame 2000 and the innermost" in result.stderr
    lines = result.stdout.splitlines()
    assert len(lines) == 2001 and lines[-1] == f"work;main{';f' * 1999};[deeper frames];f 204"


def test_depth_does_not_drift_over_1000_overflows(auxtrace, trace):
    options = trace(RECURSION,
                    "tip.pge main\n1000 * tnt nnn; ovf; fup f\ntnt t; tip main+5; tip.pgd -")
    assert set(folded(auxtrace, *options)) == {("work", "main", *"f" * n) for n in range(4)}
    result = report(auxtrace, *options)
    assert result["errors"] == 1000
    assert by_function(result)["main"]["total_instructions"] == result["instructions"]


def test_jumps_between_functions(auxtrace, trace):
    functions = {"main": "call f; syscall", "f": "jz f.cold; join: jmp g", "g": "nop",
                 "h": "nop; ret", "f.cold": "nop; jmp join"}
    options = trace(functions, "tip.pge main; tnt tt; tip.pgd -")
    assert folded(auxtrace, *options) == {
        ("work", "main"): 2, ("work", "main", "f"): 4, ("work", "main", "g"): 1,
        ("work", "main", "h"): 2}
    assert {name: row["calls"] for name, row in by_function(report(auxtrace, *options)).items()
            } == {"main": 0, "f": 1, "g": 1, "h": 1}


def test_a_trace_that_starts_deep(auxtrace, trace):
    options = trace(RECURSION, "tip.pge back; tip main+5; tip.pgd -")
    assert folded(auxtrace, *options) == {("work", "f"): 2, ("work", "main"): 1}


@pytest.mark.parametrize("filters", [(), ("--time", "0,1")])
def test_a_snapshot_that_starts_in_a_loop(auxtrace, trace, filters):
    options = trace({"main": "call f; syscall", "f": "nop; jz f; ret"},
                    """psb; tsc 6000; mode.exec 64; fup f; psbend; tsc 10000; tnt t; tsc 50000
                       tnt tn; tip main+5; tip.pgd -""")
    assert by_function(report(auxtrace, *options, *filters))["f"]["self_time_ns"] == 44_000


def test_time_out_of_sight(auxtrace, trace):
    def records(recording):
        recording.switch(11_000, 0, TASK, None)
        recording.switch(31_000, 0, None, TASK)
        recording.sideband(Record.SWITCH, b"", 51_000, TASK, 0,
                           MISC_SWITCH_OUT | SWITCH_OUT_PREEMPT)
        recording.switch(58_000, 0, None, TASK)

    functions = {"main": "call f; here: nop; syscall", "f": "syscall; after: ret"}
    options = trace(functions, """tip.pge main; tsc 10000; tip.pgd -; tsc 33000; tip.pge after
                                  tsc 34000; tip here; tsc 50000; fup here; tip.pgd -
                                  tsc 60000; tip.pge here; tsc 60500; tip.pgd -""", records)
    result = report(auxtrace, *options)
    rows = by_function(result)
    assert {name: row["self_time_ns"] for name, row in rows.items()} == {
        "f": 6000, "[syscall]": 3000, "[blocked]": 20_000,
        "main": 16_500, "[interrupt]": 3000, "[preempted]": 7000}
    assert rows["f"]["total_time_ns"] == 29_000
    assert rows["main"]["total_time_ns"] == result["time_ns"] == 55_500


def test_a_clock_that_starts_late(auxtrace, library, tmp_path):
    (tmp_path / "trace").write_bytes(library.packets(
        """psb; mode.exec 64; psbend; tip.pge outer; tnt tt; tsc 5000000; tnt tt
           tsc 5000700; tnt t; tip.pgd -"""))
    result = report(auxtrace, "--raw", "pt", "-i", tmp_path / "trace",
                    "--image", f"{library.binary.path}@{BASE:#x}")
    assert result["time_ns"] == 700


def test_no_order_by_time_without_a_clock(auxtrace, library, tmp_path):
    (tmp_path / "trace").write_bytes(
        library.packets("psb; mode.exec 64; psbend; tip.pge leaf; tnt t; tip.pgd -"))
    result = auxtrace("report", "--order", "self-time", "--raw", "pt", "-i", tmp_path / "trace",
                      "--image", f"{library.binary.path}@{BASE:#x}", check=False)
    assert (result.returncode, result.stdout) == (1, "") and "no time passes" in result.stderr


def test_names_stay_text(auxtrace, trace, tmp_path):
    name, shown = "a;b \x1b[2J<i>", "a;b \\x1b[2J<i>"
    options = trace({"main": "call PLACEHOLDER; syscall", "PLACEHOLDER": "ret"},
                    "tip.pge main; tnt t; tip.pgd -", comm=b"x;\n\xff", path="/l\x1bb.so")
    library = tmp_path / "l\x1bb.so"
    library.write_bytes(library.read_bytes().replace(b"PLACEHOLDER", name.encode()))

    assert folded(auxtrace, *options)[
        "x\\x3b\\x0a\\xff", "main", shown.replace(";", "\\x3b")] == 1
    assert by_function(report(auxtrace, *options))[name]["binary"] == "/l\x1bb.so"
    assert pprof(auxtrace, tmp_path / "out", *options)[-1].stack[-1] == (shown, "/l\\x1bb.so")
    assert f"{shown} (l\\x1bb.so)" in auxtrace("report", *options).stdout
    for key in KEYS:
        for form in (), ("--json",):
            output = auxtrace("report", "-s", key, *form, *options).stdout
            assert output.isascii() and output.replace("\n", "").isprintable()


def test_the_table(auxtrace, trace):
    options = trace(RECURSION, "tip.pge main; tnt t; tsc 7000; tnt t; tip.pgd -")
    assert [" ".join(line.split()) for line in auxtrace("report", *options, "f").stdout.splitlines()
            ] == ["self instructions total instructions self time total time calls function", "",
                  "2 50.0% 2.00 us 1 from main (work.so)",
                  "2 50.0% 2 50.0% 2.00 us 2.00 us 1 f (work.so)", "",
                  "4 instructions and 2.00 us in all."]
    top = auxtrace("report", *options, "--order", "total", "--top", 1).stdout
    assert "main (work.so)" in top and "1 more row." in top


@pytest.mark.parametrize("function, message", [("iner", "did you mean inner"),
                                               ("writer", "writer did not run")])
def test_a_function_that_is_not_there(auxtrace, library, tmp_path, function, message):
    data = one_thread(library, "tip.pge leaf; tnt t; tip.pgd main").write(tmp_path / "perf.data")
    result = auxtrace("report", function, "-i", data, "--symfs", library.sysroot, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("command", ["report", "report --json", *(
    f"export --format {kind} -o {{}}" for kind in ("folded", "pprof", "perfetto", "html"))])
def test_nothing_decoded(auxtrace, library, tmp_path, command):
    data = one_thread(library, "tip.pge leaf; tnt t; tip.pgd main").write(tmp_path / "perf.data")
    result = auxtrace(*command.format(tmp_path / "out").split(), "-i", data, "--symfs", tmp_path,
                      check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no instruction was decoded" in result.stderr and "missing code" in result.stderr
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize("options", ["--sort size", "--order name", "--top 0", "-s thread main",
                                     "-s thread -g", "-s line --no-inline", "main other"])
def test_usage(auxtrace, options):
    assert auxtrace("report", *options.split(), check=False).returncode == 2
