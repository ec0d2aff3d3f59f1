"""Each kind of option, alone and on a short trace with calls, cycles and a sample."""

from collections.abc import Iterator
from pathlib import Path

from support.binary import assemble
from support.fuzz import fields
from support.kernel import SystemData
from support.perfdata import CYC, MISC_USER, TSC, Task
from support.visits import launch, visit

MAIN, ADDRESS = Task(7, 7), 0x401000
SOURCE = "again: call leaf; jnz again; call rax; syscall; leaf: nop; ret"
OPTIONS = [
    ("i1ibe-o+l", "+flags,-dso,+insn,+insnlen,+disasm", "", "", ""),
    ("i10nsg16l8", "hw:ip,sym,symoff,brstack,brstacksym,brstackoff", "0.000001,0.5", "7", ""),
    ("cr s1", "comm,pid,tid,cpu,time,callindent,addr", ",.000002 0.000003,", "1,4-7", "a,main"),
    ("y3t,A,bxwpoI", "+ipc,+synth,+period,+event", "50%/1,50%/2", "", ""),
    ("G4L4i1us", "+brstackinsn,+brstackinsnlen,+brstackdisasm", "0%-60%", "", ""),
    ("qqi1msZT", "sw:+dsoff,+srcline,+machine_pid,+vcpu", "", "", ""),
    ("fmtaMqb", "synth:weight,data_src,phys_addr,trace", "", "", ""),
]


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    program = assemble(folder / "program", {ADDRESS: SOURCE})
    code = program.segments()[0].code
    data = SystemData(config=TSC | CYC)
    launch(data, MAIN)
    data.mmap(20, MAIN, "/code", ADDRESS, len(code))
    for time in 1000, 3000:
        visit(data, time, MAIN, ADDRESS, "cyc 9; tnt tttn; cyc 5; tip leaf; tnt t",
              program.labels())
        data.sample(time + 100, MAIN, ADDRESS, MISC_USER)
    recording = data.write(folder / "perf.data").read_bytes()
    for options in OPTIONS:
        yield fields(*options)
        yield fields(*options, recording, code)
