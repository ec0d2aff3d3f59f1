"""The software unit on x86-64, held to perf, to counts made by eye and to the plugin's own."""

import functools
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from conftest import TIMEOUT_SECONDS

SOURCES = Path(__file__).parent / "software"
MTC_PERIOD_NS = 320


def compile_program(output, *arguments, compiler="gcc"):
    subprocess.run([compiler, "-O1", "-D_GNU_SOURCE", "-pthread", "-o", output, *arguments],
                   check=True)
    return output


@functools.cache
def build_habits(folder, compiler, static):
    """Once for all the modules that want it."""
    return compile_program(Path(tempfile.mkdtemp(dir=folder)) / "habits", SOURCES / "habits.c",
                           *["-static", "-Wl,--no-warnings"] * static, compiler=compiler)


@pytest.fixture(autouse=True)
def away_from_the_tree(monkeypatch, tmp_path):
    """The recorder may save generated code in its current folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def habits(tmp_path_factory):
    return build_habits(tmp_path_factory.getbasetemp(), "gcc", False)


@pytest.fixture
def counted(tmp_path):
    """counted(NAME) is counted.S with that entry point."""
    return lambda name: compile_program(tmp_path / "counted", SOURCES / "counted.S", "-nostdlib",
                                        "-static", "-e", name)


class Recording:
    def __init__(self, auxtrace, path):
        self.auxtrace = auxtrace
        self.path = path
        self.counts = path.with_suffix(".counts")

    def words(self, command, options):
        self.auxtrace.env["AUXTRACE_PLUGIN_COUNTS"] = str(self.counts)
        return "record", "--unit", "software", "-o", self.path, *options, "--", *command

    def start(self, *command, options=(), stderr=None):
        """Leaves the recorder running, with pipes to and from the command."""
        return subprocess.Popen(self.auxtrace.command(*self.words(command, options)), text=True,
                                env=self.auxtrace.env, stdin=subprocess.PIPE,
                                stdout=subprocess.PIPE, stderr=stderr)

    def stats(self):
        return json.loads(self.auxtrace("stats", "--json", "-i", self.path).stdout)

    def script(self, itrace, fields):
        result = self.auxtrace("script", "-i", self.path, "--ns", f"--itrace={itrace}",
                               "-F", fields)
        return [line.split() for line in result.stdout.splitlines()]

    def addresses(self):
        return [int(ip, 16) for ip, in self.script("i1i", "ip")]

    def symbols(self):
        return [line[1] for line in self.script("i1i", "ip,sym")]

    def checked_stats(self):
        """With no gap, and for each thread the count that the plugin made."""
        stats = self.stats()
        assert stats["gaps"] == []
        decoded, logged = Counter(), Counter()
        for thread in stats["threads"]:
            decoded[thread["pid"], thread["tid"]] += thread["instructions"]
        for pid, tid, count in map(str.split, self.counts.read_text().splitlines()):
            logged[int(pid), int(tid)] += int(count)
        assert decoded == logged
        return stats

    def names(self):
        return sorted(thread["comm"] for thread in self.checked_stats()["threads"])


@pytest.fixture
def recording(auxtrace, tmp_path):
    return Recording(auxtrace, tmp_path / "perf.data")


@pytest.fixture
def record(auxtrace, tmp_path):
    def run(*command, options=(), status=0, name="perf", input=None):
        recording = Recording(auxtrace, tmp_path / f"{name}.data")
        result = auxtrace(*recording.words(command, options), check=False, input=input)
        assert result.returncode == status, result.stderr
        recording.stdout, recording.stderr = result.stdout, result.stderr
        return recording

    return run


def nanoseconds(column):
    return int(column.rstrip(":").replace(".", ""))


def branches_by_thread(program, recording):
    threads = defaultdict(lambda: ([], []))
    with program.stream("script", "-i", recording.path, "--itrace=be", "--ns", "-F",
                        "comm,tid,cpu,time,flags,ip,addr") as lines:
        for line in lines:
            assert b"trace error" not in line
            comm, tid, cpu, time, *rest = line.decode().split()
            threads[tid][0].append((comm, cpu, *rest))
            threads[tid][1].append(nanoseconds(time))
    return threads


def assert_perf_agrees(perf, recording):
    ours = branches_by_thread(recording.auxtrace, recording)
    perfs = branches_by_thread(perf, recording)
    assert ours and ours.keys() == perfs.keys()
    for tid, (branches, times) in ours.items():
        assert branches == perfs[tid][0]
        assert times == sorted(times)
        assert max(abs(a - b) for a, b in zip(times, perfs[tid][1])) <= MTC_PERIOD_NS


# Real programs, and the real perf.

@pytest.mark.parametrize("event", ["intel_pt//u", "intel_pt/cyc/u", "intel_pt/noretcomp,mtc=0/u",
                                   "intel_pt/cyc,cyc_thresh=4,psb_period=0,mtc_period=0/u"])
def test_ls(record, perf, event):
    recording = record("ls", SOURCES, options=["-e", event])
    assert sorted(recording.stdout.split()) == sorted(os.listdir(SOURCES))
    assert recording.names() == ["ls"]
    assert_perf_agrees(perf, recording)


@pytest.mark.threaded
def test_xz_with_two_threads(record, perf, tmp_path):
    text = shutil.copy(SOURCES / "habits.c", tmp_path)
    recording = record("xz", "-T2", "-0", "--block-size=2000", text)
    assert len(recording.names()) >= 2
    assert_perf_agrees(perf, recording)
    restored = subprocess.check_output(["xz", "-dc", f"{text}.xz"])
    assert restored == (SOURCES / "habits.c").read_bytes()


@pytest.mark.threaded
def test_shell_pipeline(record, perf):
    recording = record("sh", "-c", "echo b a | tr ' ' '\\n' | sort")
    assert recording.stdout == "a\nb\n"
    assert recording.names() == ["sh", "sh", "sort", "tr"]
    assert_perf_agrees(perf, recording)


def test_exceptions_and_signals(record, perf, tmp_path):
    recording = record(compile_program(tmp_path / "throws", SOURCES / "throws.cc",
                                       "-static-libstdc++", "-static-libgcc", compiler="g++"))
    assert recording.stdout == "5 5 1\n"
    assert recording.names() == ["throws"] * 2
    assert_perf_agrees(perf, recording)


def test_handlers_get_the_frame_that_the_abi_promises(record, perf, tmp_path):
    program = compile_program(tmp_path / "handles", SOURCES / "handles.cc", "-fnon-call-exceptions",
                              "-static-libstdc++", compiler="g++")
    native = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    recording = record(program)
    assert recording.stdout == native
    assert native.splitlines() == ["15.0 77 0", "15.0 77 1", "callers found: 1", "caught 11",
                                   "42 42", "cancelled: 1", "2 entries, 0 misaligned",
                                   "0 misaligned"]
    assert recording.names() == ["handles"] * 2
    assert perf("script", "-i", recording.path, "--itrace=e").stdout == ""


def test_a_trace_outlives_its_program(record, counted):
    recording = record(counted("loops"), status=7)
    before = recording.symbols()
    compile_program(recording.path.with_name("counted"), SOURCES / "habits.c")
    assert recording.checked_stats()["instructions"] == 7005
    assert recording.symbols() == before


# Exact counts.

@pytest.mark.parametrize("name, count, status", [
    ("loops", 7005, 7), ("repeats", 10, 0), ("deep", 805, 0), ("crosses", 606, 0),
    ("splits", 15, 0), ("recovers", 912, 0), ("skips", 16, 0), ("traps", 15, 0),
    ("faults", 4, 128 + signal.SIGSEGV), ("divides", 3, 128 + signal.SIGFPE),
    ("lacks", 2, 128 + signal.SIGILL),
])
def test_known_count(record, counted, perf, name, count, status):
    recording = record(counted(name), status=status)
    assert recording.checked_stats()["instructions"] == count
    listing = perf("script", "-i", recording.path, "--itrace=i1ie", "-F", "ip").stdout
    assert [int(ip, 16) for ip in listing.split()] == recording.addresses()
    assert ("qemu lacks" in recording.stderr) == (name == "lacks")


def test_an_instruction_that_qemu_lacks_is_named(record, counted):
    program = counted("lacks")
    for command in [program], ["sh", "-c", f"{program}; exit $?"]:
        stderr = record(*command, status=128 + signal.SIGILL).stderr
        assert re.search(r"died on vpaddd \(AVX512F_512\) at 0x\w+, which qemu lacks", stderr)


# Threads and processes.

@pytest.mark.threaded
def test_the_number_of_cpus_can_be_chosen(record, habits):
    recording = record(habits, "crowd", options=["--virtual-cpus", "2"])
    assert len(recording.names()) == 41
    assert {cpu for cpu, in recording.script("i10000i", "cpu")} == {"[000]", "[001]"}


def test_a_process_may_outlive_the_command(recording, habits):
    with recording.start("sh", "-c", f"exec 3<&0; {habits} works 200000 <&3 &",
                         stderr=subprocess.PIPE) as recorder:
        assert recorder.wait(TIMEOUT_SECONDS) == 0
        stdout, stderr = recorder.communicate("again\n", TIMEOUT_SECONDS)
    assert stdout == "done\ndone\n"
    assert re.search("outlived the command|never began", stderr)
    assert recording.stats()["errors"] == 0


def test_exec_from_another_thread(record, habits, perf):
    recording = record(habits, "delegates")
    assert recording.stdout == "replaced\n" and "warning" not in recording.stderr
    assert "echo" in recording.names()
    assert_perf_agrees(perf, recording)


def test_fork_vfork_and_spawn(record, habits):
    recording = record(habits, "children")
    assert recording.stdout == "3 5 5\n"
    assert recording.names() == ["habits", "habits", "sh", "sh"]


def script(path, text, mode=0o755):
    path.write_text(text)
    path.chmod(mode)
    return path


def test_scripts_get_the_kernels_arguments(record, habits, tmp_path):
    inner = script(tmp_path / "inner", "#!  /bin/echo  two  words \n")
    outer = script(tmp_path / "out,er", f"#!{inner}\n")
    for command in [outer, "-x"], [habits, "execs", outer]:
        recording = record(*command)
        assert recording.stdout == subprocess.check_output(command, text=True)
        assert recording.names() == ["out,er"]


def test_scripts_nest_as_deeply_as_the_kernel_lets_them(record, counted, tmp_path):
    chain = [counted("loops")]
    for depth in range(6):
        chain.append(script(tmp_path / f"{depth}", f"#!{chain[-1]} word\n"))
    assert subprocess.call([chain[5]]) == 7
    assert record(chain[5], status=7).checked_stats()["instructions"] == 7005
    with pytest.raises(OSError, match="Too many levels"):
        subprocess.call([chain[6]])
    assert "Too many levels" in record(chain[6], status=125).stderr


def test_a_failed_exec_gives_its_errno(record, habits, tmp_path):
    no_loader = compile_program(tmp_path / "no-loader", SOURCES / "habits.c",
                                "-Wl,--dynamic-linker=/absent")
    targets = [tmp_path / "absent", tmp_path, script(tmp_path / "text", "true\n"),
               script(tmp_path / "private", "#!/bin/sh\n", 0o644), no_loader,
               script(tmp_path / "orphan", "#!/absent\n"),
               script(tmp_path / "loop", f"#!{tmp_path}/loop\n")]
    recording = record(habits, "execs", *targets)
    assert recording.stdout.split() == ["EFAULT", "ENOENT", "EACCES", "ENOEXEC", "EACCES", "ENOENT",
                                        "ENOENT", "ELOOP"]
    assert "warning" not in recording.stderr
    recording.checked_stats()


def test_a_32_bit_program_runs_untraced(record, tmp_path):
    source = script(tmp_path / "old.s",
                    ".globl _start\n_start: mov $1,%eax; mov $9,%ebx; int $128\n")
    old = compile_program(tmp_path / "old", source, "-m32", "-nostdlib", "-static")
    # A kernel may be built without support for it.
    status = subprocess.call(["sh", "-c", old])
    recording = record("sh", "-c", f"{old}; exit $?", status=status)
    warning = f"{old}: it is a program for another architecture, so it ran untraced"
    assert (warning in recording.stderr) == (status == 9)
    recording.checked_stats()
    assert "another architecture" in record(old, status=125).stderr


def test_the_program_inherits_exactly_what_it_is_given(auxtrace, habits, tmp_path):
    auxtrace.env = {"Z": "1", "LD_LIBRARY_PATH": "/a,b", **auxtrace.env, "QEMU_STRACE": "1",
                    "A": "x=y,z\n", "EMPTY": ""}
    for command in ([habits], ["bash", "-c", f'exec -a "-odd name" {habits} "$@"', "bash"],
                    ["nohup", "env", "LD_PRELOAD=libm.so.6", "env", habits]):
        command += ["inherits", "", "-h"]
        native = subprocess.run(command, env=auxtrace.env, input="in", text=True,
                                capture_output=True)
        traced = auxtrace("record", "--unit", "software", "-q", "-o", tmp_path / "perf.data", "--",
                          *command, input="in", check=False)
        assert (traced.returncode, traced.stdout, traced.stderr) == (42, native.stdout, "")


def test_qemu_is_named_when_it_is_absent(auxtrace, record, tmp_path):
    auxtrace.env["PATH"] = str(tmp_path)
    assert "install the package qemu-user" in record("/bin/true", status=125).stderr


def test_a_qemu_that_loads_no_plugin_is_a_failure(auxtrace, record, tmp_path):
    script(tmp_path / "qemu-x86_64", "#!/bin/sh\necho unknown option plugin >&2; exit 1\n")
    auxtrace.env["PATH"] = str(tmp_path)
    stderr = record("/bin/true", status=125).stderr
    assert re.search("unknown option plugin\n.*nothing was traced.*dynamically linked", stderr)


# Code that comes and goes.

def test_generated_code_decodes(record, habits, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    recording = record(habits, "generates", name="elsewhere/perf")
    assert {dump.parent for dump in tmp_path.rglob("jit-*.dump")} == {recording.path.parent}
    recording.checked_stats()
    made = Counter(tid for tid, _, symbol in (line[:3] for line in recording.script(
        "i1i", "tid,ip,sym")) if symbol.startswith("jit_"))
    assert sorted(made.values()) == [3001, 6003 + 3 + 2]


SWAPS = """
#include <sys/stat.h>
#include <unistd.h>
__attribute__((aligned(4096), noinline)) int later(void) { return 5; }
int main(int argc, char **argv) { unlink(*argv); mkfifo(*argv, 0600); return later(); }
"""


def test_a_fifo_in_place_of_a_mapped_file_is_not_opened(record, tmp_path):
    program = compile_program(tmp_path / "swaps", script(tmp_path / "swaps.c", SWAPS), "-static")
    record(program, status=5).checked_stats()


# The clock.

def test_records_are_in_order_of_time(record, habits, perf):
    recording = record(habits, "children")
    result = perf("script", "-i", recording.path, "--no-itrace", "--show-switch-events", "--ns",
                  "--show-task-events", "--show-mmap-events", "-F", "time")
    times = [nanoseconds(line.split()[0]) for line in result.stdout.splitlines()]
    assert len(times) > 20 and times == sorted(set(times))
    assert "out of order" not in result.stderr


# Filters.

def test_a_filter_on_a_path_that_its_syntax_cannot_hold(record, counted, perf, tmp_path):
    options = ["--filter", "filter middle"]
    program = counted("filtered")
    wanted = record(program, options=options).script("i1ie", "ip,sym")
    recording = record(shutil.copy(program, tmp_path / "a b,c"), options=options, name="odd")
    assert len(wanted) > 50 and recording.script("i1ie", "ip,sym") == wanted
    listing = perf("script", "-i", recording.path, "--itrace=i1ie", "-F", "ip").stdout
    assert listing.split() == [ip for ip, _ in wanted]


def test_a_filter_on_a_library(record, habits):
    libc = re.search(r"/\S+/libc\.so\.6", subprocess.check_output(["ldd", habits], text=True))[0]
    options = ["--filter", f"filter * @ {libc}"]
    full = record(habits, "requests").script("i1i", "ip,sym,symoff,dso")
    part = record(habits, "requests", options=options).script("i1ie", "ip,sym,symoff,dso")
    wanted = [line[1] for line in full if "libc.so" in line[-1] and line[1] != "[unknown]"]
    assert wanted and [line[1] for line in part if line[1] != "[unknown]"] == wanted


def test_start_stop_and_tracestop(record, counted):
    program = counted("filtered")
    full = record(program).symbols()
    wanted, on = [], False
    for symbol in full:
        on = symbol == "after" or (on and symbol != "leaf")
        wanted += [symbol] * on
    assert record(program, options=["--filter", "start after, stop leaf"]).symbols() == wanted
    stopped = record(program, options=["--filter", "tracestop after"])
    assert stopped.symbols() == full[:full.index("after")]


# The flight recorder.

def test_trigger_after(record, habits):
    options = ["--trigger", "request", "--trigger-after"]
    assert "never fired" in record(habits, "requests", options=[*options, "100s"]).stderr
    recording = record(habits, "warms", options=[*options, "500ms"])
    assert recording.symbols()[-1] == "warms"
    # After a slow start the first request is late enough too, so only the time can be checked.
    times = [nanoseconds(time) for time, _ in recording.script("b", "time,ip")]
    assert times[-1] - times[0] > 499_000_000


# A recorder that dies.

def test_no_process_hangs_when_the_recorder_is_killed(recording, habits):
    with recording.start("sh", "-c", f"{habits} works 200000; :") as recorder:
        assert recorder.stdout.readline() == "done\n"
        recorder.kill()
        recorder.wait()
        recorder.stdin.write("again\n")
        recorder.stdin.close()
        assert recorder.stdout.read() == "done\n"


# What a snapshot lacks.

NESTED = """
#include <unistd.h>
volatile int sum;
__attribute__((noinline)) void nested(int depth)
{
    if (depth)
        nested(depth - 1);
    else
        usleep(20000);
    for (int i = 0; i < TURNS; i++)
        sum++;
}
int main(void) { nested(2); }
"""


@pytest.mark.parametrize("turns, overwrites", [(10, False), (200000, True)])
def test_only_a_ring_that_overwrote_is_said_to_lack_a_call(record, tmp_path, turns, overwrites):
    source = tmp_path / "nested.c"
    source.write_text(NESTED)
    program = compile_program(tmp_path / "nested", source, f"-DTURNS={turns}", "-static")
    recording = record(program, options=["--trigger", "nested", "--trigger-slower-than", "10ms",
                                         "--snapshots", "9", "-m", ",16K"])
    assert recording.stderr.count("snapshot at the trigger") == 3
    assert recording.stderr.count("no longer held") == 3 * overwrites
    assert recording.stats()["gaps"] == []
