"""Coverage of an uninstrumented program, held to gcov; and its annotation, held to perf."""

import json
import re
from pathlib import Path

import pytest
from conftest import BUILD, Program

from support.edges import SOURCES, Ranges, counts_by_perf, read_lcov, record, tool
from support.profiles import report

C_FILES = [SOURCES / "main.c", SOURCES / "work.c"]
WORK, SHAPES, TEMPLATES = SOURCES / "work.c", SOURCES / "shapes.h", SOURCES / "templates.cc"
ARM = "aarch64-linux-gnu-gcc -O0 -static"


def line_of(path, words):
    number, = (i for i, line in enumerate(path.read_text().splitlines(), 1) if words in line)
    return number


def lcov(auxtrace, trace):
    return auxtrace("export", "--format", "lcov", "-i", trace, "-o", "-").stdout


def run_gcov(folder, program):
    """The lines and the functions of each file, with their counts."""
    tool(program)
    lines, functions = {}, {}
    for unit in tool("gcov", "--json-format", "--stdout", *folder.glob("*.gcda"),
                     cwd=folder).splitlines():
        for file in json.loads(unit)["files"]:
            for line in file["lines"]:
                key = Path(file["file"]), line["line_number"]
                lines[key] = lines.get(key, 0) + line["count"]
            for function in file["functions"]:
                name = function["name"]
                functions[name] = functions.get(name, 0) + function["execution_count"]
    return lines, functions


def flatten(files):
    return ({(path, line): count for path, file in files.items()
             for line, count in file.lines.items()},
            {name: count for file in files.values() for name, count in file.functions.items()})


