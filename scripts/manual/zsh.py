"""Completion for zsh."""

import re
from collections.abc import Iterator
from shlex import quote

from helptext import Help, Manual, Option

OPERANDS: dict[str, list[str]] = {
    "": [],
    "COMMAND": ["(-)1:command: _command_names -e", "(-)*::arguments: _normal"],
    "FUNCTION": [": :_guard ^-\\* function"],
}
DRIVER = """
if ((CURRENT == 2)) && [[ $PREFIX == -* ]]; then
    compadd -- --help --version
    return
elif ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
    _describe command subcommands
    return
fi

shift words
((CURRENT--))
case $words[1] in"""


def escape(text: str) -> str:
    return re.sub(r"[][:\\]", r"\\\g<0>", text)


def action(option: Option) -> str:
    if option.choices:
        return f"({' '.join(option.choices)})"
    return "_files -/" if option.takes_folder else "_files" if option.takes_file else " "


def specifications(command: Help) -> Iterator[str]:
    """As _arguments takes them. Any option may be repeated."""
    for option in command.options:
        short, long, argument = "", "", ""
        if option.argument:
            short, long, colons = ("-", "=-", "::") if option.optional else ("+", "=", ":")
            argument = f"{colons}{escape(option.argument)}:{action(option)}"
        if option.letter:
            yield f"*-{option.letter}{short}[{escape(option.text)}]{argument}"
        yield f"*--{option.name}{long}[{escape(option.text)}]{argument}"
    yield from OPERANDS.get(command.operand, ["*:file:_files"])


def zsh_completion(manual: Manual) -> Iterator[str]:
    yield "#compdef auxtrace"
    yield f"# Completion of {manual.version} for zsh. Generated from its --help.\n"
    yield "local -a subcommands=("
    yield from ("    " + quote(f"{command.name}:{command.summary}") for command in manual.commands)
    yield ")"
    yield DRIVER
    for command in manual.commands:
        yield f"{command.name})"
        yield " \\\n        ".join(["    _arguments -s -S :", *map(quote, specifications(command))])
        yield "    ;;"
    yield "esac"
