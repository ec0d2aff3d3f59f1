"""Runs the decoders that we did not write."""

import os
import subprocess
from pathlib import Path

TIMEOUT_SECONDS = 300


def libipt_flow(build: Path, *arguments: str | Path) -> list[str]:
    """The lines of oracles/libipt_flow.c, without the text of errors."""
    output = subprocess.run([build / "tests" / "libipt_flow", *arguments], check=True, text=True,
                            stdout=subprocess.PIPE, timeout=TIMEOUT_SECONDS).stdout
    return [line.partition(":")[0] for line in output.splitlines()]


def perf_script(home: Path, *arguments: str | Path) -> str:
    """What `perf script` prints, given the ~/.debug of `home` and no other source of binaries."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(home), "PERF_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(["perf", "script", *arguments], env=environment, check=True, text=True,
                          errors="backslashreplace", stdout=subprocess.PIPE,
                          timeout=TIMEOUT_SECONDS).stdout
