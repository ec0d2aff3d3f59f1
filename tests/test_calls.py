"""`calls`, on programs and traces with a planted answer."""

import json
import subprocess
from math import ceil

import pytest

from support import perfdata
from support.binary import shared_library
from support.kernel import LINK_ADDRESS, SystemData, link_vmlinux
from support.perfdata import Task
from support.planted import COMPILERS, Planted
from support.visits import launch, visit
from support.workload import BASE, PAGE, TASK, Recording, Workload, one_thread

# A clock that is fine enough for calls of a few instructions.
EVENTS = {"x86_64": ("-e", "intel_pt/cyc/u"), "aarch64": ()}
HOSTILE = b'a"\\\x1b[2J\n\xff<b>'


@pytest.fixture(scope="module", params=COMPILERS)
def slow(request, module_auxtrace, tmp_path_factory):
    planted = Planted(module_auxtrace, tmp_path_factory.mktemp("slow"), "slow.c", request.param,
                      "-O1", "-foptimize-sibling-calls", "-fno-if-conversion",
                      "-fno-if-conversion2")
    planted.data = planted.record("slow", options=EVENTS[request.param])
    planted.calls = lambda *words: planted.json("calls", "-i", planted.data, *words)
    return planted


@pytest.fixture(scope="module")
def names(module_auxtrace, tmp_path_factory):
    planted = Planted(module_auxtrace, tmp_path_factory.mktemp("names"), "names.cc", "x86_64",
                      "-O1")
    planted.data = planted.record("names")
    return planted


@pytest.fixture
def calls(auxtrace, script):
    """Runs `calls --json` on a modelled recording."""
    def run(recording, *words):
        script.load(recording)
        return json.loads(auxtrace("calls", "--json", *script.options, *words).stdout)
    return run


def extra(item):
    return item["cost"]["slow"] - item["cost"]["median"]


def tree(why):
    return [(row["depth"], row["function"] or row["expense"]) for row in why["callees"]]


@pytest.mark.parametrize("unit", [(), ("--instructions",)])
def test_the_costly_branch_is_found_after_a_cheap_one(slow, unit):
    found = slow.calls("handle", *unit)
    assert (found["count"], found["cut_count"], found["exact"]) == (100, 0, True)
    assert sum(row["count"] for row in found["histogram"]) == 100
    assert found["max"] == found["slowest"][0]["latency"] > 10 * found["median"]
    why = found["why"]
    assert (why["cause"], why["compared_whole"]) == ("path", True)
    [parting] = why["partings"]
    branch = parting["branch"]
    assert (branch["line"], branch["function"], branch["inlined"]) == (
        slow.line("the costly branch"), "handle", "check")
    assert branch["file"].endswith("slow.c") and not parting["loop"]
    assert parting["goes_to"]["slow"]["line"] == slow.line("the costly way")
    assert extra(parting) > 0.9 * (found["max"] - found["median"])
    # rebuild() ends in a tail call, so its second spin() takes its place.
    assert tree(why) == [(0, "handle"), (1, "rebuild"), (2, "spin"), (1, "spin")]
    if unit:
        assert why["first_parting"]["branch"]["line"] == slow.line("the cheap branch")


def test_the_text_quotes_the_branch(slow, auxtrace):
    text = auxtrace("calls", "handle", "-i", slow.data, "--instructions").stdout
    assert text.startswith("handle in slow: 100 calls, measured in instructions\n")
    assert f"from the branch at slow.c:{slow.line('the costly branch')} in check\n" in text
    assert "if (id == 71) /* the costly branch */" in " ".join(text.split())
    assert f"first part at slow.c:{slow.line('the cheap branch')} in handle, but" in text


def test_a_long_inner_loop_is_not_taken_for_the_outer(slow):
    [parting] = slow.calls("scan", "--instructions")["why"]["partings"]
    assert (parting["branch"]["line"], parting["loop"], parting["times"]) == (
        slow.line("the inner loop"), True, 1)
    assert parting["runs"] == {"slow": 2800, "median": 1800}


