"""A made-up kernel, the files that describe it, and recordings of it and of its guests."""

import struct
import subprocess
from collections.abc import Mapping
from hashlib import sha1
from pathlib import Path

from .binary import Binary
from .perfdata import ATTR_USER_ONLY, PT_ID, TRACKING_ID, PerfData, Record, Task

MMAP, SAMPLE, KSYMBOL, TEXT_POKE, ID_INDEX = 1, 9, 17, 20, 69
KERNEL, GUEST_KERNEL, GUEST_USER = 1, 4, 5
KSYMBOL_BPF, KSYMBOL_OOL = 1, 2
GUEST_ID, SAMPLED_ID = 300, 400
LINK_ADDRESS = 0xFFFFFFFF81000000
NOBODY = Task(-1, 0)


def _name(text: str | Path) -> bytes:
    name = str(text).encode() + b"\0"
    return name + bytes(-len(name) % 8)


def compile_object(path: Path, functions: Mapping[str, str], prologue: str = "") -> Binary:
    """A relocatable file, as a module is."""
    source = "".join(f".globl {name}\n.type {name}, @function\n{name}:\n{body}\n"
                     f".size {name}, . - {name}\n" for name, body in functions.items())
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["as", "--64", "-o", path], text=True, check=True,
                   input=f".intel_syntax noprefix\n{prologue}\n{source}")
    return Binary(path)


def link_vmlinux(path: Path, functions: Mapping[str, str]) -> Binary:
    objects = compile_object(path.with_suffix(".o"), functions, ".globl _text\n_text: .skip 16")
    build_id = sha1(repr(functions).encode()).hexdigest()
    subprocess.run(["ld", "-o", path, "--entry=0", f"-Ttext={LINK_ADDRESS:#x}",
                    f"--build-id=0x{build_id}", objects.path], check=True)
    return Binary(path)


def write_proc(folder: Path, symbols: Mapping[str, int], memory: Mapping[int, bytes],
               modules: str = "") -> Path:
    """kallsyms, modules and, given any memory, a kcore. Gives the path of the first."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "modules").write_text(modules)
    (folder / "kallsyms").write_text("".join(
        f"{address:016x} T {name}\n" for name, address in sorted(symbols.items(),
                                                                 key=lambda item: item[1])))
    if memory:
        headers = struct.pack("<4s5B7xHHI3QI6H", b"\x7fELF", 2, 1, 1, 0, 0, 4, 62, 1, 0, 64, 0, 0,
                              64, 56, len(memory), 0, 0, 0)
        offset = 4096
        for address, code in memory.items():
            headers += struct.pack("<II6Q", 1, 7, offset, address, 0, len(code), len(code), 4096)
            offset += len(code)
        (folder / "kcore").write_bytes(headers.ljust(4096, b"\0") + b"".join(memory.values()))
    return folder / "kallsyms"


class SystemData(PerfData):
    """A recording that includes the kernel, with events for a guest's records and for samples."""

    def kernel_mmap(self, name: str | Path, address: int, size: int, reference: int = 0) -> None:
        body = struct.pack("<ii3Q", *NOBODY, address, size, reference) + _name(name)
        self.sideband(MMAP, body, 0, NOBODY, misc=KERNEL)

    def kvm_mmap(self, pid: int, name: str, address: int, size: int, reference: int = 0) -> None:
        """A part of a guest's kernel, as `perf kvm record` describes it. 0 is any guest."""
        body = struct.pack("<ii3Q", pid, 0, address, size, reference) + _name(name)
        self.sideband(MMAP, body, 0, NOBODY, misc=GUEST_KERNEL)

    def kernel_build_id(self, build_id: bytes) -> None:
        body = struct.pack("<i20s4x64s", -1, build_id, b"[kernel.kallsyms]")
        self._build_ids += struct.pack("<IHH", 0, KERNEL, 8 + len(body)) + body

    def ksymbol(self, time: int, task: Task, kind: int, name: str, address: int, size: int, *,
                unregister: bool = False) -> None:
        body = struct.pack("<QIHH", address, size, kind, unregister) + _name(name)
        self.sideband(KSYMBOL, body, time, task)

    def text_poke(self, time: int, task: Task, address: int, old: bytes, new: bytes) -> None:
        body = struct.pack("<QHH", address, len(old), len(new)) + old + new
        self.sideband(TEXT_POKE, body + bytes(-len(body) % 8), time, task, misc=KERNEL)

    def sample(self, time: int, task: Task, ip: int, misc: int) -> None:
        self.record(SAMPLE, struct.pack("<QQiiQQ", SAMPLED_ID, ip, *task, time, 0), misc)

    def declare_vcpu(self, thread: Task, vcpu: int) -> None:
        """The ID_INDEX by which `perf inject --guest-data` ties a guest's event to its thread."""
        ids = [(PT_ID, -1, 0, 0), (TRACKING_ID, -1, 0, 0), (GUEST_ID, thread.tid, thread.pid, vcpu)]
        self.record(ID_INDEX, struct.pack("<Q", len(ids))
                    + b"".join(struct.pack("<4q", event, 0, 0, tid) for event, tid, _, _ in ids)
                    + b"".join(struct.pack("<2q", pid, cpu) for _, _, pid, cpu in ids))

    def in_guest(self, kind: int, body: bytes, time: int, task: Task, misc: int) -> None:
        self.record(kind, body + struct.pack("<iiQQQ", *task, time, 0, GUEST_ID), misc)

    def guest_mmap(self, time: int, task: Task, name: str, address: int, size: int,
                   offset: int) -> None:
        self.in_guest(MMAP, struct.pack("<ii3Q", *task, address, size, offset) + _name(name), time,
                      task, GUEST_KERNEL if task == NOBODY else GUEST_USER)

    def guest_comm(self, time: int, task: Task, name: str) -> None:
        self.in_guest(Record.COMM, struct.pack("<ii", *task) + _name(name), time, task, GUEST_USER)

    def guest_switch_in(self, time: int, task: Task) -> None:
        self.in_guest(Record.SWITCH_CPU_WIDE, bytes(8), time, task, GUEST_KERNEL)

    def _events(self) -> list[tuple[str, int, bytes]]:
        def with_kernel(attr: bytes) -> bytes:
            flags = int.from_bytes(attr[40:48], "little") & ~ATTR_USER_ONLY
            return attr[:40] + flags.to_bytes(8, "little") + attr[48:]

        (_, _, trace), (_, _, tracking) = super()._events()
        return [("intel_pt//", PT_ID, with_kernel(trace)),
                ("dummy", TRACKING_ID, with_kernel(tracking)),
                ("dummy:G", GUEST_ID, with_kernel(tracking)),
                ("cpu-clock", SAMPLED_ID, with_kernel(tracking[:8] + bytes(8) + tracking[16:]))]
