"""`auxtrace pack`, and files from debuginfod."""

import os
import shutil
import socket
import struct
import subprocess
import time
from urllib.request import ProxyHandler, build_opener

import pytest

from support.binary import shared_library
from support.flow import assert_same
from support.jitdump import JitDump
from support.kernel import KSYMBOL_BPF, SystemData, compile_object
from support.perfdata import Task
from support.visits import branches, ends, launch, visit
from support.workload import Recording

MAIN = Task(5000100, 5000100)
BASE, HEAP = 0x7F0000000000, 0x7F0000100000
SOURCE = '.file 1 "work.c"\n.loc 1 42\nnop; nop; syscall'


def split_library(folder):
    """A stripped library, with its debug file beside it. Gives it and its build id."""
    library = shared_library(folder / "lib.so", {"hidden": SOURCE})
    debug = folder / "lib.debug"
    subprocess.run(["objcopy", "--only-keep-debug", "--compress-debug-sections", library.path,
                    debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library.path],
                   check=True)
    return library.path, library.build_id()


def recording_of(path, build_id):
    data = Recording()
    launch(data, MAIN)
    data.mmap(20, MAIN, path, BASE + 0x1000, 0x1000, 0x1000, build_id=build_id)
    visit(data, 1000, MAIN, BASE + 0x1000)
    return data


@pytest.fixture
def recorded(tmp_path):
    """A recording whose files are all in the folder "files"."""
    files = tmp_path / "files"
    data, dump = recording_of(*split_library(files)), JitDump(MAIN.pid)
    dump.load(1500, HEAP, "compiled", b"\x90\x0f\x05")
    data.mmap(1400, MAIN, "//anon", HEAP, 0x1000)
    data.mmap(1410, MAIN, dump.write(files), HEAP + 0x10000, 0x1000)
    visit(data, 2000, MAIN, HEAP, f"tip {HEAP + 0x100}")
    (files / f"perf-{MAIN.pid}.map").write_text(f"{HEAP + 0x100:x} 10 only_named\n")
    return data.write(files / "perf.data")


@pytest.fixture
def pack(auxtrace, recorded, tmp_path):
    assert auxtrace("pack", "-i", recorded, "-o", tmp_path / "pack").stderr == ""
    return tmp_path / "pack"


def test_a_pack_decodes_with_the_binaries_deleted(auxtrace, recorded, pack):
    commands = [("script", "--itrace=be"), ("stats", "--json"), ("dump",)]
    before = [auxtrace(*command, "-i", recorded).stdout for command in commands]
    assert all(name in before[0] for name in ["hidden+0x2", "compiled+0x1", "only_named+0x0"])
    shutil.rmtree(recorded.parent)
    auxtrace.env["TMPDIR"] = "/no/such/folder"
    assert [auxtrace(*command, "-i", pack).stdout for command in commands] == before
    assert "missing" not in auxtrace("info", "-i", pack).stdout
    assert list(pack.parent.iterdir()) == [pack] and not list(auxtrace.home.iterdir())
    assert pack.stat().st_mode & 0o777 == 0o600


def test_packing_a_pack_changes_nothing(auxtrace, recorded, pack):
    shutil.rmtree(recorded.parent)
    auxtrace("pack", "-i", pack, "-o", pack.with_name("again"))
    assert pack.with_name("again").read_bytes() == pack.read_bytes()


def test_a_pipe_is_packed(auxtrace, tmp_path):
    data = recording_of(*split_library(tmp_path / "files"))
    auxtrace("pack", "-i", "-", "-o", tmp_path / "pack", input=data.pipe())
    shutil.rmtree(tmp_path / "files")
    assert ends(branches(auxtrace, "-i", tmp_path / "pack")) == ["hidden+0x2"]


def test_a_threads_directory_is_packed(auxtrace, perf, tmp_path):
    folder = tmp_path / "perf.data"
    if perf("record", "-N", "--threads", "-e", "cpu-clock:u", "-o", folder, "sh", "-c",
            "seq 3000000 >/dev/null", check=False).returncode:
        pytest.skip("perf cannot record here")
    auxtrace("pack", "-i", folder, "-o", tmp_path / "pack")
    lines = auxtrace("script", "-i", folder).stdout.splitlines()
    assert lines
    assert_same(auxtrace("script", "-i", tmp_path / "pack").stdout.splitlines(), lines)


def test_a_model_trace_is_packed(auxtrace, model, tmp_path):
    auxtrace("pack", *model("ls"), "-o", tmp_path / "pack")
    packed = auxtrace("script", "--itrace=c", "-i", tmp_path / "pack").stdout
    loose = auxtrace("script", "--itrace=c", *model("ls")).stdout
    assert_same(packed.splitlines(), loose.splitlines())


def test_what_is_missing_is_named_and_not_taken_from_the_readers_machine(auxtrace, tmp_path):
    path = tmp_path / "files/lib.so"
    recorded = recording_of(path, b"").write(tmp_path / "perf.data")
    result = auxtrace("pack", "--strict", "-i", recorded, "-o", tmp_path / "pack", check=False)
    assert result.returncode == 3
    assert f"left out of the pack: cannot read the code of {path}" in result.stderr
    split_library(path.parent)
    assert "it is not in the pack" in auxtrace("stats", "-i", tmp_path / "pack").stderr
    assert ends(branches(auxtrace, "-i", tmp_path / "pack", "--symfs", "/")) == ["hidden+0x2"]


