"""What the program's --help says, as data."""

import os
import re
import subprocess
from dataclasses import dataclass, field

# With so wide a margin argp wraps nothing, and an option or a paragraph is one line.
ENVIRONMENT = {**os.environ, "ARGP_HELP_FMT": "rmargin=10000", "LC_ALL": "C"}
OPTION = re.compile(r"(?:  -(?P<letter>\w), | {6})--(?P<name>[\w-]+)"
                    r"(?:=(?P<required>\S+)|\[=(?P<optional>\S+)\])?\s+(?P<text>.+)")
ROW = re.compile(r"  ([a-z][\w-]*)  +(\S.*)")
ALTERNATIVES = re.compile(r": ((?:\w+, )*\w+,? or \w+)")
ARGP_NOTICE = "Mandatory or optional arguments"


@dataclass
class Option:
    letter: str | None
    name: str
    argument: str
    optional: bool
    text: str
    choices: list[str] = field(default_factory=list)

    @property
    def takes_folder(self) -> bool:
        return self.argument == "DIR"

    @property
    def takes_file(self) -> bool:
        return self.argument.startswith("FILE")


@dataclass
class Group:
    title: str
    options: list[Option]


@dataclass
class Help:
    name: str
    summary: str
    usages: list[str]
    description: list[str]
    groups: list[Group] = field(default_factory=list)
    # Paragraphs, each a list of lines.
    notes: list[list[str]] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    @property
    def options(self) -> list[Option]:
        return [option for group in self.groups for option in group.options]

    @property
    def operand(self) -> str:
        """The usage's name for the first word that is no option, or ""."""
        names = re.findall(r"[A-Z]{2,}", self.usages[0].replace("[OPTION...]", ""))
        return str(names[0]) if names else ""


@dataclass
class Manual:
    version: str
    overview: Help
    commands: list[Help]


def parse_group(lines: list[str]) -> Group:
    """argp puts the text of a long option on a line of its own."""
    lines = re.sub(r"\n {20,}", " ", "\n".join(lines)).splitlines()
    title = "" if OPTION.match(lines[0]) else lines.pop(0).strip(" :")
    options = []
    for line in lines:
        if not (match := OPTION.fullmatch(line)):
            raise ValueError(f"the help has a line that is no option: {line!r}")
        argument = match["required"] or match["optional"] or ""
        options.append(Option(match["letter"], match["name"], argument, bool(match["optional"]),
                              match["text"]))
    return Group(title, options)


def choices_of(option: Option, notes: list[list[str]]) -> list[str]:
    """From "--a=x|y", from "Text: x, y or z", or for "--a=KIND" from a table named "Kinds:"."""
    if "|" in option.argument:
        return option.argument.split("|")
    if option.argument and (match := ALTERNATIVES.search(option.text)):
        return re.split(r",? or |, ", match[1])
    return [row[1] for title, *rows in notes if title == f"{option.argument.title()}s:"
            for row in map(ROW.fullmatch, rows) if row]


def parse(name: str, summary: str, text: str) -> Help:
    head, *paragraphs = (part.splitlines() for part in re.split(r"\n\n+", text.strip()))
    usages = [match[1] for line in head if (match := re.match(r"(?:Usage|  or): +(.*)", line))]
    result = Help(name, summary, usages, head[len(usages):])
    for lines in paragraphs:
        if lines[0].startswith(" ") and any(map(OPTION.match, lines)):
            result.groups.append(parse_group(lines))
        elif match := re.match(r"Examples?: *(.*)", lines[0]):
            result.examples += filter(None, [match[1], *lines[1:]])
        elif not lines[0].startswith(ARGP_NOTICE):
            result.notes.append(lines)
    for option in result.options:
        option.choices = choices_of(option, result.notes)
    return result


def read_manual(program: list[str]) -> Manual:
    def ask(*words: str) -> str:
        return subprocess.check_output([*program, *words], env=ENVIRONMENT, encoding="utf-8")

    overview = parse("", "", ask("--help"))
    overview.summary = " ".join(overview.description).rstrip(".")
    tables = [lines for lines in overview.notes if any(map(ROW.fullmatch, lines))]
    overview.notes = [lines for lines in overview.notes if lines not in tables]
    commands = [parse(row[1], row[2], ask(row[1], "--help"))
                for lines in tables for row in map(ROW.fullmatch, lines) if row]
    if not commands:
        raise ValueError("the help lists no command")
    return Manual(ask("--version").strip(), overview, commands)
