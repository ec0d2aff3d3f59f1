"""A JIT that reuses, moves and forks its code, under a kernel that patches its own."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

from support.fuzz import fields
from support.jitdump import JitDump
from support.kernel import KERNEL, KSYMBOL_OOL, LINK_ADDRESS, SystemData, write_proc
from support.perfdata import Task
from support.visits import launch, visit

MAIN, CHILD = Task(7, 7), Task(8, 8)
HEAP, MODULE, PAGE = 0x7F0000100000, LINK_ADDRESS + 0x10000, LINK_ADDRESS + 0x20000
BODY = b"\x90\x90\x0f\x05"
NAMES = f"{HEAP:x} 400 outer name\r\n{HEAP + 0x200:#x} 10 stale\n{HEAP + 0x200:x} 20 fresh\n"


def jitdump(order: str, tsc: bool) -> bytes:
    dump = JitDump(MAIN.pid, tsc=tsc, order=order)
    dump.load(100, HEAP, "first", BODY)
    dump.record(2, 110, bytes(16))
    index = dump.load(300, HEAP + 0x100, "_ZN4game4moveEv", b"\x90" + BODY)
    dump.move(310, index, HEAP + 0x100, HEAP)
    dump.load(500, HEAP + 1, "_RNvC4game5child", BODY, CHILD.pid)
    return dump.data


def recording(path: Path, describes_kernel: bool) -> bytes:
    data = SystemData()
    if describes_kernel:
        data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    launch(data, MAIN)
    data.mmap(20, MAIN, "//anon", HEAP, 0x1000)
    data.mmap(21, MAIN, "/jit-7.dump", HEAP + 0x1000, 0x1000)
    data.ksymbol(30, MAIN, KSYMBOL_OOL, "page", PAGE, 64)
    data.text_poke(31, MAIN, PAGE, b"", BODY)
    data.sample(40, MAIN, MODULE + 1, KERNEL)
    for time, address in (100, LINK_ADDRESS), (150, PAGE), (200, HEAP), (350, HEAP + 0x200):
        visit(data, time, MAIN, address)
    data.fork(450, MAIN, CHILD)
    data.switch(460, 0, MAIN, CHILD)
    visit(data, 600, CHILD, HEAP)
    return data.write(path).read_bytes()


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    write_proc(folder, {"_text": LINK_ADDRESS, "alias": LINK_ADDRESS, "probe\t[driver]": MODULE},
               {LINK_ADDRESS: BODY}, f"driver 4096 0 - Live {MODULE:#x}\n")
    kallsyms, modules, kcore = ((folder / name).read_bytes()
                                for name in ("kallsyms", "modules", "kcore"))
    for order, variant in product("<>", (False, True)):
        yield fields(recording(folder / "perf.data", variant), jitdump(order, variant), NAMES,
                     kallsyms, modules, kcore if variant else b"")
