"""The largest numbers that options take cost little, and larger ones are refused."""

import re

import pytest

from support.workload import Workload

pytestmark = pytest.mark.slow

INT32_MAX = 2**31 - 1


@pytest.fixture(scope="module")
def source(library, tmp_path_factory):
    path = Workload(library, 1).record().write(tmp_path_factory.mktemp("trace") / "perf.data")
    return "-i", path, "--symfs", library.sysroot


@pytest.mark.distinct
@pytest.mark.parametrize("words, most", [
    ("report --top {}", INT32_MAX), ("script --max-stack {}", INT32_MAX),
    ("calls leaf --top {}", 10000), ("calls leaf --why {}", 10000), ("last -n {}", 100000),
    ("stats --shard 1/{} -o -", 10000), ("export --format html -o - --max-size {}", 2**50),
    ("stats --pid 0-{}", INT32_MAX), ("stats --cpu 0-{}", INT32_MAX)])
def test_the_largest_number(capped, source, words, most):
    assert capped(*words.format(most).split(), *source).stdout
    for number in most + 1, 2**32 + most, 2**64 + 1, -1:
        result = capped(*words.format(number).split(), *source, check=False)
        option = re.search(r"(\S+) \S*{}", words)[1]
        assert (result.returncode, result.stdout) == (2, "") and option in result.stderr


def test_the_most_threads(auxtrace, capped, source):
    assert auxtrace("stats", *source, "-j1024").stdout == auxtrace("stats", *source).stdout
    result = capped("stats", *source, "-j1025", check=False)
    assert result.returncode == 2 and "from 1 to 1024" in result.stderr


@pytest.mark.parametrize("size", ["nan", "inf", "1e999", "0", "0.1", "", "1KK"])
def test_a_size_is_a_positive_number(capped, source, size):
    result = capped("export", *source, "--format=html", "-o-", f"--max-size={size}", check=False)
    assert result.returncode == 2 and "--max-size takes a size" in result.stderr


def test_long_lists_and_words(capped, source):
    every_other = ",".join(map(str, range(0, 40000, 2)))
    assert capped("stats", *source, *["--pid", every_other] * 8, *["-f"] * 20000).stdout
    for word in "x" * 100000, "--" + "x" * 100000, "--sort=" + "x" * 100000:
        assert capped("report", *source, "f", word, check=False).returncode == 2
