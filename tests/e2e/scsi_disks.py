"""Files for a SCSI target, and the host build's loaders that read and write them."""

import os
import random

from harness import sha256

KIB, MIB, TIB = 1 << 10, 1 << 20, 1 << 40
PROMPT = "ibboot> "


def disk_file(lab, name, size):
    """Sparse, with random bytes in its last 3 MiB."""
    path = lab.directory / name
    with open(path, "wb") as file:
        file.seek(max(size - 3 * MIB, 0))
        file.write(random.Random(name).randbytes(min(size, 3 * MIB)))
    return path


def bytes_of(path, offset, length):
    with open(path, "rb") as file:
        return os.pread(file.fileno(), length, offset)


def ask(node, line):
    """What a command prints. The prompt has been seen before, and is seen again."""
    node.send(line + "\r")
    return node.expect("\n" + PROMPT).partition("\n")[2].removesuffix(PROMPT)


def read_command(offset, length):
    return f"sanboot --keep --filename read,{offset},{length}"


def assert_reads(node, path, offset, length):
    """From drive 0x80. Returns what was printed."""
    printed = ask(node, read_command(offset, length))
    assert f"read sha256 {sha256(bytes_of(path, offset, length))}" in printed
    return printed


def write(node, offset, length):
    return ask(node, f"sanboot --keep --filename write,{offset},{length},7")


def assert_writes(node, path, offset, length):
    before = bytes_of(path, offset - KIB, length + 2 * KIB)
    assert f"wrote {length} bytes" in write(node, offset, length)
    pattern = bytes((7 + i) % 251 for i in range(length))
    assert bytes_of(path, offset - KIB, length + 2 * KIB) == before[:KIB] + pattern + before[-KIB:]


def assert_works(node, uri, path, sector_bytes):
    """Hooks the disk, reads and writes near its end, and lets it go."""
    size = path.stat().st_size
    assert f"has {size // sector_bytes} sectors of {sector_bytes} " in ask(node, f"sanhook {uri}")
    assert_reads(node, path, size - 3 * MIB, 3 * MIB)
    assert_writes(node, path, size - 2 * MIB, MIB + 3 * sector_bytes)
    assert "is gone" in ask(node, "sanunhook")


def handover(via):
    """Options for the lab. Under a BIOS the card runs on when GRUB starts Linux."""
    return [] if via.startswith("efi") else ["--handover", ""]
