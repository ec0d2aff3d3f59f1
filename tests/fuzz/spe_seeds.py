"""SPE records with every kind of packet, and BTS records of every kind of branch."""

from collections.abc import Iterator
from pathlib import Path

from support.binary import assemble
from support.fuzz import fields
from support.other_formats import (AMPERE_ONE, KERNEL_RETURN, NEOVERSE_N1, BtsRecording,
                                   SpeRecording, bts, spe)
from support.workload import TASK, Recording

ADDRESS = 0x401000
CODE = """top: nop
          test: jz next
          calls: call leaf
          next: nop
          trap: syscall
          back: jmp top
          leaf: nop
          leaves: ret"""
OPERATIONS = ["load; events l1d l1d-refill tlb; total 9; va 0x5000; pa 0x7000; source 8",
              "store 2; events llc llc-miss remote tlb-walk; issue 3; va 0x6000; align 8",
              f"branch 1; events mispredicted; target {ADDRESS}; previous 4; context {TASK.tid} 2",
              "other 8; events retired; counter 30 2; address 17 1; pad 5"]


def head(recording: Recording, code: bytes, size: int) -> bytes:
    """Up to the end of its one AUXTRACE record."""
    recording.comm(1, TASK, "work")
    recording.mmap(2, TASK, "/code.bin", ADDRESS, len(code))
    recording.itrace_start(3, TASK)
    if size:
        recording.announce(4, TASK, 0, 0, size)
    recording.buffer(5, 0, 0, b"", -1 if recording.cpus else TASK.tid)
    return recording.pipe()


def seeds(folder: Path, build: Path) -> Iterator[bytes]:
    binary = assemble(folder / "code", {ADDRESS: CODE})
    code, at = binary.segments()[0].code, binary.labels()
    turn = [(at["calls"], at["leaf"]), (at["leaves"], at["next"]), (KERNEL_RETURN, at["back"]),
            (at["back"], at["top"]), (at["test"], at["next"]), (at["trap"], KERNEL_RETURN),
            (KERNEL_RETURN, at["back"]), (0, 0), (at["back"], at["top"])]
    for job in "", "dump", "be", "i1ig4l4":
        for kernel in False, True:
            trace = bts(turn * 3)
            recording = BtsRecording(kernel=kernel, snapshots=kernel)
            yield fields(job, code, head(recording, code, len(trace)), trace)

    trace = spe("".join(f"pc {ADDRESS + i}; {operation}; {f'ts {5000 + i}' if i % 3 else 'end'};"
                        for i, operation in enumerate(OPERATIONS * 5)))
    for job in "", "dump", "fmtbaMe", "i2i":
        yield fields(job, code, head(SpeRecording(), code, len(trace)), trace)
        yield fields(job, code, head(SpeRecording(per_thread=True, timed=False), code, 0), trace)
        mixed = SpeRecording(version=2, cores=[AMPERE_ONE, NEOVERSE_N1])
        yield fields(job, code, head(mixed, code, len(trace)), trace)
