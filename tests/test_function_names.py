"""Why the function that a user names is not found."""

import subprocess

import pytest

from support.binary import shared_library
from support.perfdata import PerfData, Task
from support.visits import launch, visit

MAIN, BASE = Task(100, 100), 0x7F0000000000


@pytest.mark.parametrize("stripped", [False, True])
def test_near_names_do_not_hide_the_cause(auxtrace, tmp_path, stripped):
    program = shared_library(tmp_path / "program", {"network": ".globl network; syscall"}).path
    if stripped:
        subprocess.run(["strip", program], check=True)
    data = PerfData()
    launch(data, MAIN)
    data.mmap(20, MAIN, program, BASE, 0x2000)
    visit(data, 1000, MAIN, BASE + 0x1000)
    result = auxtrace("calls", "work", "-i", data.write(tmp_path / "perf.data"), check=False)
    cause = f"{program} is stripped" if stripped else "If not, it may have been inlined"
    assert result.returncode == 1 and f"did you mean network? {cause}" in result.stderr
