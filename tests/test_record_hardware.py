"""How trace hardware is set up, on a sysfs tree of our own and with a stand-in for its driver."""

import os
import random
import shutil
import struct
import subprocess
from collections import namedtuple
from pathlib import Path

import pytest

ONLINE = Path("/sys/devices/system/cpu/online").read_text()
CPUS = range(os.sysconf("SC_NPROCESSORS_ONLN"))
AUXTRACE_INFO, AUXTRACE = 70, 71

PT = {"type": 100, "nr_addr_filters": 2, "max_nonturbo_ratio": 24,
      **{f"format/{term}": f"config:{bits}" for term, bits in dict(
          pt=0, cyc=1, pwr_evt=4, fup_on_ptw=5, mtc=9, tsc=10, noretcomp=11, ptw=12, branch=13,
          mtc_period="14-17", cyc_thresh="19-22", psb_period="24-27").items()},
      **{f"caps/{name}": value for name, value in dict(
          mtc=1, mtc_periods="249", psb_cyc=1, psb_periods="3f", cycle_thresholds="3fff",
          topa_multiple_entries=1, ptwrite=0, power_event_trace=0, event_trace=1).items()}}
BROADWELL = {**PT, "caps/mtc": 0, "caps/mtc_periods": 0, "caps/psb_cyc": 0, "caps/psb_periods": 0}
ETM_REGISTERS = {"trcidr/trcidr0": 0x28000ea1, "trcidr/trcidr1": 0x4100f403,
                 "trcidr/trcidr2": 0x488, "trcidr/trcidr8": 0, "mgmt/trcauthstatus": 0xcc}
ETM = {"type": 102, "sinks/tmc_etr0": "0x2a7f3c11", "format/sinkid": "config2:0-31",
       **{f"format/{term}": f"config:{bit}" for term, bit in dict(
           branch_broadcast=8, cycacc=12, contextid=14, contextid1=14, contextid2=15,
           timestamp=28, retstack=29).items()},
       **{f"cpu{cpu}/{name}": hex(value) for cpu in CPUS for name, value in ETM_REGISTERS.items()}}
SPE = {"type": 103, "caps/min_interval": 1024, "format/ts_enable": "config:0",
       "format/pa_enable": "config:1", "format/min_latency": "config2:0-11",
       "format/split": "config1:0-1,8-9"}

Attr = namedtuple("Attr", "type config period sample_type flags config1 config2 watermark "
                          "sample_size action")
Recording = namedtuple("Recording", "attrs info buffers")


def parse(path):
    data = path.read_bytes()
    entry, attrs_at, attrs_size, at, size = struct.unpack_from("<5Q", data, 16)
    attrs = [Attr(*struct.unpack_from("<I4xQQQ8xQ8xQQ32xI4xII", data, offset))
             for offset in range(attrs_at, attrs_at + attrs_size, entry)]
    info, buffers, end = None, [], at + size
    while at < end:
        kind, length = struct.unpack_from("<I2xH", data, at)
        if kind == AUXTRACE_INFO:
            info = list(struct.unpack_from(f"<{length // 8 - 1}Q", data, at + 8))
        elif kind == AUXTRACE:
            trace, = struct.unpack_from("<Q", data, at + 8)
            buffers.append(data[at + length:at + length + trace])
            length += trace
        at += length
    return Recording(attrs, info, buffers)


@pytest.fixture(scope="session")
def driver(preloadable):
    return preloadable("fake_trace_unit")


@pytest.fixture
def machine(auxtrace, perf, driver, tmp_path):
    """machine(intel_pt={file: value}) gives both programs a sysfs tree with those PMUs."""
    if auxtrace("record", "-e", "dummy:u", "--unit=hardware", "-o", "/dev/null", "true",
                check=False).returncode:
        pytest.skip("perf_event_open is not allowed here")
    if b"__tsan_init" in auxtrace.program.read_bytes():
        pytest.skip("ThreadSanitizer cannot start with mmap replaced")

    def build(**pmus):
        files = {f"bus/event_source/devices/{pmu}/{name}": value
                 for pmu, tree in pmus.items() for name, value in tree.items()}
        for name in "online", "present", "possible":
            files[f"devices/system/cpu/{name}"] = ONLINE.strip()
        for name, value in files.items():
            path = tmp_path / "sys" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{value}\n")
        for program in auxtrace, perf:
            options = program.env.get("ASAN_OPTIONS", "")
            program.env.update(SYSFS_PATH=str(tmp_path / "sys"), LD_PRELOAD=str(driver),
                               ASAN_OPTIONS=f"{options}:verify_asan_link_order=0")
    return build


@pytest.fixture
def record(auxtrace, tmp_path):
    def run(*options, program=auxtrace):
        program("record", "-o", tmp_path / "out.data", *options, "--", "true")
        return parse(tmp_path / "out.data")
    return run


