"""What `inject` writes, as real perf reads it."""

import os
import re
import signal
import subprocess
import time

import pytest

from support.containers import Container, Kind
from support.flow import assert_same
from test_containers import (BRANCH, CYCLES, FIELDS, SCHEDULER, SHOW_ALL, lines, rarer_records,
                             record_work, samples_and_tasks, traced, written)

HARDWARE = "perf-data/quipper/perf.data.intel_pt-4.14"
SAMPLE_FIELDS = "comm,pid,tid,cpu,period,event,ip"


@pytest.fixture
def output(tmp_path):
    return tmp_path / "injected.data"


@pytest.fixture
def read(perf, tmp_path_factory):
    """What perf prints of a file, with no binaries at hand."""
    nowhere = tmp_path_factory.mktemp("nowhere")
    return lambda path, *options: lines(
        perf("script", "-f", "-i", path, "--symfs", nowhere, "--ns", *options).stdout)


@pytest.fixture
def perfs_inject(perf, corpus, tmp_path):
    """perf inject has no --symfs, so it gets the binaries from its cache."""
    def inject(trace, *options):
        needed = perf("buildid-list", "-f", "-i", trace).stdout.split()[1::2]
        perf("buildid-cache", "-a", ",".join(f"{corpus}/pt-model/sysroot{n}" for n in needed))
        perf("inject", "-f", "-i", trace, "-o", tmp_path / "perfs.data", *options)
        return tmp_path / "perfs.data"
    return inject


def through_pipes(auxtrace, data, output, *options):
    with open(output, "wb") as file:
        auxtrace("inject", "-i", "-", *options, input=data, stdout=file)
    assert output.read_bytes().startswith(b"PERFILE2\x10\0")
    return output


def record_counts(perf, path):
    stats = perf("report", "-f", "--stats", "-i", path).stdout.partition("Aggregated stats:")[2]
    totals = re.split(r"\n\S", stats)[0]
    return {kind: int(count) for kind, count in re.findall(r"(\w+) events: +(\d+)", totals)}


# Samples in place of the trace


@pytest.mark.parametrize("letters, fields", [
    ("i1000il", SAMPLE_FIELDS + ",brstack"), ("i500il16", "tid,brstack"),
    ("i1000ig", SAMPLE_FIELDS), ("cr", SAMPLE_FIELDS)])
def test_perf_reads_what_it_reads_from_its_own(auxtrace, perfs_inject, read, model, output,
                                               letters, fields):
    options = f"--itrace={letters}", "--strip"
    auxtrace("inject", *model("ls"), "-o", output, *options)
    expected = read(perfs_inject(model("ls")[1], *options), "-F", fields)
    assert_same(read(output, "-F", fields), expected)
    assert len(expected) > 1000


@pytest.mark.slow
def test_branch_stacks_of_threads_that_move(auxtrace, perfs_inject, read, model, output):
    """perf at times forgets the branches from before a move, so its stack may be the shorter."""
    options = "--itrace=i100000il", "--strip"
    auxtrace("inject", *model("mix"), "-o", output, *options)
    ours, perfs = (sorted(read(path, "-F", "tid,ip,brstack"), key=lambda line: line.split()[0])
                   for path in (output, perfs_inject(model("mix")[1], *options)))
    assert len(ours) == len(perfs) > 1000
    assert_same([our[:len(their)] for our, their in zip(ours, perfs)], perfs)
    assert sum(our != their for our, their in zip(ours, perfs)) < 5


@pytest.mark.threaded
def test_output_does_not_depend_on_jobs_or_on_the_form_of_the_input(auxtrace, model, tmp_path):
    _, trace, *symfs = model("ls")
    with open(tmp_path / "pipe", "wb") as file:
        auxtrace("inject", "-i", trace, stdout=file)
    for jobs in 1, 3:
        auxtrace("inject", *model("ls"), "--itrace=b", "--jobs", jobs, "-o", tmp_path / f"{jobs}")
    auxtrace("inject", "-i", "-", *symfs, "--itrace=b", "-o", tmp_path / "piped",
             input=(tmp_path / "pipe").read_bytes())
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()
    direct, injected, piped = (
        auxtrace("script", "-i", path, *symfs, "--itrace=b", "-F", "tid,time,ip,addr,sym").stdout
        for path in (trace, tmp_path / "1", tmp_path / "piped"))
    assert direct and direct == injected == piped


