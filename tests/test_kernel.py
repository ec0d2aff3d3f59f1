"""The code of the kernel and of guests, decoded by auxtrace and by perf."""

import os
import struct
import subprocess
from pathlib import Path

import pytest

from support.binary import shared_library
from support.flow import script_lines
from support.kernel import (GUEST_KERNEL, KERNEL, KSYMBOL_BPF, KSYMBOL_OOL, LINK_ADDRESS, NOBODY,
                            SystemData, compile_object, link_vmlinux, write_proc)
from support.perfdata import MISC_USER, Feature, Switches, Task
from support.vdso import dump_vdso
from support.visits import FIELDS, branches, ends, launch, visit
from support.workload import Recording

MAIN, GUEST_TASK = Task(100, 100), Task(7, 7)
SLIDE, MODULE, PROGRAM = 0x1E00000, 0xFFFFFFFFC0000000, 0xFFFFFFFFC0100000
TEXT = LINK_ADDRESS + SLIDE
USER = 0x7F0000000000
NOP5, SYSRET = bytes.fromhex("0f1f440000"), bytes.fromhex("480f07")
FUNCTIONS = {
    "entry": "nop; call helper; hlt",
    "helper": "nop; nop; sysretq",
    # The label lies across a multiple of 256, where patched code is cut into pieces.
    "padding": ".org 0xf0, 0xcc",
    "labelled": ".skip 14, 0x90; .byte 0x0f, 0x1f, 0x44, 0, 0; sysretq; nop; sysretq",
    "run_guest": "vmlaunch; hlt",
    "left_guest": "nop; sysretq",
    "__switch_to": "ret; .balign 4096, 0xcc",
    "_etext": "hlt",
}
GUEST_FUNCTIONS = {"guest_entry": "inc rax; jmp guest_idle; hlt", "guest_idle": "nop; hlt; hlt",
                   "_etext": "hlt"}


class Kernel:
    def __init__(self, path, functions, slide):
        self.vmlinux = link_vmlinux(path, functions)
        self.symbols = {name: address for name, address in self.vmlinux.labels(slide).items()
                        if name in functions or name == "_text"}
        self.code = self.vmlinux.segments()[0].code
        self.memory = {LINK_ADDRESS + slide: self.code}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    return Kernel(tmp_path_factory.mktemp("host") / "vmlinux", FUNCTIONS, SLIDE)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    return Kernel(tmp_path_factory.mktemp("guest") / "vmlinux", GUEST_FUNCTIONS, 0)


@pytest.fixture
def data(kernel):
    data = SystemData(switches=Switches.CPU_WIDE)
    data.kernel_build_id(kernel.vmlinux.build_id())
    data.kernel_mmap("[kernel.kallsyms]_text", TEXT, len(kernel.code), TEXT)
    launch(data, MAIN)
    return data


@pytest.fixture
def folder(tmp_path):
    """A recording as `perf record --kcore` makes it."""
    (tmp_path / "perf.data").mkdir()
    return tmp_path / "perf.data"


def agreed(auxtrace, perf, *options, fields=FIELDS):
    lines = branches(auxtrace, *options, fields=fields)
    assert lines == branches(perf, *options, fields=fields)
    return lines


@pytest.mark.parametrize("source", ["kcore_dir", "--kallsyms", "cached kcore", "--vmlinux",
                                    "cached vmlinux", "/boot"])
def test_each_source_of_code(auxtrace, perf, kernel, data, folder, tmp_path, source):
    visit(data, 1000, MAIN, kernel.symbols["entry"])
    options = ["-i", data.write(folder / "data")]
    build_id = kernel.vmlinux.build_id().hex()
    perf.env["HOME"] = auxtrace.env["HOME"]
    if source == "kcore_dir":
        options = ["-i", write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory).parents[1]]
    elif source == "--kallsyms":
        options += [source, write_proc(tmp_path / "proc", kernel.symbols, kernel.memory)]
    elif source == "cached kcore":
        cache = auxtrace.home / ".debug/[kernel.kcore]" / build_id
        write_proc(cache / "2026010100000000", kernel.symbols, kernel.memory)
        write_proc(cache / "2026020200000000", {"_text": LINK_ADDRESS}, {TEXT: bytes(64)})
    elif source == "--vmlinux":
        options += [source, kernel.vmlinux.path]
    elif source == "cached vmlinux":
        perf("buildid-cache", "--add", kernel.vmlinux.path)
    else:
        (tmp_path / "boot").mkdir()
        (tmp_path / "boot/vmlinux").symlink_to(kernel.vmlinux.path)
        options += ["--symfs", tmp_path]
    lines = branches(auxtrace, *options) if source == "/boot" else agreed(auxtrace, perf, *options)
    assert ends(lines) == ["helper+0x2"]