@pytest.mark.parametrize("tree, options", [
    (PT, ["-e", "intel_pt//u"]),
    (PT, ["-e", "intel_pt/cyc,noretcomp,cyc_thresh=5,mtc_period=9/u", "-m", "16,64K"]),
    (PT, ["-e", "intel_pt/tsc=0,mtc=0,branch=0/u", "--per-thread"]),
    (PT, ["-e", "intel_pt//u", "-S"]),
    (PT, ["-e", "intel_pt//u", "--filter", "filter 0x10/0x20@/usr/bin/true,"
                                           "tracestop 0x40/8@/usr/bin/true"]),
    (PT, ["-e", "intel_pt//u", "--filter", "filter * @ /usr/bin/true"]),
    (PT, ["-e", "{intel_pt//u,page-faults:u}", "--aux-sample"]),
    (BROADWELL, ["-e", "intel_pt//u"]),
    ({**PT, "caps/mtc_periods": "240", "caps/psb_periods": "3"}, ["-e", "intel_pt//u"]),
])
def test_intel_pt_is_set_up_as_by_perf(machine, record, perf, tree, options):
    machine(intel_pt=tree)
    ours, theirs = record(*options), record(*options, program=perf)
    for field in "type", "config", "period", "watermark":
        assert getattr(ours.attrs[0], field) == getattr(theirs.attrs[0], field), field
    # Up to enable_on_exec: disabled, inherit, the exclusions and freq.
    assert ours.attrs[0].flags & 0x1fff == theirs.attrs[0].flags & 0x1fff
    assert ours.attrs[1].sample_size == theirs.attrs[1].sample_size
    # time_zero drifts. With privilege, perf takes the switches of whole CPUs, and we of the tasks.
    for info in ours.info, theirs.info:
        info[4], info[8] = 0, min(info[8], 2)
    assert ours.info == theirs.info


def test_symbols_in_filters_resolve_as_in_perf(machine, record, perf, tmp_path):
    program = tmp_path / "program"
    subprocess.run(["cc", "-xc", "-o", program, "-"], check=True,
                   input=b"void first(void) {} void second(void) {} int main(void) {}")
    machine(intel_pt=PT)
    options = ["-e", "intel_pt//u", "--filter",
               f"filter first / second @ {program}, tracestop main @ {program}"]
    assert record(*options).info[17:] == record(*options, program=perf).info[17:]


def test_intel_bts_is_set_up_as_by_perf(machine, record, perf):
    machine(intel_bts={"type": 101, "format/unused": "config:0"})
    options = ["-e", "intel_bts//u", "--per-thread", "-S"]
    ours, theirs = record(*options), record(*options, program=perf)
    assert ours.attrs[0][:3] == theirs.attrs[0][:3]
    assert ours.info[:4] + ours.info[5:] == theirs.info[:4] + theirs.info[5:]


def test_the_hardware_is_taken_when_there_is_some(machine, auxtrace, tmp_path):
    machine(intel_pt=PT)
    result = auxtrace("record", "-o", tmp_path / "out.data", "true")
    assert "hardware unit (intel_pt//u), because this machine has it" in result.stderr


def test_pause_and_resume_actions(machine, record):
    machine(intel_pt=PT)
    attrs = record("-e", "faults/aux-action=resume/u,intel_pt/aux-action=start-paused/u",
                   "-e", "major-faults/aux-action=pause/u").attrs
    assert [attr.action for attr in attrs] == [1, 4, 2, 0]
    assert [attr.flags & 1 for attr in attrs] == [1, 0, 0, 1], "only leaders start disabled"


def test_a_group_follows_its_leader_into_that_of_the_trace(machine, record):
    """The kernel itself judges these: groups do not nest, and only a leader can be pinned."""
    machine(intel_pt=PT)
    attrs = record("-e", "intel_pt//u,{faults/aux-action=pause/,cs}:u,{faults,cs}:uDe").attrs
    assert [attr.flags & 0b1101 for attr in attrs] == [1, 0, 0, 0b1101, 0, 1]


def test_a_term_is_decimal_or_hexadecimal(machine, record):
    machine()
    attrs = record("-e", "faults/period=010/u,faults/period=0x10/u").attrs
    assert [attr.period for attr in attrs[:2]] == [10, 16]


def test_filters_on_the_kernel(machine, record, auxtrace, tmp_path):
    machine(intel_pt=PT)
    (tmp_path / "kallsyms").write_text("1000 t twice\n1000 t alias\n1040 T twice\n1090 T end\n")
    auxtrace.env["PROCFS_PATH"] = str(tmp_path)
    info = record("--filter", "filter twice #1, tracestop twice #g").info
    assert b"filter 0x1000/0x40,stop 0x1040/0x50\0" in struct.pack(f"<{len(info)}Q", *info)


def test_the_kernel_gets_no_filter_that_it_would_split(machine, auxtrace, tmp_path):
    machine(intel_pt=PT)
    (tmp_path / "link").symlink_to(shutil.copy("/usr/bin/true", tmp_path / "a b"))
    result = auxtrace("record", "--unit=hardware", "-o", tmp_path / "out.data", "--filter",
                      f"filter * @ {tmp_path}/link", "true", check=False)
    assert result.returncode == 125 and "a blank or a comma" in result.stderr


