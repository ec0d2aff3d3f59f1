"""What all commands share: help, bad options, and inputs and outputs that misbehave."""

import fcntl
import os
import re
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import TIMEOUT_SECONDS, judge

from support.workload import Workload

READERS = ["info", "dump", "stats", "script", "inject", "pack"]
COMMANDS = ["record", *READERS]
PAGE = os.sysconf("SC_PAGESIZE")


@pytest.fixture(scope="module")
def work(library):
    return Workload(library, 1)


@pytest.fixture
def source(work, library, tmp_path):
    return ["-i", work.record().write(tmp_path / "perf.data"), "--symfs", library.sysroot]


@pytest.fixture(scope="module")
def long_recording(library):
    return Workload(library, 5, turns=40, steps=3000, losses=0.5).record()


@pytest.fixture
def long_source(long_recording, library, tmp_path):
    """It has gaps from early on, and prints far more than a pipe holds."""
    return ["-i", long_recording.write(tmp_path / "long.data"), "--symfs", library.sysroot]


def start(auxtrace, *words, stdout=subprocess.PIPE):
    return subprocess.Popen(auxtrace.command(*words), env=auxtrace.env, stdin=subprocess.DEVNULL,
                            stdout=stdout, stderr=subprocess.PIPE)


def finish(child):
    stderr = child.communicate(timeout=TIMEOUT_SECONDS)[1].decode()
    judge(child.args, child.returncode, stderr, check=False)
    return child.returncode, stderr


def options_by_heading(auxtrace, command):
    sections = (part.strip("\n") for part in auxtrace(command, "--help").stdout.split("\n\n"))
    return {heading[1]: re.findall(r"^  (?:-\w, |    )--([\w-]+)", section, re.M)
            for section in sections if (heading := re.match(r" (\S.*):$", section, re.M))}


@pytest.mark.parametrize("command", COMMANDS)
def test_no_heading_is_empty_and_no_description_leans_on_another(auxtrace, command):
    headings = options_by_heading(auxtrace, command)
    assert headings and all(headings.values())
    assert not re.search(r"  (Its|As in) |likewise", auxtrace(command, "--help").stdout)


@pytest.mark.parametrize("command, listed, unlisted", [
    ("script", "jobs symfs vmlinux pid time raw", ""), ("info", "symfs pid raw", "time jobs"),
    ("dump", "pid time raw", "symfs vmlinux jobs"), ("inject", "jobs time", "raw output-base"),
    ("pack", "symfs vmlinux", "pid time raw jobs")])
def test_help_lists_what_the_command_uses(auxtrace, command, listed, unlisted):
    headings = options_by_heading(auxtrace, command)
    assert headings["Input"] == ["force", "input", "strict"]
    names = set(sum(headings.values(), []))
    assert names >= set(listed.split()) and not names & set(unlisted.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_the_advice_after_a_mistake_works(auxtrace, command):
    result = auxtrace(command, "--nonsense", check=False)
    assert (result.returncode, result.stderr) == (
        2, f"auxtrace: {command} has no option --nonsense; `auxtrace {command} --help` lists those "
           "that it has\n")
    usage = auxtrace(command, "--usage").stdout
    assert usage.startswith(f"Usage: auxtrace {command} [-") and "[--help]" in usage
    assert "--usage" not in auxtrace(command, "--help").stdout


@pytest.mark.parametrize("words", ["--version", "--help", "help stats", "stats --usage",
                                   *(f"{command} --help" for command in COMMANDS)])
def test_help_that_cannot_be_written_fails(auxtrace, words):
    with open("/dev/full", "wb") as full:
        result = auxtrace(*words.split(), stdout=full, check=False)
    assert (result.returncode, result.stderr) == (
        1, "auxtrace: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("command, option", [
    *(("script", option) for option in [
        "--cpuid=zz", "--cpuid=", "--cpuid=GenuineIntel,6", "--cpuid=GenuineIntel,6,0x55",
        "--cpuid=GenuineIntel,6,85,4,1", "--time=.", "--time=1,.", "--time=.%-5%",
        "--time=99999999999999999999999,", "--pid=99999999999999999999999", "--tid=1-2147483648",
        "--cpu=18446744073709551615", "-F,", "--comms=", "--symbols=,", "--dsos=",
        "--itrace=bs99999999999999999999999"]),
    ("info", "--time=1,2"), ("pack", "--pid=1"), ("inject", "--raw=pt"), ("stats", "--raw=pt")])
