"""scripts/slurm-shards.sh, on a real Slurm."""

import subprocess
import time

import pytest

from conftest import ROOT
from support.slurm import cluster
from support.workload import Workload

SCRIPT = ROOT / "scripts" / "slurm-shards.sh"
# The first time, shard 2 waits for input that never comes, and only SIGKILL ends it. Shard 3 of 4
# always fails.
PROGRAM = """#!/bin/sh
case ${{SLURM_ARRAY_TASK_ID-}}/${{SLURM_ARRAY_TASK_COUNT-}}/${{SLURM_RESTART_COUNT-0}} in
2/3/0) trap '' TERM; exec '{auxtrace}' "$@" -i - <>never ;;
3/4/*) exit 1 ;;
esac
exec '{auxtrace}' "$@"
"""


def submit(slurm, folder, *arguments):
    return subprocess.run([SCRIPT, *map(str, arguments)], cwd=folder, check=True, text=True,
                          env={**slurm.env, "AUXTRACE": "./program", "HOME": str(folder)},
                          stdout=subprocess.PIPE).stdout.split()


def kill_and_requeue(slurm, task):
    slurm("scontrol", "requeue", task)
    slurm.wait_for(lambda: slurm.job(task)["JobState"] == "PENDING")
    # Slurm would wait for the old credential to expire. A new one only has to bear a later second.
    revoked = int(time.time())
    slurm.wait_for(lambda: time.time() > revoked + 1.1)
    slurm("scontrol", "update", f"JobId={task}", "StartTime=now")


@pytest.mark.slow
def test_an_array_with_a_requeued_task_and_one_with_a_failed_task(auxtrace, library, tmp_path):
    folder = tmp_path / "a 100% shared folder"
    folder.mkdir()
    trace = Workload(library, 1, threads=5, turns=30).record().write(folder / "perf.data")
    command = ["report", "-i", trace, "--symfs", library.sysroot, "-g"]
    (folder / "program").write_text(PROGRAM.format(auxtrace=auxtrace.program))
    (folder / "program").chmod(0o755)
    subprocess.run(["mkfifo", folder / "never"], check=True)

    with cluster() as slurm:
        assert slurm.listening_addresses() == ["0100007F"] * 2
        array, merge = submit(slurm, folder, 3, "whole", *command)
        _, hopeless = submit(slurm, folder, 4, "broken", *command)
        slurm.wait_for(lambda: [*folder.glob("whole.shards.*/2.shard.*")])
        assert slurm.job(merge)["JobState"] == "PENDING"
        kill_and_requeue(slurm, f"{array}_2")
        slurm.wait_for(lambda: not slurm("squeue", "--noheader"))
        assert slurm.job(f"{array}_2")["Restarts"] == "1"
        assert [slurm.job(job)["JobState"] for job in (merge, hopeless)] == ["COMPLETED", "FAILED"]

    assert (folder / "whole").read_text() == auxtrace(*command).stdout
    assert len([*folder.glob("whole.shards.*/2.shard.*")]) == 1
    assert not (folder / "broken").exists()
    assert "shard 3/4 of" in next(folder.glob("broken.shards.*/merge.log")).read_text()


@pytest.mark.parametrize("arguments", ["", "4 out", "0 out stats", "four out stats"])
def test_usage(arguments):
    result = subprocess.run([SCRIPT, *arguments.split()], stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2 and "usage:" in result.stderr
