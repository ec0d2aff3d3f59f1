"""`--raw etm`: a buffer with nothing to describe it, and dumps of an ETR."""

import json
import struct

import pytest

from conftest import BUILD, Program
from support.coresight import (BARRIER, BASE, CODE, FRAME_SYNC, HALF_SYNC, TURN, frames,
                               interleaved, loop, turns)
from support.etm_packets import Packets

TRACE = interleaved({0x10: turns(0, 50), 0x21: turns(1, 70)})
WHOLE = {"trace id 0x10": 50, "trace id 0x21": 70}
PAGE, MEMORY_BASE = 4096, 0x80000000


@pytest.fixture
def run(auxtrace, tmp_path):
    (tmp_path / "code.bin").write_bytes(CODE)

    def run_on(command, trace, *options, **how):
        (tmp_path / "trace.bin").write_bytes(trace)
        return auxtrace(command, "--raw", "etm", "-i", tmp_path / "trace.bin",
                        "--image", f"{tmp_path}/code.bin@{BASE}", *options, **how)
    return run_on


@pytest.fixture
def stats(run):
    """The turns of each source, the causes of the gaps, and stderr."""
    def count(trace, *options):
        result = run("stats", trace, "--json", *options)
        found = json.loads(result.stdout)
        return ({row["source"]: row["instructions"] / TURN for row in found["threads"]},
                [gap["cause"] for gap in found["gaps"]], result.stderr)
    return count


def test_it_says_what_it_found_and_what_it_assumed(stats):
    counts, gaps, messages = stats(TRACE, "--registers", "trcidr2=0x1088, TRCIDR8=0",
                                   "--registers", "TRCCONFIGR=1")
    assert (counts, gaps) == (WHOLE, [])
    assert messages.splitlines() == [
        f"auxtrace: trace ids found: 0x10 ({len(turns(0, 50))} bytes), "
        f"0x21 ({len(turns(1, 70))} bytes)",
        "auxtrace: defaults assumed: --registers TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403 "
        "--framing memory"]


def test_the_defaults_suit_the_packets(stats):
    counts, gaps, messages = stats(frames([(0x10, turns(0, 50, vmid=0x1e7))]))
    assert (counts, gaps) == ({"trace id 0x10": 50}, [])
    assert "TRCIDR2=0x20001088" in messages

    packets = Packets()
    packets.start(loop(0))
    packets.source(loop(0) + 8)
    counts, gaps, messages = stats(bytes(packets.data))
    assert (counts, gaps) == ({"trace": 1}, [])
    assert "TRCDEVARCH=0x47705a13 --framing none" in messages


@pytest.mark.parametrize("idr2", [0x1008, 0x488])
def test_ids_of_another_size_are_a_wrong_configuration(stats, idr2):
    trace = frames([(0x10, turns(0, 50, id=7, vmid=1))])
    _, gaps, messages = stats(trace, "--registers", f"TRCIDR2={idr2}")
    assert gaps == ["wrong configuration"]
    assert "check TRCIDR0, TRCIDR2" in messages


def test_few_ids_with_no_sync_point_are_named(stats):
    junk = frames((trace_id, b"\xf7") for trace_id in range(1, 0x10))
    assert stats(junk + TRACE)[2].splitlines()[0].endswith(
        f"0x06 (1 bytes), 0x10 ({len(turns(0, 50))} bytes), 0x21 ({len(turns(1, 70))} bytes) "
        "and 9 more with no sync point")


def test_a_trace_id_leaves_out_the_others(stats):
    counts, gaps, messages = stats(TRACE, "--registers", "TRCTRACEIDR=0x21")
    assert (counts, gaps) == ({"trace id 0x21": 70}, [])
    assert "from trace id 0x10" in messages


def test_a_capture_of_a_port(stats):
    capture = b"\x55" + b"".join(FRAME_SYNC + TRACE[at:at + 6] + HALF_SYNC + TRACE[at + 6:at + 16]
                                 for at in range(0, len(TRACE), 16))
    assert stats(capture)[:2] == (WHOLE, [])
    capture = bytes(480) + capture
    probed = b"".join(capture[at:at + 504] + b"\x33" * 8 for at in range(0, len(capture), 504))
    assert stats(probed, "--framing", "dstream")[:2] == (WHOLE, [])


def test_a_crash_tmc_file_starts_with_a_barrier_that_is_no_gap(stats):
    assert stats(BARRIER + frames([(0x10, b"\xf7" * 40)])[16:] + TRACE)[:2] == (WHOLE, [])


def test_a_later_barrier_is_a_gap_in_each_source(stats):
    assert stats(TRACE + BARRIER + TRACE)[:2] == (
        {source: 2 * count for source, count in WHOLE.items()}, ["lost data"] * 2)


def test_half_a_frame_is_mentioned(stats):
    assert "ends within a frame" in stats(TRACE + bytes(5))[2]


