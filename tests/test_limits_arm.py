"""CoreSight, SPE and BTS input at and past each limit, with little memory and CPU time."""

import json
import os
import re
import struct

import pytest

from support.coresight import (BASE, CODE, TURN, edit, frames, interleaved, turns,
                               write_snapshot)
from support.etm_packets import Packets
from support.other_formats import BtsRecording, SpeRecording, bts, spe
from support.workload import TASK

pytestmark = pytest.mark.slow

MB = 1 << 20
HUGE = 1 << 30
LONGEST_RUN = MB // 4
TRCCONFIGR_TIMESTAMPS, TRCCONFIGR_Q = 1 << 11, 1 << 13
ISB = 0xd5033fdf


def jump(instructions):
    return 0x14000000 | instructions % 2**26


def code_file(path, size, words=None):
    """Zeros that take no room, which are no branch in any instruction set, and words by index."""
    with path.open("wb") as file:
        file.truncate(size)
        for index, word in (words or {}).items():
            file.seek(4 * index)
            file.write(struct.pack("<I", word))
    return path


def begun():
    packets = Packets()
    packets.start(BASE)
    return packets


@pytest.fixture
def totals(capped):
    """The instructions, and the causes of the gaps."""
    def count(*options):
        found = json.loads(capped("stats", "--json", *options).stdout)
        return found["instructions"], [gap["cause"] for gap in found["gaps"]]
    return count


@pytest.fixture
def bare(tmp_path):
    """The options that read the trace of one ETE unit."""
    def options(trace, code, registers="TRCDEVARCH=0x47705a13"):
        (tmp_path / "trace").write_bytes(trace)
        return ["--raw=etm", "--framing=none", f"--registers={registers}", "-j1",
                "-i", tmp_path / "trace", "--image", f"{code}@{BASE}"]
    return options


@pytest.mark.parametrize("branch, expected", [
    (LONGEST_RUN - 1, (LONGEST_RUN, [])), (LONGEST_RUN, (LONGEST_RUN, ["bad instruction"]))])
def test_the_code_of_one_atom(capped, totals, bare, tmp_path, branch, expected):
    """The atom at the first ISB starts the flow, so that a fast path meets the second."""
    packets = begun()
    packets.atoms("E")
    packets.ignore()
    packets.atoms("E")
    packets.ignore(100)
    options = bare(packets.data, code_file(tmp_path / "code", 2 * MB, {0: ISB, branch + 1: ISB}))
    assert totals(*options) == (expected[0] + 1, expected[1])
    lines = capped("script", *options, f"--itrace=i{expected[0] + 1}ie", "-F", "ip").stdout
    assert re.findall(r"^ *(\w+)$", lines, re.M) == [f"{BASE + MB:x}"]
    assert lines.count("error") == len(expected[1])


@pytest.mark.parametrize("element", [
    pytest.param(lambda packets: packets.atoms("E"), id="atom"),
    pytest.param(lambda packets: packets.exception("irq", BASE + HUGE - 4), id="exception"),
    pytest.param(lambda packets: packets.source(BASE + HUGE - 4), id="source")])
def test_elements_that_lead_into_zeros(totals, bare, tmp_path, element):
    packets = begun()
    for _ in range(100):
        element(packets)
        packets.address(BASE)
    assert totals(*bare(packets.data, code_file(tmp_path / "code", HUGE))) == (
        100 * LONGEST_RUN, ["bad instruction"] * 100)


def test_a_ptm_atom_that_leads_into_zeros(totals, bare, tmp_path):
    a_sync, i_sync, atom = bytes(5) + b"\x80", struct.pack("<BIB", 0x08, BASE, 0x21), b"\x84"
    options = bare(a_sync + i_sync + atom, code_file(tmp_path / "code", HUGE), "ETMCR=0")
    assert totals(*options) == (0, ["bad instruction"])


@pytest.mark.parametrize("length, count, is_walked", [
    (1 << 14, 1 << 14, True), (1 << 15, (1 << 14) + 1, False),
    (1, 257, True), (1, 258, False), (1, 2**32 - 1, False)])
