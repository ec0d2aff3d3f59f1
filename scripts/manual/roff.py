"""Man pages."""

import textwrap
from collections.abc import Iterator
from itertools import groupby

from helptext import Help, Manual, Option

# Left alone, these would print as typographers' signs, which no shell takes.
ESCAPES = str.maketrans(
    {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha", '"': r"\(dq"})


def escape(text: str) -> str:
    plain = "".join(c if c.isascii() else rf"\[u{ord(c):04X}]" for c in text.translate(ESCAPES))
    return r"\&" + plain if plain.startswith(".") else plain


def title_of(page: Help) -> str:
    return f"auxtrace-{page.name}" if page.name else "auxtrace"


def verbatim(lines: list[str]) -> list[str]:
    return [".EX", *map(escape, textwrap.dedent("\n".join(lines)).splitlines()), ".EE"]


def paragraph(lines: list[str]) -> Iterator[str]:
    for indented, run in groupby(lines, lambda line: line.startswith(" ")):
        yield ".PP"
        yield from verbatim(list(run)) if indented else map(escape, run)


def option_entry(option: Option) -> list[str]:
    names = rf"\fB\-{option.letter}\fR, " if option.letter else ""
    names += rf"\fB\-\-{escape(option.name)}\fR"
    if option.argument:
        argument = rf"=\fI{escape(option.argument)}\fR"
        names += f"[{argument}]" if option.optional else argument
    return [".TP", names, escape(option.text)]


def command_list(manual: Manual) -> Iterator[str]:
    yield ".SH COMMANDS"
    for command in manual.commands:
        yield from (".TP", f".BR {escape(title_of(command))} (1)", escape(command.summary))


def man_page(manual: Manual, page: Help) -> Iterator[str]:
    title = escape(title_of(page))
    yield f'.TH {escape(title_of(page).upper())} 1 "" "{manual.version}" "auxtrace manual"'
    yield from (".nh", ".ad l", ".SH NAME", rf"{title} \- {escape(page.summary)}")
    yield from (".SH SYNOPSIS", ".nf", *map(escape, page.usages), ".fi")
    yield from (".SH DESCRIPTION", *map(escape, page.description))
    if page is manual.overview:
        yield from command_list(manual)
    if page.groups:
        yield ".SH OPTIONS"
    # Those with no title go first, or they would seem to belong to the group before them.
    for group in sorted(page.groups, key=lambda group: bool(group.title)):
        if group.title:
            yield f".SS {escape(group.title)}"
        for option in group.options:
            yield from option_entry(option)
    if page.notes:
        yield ".SH NOTES"
    for lines in page.notes:
        yield from paragraph(lines)
    if page.examples:
        yield from (".SH EXAMPLES", *verbatim(page.examples))
    yield from (".SH SEE ALSO", f".BR {'perf' if page is manual.overview else 'auxtrace'} (1)")
