"""The recorder against this kernel, with the events that it has, and on the software unit."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

SOURCE = r"""
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile long counter;
void tick(void) { counter++; }
void request(int ms) { if (ms) usleep(1000 * ms); }
void *ticks(void *n) { for (long i = 0; i < (long)n; i++) tick(); return 0; }
void *serve(void *_) { request(0); request(300); request(0); return 0; }
void in_thread(void *(*run)(void *), long n)
{
    pthread_t thread;
    pthread_create(&thread, 0, run, (void *)n);
    pthread_join(thread, 0);
}

int main(int argc, char **argv)
{
    printf("%d\n", getpid());
    fflush(stdout);
    if (!strcmp(argv[1], "wait")) getchar();
    if (!strcmp(argv[1], "serve")) in_thread(serve, 0);
    if (!strcmp(argv[1], "spin")) for (;;) { ticks((void *)atol(argv[2])); usleep(1000); }
    ticks((void *)atol(argv[2]));
    in_thread(ticks, atol(argv[2]));
    for (int i = 0; i < 7; i++) getppid();
    if (!strcmp(argv[1], "crash")) *(volatile int *)0 = 0;
}
"""
KERNEL, SOFTWARE = ["--unit=hardware", "-e", "cpu-clock:u"], ["--unit=software"]
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def compile_workload(path, *options):
    subprocess.run(["cc", "-xc", "-no-pie", "-pthread", "-Wl,--build-id", *options, "-o", path,
                    "-"], input=SOURCE.encode(), check=True)
    return path


def breakpoint_on_tick(program):
    symbols = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    return ["-e", f"mem:0x{re.search(r'(.*) T tick', symbols)[1]}:x:u"]


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    return compile_workload(tmp_path_factory.mktemp("live") / "workload")


@pytest.fixture(scope="session")
def watch_tick(program):
    return breakpoint_on_tick(program)


@pytest.fixture
def kernel(auxtrace):
    if auxtrace("record", *KERNEL, "-N", "-o", "/dev/null", "true", check=False).returncode:
        pytest.skip("perf_event_open is not allowed here")


@pytest.fixture(params=["kernel", "software"])
def unit(request):
    if request.param == "software":
        return SOFTWARE
    request.getfixturevalue("kernel")
    return KERNEL


@pytest.fixture
def data(tmp_path):
    return tmp_path / "perf.data"


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(pid):
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


@contextmanager
def started(*command, **options):
    def default_signals():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          stderr=subprocess.PIPE, start_new_session=True,
                          **{"preexec_fn": default_signals, **options}) as child:
        try:
            yield child
        finally:
            child.kill()


def recorder(auxtrace, *arguments, **options):
    return started(*auxtrace.command("record", *arguments), env=auxtrace.env, **options)


def spin(unit):
    """A clock samples only a busy program, and a trace of one would grow too fast."""
    return "spin", 20_000 if unit is SOFTWARE else 2_000_000


def await_ticks(data, unit):
    """Goes by the header's size of the data, as the file grows before a pass is readable."""
    least = 200_000 if unit is SOFTWARE else 8000
    until(lambda: int.from_bytes(data.read_bytes()[48:56], "little") > least)


def samples(perf, data, fields="ip,sym"):
    return [line.split() for line in perf("script", "-i", data, "-F", fields).stdout.splitlines()]


def marks(auxtrace, data):
    return re.findall(r"^snapshot +(\w+)", auxtrace("info", "-i", data).stdout, re.M)


def assert_readable(auxtrace, perf, data, unit):
    assert "workload" in auxtrace("info", "-i", data).stdout
    if unit is SOFTWARE:
        stats = json.loads(auxtrace("stats", "--json", "-i", data).stdout)
        assert stats["calls"] > 20000 and stats["errors"] == 0
    output = perf("script", "-i", data, "--itrace=i1000ie", "-F", "ip,sym").stdout
    assert "tick" in output and "trace error" not in output


@pytest.mark.parametrize("options", [[], ["-z"], ["-m", "16"]])
def test_breakpoint_counts_every_call(kernel, auxtrace, perf, program, watch_tick, data, options):
    result = auxtrace("record", "-o", data, *watch_tick, *options, program, "run", 300)
    assert [sample[1] for sample in samples(perf, data)] == ["tick"] * 600
    assert len({sample[0] for sample in samples(perf, data, "tid")}) == 2
    assert not auxtrace("info", "--strict", "-i", data).stderr
    if options == ["-z"]:
        sizes = re.search(r"compressed (\S+) bytes of records to (\S+)", result.stderr).groups()
        before, after = (int(size.replace(",", "")) for size in sizes)
        assert before > 600 * 48 > 2 * after


