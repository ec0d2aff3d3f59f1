"""A path in a trace or a binary is data: only stored files are opened, and nothing is run."""

import ctypes
import os
import select
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from support.binary import Binary, shared_library
from support.jitdump import JitDump
from support.kernel import KERNEL, LINK_ADDRESS, SystemData, write_proc
from support.perfdata import Task
from support.visits import branches, ends, launch, visit

MAIN = Task(5000100, 5000100)
BASE, HEAP, MODULE = 0x7F0000000000, 0x7F0000100000, 0xFFFFFFFFC0000000
WORK = {"work": '.file 1 "work.c"\n.loc 1 1\nnop; nop; syscall'}
OTHER_ID, IN_OPEN = b"\1" * 20, 0x20


@contextmanager
def never_opened(*paths):
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0) as events:
        for path in paths:
            assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), IN_OPEN) > 0
        yield
        assert not select.select([events], [], [], 0)[0], "it was opened"
        os.close(os.open(paths[0], os.O_RDONLY | os.O_NONBLOCK))
        assert select.select([events], [], [], 0)[0], "the watch sees nothing"


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    return tmp_path / "fifo"


def running(path, offset=0x1000, **options):
    data = SystemData()
    launch(data, MAIN)
    data.mmap(20, MAIN, path, BASE + offset, 0x1000, offset, **options)
    visit(data, 1000, MAIN, BASE + offset)
    return data


def name_every_kind_of_file(folder):
    """Writes a recording's folder, and gives each place where a search for its files looks."""
    library = shared_library(folder / "root/stripped.so", WORK)
    (folder / "linked.debug").touch()
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={folder}/linked.debug",
                    library.path], check=True)
    data = running("/stripped.so", build_id=library.build_id())
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    data.kernel_build_id(OTHER_ID)
    data.kernel_mmap("/driver.ko", MODULE, 0x1000)
    data.kvm_mmap(9, "[guest.kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    data.mmap(1100, MAIN, "//anon", HEAP, 0x1000)
    data.mmap(1100, MAIN, f"/jit-{MAIN.pid}.dump", HEAP + 0x1000, 0x1000)
    data.mmap(1100, MAIN, "/jitted-1-1.so", HEAP + 0x2000, 0x1000)
    data.mmap(1100, MAIN, folder / "program", HEAP + 0x3000, 0x1000, build_id=OTHER_ID)
    for i, address in enumerate([HEAP, HEAP + 0x2000, HEAP + 0x3000, MODULE, LINK_ADDRESS]):
        visit(data, 2000 + 100 * i, MAIN, address)
    for name in "perf.data", "cache":
        (folder / name).mkdir()
    data.write(folder / "perf.data/data")

    own, other = (f".build-id/{id[:1].hex()}/{id[1:].hex()}"
                  for id in (library.build_id(), OTHER_ID))
    jit = [f"jit-{MAIN.pid}.dump", "jitted-1-1.so"]
    return [folder / place for place in [
        "program", f"root/{folder}/program", f"root/.debug/{other}/elf", "root/driver.ko",
        "root/linked.debug", "root/.debug/linked.debug", "root/usr/lib/debug/linked.debug",
        f"root/usr/lib/debug/{own}.debug", f"root/.debug/{own}/debug", f"root/.debug/{own}/elf",
        "root/usr/lib/debug/stripped.so", *jit, *(f"root/{name}" for name in jit),
        f"perf-{MAIN.pid}.map", f"root/tmp/perf-{MAIN.pid}.map", "root/vmlinux",
        "root/boot/vmlinux", "perf.data/kcore_dir/kallsyms", "perf.data/kcore_dir__9/kallsyms",
        f"cache/[kernel.kallsyms]/{OTHER_ID.hex()}/kallsyms",
        f"cache/[kernel.kcore]/{OTHER_ID.hex()}/1/kallsyms"]]


def test_what_is_no_stored_file_reads_as_absent(auxtrace, fifo, tmp_path):
    places = name_every_kind_of_file(tmp_path)
    options = ["-i", tmp_path / "perf.data", "--symfs", tmp_path / "root",
               "--buildid-dir", tmp_path / "cache"]

    def results():
        auxtrace("pack", *options, "-o", tmp_path / "pack")
        return (tmp_path / "pack").read_bytes(), branches(auxtrace, *options,
                                                          fields="flags,ip,sym,srcline")

    absent = results()
    assert ends(absent[1]).count("error 5") == 5
    for target in fifo, "/dev/zero", tmp_path, "/proc/self/status":
        for place in places:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.unlink(missing_ok=True)
            place.symlink_to(target)
        with never_opened(fifo):
            assert results() == absent


def test_a_fifo_as_a_kcore(auxtrace, fifo, tmp_path):
    data = SystemData()
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, 0x1000, LINK_ADDRESS)
    data.sample(100, MAIN, LINK_ADDRESS, KERNEL)
    write_proc(tmp_path / "kcore_dir", {"_text": LINK_ADDRESS}, {})
    (tmp_path / "kcore_dir/kcore").symlink_to(fifo)
    data.write(tmp_path / "data")
    with never_opened(fifo):
        assert "_text" in auxtrace("script", "-i", tmp_path).stdout


