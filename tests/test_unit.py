"""Runs the cmocka executable of each tests/unit/test_NAME.c."""

import pytest

from conftest import BUILD, ROOT, Program


def executables():
    for source in sorted((ROOT / "tests/unit").glob("test_*.c")):
        path = BUILD / "tests" / source.stem
        threaded = path.exists() and b"pthread_create" in path.read_bytes()
        yield pytest.param(path, id=source.stem.removeprefix("test_"),
                           marks=[pytest.mark.threaded] if threaded else [])


@pytest.mark.distinct
@pytest.mark.parametrize("executable", executables())
def test_unit(executable, tmp_path):
    assert executable.exists(), "it is not built: is it in the list in tests/meson.build?"
    result = Program(executable, tmp_path)(check=False)
    report = result.stdout + result.stderr
    assert result.returncode == 0, report
    if skipped := [line for line in report.splitlines() if line.startswith("[  SKIPPED ]")]:
        pytest.skip(skipped[-1])
    assert "[       OK ]" in report, "it ran no test"