def test_code_that_cannot_be_trusted_is_a_gap(auxtrace, kernel, guest, data, tmp_path):
    visit(data, 1000, MAIN, kernel.symbols["entry"])
    recorded = data.write(tmp_path / "perf.data")
    other_boot = write_proc(tmp_path / "proc", kernel.vmlinux.labels(), kernel.memory)
    for options, words in [([], "--kcore"), (["--vmlinux", guest.vmlinux.path], "another build"),
                           (["--kallsyms", other_boot], "another boot")]:
        result = auxtrace("stats", "--strict", "-i", recorded, *options, check=False)
        assert result.returncode == 3 and words in result.stderr
    result = auxtrace("stats", "-i", recorded, "--vmlinux", tmp_path / "typo", check=False)
    assert result.returncode == 1 and "--vmlinux: cannot read" in result.stderr


@pytest.mark.parametrize("slide", [SLIDE, 0])
def test_kallsyms_names_ordinary_samples(auxtrace, perf, kernel, data, tmp_path, slide):
    data.sample(1000, MAIN, kernel.symbols["helper"] + 1, KERNEL)
    listed = {name: address - SLIDE + slide for name, address in kernel.symbols.items()}
    options = ["script", "-i", data.write(tmp_path / "perf.data"), "-F", "sym,symoff,dso,ip",
               "--kallsyms", write_proc(tmp_path / "proc", listed, {})]
    lines = script_lines(auxtrace(*options).stdout)
    assert lines == script_lines(perf(*options).stdout)
    assert lines[0].endswith("helper+0x1 ([kernel.kallsyms])")


def test_the_running_kernel_names_a_real_recording(auxtrace, perf, tmp_path):
    if int(Path("/proc/kallsyms").read_text().split(None, 1)[0], 16) == 0 or os.geteuid():
        pytest.skip("the kernel hides its addresses")
    recorded = tmp_path / "perf.data"
    if perf("record", "-N", "-e", "cpu-clock:k", "-o", recorded, "dd", "if=/dev/zero",
            "of=/dev/null", "bs=1", "count=200000", check=False).returncode:
        pytest.skip("perf cannot record here")
    options = "script", "-i", recorded, "-F", "ip,sym,symoff"
    ours, perfs = (script_lines(decoder(*options).stdout) for decoder in (auxtrace, perf))
    assert ours and len(ours) == len(perfs)
    # Aliases may differ, but the place in the function may not.
    assert all(a.rpartition("+")[2] == b.rpartition("+")[2]
               for a, b in zip(ours, perfs) if "[unknown]" not in b)


OSRELEASE, HERE = 4, os.uname()
# The release and architecture that a recording states, whether --symfs is given, and the verdict.
ORIGINS = [(HERE.release, HERE.machine, False, True), (HERE.release, HERE.machine, True, False),
           ("3.4.0", HERE.machine, False, False), (HERE.release, "i686", False, False),
           (None, HERE.machine, False, False), (HERE.release, None, False, False),
           (None, None, False, False)]


class Stating(SystemData):
    pipe = Recording.pipe

    def __init__(self, release, arch):
        super().__init__()
        self.stated = {OSRELEASE: release, Feature.ARCH: arch}
        launch(self, MAIN)

    def _features(self, data_at):
        features = super()._features(data_at) | {
            key: text and struct.pack("<I128s", 128, text.encode())
            for key, text in self.stated.items()}
        return {key: body for key, body in sorted(features.items()) if body}


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("release, arch, symfs, ours", ORIGINS)
def test_our_vdso_serves_only_our_kernel(auxtrace, tmp_path, release, arch, symfs, ours, piped):
    data = Stating(release, arch)
    data.mmap(20, MAIN, "[vdso]", USER, 0x2000)
    visit(data, 1000, MAIN, USER + vdso_entry(tmp_path))
    result = auxtrace("stats", "-i", "-" if piped else data.write(tmp_path / "perf.data"),
                      *["--symfs", tmp_path] * symfs, input=data.pipe())
    assert ("cannot read the code of [vdso]" not in result.stderr) == ours


