"""Contexts name the thread of an ETM trace, and so the code that it runs."""

import json

import pytest

from support.coresight import BASE, CODE, CONTEXT_IDS, TURN, UNFRAMED, CoreSightData, cpu_block
from support.etm_packets import encode
from support.perfdata import Task

MAIN, OTHER = Task(100, 100), Task(200, 200)
# TRCCONFIGR.VMID and VMIDOPT, as a kernel at EL2 sets them.
CONTEXT_IDS_OF_EL2 = 1 << 7 | 1 << 15


@pytest.fixture
def turns(auxtrace, tmp_path):
    """How often each thread went round the loop, and the gaps. CPU 0 starts with MAIN."""
    code = tmp_path / "code.bin"
    code.write_bytes(CODE)

    def count(configr, packets):
        data = CoreSightData([cpu_block(0, configr=configr, ete=True)])
        for task in MAIN, OTHER:
            data.comm(1, task, f"task{task.tid}")
            data.mmap(2, task, code, BASE, len(CODE))
        data.itrace_start(3, MAIN, 0)
        data.spans(MAIN, 0, (10, encode(packets + "\nignore 100", {"a": BASE}), UNFRAMED))
        stats = json.loads(auxtrace("stats", "--json", "-i",
                                    data.write(tmp_path / "perf.data")).stdout)
        return ({row["tid"]: row["instructions"] / TURN for row in stats["threads"]
                 if row["instructions"]}, [gap["cause"] for gap in stats["gaps"]])
    return count


@pytest.mark.parametrize("switch", ["context {}=200", "place a {}=200", "on; place a {}=200",
                                    "on; address a; context {}=200", "sync; place a {}=200"])
@pytest.mark.parametrize("configr, field", [(CONTEXT_IDS, "id"), (CONTEXT_IDS_OF_EL2, "vmid")])
def test_switch(turns, configr, field, switch):
    packets = f"start a {field}=100; atoms EEE; {switch.format(field)}; atoms EEEEE"
    assert turns(configr, packets) == ({100: 3, 200: 5}, [])


def test_an_id_that_a_context_leaves_out_stays(turns):
    packets = "start a id=200; atoms E; context el=1; atoms E; on; place a; atoms E"
    assert turns(CONTEXT_IDS, packets) == ({200: 3}, [])


def test_an_id_of_no_thread_leaves_it_to_the_records(turns):
    assert turns(CONTEXT_IDS, "start a id=7; atoms EE") == ({100: 2}, [])


def test_a_guest_is_not_decoded_against_the_code_of_its_host(turns):
    packets = "start a vmid=100; atoms E; on; place a el=1; atoms EE; on; place a el=2; atoms E"
    assert turns(CONTEXT_IDS_OF_EL2, packets) == ({100: 2}, ["missing code"])
