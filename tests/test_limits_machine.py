"""Input that makes the model of the machine, or the reading of a binary, large or slow."""

import struct
import zlib
from array import array

import pytest

from conftest import CAPPED_CPU_SECONDS, Program
from support.binary import shared_library
from support.jitdump import JitDump
from support.kernel import (KSYMBOL_OOL, LINK_ADDRESS, NOBODY, SystemData, compile_object,
                            write_proc)
from support.perfdata import MISC_SWITCH_OUT, MISC_USER, PerfData, Record, Task
from support.visits import branches, launch, visit

pytestmark = pytest.mark.slow

MAIN = Task(5000100, 5000100)
BASE, HEAP, MODULE = 0x7F0000000000, 0x7F0000100000, 0xFFFFFFFFC0000000
SYSCALL = b"\x0f\x05"


def launched(kind=PerfData):
    data = kind()
    launch(data, MAIN)
    return data


def repeat(data, count, write, numbers):
    """Writes a record `count` times. `numbers` maps an index of its 32-bit words to a range."""
    start = len(data._data)
    write()
    data._data[start:] = varied(data._data[start:], count, numbers)


def varied(record, count, numbers):
    words = array("I", record) * count
    for index, values in numbers.items():
        words[index::len(record) // 4] = array("I", values)
    return words.tobytes()


def refusal(program, path):
    result = program("info", "-i", path, check=False)
    assert result.returncode == 1
    return result.stderr


@pytest.fixture
def roomy(auxtrace):
    """As `capped`, with the memory that a model takes at these limits."""
    prlimit = Program("prlimit", auxtrace.home)
    return lambda *args, **options: prlimit(f"--data={1 << 30}", f"--cpu={CAPPED_CPU_SECONDS}",
                                            auxtrace.program, *args, **options)


@pytest.mark.parametrize("what, most", [("threads", 1 << 20), ("processes", 1 << 19)])
def test_threads_and_processes(capped, tmp_path, what, most):
    data, count = PerfData(cpus=0, config=0), most // 2 + 1
    first, second = range(1, count + 1), range(count + 1, 2 * count + 1)
    pids = {2: first, 4: second} if what == "processes" else {}
    repeat(data, count, lambda: data.sideband(Record.SWITCH_CPU_WIDE, struct.pack("<ii", *MAIN), 0,
                                              MAIN, misc=MISC_SWITCH_OUT),
           {3: first, 5: second} | pids)
    assert f"limit of {most} {what}" in refusal(capped, data.write(tmp_path / "perf.data"))


def test_forks_of_many_mappings(roomy, tmp_path):
    data = launched()
    for i in range(4096):
        data.mmap(20, MAIN, "/lib.so", BASE + i * 0x1000, 0x1000)
        data.fork(30, MAIN, Task(i + 1, i + 1))
    assert "limit of 16777216 mappings" in refusal(roomy, data.write(tmp_path / "perf.data"))


def test_guests(capped, tmp_path):
    data = SystemData()
    for pid in range(1025):
        data.kvm_mmap(pid, "[guest.kernel.kallsyms]", LINK_ADDRESS, 0x1000)
    assert "limit of 1024 guests" in refusal(capped, data.write(tmp_path / "perf.data"))


def test_versions_of_patched_code(capped, tmp_path):
    data = SystemData()
    for i in range(2049):
        data.text_poke(0, NOBODY, MODULE + 16, b"\x90", b"\xcc")
    for i in range(2049):
        data.kernel_mmap(f"[module{i}]", MODULE, 0x1000)
    assert "limit of 4194304 versions" in refusal(capped, data.write(tmp_path / "perf.data"))


def test_jitdumps(capped, tmp_path):
    data = launched()
    for i in range(4097):
        data.mmap(20, MAIN, f"/no/such/{i}/jit-{MAIN.pid}.dump", BASE, 0x1000)
    assert "limit of 4096 jitdumps" in refusal(capped, data.write(tmp_path / "perf.data"))


def jitted(folder, count, addresses, recorded="/no/such/folder"):
    """A recording with a dump of `count` functions, which have the given low half as address."""
    data, dump = launched(), JitDump(MAIN.pid)
    data.mmap(20, MAIN, f"{recorded}/jit-{MAIN.pid}.dump", BASE - 0x1000, 0x1000)
    header = len(dump.data)
    dump.load(1000, BASE, "f", SYSCALL)
    dump.data = dump.data[:header] + varied(dump.data[header:], count, {
        2: range(1000, 1000 + 100 * count, 100), 8: addresses, 12: range(count)})
    dump.write(folder)
    return data


def test_names_of_jitted_functions(roomy, tmp_path):
    data = jitted(tmp_path, 70000, [0] * 70000, "/folder" * 570)
    assert "limit of 268435456 bytes" in refusal(roomy, data.write(tmp_path / "perf.data"))


def test_a_jit_may_fill_memory_from_the_top(capped, tmp_path):
    count = 200000
    data = jitted(tmp_path, count, range(2 * count, 0, -2))
    visit(data, 1000 + 100 * count, MAIN, BASE + 2)
    assert f"-{count - 1}.so" in capped("script", "-i", data.write(tmp_path / "perf.data")).stdout


def test_many_builds_of_one_path_and_many_build_ids(capped, tmp_path):
    data, count = launched(), 40000
    repeat(data, count, lambda: data.mmap(20, MAIN, "/lib.so", BASE, 0x1000, build_id=bytes(20)),
           {11: range(count)})
    data.build_id("/abc.so", b"\1" * 20)
    data._build_ids[:] = varied(data._build_ids, count, {10: range(count)})
    repeat(data, count, lambda: data.mmap(30, MAIN, "/last.so", BASE, 0x1000), {})
    visit(data, 1000, MAIN, BASE)
    assert "/last.so" in capped("stats", "-i", data.write(tmp_path / "perf.data")).stderr


def test_trampolines_share_their_blank_page(capped, tmp_path):
    data = launched(SystemData)
    for i in range(1024):
        data.ksymbol(20, MAIN, KSYMBOL_OOL, f"page{i}", LINK_ADDRESS + (i << 20), 1 << 20)
    listed = capped("info", "-i", data.write(tmp_path / "perf.data")).stdout
    assert listed.count("found") == 1024


def test_parts_of_a_kcore(capped, tmp_path):
    size = 256 << 20
    kcore = write_proc(tmp_path, {"_text": LINK_ADDRESS}, {MODULE: SYSCALL}).with_name("kcore")
    with kcore.open("r+b") as file:
        file.seek(64 + 32)
        file.write(struct.pack("<Q", 2 * size))  # p_filesz
        file.truncate(4096 + 2 * size)
    data = launched(SystemData)
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    for i in range(17):
        data.ksymbol(100 * i + 100, MAIN, KSYMBOL_OOL, f"page{i}", MODULE + 0x100 - i, size)
    listed = capped("info", "-i", data.write(tmp_path / "perf.data"), "--kallsyms",
                    tmp_path / "kallsyms").stdout
    statuses = [line.split()[0] for line in listed.splitlines() if " page" in line]
    assert statuses == ["found"] * 16 + ["kernel"]


def pack_of(entries, contents):
    """Each entry is a role, a path, and an offset and a size within `contents`."""
    start = 24 + sum(54 + len(path) for _, path, _, _ in entries) + 63 & -64
    index = b"".join(struct.pack("<IiQQQ21x", role, -1, 0, start + offset, size) + path + b"\0"
                     for role, path, offset, size in entries)
    head = b"AUXPACK\n" + struct.pack("<IIQ", 1, zlib.crc32(index), len(index))
    return (head + index).ljust(start, b"\0") + contents


def test_members_of_a_pack(capped, tmp_path):
    recording = launched().write(tmp_path / "perf.data").read_bytes()
    end, pack = len(recording) + 63 & -64, tmp_path / "pack"
    entries = [(1, b"data", 0, len(recording))] + [(2, b"/same", end, 0)] * ((1 << 17) - 1)
    pack.write_bytes(pack_of(entries, recording.ljust(end)))
    assert "main" in capped("info", "-i", pack).stdout
    pack.write_bytes(pack_of(entries + entries[-1:], recording.ljust(end)))
    assert "limit of 131072 members" in refusal(capped, pack)
    pack.write_bytes(pack_of(entries[:1] * 2, recording))
    assert "damaged entry" in refusal(capped, pack)


def running(library, folder):
    data = launched()
    data.mmap(20, MAIN, library, BASE, 0x2000)
    visit(data, 1000, MAIN, BASE + 0x1000)
    return data.write(folder / "perf.data")


def test_program_headers(capped, tmp_path):
    library = shared_library(tmp_path / "lib.so", {"work": "syscall"}).path
    elf = bytearray(library.read_bytes())
    struct.pack_into("<H", elf, 56, 4097)  # e_phnum
    library.write_bytes(elf + bytes(56 * 4097))
    assert "limit of 4096 program" in capped("stats", "-i", running(library, tmp_path)).stderr


RUST_BINDER = "_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE"


@pytest.mark.parametrize("name, shown", [
    ("f" * 70000, "f" * 65536), ("f" * (1 << 20), "[unknown]"), (RUST_BINDER, RUST_BINDER),
    ("_RINvC1a1bFG0_EuE", "a::b::<for<'a, 'b> fn()>"),
    ("_RNvCs7aFGx3k9Qz1_1a10BUDGETED_H", "a::BUDGETED_H")],
    ids=["cut", "absent", "binder", "rust", "like a binder"])
def test_names_of_symbols(capped, tmp_path, name, shown):
    recorded = running(shared_library(tmp_path / "lib.so", {name: "syscall"}).path, tmp_path)
    lines = capped("script", "-i", recorded, "--itrace=i1i", "-F", "ip,sym").stdout
    assert lines.split(None, 1)[1].strip() == shown


def test_names_and_nesting_in_a_map(capped, tmp_path):
    data = launched(SystemData)
    data.mmap(20, MAIN, "//anon", HEAP, 0x10000)
    for offset in 0, 0x2000 - 1500, 0x1FFF:
        data.sample(100, MAIN, HEAP + offset, MISC_USER)
    names = ["f" * 70000] + [f"n{i}" for i in range(1, 2000)]
    (tmp_path / f"perf-{MAIN.pid}.map").write_text("".join(
        f"{HEAP + i:x} {0x2000 - 2 * i:x} {name}\n" for i, name in enumerate(names)))
    lines = capped("script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym").stdout
    assert lines.split()[1::2] == ["f" * 65536, "n1499", "[unknown]"]


def test_imports_of_a_module(capped, tmp_path):
    calls = [f"jmp import{i}" for i in range(8193)]
    module = compile_object(tmp_path / "driver.ko", {"probe": "\n".join(calls)})
    kallsyms = write_proc(tmp_path, {"import8191": MODULE - 2, "import8192": MODULE - 2}, {})
    data = launched(SystemData)
    data.kernel_mmap("[kernel.kallsyms]", LINK_ADDRESS, 0x1000)
    data.kernel_mmap(module.path, MODULE, 0x10000)
    for i in 8191, 8192:
        visit(data, 100 * i, MAIN, MODULE + 5 * i)
    lines = branches(capped, "-i", data.write(tmp_path / "perf.data"), "--kallsyms", kallsyms)
    assert sum(" jmp " in line for line in lines) == 1 and lines[-1].startswith("error")


# One unit with one function, `work`, that holds lexical blocks within each other.
NESTED_DWARF = """
.file 1 "work.c"
.loc 1 7
nop; syscall
.Lend:
.pushsection .debug_abbrev
.byte 1, 0x11, 1, 0x10, 0x17, 0x11, 1, 0x12, 1, 0, 0  # compile_unit: stmt_list, low_pc, high_pc
.byte 2, 0x2e, 1, 0x11, 1, 0x12, 1, 0, 0              # subprogram: low_pc, high_pc
.byte 3, 0x0b, 1, 0x01, 0x13, 0, 0, 0                 # lexical_block: sibling
.section .debug_info
.Lunit: .long .Llast - .Lunit - 4; .short 4; .long 0; .byte 8
.byte 1; .long 0; .quad work, .Lend
.byte 2; .quad work, .Lend
.rept {depth}
.byte 3; .long {sibling} - .Lunit
.endr
.Lclosed: .skip {depth} + 2
.Llast:
.popsection
"""


@pytest.mark.parametrize("depth, sibling", [(100, ". + 4"), (100000, ".Lclosed")],
                         ids=["each sibling is a child", "deep"])
def test_nesting_in_dwarf(capped, tmp_path, depth, sibling):
    source = NESTED_DWARF.format(depth=depth, sibling=sibling)
    recorded = running(shared_library(tmp_path / "lib.so", {"work": source}).path, tmp_path)
    assert "work.c:7" in capped("report", "-i", recorded, "--sort", "line").stdout
    capped("export", "--format", "lcov", "-i", recorded, "-o", tmp_path / "lcov")
    assert "DA:7,1" in (tmp_path / "lcov").read_text()