def test_records_straddle_the_end_of_a_small_ring(kernel, auxtrace, perf, program, data):
    with recorder(auxtrace, "-o", data, *KERNEL, "-m", 1, program, *spin(KERNEL)) as child:
        child.stdout.readline()
        until(lambda: data.stat().st_size > 8 * resource.getpagesize())
        child.terminate()
        child.wait(120)
    periods = samples(perf, data, "period")
    assert len(periods) > 400 and all(period == periods[0] for period in periods)


def test_per_thread_follows_one_thread(kernel, auxtrace, perf, program, watch_tick, data):
    auxtrace("record", "-o", data, *watch_tick, "--per-thread", program, "run", 300)
    assert len(samples(perf, data)) == 300


@pytest.mark.parametrize("options", [[], ["-z3"]])
def test_pipe_form(kernel, auxtrace, perf, program, watch_tick, data, options):
    with data.open("wb") as file:
        result = auxtrace("record", "-o", "-", *watch_tick, *options, program, "run", 50,
                          stdout=file)
    assert re.search(r"^\d+$", result.stderr, re.M), "the command's stdout goes to stderr"
    assert perf("script", "-i", "-", input=data.read_bytes()).stdout.count(" tick") == 100
    assert watch_tick[1] in auxtrace("info", "--strict", "-i", data).stdout


@needs_root
@pytest.mark.parametrize("pipe", [False, True])
def test_tracepoint(kernel, auxtrace, perf, program, data, pipe):
    if not Path("/sys/kernel/tracing/events/raw_syscalls").exists():
        pytest.skip("tracefs is not mounted")
    with data.with_name("stdout").open("wb") as file:
        auxtrace("record", "-o", "-" if pipe else data, "-e", "raw_syscalls:sys_enter",
                 "-e", "sched:sched_process_exit", program, "run", 1, stdout=file)
    output = (perf("script", "-i", "-", input=data.with_name("stdout").read_bytes()) if pipe
              else perf("script", "-i", data)).stdout
    assert output.count("raw_syscalls:sys_enter: NR 110 ") == 7
    assert output.count("sched:sched_process_exit: comm=workload") == 2


@pytest.mark.parametrize("option, count", [("-p", 80), ("-t", 40)])
def test_attach(kernel, auxtrace, perf, program, watch_tick, data, option, count):
    with started(program, "wait", "40") as target:
        pid = target.stdout.readline().strip()
        with recorder(auxtrace, "-o", data, *watch_tick, option, pid) as child:
            until(lambda: data.exists() and b"libc" in data.read_bytes())
            target.communicate("\n")
            assert child.wait(120) == 0
    assert samples(perf, data, "comm,ip,sym") == [["workload", watch_tick[1][6:-4].lstrip("0"),
                                                   "tick"]] * count


@needs_root
@pytest.mark.parametrize("options", [["-a"], ["-C", str(min(os.sched_getaffinity(0)))]])
def test_cpus(kernel, auxtrace, perf, data, options):
    """This sees other tests' processes too, so it has an address of its own, and goes by pid."""
    own = compile_workload(data.with_name("pinned"), "-Wl,-Ttext-segment=0x77700000")
    pid = auxtrace("record", "-N", "-m", "4M", "-o", data, *breakpoint_on_tick(own), *options,
                   "taskset", "-c", min(os.sched_getaffinity(0)), own, "run", 25).stdout.strip()
    assert samples(perf, data, "comm,pid").count(["pinned", pid]) == 50
    tasks = perf("script", "-i", data, "--show-task-events", "-F", "comm").stdout
    assert f":{os.getpid()}/{os.getpid()}" in tasks


def test_a_rebuild_loses_nothing(kernel, auxtrace, perf, program, watch_tick, data):
    own = shutil.copy(program, data.with_name("rebuilt"))
    auxtrace("record", "-o", data, *watch_tick, own, "run", 5)
    shutil.copyfile("/usr/bin/true", own)
    perf.env["HOME"] = auxtrace.env["HOME"]
    assert [sample[1] for sample in samples(perf, data)] == ["tick"] * 10
    assert re.search(r"found +\w{40} .*rebuilt", auxtrace("info", "-i", data).stdout)
    assert list((auxtrace.home / ".debug/[vdso]").glob("*/vdso"))
    assert "rebuilt" in perf("buildid-list", "-i", data).stdout


