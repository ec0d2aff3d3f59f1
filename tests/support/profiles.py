"""Reads what `report`, and `export` as folded stacks or pprof, write."""

import gzip
import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from .flow import Runner

SCHEMA = Path(__file__).resolve().parents[2] / "src/export/schema/pprof.proto"
Message = dict[str, list[Any]]


class Sample(NamedTuple):
    stack: tuple[tuple[str, str], ...]  # Function and binary, outermost first.
    values: dict[str, int]
    labels: dict[str, str | int]


def report(auxtrace: Runner, *options: str | Path) -> Any:
    return json.loads(auxtrace("report", "--json", *options).stdout)


def folded(auxtrace: Runner, *options: str | Path) -> Counter[tuple[str, ...]]:
    stacks: Counter[tuple[str, ...]] = Counter()
    for line in auxtrace("export", "--format", "folded", "-o", "-", *options).stdout.splitlines():
        stack, count = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(count)
    return stacks


def _parse(text: str) -> Message:
    """protoc's text form. A field that it does not know has a number for a name, and fails here."""
    open_messages: list[Message] = [defaultdict(list)]
    for line in map(str.strip, text.splitlines()):
        name, _, value = line.partition(" ")
        assert not name[0].isdigit(), line
        if value == "{":
            open_messages.append(defaultdict(list))
            open_messages[-2][name].append(open_messages[-1])
        elif name == "}":
            open_messages.pop()
        elif value.startswith('"'):
            string = value[1:-1].encode().decode("unicode_escape").encode("latin-1").decode()
            open_messages[-1][name[:-1]].append(string)
        else:
            open_messages[-1][name[:-1]].append(value == "true" or int(value))
    return open_messages[0]


def pprof(auxtrace: Runner, path: Path, *options: str | Path) -> list[Sample]:
    auxtrace("export", "--format", "pprof", "-o", path, *options)
    profile = _parse(subprocess.run(
        ["protoc", "--decode=aux.pprof.Profile", f"-I{SCHEMA.parent}", SCHEMA], check=True,
        input=gzip.decompress(path.read_bytes()), stdout=subprocess.PIPE).stdout.decode())
    strings = profile["string_table"]
    assert strings[0] == ""
    names = {each["id"][0]: strings[each["name"][0]] for each in profile["function"]}
    files = {each["id"][0]: strings[each["filename"][0]] for each in profile["mapping"]}
    frames = {each["id"][0]: (names[each["line"][0]["function_id"][0]],
                              files[each["mapping_id"][0]]) for each in profile["location"]}
    types = [strings[each["type"][0]] for each in profile["sample_type"]]
    return [Sample(tuple(frames[number] for number in reversed(sample["location_id"])),
                   dict(zip(types, sample["value"], strict=True)),
                   {strings[label["key"][0]]:
                    strings[label["str"][0]] if label["str"] else label["num"][0]
                    for label in sample["label"]})
            for sample in profile["sample"]]
