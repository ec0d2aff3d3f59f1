"""Usage: abi.py check|renew LIBRARY INCLUDE BASELINE

Checks that a program built for the ABI in the folder BASELINE runs with LIBRARY, whose public
headers are under INCLUDE. Functions, enumerators, and fields at the end of a structure that starts
with `size` may be added. `renew` makes LIBRARY the baseline.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

# Nothing of the machine, and nothing that moves when only the implementation does.
ABIDW = ["abidw", "--exported-interfaces-only", "--drop-undefined-syms", "--no-architecture",
         "--no-corpus-path", "--no-comp-dir-path", "--no-elf-needed", "--no-show-locs",
         "--no-parameter-names", "--type-id-style", "hash"]
ABIDIFF = ["abidiff", "--no-default-suppression", "--no-added-syms"]


def names(pattern: str, headers: list[Path]) -> list[str]:
    return [name for header in headers for name in re.findall(pattern, header.read_text(), re.M)]


def keep_public(corpus: Element, structures: list[str]) -> None:
    """abidw's --headers-dir goes by base names, and so takes src/api/trace.h for public."""
    for each in list(corpus.iter("class-decl")):
        if each.get("name") not in structures:
            del each[:]
            each.attrib.pop("size-in-bits", None)
            each.set("is-declaration-only", "yes")
    while True:
        used = {each.get("type-id") for each in corpus.iter()}
        unused = [(unit, each) for unit in corpus.iter("abi-instr") for each in unit
                  if "elf-symbol-id" not in each.attrib and each.get("id", "") not in used]
        if not unused:
            return
        for unit, each in unused:
            unit.remove(each)


def dump(library: Path, headers: list[Path]) -> Element:
    corpus = ElementTree.fromstring(subprocess.check_output([*ABIDW, library]))
    described = {each.get("elf-symbol-id", "").split("@")[0] for each in corpus.iter()}
    for symbol in corpus.iter("elf-symbol"):
        if symbol.get("name") not in described:
            sys.exit(f"{library} has no debug information for {symbol.get('name')}")
    for unit in corpus.iter("abi-instr"):
        unit.set("path", Path(unit.attrib["path"]).name)
    keep_public(corpus, names(r"^struct (\w+) \{", headers))
    return corpus


def enumerations(include: Path, headers: list[Path], work: Path) -> Path:
    """A library with a variable of each enumeration, since most are in no function's type."""
    source = [f'#include "{header.resolve()}"' for header in headers]
    source += [f"enum {name} an_{name};" for name in names(r"^enum (\w+) \{", headers)]
    (work / "enums.c").write_text("\n".join(source))
    subprocess.check_call(["cc", "-g", "-shared", "-fPIC", "-I", include, work / "enums.c",
                           "-o", work / "enums.so"])
    return work / "enums.so"


def drop_new_fields(corpus: Element, baseline: Element) -> None:
    """abidiff can be told to allow them, but only by overlooking the structure that has them."""
    sizes = {each.get("name"): each.get("size-in-bits") for each in baseline.iter("class-decl")
             if each.find("data-member[1]/var-decl[@name='size']") is not None}
    for structure in corpus.iter("class-decl"):
        size = sizes.get(structure.get("name"))
        for field in structure.findall("data-member"):
            if size and int(field.attrib["layout-offset-in-bits"]) >= int(size):
                structure.remove(field)
                structure.set("size-in-bits", size)


def save(corpus: Element, path: Path) -> None:
    """abidiff knows the format by its first bytes, quotes included."""
    ElementTree.indent(corpus)
    path.write_text(ElementTree.tostring(corpus, "unicode").replace('"', "'") + "\n")


def main(action: str, library: Path, include: Path, baseline: Path, work: Path) -> str | None:
    headers = sorted(include.rglob("*.h"))
    broken = False
    for name, file in ("library", library), ("enums", enumerations(include, headers, work)):
        corpus, old, new = dump(file, headers), baseline / f"{name}.xml", work / f"{name}.xml"
        if action == "renew":
            save(corpus, old)
            continue
        drop_new_fields(corpus, ElementTree.parse(old).getroot())
        save(corpus, new)
        broken |= subprocess.call([*ABIDIFF, old, new]) != 0
    return f"{library} breaks the ABI in {baseline}" if broken else None


if __name__ == "__main__":
    if len(sys.argv) != 5 or sys.argv[1] not in ("check", "renew"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        library, include, baseline = map(Path, sys.argv[2:])
        sys.exit(main(sys.argv[1], library, include, baseline, Path(folder)))