@needs_root
@pytest.mark.parametrize("options, arguments, expected", [
    (["--trigger", "tick"], ["run", 5], ["trigger"]),
    (["--trigger", "tick", "--snapshots", 3], ["run", 2], ["trigger"] * 3),
    (["--trigger", "tick", "--trigger-after", "10m"], ["run", 5], ["exit"]),
    (["--trigger", "tick"], ["crash", 5], ["trigger", "crash"]),
    (["--trigger", "request", "--trigger-slower-than", "250ms"], ["serve", 0], ["trigger"]),
    (["--trigger", "request", "--trigger-slower-than", "10m"], ["serve", 0], ["exit"]),
])
def test_triggers(unit, auxtrace, perf, program, data, options, arguments, expected):
    own = shutil.copy(program, data.with_name("workload"))
    result = auxtrace("record", "-o", data, *unit, *options, own, *arguments, check=False)
    assert result.returncode == (139 if "crash" in expected else 0), result.stderr
    assert marks(auxtrace, data) == expected
    assert ("never fired" in result.stderr) == (expected == ["exit"])
    assert not perf("script", "-i", data, "--itrace=e").stderr, "perf passes over the marks"
    if unit is SOFTWARE:
        assert re.search(r"kept [\d.]+ .?s of virtual time", result.stderr)


def test_trigger_in_a_running_process(kernel, auxtrace, program, data):
    with started(program, "spin", "100") as target:
        pid = target.stdout.readline().strip()
        result = auxtrace("record", "-o", data, *KERNEL, "-p", pid, "--trigger", "tick")
        assert target.poll() is None
    assert f"snapshot at the trigger in thread {pid}" in result.stderr


def test_sigusr2_takes_a_snapshot(unit, auxtrace, program, data):
    with recorder(auxtrace, "-o", data, *unit, "-S", program, "wait", 5) as child:
        child.stdout.readline()
        child.send_signal(signal.SIGUSR2)
        until(lambda: b"aux mark" in data.read_bytes())
        child.communicate("\n")
        assert child.returncode == 0
    assert marks(auxtrace, data) == ["request", "exit"]


@pytest.mark.parametrize("number, options, status", [
    (signal.SIGINT, [], 130), (signal.SIGTERM, [], 143),
    (signal.SIGKILL, [], -9), (signal.SIGKILL, ["-z"], -9),
])
def test_what_was_written_survives(unit, auxtrace, perf, program, data, number, options, status):
    with recorder(auxtrace, "-o", data, *unit, *options, program, *spin(unit)) as child:
        pid = int(child.stdout.readline())
        await_ticks(data, unit)
        child.send_signal(number)
        assert child.wait(120) == status
        until(lambda: is_gone(pid))
    assert_readable(auxtrace, perf, data, unit)
    assert ("killed" in auxtrace("info", "-i", data).stderr) == (number == signal.SIGKILL)


def test_no_more_room(unit, auxtrace, perf, program, data):
    with recorder(auxtrace, "-N", "-o", data, *unit, program, *spin(unit)) as child:
        pid = int(child.stdout.readline())
        await_ticks(data, unit)
        room = data.stat().st_size + 4000
        resource.prlimit(child.pid, resource.RLIMIT_FSIZE, (room, room))
        assert child.wait(120) == 125
        until(lambda: is_gone(pid))
        assert "what it holds can be read" in child.stderr.read()
    assert_readable(auxtrace, perf, data, unit)


def test_no_room_for_a_header(auxtrace, data):
    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    data.write_text("earlier")
    with recorder(auxtrace, "-o", data, *SOFTWARE, "echo", "ran", preexec_fn=fill) as child:
        stdout, stderr = child.communicate()
    assert (child.returncode, stdout) == (125, "")
    assert "cannot write" in stderr and "can be read" not in stderr
    assert data.with_suffix(".data.old").read_text() == "earlier"


def test_a_crash_keeps_the_recording(unit, auxtrace, perf, program, data):
    count = 20_000 if unit is SOFTWARE else 20_000_000
    result = auxtrace("record", "-o", data, *unit, program, "crash", count, check=False)
    assert result.returncode == 139
    assert_readable(auxtrace, perf, data, unit)


