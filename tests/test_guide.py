"""The commands in the guide, the README and the help work, and the guide's print what it shows."""

import re
import shlex
import shutil

import pytest
from conftest import BUILD, ROOT, Program

pytestmark = pytest.mark.slow

GUIDE = (ROOT / "docs/guide.md").read_text()
TASKS = ["A latency spike", "A crash", "Coverage", "PGO", "A raw ETR dump", "A cluster"]
MARK = "\x1e"
# The guide shows the software unit, so use that even where there is hardware.
PRELUDE = f"""
set -e -o pipefail
exec 2>&1
ulimit -c 0
auxtrace() {{
    if [ "$1" = record ]; then set -- record --unit software "${{@:2}}"; fi
    {shlex.quote(str(BUILD / "auxtrace"))} "$@"
}}
"""


def run_in_one_shell(commands, folder):
    """The output of each command. All must succeed."""
    script = f"{PRELUDE}cd {shlex.quote(str(folder))}\n"
    script += "".join(f"{command}\nprintf {MARK}\n" for command in commands)
    result = Program("bash", folder)("-c", script, check=False)
    *outputs, rest = result.stdout.split(MARK)
    assert result.returncode == 0, f"{commands[len(outputs)]}\n{rest}"
    return outputs


def steps_of(task):
    """Each command, and what the guide shows of its output."""
    section = re.search(rf"^## {task}\n(.*?)(?=^## |\Z)", GUIDE, re.M | re.S)[1]
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", section, re.M | re.S))
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks, re.M)


def steady(text):
    """Without what differs from run to run: times, ids, and so the widths of columns.

    Whether a row is the last of a tree depends on whether a system call took long enough to show.
    """
    text = text.replace("├", "└")
    text = re.sub(r"[\d.]+ [num]?s\b|\d+\.\d{9}|(?<=Thread )\d+|(?<=CPU )\d+", "N", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


def shows(shown, output):
    """`...` alone stands for any lines, and after some text for the rest of that line."""
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else
                      re.escape(line).replace(re.escape("..."), ".*") + "\n"
                      for line in steady(shown).splitlines())
    return bool(re.fullmatch(pattern, steady(output)))


def test_only_times_ids_and_what_is_left_out_may_differ():
    assert shows("Thread 1 took 2 us\n...\nline 60 ...\n", "Thread 7  took 1.5 ms\na\nline 60 b\n")
    assert not shows("...\nline 60 ...\n", "a\nline 61 b\n")
    assert not shows("a\n", "a\nb\n")


def test_no_command_of_the_guide_is_left_out():
    assert re.findall(r"^## (.*)", GUIDE, re.M) == TASKS
    assert sum(len(steps_of(task)) for task in TASKS) == GUIDE.count("\n$ ")


@pytest.mark.distinct
@pytest.mark.parametrize("task", TASKS)
def test_guide(task, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    steps = steps_of(task)
    assert any(shown for _, shown in steps)
    outputs = run_in_one_shell([command for command, _ in steps], tmp_path)
    for (command, shown), output in zip(steps, outputs, strict=True):
        assert not shown or shows(shown, output), f"$ {command}\n{output}"


def examples_of(help_text):
    """They end the help, each on one line, after a comment."""
    block = help_text.partition("\nExamples:\n")[2]
    assert re.fullmatch(r"(  # .*\n  auxtrace .*\n)+", block)
    return [line.strip() for line in block.splitlines()[1::2]]


def test_the_examples_in_the_readme_and_the_help(auxtrace, tmp_path):
    overview = auxtrace("--help").stdout
    examples = examples_of(overview)
    for command in re.findall(r"^  (\w+)  ", overview, re.M):
        own = examples_of(auxtrace(command, "--help").stdout)
        assert all(example.startswith(f"auxtrace {command}") for example in own)
        # Some of record's need hardware or a running process, so they are only parsed.
        examples += [re.sub(r"( -- .*)?$", " --help", example, count=1)
                     for example in own] if command == "record" else own
    opening = re.findall(r"^auxtrace .*", (ROOT / "README.md").read_text().split("```")[1], re.M)
    assert opening
    examples += [line.replace("FUNCTION", "handle_request") for line in opening]
    (tmp_path / "sysroot").mkdir()
    (tmp_path / "program.c").write_text(
        "int handle_request(int n) { return n < 9; }\n"
        "int main(void) { for (int n = 0; handle_request(n); n++) continue; }\n")
    run_in_one_shell([
        "cc -g -o program program.c", "auxtrace record -- ./program",
        *(f"auxtrace export --format lcov --shard {k}/2 -o {k}.shard" for k in (1, 2)),
        *examples], tmp_path)