def test_a_branch_in_a_loop_is_not_taken_for_the_loop(slow):
    found = slow.calls("sift", "--instructions")
    [parting] = found["why"]["partings"]
    assert (parting["branch"]["line"], parting["loop"], parting["times"]) == (
        slow.line("the branch in the loop"), False, 200 // 7 + 2)
    assert extra(parting) == found["max"] - found["median"]


def test_a_wait_is_charged_only_to_a_branch_that_chose_it(slow, auxtrace):
    why = slow.calls("nap")["why"]
    assert why["first_parting"] and not why["partings"]
    assert why["cause"] in ("blocked", "syscall")
    text = auxtrace("calls", "nap_by_choice", "-i", slow.data).stdout
    assert f"from the branch at slow.c:{slow.line('the branch to the sleep')} in" in text
    assert " more off the CPU, blocked, at " in text


def test_each_turn_of_a_recursion_counts(slow):
    every, outer = (slow.calls("fibonacci", "--instructions", *more)
                    for more in ([], ["--outermost"]))
    assert (every["count"], every["nested"]) == (177, 176)
    assert (outer["count"], outer["nested"], outer["max"]) == (1, 0, every["max"])
    assert outer["why"] is None


def test_calls_that_jump_out_of_a_filter_are_not_joined(slow):
    data = slow.record("filtered", options=("--filter", f"filter forward @ {slow.program}"))
    found = slow.json("calls", "forward", "-i", data)
    assert (found["count"], found["cut_count"]) == (0, 5)
    assert all(part["lacks_end"] and part["instructions"] < 10 for part in found["cut"])


def test_a_call_lasts_through_its_tail_call(slow):
    found = slow.calls("forward", "--instructions")
    assert found["count"] == 5 and found["max"] > 3000
    assert tree(found["why"]) == [(0, "forward"), (1, "spin")]


def test_a_longjmp_ends_a_call(slow):
    found = slow.calls("fail", "--instructions")
    assert (found["count"], found["unwound"], found["cut_count"]) == (5, 1, 0)
    for why in found["why"], slow.calls("attempt", "--instructions")["why"]:
        assert why["partings"][0]["branch"]["line"] == slow.line("the branch that bails out")


def test_a_clone_is_the_function_unless_the_function_called_it(slow):
    assert slow.calls("split")["count"] == 2
    assert slow.calls("split.part.0")["count"] == 2
    assert [match["name"] for match in slow.calls("split")["matches"]] == ["split", "split.part.0"]


def test_why_chooses_the_call(slow):
    found = slow.calls("fibonacci", "--instructions", "--why", "7")
    assert len(found["slowest"]) == found["why"]["rank"] == 7
    assert found["why"]["slow"] == found["slowest"][6]
    assert slow.calls("handle", "--no-why", "--top", "2")["why"] is None


def test_a_function_that_never_ran_has_no_calls(slow):
    found = slow.calls("never")
    assert (found["count"], found["median"], found["histogram"]) == (0, None, [])


@pytest.mark.slow
def test_vast_calls_are_compared_as_far_as_fits(module_auxtrace, tmp_path):
    planted = Planted(module_auxtrace, tmp_path, "slow.c", "x86_64", "-O2")
    data = planted.record("vast", "vast")
    after, before = (planted.json("calls", name, "-i", data, "--instructions")["why"]
                     for name in ("vast_after", "vast_before"))
    assert (after["cause"], after["compared_whole"]) == ("path", False)
    assert after["partings"][0]["branch"]["line"] == planted.line("the branch before the vast loop")
    assert (before["cause"], before["compared_whole"], before["partings"]) == ("unknown", False, [])
    assert extra(before["callees"][1]) >= 500000 * 3


@pytest.mark.parametrize("name, count", [
    ("store::Cache::get", 3), ("Cache::get", 3), ("Cache::get(int)", 3), ("evict", 1),
    ("_ZN5store5Cache5evictEv", 1), ("Cache::operator()", 1), ("store::put", 3), ("put<char>", 2)])
def test_cxx_names(names, name, count):
    assert names.json("calls", name, "-i", names.data)["count"] == count


def test_an_ifunc_is_measured_from_its_stub(names):
    found = names.json("calls", "strlen", "-i", names.data, "--binary", "names")
    assert (found["count"], found["matches"][0]["name"]) == (2, "strlen@plt")
    assert found["matches"][0] in names.json("calls", "strlen", "-i", names.data)["matches"]


@pytest.mark.parametrize("words, message", [
    (["evcit"], 'no function is named "evcit"; did you mean store::Cache::evict'),
    (["store::Cash::get"], "did you mean store::Cache::get"),
    (["get"], 'several functions are named "get"; did you mean '
              'store::Cache::get or store::Disk::get?'),
    (["qqqqqqqq"], "it may have been inlined everywhere"),
    (["main", "--binary", "nmaes"], 'maps no binary "nmaes"; did you mean names?')])
def test_an_unknown_name_gets_the_nearest(names, auxtrace, words, message):
    result = auxtrace("calls", *words, "-i", names.data, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr


@pytest.mark.parametrize("words", [[], ["a", "b"], [""], ["a", "--top", "0"], ["a", "--why", "x"]])
def test_usage(auxtrace, words):
    assert auxtrace("calls", *words, check=False).returncode == 2


# A call of inner() that calls leaf(), and the way round outer()'s loop to the next.
BEFORE_LEAF, AFTER_LEAF = "cyc 10; tnt n", "; ".join(["cyc 10; tnt t"] * 4)
USUAL = f"{BEFORE_LEAF}; {AFTER_LEAF}"
FAULT = "fup leaf; tip.pgd -; cyc 9000; tip.pge leaf"


def same_paths(library, delay, switches=()):
    """Five calls of inner() by one path. `delay` holds up the third, at about 5100 ns."""
    recording = one_thread(library, "; ".join([
        "tip.pge outer", USUAL, USUAL, BEFORE_LEAF, delay, AFTER_LEAF, USUAL, USUAL,
        "fup inner; tip.pgd -"]), Recording(config=perfdata.TSC | perfdata.CYC))
    for time, misc in switches:
        recording.sideband(perfdata.Record.SWITCH, b"", time, TASK, 0, misc)
    return recording


OUT, PREEMPTED = perfdata.MISC_SWITCH_OUT, perfdata.MISC_SWITCH_OUT | 1 << 14


@pytest.mark.parametrize("delay, switches, cause, spent, words", [
    ("cyc 9000", [], "stall", {"running": 9000}, "in a stall shortly before work.c:40 in leaf"),
    (FAULT, [], "interrupt", {"interrupt": 9000}, "or an interrupt, at work.c:40 in leaf"),
    (FAULT, [(5500, PREEMPTED), (13500, 0)], "preempted", {"preempted": 8000, "interrupt": 1000},
     "off the CPU, preempted, at work.c:40 in leaf"),
    (FAULT, [(5500, OUT), (13500, 0)], "blocked", {"blocked": 8000, "interrupt": 1000},
     "off the CPU, blocked, at work.c:40 in leaf")],
    ids=["stall", "page fault", "preemption", "major fault"])
def test_where_the_paths_are_the_same_no_branch_is_blamed(auxtrace, script, calls, library, delay,
                                                          switches, cause, spent, words):
    found = calls(same_paths(library, delay, switches), "inner")
    why = found["why"]
    assert (found["count"], found["max"] - found["median"]) == (5, 9000)
    assert (why["cause"], why["partings"], why["first_parting"]) == (cause, [], None)
    assert why["slow"]["instructions"] == why["median"]["instructions"]
    assert {name: pair["slow"] - pair["median"] for name, pair in why["spent"].items()
            if pair["slow"] != pair["median"]} == spent
    assert tree(why)[:2] == [(0, "inner"), (1, "leaf")]
    text = auxtrace("calls", "inner", *script.options).stdout
    assert words in text and "The paths are the same, so no branch is to blame." in text


def test_a_traced_kernel(auxtrace, tmp_path):
    """The third request loops in its system call. A page fault holds up the fourth longer."""
    kernel = link_vmlinux(tmp_path / "vmlinux", {
        "entry": "1: nop; jz 1b; sysretq", "fault": "nop; iretq", "_etext": "hlt"})
    program = shared_library(tmp_path / "program", {
        "main": "1: call request; jmp 1b", "request": "syscall; nop; ret"})
    data = SystemData(config=perfdata.TSC)
    data.kernel_build_id(kernel.build_id())
    data.kernel_mmap("[kernel.kallsyms]_text", LINK_ADDRESS, PAGE, LINK_ADDRESS)
    launch(data, TASK)
    data.mmap(13, TASK, str(program.path), BASE + PAGE, PAGE, PAGE)
    packets = [
        "tip entry; tnt n; tip back; tsc 1100; tnt t",
        "tip entry; tnt n; tip back; tsc 1200; tnt t",
        "tip entry; tnt t; tsc 1700; tnt tn; tip back; tsc 1800; tnt t",
        "tip entry; tnt n; tip back; fup back; tip fault; tsc 2800; tip back; tsc 2900; tnt t",
        "tip entry; tnt n; tip back; tsc 3000; tnt t"]
    labels = program.labels(BASE) | kernel.labels(0)
    visit(data, 1000, TASK, labels["main"], "; ".join(packets),
          labels | {"back": labels["request"] + 2})
    options = ("-i", data.write(tmp_path / "perf.data"), "--vmlinux", kernel.path)

    def why(rank):
        return json.loads(auxtrace("calls", "request", "--json", "--why", rank,
                                   *options).stdout)["why"]

    faulted, looped = why(1), why(2)
    assert (faulted["cause"], faulted["partings"]) == ("kernel", [])
    assert tree(faulted) == [(0, "request"), (1, "fault")]
    [parting] = looped["partings"]
    assert (parting["branch"]["function"], parting["runs"]) == ("entry", {"slow": 3, "median": 1})


def test_a_branch_is_not_blamed_for_a_fault_on_its_way(calls, library):
    short = "cyc 10; tnt t; cyc 10; tnt t; cyc 10; tnt t"
    recording = one_thread(library, "; ".join([
        "tip.pge outer", short, short, BEFORE_LEAF, FAULT, AFTER_LEAF, short,
        "fup inner; tip.pgd -"]), Recording(config=perfdata.TSC | perfdata.CYC))
    why = calls(recording, "inner")["why"]
    assert (why["cause"], why["partings"]) == ("interrupt", [])
    assert why["first_parting"]["branch"]["line"] == 30
    assert [(wait["at"]["function"], extra(wait)) for wait in why["waits"]] == [("leaf", 9000)]


def test_calls_that_a_gap_cuts_are_listed_apart(calls, library):
    gap = f"cyc 9000; ovf; fup leaf; tnt t; tip inner+12; tip outer+6; tnt t; {BEFORE_LEAF}"
    found = calls(same_paths(library, gap), "inner")
    assert (found["count"], found["errors"]) == (5, 1)
    assert found["max"] < 100
    assert sorted((call["lacks_start"], call["lacks_end"]) for call in found["cut"]) == [
        (False, True), (False, True), (True, False)]


def true_lengths(workload, name):
    """In instructions, of the calls that return."""
    lengths = []
    for thread in workload.threads:
        stack = []
        steps = (step for turn in workload.turns if turn.task == thread.task for step in turn.steps)
        for count, step in enumerate(steps):
            if step.flags == "call":
                stack.append((step.to, count))
            elif step.flags == "return":
                callee, start = stack.pop()
                lengths += [count - start] * (callee == workload.library.labels[name])
    return sorted(lengths)


@pytest.mark.threaded
@pytest.mark.parametrize("seed", range(3))
def test_threads_that_change_cpus(auxtrace, script, calls, library, seed):
    workload = Workload(library, seed, cpus=3, turns=60, steps=1500)
    lengths = true_lengths(workload, "outer")
    found = calls(workload.record(rounds=5), "outer", "--instructions")
    assert [found[name] for name in ("count", "total", "min", "median", "p90", "p99", "max")] == [
        len(lengths), sum(lengths), lengths[0],
        *(lengths[ceil(len(lengths) * percent / 100) - 1] for percent in (50, 90, 99, 100))]
    assert found["threads"] == 3

    words = ("calls", "outer", "--json", "--symfs", library.sysroot)
    timed = auxtrace(*words, *script.options[:2], "-j1").stdout
    assert timed == auxtrace(*words, *script.options[:2], "-j4").stdout
    assert timed == auxtrace(*words, "-i", "-", input=workload.record(rounds=5).pipe()).stdout
    why = json.loads(timed)["why"]
    assert why["cause"] == "blocked"
    for side in "slow", "median":
        assert sum(pair[side] for pair in why["spent"].values()) == why[side]["latency"]


@pytest.mark.slow
def test_with_no_clock_a_call_is_found_again_by_counting(auxtrace, model):
    words = ("calls", "PyObject_GetAttr", "--json", "--why", "2", *model("python-bare"))
    found = json.loads(auxtrace(*words).stdout)
    why = found["why"]
    assert (found["unit"], why["slow"]["start_ns"], why["cause"]) == ("instructions", None, "path")
    assert why["callees"][0]["cost"] == {"slow": found["slowest"][1]["latency"],
                                         "median": found["median"]}


def test_names_stay_text(auxtrace, script, calls, library, tmp_path):
    renamed = tmp_path / "root/lib/work.so"
    renamed.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--redefine-sym", b"leaf=" + HOSTILE, library.binary.path, renamed],
                   check=True)
    recording = same_paths(library, FAULT)
    recording.comm(3000, Task(100, 100), HOSTILE)
    found = calls(recording, "inner", "--symfs", tmp_path / "root")
    as_text = HOSTILE.decode(errors="backslashreplace")
    assert found["slowest"][0]["comm"] == found["why"]["callees"][1]["function"] == as_text
    for command in ["calls", "inner"], ["last"], ["last", "--branches"], ["last", "--lines"]:
        words = (*command, *script.options, "--symfs", tmp_path / "root")
        text = auxtrace(*words).stdout
        assert "\x1b" not in text and text.count("\\x1b[2J\\x0a\\xff<b>") >= 2
        assert "\x1b" not in auxtrace(*words, "--json").stdout


@pytest.mark.parametrize("command", [["calls", "inner"], ["last"]])
def test_nothing_decoded_is_a_failure(auxtrace, script, library, command):
    script.load(one_thread(library, "tip.pge 0x1000; tnt t"))
    result = auxtrace(*command, *script.options, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "no instruction was decoded" in result.stderr and "missing code" in result.stderr
