"""Ordinary samples in every container, as auxtrace and perf print them."""

import os
import re
import select
import subprocess
from dataclasses import replace
from functools import partial
from random import Random

import pytest

from conftest import TIMEOUT_SECONDS
from support import containers
from support.containers import Branch, Container, Event, Field, Kind
from support.flow import assert_same
from support.sampled import (BRANCHES, CYCLES, LISTED, PRINTS, WAKEUP, WAKEUP_FORMAT, printing,
                             rarer_records, samples_and_tasks, traced, wakeup)

FIELDS = "pid,tid,time,period,event,ip"
CALLER = re.compile(r"([0-9a-f]+)(?: \[unknown\])?")
BRANCH = re.compile(r"0x\w+/0x\w+/./././\d+")


def lines(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def load_biases(mappings):
    found = re.findall(r"\[(\w+)\(\w+\) @ (\w+)", mappings)
    return {0} | {bias for start, offset in found
                  for bias in (int(start, 16), (int(start, 16) - int(offset, 16)) % 2**64)}


@pytest.fixture
def both(auxtrace, perf, tmp_path_factory):
    """The lines of `script`, which must be perf's, with no binaries at hand."""
    nowhere = tmp_path_factory.mktemp("nowhere")

    def script(path, *options):
        command = "script", "-f", "-i", path, "--symfs", nowhere, "--ns"
        ours, perfs = (lines(program(*command, *options).stdout) for program in (auxtrace, perf))
        if ours != perfs:
            # perf 6.1 prints a caller's offset in its file, where later ones print its address.
            # From a pipe, perf prints a caller's symbol even if -F does not ask for it.
            mappings = perf(*command, "--no-itrace", "--show-mmap-events", "-F", "tid").stdout
            biases = load_biases(mappings)
            for i, pair in enumerate(zip(ours, perfs)):
                our, their = (CALLER.fullmatch(line) for line in pair)
                if our and their and (int(our[1], 16) - int(their[1], 16)) % 2**64 in biases:
                    perfs[i] = our[1]
        assert_same(ours, perfs)
        return ours
    return script


def written(folder, data, file="perf.data"):
    (folder / file).write_bytes(data)
    return folder / file


# The corpus

# perf 6.1 refuses their attrs or their compression, or fails on the pipe.
COUNTS = {
    "linux-perf-data/fibo.compressed2.pipe.data": 547,
    "linux-perf-data/sleep.compressed.data": 8,
    "linux-perf-data/sleep.compressed.pipe.data": 8,
    "linux-perf-data/sleep.compressed2.data": 7,
    "linux-perf-data/sleep.compressed2.pipe.data": 7,
    "linux-perf-data/sleep.data": 7,
    "quipper/perf.data.piped.intel_pt-4.14": 11,
    "memgaze/ptwrite-aux-sample.data": 252,
}


@pytest.mark.parametrize("file", COUNTS)
def test_corpus_file_has_its_known_number_of_samples(auxtrace, corpus, file):
    path = corpus / "perf-data" / file
    options = "--no-itrace", "-F", "tid,time"
    from_file = auxtrace("script", "-i", path, *options).stdout
    assert len(lines(from_file)) == COUNTS[file]
    assert auxtrace("script", "-i", "-", *options, input=path.read_bytes()).stdout == from_file


@pytest.mark.parametrize("file", [file for file in COUNTS if "sleep" in file])
def test_newer_corpus_files_have_perfs_samples(auxtrace, both, corpus, tmp_path, file):
    """perf 6.1 reads a copy with smaller attrs and no compression, which has the same records."""
    path, copy = corpus / "perf-data" / file, tmp_path / "copy.data"
    options = "--no-itrace", "-F", FIELDS
    auxtrace("inject", "-i", path, "-o", copy)
    ours = lines(auxtrace("script", "--ns", "-i", path, *options).stdout)
    assert ours == both(copy, *options) and len(ours) == COUNTS[file]


def test_corpus_aux_samples_are_perfs(both, corpus):
    file = "memgaze/ptwrite-aux-sample.data"
    script = both(corpus / "perf-data" / file, "--no-itrace", "-F", FIELDS)
    assert sum(not CALLER.fullmatch(line) for line in script) == COUNTS[file]


@pytest.mark.parametrize("share", range(3))
def test_corpus_files_have_perfs_samples(both, corpus, share):
    files = sorted((corpus / "perf-data/quipper").glob("perf.data.*"))
    assert len(files) == 33
    for path in files[share::3]:
        if f"quipper/{path.name}" not in COUNTS:
            assert both(path, "--no-itrace", "-F", FIELDS), path.name


@pytest.mark.parametrize("file", ["branch-4.14", "branch_stack_hw_index",
                                  "raw_callgraph_branch-3.4"])
def test_corpus_branch_stacks(auxtrace, perf, corpus, file):
    command = "script", "-f", "-i", corpus / f"perf-data/quipper/perf.data.{file}", "-F", "brstack"
    ours, perfs = (BRANCH.findall(program(*command).stdout) for program in (auxtrace, perf))
    assert_same(ours, perfs)
    assert ours


@pytest.mark.parametrize("file", ["branch_stack_spec", "intel_pt-4.14"])
def test_corpus_sideband_is_shown_as_perf_shows_it(both, corpus, file):
    path = corpus / f"perf-data/quipper/perf.data.{file}"
    script = both(path, "--no-itrace", "-F", "comm,pid,tid,time", *SHOW_ALL)
    assert script[0].startswith("swapper 0/0 0.000000000: PERF_RECORD_MMAP")


# Recorded here

WORK = ["sh", "-c", "for i in 1 2; do head -c 20000000 /dev/zero | cksum & done >/dev/null; wait"]
CLOCK = ["-e", "cpu-clock", "-F", "5000", "-g"]
SCHEDULER = ["-e", "sched:sched_switch", "-e", "sched:sched_process_exec"]


def record_work(perf, folder, *options, pipe=False):
    """Records WORK with real perf, into a file in either form."""
    path = folder / "recorded.data"
    command = "record", "-N", "--no-bpf-event", *options, "-o", "-" if pipe else path, "--"
    with open(path if pipe else os.devnull, "wb") as output:
        result = perf(*command, *WORK, stdout=output, check=False)
    if result.returncode and re.search("permission|paranoid|tracefs", result.stderr, re.I):
        pytest.skip(f"perf may not record here: {result.stderr}")
    assert result.returncode == 0, result.stderr
    return path


@pytest.fixture
def record(perf, tmp_path):
    return partial(record_work, perf, tmp_path)


@pytest.mark.parametrize("options, pipe", [
    ([], False), (["-z"], False), ([], True), (["-z"], True),
    (["--threads"], False), (["--threads=package", "-z"], False),
], ids=["plain", "zstd", "pipe", "zstd-pipe", "threads", "threads-zstd"])
def test_recorded_samples(both, record, options, pipe):
    assert len(both(record(*CLOCK, *options, pipe=pipe), "-F", FIELDS)) > 10


def test_recorded_group_gives_a_sample_for_each_member(both, record):
    path = record("-e", "{page-faults,task-clock}:S", "--no-inherit", "-c", "5")
    assert any("task-clock" in line for line in both(path, "-F", FIELDS))


@pytest.mark.parametrize("pipe", [False, True])
def test_recorded_tracepoints(both, record, pipe):
    script = both(record(*SCHEDULER, pipe=pipe), "-F", "comm,tid,cpu,time,event,trace")
    assert any(re.search("sched:sched_process_exec: filename=.*cksum", line) for line in script)
    assert any("sched:sched_switch: " in line for line in script)


# Byte order

SHOW_ALL = [f"--show-{kind}-events" for kind in
            ("task", "mmap", "switch", "namespace", "cgroup", "lost", "bpf", "text-poke")]
WRITERS = {"little-64": ("<", 8), "little-32": ("<", 4), "big-64": (">", 8), "big-32": (">", 4)}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer_gives_perfs_lines(both, tmp_path, writer):
    c = traced(*WRITERS[writer])
    path = written(tmp_path, c.file(samples_and_tasks(c)))
    script = both(path, "-F", FIELDS + ",comm,cpu", *SHOW_ALL)
    assert script[2:5] == ["worker 10/11 [002] 0.000002000: 1000 cycles:", "401111", "401222"]
    assert sum("PERF_RECORD_" in line for line in script) == 9
    assert both(path, "-F", "hw:ip", "-F", "trace:trace", "-G")[-1] == (
        f"who=sleeper cpu=3 delay={2**40 + 5}")


@pytest.mark.parametrize("writer", WRITERS)
def test_branch_flags_of_every_writer(auxtrace, perf, tmp_path, writer):
    c = Container([BRANCHES], *WRITERS[writer])
    path = written(tmp_path, c.file(samples_and_tasks(c)[2:3]))
    for program in auxtrace, perf:
        script = program("script", "-f", "-i", path, "-F", "ip,brstack").stdout
        assert BRANCH.findall(script) == [
            "0x401010/0x401800/P/-/-/300", "0x401820/0x401004/M/-/-/7"]


def test_rarer_records_are_shown_as_perf_shows_them(both, tmp_path):
    c = traced()
    assert len(both(written(tmp_path, c.file(rarer_records(c))), "-F", FIELDS, *SHOW_ALL)) == 5


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_byte_order_makes_no_difference(auxtrace, form):
    def script(c):
        data = getattr(c, form)(samples_and_tasks(c) + rarer_records(c))
        result = auxtrace("script", "-i", "-", *SHOW_ALL, input=data)
        return result.stdout

    assert script(traced(">")) == script(traced("<"))
    assert "who=sleeper" in script(traced(">"))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("others", [[], [Event(2, fields=Field.IDENTIFIER | Field.TID)]])
def test_stale_bytes_after_a_trailer_are_not_one(auxtrace, order, others):
    """Some kernels make these records a trailer longer for each further event that wants them."""
    c = Container([CYCLES, *others], order)
    bodies = {Kind.KSYMBOL: c.pack("QIHH", 0xFFFF0000, 64, 1, 0) + containers.name("bpf_prog"),
              Kind.BPF_EVENT: c.pack("HHI8x", 2, 0, 42),
              Kind.TEXT_POKE: c.pack("QHH", 0x1234, 3, 2) + bytes(5)}
    stale = c.sideband(Kind.SWITCH, b"", 9000, tid=99, cpu=3)[8:]
    data = c.file(c.record(kind, c.sideband(kind, body, 1000)[8:] + stale)
                  for kind, body in bodies.items())
    result = auxtrace("script", "-i", "-", "-F", "tid,time", *SHOW_ALL, input=data)
    assert re.findall(r"(\d+) +(\S+): +PERF_RECORD_", result.stdout) == [("11", "0.000001")] * 3


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "pipe"])
def test_a_whole_group_carries_the_branch_counters_of_a_member(auxtrace, tmp_path, order, form):
    alone, leader, member = (replace(BRANCHES, id=i, fields=BRANCHES.fields | Field.WEIGHT,
                                     branch_counters=i == 3) for i in (1, 2, 3))
    c = Container([alone, leader, member], order)
    c.features[containers.GROUP_DESC] = c.pack("I", 1) + c.string("group") + c.pack("II", 1, 2)
    path = written(tmp_path, getattr(c, form)(
        c.sample(event, event.id, 0, branches=[Branch(1, 2, True, 3)], weight=70 + event.id,
                 counters=[] if event is alone else [5]) for event in c.events))
    auxtrace("inject", "-i", path, "-o", tmp_path / "copy.data")
    for each in path, tmp_path / "copy.data":
        assert lines(auxtrace("script", "-i", each, "-F", "weight").stdout) == ["71", "72", "73"]