def test_status_mode_and_old_file(unit, auxtrace, data):
    data.write_text("earlier")
    assert auxtrace("record", "-o", data, *unit, "no-such-command", check=False).returncode == 125
    assert data.read_text() == "earlier"
    assert auxtrace("record", "-o", data, *unit, "sh", "-c", "exit 7", check=False).returncode == 7
    assert data.with_suffix(".data.old").read_text() == "earlier"
    assert data.stat().st_mode & 0o777 == 0o600


def test_the_command_gets_its_signals_back(unit, auxtrace, data):
    result = auxtrace("record", "-o", data, *unit, "sh", "-c", "kill -PIPE $$", check=False)
    assert result.returncode == 128 + signal.SIGPIPE


def test_ignored_signals_stay_ignored(unit, auxtrace, data):
    def ignore():
        signal.signal(signal.SIGPIPE, signal.SIG_IGN)

    with recorder(auxtrace, "-o", data, *unit, "sh", "-c", "kill -PIPE $$; exit 7",
                  preexec_fn=ignore) as child:
        assert child.wait(120) == 7


def test_closed_standard_descriptors(unit, auxtrace, data):
    def close():
        os.close(1)
        os.close(2)

    with recorder(auxtrace, "-o", data, *unit, "sh", "-c", "sleep 0.2; test ! -e /dev/fd/2",
                  preexec_fn=close) as child:
        assert child.wait(120) == 0


def test_signals_end_a_recorder_whose_output_is_blocked(auxtrace, program):
    with recorder(auxtrace, "-q", "-N", "-o", "-", *SOFTWARE, program, "spin", 100_000) as child:
        pid = int(child.stderr.readline())
        until(lambda: "pipe_write" in Path(f"/proc/{child.pid}/wchan").read_text())
        until(lambda: child.terminate() or child.poll() is not None)
        assert child.returncode == 128 + signal.SIGTERM
        until(lambda: is_gone(pid))


@pytest.mark.parametrize("words, status, advice", [
    (["--trigger=a", "--trigger=b", "true"], 2, "only one --trigger"),
    (["-z", "3", "true"], 2, "as in -z3"), (["--snapshot", "1M", "true"], 2, "--snapshot=1M"),
    (["-z", "--", "3"], 125, "cannot run 3"), (["--unit=sofware", "true"], 2, "mean software"),
    (["workload"], 125, "did you mean ./workload?"),
])
def test_mistakes(auxtrace, program, data, monkeypatch, words, status, advice):
    monkeypatch.chdir(program.parent)
    result = auxtrace("record", "-o", data, *words, check=False)
    assert (result.returncode, advice in result.stderr) == (status, True), result.stderr


def test_the_virtual_clock_is_declared(auxtrace, data):
    with data.open("wb") as file:
        auxtrace("record", "-o", "-", *SOFTWARE, "true", stdout=file)
    assert re.search(r"^clock +virtual", auxtrace("info", "-i", data).stdout, re.M)
    assert auxtrace("script", "-i", data, "--itrace=e").stderr.count("times are virtual") == 1


@pytest.mark.slow
def test_check(auxtrace):
    """The workload is auxtrace itself, and qemu cannot hold a sanitizer's shadow memory."""
    result = auxtrace("record", "--check")
    assert result.stdout.startswith("ok: ") and "because" in result.stderr


@needs_root
@pytest.mark.parametrize("options, words", [
    (["-a", "-e", "cpu-clock:u"], "perf_event_paranoid"),
    (["-e", "cpu-clock:u", "-m", "1G"], "mlock limit"),
])
def test_refusals_name_their_cure(kernel, auxtrace, options, words):
    if Path("/proc/sys/kernel/perf_event_paranoid").read_text().strip() not in ("1", "2"):
        pytest.skip("needs a kernel.perf_event_paranoid of 1 or 2")
    with open(auxtrace.program) as binary:
        result = subprocess.run([f"/proc/self/fd/{binary.fileno()}", "record", "--unit=hardware",
                                 "-o", "/dev/null", *options, "/usr/bin/true"], user=65534,
                                pass_fds=[binary.fileno()], capture_output=True, text=True,
                                env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert result.returncode == 125 and words in result.stderr, result.stderr
