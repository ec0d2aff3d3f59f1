"""Recordings, memory images and partial results at and past their limits, in little memory."""

import ctypes
import json
import os
import struct
from dataclasses import replace

import pytest

from support import shard as s
from support.containers import Container, Event, Field, Kind, stored_zstd
from support.sampled import CYCLES, WAKEUP, WAKEUP_FORMAT, wakeup
from support.vmcore import vmcore_headers

pytestmark = pytest.mark.slow
PAGE = 4096


@pytest.fixture
def saved(tmp_path):
    def save(data, name="input"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name
    return save


# Recordings


def test_events(capped, refusal, saved):
    c = Container([Event(1)])
    attr = c.record(Kind.ATTR, c.attr(Event(2)))
    capped("dump", "-i", saved(c.pipe([attr] * 16383)))
    for past in [attr] * 16384, [c.record(Kind.EVENT_TYPE, bytes(16))] * 16385:
        assert "more than 16384 events" in refusal("info", "-i", saved(c.pipe(past)))


def test_formats_of_tracepoints(refusal, saved):
    c = Container([WAKEUP])
    c.add_tracepoint("test", *[""] * 16385)
    assert "more than 16384 formats" in refusal("info", "-i", saved(c.file([wakeup(c, 1)])))


@pytest.mark.parametrize("part, times", [
    ("\tfield:int cpu;\toffset:16;\tsize:4;\tsigned:1;\n", 256), (" REC->cpu,", 7000),
], ids=["fields", "bytes"])
def test_size_of_a_format(capped, saved, part, times):
    c = Container([WAKEUP])
    c.add_tracepoint("test", WAKEUP_FORMAT.replace(part, part * times))
    result = capped("script", "-i", saved(c.file([wakeup(c, 1)])))
    assert "test:wakeup" in result.stdout and "printed without their fields" in result.stderr


@pytest.mark.parametrize("record", [
    lambda c, cpu: c.sideband(Kind.SWITCH, b"", 1, cpu=cpu),
    lambda c, cpu: c.record(Kind.AUXTRACE, c.pack("3QIii4x", 0, 0, 0, cpu, -1, cpu)),
    lambda c, cpu: c.record(Kind.ID_INDEX, c.pack("5Q", 1, cpu, cpu, cpu, 0)),
], ids=["origin", "buffer", "index"])
def test_cpus(capped, refusal, saved, record):
    c = Container([CYCLES])
    records = [record(c, cpu) for cpu in range(8191, 16385)]
    capped("info", "-i", saved(c.file(records[:-1])))
    assert "more than 8192 CPUs" in refusal("info", "-i", saved(c.file(records)))


def test_files_of_a_directory(refusal, tmp_path):
    c = Container([CYCLES])
    path = c.directory(tmp_path / "threads", [c.record(Kind.FINISHED_ROUND)], [[]])
    for number in range(1, 16385):
        os.link(path / "data.0", path / f"data.{number}")
    assert "more than 16384 data.N files" in refusal("info", "-i", path)


def zstd(data):
    library, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(len(data))
    size = library.ZSTD_compress(room, ctypes.c_size_t(len(room)), data,
                                 ctypes.c_size_t(len(data)), 1)
    return room.raw[:size]


@pytest.mark.parametrize("size", [0, 60000], ids=["small records", "large records"])
def test_decompressed_size(refusal, saved, size):
    """It would unpack to 80 GB."""
    c = Container([CYCLES])
    record = c.record(Kind.UNKNOWN, bytes(size))
    stream = zstd(record * (8_000_000 // len(record))) * 10_000
    message = refusal("info", "-i", saved(c.file([c.compressed(stream)])))
    assert "more than 256 MB and 4096 times their size" in message


def test_samples_that_are_all_alike_are_within_the_limit(capped, saved):
    event = replace(CYCLES, fields=Field.IP)
    c = Container([event])
    stream = zstd(c.sample(event, 0, 0x401000) * 100_000) * 15
    assert capped("info", "-i", saved(c.file([c.compressed(stream)]))).stderr == ""


def test_zstd_window(capped, saved):
    c = Container([CYCLES])
    streams = [stored_zstd(c.sample(CYCLES, 1, 0), bits) for bits in (27, 28)]
    within, past = (capped("script", "-i", saved(c.file([c.compressed(stream)])), check=False)
                    for stream in streams)
    assert "cycles" in within.stdout and not within.stderr
    assert "zstd window is over the limit of 128 MB" in past.stderr


def test_features_that_overlap_are_not_each_copied(capped, saved):
    c = Container([CYCLES], ">")
    data = bytearray(c.file([c.sample(CYCLES, 1, 0)]))
    table = sum(struct.unpack_from(">QQ", data, 40))
    data[72:104] = bytes(8) + b"\xff" * 24
    data[table:] = c.pack("QQ", table + 16 * 256, 4 << 20) * 256 + bytes(4 << 20)
    result = capped("script", "-i", saved(data), "-F", "tid")
    assert result.stdout.split() == ["11"] and "it overlaps the others" in result.stderr


def test_entries_of_an_ini_file(refusal, saved, tmp_path):
    saved(b"[snapshot]\n" + b"a=b\n" * 16385, "snapshot.ini")
    assert "more than 16384 entries" in refusal("info", "-i", tmp_path)


# Memory images


def topa(base=0):
    return "dump", "--raw", "pt", "--output-base", base, "--output-mask", 0x7F


def test_regions_of_a_chain(refusal, saved):
    path = saved(struct.pack("<Q", PAGE) * (2**20 + 1))
    os.truncate(path, 5 << 30)
    assert "over 1048576 regions" in refusal(*topa(), "-i", path)


@pytest.mark.parametrize("options, words", [
    (topa(), "larger than the whole image"),
    (("dump", "--raw", "etm", "--etr-base", 1 << 20, "--etr-rwp", 1 << 20, "--etr-size", 1 << 33,
      "--etr-full"), "outside the image")], ids=["ToPA", "flat"])
def test_a_vmcore_cannot_multiply_its_bytes(refusal, saved, options, words):
    """One megabyte of the file is at 8192 addresses."""
    addresses = range(1 << 20, 8193 << 20, 1 << 20)
    table = struct.pack("<8193Q", *(address | 8 << 6 for address in addresses), 1)
    headers = vmcore_headers([(0, 0, len(table)), *((at, len(table), 1 << 20) for at in addresses)])
    assert words in refusal(*options, "-i", saved(headers + table + b"\1" * (1 << 20)))


# Partial results


def row(instructions):
    return b"\1" + struct.pack("<Iii", 0, 1, 1) + s.string("a") + struct.pack("<Q16x", instructions)


@pytest.mark.parametrize("part, item, limit, words", [
    ("notes", s.string("a"), 4096, "notes"),
    ("warnings", s.string("a"), 4096, "warnings"),
    ("functions", s.binary("/a") + s.string("f") + bytes(17), 16384, "functions"),
    ("gaps", s.gap(), 1000, "listed gaps"),
    ("kinds", s.gap() + struct.pack("<Q", 1) + s.string("why"), 65536, "kinds of gap"),
], ids=["notes", "warnings", "functions", "gaps", "kinds"])
def test_lists_of_a_partial_result(capped, refusal, saved, part, item, limit, words):
    def holding(count):
        return saved(s.shard("stats", s.COUNTS, s.listed([row(1)]), **{part: [item] * count}))

    capped("merge", holding(limit))
    assert f"more than {limit} {words}" in refusal("merge", holding(limit + 1))


def test_counts_do_not_wrap(capped, refusal, saved):
    paths = [saved(s.shard("stats --json", s.COUNTS, s.listed([row(count)]), fingerprint=count),
                   f"{count}.shard") for count in (2**63 - 2, 1, 2**64 - 1)]
    assert json.loads(capped("merge", *paths[:2]).stdout)["instructions"] == 2**63 - 1
    assert "in the total of its counts" in refusal("merge", *paths)


def test_files_to_merge(refusal):
    assert "more than 60000 files" in refusal("merge", *["a"] * 60001)


def test_edges_in_the_worst_order_are_added_up_quickly(refusal, saved):
    """Binaries come in falling order, and so do the forms of one instruction."""
    def edges(path, instructions):
        return s.binary(path) + s.listed(instructions) + s.listed([])

    forms = [struct.pack("<QQH3B", 0, 1, flags, length, 0, 0)
             for length in (3, 2, 1) for flags in reversed(range(2**16))]
    binaries = [edges("/most", forms), *(edges(f"/{n:06}", []) for n in range(100_000, 0, -1))]
    path = saved(s.shard("export --format=bolt --binary=/most", s.EDGES, s.listed(binaries)))
    assert "/most" in refusal("merge", path)


def test_a_stack_may_have_any_depth(capped, saved):
    depth = 300_000
    nodes = [struct.pack("<II3Q", parent % 2**32, 0, parent >= 0, 0, 1)
             for parent in range(-1, depth)]
    stacks = (s.listed([s.string("f") + s.string("a") + bytes(6)])
              + s.listed([bytes(16) + s.string("thread")]) + s.listed(nodes))
    report = capped("merge", saved(s.shard("report --json", s.STACKS, stacks))).stdout
    assert json.loads(report)["instructions"] == depth
