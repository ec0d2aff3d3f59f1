"""A message about damage says where in the input it lies."""

import json
import struct

import pytest

from support.binary import shared_library
from support.packets import encode
from support.perfdata import Task
from support.workload import Recording

BASE, PAGE = 0x400000, 0x1000
MAIN = Task(10, 10)
MS = 10**6
PSB = b"\x02\x82" * 8
SOUND = "tnt t; tnt t"
# Packets, the bytes at which they go wrong, and the cause.
BAD_PACKET = ("tnt t; pad; pad; byte 2 255", b"\x02\xff", "bad packet")
MISMATCH = ("tnt t; pad; pad; byte 45 0 16", b"\x2d\0\x10", "mismatch")  # A TIP for a jnz.
HUGE = 1 << 40


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return shared_library(tmp_path_factory.mktemp("code") / "loop.so",
                          {"loop": "nop\njnz loop\nsyscall"})


def trace(library, bodies, times=None):
    times = times or [(i + 1) * MS for i in range(len(bodies))]
    return encode(";".join(f"psb; tsc {time}; mode.exec 64; fup loop; psbend; {body}"
                           for time, body in zip(times, bodies)), library.labels(BASE))


def recording(library, *buffers):
    data = Recording()
    data.comm(1, MAIN, "main", is_exec=True)
    data.mmap(2, MAIN, library.path, BASE + PAGE, PAGE, PAGE)
    data.itrace_start(3, MAIN)
    for buffer in buffers:
        data.trace(100 * MS, MAIN, buffer)
        data.finish_round()
    return data


def gaps(auxtrace, *options, **more):
    stats = json.loads(auxtrace("stats", "--json", *options, **more).stdout)
    return [(gap["cause"], gap["offset"]) for gap in stats["gaps"]]


def place(data, mark):
    assert data.count(mark) == 1
    return hex(data.index(mark))


@pytest.mark.parametrize("jobs", ["-j1", pytest.param("-j3", marks=pytest.mark.threaded)])
@pytest.mark.parametrize("form", ["file", "pipe"])
@pytest.mark.parametrize("packets, mark, cause", [BAD_PACKET, MISMATCH])
def test_a_gap_has_the_offset_of_its_packet(auxtrace, library, tmp_path, packets, mark, cause,
                                            form, jobs):
    whole = trace(library, [SOUND, packets, SOUND])
    cut = whole.index(mark) - 3  # The segment starts in one buffer, and is damaged in the next.
    data = recording(library, whole[:cut], whole[cut:])
    path = data.write(tmp_path / "perf.data")
    content = data.pipe() if form == "pipe" else path.read_bytes()
    options = ("-i", "-" if form == "pipe" else path, jobs)
    offset = place(content, mark)

    assert gaps(auxtrace, *options, input=content) == [(cause, offset)]
    assert f"file offset {offset}" in auxtrace("stats", *options, input=content).stdout
    script = auxtrace("script", *options, "--itrace=i1ie", input=content)
    assert f"file offset {offset}: " in script.stderr
    assert "trace error" in script.stdout and "offset" not in script.stdout


def test_a_bare_trace_has_offsets_in_its_file(auxtrace, library, tmp_path):
    packets, mark, cause = BAD_PACKET
    content = b"junk" + trace(library, [SOUND, packets, SOUND])
    (tmp_path / "trace").write_bytes(content)
    found = gaps(auxtrace, "-i", tmp_path / "trace", "--raw", "pt")
    assert (cause, place(content, mark)) in found
    assert set(found) - {(cause, place(content, mark))} == {("missing code", None)}


@pytest.mark.parametrize("time", [1, 1 << 50], ids=["early", "late"])
def test_a_mistimed_sync_point_has_its_offset(auxtrace, library, tmp_path, time):
    times = [MS, 2 * MS, time, 4 * MS, 5 * MS, 6 * MS]
    path = recording(library, trace(library, [SOUND] * 6, times)).write(tmp_path / "perf.data")
    offset = len(PSB.join(path.read_bytes().split(PSB)[:3]))
    assert gaps(auxtrace, "-i", path) == [("bad packet", hex(offset))]


@pytest.fixture
def sound(library, tmp_path):
    return recording(library, trace(library, [SOUND] * 2)).write(tmp_path / "perf.data")


def overwrite(path, offset, value):
    content = bytearray(path.read_bytes())
    struct.pack_into("<Q", content, offset, value)
    path.write_bytes(content)


@pytest.mark.parametrize("field, value, cause", [
    (0x8, 24, "neither a file nor a pipe"),
    (0x10, 15, "size of an event's description"),
    (0x10, HUGE, "size of an event's description"),
    (0x18, HUGE, "points past the end"),
    (0x20, 144 * 3, "overlap"),
    (0x28, 8, "overlap"),
    (0x28, HUGE, "points past the end"),
    (0x30, 2**64 - 1, "size of the records"),
])
def test_a_header_that_cannot_be_read_names_its_field(auxtrace, sound, field, value, cause):
    overwrite(sound, field, value)
    result = auxtrace("script", "-i", sound, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert f"at offset {field:#x}" in result.stderr and cause in result.stderr


@pytest.mark.parametrize("word", [0, 8], ids=["offset", "size"])
def test_a_damaged_feature_entry_is_named_and_costs_no_sample(auxtrace, sound, word):
    whole = auxtrace("script", "-i", sound, "--itrace=i1i").stdout
    entry = sum(struct.unpack_from("<QQ", sound.read_bytes(), 0x28)) + 16
    overwrite(sound, entry + word, HUGE)
    result = auxtrace("script", "-i", sound, "--itrace=i1i")
    assert result.stdout == whole != ""
    assert f"at offset {entry:#x}, points past the end of the file" in result.stderr
