"""Each form of event and of filter, with the names that event.c makes up."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

from support.fuzz import fields

PER_THREAD, ALL_CPUS, SNAPSHOT, AUX_SAMPLE, SMALL_RING = (1 << bit for bit in range(5))
EVENTS = [
    (0, ""),
    (0, "intel_pt/cyc,mtc_period=6,psb_period=0x2,name=trace/u"),
    (0, "intel_pt/noretcomp,cyc,cyc_thresh=3,mtc=0,ptw/u"),
    (SNAPSHOT | SMALL_RING, "intel_pt//ku"),
    (AUX_SAMPLE, "{intel_pt//,branch-misses/period=100/}:uD"),
    (0, "intel_pt/aux-action=start-paused/,{sched:sched_switch/aux-action=resume/,cs}:e"),
    (0, "intel_pt//,cpu/loads,aux-output/ppp,faults/aux-sample-size=8192,aux-action=pause/"),
    (PER_THREAD, "intel_bts//u"),
    (0, "cs_etm/@tmc_etr0,retstack,contextid2=0/u"),
    (0, "cs_etm/retstack,sync_period=8,ts_period=0/u"),
    (ALL_CPUS, "arm_spe/pa_enable,min_latency=50,event_filter=0xff,inv_event_filter/"),
    (0, "cpu/event=0xfc4,umask=1,config1=2,config2=3,freq=99/GHI,cpu/open/"),
    (0, "mem:0x1000/8:w/period=2/,mem:4096:x:u,cpu-clock:h"),
]
FILTERS = [
    "filter main", "filter main / f, tracestop twice #2", "start old stop twice #g",
    "filter 0x40/0x20@program", "filter * @ ./program", "filter schedule/last", "stop 0x1000/010",
    "filter main@link", "filter picks", "filter twice",
]


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    for options, events in EVENTS:
        yield fields(bytes([options]), events)
    for text, events in zip(FILTERS, cycle(["", "cs_etm//u"])):
        yield fields(b"\0", events, text)
    yield fields(b"\0", "", "", "twice #1 @ program")
