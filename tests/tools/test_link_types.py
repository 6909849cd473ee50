"""Only a link type's own folders name it. Comments may, as examples."""

import re
from pathlib import Path

import pytest

SRC = Path(__file__).resolve().parents[2] / "src"

# For each type, its words and the places that may use them.
LINK_TYPES = [
    (r"(?i:ipoib|infiniband|subnet (manager|administrator)|broadcast group|\b[pq]_key)"
     r"|\b(ib|IB)_\w+|\b[LG]ID\b|\"pkey\"|\"ib\"",
     r"(drivers|net|shell)/infiniband/|net/link/ipoib/"
     r"|net/link/ethernet/verbs/"  # drives the Ethernet ports of an InfiniBand card
     r"|san/srp/"  # the SCSI protocol of InfiniBand
     r"|include/ipxe/(ipoib|infiniband|verbs|rdma|ib_\w+)\.h"),
]
FIXED_NAMES = [
    '"ibboot InfiniBand (%s)"',  # firmware stores it as part of its boot entries
    '"infiniband,ethernet|ethernet,infiniband|any|infiniband|ethernet"',  # a user's choice of type
    "PCI_CLASS_SERIAL_INFINIBAND",  # the PCI specification's
]

LITERAL_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|/\*.*?\*/|//[^\n]*""",
                                re.DOTALL)


def trespasses(path, text):
    code = LITERAL_OR_COMMENT.sub(lambda match: match[1] or " ", text)
    for name in FIXED_NAMES:
        code = code.replace(name, "")
    return [f"{path}: {match[0]}" for words, places in LINK_TYPES if not re.match(places, path)
            for match in re.finditer(words, code)]


def test_no_shared_code_names_a_link_type():
    sources = sorted(SRC.rglob("*.[chS]"))
    assert SRC / "boot/autoboot.c" in sources
    assert [found for source in sources
            for found in trespasses(str(source.relative_to(SRC)), source.read_text())] == []


@pytest.mark.parametrize("line", [
    "#include <ipxe/ipoib.h>", "struct ib_port *port;", 'puts("http://x No InfiniBand card.");',
    'settings_set("pkey", text);', "return state == IB_PORT_DOWN;"])
def test_the_check_sees_names_in_code_and_in_messages(line):
    assert trespasses("boot/autoboot.c", line)
    assert not trespasses("boot/autoboot.c", f"/* {line} */")
    assert not trespasses("net/link/ipoib/link.c", line)