@pytest.mark.parametrize("version", range(3))
def test_big_endian_trace_errors_are_turned_by_their_format(auxtrace, tmp_path, version):
    def error(c):
        body = c.pack("6IQ", 1, 8, 2, 10, 11, version, 0x401000)
        body += c.pack("Q", 5000) * (version >= 1) + containers.name("Lost trace data", 64)
        return c.record(Kind.AUXTRACE_ERROR, body + c.pack("II", 300, 4) * (version >= 2))

    big, copy = Container([CYCLES], ">"), tmp_path / "copy.data"
    auxtrace("inject", "-i", "-", "-o", copy, input=big.file([error(big)]))
    assert error(Container([CYCLES])) in copy.read_bytes()


def test_events_within_the_header_are_refused(auxtrace):
    c = Container([CYCLES])
    data = c.file([c.sample(CYCLES, 1, 0)])
    result = auxtrace("script", "-i", "-", input=data[:24] + bytes(8) + data[32:], check=False)
    assert result.returncode == 1 and "at offset 0x18 (the events overlap it)" in result.stderr


def test_big_endian_trace_buffers(auxtrace, perf, tmp_path):
    c = Container([Event(1, 8, name="intel_pt//u")], ">")
    trace = b"\x02\x82" * 8 + b"\x02\x23\x99\x01\x4d\x00\x10\x40\x00".ljust(16, b"\0")
    path = written(tmp_path, c.file([
        c.record(Kind.AUXTRACE_INFO, c.pack("I4x10Q", 1, 8, 0, 1, 0, 1, 1 << 10, 1 << 11, 0, 0, 1)),
        c.record(Kind.AUXTRACE, c.pack("3QIii4x", len(trace), 0, 5, 0, -1, 1)) + trace]))
    for dump in auxtrace("dump", "-i", path), perf("report", "-f", "-D", "-i", path):
        assert re.search("PSB.*PSBEND.*MODE.Exec.*TIP 0x401000", dump.stdout, re.DOTALL)


