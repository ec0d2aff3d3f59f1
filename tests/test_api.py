"""The public API, through the shared library: held to perf, to known runs and to the program."""

import errno
import json
import os
import re
import signal
import struct
import subprocess
from collections import Counter
from itertools import islice

import pytest

from conftest import BUILD, ROOT, Program
from support import containers, perfdata, programs
from support.binary import assemble
from support.flow import Branch, assert_same
from support.oracles import perf_script
from support.packets import encode
from support.perfdata import PerfData, Task
from support.tracer import Options, Tracer

HEADERS = sorted((ROOT / "include/auxtrace").glob("*.h"))
SYSTEM, USAGE, INPUT, UNSUPPORTED = "1234"
ANY, CALL, RETURN, ASYNC, INTERRUPT, TRACE_BEGIN = 1, 2, 4, 32, 64, 256
MAIN, OTHER = Task(100, 100), Task(200, 200)


class Rows(list):
    def of(self, kind):
        return [row[1:] for row in self if row[0] == kind]


@pytest.fixture
def built(tmp_path):
    """built(NAME) is that program of tests/api or examples."""
    return lambda name: Program(BUILD / "tests/api" / name, tmp_path)


def rows_from(program):
    return lambda *args, **how: Rows(line.split("\t")
                                     for line in program(*args, **how).stdout.splitlines())


@pytest.fixture
def session(built):
    return rows_from(built("api_session"))


@pytest.fixture
def bare(built):
    return rows_from(built("api_bare"))