def vdso_entry(folder):
    """The offset of a function in our vdso."""
    listing = subprocess.check_output(["nm", "-D", dump_vdso(folder / "vdso").path], text=True)
    return next(int(line.split()[0], 16) for line in listing.splitlines()
                if "__vdso_clock_gettime" in line)


def test_a_32_bit_process_has_another_vdso(auxtrace, tmp_path):
    data, entry = Stating(HERE.release, HERE.machine), vdso_entry(tmp_path)
    for time, base in (1000, USER), (2000, 0xF7F00000):
        data.mmap(time - 500, MAIN, "[vdso]", base, 0x2000)
        data.sample(time, MAIN, base + entry, MISC_USER)
    output = auxtrace("script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym,dso").stdout
    wide, narrow = output.splitlines()
    assert wide.endswith("clock_gettime ([vdso])") and narrow.endswith("[unknown] ([vdso])")


@pytest.mark.parametrize("release, arch, symfs, ours", ORIGINS)
def test_our_kallsyms_serves_only_our_kernel(auxtrace, tmp_path, release, arch, symfs, ours):
    with open("/proc/kallsyms") as listing:
        text = next((int(line.split()[0], 16) for line in listing if line.endswith(" _stext\n")), 0)
    if not text:
        pytest.skip("the kernel hides its addresses")
    data = Stating(release, arch)
    data.kernel_mmap("[kernel.kallsyms]_stext", text, 0x1000, text)
    data.sample(1000, MAIN, text, KERNEL)
    options = "-i", "-", *["--symfs", tmp_path] * symfs
    output = auxtrace("script", *options, "-F", "ip,sym", input=data.pipe()).stdout
    assert (output.split()[1] != "[unknown]") == ours
    auxtrace("pack", *options, "-o", tmp_path / "pack", input=data.pipe())
    assert (b" _stext\n" in (tmp_path / "pack").read_bytes()) == ours


def test_modules_and_bpf_come_from_the_kcore(auxtrace, perf, kernel, data, folder):
    data.kernel_mmap("/lib/modules/1/my-driver.ko", MODULE, 0x1000)
    data.ksymbol(500, MAIN, KSYMBOL_BPF, "bpf_prog_0123_filter", PROGRAM, 16)
    visit(data, 1000, MAIN, MODULE)
    visit(data, 2000, MAIN, PROGRAM)
    data.write(folder / "data")
    symbols = kernel.symbols | {"probe\t[my_driver]": MODULE,
                                "bpf_prog_0123_filter\t[bpf]": PROGRAM}
    memory = kernel.memory | {MODULE: (b"\x90" * 4 + SYSRET).ljust(0x1000),
                              PROGRAM: (b"\x90" * 6 + SYSRET).ljust(0x1000)}
    write_proc(folder / "kcore_dir", symbols, memory, f"my_driver 4096 0 - Live {MODULE:#x}\n")
    lines = branches(auxtrace, "-i", folder)
    assert ends(lines) == ["probe+0x4", "bpf_prog_0123_filter+0x6"]
    # perf names the program, but does not read its code from the kcore.
    assert lines[:3] == branches(perf, "-i", folder)[:3]


def test_a_bpf_program_that_was_replaced_before_the_copy_is_a_gap(auxtrace, kernel, data, folder):
    data.ksymbol(500, MAIN, KSYMBOL_BPF, "bpf_prog_old", PROGRAM, 16)
    visit(data, 1000, MAIN, PROGRAM)
    data.ksymbol(1500, MAIN, KSYMBOL_BPF, "bpf_prog_old", PROGRAM, 16, unregister=True)
    data.ksymbol(1600, MAIN, KSYMBOL_BPF, "bpf_prog_new", PROGRAM, 16)
    visit(data, 2000, MAIN, PROGRAM)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols | {"bpf_prog_new\t[bpf]": PROGRAM},
               kernel.memory | {PROGRAM: b"\x90" + SYSRET})
    assert ends(branches(auxtrace, "-i", folder)) == ["error 5", "bpf_prog_new+0x1"]


