"""The manual holds together: its links lead somewhere, and the README lists its pages."""

import re

from conftest import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """The file and the anchor of each link that stays in the project."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them of the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def test_every_link_leads_somewhere():
    found = [(page.name, *link) for page in [README, *PAGES] for link in links(page)]
    assert any(anchor for _, _, anchor in found)
    assert [f"{name}: {path.name}#{anchor}" for name, path, anchor in found
            if not path.exists() or (anchor and anchor not in anchors(path))] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[\w-]+\]\(docs/(.*?)\)", README.read_text(), re.M)
    assert sorted(listed) == sorted(page.name for page in PAGES)
