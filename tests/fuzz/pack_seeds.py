"""Small packs: a C++ library for each architecture, and a kernel with a module and a guest."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from support.binary import Binary
from support.kernel import LINK_ADDRESS, SystemData, compile_object, write_proc
from support.perfdata import PerfData, Task
from support.visits import launch, visit

MAIN, BASE, MODULE = Task(7, 7), 0x10000000, LINK_ADDRESS + 0x10000
SOURCE = """
void imported();
namespace { struct Guard { ~Guard() { imported(); } }; }
extern "C" void *resolve() { return (void *)imported; }
static void chosen() __attribute__((ifunc("resolve")));
extern "C" void work() { Guard guard; [] { imported(); }(); chosen(); }
"""
COMPILERS = [["c++", "-g"], ["c++", "-g", "-gz", "-gdwarf-4", "-fcf-protection"],
             ["c++", "-m32", "-Wl,--no-eh-frame-hdr"],
             ["aarch64-linux-gnu-gcc"],
             ["clang-19", "--target=armv7a-linux-gnueabihf",
              "-mthumb", "--ld-path=/usr/bin/arm-linux-gnueabihf-ld"]]
SMALL = "-Wl,-z,max-page-size=16,-z,common-page-size=16,-z,noseparate-code,-z,norelro,--build-id"
C_SOURCE = "void imported(void); int work(void) { imported(); return 1; }"


def pack(build: Path, folder: Path, data: PerfData, *options: str | Path) -> bytes:
    subprocess.run([build / "auxtrace", "pack", "-i", data.write(folder / "perf.data"),
                    "-o", folder / "pack", "--symfs", folder, *options], check=True)
    return (folder / "pack").read_bytes()


def library(folder: Path, compiler: list[str]) -> PerfData:
    path = folder / "lib.so"
    language, source = ("c++", SOURCE) if compiler[0] == "c++" else ("c", C_SOURCE)
    subprocess.run([*compiler, "-O1", "-fPIC", "-shared", "-nostdlib", SMALL, "-o", path,
                    "-x", language, "-"], input=source, text=True, check=True)
    data = PerfData()
    launch(data, MAIN)
    data.mmap(20, MAIN, "/lib.so", BASE, 0x2000, build_id=Binary(path).build_id())
    work = Binary(path).labels(BASE)["work"]
    visit(data, 100, MAIN, work, f"tip {work + 1}; tip {work + 9}")
    return data


def kernel(folder: Path) -> SystemData:
    write_proc(folder, {"_text": LINK_ADDRESS, "work": LINK_ADDRESS + 1},
               {LINK_ADDRESS: b"\x90\x90\xff\xe0"})
    compile_object(folder / "driver.ko", {"probe": "call work; jmp absent"})
    data = SystemData()
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    data.kernel_mmap("/driver.ko", MODULE, 0x1000)
    data.kvm_mmap(0, "[guest.kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    launch(data, MAIN)
    visit(data, 100, MAIN, MODULE)
    return data


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    for compiler in COMPILERS:
        yield pack(build, folder, library(folder, compiler))
    yield pack(build, folder, kernel(folder), "--kallsyms", folder / "kallsyms",
               "--guestkallsyms", folder / "kallsyms", "--guest-code")