# Names and tracepoints


def test_events_without_names_get_perfs(both, tmp_path):
    events = [Event(0), Event(0, config=1, exclude_kernel=True), Event(0, precise_ip=2),
              Event(0, config=77, exclude_guest=False), Event(0, containers.SOFTWARE, 2),
              Event(0, containers.RAW, 0x1C0, exclude_user=True), Event(0, 33),
              *(Event(0, containers.CACHE, config) for config in (0, 0x10102, 0x104, 9, 0x300))]
    events = [replace(event, id=i + 1) for i, event in enumerate(events)]
    c = Container(events)
    path = written(tmp_path, c.file(c.sample(event, event.id, 0) for event in events))
    assert len(set(both(path, "-F", "event"))) == len(events)


def test_big_endian_modifiers(auxtrace):
    c = Container([Event(1, exclude_kernel=True, precise_ip=2, exclude_guest=False)], ">")
    data = c.file([c.sample(c.events[0], 1, 0)])
    script = auxtrace("script", "-i", "-", "-F", "event", input=data).stdout
    assert lines(script) == ["cycles:uhpp:"]


def test_tracepoint_is_named_by_its_format(both, tmp_path):
    c = Container([replace(WAKEUP, name=None)])
    c.add_tracepoint("test", WAKEUP_FORMAT)
    assert both(written(tmp_path, c.file([wakeup(c, 1)])), "-F", "event") == ["test:wakeup:"]