def test_a_bad_option_is_refused_by_name(auxtrace, source, tmp_path, command, option):
    output = ["-o", tmp_path / "out"] if command in ("pack", "inject") else []
    result = auxtrace(command, *source, *output, option, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.match(r"[\w-]+", option)[0] in result.stderr


@pytest.mark.parametrize("option", ["--snapshots=1.5", "-z2.5", "--pid=99999999999999999999999"])
def test_record_takes_only_whole_numbers(auxtrace, tmp_path, option):
    result = auxtrace("record", "-o", tmp_path / "out", option, "true", check=False)
    assert result.returncode == 2 and re.search("takes|too large", result.stderr)


@pytest.mark.parametrize("option", ["--cpuid=GenuineIntel,6,85", "--cpuid=GenuineIntel,6,85,4",
                                    "--time=.5,", "--time=0.,", "--pid=0-2147483647"])
def test_the_edges_of_good_options(auxtrace, source, option):
    result = auxtrace("stats", *source, option)
    assert (result.stdout, result.stderr) == (auxtrace("stats", *source).stdout, "")


@pytest.mark.parametrize("option, path, cause", [
    ("--symfs", "absent", "No such file or directory"), ("--symfs", "perf.data", "Not a directory"),
    ("--buildid-dir", "absent", "No such file or directory"),
    ("--guestmount", "perf.data", "Not a directory"), ("--vmlinux", "", "Is a directory")])
def test_a_path_must_be_of_its_kind(auxtrace, source, tmp_path, option, path, cause):
    result = auxtrace("stats", *source, option, tmp_path / path, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (
        1, "", f"auxtrace: {option}: cannot read {tmp_path / path}: {cause}\n")


def test_no_letters_make_no_samples_as_in_perf(auxtrace, perf, source):
    result = auxtrace("script", *source, "--itrace=")
    assert result.stdout == perf("script", *source, "--itrace=").stdout == ""
    assert result.stderr.count("\n") == 1 and "--itrace= has no letters" in result.stderr
    assert auxtrace("script", *source, "--no-itrace").stderr == ""


@pytest.mark.parametrize("command, option", [
    *((command, option) for command in ["info", "dump", "stats", "script", "inject --itrace=b"]
      for option in ["--cpu=99", "--tid=77777", "--pid=77777", "--comms=nobody"]),
    *((command, "--time=9000,") for command in ["dump", "stats", "script", "inject --itrace=b"])])
def test_a_filter_that_matches_nothing_is_named(auxtrace, source, command, option):
    lines = auxtrace(*command.split(), *source, option).stderr.splitlines()
    assert len(lines) == 1 and f"warning: {option.split('=')[0]} matches nothing" in lines[0]


@pytest.mark.parametrize("option", ["--symbols=absent", "--dsos=absent"])
def test_filters_that_leave_nothing_to_print(auxtrace, source, option):
    result = auxtrace("script", *source, option)
    assert (result.stdout, result.stderr) == (
        "", f"auxtrace: warning: the filters leave nothing of {source[1]}\n")


@pytest.mark.parametrize("command", ["info", "dump", "stats", "script", "script --itrace=e",
                                     "inject --itrace=b"])
def test_filters_that_match_are_quiet(auxtrace, source, command):
    assert auxtrace(*command.split(), *source, "--cpu=0,99", "--pid=100").stderr == ""


def test_filters_narrow_the_lists_of_info(auxtrace, source):
    def listed(*options):
        text = auxtrace("info", *source, *options).stdout
        return re.findall(r"of cpu (\d+)", text), re.findall(r"^ +\d+ +(\d+)  ", text, re.M)

    cpus, tids = listed()
    assert len(cpus) > 1 and len(tids) > 1
    assert listed("--cpu", cpus[1], "--tid", tids[1]) == ([cpus[1]], [tids[1]])


@pytest.mark.parametrize("command", ["script --itrace=b", "stats", "inject --itrace=b"])
def test_a_closed_pipe_is_quiet(auxtrace, long_source, command):
    words = [*command.split(), *long_source, "--strict"]
    assert auxtrace(*words, stdout=subprocess.DEVNULL, check=False).returncode == 3
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        assert finish(start(auxtrace, *words, stdout=pipe)) == (0, "")


def is_waiting_or_gone(child):
    return Path(f"/proc/{child.pid}/stat").read_text().rpartition(") ")[2][0] in "SZ"


@pytest.mark.parametrize("command", ["script --itrace=b", "dump", "inject --itrace=b"])
def test_a_non_blocking_stdout_waits_for_its_reader(auxtrace, long_source, command):
    words = [*command.split(), *long_source, "--jobs=1"]
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PAGE)
    os.set_blocking(writing, False)
    with start(auxtrace, *words, stdout=writing) as child, open(reading, "rb") as pipe:
        os.close(writing)
        select.select([pipe], [], [], TIMEOUT_SECONDS)
        while not is_waiting_or_gone(child):
            time.sleep(0.01)
        output = pipe.read()
        assert finish(child)[0] == 0
    expected = subprocess.check_output(auxtrace.command(*words), env=auxtrace.env)
    assert len(output) > PAGE and output == expected


@pytest.mark.parametrize("command", ["script --itrace=i1i -j1", "script --itrace=i1i -j2", "dump"])
def test_an_input_that_shrinks_is_explained(auxtrace, long_source, command):
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PAGE)
    with (start(auxtrace, *command.split(), *long_source, stdout=writing) as child,
          open(reading, "rb") as pipe):
        os.close(writing)
        assert pipe.read(1)
        os.truncate(long_source[1], 0)
        pipe.read()
        status, stderr = finish(child)
    assert status == 1 and stderr.count("\n") == 1 and "probably truncated" in stderr


@pytest.mark.slow
@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "XCPU", "ABRT", "SEGV"])
def test_a_fatal_signal_leaves_no_draft(auxtrace, work, tmp_path, name):
    number = signal.Signals[f"SIG{name}"]
    command = ["prlimit", "--core=0", "env", "--default-signal",
               *auxtrace.command("inject", "-i", "-", "-o", tmp_path / "out")]
    with subprocess.Popen(command, env=auxtrace.env, stdin=subprocess.PIPE, bufsize=0) as child:
        child.stdin.write(work.record().pipe())
        while child.poll() is None and not any(f.stat().st_size for f in tmp_path.iterdir()):
            time.sleep(0.01)
        child.send_signal(number)
        assert child.wait() == -number
    assert list(tmp_path.iterdir()) == []
