"""Puts the figures of a run into the text of docs/performance.md."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

from measure import Failure, Runner
from rows import Figure

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def table_lines(figures: Sequence[Figure]) -> Iterator[str]:
    yield "| What | Trace | Measured | Figure | Target |"
    yield "|---|---|---|--:|---|"
    subject = ""
    for figure in figures:
        cells = (figure.subject * (figure.subject != subject), figure.trace, figure.basis,
                 f"**{figure.amount}**", figure.target + ": **missed**" * (figure.met is False))
        yield f"| {' | '.join(cells)} |"
        subject = figure.subject


def describe_run(machine: str, runner: Runner) -> str:
    spreads = [(max(times) - min(times)) / median(times) for times in runner.times.values()
               if len(times) > 1]
    return f"The figures come from one run on: **{machine}**." + (
        f" A command's {runner.repeats} times spread by\n{median(spreads):.0%} of their median "
        f"as a rule, and by {max(spreads):.0%} at worst." if spreads else "")


def fill(tables: Mapping[str, Sequence[Figure]], machine: str, runner: Runner) -> str:
    """A table goes between `<!-- bench: NAME -->` and `<!-- end -->`. The others stay."""
    blocks = {name: "\n".join(table_lines(figures)) for name, figures in tables.items()}
    blocks["machine"] = describe_run(machine, runner)
    text = PAGE.read_text()
    for name, block in blocks.items():
        place = re.search(rf"<!-- bench: {name} -->\n(.*?)<!-- end -->", text, re.DOTALL)
        if not place:
            raise Failure(f"{PAGE} has no place for the table '{name}'")
        text = f"{text[:place.start(1)]}\n{block}\n\n{text[place.end(1):]}"
    return text
