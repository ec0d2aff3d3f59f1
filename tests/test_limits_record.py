"""What `record` refuses for its size, with little memory and time."""

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("options, status, words", [
    (["-e", "{" + "a," * 30000 + "a}:" + "u" * 60000], 2, "at most 1024 events"),
    (["-e", "{" + "a," * 1000 + "a}:" + "u" * 60000], 2, "at most 16 modifiers"),
    (["--filter", "filter 1/1," * 10000], 125, "more than 32 address filters"),
    (["-p", ",".join(f"{n}-{n + 9999}" for n in range(0, 4000000, 10000))], 2, "at most 16384"),
    (["-t", "4194305"], 2, "too large"),
    (["-m", ",1025G"], 2, "-m takes"),
    (["-S1025G"], 2, "-S takes"),
    (["--aux-sample=61K"], 2, "up to 60K"),
    (["--virtual-cpus", "65"], 2, "64"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_past_a_limit(capped, tmp_path, options, status, words):
    result = capped("record", "-o", tmp_path / "perf.data", *options, "true", check=False)
    assert (result.returncode, words in result.stderr) == (status, True), result.stderr[-200:]
    assert not list(tmp_path.iterdir())
