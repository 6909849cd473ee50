"""Seeds for Multiboot kernels."""

import gzip
from struct import pack

MAGIC = 0x1badb002
MIB = 1 << 20


def header(flags):
    return pack("<3I", MAGIC, flags, -(MAGIC + flags) % (1 << 32))


def multiboot():
    high = 0xc0100000
    elf = (b"\x7fELF\1\1" + pack("<18xII10xHH6x", high + 12, 52, 32, 2)
           + pack("<6I8x", 1, 116, high, MIB, 16, 32) + pack("<6I8x", 1, 0, 0, 2 * MIB, 0, 32)
           + header(3) + bytes(4))
    yield elf
    yield elf[:-1]
    yield gzip.compress(elf, mtime=0)
    yield header(0x10000) + pack("<5I", MIB, MIB, MIB + 36, MIB + 64, MIB + 32) + bytes(4)
    yield header(0x10000) + pack("<5I", MIB, 2 * MIB, 0, 0, MIB)
