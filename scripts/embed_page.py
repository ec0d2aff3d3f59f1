"""Usage: embed_page.py PAGE. Prints C that holds the page, with the files that it links to."""

import re
import sys
from pathlib import Path


def inlined(page: Path) -> str:
    def element(link: re.Match[str]) -> str:
        tag = "style" if link[1] else "script"
        return f"<{tag}>\n{(page.parent / (link[1] or link[2])).read_text('utf-8')}</{tag}>"

    links = r'<link rel="stylesheet" href="(.+?)">|<script src="(.+?)"></script>'
    return re.sub(links, element, page.read_text("utf-8"))


def definition(name: str, text: str) -> str:
    lines = ("".join(f"\\{byte:03o}" for byte in line) for line in text.encode().splitlines(True))
    return f"const char {name}[] =\n" + "\n".join(f'"{line}"' for line in lines) + ";"


def main() -> None:
    before, after = re.split(r"(?<=>)DATA(?=<)", inlined(Path(sys.argv[1])))
    print('#include "export/page/page.h"')
    print(definition("aux_page_before_data", before))
    print(definition("aux_page_after_data", after))


if __name__ == "__main__":
    main()
