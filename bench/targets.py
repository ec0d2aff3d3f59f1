"""What `make bench` measures. A new figure is one more row in one of the TABLES."""

from measure import Command
from recording import RecordingMemory, RecordingRate
from rows import (Cost, InstructionCost, Memory, MemoryGrowth, PageLoad, PageSize, Ratio, Row,
                  SerialShare, TimeGrowth)


def auxtrace(arguments: str, counts: bool = False, output: str = "") -> Command:
    line = f"{{build}}/auxtrace {arguments} -i {{input}} --symfs {{symfs}}"
    return Command(arguments, line + " --json" * counts + f" -o {output}" * bool(output), counts)


def perf(arguments: str, slow: bool = True) -> Command:
    return Command(f"perf {arguments}", f"perf {arguments} -i {{input}} --symfs {{symfs}}",
                   slow=slow)


ARM = ("exact-match", "ledger")
LONG = ("xz", "python", "cc1")
MIX = ("mix",)
TENFOLD = {"ledger-pt-10x": "ledger-pt", "ledger-10x": "ledger"}

LIBIPT = Command("libipt", "{build}/bench/libipt_count {input} {symfs}", counts=True)
OPENCSD = Command("OpenCSD", "{build}/bench/opencsd_count {input}", counts=True, slow=True)
STATS_J1 = auxtrace("stats -j1", counts=True)
STATS_J2 = auxtrace("stats -j2", counts=True)
BRANCHES = "script --itrace=b -F tid,ip,addr"
BRANCHES_J2 = auxtrace(f"{BRANCHES} -j2")
WINDOW_J2 = auxtrace(f"{BRANCHES} -j2 --time 50%-51%")
PIPED_J2 = Command(f"{BRANCHES} -j2 -i -", BRANCHES_J2.line.replace("{input}", "-"), piped=True)
EDGES_J2 = auxtrace("export --format bolt -j2", output="out")
REPORT_J2 = auxtrace("report -j2")
FOLDED_J2 = auxtrace("export --format folded -j2", output="-")
PAGE = auxtrace("export --format html", output="-")
CALLS_J2 = {trace: auxtrace(f"calls {function} -j2") for trace, function in
            {"xz": "lzma_code", "python": "PyObject_GetAttr", "cc1": "ggc_internal_alloc"}.items()}
INJECT = "inject --itrace=i1000il --strip"
INJECT_J2 = auxtrace(f"{INJECT} --jobs 2", output="out.data")
PERF_INJECT = Command(f"perf {INJECT}", f"perf {INJECT} -f -i {{input}} -o out.data",
                      needs_cache=True)

# Each name marks the place of a table in docs/performance.md.
TABLES: dict[str, list[Row]] = {
    "counting": [
        Ratio(STATS_J1, LIBIPT, LONG, each=14, geometric_mean=20),
        Ratio(STATS_J2, LIBIPT, LONG, geometric_mean=35),
        Ratio(STATS_J2, perf("script --itrace=e"), MIX, each=35),
        Ratio(STATS_J2, STATS_J1, LONG, each=1.6),
    ],
    "coresight": [
        Ratio(STATS_J1, OPENCSD, ARM, each=20),
        Ratio(STATS_J2, STATS_J1, ("ledger",), each=1.6),
    ],
    "printing": [
        Ratio(auxtrace("script --itrace=be -j2"), perf("script --itrace=be"), MIX, each=30),
        Ratio(auxtrace("script --call-trace -j2"), perf("script --call-trace"), MIX, each=30),
        Ratio(BRANCHES_J2, perf(BRANCHES), MIX, each=15),
        Ratio(INJECT_J2, PERF_INJECT, MIX, each=8),
        Ratio(auxtrace("script --itrace=b"), perf("script --itrace=b", slow=False), ("ls",),
              each=10),
        Ratio(WINDOW_J2, BRANCHES_J2, ("python",), each=10),
    ],
    "answers": [
        Ratio(REPORT_J2, perf("report --itrace=i1000i --stdio", slow=False), MIX, each=10),
        Cost(EDGES_J2, STATS_J2, LONG, most=2),
        Cost(REPORT_J2, STATS_J2, LONG, most=5),
        Cost(FOLDED_J2, STATS_J2, LONG, most=5),
        *(Cost(calls, STATS_J2, (trace,), most=5) for trace, calls in CALLS_J2.items()),
        PageSize(PAGE, LONG, most=20),
        PageLoad(PAGE, LONG, most=3),
    ],
    "scaling": [
        *(TimeGrowth(STATS_J2, (long,), short, most=11) for long, short in TENFOLD.items()),
        *(MemoryGrowth(STATS_J2, (long,), short, most=1.2) for long, short in TENFOLD.items()),
        InstructionCost(STATS_J2, ("crowd",), "mix", most=2),
        InstructionCost(STATS_J2, ("crowd",), "alone", most=None),
    ],
    "serial": [
        SerialShare(STATS_J1, tuple(TENFOLD), percent=3),
        SerialShare(STATS_J1, ("crowd", "xz")),
        SerialShare(auxtrace("script --itrace=be -j1"), MIX),
        SerialShare(auxtrace("report -j1"), MIX),
    ],
    "memory": [
        Memory(STATS_J2, (*LONG, *MIX, *ARM, "crowd")),
        Memory(BRANCHES_J2, LONG + MIX + ARM),
        Memory(BRANCHES_J2, LONG + MIX, slow_reader=True),
        Memory(PIPED_J2, LONG + MIX),
        Memory(INJECT_J2, MIX),
        Memory(EDGES_J2, LONG),
        Memory(REPORT_J2, LONG + MIX),
        Memory(FOLDED_J2, LONG + MIX),
        *(Memory(calls, (trace,)) for trace, calls in CALLS_J2.items()),
    ],
    "recording": [RecordingRate(), RecordingMemory()],
}
