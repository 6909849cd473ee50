"""An initrd of 5 GiB, in a node with no room for a second one."""

import random
import re

import pytest
from harness import demo

MIB, GIB = 1 << 20, 1 << 30
MEMBER_BYTES = 64 * MIB
PARTS = 5


def write_part(file):
    """1 GiB of cpio members with checksums. They share a name, so unpacked they take little room,
    and Linux stops unpacking at the first whose bytes are wrong."""
    for index in range(GIB // MEMBER_BYTES):
        block = random.Random(index).randbytes(MIB)
        checksum = sum(block) * (MEMBER_BYTES // MIB) % (1 << 32)
        fields = (1, 0o100644, 0, 0, 1, 0, MEMBER_BYTES, 0, 0, 0, 0, len("large\0"), checksum)
        file.write(b"070702" + b"".join(b"%08x" % field for field in fields) + b"large\0")
        file.write(block * (MEMBER_BYTES // MIB))


@pytest.mark.slow
@pytest.mark.parametrize("via", ["efi", "rom"])
def test_5_gib_boot_from_above_4_gib_without_a_copy(lab, via):
    part = lab.root.write("part", b"")
    with open(part, "wb") as file:
        write_part(file)
    with open(lab.root.write("too-large", b""), "wb") as file:
        file.truncate(20 * GIB)
    head = "http://${next-server}"
    lab.root.script(f"kernel {head}/vmlinuz {demo.KERNEL_ARGUMENTS.replace('quiet ', '')}",
                    f"initrd {head}/too-large ||",
                    *(f"initrd --name part{index} {head}/part" for index in range(PARTS)),
                    f"initrd {head}/initrd.img", "boot")
    try:
        result = lab.boot("--via", via, "--memory", 8192, timeout=3600)
    finally:
        part.unlink()

    lab.root.assert_booted(result)
    assert re.search(r"the file has 20\.0 GiB, but only \d\.\d GiB are free", result.console)
    start, end = re.search(r"RAMDISK: \[mem (\w+)-(\w+)\]", result.console).groups()
    assert int(start, 16) >= 4 * GIB and int(end, 16) - int(start, 16) > PARTS * GIB
    assert "Initramfs unpacking failed" not in result.console