def test_a_module_file_is_linked(auxtrace, kernel, data, tmp_path):
    module = compile_object(tmp_path / "my-driver.ko", {
        "probe": "nop; call inner; hlt", "inner": "jmp helper",
        "lost": "nop; call nowhere; sysretq"})
    data.kernel_mmap(module.path, MODULE, 0x1000)
    visit(data, 1000, MAIN, MODULE)
    visit(data, 2000, MAIN, MODULE + module.labels()["lost"])
    lines = branches(auxtrace, "-i", data.write(tmp_path / "perf.data"), "-k", kernel.vmlinux.path)
    assert ends(lines) == ["helper+0x2", "error 5"]
    assert f"probe+0x1 ([my_driver]) => {MODULE + 7:x} inner+0x0" in lines[1]


@pytest.mark.parametrize("copied", ["before", "after"])
def test_text_pokes_count_from_their_time(auxtrace, perf, kernel, data, folder, copied):
    start, jump = kernel.symbols["labelled"], b"\xe9\x03\0\0\0"
    visit(data, 1000, MAIN, start)
    for time, old, new in (1500, NOP5, jump), (2500, jump, NOP5), (3500, NOP5, jump):
        data.text_poke(time, MAIN, start + 14, old, new)
        visit(data, time + 500, MAIN, start)
    data.write(folder / "data")
    code = kernel.code if copied == "before" else kernel.code.replace(NOP5, jump)
    write_proc(folder / "kcore_dir", kernel.symbols, {TEXT: code})
    # perf does not take the code before the first poke from that poke's old bytes.
    lines = agreed(auxtrace, perf, "-i", folder) if copied == "before" else branches(
        auxtrace, "-i", folder)
    assert ends(lines) == ["labelled+0x13", "labelled+0x17"] * 2


def test_a_trampoline_is_filled_by_pokes(auxtrace, perf, kernel, data, tmp_path):
    data.ksymbol(500, MAIN, KSYMBOL_OOL, "ftrace_trampoline", PROGRAM, 4096)
    data.text_poke(510, MAIN, PROGRAM, b"", b"\x90" * 300 + SYSRET)
    visit(data, 1000, MAIN, PROGRAM)
    options = "-i", data.write(tmp_path / "perf.data"), "--vmlinux", kernel.vmlinux.path
    assert ends(agreed(auxtrace, perf, *options)) == ["ftrace_trampoline+0x12c"]


def enter_guest(data, time, kernel, start, stop):
    """The guest runs from `start` until it exits before `stop`."""
    visit(data, time, MAIN, kernel.symbols["run_guest"],
          f"pip 0x5000 nr; tip {start}; fup {stop}; pip 0x1000; tip left_guest", kernel.symbols)


def exits(lines):
    """perf has no word for the flags of an asynchronous VM exit, and gives their letters."""
    return [line for line in lines if " bcyh " in line]


@pytest.mark.parametrize("source", ["--guestkallsyms", "--guestvmlinux", "--guestmount"])
def test_a_guest_kernel_with_no_sideband(auxtrace, perf, kernel, guest, data, folder, source):
    enter_guest(data, 1000, kernel, guest.symbols["guest_entry"], guest.symbols["guest_idle"] + 1)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory)
    mount = folder.parent / "mount"
    kallsyms = write_proc(mount / str(MAIN.pid) / "proc", guest.symbols, guest.memory)
    options = ["-i", folder, source, {"--guestkallsyms": kallsyms, "--guestmount": mount,
                                      "--guestvmlinux": guest.vmlinux.path}[source]]
    lines = branches(auxtrace, *options)
    assert ends(lines) == ["left_guest+0x1"]
    assert "guest_entry+0x3 ([guest.kernel.kallsyms" in lines[3]
    assert "guest_idle+0x1" in exits(lines)[0]

    # perf knows no guest's kernel without this record.
    pid, name = (MAIN.pid, f".{MAIN.pid}") if source == "--guestmount" else (0, "")
    data.kvm_mmap(pid, f"[guest.kernel.kallsyms{name}]_text", LINK_ADDRESS, len(guest.code),
                  LINK_ADDRESS)
    data.write(folder / "data")
    assert branches(auxtrace, *options) == lines
    if source != "--guestmount":  # perf reads that only for a guest with sideband.
        agreed(auxtrace, perf, *options, fields=FIELDS.removeprefix("comm,"))


