"""BOLT, LLVM and AutoFDO take our profiles, and then hold the counts that perf decodes."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import BUILD, Program

from support.edges import SOURCES, counts_by_perf, record, tool

pytestmark = pytest.mark.slow

# perf2bolt goes by the name that it is called by, so Debian's perf2bolt-19 acts as llvm-bolt.
LLVM = Path("/usr/lib/llvm-19/bin")
FUNCTIONS = {"work", "pick", "collatz", "fibonacci", "compare", "twice", "negate", "rare"}
KINDS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-PIE", "-no-pie"],
         # It is not linked at 0, and its code does not start a page.
         "library": ["-fPIC", "-shared",
                     "-Wl,-Ttext-segment=0x200000,--section-start=.init=0x201100"]}


def build(compiler, kind, folder, *options):
    """Gives the program, and the file that holds work.c."""
    folder.mkdir(exist_ok=True)
    program = folder / "program"
    common = compiler, "-O2", "-gdwarf-4", "-Wl,--emit-relocs", *options, *KINDS[kind]
    if kind != "library":
        tool(*common, "-o", program, SOURCES / "main.c", SOURCES / "work.c")
        return program, program
    tool(*common, "-o", folder / "libwork.so", SOURCES / "work.c")
    tool("gcc", "-o", program, SOURCES / "main.c", f"-L{folder}", "-lwork", "-Wl,-rpath,$ORIGIN")
    return program, folder / "libwork.so"


@dataclass
class Run:
    kind: str
    program: Path
    binary: Path
    output: str
    counts: Counter
    auxtrace: Program

    def export(self, form):
        path = self.program.with_suffix(f".{form}")
        self.auxtrace("export", "--format", form, "-i", f"{self.program}.data", "-o", path,
                      "--binary", self.binary)
        return path


@pytest.fixture(scope="module", params=KINDS)
def run(request, tmp_path_factory, perf):
    folder = tmp_path_factory.mktemp(request.param)
    auxtrace = Program(BUILD / "auxtrace", folder)
    program, binary = build("clang-19", request.param, folder)
    counts = counts_by_perf(perf, record(auxtrace, program), binary)
    return Run(request.param, program, binary, tool(program), counts, auxtrace)


def blocks_of_bolt(log):
    """The function, the address and the count of each block."""
    for name, body in re.findall(r'^Binary Function "(\w+)[^\n]*\n(.*?)^End of', log, re.M | re.S):
        address = int(re.search(r"Address +: (\w+)", body)[1], 16)
        for count, offset in re.findall(r"^  Exec Count : (\d+)\n(?:  \w.*\n)*    (\w{8}):", body,
                                        re.M):
            yield name, address + int(offset, 16), int(count)


def test_bolt(run, tmp_path):
    profile, fdata = run.export("bolt"), tmp_path / "fdata"
    log = tool(LLVM / "perf2bolt", run.binary, "-pa", "-p", profile, "-o", fdata)
    direct = tool(LLVM / "llvm-bolt", run.binary, "-pa", "-p", profile, "-o", tmp_path / "direct")
    for text in log, direct:
        assert "mismatching disassembled function contents: 0 " in text
        assert "involving unknown regions: 0 " in text

    log = tool(LLVM / "llvm-bolt", run.binary, "-data", fdata, "-o", tmp_path / run.binary.name,
               "-reorder-blocks=ext-tsp", "-split-functions", "-print-cfg", "-no-threads")
    blocks = [block for block in blocks_of_bolt(log) if block[0] in FUNCTIONS | {"main"}]
    assert {name for name, _, _ in blocks} >= FUNCTIONS and "invalid" not in log
    assert blocks == [(name, address, run.counts[address]) for name, address, _ in blocks]
    if run.kind == "library":
        tool("cp", run.program, tmp_path)
    assert tool(tmp_path / "program") == run.output


def counts_by_line(run):
    """For the lines that are not inlined: the count of the busiest instruction, by the function and
    the distance from its first line."""
    source = (SOURCES / "work.c").read_text().splitlines()
    starts = {found[1]: number for number, line in enumerate(source, 1)
              if (found := re.match(r"\w.* (\w+)\(.*\)$", line))}
    places = tool(LLVM / "llvm-addr2line", "-afp", "-e", run.binary, *map(hex, run.counts))
    lines = {}
    for address, name, line in re.findall(r"^(\w+): (\w+) at .*work\.c:([1-9]\d*)", places, re.M):
        key = name, int(line) - starts[name]
        lines[key] = max(lines.get(key, 0), run.counts[int(address, 16)])
    return lines


def read_profile(text):
    """The same from a profile as text, and the calls of each function and of each target."""
    lines, heads, targets = {}, {}, Counter()
    for line in text.splitlines():
        if head := re.fullmatch(r"(\w+)(?::\d+:| total:\d+ head:)(\d+)", line):
            name = head[1]
            heads[name] = int(head[2])
        elif body := re.fullmatch(r" {1,2}(\d+)(?:\.\d+)?: (\d+)(.*)", line):
            targets.update({callee: int(n) for callee, n in re.findall(r"(\w+):(\d+)", body[3])})
            # Line 0 wraps around. In LLVM's text, two spaces mean an inlined function.
            is_inlined = line.startswith("  ") and "total:" not in text
            if name in FUNCTIONS and int(body[2]) and int(body[1]) < 1 << 15 and not is_inlined:
                key = name, int(body[1])
                lines[key] = max(lines.get(key, 0), int(body[2]))
    return lines, heads, targets


def test_llvm_profgen(run, tmp_path):
    tool(LLVM / "llvm-profgen", "--binary", run.binary, "--format=text", "-o", tmp_path / "profile",
         "--unsymbolized-profile", run.export("llvm-profgen"))
    lines, heads, targets = read_profile((tmp_path / "profile").read_text())
    assert lines == counts_by_line(run)
    assert (heads["work"], heads["pick"], heads["twice"]) == (1, 100, 75) and heads["compare"]
    assert (targets["twice"], targets["negate"]) == (75, 25)

    use = f"-fprofile-sample-use={tmp_path / 'profile'}"
    program, _ = build("clang-19", run.kind, tmp_path / "better", use)
    assert tool(program) == run.output
    code = tool("clang-19", "-O2", "-g", use, "-S", "-emit-llvm", "-o", "-", SOURCES / "work.c")
    assert re.search(r'!"VP", i32 0, i64 100,|"branch_weights", i32 75, i32 25', code)


def test_create_gcov(run, tmp_path):
    tool("create_gcov", f"--binary={run.binary}", f"--profile={run.export('gcov')}",
         "--profiler=text", "-gcov_version=2", f"--gcov={tmp_path / 'afdo'}")
    lines, heads, targets = read_profile(tool("dump_gcov", "-gcov_version=2", tmp_path / "afdo"))
    assert lines == counts_by_line(run)
    assert (heads["pick"], targets["twice"], targets["negate"]) == (100, 75, 25)


def test_what_would_give_an_empty_profile_is_told(auxtrace, tmp_path):
    def remarks(name, *options):
        program, _ = build("gcc", "fixed", tmp_path / name, *options)
        return auxtrace("export", "--format", "gcov", "-o", "-", "--binary", program,
                        "-i", record(auxtrace, program)).stderr

    assert remarks("plain") == ""
    told = remarks("odd", "-gdwarf-5", "-Wl,--section-start=.init=0x404100")
    assert "-gdwarf-4" in told and "-z separate-code" in told