@pytest.mark.parametrize("options, size, kept", [
    (["-m", ",64K"], 40000, 40000),
    (["-S", "-m", ",16K"], 5000, 5000),
    (["-S", "-m", ",16K"], 100000, 16384),
    (["-S4096", "-m", ",16K"], 16384 * 3 + 1000, 4096),
])
def test_the_ring_reaches_the_file(machine, record, auxtrace, tmp_path, options, size, kept):
    trace = random.Random(size).randbytes(size)
    (tmp_path / "trace").write_bytes(trace)
    machine(intel_pt=PT)
    auxtrace.env["FAKE_TRACE"] = str(tmp_path / "trace")
    assert record(*options).buffers == [trace[-kept:]]


def test_coresight(machine, record):
    """No perf for x86 records CoreSight: the layout is that of util/cs-etm.h in perf 6.12."""
    machine(cs_etm={**ETM, "cpu0/mgmt/trcdevarch": "0x47705a13", "cpu0/ts_source": 1})
    recording = record("-e", "cs_etm/@tmc_etr0,retstack/u")
    assert recording.attrs[0].config == 1 << 14 | 1 << 28 | 1 << 29
    assert recording.attrs[0].config2 == 0x2a7f3c11
    trcconfigr, registers = 1 << 6 | 1 << 11 | 1 << 12, list(ETM_REGISTERS.values())
    expected = [3, 2, 102 << 32 | len(CPUS), 0,
                0x5050505050505050, 0, 9, trcconfigr, 0x10, *registers, 0x47705a13, 1]
    for cpu in CPUS[1:]:
        expected += [0x4040404040404040, cpu, 8, trcconfigr, 0x10 + 2 * (cpu % 48), *registers,
                     2**64 - 1]
    assert recording.info == expected
    assert record("-e", "cs_etm//u", "--per-thread").attrs[0].config == 0
    assert record("-e", "cs_etm/timestamp=0/u").attrs[0].config == 1 << 14


def test_arm_spe(machine, record):
    machine(arm_spe_0=SPE)
    recording = record("-e", "arm_spe/pa_enable,min_latency=50,split=0xd/u")
    attr = recording.attrs[0]
    assert (attr.config, attr.config1, attr.config2, attr.period) == (3, 0x301, 50, 1024)
    assert attr.sample_type & 1 << 15 and attr.sample_type & 1 << 19, "DATA_SRC and PHYS_ADDR"
    assert recording.info == [4, 103, 1]


@pytest.mark.parametrize("options, status, words", [
    (["-e", "intel_pt/mtc_period=1/u"], 2, "it takes 0, 3, 6, 9"),
    (["-e", "intel_pt/ptw/u"], 2, "cannot trace with ptw=1"),
    (["-e", "intel_pt/cyc_thresh=16/u"], 2, "at most 15"),
    (["-e", "intel_pt/cycles/u"], 2, "it takes branch, cyc, cyc_thresh"),
    (["-e", "intel_pt/cyc"], 2, "closing slash"),
    (["-e", "intel_pt//u,cs_etm//u"], 2, "one trace event"),
    (["-e", "intel_bts//u"], 2, "--per-thread"),
    (["-e", "cs_etm/@nowhere/u"], 2, "no sink nowhere"),
    (["-e", "cs_etm/contextid2/u"], 125, "cs_etm/contextid2=0/"),
    (["-e", "arm_spe//u"], 125, "no arm_spe PMU"),
    (["--filter", "filter 1/1,filter 2/1,filter 3/1"], 125, "has 2 address filters"),
    (["--filter", "start 0x1000"], 125, "only by ranges"),
    (["--filter", "filter no_such_function"], 2, "no function named"),
    (["--filter", "filter 0x10000000000000000/1"], 2, "cannot read"),
    (["--filter", "filter 2/0xffffffffffffffff"], 2, "past the last address"),
    (["--filter", "filter main #x"], 2, "cannot read"),
    (["--filter", "filter 1/1@/dev/null"], 2, "not a regular file"),
    (["-e", "faults/period=18446744073709551616/"], 2, "up to 64 bits"),
    (["-e", "faults/period= -1/"], 2, "takes a number"),
    (["-e", "mem:-8:w"], 2, "a breakpoint looks like"),
    (["-e", "mem:0x1000::u"], 2, "a breakpoint looks like"),
    (["-e", "intel_pt/aux-sample-size=8/u"], 2, "other events than the trace"),
    (["--aux-sample"], 2, "an event to sample it with"),
    (["-m", ",1"], 2, "at least 8K"),
])
def test_refusals(machine, auxtrace, tmp_path, options, status, words):
    machine(intel_pt=PT, cs_etm=ETM, intel_bts={"type": 101})
    output = tmp_path / "out.data"
    result = auxtrace("record", "--unit=hardware", "-o", output, *options, "true", check=False)
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr
    assert not output.exists()