@pytest.fixture(scope="module")
def gcov(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gcov")
    tool("gcc", "--coverage", "-o", "program", *C_FILES, cwd=folder)
    return run_gcov(folder, folder / "program")


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    """traced("gcc -O2") is a trace of the program built that way."""
    folder = tmp_path_factory.mktemp("traced")
    auxtrace = Program(BUILD / "auxtrace", folder)
    traces = {}

    def trace(compiler):
        if compiler not in traces:
            program = folder / f"program{len(traces)}"
            tool(*compiler.split(), "-g", "-o", program, "main.c", "../coverage/work.c",
                 cwd=SOURCES)
            traces[compiler] = record(auxtrace, program)
        return traces[compiler]
    return trace


@pytest.mark.parametrize("compiler", ["gcc -O0", "gcc -O0 -no-pie -gdwarf-4 -gz", ARM])
def test_lines_and_functions_have_the_counts_of_gcov(auxtrace, traced, gcov, compiler):
    lines, functions = flatten(read_lcov(lcov(auxtrace, traced(compiler))))
    assert 0 in gcov[0].values()
    common = lines.keys() & gcov[0].keys()
    assert {key: lines[key] for key in common} == {key: gcov[0][key] for key in common}
    assert functions == {**gcov[1], "clamp": 200}
    # A label has no code. gcov leaves out most braces, and the head of an inlined function.
    assert lines.pop((SHAPES, line_of(SHAPES, "int clamp"))) == 200
    for path, number in lines.keys() ^ gcov[0].keys():
        assert path.read_text().splitlines()[number - 1].endswith(
            ("{", "}") if (path, number) in lines else ":")


@pytest.mark.parametrize("compiler", ["gcc -O2", "clang-19 -O0", "gcc -O1 -flto"])
def test_other_builds_agree_on_what_ran(auxtrace, traced, gcov, compiler):
    lines, functions = flatten(read_lcov(lcov(auxtrace, traced(compiler))))
    common = lines.keys() & gcov[0].keys()
    assert len(common) > 0.8 * len(gcov[0])
    assert {key: lines[key] > 0 for key in common} == {key: gcov[0][key] > 0 for key in common}
    assert functions["twice"] == 75 and functions["clamp"] > 0


def test_the_two_walks_of_coresight_agree_with_each_other_and_with_stats(auxtrace, traced):
    source = "-i", traced(ARM)
    fast, plain = (auxtrace("export", "--format", "gcov", "-o", "-", *source, *options).stdout
                   for options in ([], ["--time", "0%-100%"]))
    stats, found = json.loads(auxtrace("stats", "--json", *source).stdout), Ranges.read(fast)
    assert fast == plain
    assert found.counts(range(0, 1 << 20, 4)).total() == stats["instructions"]
    assert sum(found.branches.values()) == stats["taken_branches"]


def test_branches_count_both_ways_and_each_inlined_copy(auxtrace, traced):
    files = read_lcov(lcov(auxtrace, traced("gcc -O0")))
    assert files[WORK].branches[line_of(WORK, "i % 10 == 0")] == [10, 90]
    assert files[WORK].branches[line_of(WORK, "value > 3")] == [None, None]
    assert files[SHAPES].branches[line_of(SHAPES, "value > most")] == [10, 90, 0, 100]


@pytest.mark.slow
def test_templates_exceptions_and_dropped_code(auxtrace, tmp_path):
    for name, options in [("plain", ["-g", "-ffunction-sections", "-Wl,--gc-sections"]),
                          ("counted", ["--coverage"])]:
        tool("g++", *options, "-DOTHER_UNIT", "-c", "-o", f"{name}-other.o", TEMPLATES,
             cwd=tmp_path)
        tool("g++", *options, "-static", "-o", name, TEMPLATES, f"{name}-other.o", cwd=tmp_path)
    expected_lines, expected_functions = run_gcov(tmp_path, tmp_path / "counted")
    lines, functions = flatten(read_lcov(lcov(auxtrace, record(auxtrace, tmp_path / "plain"))))

    assert expected_functions.pop("_Z7droppedi") == 0
    assert functions == expected_functions
    dropped = range(line_of(TEMPLATES, "int dropped"), line_of(TEMPLATES, "value * 7") + 1)
    for key, count in expected_lines.items():
        assert key not in lines if key[1] in dropped else (lines[key] > 0) == (count > 0), key
    assert lines[TEMPLATES, line_of(TEMPLATES, "first > second")] == 24


@pytest.mark.slow
def test_genhtml_accepts_it(auxtrace, traced, tmp_path):
    text = lcov(auxtrace, traced("gcc -O2"))
    (tmp_path / "info").write_text(text)
    output = tool("genhtml", "--branch-coverage", "-o", tmp_path / "html", tmp_path / "info")
    assert "warning" not in output.lower()
    for kind, key in ("lines", "L"), ("functions", "FN"), ("branches", "BR"):
        hit, found = (sum(map(int, re.findall(rf"^{key}{end}:(\d+)", text, re.M))) for end in "HF")
        assert f"({hit} of {found} {kind})" in output and 0 < hit < found


def test_names_stay_text(auxtrace, tmp_path):
    source = tmp_path / "a\nDA:1,1\x1b[2J.c"
    source.write_text("int main(void) { return 0; /* \x1b[2J */ }\r\n")
    tool("clang-19", "-g", "-o", tmp_path / "program", source)
    trace = record(auxtrace, tmp_path / "program")
    assert list(read_lcov(lcov(auxtrace, trace))) == [tmp_path / r"a\x0aDA:1,1\x1b[2J.c"]
    listing = auxtrace("report", "-i", trace, "--annotate", "main").stdout
    assert r"/* \x1b[2J */ }" + "\n" in listing and "\x1b" not in listing


def test_functions_with_no_linkage_name(auxtrace, tmp_path):
    source = SOURCES / "local.cc"
    tool("g++", "-O2", "-g", "-o", tmp_path / "local", source)
    trace = record(auxtrace, tmp_path / "local")
    first, second = line_of(source, "auto first"), line_of(source, "auto second")
    _, functions = flatten(read_lcov(lcov(auxtrace, trace)))
    assert (functions[f"operator()@{first}"], functions[f"operator()@{second}"]) == (1, 2)

    def rows(name):
        return sorted(row["function"] for row in report(auxtrace, "-i", trace, name)["rows"])

    assert rows("run") == [f"(anonymous namespace)::{name}::run" for name in ("Adder", "Doubler")]
    assert rows("Adder::run") == ["(anonymous namespace)::Adder::run"]
    assert rows("scale") == ["outer::scale<double>", "outer::scale<int>"]
    assert rows("operator()") == [f"main::{{lambda at line {line}}}::operator()"
                                  for line in (first, second)]
    assert "did you mean outer::scale?" in auxtrace("report", "-i", trace, "outer::scal",
                                                    check=False).stderr
    assert "outer::check (cold part) in" in annotate(auxtrace, trace, "outer::check").stdout


def annotate(auxtrace, trace, name, *options, check=True):
    return auxtrace("report", "-i", trace, "--annotate", name, *options, check=check)


def test_annotation_has_every_instruction_with_the_count_of_perf(auxtrace, perf, traced):
    trace = traced("gcc -O2")
    program = trace.with_suffix("")
    function, = json.loads(annotate(auxtrace, trace, "work", "--json").stdout)["functions"]
    listing = tool("objdump", "--disassemble=work", "--no-show-raw-insn", program)
    addresses = [int(address, 16) for address in re.findall(r"^ +(\w+):\t", listing, re.M)]
    counts = counts_by_perf(perf, trace, program)

    assert [(int(insn["address"], 16), insn["count"]) for insn in function["code"]] == [
        (address, counts[address]) for address in addresses]
    assert function["instructions"] == sum(counts[address] for address in addresses)
    assert {"clamp", None} == {insn["inlined"] for insn in function["code"]}


def test_annotation_shows_source_shares_and_targets(auxtrace, traced):
    text = " ".join(annotate(auxtrace, traced("gcc -O0"), "work").stdout.split())
    assert re.search(r"work.c:\d+ if \(i % 10 == 0\) [^:]* 100 90.0% \w+ jnz", text)
    assert re.search(r"shapes.h:\d+ \(clamp\) rare\(value\); [^:]* 10 \w+ call\S* \w+ <rare>", text)
    assert re.search(r"100 \w+ call\S* \*%\w+ 75.0% to twice 25.0% to negate", text)
    assert re.search(r"sum \+= unused\(i\); 0 ", text)


@pytest.mark.parametrize("name, options, status, words", [
    ("colatz", [], 1, "did you mean collatz"),
    ("unused", [], 1, "unused did not run"),
    ("work", ["--sort", "line"], 2, "--annotate lists one function")])
def test_what_cannot_be_annotated(auxtrace, traced, name, options, status, words):
    result = annotate(auxtrace, traced("gcc -O0"), name, *options, check=False)
    assert (result.returncode, result.stdout) == (status, "") and words in result.stderr
