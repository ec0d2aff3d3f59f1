"""Holds the hot paths to budgets of instructions, which callgrind counts the same on every run."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import traces

BUDGETS = Path(__file__).with_name("budgets.txt")
HEADING = "# The most instructions that each case of budgets.py may take: make renew-budgets\n"
# The C library picks its routines by the CPU, and its updates move the counts a little too.
HEADROOM = 1.05
# A count that is under this part of its budget would let a regression through unseen.
LEAST_SHARE = 0.75
KB = 1000


@dataclass(frozen=True)
class Case:
    arguments: str
    trace: str
    size: int | None = None  # It reads only so much of the file, since callgrind is slow.

    def count(self, auxtrace: Path, corpus: Path) -> int:
        """Of the whole process, with one worker, an empty home and no environment."""
        file, symfs = (corpus / name for name in traces.CORPUS[self.trace])
        with tempfile.TemporaryDirectory() as home:
            if self.size:
                with file.open("rb") as whole:
                    Path(home, "start.data").write_bytes(whole.read(self.size))
            result = subprocess.run(
                ["valgrind", "--tool=callgrind", "--callgrind-out-file=counts", auxtrace,
                 *self.arguments.split(), "-j1", "-i", "start.data" if self.size else file,
                 "--symfs", symfs], cwd=home, env={"HOME": home, "PATH": os.defpath},
                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        total = re.search(r"Collected : (\d+)", result.stderr)
        if result.returncode != 0 or not total:
            sys.exit(f"budgets: {self.arguments} fails on {self.trace}\n{result.stderr}")
        return int(total[1])


CASES = {
    "pt-counting": Case("stats", "python", 2000 * KB),
    "pt-counting-cyc": Case("stats", "mix", 1200 * KB),
    "pt-printing": Case("script --itrace=be", "xz", 120 * KB),
    "pt-call-trace": Case("script --call-trace", "python", 300 * KB),
    "frames": Case("report", "xz", 300 * KB),
    "edges": Case("export --format bolt -o out", "xz", 800 * KB),
    "etm-counting": Case("stats", "exact-match"),
    "start-up": Case("stats", "ls"),
    "start-up-symbols": Case("script --itrace=i10000i", "ls"),
}


def read_budgets() -> dict[str, int]:
    lines = [line.split() for line in BUDGETS.read_text().splitlines() if line[:1] not in "#"]
    return {name: int(budget) for name, budget in lines}


def judge(count: int, budget: int | None) -> str:
    """What is wrong, if anything."""
    if budget is None:
        return "it has no budget"
    if count > budget:
        return f"{count / budget - 1:.1%} over its budget"
    return "far under its budget" if count < LEAST_SHARE * budget else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renew", action="store_true", help="set the budgets from these counts")
    options = parser.parse_args()
    auxtrace, corpus = traces.build_folder() / "auxtrace", traces.corpus_folder()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs = {name: pool.submit(case.count, auxtrace, corpus) for name, case in CASES.items()}
    counts = {name: job.result() for name, job in jobs.items()}
    if options.renew:
        BUDGETS.write_text(HEADING + "".join(f"{name:<18}{round(int(count * HEADROOM), -5):>13_}\n"
                                             for name, count in counts.items()))
    budgets = read_budgets()
    faults = {name: judge(count, budgets.get(name)) for name, count in counts.items()}
    for name, count in counts.items():
        print(f"{name:<18}{count:>13,} of {budgets.get(name, 0):>13,}  {faults[name] or 'ok'}")
    if any(faults.values()):
        sys.exit("budgets: if the change is meant, run `make renew-budgets` and commit the result")


if __name__ == "__main__":
    main()