def test_the_instructions_of_a_q_element(totals, bare, tmp_path, length, count, is_walked):
    packets = begun()
    packets.q(count, BASE + 4 * (count % length))
    code = code_file(tmp_path / "code", MB, {length - 1: jump(1 - length)})
    assert totals(*bare(packets.data, code, f"TRCCONFIGR={TRCCONFIGR_Q}")) == (
        (count, []) if is_walked else (0, ["untraced path"]))


@pytest.mark.parametrize("count, expected", [(1024, (1024, [])), (1025, (0, ["bad packet"]))])
def test_elements_that_wait(totals, bare, tmp_path, count, expected):
    packets = begun()
    for _ in range(count):
        packets.atoms("E")
    packets.commit(count)
    code = code_file(tmp_path / "code", 4, {0: jump(0)})
    assert totals(*bare(packets.data, code, f"TRCIDR8={2**32 - 1}")) == expected


def test_one_commit_of_much_code_comes_in_batches(capped, bare, tmp_path):
    """Its events would take more than the cap."""
    count = 2600
    packets = begun()
    packets.atoms("E" * count)
    packets.commit(count)
    code = code_file(tmp_path / "code", MB, {LONGEST_RUN - 1: jump(1 - LONGEST_RUN)})
    samples = capped("script", *bare(packets.data, code, f"TRCIDR8={count}"),
                     f"--itrace=i{LONGEST_RUN}i", "-F", "ip").stdout
    assert samples.split() == [f"{BASE + MB - 4:x}"] * count


@pytest.mark.parametrize("restart", [Packets.discard, Packets.on])
def test_restarts_do_not_each_search_the_rest_for_a_timestamp(totals, bare, tmp_path, restart):
    packets = begun()
    packets.timestamp(100)
    start = len(packets.data)
    restart(packets)
    packets.address(BASE)
    packets.atoms("E")
    trace = packets.data[:start] + packets.data[start:] * 200_000
    code = code_file(tmp_path / "code", 4, {0: jump(0)})
    assert totals(*bare(trace, code, f"TRCCONFIGR={TRCCONFIGR_TIMESTAMPS}")) == (200_000, [])