def test_tracepoint_data_is_not_trusted(auxtrace):
    c = traced()
    data = c.file([wakeup(c, 1, "a\nb\x1b[0m"), wakeup(c, 2, size=5000)])
    script = lines(auxtrace("script", "-i", "-", "-F", "trace:trace", input=data).stdout)
    assert [line.partition(" cpu")[0] for line in script] == [
        r"who=a\x0ab\x1b[0m", "[the data does not fit its format]"]


@pytest.mark.parametrize("sound, damaged", [
    ("REC->cpu", "REC->cpx"), ("REC->cpu", "1 % 0"), ("(who)", "(who"), ("int cpu", "int \1pu"),
    ('%llu"', "%llu"), ("offset:8", "offset:"), ("int cpu", "int[] cpu"),
    ("int cpu", "long int[] x cpu"), ("int cpu", "long int[] cpu[2]")])
def test_a_damaged_format_is_left_out(auxtrace, sound, damaged):
    c = Container([WAKEUP])
    c.add_tracepoint("test", WAKEUP_FORMAT.replace(sound, damaged))
    result = auxtrace("script", "-i", "-", "-F", "event,trace", input=c.file([wakeup(c, 1)]))
    assert lines(result.stdout) == ["test:wakeup:"]
    assert "the format of a tracepoint is damaged" in result.stderr


