"""`last`, on programs and traces with a planted end."""

import json
import re
import signal
import struct

import pytest

from support import perfdata
from support.planted import COMPILERS, Planted
from support.workload import BASE, TASK, Recording, Workload, one_thread


@pytest.fixture(scope="module", params=COMPILERS)
def crash(request, module_auxtrace, tmp_path_factory):
    planted = Planted(module_auxtrace, tmp_path_factory.mktemp("crash"), "crash.c", request.param,
                      "-O1", "-fno-omit-frame-pointer", "-pthread")
    planted.null = planted.record("null", "null", options=("-S",))
    return planted


@pytest.fixture
def last(auxtrace, script):
    """Runs `last --json` on a modelled recording."""
    def run(recording, *words):
        script.load(recording)
        return json.loads(auxtrace("last", "--json", *script.options, *words).stdout)
    return run


def frames(thread):
    return [(frame["inlined"] or frame["function"], frame["line"]) for frame in thread["frames"]]


def test_the_path_to_a_null_dereference(crash):
    found = crash.json("last", "-i", crash.null, "-n", "2")
    assert (found["mark"]["cause"], found["mark"]["signal"]) == ("crash", signal.SIGSEGV)
    thread = found["threads"][0]
    assert (thread["marked"], thread["state"], thread["whole"]) == (True, "interrupted", False)
    assert [(step["function"], step["open"], step["level"]) for step in thread["steps"]] == [
        ("greet", True, 0), ("find_user", False, 1)]
    assert frames(thread) == [
        ("age_of", crash.line("the fault")), ("birth_year", crash.line("inlined call of age_of")),
        ("greet", crash.line("inlined call of birth_year")),
        ("handle", crash.line("call of greet")), ("serve", crash.line("call of handle"))]


def test_full_has_the_whole_stack(crash):
    tail, full = (crash.json("last", "-i", crash.null, *more)["threads"][0]
                  for more in ([], ["--full"]))
    assert full["whole"] and full["steps"] == tail["steps"]
    assert frames(full)[:6] == [*frames(tail), ("main", crash.line("call of serve"))]
    assert full["frames"][-1]["function"] == "_start"


def test_a_stack_follows_its_thread_to_another_cpu(crash):
    thread = crash.json("last", "-i", crash.record("moved", "moved", options=("-S",)),
                        "--full")["threads"][0]
    assert [frame["function"] for frame in thread["frames"]][-1] == "_start"


def test_lines_and_branches(crash, auxtrace):
    lines, branches = (crash.json("last", "-i", crash.null, view, "-n", "9")["threads"][0]["steps"]
                       for view in ("--lines", "--branches"))
    assert lines[-1]["at"]["line"] == crash.line("the fault")
    assert "find_user" in [step["at"]["function"] for step in lines]
    assert [(step["at"]["function"], step["to"]["function"]) for step in branches
            if step["flags"] in ("call", "return")][-3:] == [
        ("handle", "greet"), ("greet", "find_user"), ("find_user", "greet")]
    text = auxtrace("last", "-i", crash.null, "--lines").stdout
    assert text.startswith("The last lines before the crash (SIGSEGV)\n")
    assert "age_of (inlined)" in text and "return user->age; /* the fault */" in text


def test_the_path_past_a_smashed_stack(crash):
    thread = crash.json("last", "-i", crash.record("smash", "smash", options=("-S",)),
                        "--full")["threads"][0]
    assert thread["state"] == "interrupted at return"
    assert frames(thread)[:4] == [
        ("parse", crash.line("the return")), ("handle", crash.line("call of parse")),
        ("serve", crash.line("call of handle")), ("main", crash.line("call of serve"))]


@pytest.mark.parametrize("how, function", [("hook", "handle"), ("abort", "abort")])
def test_a_plain_recording_names_the_thread_that_crashed(crash, auxtrace, how, function):
    data = crash.record(how, how)
    assert re.search(r"^end +crash", auxtrace("info", "-i", data).stdout, re.M)
    found = crash.json("last", "-i", data)
    assert found["mark"]["cause"] == "crash"
    marked = [thread["tid"] == thread["pid"] for thread in found["threads"] if thread["marked"]]
    assert marked == [True] or (how, marked) == ("hook", []), "it may be unsure, but not wrong"

    # As with hardware, where the recorder knows of no thread.
    content = bytearray(data.read_bytes())
    struct.pack_into("<i", content, content.index(b"aux mark") + 36, -1)
    data.write_bytes(content)
    threads = crash.json("last", "-i", data)["threads"]
    [main] = (thread for thread in threads if thread["tid"] == thread["pid"])
    assert function in dict(frames(main))
    assert how != "abort" or (main["suspect"] and threads[0] is main)
    assert "does not say which thread" in auxtrace("last", "-i", data).stdout


def test_it_ends_at_the_trigger(crash):
    data = crash.record("trigger", "null", options=("--trigger", "handle"))
    assert crash.json("last", "-i", data)["mark"]["cause"] == "crash"
    found = crash.json("last", "-i", data, "-n", "1", "--snapshot", "1")
    thread = found["threads"][0]
    assert (found["mark"]["cause"], thread["marked"]) == ("trigger", True)
    assert thread["time_ns"] <= found["until_ns"] == found["mark"]["time_ns"]
    data = crash.record("fine", "fine", options=("--trigger", "handle"))
    survivor = crash.json("last", "-i", data)
    assert survivor["mark"]["cause"] == "trigger"
    assert survivor["threads"][0]["steps"][-1]["function"] == "handle"


