"""The manual stays true to the tree."""

import re
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PAGES = [*(CHECKOUT / f"{name}.md" for name in ("README", "CONTRIBUTING", "CHANGELOG")),
         *sorted((CHECKOUT / "docs").glob("*.md"))]


def links(page):
    return [page.parent / target for target in re.findall(r"\]\(([^):#]+)[)#]", page.read_text())]


def test_links_lead_somewhere():
    assert not [target for page in PAGES for target in links(page) if not target.exists()]


def test_the_readme_lists_every_page():
    assert set(PAGES[1:]) <= set(links(PAGES[0]))


def test_troubleshooting_quotes_real_messages():
    source = "".join(path.read_text() for path in (CHECKOUT / "src").rglob("*.[chS]"))
    source = re.sub(r'"\s*\n\s*"', "", source)
    keys = re.findall(r"^\| (`.*?`) \|", (CHECKOUT / "docs/troubleshooting.md").read_text(), re.M)
    quotes = re.findall(r"`(.*?)`", " ".join(keys))
    assert quotes
    assert not [quote for quote in quotes if quote not in source]