def output_of(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def nanoseconds(text):
    return str(int(text.rstrip(":").replace(".", "")))


# The library and its headers


def test_exactly_the_declared_functions_are_exported():
    declared = {name for header in HEADERS
                for name in re.findall(r"^AUX_API [^(]*?(\w+)\(", header.read_text(), re.M)}
    listing = output_of("nm", "--dynamic", "--defined-only", BUILD / "libauxtrace.so")
    exported = {name for _, kind, name in map(str.split, listing.splitlines()) if kind != "A"}
    assert "aux_trace_run" in declared
    assert exported == {f"{name}@@AUXTRACE_0.1" for name in declared}
    assert "[libauxtrace.so.0]" in output_of("readelf", "--dynamic", BUILD / "libauxtrace.so")


def test_the_program_does_not_need_the_shared_library():
    assert "libauxtrace" not in output_of("readelf", "--dynamic", BUILD / "auxtrace")
    assert "libauxtrace.so.0" in output_of("readelf", "--dynamic", BUILD / "tests/api/edge_map")


@pytest.mark.parametrize("language", ["c -std=c99", "c++ -std=c++11"])
def test_each_header_stands_alone_and_has_no_padding(language):
    """A later field could hide in padding, which an earlier caller need not have zeroed."""
    output_of("gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic", "-Wpadded", "-Werror",
              f"-I{ROOT}/include", "-x", *language.split(), *HEADERS)


def test_cpp_callers_use_the_plain_names(tmp_path):
    (tmp_path / "a.cc").write_text("#include <auxtrace/auxtrace.h>\n"
                                   "const char *f() { return aux_version(); }\n")
    output_of("g++", "-c", f"-I{ROOT}/include", "-o", tmp_path / "a.o", tmp_path / "a.cc")
    assert "aux_version" in output_of("nm", "--undefined-only", tmp_path / "a.o").split()


def test_callers_of_other_releases(built):
    assert "[       OK ]" in built("api_sizes")().stdout


# Sessions


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return programs.Program(tmp_path_factory.mktemp("program") / "program", seed=3, scale=6)


class SteadyTracer(Tracer):
    """Only sync points tell the time, since random cycle counts would send it back and forth."""

    def _filler(self):
        pass


def traced(steps, seed=0):
    """The packets and the flow of a run, with a sync point every so often."""
    tracer = SteadyTracer(Options(timing=True), seed)
    tracer.start(steps[0].ip)
    for at in range(0, len(steps), 500):
        tracer.execute(steps[at:at + 500])
        tracer.psb(steps[at:at + 500][-1].to)
    tracer.stop(steps[-1].to)
    return bytes(tracer.packets.data), tracer.flow


def load(recording, time, task, binary):
    recording.comm(time, task, f"task{task.tid}", is_exec=True)
    for segment in binary.segments():
        recording.mmap(time, task, binary.path, segment.address, len(segment.code), segment.offset)


@pytest.fixture(scope="module")
def two_cpus(program):
    """A recording of two processes that run at the same time, and the flow of each."""
    recording = PerfData(cpus=2)
    flows = {}
    for cpu, task in enumerate([MAIN, OTHER]):
        recording.switch(1, cpu, None, task)
        recording.itrace_start(2, task, cpu)
        load(recording, 3, task, program.binary)
        data, flows[task.tid] = traced(list(islice(program.run(), 40000)), cpu)
        recording.trace(10**9, task, data, cpu=cpu)
    return recording.write(program.binary.path.with_suffix(".data")), flows


def jumps_of(flow):
    return [(f"{event.source:x}", f"{event.target:x}")
            for event in flow.events if isinstance(event, Branch)]


def totals_of(flow):
    return [str(count) for count in flow.totals().values()]


@pytest.mark.parametrize("source", ["file", "fd", "memory"])
def test_each_source_gives_the_run_in_time_order(session, two_cpus, source):
    path, flows = two_cpus
    rows = session("-s", source, "-t", "b", "run,count,contents", path)
    samples = rows.of("sample")
    assert sorted(samples, key=lambda sample: int(sample[1])) == samples
    for tid, flow in flows.items():
        assert_same([(ip, to) for owner, _, ip, to, *_ in samples if owner == str(tid)],
                    jumps_of(flow))
        assert [str(tid), str(tid), f"task{tid}", *totals_of(flow)[:3]] in rows.of("thread")
    assert rows.of("totals") == [[str(sum(counts)) for counts in
                                  zip(*(flow.totals().values() for flow in flows.values()))]]
    assert rows.of("machine") == [["0", "0"]]
    assert rows.of("event") == [["intel_pt//u", "8"], ["dummy:u", "1"]]
    assert rows.of("trace")[0][0].startswith("Intel PT: TSC")


@pytest.mark.threaded
def test_callbacks_do_not_depend_on_the_workers(session, two_cpus):
    one, four = (session("-j", jobs, "-t", "i100ibg", "everything", two_cpus[0]) for jobs in (1, 4))
    assert_same(four, one)
    times = [int(row[2]) for row in one]
    assert times == sorted(times)
    assert {"COMM", "MMAP2", "SWITCH", "AUX"} <= {name for _, _, name in one.of("record")}
    assert any(len(sample[12].split()) > 2 for sample in one.of("sample"))


@pytest.mark.threaded
def test_branches_in_parallel(session, two_cpus):
    path, flows = two_cpus
    found = Counter((int(tid), ip, to) for tid, _, ip, to, _ in
                    session("-j", 4, "branches", path).of("branch"))
    assert found == Counter((tid, *jump) for tid, flow in flows.items() for jump in jumps_of(flow))


def test_branches_of_one_kind(session, two_cpus):
    path, flows = two_cpus
    found = session("-f", RETURN, "branches", path).of("branch")
    assert {int(flags, 16) for *_, flags in found} == {ANY | RETURN}
    assert len(found) == sum(isinstance(event, Branch) and event.flags == "return"
                             for flow in flows.values() for event in flow.events)


@pytest.mark.threaded
@pytest.mark.distinct
@pytest.mark.parametrize("name", ["coresight/q_elem", "coresight/trace_cov_a15",
                                  "perf-data/linux-perf-data/fibo.compressed2.pipe.data",
                                  "perf-data/quipper/perf.data.raw-3.4"])
def test_two_sessions_of_other_kinds_on_two_threads(session, corpus, name):
    """ETE, and the libraries that have state of their own: OpenCSD, zstd and libtraceevent."""
    steps = ("-j", 2, "-t", "b", "everything,contents", corpus / name)
    alone = session(*steps)
    assert alone.of("sample") and not alone.of("error")
    assert_same(session("-2", *steps), alone + alone)


@pytest.mark.parametrize("source", ["file", "fd"])
def test_a_run_refuses_a_file_that_has_shrunk(session, two_cpus, tmp_path, source):
    path = tmp_path / "perf.data"
    path.write_bytes(two_cpus[0].read_bytes())
    rows = session("-s", source, "truncate,count,branches,packets,samples", path)
    assert [row[:2] for row in rows] == [["error", INPUT]] * 4
    assert all("was truncated" in row[-1] for row in rows)


@pytest.mark.threaded
def test_two_sessions_on_two_threads(session, two_cpus):
    steps = ("-j", 2, "-t", "bi50il", "everything,count,contents", two_cpus[0])
    alone = session(*steps)
    assert len(alone) > 10000
    assert_same(session("-2", *steps), alone + alone)


@pytest.mark.threaded
@pytest.mark.parametrize("step", ["everything", "packets"])
def test_a_callback_stops_the_run(session, two_cpus, step):
    whole = session("-t", "b", step, two_cpus[0])
    assert_same(session("-j", 4, "-t", "b", "-n", 5000, f"{step},{step}", two_cpus[0]),
                whole[:5000] * 2)


def test_a_callback_stops_the_branches(session, two_cpus):
    rows = session("-j", 1, "-n", 1, "branches", two_cpus[0])
    assert 0 < len(rows.of("branch")) == len(rows) <= 512


def test_a_callback_cannot_run_its_own_session(session, two_cpus):
    assert session("nest", two_cpus[0]) == [
        ["error", USAGE, "0", "a callback cannot run or load its own session"]]


def test_the_clock_can_be_ignored(session, two_cpus):
    samples = session("-Z", "-t", "cZ", "run", two_cpus[0]).of("sample")
    assert {sample[1] for sample in samples} == {"0"}
    [[kind, _, message]] = session("-t", "cZ", "run", two_cpus[0]).of("error")
    assert kind == USAGE and "AUX_OPEN_IGNORE_CLOCK" in message


@pytest.mark.parametrize("step", ["run", "gaps", "branches"])
def test_gaps_are_never_silent(session, two_cpus, tmp_path, step):
    gaps = session("-y", tmp_path, "-t", "b", step, two_cpus[0]).of("gap")
    assert {(tid, name) for tid, _, _, name, _ in gaps} == {("100", "missing code"),
                                                            ("200", "missing code")}
    assert all("program" in explanation for *_, explanation in gaps)


def test_errors_say_what_kind_they_are(session, tmp_path):
    assert session("run", tmp_path / "absent")[0][:3] == ["error", SYSTEM, str(errno.ENOENT)]
    (tmp_path / "text").write_text("This is not a recording.\n" * 10)
    for source in "file", "fd", "memory":
        assert session("-s", source, "run", tmp_path / "text")[0][:3] == ["error", INPUT, "0"]


def test_damage_is_a_warning(session, two_cpus, tmp_path):
    whole = two_cpus[0].read_bytes()
    (tmp_path / "cut").write_bytes(whole[:len(whole) * 3 // 4])
    rows = session("-s", "memory", "-t", "b", "run,contents", tmp_path / "cut")
    assert "truncated at offset" in rows.of("warning")[0][0]
    assert len(rows.of("sample")) > len(jumps_of(two_cpus[1][MAIN.tid]))


@pytest.fixture
def piped_samples():
    fields = containers.Field
    event = containers.Event(1, name="cycles", fields=containers.USUAL | fields.CALLCHAIN
                             | fields.RAW | fields.BRANCH_STACK | fields.ADDR)
    container = containers.Container([event])
    return container.pipe([container.sample(event, 77, 0xa, addr=0xb, period=5, chain=[0xa, 0xc],
                                            raw=b"\1\2\3\4",
                                            branches=[containers.Branch(0xd, 0xe, True, 1)])])


def test_a_stream_runs_once_unless_it_is_loaded(session, piped_samples):
    once = session("-s", "fd", "run,run", "/dev/stdin", input=piped_samples)
    [sample] = once.of("sample")
    assert sample[:7] == ["11", "77", "a", "b", "cycles", "5", "1"]
    assert sample[12:] == ["a c ", "d>e ", "01020304"]
    [[kind, _, message]] = once.of("error")
    assert kind == USAGE and "aux_trace_load()" in message
    assert session("load,run,run", "-", input=piped_samples) == [["sample", *sample]] * 2


@pytest.mark.parametrize("step", ["count", "branches", "packets"])
def test_a_run_that_needs_a_trace_says_so(session, piped_samples, step):
    [[_, kind, _, message]] = session(step, "-", input=piped_samples)
    assert kind == INPUT and "no AUX data" in message


def test_symbols_agree_with_the_program(session, auxtrace, model):
    _, path, _, symfs = model("ls")
    lines = auxtrace("script", *model("ls"), "--itrace=i997i", "--ns", "-F",
                     "comm,tid,time,ip,sym,symoff,dso").stdout.splitlines()
    expected = [[comm, tid, nanoseconds(time), *rest] for comm, tid, time, *rest in
                map(str.split, lines)]
    assert len(expected) > 1000
    assert_same([[comm, tid, time, ip, name + f"+0x{offset}" * (name != "[unknown]"), f"({dso})"]
                 for tid, time, ip, _, _, _, _, comm, _, name, offset, dso, *_ in
                 session("-y", symfs, "-t", "i997i", "run", path).of("sample")], expected)


def test_the_samples_of_a_file_agree_with_perf(session, corpus, tmp_path):
    path = corpus / "perf-data/quipper/perf.data.callgraph-3.4"
    lines = perf_script(tmp_path, "-i", path, "-G", "--ns", "-F", "tid,time,ip").splitlines()
    expected = [[tid, nanoseconds(time), ip] for tid, time, ip in map(str.split, lines)]
    assert len(expected) > 1000
    assert_same([sample[:3] for sample in session("run", path).of("sample")], expected)


def test_guests_are_among_the_machines(session, tmp_path):
    container = containers.Container([containers.Event(1, name="cycles")])
    kernel = struct.pack("<ii3Q", 4242, 0, 0xffffffff81000000, 0x1000, 0)
    guest_kernel = 4
    (tmp_path / "data").write_bytes(container.file([container.sideband(
        containers.Kind.MMAP, kernel + containers.name("[guest.kernel.kallsyms]_text"), 1,
        guest_kernel, pid=4242)]))
    assert session("contents", tmp_path / "data").of("machine") == [["0", "0"], ["4242", "1"]]


# Live sessions


@pytest.fixture
def live(tmp_path):
    program = Program(BUILD / "tests/api/api_session", tmp_path)
    return lambda *args: rows_from(program)("-s", "live", *args)


ENDLESS = ("sh", "-c", "while :; do :; done")


@pytest.mark.threaded
def test_a_live_session_gives_what_its_saved_file_gives(live, session, auxtrace, tmp_path):
    saved = tmp_path / "saved.data"
    steps = ("-j", 2, "-t", "ci1000ig")
    rows = live(*steps, "-o", saved, "everything,contents,status",
                "sh", "-c", "/bin/true | /bin/true; exit 7")
    assert os.WEXITSTATUS(int(rows.pop()[1])) == 7
    assert len(rows.of("sample")) > 1000 and len(rows.of("thread")) >= 3
    assert not rows.of("gap") and not rows.of("error")
    assert_same(rows, session(*steps, "everything,contents", saved))

    auxtrace.env["HOME"] = str(tmp_path)
    stats = json.loads(auxtrace("stats", "--json", "-i", saved).stdout)
    assert stats["calls"] == sum(int(sample[8], 16) == ANY | CALL for sample in rows.of("sample")
                                 if sample[4].startswith("branches"))


@pytest.mark.threaded
def test_a_callback_ends_a_live_recording(live):
    assert live("interrupt,status", *ENDLESS) == [["status", str(signal.SIGTERM.value)]]


@pytest.mark.threaded
@pytest.mark.parametrize("saves", [False, True])
def test_closing_a_live_session_ends_its_command(live, session, tmp_path, saves):
    saved = tmp_path / "saved.data"
    rows = live(*["-o", saved] * saves, "-n", 10, "run", *ENDLESS)
    assert len(rows.of("sample")) == len(rows) == 10
    assert not os.path.exists(f"/proc/{rows[0][1]}")
    assert not saves or session("-n", 10, "run", saved) == rows


def test_a_live_session_that_cannot_start(live, tmp_path):
    [[_, kind, number, message]] = live("run", tmp_path / "absent")
    assert (kind, number) == (SYSTEM, str(errno.ENOENT)) and "cannot run" in message
    [[*_, message]] = live("-o", tmp_path / "absent/saved", "run", "touch", tmp_path / "ran")
    assert "cannot write" in message and not (tmp_path / "ran").exists()


def test_a_copy_that_cannot_be_written_is_an_error(live):
    assert [row[:2] for row in live("-o", "/dev/full", "gaps", "true").of("error")] == [
        [SYSTEM, str(errno.ENOSPC)]]


# Bare buffers


def edges_of(steps):
    return [(step.ip, step.to) for step in steps if step.needs and "syscall" not in step.flags]


@pytest.fixture
def buffers(program, tmp_path):
    """The path, the steps and the flow of a short run and of a long one."""
    def make(length):
        steps = list(islice(program.run(), length))
        data, flow = traced(steps)
        (tmp_path / f"{length}.pt").write_bytes(data)
        return tmp_path / f"{length}.pt", steps, flow

    return make(60), make(30000)


def test_bare_buffers_again_and_again(bare, program, buffers):
    steps, expected = [], []
    for path, _, flow in buffers * 2:
        steps += ["branches", path, "count", path]
        expected += [*jumps_of(flow), totals_of(flow), totals_of(flow)]
    rows = bare("pt", "image", program.binary.path, 0, *steps)
    assert_same([tuple(row[3:5]) if row[0] == "branch" else row[1:] for row in rows], expected)


def test_the_edge_map_has_each_edge_of_the_run(bare, program, buffers):
    for path, steps, flow in buffers:
        edges = Counter(edges_of(steps))
        rows = bare("pt", "image", program.binary.path, 0, "edges", path, "edges", path,
                    *(word for edge in edges for word in ("slot", *edge)))
        expected = Counter()
        for [slot], count in zip(rows.of("slot"), edges.values(), strict=True):
            expected[int(slot)] += count
        assert len(expected) > 0.95 * len(edges)
        assert rows.of("edge") == [[str(slot), str(min(count, 255))]
                                   for slot, count in sorted(expected.items())] * 2
        assert rows.of("totals") == [totals_of(flow)] * 2
    assert max(expected.values()) > 255


def test_bare_code_may_be_loaded_twice(bare, tmp_path):
    """Both copies have the same nodes, and the edges and returns of each are its own."""
    # call *%rax; syscall; jz 1f; 1: ret
    (tmp_path / "code").write_bytes(bytes.fromhex("ffd0 0f05 7400 c3").ljust(32, b"\xf4"))
    pairs = [(0x1000, 0x1000), (0x5000, 0x5000), (0x1000, 0x5000), (0x5000, 0x1000)]
    (tmp_path / "trace").write_bytes(b"".join(
        encode(f"psb+ {caller:#x}; tip {callee + 4:#x}; tnt nt; tip.pgd -; psb+ -", {})
        for caller, callee in pairs) + bytes(32))
    edges = Counter(edge for caller, callee in pairs for edge in
                    [(caller, callee + 4), (callee + 4, callee + 6), (callee + 6, caller + 2)])
    rows = bare("pt", "image", tmp_path / "code", 0x1000, "image", tmp_path / "code", 0x5000,
                "edges", tmp_path / "trace", *(word for edge in edges for word in ("slot", *edge)))
    assert dict(rows.of("edge")) == {slot: str(count) for [slot], count in
                                     zip(rows.of("slot"), edges.values(), strict=True)}
    assert rows.of("totals") == [["16", "8", "4", "0"]]


def test_bare_code_can_come_late_and_be_replaced(bare, tmp_path):
    (tmp_path / "trace").write_bytes(encode("psb+ 0x1000; tip.pgd -", {}))
    (tmp_path / "empty").touch()
    for nops in 1, 2:
        (tmp_path / f"code{nops}").write_bytes((b"\x90" * nops + b"\x0f\x05").ljust(16, b"\xf4"))
    count = ("count", tmp_path / "trace")
    rows = bare("pt", *count, "image", tmp_path / "code1", 0x1000, *count,
                "image", tmp_path / "absent", 0x1000, *count,
                "image", tmp_path / "code2", 0x1000, *count, "edges", tmp_path / "empty")
    assert [(instructions, gaps) for instructions, _, _, gaps in rows.of("totals")] == [
        ("0", "1"), ("2", "0"), ("2", "0"), ("3", "0"), ("0", "0")]
    assert len(rows.of("error")) == 1


def test_an_unknown_bare_format(bare):
    assert bare("nonsense")[0][:2] == ["error", UNSUPPORTED]


# Custom decoders


@pytest.fixture(scope="module")
def code(tmp_path_factory):
    return assemble(tmp_path_factory.mktemp("code") / "code", {0x400000: """
        start: nop
        call_leaf: call leaf
        again: nop
        test: jnz again
        after: nop
        middle: nop
        leave: jmp rax
        leaf: nop
        return: ret
        spin: nop; jmp spin
        bad: .byte 0x06"""})


class Foreign(PerfData):
    """A recording of one process on one CPU, whose trace is of the type 1000."""

    def __init__(self, code, details=bytes(8)):
        self.details = details
        super().__init__()
        self.switch(1, 0, None, MAIN)
        self.itrace_start(2, MAIN)
        load(self, 3, MAIN, code)

    def record(self, kind, body=b"", misc=0):
        if kind == perfdata.Record.AUXTRACE_INFO:
            body = struct.pack("<II", 1000, 0) + self.details
        super().record(kind, body, misc)

    def pipe_form(self):
        attrs = b"".join(struct.pack("<IHH", containers.Kind.ATTR, 0, 16 + len(attr)) + attr
                         + struct.pack("<Q", event_id) for _, event_id, attr in self._events())
        return struct.pack("<8sQ", b"PERFILE2", 16) + attrs + self._data


def scripted(code, text):
    """Packets for tests/api/scripted.c, as in "SYNCHERE 10; move start; cond 1"."""
    labels = code.labels()
    return b"".join(
        struct.pack("<8s3Q", name.encode(), *[*(labels.get(word) or int(word, 0) for word in words),
                                              0, 0, 0][:3])
        for name, *words in map(str.split, text.split(";")))


def story(rows, code):
    names = {f"{address:x}": name for name, address in code.labels().items()}
    return [f"{row[4]} at {names.get(row[3], row[3])}" if row[0] == "gap" else
            f"{names.get(row[3], row[3])} > {names.get(row[4], row[4])}"
            for row in rows if row[0] in ("gap", "branch", "sample")]


def test_a_custom_decoder_receives_every_callback(session, code, tmp_path):
    recording = Foreign(code)
    recording.switch(150, 0, MAIN, OTHER)
    load(recording, 151, OTHER, code)
    recording.trace(900, OTHER, scripted(code, f"""
        SYNCHERE 100; branch 0 start {TRACE_BEGIN}; jump again; cond 1; ticks 200; cond 0;
        SYNCHERE 300; move after; run middle; branch middle leaf {ASYNC | INTERRUPT};
        insn 0x77; gap 0"""))
    path = recording.write(tmp_path / "data")
    rows = session("-d", 1000, "-t", "b", "run,count,packets,contents", path)
    assert rows[-1] == ["called create destroy describe find_sync start_ticks begin walk "
                        "list_packet"]
    assert story(rows, code) == ["0 > start", "call_leaf > leaf", "return > again", "test > again",
                                 "middle > leaf", "overflow at leaf"]
    assert [sample[:2] for sample in rows.of("sample")] == [["100", "100"]] * 4 + [["200", "300"]]
    assert rows.of("totals") == [["10", "3", "1", "1"]]
    assert [thread[2:4] for thread in rows.of("thread")] == [["task100", "6"], ["task200", "4"]]
    assert rows.of("packet")[:2] == [["0", "0", "32", "S#1"], ["0", "32", "32", "b#2"]]
    assert rows.of("trace") == [["Scripted: for intel_pt//u"]]

    ran = [step.split()[0] for step in story(session("-d", 1000, "-t", "i1i", "run", path), code)]
    assert ran == "start call_leaf leaf return again test again test after 77 overflow".split()


@pytest.mark.parametrize("packets, expected", [
    ("move after; cond 1; cond 1; move test; cond 1", ["mismatch at leave", "test > again"]),
    ("move again; jump start", ["mismatch at test"]),
    ("move again; run after", ["mismatch at test"]),
    ("move start; run return; run return; jump 0; cond 1", ["call_leaf > leaf", "return > 0"]),
    ("move 0x1234; cond 1", ["missing code at 1234"]),
    ("move bad; cond 1", ["bad instruction at bad"]),
    ("cond 1; jump start; run start; gap 99", ["bad packet at 0"]),
    (f"branch 1 2 {CALL}; branch 3 leaf {RETURN}; jump 4", ["1 > 2", "3 > leaf", "return > 4"]),
])
def test_the_steps_of_a_walk(bare, code, tmp_path, packets, expected):
    (tmp_path / "trace").write_bytes(scripted(code, f"SYNCHERE; {packets}"))
    rows = bare("scripted", "image", code.path, 0, "branches", tmp_path / "trace")
    assert story(rows, code) == expected


def test_a_walk_leaves_an_endless_loop(bare, code, tmp_path):
    (tmp_path / "trace").write_bytes(scripted(code, "SYNCHERE; move spin; cond 1"))
    rows = bare("scripted", "image", code.path, 0, "branches", tmp_path / "trace")
    assert story(rows, code)[-1] == "endless loop at spin"


@pytest.mark.threaded
def test_a_custom_decoder_runs_on_all_workers(session, code, tmp_path):
    recording = Foreign(code)
    laps = scripted(code, "move test; " + "cond 1; " * 5000 + f"branch 1 2 {CALL}; branch 3 4 0")
    recording.trace(900, MAIN, b"".join(struct.pack("<8sQ16x", b"SYNCHERE", time) + laps
                                        for time in range(10, 14)))
    path = recording.write(tmp_path / "data")
    rows = session("-d", 1000, "-j", 4, "-t", "bi1000ig", "run,count", path)
    assert Counter(sample[1] for sample in rows.of("sample") if "branches" in sample[4]) == {
        str(time): 5002 for time in range(10, 14)}
    assert rows.of("totals") == [["40004", "20008", "4", "0"]]


def test_a_custom_decoder_gets_whole_segments_from_a_stream(session, code):
    recording = Foreign(code)
    recording.trace(200, MAIN, scripted(code, "SYNCHERE 100; move test; cond 1"))
    for time in range(300, 1000, 100):
        recording.switch(time, 0, MAIN, None)
        recording.finish_round()
        recording.switch(time + 1, 0, None, MAIN)
        recording.trace(time + 2, MAIN, scripted(code, f"ticks {time + 1}; cond 1"))
    rows = session("-d", 1000, "-t", "b", "run", "-", input=recording.pipe_form())
    assert story(rows, code) == ["test > again"] * 8


def test_a_custom_decoder_can_replace_ours(session, two_cpus):
    assert session("-d", 1, "contents", two_cpus[0]).of("trace") == [["Scripted: for intel_pt//u"]]


def test_a_trace_with_no_decoder_still_has_records(session, code, tmp_path):
    recording = Foreign(code)
    recording.trace(900, MAIN, scripted(code, "SYNCHERE 100"))
    path = recording.write(tmp_path / "data")
    assert [error[0] for error in session("run,count,branches", path).of("error")] == [
        UNSUPPORTED] * 3
    rows = session("-t", "", "everything", path)
    assert ["100", "3", "COMM"] in rows.of("record") and not rows.of("error")


def test_a_custom_decoder_can_refuse(session, code, tmp_path):
    assert session("-d", 1000, "run", Foreign(code, b"!" * 8).write(tmp_path / "data")) == [
        ["error", INPUT, "0", "the decoder says no"]]


# The examples


@pytest.mark.threaded
def test_example_branch_histogram(built, auxtrace, model):
    _, path, _, symfs = model("ls")
    lines = auxtrace("script", *model("ls"), "--itrace=b", "-F", "ip,sym").stdout.splitlines()
    expected = Counter(line.split()[1] for line in lines)
    found = [line.split() for line in built("branch_histogram")(path, symfs).stdout.splitlines()]
    assert len(found) > 50
    assert found == [[str(count), name] for name, count in
                     sorted(expected.items(), key=lambda row: (-row[1], row[0]))]


def test_example_edge_map(built, program, buffers):
    (short, short_steps, _), (long, long_steps, _) = buffers
    first, second = set(edges_of(short_steps)), set(edges_of(long_steps))
    assert built("edge_map")(program.binary.path, 0, short, long, short).stdout.splitlines() == [
        f"{len(first)} edges, {len(first)} new, 60 instructions, 0 gaps",
        f"{len(second)} edges, {len(second - first)} new, 30000 instructions, 0 gaps",
        f"{len(first)} edges, 0 new, 60 instructions, 0 gaps"]


def test_example_custom_decoder(built, code, tmp_path):
    labels = code.labels()
    recording = Foreign(code, struct.pack("<Q", 5))
    recording.trace(900, MAIN, b"SYNCHERE" + struct.pack("<QQcQ", 20, labels["start"], b"J",
                                                         labels["again"]) + b"TNT?")
    assert built("custom_decoder")(recording.write(tmp_path / "data")).stdout == """\
Toy trace: a tick is 5 ns
packet S {start:x}
packet J {again:x}
packet T
packet N
packet T
packet ?
packet .
packet .
packet .
100 ns: thread 100 went from {call_leaf:x} to {leaf:x}
100 ns: thread 100 went from {return:x} to {again:x}
100 ns: thread 100 went from {test:x} to {again:x}
100 ns: mismatch
100 ns: bad packet
""".format_map(labels)