def test_other_records_and_features_pass_through(auxtrace, perf, corpus, tmp_path, output):
    trace = corpus / HARDWARE
    auxtrace("inject", "-i", trace, "--symfs", tmp_path, "--itrace=i1000il", "-o", output)
    before, after = record_counts(perf, trace), record_counts(perf, output)
    kept = "MMAP", "MMAP2", "COMM", "EXIT", "SAMPLE", "SWITCH_CPU_WIDE", "TIME_CONV"
    assert [after[kind] for kind in kept] == [before[kind] for kind in kept]
    assert {"AUX", "AUXTRACE", "AUXTRACE_INFO", "ITRACE_START"} <= before.keys() - after.keys()

    def facts(path):
        header = perf("report", "-f", "--header-only", "-I", "-i", path).stdout
        return [line for line in lines(header) if not re.match(
            "# (captured on|data |feat offset|event :|missing|contains |time of|sample dur)", line)
        ] + sorted(lines(perf("buildid-list", "-f", "-i", path).stdout))

    assert facts(output) == facts(trace)
    events = lines(perf("evlist", "-f", "-i", trace).stdout)
    assert lines(perf("evlist", "-f", "-i", output).stdout)[:len(events)] == events


def test_strip_leaves_out_samples_and_switches(auxtrace, perf, corpus, tmp_path, output):
    auxtrace("inject", "-i", corpus / HARDWARE, "--symfs", tmp_path, "--itrace=i1000il", "--strip",
             "-o", output)
    counts = record_counts(perf, output)
    assert "MMAP2" in counts and not counts.keys() & {"SAMPLE", "SWITCH_CPU_WIDE"}


def test_gaps_become_error_records(auxtrace, read, corpus, tmp_path, output):
    without_code = "-i", corpus / HARDWARE, "--symfs", tmp_path, "--itrace=e"
    result = auxtrace("inject", *without_code, "-o", output, "--strict", check=False)
    assert result.returncode == 3 and "missing code" in result.stderr
    expected, found = ([line for line in script if "trace error" in line] for script in (
        lines(auxtrace("script", *without_code).stdout), read(output)))
    assert expected and sorted(found) == sorted(expected)


def test_aux_samples_lose_their_trace(auxtrace, read, corpus, tmp_path, output):
    trace = corpus / "perf-data/memgaze/ptwrite-aux-sample.data"
    auxtrace("inject", "-i", trace, "--symfs", tmp_path, "--itrace=e", "-o", output)
    samples = [line for line in read(output, "-F", FIELDS) if "trace error" not in line]
    assert samples == read(trace, "--no-itrace", "-F", FIELDS)
    assert output.stat().st_size < trace.stat().st_size / 2


def test_the_files_own_samples_get_stacks(auxtrace, read, corpus, tmp_path, output):
    options = "-i", corpus / HARDWARE, "--symfs", tmp_path, "--itrace=GL"
    auxtrace("inject", *options, "-o", output)
    direct, injected = (auxtrace("script", *source, "-F", "tid,time,ip,brstack").stdout
                        for source in (options, ("-i", output, "--symfs", tmp_path)))
    assert injected == direct
    assert BRANCH.findall(" ".join(read(output, "-F", "brstack"))) == BRANCH.findall(direct) != []


def test_filters_keep_the_sideband(auxtrace, perf, read, model, tmp_path, output):
    options = *model("ls"), "--itrace=i1000il"
    auxtrace("inject", *options, "-o", tmp_path / "whole")
    whole = read(tmp_path / "whole", "-F", "comm,time,ip,dso,brstack")
    start = re.search(r"\d+\.\d+", whole[1000])[0]
    auxtrace("inject", *options, "--time", f"{start},", "-o", output)
    part = read(output, "-F", "comm,time,ip,dso,brstack")
    assert 0 < len(part) < len(whole) and part == whole[-len(part):]
    assert record_counts(perf, output)["MMAP2"] == record_counts(perf, tmp_path / "whole")["MMAP2"]


# From form to form


@pytest.mark.parametrize("options", [[], ["--itrace=b"]])
def test_tracepoints_survive_from_pipe_to_pipe(auxtrace, perf, read, tmp_path, output, options):
    recorded = record_work(perf, tmp_path, *SCHEDULER, pipe=True)
    through_pipes(auxtrace, recorded.read_bytes(), output, *options)
    fields = "-F", "comm,tid,time,event,trace"
    assert read(output, *fields) == read(recorded, *fields)
    assert any(re.search("sched_process_exec: filename=.*cksum", x) for x in read(output, *fields))


@pytest.mark.parametrize("options", [[], ["--itrace"]])
@pytest.mark.parametrize("source, order", [("file", "<"), ("pipe", "<"), ("file", ">")])
@pytest.mark.parametrize("target", ["file", "pipe"])
def test_any_form_becomes_any_other(auxtrace, read, tmp_path, output, source, order, target,
                                    options):
    c, native = traced(order), traced()
    data = getattr(c, source)(samples_and_tasks(c) + rarer_records(c))
    if target == "pipe":
        through_pipes(auxtrace, data, output, *options)
    else:
        auxtrace("inject", "-i", "-", "-o", output, *options, input=data)
    original = written(tmp_path, getattr(native, target)(samples_and_tasks(native)
                                                         + rarer_records(native)))
    script = read(output, *SHOW_ALL)
    assert script == read(original, *SHOW_ALL)
    assert any("who=sleeper cpu=3" in line for line in script)


