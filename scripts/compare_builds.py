"""Usage: compare_builds.py CORPUS PROGRAM OTHER...

Checks that the command OTHER..., which runs another build, prints what PROGRAM prints.
"""

import hashlib
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BRANCHES = ["script", "--itrace=be", "-F", "tid,cpu,time,flags,ip,sym,addr", "--ns"]
INSTRUCTIONS = ["script", "--itrace=i1i", "-F", "ip,insn,disasm"]


def runs(corpus: Path) -> Iterator[list[str]]:
    model = corpus / "pt-model"
    for name in ("ls", "mix", "python-bare"):
        trace = ["-i", f"{model}/{name}.data", "--symfs", f"{model}/sysroot"]
        yield ["stats", "--json", *trace]
        if name == "ls":
            yield from ([*command, *trace] for command in (BRANCHES, ["report"], ["dump"]))
    for folder in sorted(file.parent for file in corpus.glob("coresight/*/snapshot.ini")):
        yield from ([*command, "-i", str(folder)] for command in (["stats", "--json"], BRANCHES))
    for name in ("juno_r1_1", "TC2"):
        yield [*INSTRUCTIONS, "-i", f"{corpus}/coresight/{name}"]
    for file in sorted(corpus.glob("perf-data/simpleperf/*.data")):
        yield ["dump", "-i", str(file)]


def outcome(command: list[str]) -> tuple[int, bytes, bytes]:
    result = subprocess.run(command, capture_output=True)
    return result.returncode, hashlib.sha256(result.stdout).digest(), result.stderr


def main(corpus: str, program: str, *other: str) -> int:
    def compare(run: list[str]) -> tuple[bool, bool]:
        """Whether they agree, and whether PROGRAM succeeds."""
        expected = outcome([program, *run])
        agrees = outcome([*other, *run]) == expected
        if not agrees:
            print("They differ on:", *run)
        return agrees, expected[0] == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(compare, runs(Path(corpus))))
    agreed, succeeded = map(sum, zip(*results))
    print(f"The builds agree on {agreed} of {len(results)} runs, of which {succeeded} succeed.")
    return int(agreed < len(results) or succeeded < len(results) / 2)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 3 else __doc__)