@pytest.fixture
def ring():
    """Three pages that wrapped at the offset given, and their turns. Every seam cuts a segment."""
    trace = frames([(0x10, turns(0, 24 * 12 * 1024))])[:3 * PAGE - 16]
    offset = PAGE + 0x230
    oldest_first = frames([(0x10, b"\xf7" * 14)]) + trace
    return (oldest_first[-offset:] + oldest_first[:-offset], offset,
            {"trace id 0x10": 24 * (len(trace) // 16 * 15 - 1 - len(turns(0, 0)))})


def test_a_wrapped_buffer(stats, ring):
    data, offset, counts = ring
    assert stats(data, "--etr-rwp", offset, "--etr-full")[:2] == (counts, [])
    assert stats(data, "--etr-base", MEMORY_BASE, "--etr-rwp", MEMORY_BASE + offset,
                 "--etr-full")[:2] == (counts, [])


def test_a_buffer_that_has_not_wrapped_ends_at_the_write_pointer(stats):
    assert stats(bytes(PAGE) + TRACE * 2, "--memory-base", MEMORY_BASE,
                 "--etr-base", MEMORY_BASE + PAGE, "--etr-size", 2 * len(TRACE),
                 "--etr-rwp", MEMORY_BASE + PAGE + len(TRACE))[:2] == (WHOLE, [])


@pytest.mark.parametrize("catu", [False, True])
def test_scattered_pages(stats, ring, catu):
    """The table comes first in memory, and then the pages, backwards."""
    data, offset, counts = ring
    pages = [MEMORY_BASE + PAGE * (3 - index) for index in range(3)]
    if catu:
        table = b"".join(struct.pack("<Q", page | 1) for page in pages)
        options = ["--etr-catu", MEMORY_BASE, "--etr-base", 1 << 20, "--etr-size", len(data),
                   "--etr-rwp", (1 << 20) + offset]
    else:
        table = struct.pack("<3I", *(page >> 8 | kind for page, kind in zip(pages, (2, 2, 1))))
        options = ["--etr-sg", "--etr-base", MEMORY_BASE, "--etr-rwp", pages[1] + offset - PAGE]
    memory = table.ljust(PAGE, b"\0") + b"".join(data[at:at + PAGE] for at in (2 * PAGE, PAGE, 0))
    assert stats(memory, "--memory-base", MEMORY_BASE, "--etr-full", *options)[:2] == (counts, [])


@pytest.mark.parametrize("trace, options, status, complaint", [
    (b"", [], 1, "is empty"),
    (bytes(256), [], 1, "no trace id"),
    (bytes(256), ["--framing", "none"], 1, "no sync point"),
    (frames([(0x10, b"\xf7" * 99)]), [], 1, "no sync point"),
    (frames([(0x10, bytes(5) + b"\x80\x08" + bytes(5))]), [], 1, "--registers with ETMCR"),
    (TRACE, ["--framing", "port"], 1, "no frame sync"),
    (TRACE, ["--registers", "TRCIDR1=0"], 1, "neither ETMv4 nor ETE"),
    (TRACE, ["--etr-rwp", "0x9000"], 1, "is not in its buffer"),
    (TRACE, ["--registers", "TRCIDR2"], 2, "NAME=VALUE"),
    (TRACE, ["--registers", "TRCFOO=1"], 2, "no use for TRCFOO"),
    (TRACE, ["--registers", "TRCIDR8=0,ETMCR=0"], 2, "mixes"),
    (TRACE, ["--framing", "other"], 2, "memory, port, dstream or none"),
    (TRACE, ["--etr-full"], 2, "--etr-rwp"),
    (TRACE, ["--etr-rwp", "0", "--etr-sg"], 2, "--etr-base"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_failure_is_named(run, trace, options, status, complaint):
    result = run("stats", trace, *options, check=False)
    assert result.returncode == status
    assert complaint in result.stderr


def test_without_raw_the_option_is_suggested(auxtrace, tmp_path):
    (tmp_path / "trace.bin").write_bytes(frames([(0x10, turns(0, 5))]))
    assert "--raw etm" in auxtrace("stats", "-i", tmp_path / "trace.bin", check=False).stderr


def test_perf_reads_what_inject_writes(run, perf, tmp_path):
    run("inject", TRACE, "--itrace=i1i", "-o", tmp_path / "out.data")
    assert len(perf("script", "-i", tmp_path / "out.data", "-F", "ip").stdout.split()) == 120 * TURN


def test_the_library_decodes_one_buffer_after_another(tmp_path):
    for name, contents in ("code", CODE), ("framed", TRACE), ("plain", turns(0, 7)):
        (tmp_path / name).write_bytes(contents)
    steps = [word for name in ("framed", "plain", "framed") for word in ("count", tmp_path / name)]
    result = Program(BUILD / "tests/api/api_bare", tmp_path)(
        "etm", "image", tmp_path / "code", BASE, *steps)
    assert [line.split("\t")[:2] for line in result.stdout.splitlines()] == [
        ["totals", str(count * TURN)] for count in (120, 7, 120)]


@pytest.mark.parametrize("name, buffer, image", [
    ("juno_r1_1", "cstrace.bin", "kernel_dump.bin@0xffffffc000081000"),
    ("a57_single_step", "CSTMC_TRACE_FIFO.bin", "mem_Cortex-A57_0.bin@0xfffeb448"),
])
def test_hardware_gives_what_its_folder_does(auxtrace, corpus, name, buffer, image):
    folder = corpus / "coresight" / name
    raw = [folder / buffer, "--raw", "etm", "--image", folder / image,
           "--registers", "TRCCONFIGR=0xc1"]
    described, bare = (json.loads(auxtrace("stats", "--json", "-i", *options).stdout)
                       for options in ([folder], raw))
    assert bare["instructions"] == described["instructions"] > 0
    assert bare["errors"] == described["errors"]
