"""The engine knows no front end, and a front end's shared code knows no chip."""

import re
from pathlib import Path

import pytest

LAB = Path(__file__).resolve().parents[2] / "util/lab"
PUBLIC = ("hca/hca.h", "hca/config.h", "hca/kinds.h", "hca/rules.h")

# What each folder may include beside its own headers. Any other folder is a front end.
ALLOWED = {
    "wire": (),
    "engine": ("wire/", *PUBLIC),
    "pci": ("wire/", "engine/", *PUBLIC),
    "hca": ("wire/", "engine/"),
    "fabric": ("wire/", *PUBLIC),
    "daemon": ("wire/", "fabric/", *PUBLIC),
}
FRONT_END = ("wire/", "engine/", "pci/", "hca/")


def may_include(source, header):
    if Path(header).parent in Path(source).parents:
        return True
    return header.startswith(ALLOWED.get(source.split("/")[0], FRONT_END))


def sources():
    return {str(path.relative_to(LAB)): path.read_text() for path in LAB.rglob("*.[ch]")}


def test_includes_point_down():
    includes = [(name, header) for name, text in sources().items()
                for header in re.findall(r'#\s*include\s*"(.+?)"', text)]
    assert ("engine/work.c", "engine/card.h") in includes
    assert not [pair for pair in includes if not may_include(*pair)]


@pytest.mark.parametrize("source, header", [
    ("engine/work.c", "hcr/command.h"), ("engine/work.c", "pci/pci.h"),
    ("engine/work.c", "hca/front_end.h"), ("engine/work.c", "../hcr/card.h"),
    ("hcr/qp.c", "hcr/hermon/hermon.h"), ("hcr/hermon/kinds.c", "hcr/infinihost/infinihost.h"),
    ("other/card.c", "hcr/card.h"), ("daemon/card.c", "engine/card.h"),
])
def test_a_wrong_include_is_noticed(source, header):
    assert not may_include(source, header)


def test_only_the_list_names_a_kind():
    kinds = re.findall(r"KIND\((LAB_\w+),", (LAB / "hca/kinds.h").read_text())
    assert kinds
    pattern = re.compile(rf"\b({'|'.join(kinds)})\b|config(\.|->)kind\b")
    assert {name for name, text in sources().items() if pattern.search(text)} == {
        "hca/kinds.h", "hca/kinds.c"}