def printed(auxtrace, print_format):
    result = auxtrace("script", "-i", "-", "-F", "trace:trace", input=printing(print_format))
    assert not result.stderr
    return result.stdout.strip()


@pytest.mark.parametrize("print_format", PRINTS)
def test_what_kernels_print(auxtrace, print_format):
    assert printed(auxtrace, print_format) == PRINTS[print_format]


@pytest.mark.distinct
@pytest.mark.parametrize("print_format", [
    '"%d", 1 / (0)', '"%d", 8 / 2 / 4', '"%d", REC->five ? 1 : REC->bytes[0]',
    '"%d", REC->bytes[0][0]', '"%d", 1 + + ? 2', '"%d", unknown(REC->five)', '"%d", sizeof(REC)',
    '"%s", __print_flags(REC->ent.pid, "|", { 1, "A" })', '"%s", __print_symbolic(1, { })',
    pytest.param('"%d", REC->five' + "+1" * 30000, id="chain"),
    pytest.param('"%d", ' + "(" * 100 + "REC->five" + ("+1" * 300 + ")") * 100, id="chains"),
    pytest.param('"%d", ' + "1 ? " * 15000 + "1", id="conditions"),
    pytest.param('"%d", ' + "! " * 2000 + "1", id="nots")])
def test_fields_are_listed_where_the_library_cannot_parse(auxtrace, print_format):
    assert printed(auxtrace, print_format) == LISTED


@pytest.mark.distinct
@pytest.mark.parametrize("print_format", [
    '"%d", 1 / REC->zero', '"%d", REC->five ? 1 % REC->zero : 0', '"%d", REC->bytes[REC->minus]',
    '"%s", __print_hex(REC->bytes, REC->minus)', '"%s", __print_hex(5, 5)',
    '"%s", __print_array(REC->bytes, REC->five, 8)', '"%s", __get_str(five)',
    '"%.*s", REC->minus, "a"', '"%2000000000d", 1', '"%ls", "a"',
    '"%d", __get_rel_dynamic_array_len(near)'])
def test_a_sample_cannot_lead_the_library_astray(auxtrace, print_format):
    assert printed(auxtrace, print_format) == "[the data does not fit its format]"


def test_only_the_first_format_with_an_id_counts(auxtrace):
    c = Container([WAKEUP])
    c.add_tracepoint("test", WAKEUP_FORMAT, WAKEUP_FORMAT.replace("offset:8", "offset:9000000"))
    result = auxtrace("script", "-i", "-", "-F", "trace:trace", input=c.file([wakeup(c, 1)]))
    assert "who=sleeper" in result.stdout and "tracepoint is damaged" in result.stderr


# Directories


