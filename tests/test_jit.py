"""Code that a JIT wrote: jitdump read directly, `perf inject --jit`'s files, and perf-PID.map."""

import struct
import subprocess
import time
from pathlib import Path

import pytest

from support.jitdump import JitDump
from support.kernel import SystemData
from support.perfdata import ATTR_SIZE, Clock, PerfData, Task
from support.visits import branches, ends, launch, visit
from support.workload import Recording

# No process has so high a pid, so no map in /tmp has its name.
MAIN, CHILD = Task(5000100, 5000100), Task(5000200, 5000200)
HEAP, MARKER = 0x7F0000100000, 0x7F0000900000
SYSCALL = b"\x0f\x05"


def body(nops):
    return b"\x90" * nops + SYSCALL


class MonotonicData(PerfData):
    """As with `perf record -k 1`, without which perf injects no dump that counts nanoseconds."""

    def _events(self):
        return [(name, event, attr[:43] + bytes([attr[43] | 2]) + attr[44:92] + struct.pack("<i", 1)
                 + attr[96:ATTR_SIZE]) for name, event, attr in super()._events()]


def start(folder, kind=PerfData, **options):
    data = kind(**options)
    launch(data, MAIN)
    data.mmap(20, MAIN, "//anon", HEAP, 0x10000)
    data.mmap(21, MAIN, Path(folder) / f"jit-{MAIN.pid}.dump", MARKER, 0x1000)
    return data


def reuse_an_address(data, dump, ticks_per_ns=1):
    dump.load(1000 * ticks_per_ns, HEAP, "first", body(1))
    dump.load(3000 * ticks_per_ns, HEAP, "second body", body(5))
    for when in 2000, 4000:
        visit(data, when, MAIN, HEAP, tsc=when * ticks_per_ns)


BOTH_BODIES = ["first+0x1", "body+0x5"]


def test_reuse_and_moves_read_as_after_perf_inject(auxtrace, perf, tmp_path):
    data, dump = start(tmp_path, MonotonicData), JitDump(MAIN.pid)
    reuse_an_address(data, dump)
    index = dump.load(4500, HEAP + 0x100, "_ZN4game4moveEv", body(3))
    dump.move(5000, index, HEAP + 0x100, HEAP)
    data.mmap(5500, MAIN, "//anon", HEAP, 0x20000)
    visit(data, 6000, MAIN, HEAP)
    dump.write(tmp_path)
    recorded, injected = data.write(tmp_path / "perf.data"), tmp_path / "injected.data"

    direct = branches(auxtrace, "-i", recorded)
    assert ends(direct) == [*BOTH_BODIES, "game::move+0x3"]
    perf("inject", "--jit", "-i", recorded, "-o", injected)
    assert direct == branches(perf, "-i", injected)
    assert direct == branches(auxtrace, "-i", injected)


@pytest.mark.parametrize("place", ["symfs", "beside"])
def test_a_dump_that_was_moved(auxtrace, tmp_path, place):
    data, dump = start("/no/such/folder"), JitDump(MAIN.pid)
    reuse_an_address(data, dump)
    (tmp_path / "root").mkdir()
    dump.write(tmp_path / "root/no/such/folder" if place == "symfs" else tmp_path)
    options = ["-i", data.write(tmp_path / "perf.data"), "--symfs", tmp_path / "root"]
    assert ends(branches(auxtrace, *options)) == BOTH_BODIES


@pytest.mark.parametrize("order", "<>")
def test_timestamps_in_ticks(auxtrace, tmp_path, order):
    data = start(tmp_path, clock=Clock(shift=2, mult=1))
    dump = JitDump(MAIN.pid, tsc=True, order=order)
    reuse_an_address(data, dump, ticks_per_ns=4)
    dump.write(tmp_path)
    assert ends(branches(auxtrace, "-i", data.write(tmp_path / "perf.data"))) == BOTH_BODIES


def test_a_truncated_dump_gives_its_whole_records(auxtrace, tmp_path):
    data, dump = start(tmp_path), JitDump(MAIN.pid)
    dump.record(77, 900, b"a kind that we do not know")
    dump.load(1000, HEAP, "whole", body(1))
    whole = len(dump.data)
    dump.load(1100, HEAP + 0x100, "cut", body(1))
    visit(data, 2000, MAIN, HEAP)
    visit(data, 3000, MAIN, HEAP + 0x100)
    recorded = data.write(tmp_path / "perf.data")
    for size in len(dump.data) - 1, whole + 20, whole + 3:
        dump.data = dump.data[:size]
        dump.write(tmp_path)
        assert ends(branches(auxtrace, "-i", recorded)) == ["whole+0x1", "error 5"]
    assert "no jitdump holds this code" in auxtrace("stats", "-i", recorded).stderr