@pytest.mark.parametrize("target, words", [
    ("0x41414141", "[return from work.c:40 in leaf to 0x41414141, where no code is known]"),
    ("writer", "in writer, which did not call it]")])
def test_a_return_that_goes_astray(auxtrace, script, last, library, target, words):
    packets = f"tip.pge outer; tnt nt; tip {target}; fup {target}; tip.pgd -"
    [thread] = last(one_thread(library, packets))["threads"]
    assert [(step["kind"], step["at"]["function"]) for step in thread["steps"]][:3] == [
        ("call", "outer"), ("call", "inner"), ("stray", "leaf")]
    assert [name for name, _ in frames(thread)][1:] == ["inner", "outer"]
    assert words in auxtrace("last", *script.options).stdout


def test_a_gap_is_a_step(last, library):
    found = last(one_thread(library, "tip.pge outer; tnt n; ovf; fup outer; fup inner; tip.pgd -"))
    assert [step.get("cause") for step in found["threads"][0]["steps"]][-2:] == ["overflow", None]
    assert found["errors"] == 1


def test_a_recursion_is_one_frame(last, library):
    packets = "tip.pge nested\n100 * tnt nnnnn\nfup nested; tip.pgd -"
    [thread] = last(one_thread(library, packets))["threads"]
    assert [(frame["function"], frame["repeats"]) for frame in thread["frames"]] == [
        ("nested", 1), ("nested", 500)]


def callees(thread):
    return [int(step["to"]["address"], 0) for step in thread["steps"] if step["flags"] == "call"]


def true_calls(workload, task, until):
    return [step.to for turn in workload.turns if turn.task == task and turn.end <= until
            for step in turn.steps if step.flags == "call"]


@pytest.fixture(scope="module")
def busy(library):
    """The first thread stops long before the others do."""
    workload = Workload(library, 1, cpus=2, threads=3, turns=6, steps=3000)
    sleeper = workload.threads.pop(0)
    workload.take_turns(60, 4000)
    workload.threads.insert(0, sleeper)
    return workload


@pytest.mark.threaded
def test_each_thread_has_its_own_tail(auxtrace, script, last, busy, library):
    found = last(busy.record(rounds=9), "--branches", "-n", "300", "-j3")["threads"]
    assert sorted(thread["tid"] for thread in found) == [100, 200, 300]
    assert not found[0]["whole"]
    for thread in found:
        calls = callees(thread)
        assert len(calls) > 20
        assert calls == true_calls(busy, (thread["pid"], thread["tid"]), busy.end)[-len(calls):]
    full = last(busy.record(), "--branches", "-n", "300", "--full")["threads"]
    assert [(t["steps"], t["frames"]) for t in found] == [(t["steps"], t["frames"]) for t in full]
    piped = auxtrace("last", "--json", "--branches", "-n", "300", "-i", "-", "--symfs",
                     library.sysroot, "-j1", input=busy.record(rounds=9).pipe()).stdout
    assert json.loads(piped)["threads"] == found


def test_at_a_time(last, busy):
    turn = busy.turns[40]
    [thread] = last(busy.record(), "--at", f"{turn.end / 1e9:.9f}", "--tid", turn.task.tid,
                    "--branches", "-n", "100")["threads"]
    calls = callees(thread)
    assert calls and calls == true_calls(busy, turn.task, turn.end)[-len(calls):]


def test_only_the_tail_is_read_with_no_clock(last, library):
    """The damage at the start shows only with --full."""
    recording = Recording(cpus=0, config=0)
    recording.launch(0, TASK)
    turn = "psb+ outer; " + "tnt nttttn; tnt ttttnt; tnt tttntt; tnt ttnttt; tnt tntttt; " * 20
    recording.trace(0, TASK, library.packets(
        "psb+ outer; ovf; fup outer\n" + f"300 * {turn} fup inner; tip.pgd -"))
    tail, full = last(recording), last(recording, "--full")
    assert (tail["errors"], full["errors"]) == (0, 1)
    assert tail["threads"][0]["steps"] == full["threads"][0]["steps"]
    assert tail["threads"][0]["time_ns"] is None


def test_a_bare_trace_with_no_timestamps_has_no_clock(auxtrace, library, tmp_path):
    trace = tmp_path / "trace"
    trace.write_bytes(library.packets(
        "psb+ outer; tnt nttttn; tnt ntnntn; tnt ttttnt; fup inner; tip.pgd -"))
    options = ("--raw", "pt", "-i", trace, "--image", f"{library.binary.path}@{BASE:#x}")
    [thread] = json.loads(auxtrace("last", "--json", *options).stdout)["threads"]
    assert thread["time_ns"] is None
    calls = json.loads(auxtrace("calls", "inner", "--json", *options).stdout)
    assert calls["unit"] == "instructions" and calls["min"] > 0
    assert "has no timestamps" in auxtrace("last", "--at", "1", *options, check=False).stderr


@pytest.mark.parametrize("words, status, message", [
    (["--at", "soon"], 2, "--at takes a time"), (["-n", "0"], 2, "-n takes a number"),
    (["--at", "1", "--snapshot", "1"], 2, "not both"),
    (["--snapshot", "1"], 1, "marks no snapshot"),
    (["--at", "0.000000001"], 1, "up to that time"), (["--tid", "7"], 1, "--tid matches nothing")])
def test_refusals(auxtrace, script, library, words, status, message):
    script.load(one_thread(library, "tip.pge outer; tnt n; fup leaf; tip.pgd -",
                           Recording(config=perfdata.TSC)))
    result = auxtrace("last", *script.options, *words, check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
