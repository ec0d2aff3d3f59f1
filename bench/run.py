"""Times auxtrace and its peers in turn, and prints each target of targets.py as met or missed."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import page
import plot
import traces
from measure import Failure, Runner
from rows import Figure, Ratio, Row, Timing
from targets import TABLES

# Each row that is wanted, with its table and those of its traces that are wanted.
Plan = list[tuple[str, Row, list[str]]]


def plain(text: str) -> str:
    return text.replace("`", "")


def make_plan(only: str, wanted: Sequence[str]) -> Plan:
    plan = [(table, row, [trace for trace in row.traces if trace in wanted])
            for table, rows in TABLES.items() for row in rows
            if only == table or only in plain(row.title)]
    return [entry for entry in plan if entry[2]]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{model[1] if model else os.uname().machine}, {len(os.sched_getaffinity(0))} cores"


def print_preamble(repeats: int) -> None:
    print(f"CPU: {describe_machine()}; load average {os.getloadavg()[0]:.2f}\n"
          "exact-match is from hardware. The other traces are modelled: real programs' control\n"
          "flow, with packets, clock and schedule that no hardware recorded.\n"
          f"Times are of whole processes, run in turn, {repeats} of each but one of a slow peer.\n"
          "Text goes to /dev/null, except the instruction totals, which are compared after each\n"
          "run. Spread is (most - least) / median. Memory is peak RssAnon, polled in its own run.",
          flush=True)


def take_times(runner: Runner, timings: Sequence[Timing]) -> None:
    """Each round runs every command once, so a drift in the machine's speed hits them alike."""
    for _, trace in timings:
        runner.locate(trace)
    for number in range(runner.repeats if timings else 0):
        print(f"Round {number + 1} of {runner.repeats}", flush=True)
        for command, trace in timings:
            if not command.slow or number == runner.repeats // 2:
                runner.times.setdefault((command, trace), []).append(runner.seconds(command, trace))


def print_times(runner: Runner, trace: str) -> None:
    total = f" ({runner.instructions(trace):,} instructions)" if trace in runner.totals else ""
    print(f"\n{trace + total:<56}{'median':>10}{'least':>10}{'most':>10}{'spread':>8}")
    for (command, its_trace), seconds in runner.times.items():
        middle, least, most = median(seconds), min(seconds), max(seconds)
        if its_trace == trace:
            print(f"  {command.name:<54}{middle:8.3f} s{least:8.3f} s{most:8.3f} s"
                  f"{(most - least) / middle:8.0%}")


def print_figure(figure: Figure) -> None:
    verdict = {None: "", True: f"{figure.target}: met", False: f"{figure.target}: MISSED"}
    print(f"  {figure.trace:<16}{figure.amount:>10}   {verdict[figure.met]:<24}{figure.basis}"
          .rstrip(), flush=True)


def benchmark(runner: Runner, plan: Plan) -> None:
    print_preamble(runner.repeats)
    timings = {timing: None for _, row, its_traces in plan for trace in its_traces
               for timing in row.timings(trace)}
    take_times(runner, sorted(timings, key=lambda timing: traces.ALL.index(timing[1])))
    for trace in dict.fromkeys(trace for _, trace in runner.times):
        print_times(runner, trace)

    tables: dict[str, list[Figure]] = {}
    against_peers = []
    for table, row, its_traces in plan:
        print(f"\n{plain(row.title)}")
        for figure in row.figures(runner, its_traces):
            print_figure(figure)
            tables.setdefault(table, []).append(figure)
            if isinstance(row, Ratio) and "/auxtrace " not in row.baseline.line:
                against_peers.append((row, figure))

    folder = runner.build / "bench"
    (folder / "performance.md").write_text(page.fill(tables, describe_machine(), runner))
    (folder / "performance.svg").write_text(plot.draw(against_peers, describe_machine()))
    verdicts = [figure.met for figures in tables.values() for figure in figures]
    print(f"\nThe page and its plot, with these figures: {folder}/performance.{{md,svg}}")
    print(f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="example: make bench BENCH_FLAGS='--only libipt --repeats 3'")
    parser.add_argument("--list", action="store_true", help="print the tables and rows, and stop")
    parser.add_argument("--only", default="", metavar="TEXT",
                        help="the table of that name, and the rows whose title holds TEXT")
    parser.add_argument("--trace", action="append", choices=traces.ALL, help="may be given again")
    parser.add_argument("--repeats", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats is at least 1")

    plan = make_plan(options.only, options.trace or traces.ALL)
    if not plan:
        sys.exit("bench: no row matches; --list shows them")
    if options.list:
        for table, row, its_traces in plan:
            print(f"{table:<11}{plain(row.title)} ({', '.join(its_traces)})")
        return
    try:
        with tempfile.TemporaryDirectory() as scratch:
            runner = Runner(traces.build_folder(), traces.corpus_folder(), Path(scratch),
                            options.repeats)
            benchmark(runner, plan)
    except Failure as failure:
        sys.exit(f"bench: {failure}")


if __name__ == "__main__":
    main()