@pytest.mark.parametrize("contents", [None, b"", b"not a jitdump" * 9])
def test_a_dump_that_cannot_be_read_is_listed_as_missing(auxtrace, tmp_path, contents):
    data = start(tmp_path)
    visit(data, 2000, MAIN, HEAP)
    path = tmp_path / f"jit-{MAIN.pid}.dump"
    if contents is not None:
        path.write_bytes(contents)
    lines = auxtrace("info", "-i", data.write(tmp_path / "perf.data")).stdout.splitlines()
    assert ["missing", "-", str(path)] in map(str.split, lines)


def test_a_child_keeps_the_code_of_its_fork(auxtrace, tmp_path):
    data, dump = start(tmp_path), JitDump(MAIN.pid)
    dump.load(1000, HEAP, "shared", body(1))
    data.fork(1500, MAIN, CHILD)
    dump.load(2000, HEAP, "parents", body(2))
    dump.load(2100, HEAP + 0x100, "childs", body(3), CHILD.pid)
    visit(data, 3000, MAIN, HEAP)
    data.switch(3500, 0, MAIN, CHILD)
    visit(data, 4000, CHILD, HEAP)
    visit(data, 5000, CHILD, HEAP + 0x100)
    data.comm(5500, CHILD, "other", is_exec=True)
    visit(data, 6000, CHILD, HEAP)
    dump.write(tmp_path)
    assert ends(branches(auxtrace, "-i", data.write(tmp_path / "perf.data"))) == [
        "parents+0x2", "shared+0x1", "childs+0x3", "error 5"]


def test_a_dump_that_grows_while_its_pipe_is_read(auxtrace, tmp_path):
    data, dump = start(tmp_path, Recording), JitDump(MAIN.pid)
    dump.load(1000, HEAP, "first", body(1))
    dump.write(tmp_path)
    dump.load(3000, HEAP, "second body", body(5))
    for when in 2000, 2200, 2400, 2600:
        visit(data, when, MAIN, HEAP)
        data.finish_round()
    early = data.pipe()
    visit(data, 4000, MAIN, HEAP)

    command = auxtrace.command("script", "-i", "-", "--itrace=be", "-F", "tid,flags,ip,sym,symoff")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env=auxtrace.env) as child:
        child.stdin.write(early)
        child.stdin.flush()
        maps, deadline = Path(f"/proc/{child.pid}/maps"), time.monotonic() + 60
        while ".dump" not in maps.read_text():
            assert child.poll() is None and time.monotonic() < deadline
            time.sleep(0.01)
        with (tmp_path / f"jit-{MAIN.pid}.dump").open("r+b") as file:
            file.write(dump.data)
        child.stdin.write(data.pipe()[len(early):])
        child.stdin.close()
        lines = child.stdout.read().decode().splitlines()
    assert child.returncode == 0
    assert ends(lines) == ["first+0x1"] * 4 + ["body+0x5"]


NAMES = [(HEAP, 0x40, "LazyCompile:~run /app/my file.js:3"), (HEAP + 0x40, 0x10, "stale"),
         (HEAP + 0x40, 0x20, "fresh")]
PLAIN_MAP = "".join(f"{start:x} {size:x} {name}\n" for start, size, name in NAMES)
MAP_FORMS = {
    "plain": PLAIN_MAP,
    "crlf": PLAIN_MAP.replace("\n", "\r\n"),
    "cr": PLAIN_MAP.replace("\n", "\r"),
    "0x": "".join(f"{start:#018x} {size:#x} {name}\n" for start, size, name in NAMES),
    "tabs": "".join(f" {start:X}\t{size:X}\t{name} \n" for start, size, name in NAMES),
    "bom, notes and no last newline": "\ufeff" + PLAIN_MAP.replace("\n", "\n\n# a note\n", 1)[:-1],
}


@pytest.mark.parametrize("form", MAP_FORMS)
def test_a_map_names_samples(auxtrace, perf, tmp_path, form):
    data = SystemData()
    launch(data, MAIN)
    data.mmap(20, MAIN, "//anon", HEAP, 0x10000)
    for i, offset in enumerate([0x3F, 0x58, 0x60]):
        data.sample(100 + i, MAIN, HEAP + offset, misc=2)
    (tmp_path / f"perf-{MAIN.pid}.map").write_bytes(MAP_FORMS[form].encode())
    options = "script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym,symoff,dso"
    dso = f"(/tmp/perf-{MAIN.pid}.map)"
    assert [line.split(None, 1)[1] for line in auxtrace(*options).stdout.splitlines()] == [
        f"{NAMES[0][2]}+0x3f {dso}", f"fresh+0x18 {dso}", f"[unknown] {dso}"]
    assert perf(*options).stdout.count(dso) == 3
