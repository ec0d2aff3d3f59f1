"""Call chains, against backtrace(3) in recorded programs and against the cases in tests/stacks."""

import dataclasses
import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from support.cases import BuiltCase, read_cases
from support.flow import assert_same
from support.oracles import perf_script
from support.packets import items
from support.profiles import report

FOLDER = Path(__file__).with_name("stacks")
CASES = {case.name: case for case in read_cases(FOLDER / "cases.txt")}
EVERY_CHAIN = ("--itrace=i1ig64", "-F", "ip")
USER_SPACE_END = 1 << 47

# Stripped, but for the name of mark().
COMPILE = "-D_GNU_SOURCE -s -Wl,--export-dynamic-symbol=mark,-z,lazy mark.c"
PROGRAMS = {
    "calls": "calls.c -O2",
    "retpolines": "calls.c -O2 -mindirect-branch=thunk -mfunction-return=thunk -fno-plt",
    "longjmp": "longjmp.c -O2",
    "longjmp-fortified": "longjmp.c -O2 -D_FORTIFY_SOURCE=2",
    "exceptions": "exceptions.cc -O2 -lstdc++",
    "exceptions-unoptimised": "exceptions.cc -O0 -lstdc++",
    # qemu 7.2 does not align the stack for a handler.
    "signals": "signals.c -O2 -mincoming-stack-boundary=3",
    "swapcontext": "contexts.c -O2",
    "switch-by-ret": """contexts.c -O2 -DEND='"ret"'""",
    "switch-by-jmp": """contexts.c -O2 -DEND='"pop %rcx; jmp *%rcx"'""",
    "children": "children.c -O2 -no-pie",
}
FEW_SAVED = " ".join(f"-ffixed-x{number}" for number in range(23, 29))
ARM_PROGRAMS = {
    "arm-calls": "calls.c -O2",
    "arm-calls-protected": "calls.c -O2 -march=armv8.5-a -mbranch-protection=standard",
    "arm-longjmp": "longjmp.c -O2",
    "arm-longjmp-fortified": "longjmp.c -O2 -D_FORTIFY_SOURCE=2",
    "arm-exceptions": "exceptions.cc -O2 -lstdc++",
    "arm-signals": "signals.c -O2",
    "arm-swapcontext": "contexts.c -O2",
    "arm-switch-by-ret": f"""contexts.c -O2 {FEW_SAVED} -DEND='"ret x16"'""",
    "arm-switch-by-br": f"""contexts.c -O2 {FEW_SAVED} -DEND='"br x16"'""",
}


def chains(output, starts):
    """The call chains in the output of `script` whose first address is one of `starts`."""
    first = "|".join(f"{start:x}" for start in starts)
    return [[int(line.split()[0], 16) for line in chain.splitlines()]
            for chain in re.findall(rf"^ *\n(\t *(?:{first})\b.*\n(?:\t.*\n)*)", output, re.M)]


@pytest.mark.parametrize("name", [*PROGRAMS, *(pytest.param(name, marks=pytest.mark.slow)
                                               for name in ARM_PROGRAMS)])
def test_chains_equal_backtrace(auxtrace, tmp_path, name):
    program, data = tmp_path / "program", tmp_path / "perf.data"
    compiler = "aarch64-linux-gnu-gcc" if name in ARM_PROGRAMS else "gcc"
    options = shlex.split(f"{COMPILE} {(PROGRAMS | ARM_PROGRAMS)[name]}")
    subprocess.run([compiler, *options, "-o", program], cwd=FOLDER, check=True)
    printed = auxtrace("record", "--unit", "software", "-o", data, "--", program).stdout
    marks = [(label, [int(word, 16) for word in words])
             for label, *words in map(str.split, printed.splitlines())]
    # The kernel and makecontext() put these on a stack, and no call does.
    unseen = {chain[0] for label, chain in marks if label == "unseen"}
    expected = [(label, [address for address in chain if address not in unseen])
                for label, chain in marks if label != "unseen"]
    # A child's trace starts inside fork().
    expected = [(label, chain[:2] if label == "child" else chain) for label, chain in expected]

    output = auxtrace("script", "-i", data, "--symbols", "mark", *EVERY_CHAIN).stdout
    found = chains(output, {chain[0] for _, chain in expected})
    assert len(found) == len(expected) > 0
    assert_same([(label, chain) for (label, _), chain in zip(expected, found)], expected)


def with_bounds(code):
    """Give each `name():` an entry in .eh_frame."""
    code = re.sub(r"(\w+)\(\):", r".cfi_endproc; .cfi_startproc; \1:", code)
    return code.replace(".cfi_endproc;", "", 1) + "\n.cfi_endproc"


def build_case(name, folder):
    """The case, the addresses at which it looks, and the chains that it expects there."""
    case = CASES[name]
    code = {address: with_bounds(text) for address, text in case.code.items()}
    built = BuiltCase(dataclasses.replace(case, code=code), folder)
    labels = built.binary.labels()
    expected = [[labels[word] for word in item.split()] for item in items(case.flow)]
    return built, [labels[label] for label in labels if label.startswith("at")], expected


@pytest.mark.parametrize("name", CASES)
def test_case(auxtrace, tmp_path, name):
    built, starts, expected = build_case(name, tmp_path)
    output = auxtrace("script", *built.raw_options(elf=True), *EVERY_CHAIN).stdout
    assert chains(output, starts) == expected
    rows = report(auxtrace, *built.raw_options(elf=True))["rows"]
    totals = json.loads(auxtrace("stats", "--json", *built.raw_options(elf=True)).stdout)
    assert sum(row["self_instructions"] for row in rows) == totals["instructions"]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, case in CASES.items()
                                  if max(case.code) < USER_SPACE_END])
def test_perf_differs_only_where_a_case_says_so(tmp_path, name):
    built, starts, expected = build_case(name, tmp_path)
    output = perf_script(tmp_path, "-i", built.perf_data(), *EVERY_CHAIN)
    # perf 6.1 prints offsets in the file.
    [segment] = built.binary.segments()
    bias = segment.address - segment.offset
    found = [[offset + bias for offset in chain]
             for chain in chains(output, [start - bias for start in starts])]
    assert [chain[0] for chain in found] == [chain[0] for chain in expected]
    assert (found != expected) == ("perf" in CASES[name].excused)