@pytest.mark.parametrize("path", ["/../outside.so", "../outside.so", "/lib/.././/../outside.so"])
def test_no_path_leads_out_of_symfs(auxtrace, tmp_path, path):
    outside = shared_library(tmp_path / "outside.so", WORK).path
    (tmp_path / "root/lib").mkdir(parents=True)
    options = ["-i", running(path).write(tmp_path / "perf.data"), "--symfs", tmp_path / "root"]
    with never_opened(outside):
        assert f"its path leads out of {tmp_path}/root" in auxtrace("stats", *options).stderr


def test_dots_and_links_within_symfs_are_followed(auxtrace, tmp_path):
    library = shared_library(tmp_path / "elsewhere.so", WORK).path
    (tmp_path / "root/lib").mkdir(parents=True)
    (tmp_path / "root/..so").symlink_to(library)
    recorded = running("/lib/../..so").write(tmp_path / "perf.data")
    assert ends(branches(auxtrace, "-i", recorded, "--symfs", tmp_path / "root")) == ["work+0x2"]


def with_section(library, name, contents):
    section = library.with_name("section")
    section.write_bytes(contents)
    subprocess.run(["objcopy", f"--add-section={name}={section}", library], check=True)


def test_a_debuglink_names_no_folder(auxtrace, tmp_path):
    library = shared_library(tmp_path / "root/lib.so", WORK).path
    shutil.copy(library, tmp_path / "full.so")
    subprocess.run(["strip", library], check=True)
    with_section(library, ".gnu_debuglink", b"../full.so".ljust(16, b"\0"))
    with never_opened(tmp_path / "full.so"):
        lines = branches(auxtrace, "-i", running(library).write(tmp_path / "perf.data"))
    assert ends(lines) == ["[unknown]"]


def test_a_pack_names_no_file_of_its_reader(auxtrace, tmp_path):
    absolute, relative = tmp_path / "lib.so", os.path.relpath(tmp_path / "lib.so")
    data = running(absolute)
    data.mmap(1100, MAIN, relative, HEAP, 0x1000, 0x1000)
    data.mmap(1100, MAIN, "/jitted-1/x-1/lib.so", HEAP + 0x1000, 0x1000, 0x1000)
    data.mmap(1100, MAIN, f"{tmp_path}/jit/jit-{MAIN.pid}.dump", HEAP + 0x2000, 0x1000)
    visit(data, 2000, MAIN, HEAP)
    visit(data, 3000, MAIN, HEAP + 0x1000)
    auxtrace("pack", "-i", data.write(tmp_path / "perf.data"), "-o", tmp_path / "pack")
    files = shared_library(absolute, WORK).path, JitDump(MAIN.pid).write(tmp_path / "jit")
    with never_opened(*files):
        assert ends(branches(auxtrace, "-i", tmp_path / "pack")) == ["error 5"] * 3
        auxtrace("pack", "-i", tmp_path / "pack", "-o", tmp_path / "again")


