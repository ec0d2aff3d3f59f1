"""Times auxtrace and its peers in turn, and prints each target of targets.py as met or missed."""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, median

import recording
from measure import Failure, Runner
from targets import ALL_TRACES, MEMORY, RATIOS, Command, Memory, Ratio

Times = dict[tuple[str, Command], list[float]]


def title(row: Ratio | Memory) -> str:
    if isinstance(row, Ratio):
        return f"{row.ours.name}, against {row.baseline.name}"
    return f"memory of {row.command.name}" + (", with a slow reader" if row.slow_reader else "")


def print_preamble(repeats: int) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"CPU: {model[1] if model else os.uname().machine}, "
          f"{len(os.sched_getaffinity(0))} available; load average {os.getloadavg()[0]:.2f}")
    print("exact-match is from hardware. The other traces are modelled: real programs' control\n"
          "flow, with packets, clock and schedule that no hardware recorded.")
    print(f"Times are of whole processes, run in turn, {repeats} of each. Text goes to /dev/null,\n"
          "except the instruction totals, which are compared after each run.\n"
          "Spread is (most - least) / median. Memory is peak RssAnon, polled in a run of its own.")


def take_times(runner: Runner, rows: list[Ratio], trace: str, repeats: int) -> Times:
    """Each round runs every command once, so a drift in the machine's speed hits them alike."""
    times: Times = {(trace, command): [] for row in rows if trace in row.traces
                    for command in (row.ours, row.baseline)}
    for _ in range(repeats):
        for (_, command), seconds in times.items():
            seconds.append(runner.seconds(command, trace))
    return times


def print_times(times: Times, trace: str, totals: dict[str, int]) -> None:
    heading = f"{trace} ({max(totals.values()):,} instructions)" if totals else trace
    print(f"\n{heading:<56}{'median':>10}{'least':>10}{'most':>10}{'spread':>8}")
    for (_, command), seconds in times.items():
        middle, least, most = median(seconds), min(seconds), max(seconds)
        print(f"  {command.name:<54}{middle:8.3f} s{least:8.3f} s{most:8.3f} s"
              f"{(most - least) / middle:8.0%}", flush=True)


class Scoreboard:
    """Prints figures beside their targets, and keeps the tally."""

    def __init__(self) -> None:
        self.met = self.missed = 0

    def verdict(self, met: bool) -> str:
        self.met += met
        self.missed += not met
        return "met" if met else "MISSED"

    def ratio(self, label: str, ratio: float, least: float | None) -> None:
        target = f"    at least {least:g}x: {self.verdict(ratio >= least)}" if least else ""
        print(f"  {label:<16}{ratio:7.2f}x{target}")

    def memory(self, label: str, megabytes: float, most: float) -> None:
        print(f"  {label:<16}{megabytes:7.1f} MB  under {most:g} MB: "
              f"{self.verdict(megabytes < most)}", flush=True)


def print_ratio(board: Scoreboard, row: Ratio, times: Times) -> None:
    print(f"\n{title(row)}")
    ratios = {trace: median(times[trace, row.baseline]) / median(times[trace, row.ours])
              for trace in row.traces if (trace, row.ours) in times}
    for trace, ratio in ratios.items():
        board.ratio(trace, ratio, row.each)
    if len(ratios) == len(row.traces) > 1:
        board.ratio("geometric mean", geometric_mean(ratios.values()), row.geometric_mean)


def benchmark(runner: Runner, only: str, traces: list[str], repeats: int) -> None:
    def wanted(row: Ratio | Memory) -> bool:
        return only in title(row) and not set(traces).isdisjoint(row.traces)

    ratios = [row for row in RATIOS if wanted(row)]
    memory = [row for row in MEMORY if wanted(row)]
    records = only in recording.TITLE and "xz" in traces
    if not ratios and not memory and not records:
        raise Failure("no row matches; --list shows them")

    print_preamble(repeats)
    times: Times = {}
    for trace in traces:
        if taken := take_times(runner, ratios, trace, repeats):
            print_times(taken, trace, runner.totals.get(trace, {}))
            times |= taken

    board = Scoreboard()
    for ratio in ratios:
        print_ratio(board, ratio, times)
    for row in memory:
        print(f"\n{title(row)}")
        for trace in (trace for trace in row.traces if trace in traces):
            peak = runner.peak_bytes(row.command, trace, row.slow_reader)
            board.memory(trace, peak / 1e6, row.megabytes)
    if records:
        recording.print_recording(runner.build, board, repeats)
    print(f"\nTargets: {board.met} met, {board.missed} missed")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="example: make bench BENCH_FLAGS='--only libipt --repeats 3'")
    parser.add_argument("--list", action="store_true", help="print the rows' titles and stop")
    parser.add_argument("--only", default="", metavar="TEXT", help="rows whose title holds TEXT")
    parser.add_argument("--trace", action="append", choices=ALL_TRACES, help="may be given again")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats is at least 1")

    if options.list:
        print(*map(title, RATIOS), *map(title, MEMORY), recording.TITLE, sep="\n")
        return
    build, corpus = os.environ.get("AUXTRACE_BUILD", "build"), os.environ.get("AUXTRACE_CORPUS")
    if not corpus:
        sys.exit("bench: it needs the traces of pt-model.tar.zst and coresight.tar.zst, which are "
                 "not part of this repository.\nIf you have those archives, name their folder: "
                 "make bench TRACES=FOLDER")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            runner = Runner(Path(build).resolve(), Path(corpus).resolve(), Path(scratch))
            benchmark(runner, options.only, options.trace or list(ALL_TRACES), options.repeats)
    except Failure as failure:
        sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
