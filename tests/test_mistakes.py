"""The mistakes that a new user makes, and the advice that each gets."""

import os
import pty
import shlex
import subprocess

import pytest
from conftest import TIMEOUT_SECONDS

from support.workload import Workload


@pytest.fixture(scope="module")
def recording(library):
    return Workload(library, 1).record()


@pytest.fixture
def here(recording, tmp_path, monkeypatch):
    """The current folder, which has a perf.data."""
    monkeypatch.chdir(tmp_path)
    return recording.write(tmp_path / "perf.data")


ADVICE = {
    "reprot": '"reprot" is not a command; did you mean report?',
    "help lsat": '"lsat" is not a command; did you mean last?',
    "annotate": '"annotate" is not a command; use `auxtrace report --annotate FUNCTION`',
    "./a.out": '"./a.out" is not a command; to trace a program, use `auxtrace record -- ./a.out`',
    "-i x report": '"-i" is not a command, and one must come first; `auxtrace --help` lists them',
    "report --jsno": "report has no option --jsno; did you mean --json?",
    "report -i --top --simfs=x": "report has no option --simfs; did you mean --symfs?",
    "merge a --ouptut b": "merge has no option --ouptut; did you mean --output?",
    "record --tirgger f true": "record has no option --tirgger; did you mean --trigger?",
    "calls -top 3 main": "calls has no option -top; did you mean --top?",
    "stats -fx": "stats has no option -x; `auxtrace stats --help` lists those that it has",
    "stats --\x1b": "stats has no option --\\x1b; `auxtrace stats --help` lists those that it has",
    "script --call": "--call starts several options: --call-trace --call-ret-trace",
    "stats --json=1": "--json takes no value",
    "stats -fi": "-i needs a value, as in -i FILE",
    "report --by": "--by needs a value, as in --by KEY",
    "script --itrace be": "--itrace takes its value after =, as in --itrace=be",
    "record -g true":
        "record has no option -g; a trace holds every call, so call stacks need no option",
    "report --children": "report has no option --children; give --order total",
    "script --header": "script has no option --header; `auxtrace info` says what a file holds",
    "inject -j 2": "inject does not support -j, which in perf is --jit: jitdump files are read "
                   "directly. For the number of threads, use --jobs N",
    "last -o x": "last has no option -o; it prints to stdout, so use > FILE",
    "report -s symbl":
        '--sort takes function, binary, thread or line, and not "symbl"; did you mean symbol?',
    "report -s overhead": '--sort takes function, binary, thread or line, and not "overhead"',
    "script --insn-trace=rwa": '--insn-trace takes raw or disasm, and not "rwa"; did you mean raw?',
    "export -f html -o x": "to choose the format, give --format html",
    "info perf.data": '"perf.data" is not an option; to name the input, use -i FILE',
    "report perf.data": "perf.data is a file, and not a function; to read it, give -i perf.data",
    "calls f g": 'calls takes one FUNCTION, and not also "g"; to name the input, use -i FILE',
    "pack -o perf.data": "perf.data is the input, which would be lost: give -o another file",
}


@pytest.mark.parametrize("words", ADVICE)
def test_advice(auxtrace, here, words):
    before = here.read_bytes()
    result = auxtrace(*shlex.split(words), check=False)
    assert (result.returncode, result.stdout, result.stderr) == (
        2, "", f"auxtrace: {ADVICE[words]}\n")
    assert os.listdir() == ["perf.data"] and here.read_bytes() == before


@pytest.mark.parametrize("words", ["--stdio --top=2", "-fj1 --top 2 --", "--by sym --top 2"])
def test_other_spellings(auxtrace, here, library, words):
    report = "report", "--sym", library.sysroot
    assert auxtrace(*report, *words.split()).stdout == auxtrace(*report, "--top", 2).stdout != ""


@pytest.mark.parametrize("words, same", [("help last", "last --help"), ("help help", "--help"),
                                         ("last -h --nonsense", "last --help"),
                                         ("last -fhx", "last --help")])
def test_ways_to_ask_for_help(auxtrace, words, same):
    assert auxtrace(*words.split()).stdout == auxtrace(*same.split()).stdout


def test_there_is_no_perf_data(auxtrace, here):
    here.unlink()
    result = auxtrace("report", check=False)
    assert result.returncode == 1 and "make one with `auxtrace record -- COMMAND`" in result.stderr
    assert "cannot open perf.data" in auxtrace("report", "-i", "perf.data", check=False).stderr


def test_a_terminal_is_not_read_as_a_trace(auxtrace):
    keyboard, terminal = pty.openpty()
    with open(keyboard), open(terminal) as stdin:
        result = subprocess.run(auxtrace.command("stats", "-i", "-"), stdin=stdin, text=True,
                                capture_output=True, timeout=TIMEOUT_SECONDS)
    assert result.returncode == 2 and "is a terminal" in result.stderr