def test_missing_parts_of_a_kernel_get_one_warning_for_each_cause(auxtrace, tmp_path):
    data, start = SystemData(), 0xFFFFFFFFC0000000
    launch(data, MAIN)
    for i in range(5):
        path = tmp_path / f"driver{i}.ko"
        data.kernel_mmap(path, start + i * 0x1000, 0x1000)
        data.ksymbol(500, MAIN, KSYMBOL_BPF, f"bpf_prog_{i}", start + 0x100000 + i * 64, 16)
        if i >= 3:
            compile_object(path, {"probe": "ret"})
            data.build_id(path, b"\1" * 20)
    result = auxtrace("pack", "--strict", "-i", data.write(tmp_path / "perf.data"),
                      "-o", tmp_path / "pack", check=False)
    rebuilt, absent, programs = sorted(result.stderr.splitlines())
    assert result.returncode == 3
    assert ": 2 kernel modules" in rebuilt and "driver3.ko is another build" in rebuilt
    assert ": 3 kernel modules" in absent and "[driver0]: no kcore" in absent
    assert ": 5 BPF programs" in programs


@pytest.mark.parametrize("command", [["script"], ["info"], ["dump"], ["pack", "-o", "again"]])
def test_a_pack_in_a_pipe_is_refused(auxtrace, pack, command, monkeypatch):
    monkeypatch.chdir(pack.parent)
    result = auxtrace(*command, "-i", "-", input=pack.read_bytes(), check=False)
    assert result.returncode == 1
    assert "it is a pack" in result.stderr and "give its path" in result.stderr


@pytest.mark.parametrize("change, words", [
    (lambda pack: pack[:8] + struct.pack("<I", 2) + pack[12:], "format version 2"),
    (lambda pack: pack[:-1], "truncated at offset"),
    (lambda pack: pack[:10], "damaged or truncated"),
    (lambda pack: pack[:40] + b"\xff" + pack[41:], "damaged or truncated"),
])
def test_a_newer_or_damaged_pack_is_refused(auxtrace, pack, change, words):
    pack.write_bytes(change(pack.read_bytes()))
    result = auxtrace("stats", "-i", pack, check=False)
    assert result.returncode == 1 and words in result.stderr


def test_a_failed_write_leaves_the_old_file(auxtrace, recorded, pack):
    before = pack.read_bytes()
    result = subprocess.run(["sh", "-c", 'trap "" XFSZ; ulimit -f 2; exec "$@"', "sh",
                             *auxtrace.command("pack", "-i", recorded, "-o", pack)],
                            env=auxtrace.env, capture_output=True, text=True)
    assert result.returncode == 1 and "cannot write" in result.stderr
    assert pack.read_bytes() == before and list(pack.parent.glob("pack*")) == [pack]


@pytest.mark.parametrize("options", [[], ["-o", "-"], ["-o", "."], ["-o", "x", "--pid", "1"]])
def test_usage(auxtrace, recorded, options):
    assert auxtrace("pack", "-i", recorded, *options, check=False).returncode == 2


# Debian's debuginfod has no option to listen on one address, so this is preloaded into it.
LOOPBACK_ONLY = """
#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size)
{
    if (address->sa_family == AF_INET6) {
        struct sockaddr_in6 mapped = *(const struct sockaddr_in6 *)address;
        mapped.sin6_addr = (struct in6_addr){.s6_addr = {[10] = 0xff, 0xff, 127, 0, 0, 1}};
        return (int)syscall(SYS_bind, fd, &mapped, sizeof mapped);
    }
    if (address->sa_family == AF_INET) {
        struct sockaddr_in local = *(const struct sockaddr_in *)address;
        local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, fd, &local, sizeof local);
    }
    return (int)syscall(SYS_bind, fd, address, size);
}
"""


def is_served(url):
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """debuginfod with one library: its URL and the build id."""
    folder = tmp_path_factory.mktemp("debuginfod")
    _, build_id = split_library(folder / "files")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    shim = folder / "loopback.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, "-xc", "-"], input=LOOPBACK_ONLY,
                   text=True, check=True)
    with subprocess.Popen(["debuginfod", "-p", str(port), "-d", ":memory:", "-F", folder / "files"],
                          env={"PATH": os.environ["PATH"], "LD_PRELOAD": str(shim)},
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            deadline = time.monotonic() + 120
            while not all(is_served(f"{url}/buildid/{build_id.hex()}/{kind}")
                          for kind in ("executable", "debuginfo")):
                assert child.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield url, build_id
        finally:
            child.kill()


@pytest.fixture
def client(auxtrace, server):
    auxtrace.env |= {"DEBUGINFOD_URLS": server[0], "no_proxy": "127.0.0.1",
                     "DEBUGINFOD_CACHE_PATH": str(auxtrace.home / "cache")}
    return auxtrace


def test_debuginfod_gives_code_symbols_and_lines(client, server, tmp_path):
    recorded = recording_of("/no/such/lib.so", server[1]).write(tmp_path / "perf.data")
    assert ends(branches(client, "-i", recorded)) == ["hidden+0x2"]
    client("pack", "-i", recorded, "-o", tmp_path / "pack")

    del client.env["DEBUGINFOD_URLS"]
    assert ends(branches(client, "-i", recorded)) == ["error 5"]
    assert ends(branches(client, "-i", tmp_path / "pack")) == ["hidden+0x2"]
    lines = client("script", "-i", tmp_path / "pack", "--itrace=i1i", "-F", "ip,srcline").stdout
    assert "work.c:42" in lines


def test_a_file_that_the_server_lacks(client, tmp_path):
    recorded = recording_of("/no/such/lib.so", b"\1" * 20).write(tmp_path / "perf.data")
    assert "no server in DEBUGINFOD_URLS gave it" in client("stats", "-i", recorded).stderr