def test_a_guest_with_no_files_never_runs_the_hosts_code(auxtrace, kernel, data, folder):
    enter_guest(data, 1000, kernel, kernel.symbols["helper"], kernel.symbols["helper"] + 1)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory)
    assert "error 5" in ends(branches(auxtrace, "-i", folder))


def test_guest_modules_name_samples(auxtrace, guest, data, tmp_path):
    data.sample(1000, MAIN, MODULE + 2, GUEST_KERNEL)
    kallsyms = write_proc(tmp_path / "proc", guest.symbols | {"probe\t[virtio]": MODULE}, {},
                          f"virtio 4096 0 - Live {MODULE:#x}\n")
    options = ["script", "-i", data.write(tmp_path / "perf.data"), "-F", "ip,sym,symoff,dso",
               "--guestkallsyms", kallsyms, "--guestmodules", kallsyms.with_name("modules")]
    lines = script_lines(auxtrace(*options).stdout)
    assert lines == [f"{MODULE + 2:x} probe+0x2 ([virtio])"]


def test_guest_code_is_the_hypervisors(auxtrace, perf, kernel, data, folder, tmp_path):
    library = shared_library(tmp_path / "test.so", {"guest_main": "jmp 1f; hlt; 1: nop; hlt"})
    data.mmap(20, MAIN, library.path, USER + 0x1000, 0x1000, 0x1000)
    enter_guest(data, 1000, kernel, USER + 0x1000, USER + 0x1004)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory)
    lines = agreed(auxtrace, perf, "-i", folder, "--guest-code")
    assert exits(lines)[0].startswith(f"[guest/100] 100/100 bcyh {USER + 0x1004:x} guest_main")
    assert "error 5" in ends(branches(auxtrace, "-i", folder))


def test_injected_guest_sideband(auxtrace, perf, kernel, guest, data, folder, tmp_path):
    root = tmp_path / "mount" / str(MAIN.pid)
    # perf looks for a guest's program among the host's files, and we look under its root.
    app = tmp_path / "app"
    for path in app, root / app.relative_to("/"):
        shared_library(path, {"app_main": "jmp 1f; hlt; 1: nop; hlt"})
    data.declare_vcpu(MAIN, 1)
    data.guest_mmap(0, NOBODY, "[kernel.kallsyms]_text", LINK_ADDRESS, len(guest.code),
                    LINK_ADDRESS)
    data.guest_comm(100, GUEST_TASK, "app")
    data.guest_mmap(110, GUEST_TASK, str(app), USER + 0x1000, 0x1000, 0x1000)
    data.guest_switch_in(120, GUEST_TASK)
    data.switch(500, 0, MAIN, None)
    data.switch(600, 0, None, MAIN)
    enter_guest(data, 1000, kernel, guest.symbols["guest_entry"], guest.symbols["guest_idle"] + 1)
    enter_guest(data, 2000, kernel, USER + 0x1000, USER + 0x1004)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory)
    write_proc(folder / f"kcore_dir__{MAIN.pid}", guest.symbols, guest.memory)
    lines = agreed(auxtrace, perf, "-i", folder, "--guestmount", root.parent,
                   fields="machine_pid,vcpu,comm,pid,tid,flags,ip,addr,sym,symoff")
    in_guest = [line for line in exits(lines) if line.startswith("VM: 100 VCPU:001 app 7/7 ")]
    assert len(in_guest) == 2 and "guest_idle+0x1" in in_guest[0] and "app_main+0x4" in in_guest[1]


def test_a_pack_holds_kernels(auxtrace, kernel, guest, data, folder, tmp_path):
    enter_guest(data, 1000, kernel, guest.symbols["guest_entry"], guest.symbols["guest_idle"] + 1)
    data.write(folder / "data")
    write_proc(folder / "kcore_dir", kernel.symbols, kernel.memory)
    options = "-i", folder, "--guestvmlinux", guest.vmlinux.path
    assert auxtrace("pack", *options, "-o", tmp_path / "pack").stderr == ""
    lines = branches(auxtrace, *options)
    (folder / "kcore_dir").rename(tmp_path / "gone")
    assert branches(auxtrace, "-i", tmp_path / "pack") == lines
    assert ends(lines) == ["left_guest+0x1"]
