"""The check of `make abi`: additions pass, and breaks fail."""

import subprocess
import sys

import pytest

from conftest import ROOT

pytestmark = pytest.mark.slow

HEADER = """
#include <stddef.h>
struct handle;
enum flags {
    ONE = 1, TWO = 2
};
struct pair {
    long from, to;
};
struct options {
    size_t size;
    int first, second;
    int (*visit)(const struct pair *pair);
};
"""
SOURCE = """
#include <api.h>
struct handle { int secret; };
int run(struct handle *handle, const struct options *options) { return handle->secret; }
int stop(int signal) { return signal; }
"""


def abi(*arguments):
    return subprocess.run([sys.executable, ROOT / "scripts/abi.py", *arguments], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def library(folder, edits, debug="-g"):
    header, source = HEADER, SOURCE
    for old, new in edits.items():
        assert old in header + source
        header, source = header.replace(old, new), source.replace(old, new)
    (folder / "api.h").write_text(header)
    (folder / "api.c").write_text(source)
    subprocess.check_call(["cc", debug, "-shared", "-fPIC", "-I.", "api.c"], cwd=folder)
    return folder / "a.out", folder


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    assert abi("renew", *library(folder, {}), folder).returncode == 0
    assert str(folder) not in "".join(file.read_text() for file in folder.glob("*.xml"))
    return folder


GROWN = {"*pair);": "*pair); long third;"}


def test_additions_pass(baseline, tmp_path):
    edits = {**GROWN, "TWO = 2": "TWO = 2, FOUR = 4", "int secret;": "long other, secret;",
             "int stop": "void more(void) {} int stop"}
    result = abi("check", *library(tmp_path, edits), baseline)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("edits, culprit", [
    ({"int stop": "int halt"}, "stop"),
    ({"int signal": "long signal"}, "stop"),
    ({"TWO = 2": "TWO = 4"}, "TWO"),
    ({"from, to;": "from, to, time;"}, "pair"),
    ({"size_t size;": "size_t size, early;"}, "early"),
    ({"first, second": "second, first", **GROWN}, "second"),
])
def test_breaks_fail(baseline, tmp_path, edits, culprit):
    result = abi("check", *library(tmp_path, edits), baseline)
    assert result.returncode == 1 and "breaks the ABI" in result.stdout and culprit in result.stdout


def test_a_library_that_cannot_be_checked_fails(baseline, tmp_path):
    result = abi("check", *library(tmp_path, {}, debug="-g0"), baseline)
    assert result.returncode == 1 and "no debug information" in result.stdout
