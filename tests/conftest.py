"""Fixtures shared by the black-box tests."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

# Only there to end a hang: the slowest run under a sanitizer is far shorter.
TIMEOUT_SECONDS = 300
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


class Auxtrace:
    """Runs the program under test, away from the user's ~/.debug."""

    def __init__(self, program, home):
        self.program = program
        self.home = home
        self.env = {**os.environ, "HOME": str(home)}

    def command(self, *args):
        return [str(self.program), *map(str, args)]

    def __call__(self, *args, check=True, input=None, stdout=subprocess.PIPE):
        """Run to the end. `input` is text or bytes; `stdout` may be an open file."""
        if isinstance(input, str):
            input = input.encode()
        result = subprocess.run(self.command(*args), input=input or b"", stdout=stdout,
                                stderr=subprocess.PIPE, env=self.env, timeout=TIMEOUT_SECONDS)
        result.stdout = (result.stdout or b"").decode(errors="backslashreplace")
        result.stderr = result.stderr.decode(errors="backslashreplace")

        story = f"{' '.join(result.args)}\n{result.stderr}"
        if SANITIZER_REPORT.search(result.stderr):
            pytest.fail(f"sanitizer report from {story}")
        if result.returncode < 0:
            pytest.fail(f"{signal.Signals(-result.returncode).name} ended {story}")
        if check and result.returncode != 0:
            pytest.fail(f"exit status {result.returncode} from {story}")
        return result


def pytest_configure(config):
    config.addinivalue_line("markers", "threaded: uses several workers; also run under TSan")
    config.addinivalue_line("markers", "slow: too long to repeat under the sanitizers")


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    default = Path(__file__).parent.parent / "build"
    return Path(os.environ.get("AUXTRACE_BUILD", default)).resolve()


@pytest.fixture(scope="session")
def corpus():
    """The unpacked trace corpus."""
    folder = os.environ.get("AUXTRACE_CORPUS")
    if not folder:
        pytest.skip("no trace corpus: AUXTRACE_CORPUS is not set")
    return Path(folder).resolve()


@pytest.fixture
def auxtrace(build, tmp_path_factory):
    """Call it with the arguments; a sanitizer report or a fatal signal always fails the test."""
    return Auxtrace(build / "auxtrace", tmp_path_factory.mktemp("home"))
