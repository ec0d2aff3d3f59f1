"""Fixtures shared by the black-box tests."""

import functools
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.workload import Library, Scripts

ROOT = Path(__file__).resolve().parent.parent
# No test may reach a server that it did not start.
os.environ.pop("DEBUGINFOD_URLS", None)
os.environ["LSAN_OPTIONS"] = f"suppressions={ROOT}/tests/leaks.supp:print_suppressions=0"

BUILD = Path(os.environ.get("AUXTRACE_BUILD", ROOT / "build")).resolve()
# Only there to end a hang: the slowest run under a sanitizer is far shorter.
TIMEOUT_SECONDS = 300
FEW_CASES = 3
CAPPED_BYTES, CAPPED_CPU_SECONDS = 512 << 20, 20
SANITIZER_REPORT = re.compile(r"(ERROR|WARNING|FATAL|SUMMARY): \w+Sanitizer|: runtime error: ")


def text(data):
    return (data or b"").decode(errors="backslashreplace")


def judge(command, status, stderr, check):
    story = f"{' '.join(command)}\n{stderr}"
    if SANITIZER_REPORT.search(stderr):
        pytest.fail(f"sanitizer report from {story}")
    if status < 0:
        pytest.fail(f"{signal.Signals(-status).name} ended {story}")
    if check and status != 0:
        pytest.fail(f"exit status {status} from {story}")


class Program:
    """Runs a program away from the user's ~/.debug and ~/.perfconfig.

    A sanitizer report or a fatal signal always fails the test.
    """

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
        result.stdout, result.stderr = text(result.stdout), text(result.stderr)
        judge(result.args, result.returncode, result.stderr, check)
        return result

    @contextmanager
    def stream(self, *args):
        """Give stdout as a binary file, for output too large to hold. Read it to its end."""
        with tempfile.TemporaryFile() as stderr:
            with subprocess.Popen(self.command(*args), stdin=subprocess.DEVNULL, stderr=stderr,
                                  stdout=subprocess.PIPE, env=self.env, pipesize=1 << 20) as child:
                watchdog = threading.Timer(TIMEOUT_SECONDS, child.kill)
                watchdog.start()
                try:
                    yield child.stdout
                finally:
                    child.stdout.close()
                    status = child.wait()
                    watchdog.cancel()
                    stderr.seek(0)
                    messages = text(stderr.read())
                    # A crash is the likelier cause of whatever the reader found wrong.
                    if status != -signal.SIGPIPE:
                        judge(child.args, status, messages, check=False)
            judge(child.args, status, messages, check=True)


@pytest.fixture(scope="session")
def build():
    """The build folder."""
    return BUILD


@pytest.fixture(scope="session")
def preloadable(tmp_path_factory):
    """preloadable("x") builds tests/oracles/x.c, for LD_PRELOAD."""
    def make(name):
        library = tmp_path_factory.mktemp(name) / f"{name}.so"
        subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library,
                        ROOT / f"tests/oracles/{name}.c"], check=True)
        return library
    return make


@pytest.fixture(scope="session")
def corpus():
    """The unpacked trace corpus."""
    folder = os.environ.get("AUXTRACE_CORPUS")
    if not folder:
        pytest.skip("no trace corpus: AUXTRACE_CORPUS is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def model(corpus):
    """model("ls") is the options that read that modelled PT trace with its binaries."""
    folder = corpus / "pt-model"
    return lambda name: ("-i", folder / f"{name}.data", "--symfs", folder / "sysroot")


@pytest.fixture
def auxtrace(build, tmp_path_factory):
    """The program under test. Call it with its arguments."""
    return Program(build / "auxtrace", tmp_path_factory.mktemp("home"))


@pytest.fixture
def capped(auxtrace):
    """The program with little memory and CPU time, for input past a limit. Not for sanitizers."""
    # Each worker's stack counts towards the cap, and by default each CPU has a worker.
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    return functools.partial(Program("prlimit", auxtrace.home), f"--data={CAPPED_BYTES}",
                             f"--cpu={CAPPED_CPU_SECONDS}", "taskset", "--cpu-list", cpus,
                             auxtrace.program)


@pytest.fixture
def refusal(capped):
    """Runs that, and gives its message. It must fail."""
    def run(*arguments):
        result = capped(*arguments, check=False)
        assert result.returncode == 1
        return result.stderr
    return run


@pytest.fixture(scope="module")
def module_auxtrace(build, tmp_path_factory):
    """The same, for fixtures that record once for a whole module."""
    return Program(build / "auxtrace", tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def perf(tmp_path_factory):
    """Linux perf, as an oracle."""
    return Program("perf", tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("sysroot"))


@pytest.fixture
def script(auxtrace, perf, library, tmp_path):
    return Scripts(auxtrace, perf, library, tmp_path)


def pytest_addoption(parser):
    parser.addoption("--thin", action="store_true",
                     help=f"of a test with over {FEW_CASES} cases, run every third")


def thinned(items):
    cases = defaultdict(list)
    for item in items:
        name = item.name if item.get_closest_marker("distinct") else item.originalname
        cases[item.path, name].append(item)
    return [item for group in cases.values() for item in group[::3 if group[FEW_CASES:] else 1]]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Start the slow tests first, so that the others fill the remaining cores meanwhile."""
    if config.getoption("thin"):
        items[:] = thinned(items)
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


def pytest_unconfigure(config):
    """End on one line whose form does not vary, for CI to sum."""
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or hasattr(config, "workerinput"):
        return

    def count(*outcomes):
        return sum(len(reporter.stats.get(outcome, [])) for outcome in outcomes)

    summary = f"{count('passed')} passed, {count('failed', 'error')} failed"
    if skipped := count("skipped", "xfailed"):
        summary += f", {skipped} skipped"
    reporter.write_line(summary)
