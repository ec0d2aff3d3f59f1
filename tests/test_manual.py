"""The man pages and the completions, which are made from the program's help."""

import re
import subprocess
import sys

import pytest

from conftest import BUILD, ROOT
from support.shells import completed

pytestmark = pytest.mark.slow

COMPLETIONS = {
    "rep\t": "report",
    "help exp\t": "help export",
    "calls --outer\t": "calls --outermost",
    "script --outer\t": "script --outer",
    "export --form\tperf\t": "export --format=perfetto",
    "export --format lc\t": "export --format lcov",
    "script --insn-trace=d\t": "script --insn-trace=disasm",
    "stats -i trace.d\t": "stats -i trace.data",
    "stats --input=trace.d\t": "stats --input=trace.data",
    "stats --symfs tra\tx": "stats --symfs traced/x",
    "stats --jobs trace.d\t": "stats --jobs trace.d",
    "merge trace.d\t": "merge trace.data",
    "record --unit soft\t--no-build\t": "record --unit software --no-buildid-cache",
    "record --unit=soft\t-o out -- sha256s\t": "record --unit=software -o out -- sha256sum",
    "record -e a:b -S sha256s\ttrace.d\t": "record -e a:b -S sha256sum trace.data",
    "record cat --no-build\t": "record cat --no-build",
}


@pytest.fixture(scope="module")
def share(tmp_path_factory):
    folder = tmp_path_factory.mktemp("share")
    subprocess.check_call(
        [sys.executable, "-B", ROOT / "scripts/manual/generate.py", folder, BUILD / "auxtrace"])
    for place in ("bash-completion/completions/auxtrace", "zsh/site-functions/_auxtrace"):
        (folder / place).parent.mkdir(parents=True)
        (folder / (folder / place).name).rename(folder / place)
    return folder


def test_each_page_renders_all_of_its_help(auxtrace, share):
    commands = re.findall(r"^  (\w+)  ", auxtrace("--help").stdout, re.M)
    assert {"record", "pack"} <= set(commands)
    auxtrace.env["ARGP_HELP_FMT"] = "rmargin=10000"
    for words in ([], *([command] for command in commands)):
        name = "-".join(["auxtrace", *words])
        page = subprocess.run(["groff", "-man", "-Tutf8", "-P-cbou", "-ww", "-rLL=2000n",
                               share / f"man1/{name}.1"], capture_output=True, encoding="utf-8")
        assert (page.returncode, page.stderr) == (0, "")
        assert f"{name} - " in page.stdout and ("EXAMPLES" in page.stdout or not words)
        text = " ".join(re.sub(r"auxtrace-(\w+)\(1\)", r"\1", page.stdout).split())
        for line in auxtrace(*words, "--help").stdout.splitlines():
            said = re.sub(r"^(Usage|  or|Examples?):|^Mandatory or optional.*|:$", "", line)
            assert " ".join(said.split()) in text


@pytest.mark.parametrize("shell", ["bash", "zsh"])
def test_completion(share, tmp_path, shell):
    (tmp_path / "trace.data").touch()
    (tmp_path / "traced").mkdir()
    results = completed(shell, share, tmp_path, list(COMPLETIONS))
    assert dict(zip(COMPLETIONS, results)) == COMPLETIONS