def test_a_copy_keeps_its_trace(auxtrace, perf, model, tmp_path, output):
    _, trace, *symfs = model("ls")
    through_pipes(auxtrace, trace.read_bytes(), tmp_path / "pipe")
    auxtrace("inject", "-i", tmp_path / "pipe", "-o", output)
    original, copy = (perf("script", "-f", "-i", path, *symfs, "--itrace=i1000il", "-F", "brstack")
                      for path in (trace, output))
    assert BRANCH.search(copy.stdout) and copy.stdout == original.stdout


@pytest.mark.parametrize("file, count", [
    ("fibo.compressed2.pipe.data", 547), ("sleep.compressed2.data", 7), ("sleep.data", 7)])
def test_a_copy_of_a_newer_file_is_for_any_perf(auxtrace, read, corpus, output, file, count):
    auxtrace("inject", "-i", corpus / "perf-data/linux-perf-data" / file, "-o", output)
    assert len(read(output, "-F", "tid,time")) == count


@pytest.mark.parametrize("file", ["armv7-3.4", "group_desc-4.14", "hybrid_topology", "raw-3.4"])
def test_features_of_every_age_suit_a_pipe(auxtrace, read, corpus, output, file):
    path = corpus / f"perf-data/quipper/perf.data.{file}"
    through_pipes(auxtrace, path.read_bytes(), output)
    assert read(output, "-F", FIELDS) == read(path, "-F", FIELDS) != []


# The output file, and mistakes


def test_the_input_is_never_replaced(auxtrace, tmp_path):
    data = Container([CYCLES]).file([])
    path = written(tmp_path, data)
    (tmp_path / "link").symlink_to(path)
    result = auxtrace("inject", "-i", tmp_path / "link", "-o", path, "--itrace=i", check=False)
    assert result.returncode == 2 and "is the input" in result.stderr
    assert path.read_bytes() == data


def test_an_unread_pipe_gets_a_warning(auxtrace, tmp_path, output, monkeypatch):
    monkeypatch.chdir(tmp_path)
    written(tmp_path, Container([CYCLES]).file([]))
    assert "-i -" in auxtrace("inject", "-o", output, input=b"x").stderr
    assert "-i -" not in auxtrace("inject", "-i", "perf.data", "-o", output, input=b"x").stderr


def test_a_failure_leaves_the_old_output(auxtrace, tmp_path, output):
    c = Container([CYCLES])
    output.write_text("old")
    unknown_trace = c.file([c.record(Kind.AUXTRACE_INFO, c.pack("I4x", 99))])
    result = auxtrace("inject", "-i", "-", "--itrace", "-o", output, input=unknown_trace,
                      check=False)
    assert result.returncode == 1 and "cannot decode" in result.stderr
    assert list(tmp_path.iterdir()) == [output] and output.read_text() == "old"


def test_an_interruption_leaves_nothing(auxtrace, tmp_path, output):
    c = Container([CYCLES])
    with subprocess.Popen(auxtrace.command("inject", "-i", "-", "-o", output), bufsize=0,
                          stdin=subprocess.PIPE, env=auxtrace.env) as child:
        child.stdin.write(c.pipe([c.sample(CYCLES, 1, 0)]))
        while child.poll() is None and not any(f.stat().st_size for f in tmp_path.iterdir()):
            time.sleep(0.01)
        child.terminate()
        assert child.wait() == -signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_a_fifo_gets_pipe_form(auxtrace, read, tmp_path, output):
    c = Container([CYCLES])
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["cp", tmp_path / "fifo", output]):
        auxtrace("inject", "-i", "-", "-o", tmp_path / "fifo",
                 input=c.file([c.sample(CYCLES, 1, 0)]))
    assert read(output, "-F", "tid") == ["11"]


@pytest.mark.parametrize("options, complaint", [
    (["-j"], "--jobs"), (["-j2"], "--jobs"), (["--jit"], "--jit"), (["-b"], "has no option -b"),
    (["--strip"], "--strip needs --itrace"), (["--tid=1"], "needs --itrace"),
    (["--raw=pt", "--itrace"], "--raw")])
def test_what_is_not_supported_is_refused_by_name(auxtrace, output, options, complaint):
    result = auxtrace("inject", "-o", output, *options, check=False)
    assert result.returncode == 2 and complaint in result.stderr
