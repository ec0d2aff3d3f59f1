"""Arm SPE. No file here is from hardware: each is written from the manual, and perf reads it."""

import re
import struct
from random import Random

import pytest

from conftest import BUILD, Program
from support.flow import assert_same, script_lines
from support.other_formats import (AMPERE_ONE, EVENTS, NEOVERSE_N1, NEOVERSE_V3, OTHER_CORE,
                                   SpeRecording, spe)
from support.perfdata import Clock, Record, Switches, Task
from support.workload import BASE, PAGE, TASK

OTHER = Task(200, 201)
CODE = BASE + PAGE
COLUMNS = "-F comm,pid,tid,cpu,time,period,event,addr,ip,sym,dso,weight,phys_addr --ns"
LIST_IPS = "--itrace=i1ie -F ip"


def load(number, more=""):
    return (f"pc {CODE + number}; load; events retired l1d; total 9; va 0x5000; {more};"
            f"ts {5000 + 10 * number};")


def loads(numbers):
    return spe("".join(map(load, numbers)))


def ips(numbers):
    return [f"{CODE + number:x}" for number in numbers]


def alone(*buffers, **options):
    recording = SpeRecording(**options)
    recording.launch(1000, TASK)
    recording.itrace_start(2000, TASK)
    for data in buffers:
        recording.trace(10**8, TASK, data, reference=1)
    return recording


def random_record(random, time, tid=None):
    """Its payloads are full of bytes that could be headers."""
    def deceptive(size):
        return int.from_bytes(bytes(random.choices(b"\xb0\x71\x01\x00\x49\x52\x20", k=size)), "big")

    kind = random.choice(["load", "load", "store", "branch", "other"])
    pc = random.choice([CODE + random.randrange(40)] * 9 + [0xFFFF800008000000 + deceptive(2)])
    packets = [f"pc {pc}", kind, f"total {deceptive(2)}", f"issue {deceptive(1)}",
               "events " + " ".join(random.sample(list(EVENTS), random.randrange(6)))]
    if kind == "branch":
        packets += [f"target {CODE + random.randrange(40)}"]
    elif kind != "other":
        packets += [f"va {deceptive(1) << 56 | deceptive(6)}", f"pa {deceptive(5)}",
                    f"source {random.choice([0, 8, 9, 10, 11, 12, 14, 3])}"]
    if tid:
        packets += [f"context {tid} 2"]
    return ";".join([*packets, f"pad {random.choice([0, 0, 3, 20])}", f"ts {time};"])


