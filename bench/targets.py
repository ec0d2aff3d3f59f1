"""What `make bench` measures. A new figure is one more row in RATIOS or MEMORY."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Command:
    """In `line`, {build} is the build folder, and {input} and {symfs} come from the trace."""

    name: str
    line: str
    # It prints JSON with `instructions`, which every such run on one trace must agree on.
    counts: bool = False
    # It has no --symfs, so the trace's binaries are put in its ~/.debug beforehand.
    needs_cache: bool = False
    # It reads the trace from its standard input, in pipe form.
    piped: bool = False


@dataclass(frozen=True)
class Ratio:
    """How many times as fast `ours` is as `baseline`, and the least that is wanted."""

    ours: Command
    baseline: Command
    traces: tuple[str, ...]
    each: float | None = None
    geometric_mean: float | None = None


@dataclass(frozen=True)
class Memory:
    """A command's peak anonymous memory, and the most that is allowed."""

    command: Command
    traces: tuple[str, ...]
    slow_reader: bool = False
    megabytes: float = 256


def auxtrace(arguments: str, counts: bool = False) -> Command:
    line = f"{{build}}/auxtrace {arguments} -i {{input}} --symfs {{symfs}}"
    return Command(arguments, line + (" --json" if counts else ""), counts)


def perf(arguments: str) -> Command:
    return Command(f"perf {arguments}", f"perf {arguments} -i {{input}} --symfs {{symfs}}")


# The input and the binaries of each trace, within the corpus.
TRACES = {
    name: (f"pt-model/{name}.data", "pt-model/sysroot") for name in ("xz", "python", "cc1", "mix")
} | {"exact-match": ("coresight/bugfix-exact-match", "/")}
# Not in the corpus: the benchmark records so many rounds of ledger.c, built for AArch64.
LEDGER, LEDGER_ROUNDS = "ledger", 51
ALL_TRACES = (*TRACES, LEDGER)
ARM = ("exact-match", LEDGER)
LONG = ("xz", "python", "cc1")
MIX = ("mix",)

LIBIPT = Command("libipt", "{build}/bench/libipt_count {input} {symfs}", counts=True)
OPENCSD = Command("OpenCSD", "{build}/bench/opencsd_count {input}", counts=True)
STATS_J1 = auxtrace("stats -j1", counts=True)
STATS_J2 = auxtrace("stats -j2", counts=True)
BRANCHES = "script --itrace=b -F tid,ip,addr"
BRANCHES_J2 = auxtrace(f"{BRANCHES} -j2")
WINDOW_J2 = auxtrace(f"{BRANCHES} -j2 --time 50%-51%")
PIPED_J2 = Command(f"{BRANCHES} -j2 -i -", BRANCHES_J2.line.replace("{input}", "-"), piped=True)
EDGES_J2 = Command("export --format bolt -j2", auxtrace("export --format bolt -j2 -o out").line)
REPORT_J2 = auxtrace("report -j2")
FOLDED_J2 = auxtrace("export --format folded -j2 -o -")
CALLS_J2 = {trace: auxtrace(f"calls {function} -j2") for trace, function in
            {"xz": "lzma_code", "python": "PyObject_GetAttr", "cc1": "ggc_internal_alloc"}.items()}
INJECT = "inject --itrace=i1000il --strip"
INJECT_J2 = Command(f"{INJECT} --jobs 2", auxtrace(f"{INJECT} --jobs 2 -o out.data").line)
PERF_INJECT = Command(f"perf {INJECT}", f"perf {INJECT} -f -i {{input}} -o out.data",
                      needs_cache=True)

RATIOS = [
    Ratio(STATS_J1, LIBIPT, LONG, each=7, geometric_mean=10),
    Ratio(STATS_J1, OPENCSD, ARM, each=10),
    Ratio(STATS_J2, STATS_J1, (*LONG, LEDGER), each=1.6),
    Ratio(STATS_J1, perf("script --itrace=e"), LONG),
    Ratio(BRANCHES_J2, perf(BRANCHES), MIX, each=15),
    Ratio(auxtrace("script --itrace=be -j2"), perf("script --itrace=be"), MIX, each=15),
    Ratio(auxtrace("script --call-trace -j2"), perf("script --call-trace"), MIX, each=15),
    Ratio(INJECT_J2, PERF_INJECT, MIX, each=8),
    Ratio(WINDOW_J2, BRANCHES_J2, ("python",), each=10),
    Ratio(EDGES_J2, STATS_J2, LONG, each=1 / 2),
    Ratio(REPORT_J2, STATS_J2, LONG, each=1 / 5),
    Ratio(FOLDED_J2, STATS_J2, LONG, each=1 / 5),
    *(Ratio(calls, STATS_J2, (trace,), each=1 / 5) for trace, calls in CALLS_J2.items()),
    Ratio(REPORT_J2, perf("report --itrace=i1000i --stdio"), MIX, each=10),
]

MEMORY = [
    Memory(STATS_J2, LONG + MIX + ARM),
    Memory(INJECT_J2, MIX),
    Memory(EDGES_J2, LONG),
    Memory(REPORT_J2, LONG + MIX),
    Memory(FOLDED_J2, LONG + MIX),
    *(Memory(calls, (trace,)) for trace, calls in CALLS_J2.items()),
    Memory(BRANCHES_J2, LONG + MIX + ARM),
    Memory(BRANCHES_J2, LONG + MIX, slow_reader=True),
    Memory(PIPED_J2, LONG + MIX),
]
