"""Files that an earlier release wrote still open, and say the same."""

import json
import subprocess

import pytest

from conftest import ROOT

SAMPLES = ROOT / "tests/samples"
# A faulting instruction is not counted.
STACKS = ["_start 303", "_start;alarm 1", "_start;fall 1", "_start;step 100"]


@pytest.fixture(scope="module")
def symfs(tmp_path_factory):
    root = tmp_path_factory.mktemp("symfs")
    (root / "opt/sample").mkdir(parents=True)
    for arch in ("x86_64", "aarch64"):
        subprocess.check_call([f"{arch}-linux-gnu-as", SAMPLES / f"{arch}.s", "-o", root / "a.o"])
        subprocess.check_call([
            f"{arch}-linux-gnu-ld", "-z", "noseparate-code", "-z", "max-page-size=4096",
            "-Ttext=0x401000", f"--build-id=0x{arch.ljust(20).encode().hex()}", root / "a.o",
            "-o", root / "opt/sample" / arch])
    return root


@pytest.mark.distinct
@pytest.mark.parametrize("name", ["v1-crash.data", "v1-pipe.data", "v1-trigger.data",
                                  "v1-slow.data", "v1-arm.data", "v1.pack"])
def test_flow_and_crash(auxtrace, symfs, name):
    trace = ["-i", SAMPLES / name, "--strict", *([] if name == "v1.pack" else ["--symfs", symfs])]
    folded = auxtrace("export", "--format", "folded", "-o", "-", *trace).stdout
    assert [line.partition(";")[2] for line in folded.splitlines()] == STACKS

    last = auxtrace("last", "--json", *trace)
    assert "times are virtual" in last.stderr
    mark, (thread,) = map(json.loads(last.stdout).get, ("mark", "threads"))
    assert (mark["cause"], mark["signal"], mark["tid"]) == ("crash", 11, thread["tid"])
    assert thread["frames"][0]["function"] == "fall"


@pytest.mark.parametrize("name, tid, time, duration", [
    ("v1-trigger.data", 22, 25383_558843820, None),
    ("v1-slow.data", 26, 25383_589871643, 1),
])
def test_trigger(auxtrace, symfs, name, tid, time, duration):
    last = auxtrace("last", "--json", "--snapshot", 1, "-i", SAMPLES / name, "--symfs", symfs)
    assert json.loads(last.stdout)["mark"] == {
        "cause": "trigger", "tid": tid, "time_ns": time, "duration_ns": duration, "signal": None}