def compiled(folder, *options):
    """A recording of a library that is built from work.c, and the library."""
    (folder / "work.c").write_text('void work(void) { __asm__("syscall"); }\n')
    for arguments in ["-c", "work.c"], ["-shared", "-nostdlib", "-o", "lib.so", "work.o"]:
        subprocess.run(["cc", "-g", "-O1", *options, *arguments], cwd=folder, check=True)
    assert Binary(folder / "lib.so").labels()["work"] == 0x1000
    return running(folder / "lib.so").write(folder / "perf.data"), folder / "lib.so"


def lcov(auxtrace, recorded):
    output = recorded.with_name("lcov")
    output.unlink(missing_ok=True)
    auxtrace("export", "--format", "lcov", "-i", recorded, "-o", output, check=False)
    return output.read_text() if output.exists() else ""


@pytest.mark.parametrize("version", [4, 5])
def test_a_fifo_as_a_dwo_file(auxtrace, fifo, tmp_path, version):
    recorded, _ = compiled(tmp_path, "-gsplit-dwarf", f"-gdwarf-{version}")
    assert "FN:1,work" in lcov(auxtrace, recorded)
    fifo.replace(tmp_path / "work.dwo")
    with never_opened(tmp_path / "work.dwo"):
        lines = lcov(auxtrace, recorded)
    assert "DA:1,1" in lines and "FN:" not in lines


def test_shared_dwarf_is_a_stored_file_of_the_right_build(auxtrace, fifo, tmp_path):
    recorded, library = compiled(tmp_path)
    shared = shared_library(tmp_path / "shared.so", WORK)
    link = tmp_path / "link"
    with_section(library, ".gnu_debugaltlink", os.fsencode(link) + b"\0" + shared.build_id())
    for target, has_lines in (shared.path, True), (library, False), (fifo, False):
        link.unlink(missing_ok=True)
        link.symlink_to(target)
        with never_opened(fifo):
            assert ("DA:1,1" in lcov(auxtrace, recorded)) == has_lines


def test_a_fifo_as_a_source_file(auxtrace, fifo, tmp_path):
    recorded, _ = compiled(tmp_path)
    command = "report", "-i", recorded, "--annotate", "work"
    assert "void work(void)" in auxtrace(*command).stdout
    fifo.replace(tmp_path / "work.c")
    with never_opened(tmp_path / "work.c"):
        assert "syscall" in auxtrace(*command).stdout


def test_reading_runs_nothing(auxtrace, tmp_path):
    """Not a program or a library that the trace names, and none of the tools that perf calls."""
    mark = tmp_path / "ran"
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\n: > {mark}\n")
    script.chmod(0o755)
    for tool in "addr2line", "objdump", "perf", "xz", "gzip", "c++filt", "sh":
        (tmp_path / tool).symlink_to(script)
    source = f'__attribute__((constructor)) void f(void) {{ creat("{mark}", 0600); }}'
    subprocess.run(["cc", "-shared", "-fPIC", "-include", "fcntl.h", "-o", tmp_path / "lib.so",
                    "-xc", "-"], input=source, text=True, check=True)
    data = running(shared_library(tmp_path / "work.so", WORK).path)
    data.kernel_mmap(tmp_path / "driver.ko.xz", MODULE, 0x1000)
    shutil.copy(script, tmp_path / "driver.ko.xz")
    for i, path in enumerate([script, tmp_path / "lib.so", f"/$({script})", f"|{script}"]):
        data.mmap(1100, MAIN, path, HEAP + i * 0x10000, 0x2000)
        visit(data, 2000 + 100 * i, MAIN, HEAP + i * 0x10000)
    recorded = data.write(tmp_path / "perf.data")

    auxtrace.env["PATH"] = f"{tmp_path}:{os.environ['PATH']}"
    for command in (["info"], ["script", "--itrace=i1ig", "-F", "+srcline,+disasm"], ["report"],
                    ["last"], ["pack", "-o", tmp_path / "pack"]):
        auxtrace(*command, "-i", recorded)
    assert not mark.exists()
    subprocess.run(["addr2line"], env=auxtrace.env, check=True)
    assert mark.exists()