def busy(records, contexts=False, **options):
    """Two threads swap two CPUs again and again. With `contexts`, only the trace says so."""
    random = Random(records)
    recording = SpeRecording(switches=Switches.CPU_WIDE, clock=Clock(4, 40, 100), **options)
    recording.launch(1000, TASK)
    recording.launch(1002, OTHER, "other")
    tasks, ticks = [TASK, OTHER], 10_000
    for turn in range(4):
        tasks.reverse()
        for cpu in range(0 if contexts else 2):
            recording.switch(ticks * 5 // 2, cpu, tasks[1 - cpu], tasks[cpu])
        texts = ["", ""]
        for _ in range(records // 4):
            ticks += random.randint(1, 100)
            cpu = random.randrange(2)
            texts[cpu] += random_record(random, ticks, contexts and tasks[cpu].tid)
        ticks += 1000
        for cpu in range(2):
            data = spe(texts[cpu])
            recording.trace(ticks * 5 // 2 - 1, tasks[cpu], data + bytes(-len(data) % 8), cpu=cpu,
                            reference=random.getrandbits(12))
        recording.finish_round()
    return recording


def packets_of(dump):
    """The offset and the text of each."""
    rows = re.findall(r"^\.  (\w{8}): (?: \w\w)+ {2,}(.*)$", dump, re.MULTILINE)
    return [(offset, text.strip()) for offset, text in rows]


def test_packets_are_listed_as_by_perf(auxtrace, perf, tmp_path):
    classes = [f"other {bits}" for bits in (0, 1, 0x08, 0x3E, 0x7A)]
    classes += [f"{kind} {bits}" for kind in ("load", "store")
                for bits in (0, 4, 0x10, 0x30, 0x06, 0x12, 0x16, 0x08, 0x2C, 0xF8)]
    text = ";".join([
        "pc 0x401000; pc 0xffff800008001000; target 0x402000; va 0x2a00ffff00001000",
        "pa 0x80001000; total 700; issue 3; translation 65535; address 9 0x1234; address 31 5",
        "context 100 1; context 200 2; source 11; source 0x12345; pad 5; ts 123456789012; end",
        *(f"events {name}" for name in EVENTS), "events " + " ".join(EVENTS), *classes,
        "branch; branch 1; branch 2; branch 3; byte 0xff; byte 0x02; end"])
    path = alone(spe(text)).write(tmp_path / "perf.data")
    ours = packets_of(auxtrace("dump", "-i", path).stdout)
    assert len(ours) > 60
    assert_same(ours, packets_of(perf("script", "-D", "-i", path).stdout))


def test_packets_that_perf_6_1_lacks(auxtrace, tmp_path):
    text = "previous 0x400; load 0x14; load 0x20; store 0x24; branch 0x0c; branch 0x12; counter 9 7"
    dump = auxtrace("dump", "-i", alone(spe(text)).write(tmp_path / "perf.data")).stdout
    assert [text for _, text in packets_of(dump)][:7] == [
        "PBT 0x400 el0 ns=1", "LD MTE-TAG", "LD MEMCPY", "ST MEMSET", "B GCS CR-BL",
        "B IND CR-RET", "LAT 7 (9)"]


@pytest.mark.parametrize("letters", ["", "--itrace=f", "--itrace=m", "--itrace=M", "--itrace=t",
                                     "--itrace=a", "--itrace=b", "--itrace=i1i", "--itrace=Mi7i"])
def test_samples_are_perfs(script, letters):
    script.load(busy(200, cores=[NEOVERSE_N1] * 2))
    script.agreed(f"{letters} {COLUMNS}")


def test_default_columns_are_perfs(script):
    script.load(busy(40, cores=[NEOVERSE_N1] * 2))
    script.agreed("")


def test_the_fast_lines_are_the_plain_ones(auxtrace, script):
    """A filter by binary takes the plain way."""
    script.load(busy(200, cores=[NEOVERSE_N1] * 2))
    command = "script", *script.options, "--itrace=fMbi1i", *COLUMNS.split(), "-F+data_src,+flags"
    plain = auxtrace(*command, "--dsos", "work.so,[unknown]").stdout
    assert_same(auxtrace(*command).stdout.splitlines(), plain.splitlines())


def test_context_packets_name_the_thread(script):
    script.load(busy(200, contexts=True, cores=[NEOVERSE_N1] * 2))
    lines = script.agreed(f"--itrace=i1i {COLUMNS}")
    assert {line.split()[1] for line in lines} == {"100/100", "200/201"}


@pytest.mark.parametrize("core", [NEOVERSE_N1, OTHER_CORE])
def test_data_sources_are_perfs(script, core):
    """The number alone, as 6.1 has other words for it."""
    script.load(busy(400, cores=[core] * 2))
    lines = script.agreed("--itrace=M -F data_src", lambda line: line.split()[0])
    assert len(set(lines)) > 15


L1, L2 = "L1 hit|SNP None", "L2 hit|SNP None"


@pytest.mark.parametrize("version", [2, 3])
def test_each_cpu_has_its_own_encoding(script, version):
    recording = SpeRecording(version=version, cores=[NEOVERSE_N1, AMPERE_ONE, OTHER_CORE])
    for cpu in range(3):
        recording.trace(10**8, TASK, spe(load(cpu, "source 8")), cpu=cpu)
    script.load(recording)
    assert [line.split(" ", 1)[1] for line in script.ours("--itrace=M -F data_src")] == [
        f"|OP LOAD|LVL {level}|TLB N/A|LCK No|BLK N/A" for level in (L2, L1, "L1 hit|SNP N/A")]


@pytest.mark.parametrize("cores, level", [([NEOVERSE_N1, NEOVERSE_V3], L2),
                                          ([NEOVERSE_N1, AMPERE_ONE], "L1 hit|SNP N/A")])
def test_a_thread_has_an_encoding_if_all_cpus_share_it(script, cores, level):
    script.load(alone(spe(load(0, "source 8")), version=2, cores=cores, per_thread=True))
    assert level in script.ours("--itrace=M -F data_src")[0]


def test_a_load_with_no_source_is_not_taken_for_a_hit(script):
    script.load(alone(spe(f"pc {CODE}; load; events l1d l1d-refill; ts 5000")))
    assert "LVL L1 miss" in script.ours("--itrace=M -F data_src")[0]


def test_threads_with_no_clock(script):
    recording = SpeRecording(per_thread=True, timed=False)
    for task in TASK, OTHER:
        recording.launch(0, task)
        recording.trace(0, task, spe(f"pc {CODE}; store; events l1d; va {task.tid}; end;" * 3))
    script.load(recording)
    assert len(script.agreed("")) == 12


def test_alignment_and_unknown_indexes_change_nothing(script):
    fillers = ["align 4", "align 8", "align 16", "address 17 1; counter 30 2", "previous 4"]
    script.load(alone(spe("".join(load(i, fillers[i % 5]) for i in range(2000)))))
    assert_same(script.ours(LIST_IPS), ips(range(2000)))


@pytest.mark.threaded
def test_long_traces_are_cut_only_between_records(auxtrace, script):
    recording = busy(8000, cores=[NEOVERSE_N1] * 2)
    script.load(recording)
    options = f"--itrace=i3ie {COLUMNS}"
    lines = script.agreed(f"--itrace=i1ie {COLUMNS}")
    assert len(lines) == 8000
    assert_same(script.ours(f"{options} -j1"), script.ours(f"{options} -j5"))
    piped = auxtrace("script", "-i", "-", *script.options[2:], *options.split(),
                     input=recording.pipe())
    assert_same(script_lines(piped.stdout), script.ours(options))
    first, last = (lines[i].split()[3][:-1] for i in (3000, 5000))
    assert_same(script.ours(f"--itrace=i1ie {COLUMNS} --time {first},{last}"), lines[3000:5001])


def test_perf_reads_what_inject_writes(auxtrace, perf, script, tmp_path):
    script.load(busy(200, cores=[NEOVERSE_N1] * 2))
    columns = COLUMNS.replace("-F ", "-F hw:data_src,").split()
    output = tmp_path / "injected.data"
    auxtrace("inject", *script.options, "--itrace=fmtaMbi1i", "-o", output)
    again = ["script", "-i", output, *script.options[2:], *columns]
    direct = script.ours(" ".join(["--itrace=fmtaMbi1i", *columns]))
    assert_same(script_lines(auxtrace(*again).stdout), direct)
    assert_same(script_lines(perf(*again).stdout),
                script.perfs(" ".join(["--itrace=fmtaMbi1i", *columns])))


def test_the_library_gives_the_operation(tmp_path):
    path = alone(spe(load(0, "pa 0x9000; source 8"))).write(tmp_path / "perf.data")
    output = Program(BUILD / "tests/api/api_session", tmp_path)("-t", "M", "run", path).stdout
    sample, memory = (line.split("\t") for line in output.splitlines())
    assert sample[1:6] == ["100", "5000", f"{CODE:x}", "5000", "memory"]
    load_from_l2 = 0x2 | (0x2 | 0x20) << 5 | 0x2 << 19 | 2 << 33
    assert memory == ["memory", "9", f"{load_from_l2:x}", "9000"]


def test_snapshots_that_wrap_and_overlap(script):
    """Nothing in the file says that they are snapshots, but that no AUX record tells of them."""
    data, size = loads(range(300)), len(loads([0]))
    recording = alone()
    for start, end in (0, 40 * size), (10 * size + 5, 90 * size), (200 * size + 1, 300 * size):
        recording.buffer(1, 0, start, data[start:end])
    script.load(recording)
    assert_same(script.ours(LIST_IPS), ips([*range(90), *range(201, 300)]))


@pytest.mark.parametrize("damage", ["byte 0xff", "pc 4", "byte 0x21; byte 0x52"])
def test_damage_costs_one_record(script, damage):
    script.load(alone(spe(load(0) + load(1).replace(";ts", f";{damage}; ts") + load(2))))
    assert script.ours(LIST_IPS) == [*ips([0]), "error 3", *ips([2])]


def test_a_lost_timestamp_does_not_join_two_records(script):
    script.load(alone(spe(load(0).partition(";ts")[0] + ";" + load(1))))
    assert script.ours(LIST_IPS) == ["error 3", *ips([1])]


def test_a_timestamp_far_ahead_is_reported(script):
    text = "".join(map(load, range(2000))).replace("ts 6000;", f"ts {2**50};")
    script.load(alone(spe(text)))
    lines = script.ours(LIST_IPS)
    assert_same([line for line in lines if line != "error 3"], ips(range(2000)))
    assert lines.count("error 3") == 1


@pytest.mark.parametrize("above", [0, 0xab << 56])
def test_a_counter_of_56_bits_wraps(script, above):
    start = 2**56 - 25
    text = "".join(f"pc {CODE}; load; ts {(start + 10 * i) % 2**56 | above};" for i in range(5))
    script.load(alone(spe(text), clock=Clock(zero=2**64 + 5000 - start, cycles=start,
                                             mask=2**56 - 1)))
    assert script.agreed("--itrace=i1i -F time --ns") == [f"0.0000050{i}0:" for i in range(5)]


def test_a_short_counter_has_times_before_the_recording_started(script):
    script.load(alone(loads(range(3)), clock=Clock(cycles=5015, mask=2**56 - 1)))
    assert script.ours("--itrace=i1i -F time --ns") == [f"0.0000050{i}0:" for i in range(3)]


def test_lost_data_is_one_gap(script):
    recording = alone()
    recording.trace(5025, TASK, loads(range(3))[:-13], truncated=True)
    recording.trace(10**8, TASK, loads([5, 6]))
    script.load(recording)
    assert script.ours(LIST_IPS) == [*ips([0, 1]), "error 8", *ips([5, 6])]


def test_a_file_cut_anywhere_gives_a_start_and_says_so(auxtrace):
    data = loads(range(8))
    whole = alone(data).pipe()
    for cut in range(1, len(data), 7):
        result = auxtrace("script", "-i", "-", "--strict", *LIST_IPS.split(), input=whole[:-cut],
                          check=False)
        lines = [line for line in script_lines(result.stdout) if not line.startswith("error")]
        assert lines == ips(range(len(lines))) and result.returncode in (1, 3) and result.stderr


def test_noise_is_no_success(auxtrace, tmp_path):
    path = alone(Random(0).randbytes(100_000)).write(tmp_path / "perf.data")
    result = auxtrace("script", "-i", path, "--strict", check=False)
    assert result.returncode == 3 and "bad packet" in result.stderr
    assert "Bad packet!" in auxtrace("dump", "-i", path).stdout


@pytest.mark.parametrize("words, problem", [([2, 4, 8, 2**60], "too short"),
                                            ([2, 3, 8, 0], "too short"), ([2], "too short"),
                                            ([77, 0], "event that the file lacks")])
def test_damaged_metadata(auxtrace, words, problem):
    recording = SpeRecording()
    sound = struct.pack("<IHHII2Q", Record.AUXTRACE_INFO, 0, 32, 4, 0, 8, 0)
    damaged = struct.pack(f"<IHHII{len(words)}Q", Record.AUXTRACE_INFO, 0, 16 + 8 * len(words), 4,
                          0, *words)
    result = auxtrace("script", "-i", "-", input=recording.pipe().replace(sound, damaged),
                      check=False)
    assert result.returncode == 1 and problem in result.stderr


def test_what_spe_cannot_give_is_explained(auxtrace, tmp_path):
    source = "-i", alone(loads([0])).write(tmp_path / "perf.data")
    exports = (f"export -o - --format {name}" for name in ("html", "folded", "lcov"))
    for command in "stats", "report", "calls main", "last", "script --call-trace", *exports:
        result = auxtrace(*command.split(), *source, check=False)
        assert (result.returncode, result.stdout) == (1, "")
        assert "does not hold the flow" in result.stderr
    assert "no call chains" in auxtrace("script", *source, "--itrace=Mg").stderr
    assert "i1i" in auxtrace("script", *source, "--itrace=i10us").stderr
    assert "i1i" in auxtrace("inject", *source, "--itrace=i", "-o", tmp_path / "out").stderr
    assert not auxtrace("script", *source, "--itrace=bi1i").stderr
    assert "Arm SPE" in auxtrace("info", *source).stdout
