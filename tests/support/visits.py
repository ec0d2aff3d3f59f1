"""Traces in which a thread runs one function at a time, and what decoders make of them."""

from collections.abc import Mapping
from pathlib import Path

from .flow import Runner, script_lines
from .packets import encode
from .perfdata import PerfData, Task

FIELDS = "comm,pid,tid,flags,ip,addr,sym,symoff,dso"


def launch(data: PerfData, task: Task, name: str = "main") -> None:
    data.switch(10, 0, None, task)
    data.itrace_start(11, task)
    data.comm(12, task, name, is_exec=True)


def visit(data: PerfData, time: int, task: Task, address: int, packets: str = "",
          labels: Mapping[str, int] | None = None, *, tsc: int | None = None) -> None:
    """Tracing starts at `address`, and stops at the first branch that `packets` do not resolve."""
    tsc = tsc or time
    text = f"psb; tsc {tsc}; psbend; mode.exec 64; tip.pge {address}; {packets}; tip.pgd -"
    data.trace(time + 50, task, encode(text, labels or {}), reference=tsc + 50)


def branches(decoder: Runner, *options: str | Path, fields: str = FIELDS) -> list[str]:
    return script_lines(decoder("script", *options, "--itrace=be", "-F", fields).stdout)


def ends(lines: list[str]) -> list[str]:
    """Where each visit ended, as "symbol+offset", or its error."""
    return [line if line.startswith("error") else line.partition(" (")[0].split()[-1]
            for line in lines if " tr end " in line or line.startswith("error")]
