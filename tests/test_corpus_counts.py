"""The modelled PT traces give their known counts, and the same bytes for any number of workers."""

import hashlib
import json

import pytest

TRACES = ["ls", "mix", "python-bare", "xz", "python", "cc1"]
COUNTS = ["instructions", "taken_branches", "calls"]
threaded, slow = pytest.mark.threaded, pytest.mark.slow


def test_every_trace_is_listed(corpus):
    assert sorted(TRACES) == sorted(path.stem for path in corpus.glob("pt-model/*.data"))


def by_thread(threads):
    return sorted([thread[key] for key in ["pid", "comm", *COUNTS]] for thread in threads)


# The sanitizers get one run of each trace, and TSan only of that with several queues and programs.
@pytest.mark.parametrize("trace, jobs", [
    pytest.param(trace, jobs, marks=[slow] if jobs != 7 else [threaded] if trace == "mix" else [])
    for trace in TRACES for jobs in (1, 2, 7)
])
def test_stats_gives_the_known_counts(auxtrace, corpus, model, trace, jobs):
    truth = json.loads((corpus / f"pt-model/{trace}.data.json").read_text())
    result = auxtrace("stats", *model(trace), f"-j{jobs}", "--json", "--strict")
    stats = json.loads(result.stdout)

    assert (stats["errors"], stats["gaps"], result.stderr) == (0, [], "")
    assert by_thread(stats["threads"]) == by_thread(truth)
    assert all(thread["tid"] == thread["pid"] for thread in stats["threads"])
    for count in COUNTS:
        assert stats[count] == sum(thread[count] for thread in truth)


def test_the_table_of_stats_has_a_row_for_each_thread(auxtrace, corpus, model):
    table = auxtrace("stats", *model("mix")).stdout.replace(",", "").replace("/", " ")
    rows = [set(line.split()) for line in table.splitlines()]
    for thread in json.loads((corpus / "pt-model/mix.data.json").read_text()):
        assert any(row >= set(map(str, thread.values())) for row in rows), table


@pytest.mark.parametrize("trace, command", [
    pytest.param("mix", "stats", marks=slow),
    pytest.param("mix", "stats --json", marks=slow),
    pytest.param("ls", "script --itrace=be --ns", marks=threaded),
    pytest.param("ls", "script --itrace=i7icre --ns", marks=threaded),
    pytest.param("ls", "script --itrace=i10us --ns", marks=threaded),
    pytest.param("mix", "script --itrace=i1000i --ns", marks=slow),
    pytest.param("mix", "script --itrace=i10us --ns", marks=slow),
    pytest.param("python-bare", "script --itrace=i1000i -F tid,period,ip", marks=slow),
    pytest.param("mix", "script --itrace=be --ns -F tid,cpu,time,flags,ip,addr", marks=slow),
])
def test_output_does_not_depend_on_the_workers(auxtrace, model, trace, command):
    digests = {}
    for jobs in (1, 2, 7):
        with auxtrace.stream(*command.split(), *model(trace), f"-j{jobs}") as output:
            assert output.peek(1), "there is no output"
            digests[jobs] = hashlib.file_digest(output, "sha256").hexdigest()
    assert digests[1] == digests[2] == digests[7]