def test_bts_records_that_lead_into_zeros(totals, tmp_path):
    recording = BtsRecording()
    recording.mmap(0, TASK, code_file(tmp_path / "code", HUGE // 8), BASE, HUGE // 8)
    records = [(0, BASE), (BASE + MB - 2, 0), (0, BASE), *[(BASE + MB + 256, BASE)] * 100]
    recording.trace(0, TASK, bts(records), reference=1)
    assert totals("-i", recording.write(tmp_path / "perf.data")) == (MB // 2 - 1,
                                                                     ["mismatch"] * 100)


@pytest.fixture
def samples(capped, tmp_path):
    """The address of each SPE sample, and "error" for each gap."""
    def script(trace):
        recording = SpeRecording()
        recording.trace(10**8, TASK, trace, reference=1)
        lines = capped("script", "-i", recording.write(tmp_path / "perf.data"), "--itrace=i1ie",
                       "-F", "ip").stdout.splitlines()
        return ["error" if "error" in line else int(line, 16) for line in lines]
    return script


def spe_record(pc, size=23):
    return spe(f"pc {pc}; load; events l1d; pad {size - 23}; ts 5000")


def test_the_length_of_an_spe_record(samples):
    trace = spe_record(4, 2048) + bytes(4096) + spe_record(8, 2049) + spe_record(12)
    assert samples(trace) == [4, "error", 12]


def test_spe_padding_that_hides_the_starts_of_records(samples):
    """The bytes that each alignment skips are a PC packet and padding."""
    hiding = spe("align 16")[:2] + spe("pc 4; pad 5")
    damage = spe("byte 0xff; pad 15")
    assert samples(damage + hiding * 40_000 + damage + spe_record(8)) == ["error", 8]


@pytest.fixture
def folder(tmp_path):
    return write_snapshot(tmp_path / "snapshot", frames([(0x10, turns(0, 50))]), ids=[0x10])


WHOLE = (50 * TURN, [])


def append(path, text):
    path.write_text(path.read_text() + text)


def test_sources(totals, refusal, folder):
    (folder / "all.bin").write_bytes(interleaved(dict.fromkeys(range(1, 0x70), b"\1")))
    append(folder / "trace.ini", "[b]\nname=other\nfile=all.bin\nformat=coresight\n")
    edit(folder / "trace.ini", "=buffer0", "=buffer0" + ",b" * 73)
    assert totals("-i", folder)[0] == WHOLE[0]
    edit(folder / "trace.ini", "=buffer0", "=buffer0,b")
    assert "more than 8192 sources" in refusal("stats", "-i", folder)


def test_devices(totals, refusal, folder):
    for i in range(2046):
        (folder / f"{i}.ini").write_text(f"[device]\nname=more{i}\nclass=core\n")
    append(folder / "snapshot.ini", "".join(f"more={i}.ini\n" for i in range(2046)))
    append(folder / "trace.ini", "".join(f"more{i % 2046}=other\n" for i in range(16_000)))
    assert totals("-i", folder) == WHOLE
    append(folder / "snapshot.ini", "again=0.ini\n")
    assert "more than 2048 devices" in refusal("stats", "-i", folder)


def test_dumps(totals, refusal, folder):
    """One .ini file has no room for them all."""
    dumps = [f"[dump]\nfile=code.bin\naddress={HUGE - 16 * i}\n" for i in range(8191)]
    append(folder / "cpu0.ini", "".join(dumps[:4096]))
    (folder / "more.ini").write_text("[device]\nname=more\nclass=memory\n" + "".join(dumps[4096:]))
    append(folder / "snapshot.ini", "more=more.ini\n")
    assert totals("-i", folder) == WHOLE
    append(folder / "cpu0.ini", "[dump]\nfile=code.bin\naddress=0\n")
    assert "more than 8192 memory dumps" in refusal("stats", "-i", folder)


def test_ini_text(capped, refusal, folder):
    append(folder / "cpu0.ini", "key=value\n" * 16_000)
    append(folder / "trace.ini", "[source_buffers]\n" + "gone=ETR\n" * 16_000)
    result = capped("stats", "--json", "-i", folder)
    assert json.loads(result.stdout)["instructions"] == WHOLE[0]
    assert result.stderr.count("no device is named gone") == 8
    assert "15992 more such lines" in result.stderr
    os.truncate(folder / "etm0.ini", 8 * MB - 300_000)
    assert "more than 8 MB of .ini files" in refusal("stats", "-i", folder)


@pytest.mark.parametrize("keys, expected", [
    (f"length={2**64 - 1}", WHOLE),
    (f"offset={len(CODE)}", (0, ["missing code"])),
    (f"offset={2**64 - 16}\nlength={2**64 - 1}", (0, ["missing code"])),
    (f"[dump]\nfile=code.bin\naddress={2**64 - 4}\nlength={2**63}", WHOLE)])
def test_a_dump_ends_with_its_file_whatever_the_ini_says(totals, folder, keys, expected):
    edit(folder / "cpu0.ini", f"length={len(CODE):#x}", keys)
    assert totals("-i", folder) == expected


@pytest.mark.parametrize("name", ["snapshot.ini", "trace.ini", "etm0.ini", "code.bin", "trace.bin"])
@pytest.mark.parametrize("make, complaint", [
    pytest.param(os.mkfifo, "not a regular file", id="fifo"),
    pytest.param(lambda path: path.symlink_to(os.devnull), "outside its folder", id="device")])
def test_no_file_of_a_snapshot_may_be_special(refusal, folder, tmp_path, name, make, complaint):
    (folder / name).unlink()
    make(folder / name)
    assert complaint in refusal("stats", "-i", folder)
    assert complaint in refusal("pack", "-i", folder, "-o", tmp_path / "pack")
    assert os.listdir(tmp_path) == [folder.name]


def test_a_pack_of_a_snapshot_names_no_file_outside_itself(capped, totals, folder, tmp_path):
    """The dump's name is changed in the pack's copy of the .ini file alone."""
    outside = tmp_path / "outside.bin"
    outside.write_bytes(CODE)
    placeholder = "x" * len(str(outside))
    edit(folder / "cpu0.ini", "code.bin", placeholder)
    pack = tmp_path / "pack"
    capped("pack", "-i", folder, "-o", pack)
    pack.write_bytes(pack.read_bytes().replace(placeholder.encode(), bytes(outside)))
    assert totals("-i", pack) == (0, ["missing code"])