def test_files_of_a_directory_are_merged_by_time(both, tmp_path):
    """Each file holds two rings, emptied at uneven intervals, and one falls far behind."""
    c = Container([CYCLES])
    random = Random(1)
    rings = [[] for _ in range(6)]
    parts = [[], [], [], []]
    for time in range(1, 12001):
        cpu = random.randrange(6)
        rings[cpu].append(c.sample(CYCLES, time, time, cpu=cpu))
        if random.random() < (0.0005 if cpu == 0 else 0.02):
            parts[cpu // 2] += rings[cpu]
            rings[cpu] = []
    for cpu, ring in enumerate(rings):
        parts[cpu // 2] += ring
    path = c.directory(tmp_path / "threads", samples_and_tasks(c)[:1], parts)
    assert both(path, "-F", "time") == [f"0.{time:09}:" for time in range(1, 12001)]


def test_damage_in_a_directory_names_its_file(auxtrace, tmp_path):
    c = Container([CYCLES])
    samples = [c.sample(CYCLES, time, 0) for time in range(1, 5)]
    path = c.directory(tmp_path / "threads", samples_and_tasks(c)[:1],
                       [samples[::2], [samples[1], samples[3][:-1]]])
    result = auxtrace("script", "-i", path, "-F", "time")
    assert len(lines(result.stdout)) == 3
    assert result.stderr.count("in data.1, the file is truncated") == 1
    assert f"the record at {len(samples[1]):#x}" in result.stderr


@pytest.mark.parametrize("file", ["data", "data.0"])
def test_a_fifo_in_a_directory_is_not_waited_on(auxtrace, tmp_path, file):
    c = Container([CYCLES])
    path = c.directory(tmp_path / "threads", samples_and_tasks(c)[:1], [[]])
    (path / file).unlink()
    os.mkfifo(path / file)
    result = auxtrace("script", "-i", path, check=False)
    assert result.returncode == 1 and f"{path / file} is not a regular file" in result.stderr


@pytest.mark.parametrize("order", "<>")
def test_the_version_of_a_directory_says_which_files_count(auxtrace, both, tmp_path, order):
    c = Container([CYCLES], order)
    paths = [c.directory(tmp_path / str(version), [c.sample(CYCLES, 1, 0)],
                         [[c.sample(CYCLES, 2, 0)]], version) for version in range(3)]
    assert [len(both(path, "-F", "time")) for path in paths[:2]] == [1, 2]
    assert len(lines(auxtrace("script", "-i", paths[0] / "data", "-F", "time").stdout)) == 1
    result = auxtrace("script", "-i", paths[2], check=False)
    assert result.returncode == 1 and "version 2 of perf's directory format" in result.stderr
    (paths[1] / "data.0").unlink()
    assert "none of the data.N files" in auxtrace("script", "-i", paths[1]).stderr


def test_kcore_directory(both, tmp_path):
    c = traced()
    (tmp_path / "kcore_dir").mkdir()
    written(tmp_path, c.file(samples_and_tasks(c)), "data")
    assert len(both(tmp_path, "-F", "tid,time")) == 3


def test_what_is_not_a_recording_directory_is_explained(auxtrace, tmp_path):
    c = Container([CYCLES])
    path = c.directory(tmp_path / "threads", samples_and_tasks(c)[:1], [])
    for wrong, advice in (path / "data", "name the directory"), (tmp_path, "no file `data`"):
        result = auxtrace("script", "-i", wrong, check=False)
        assert result.returncode == 1 and advice in result.stderr


# Pipes


@pytest.mark.threaded
def test_a_pipe_gives_output_before_it_ends(auxtrace):
    c = Container([CYCLES])
    rounds = [c.sample(CYCLES, time, 0) + c.record(Kind.FINISHED_ROUND) for time in range(1, 9)]
    with subprocess.Popen(auxtrace.command("script", "-i", "-", "--ns", "-F", "time"), bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=auxtrace.env) as child:
        child.stdin.write(c.pipe(rounds[:7]))
        assert select.select([child.stdout], [], [], TIMEOUT_SECONDS)[0]
        first = child.stdout.readline()
        rest, _ = child.communicate(rounds[7])
    assert child.returncode == 0
    assert lines((first + rest).decode()) == [f"0.{time:09}:" for time in range(1, 9)]


@pytest.mark.parametrize("form", ["file", "pipe"])
def test_a_fifo_gives_what_its_file_gives(auxtrace, tmp_path, form):
    c = traced()
    path = written(tmp_path, getattr(c, form)(samples_and_tasks(c)))
    os.mkfifo(tmp_path / "fifo")
    with subprocess.Popen(["cp", path, tmp_path / "fifo"]):
        from_fifo = auxtrace("script", "-i", tmp_path / "fifo").stdout
    assert "who=sleeper" in from_fifo
    assert from_fifo == auxtrace("script", "-i", path).stdout
