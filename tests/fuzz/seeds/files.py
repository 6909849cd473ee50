"""Seeds for what arrives as a file or a table."""

import bz2
import gzip
import lzma
import zlib
from struct import pack

TEXT = b"a short file, a short file\n"
# One segment, of one raw block.
ZSTD_FRAME = b"\x28\xb5\x2f\xfd\x20%c%c\0\0%s" % (len(TEXT), len(TEXT) << 3 | 1, TEXT)


def cpio_member(name, content):
    fields = [0] * 6 + [len(content)] + [0] * 4 + [len(name) + 1, 0]
    header = b"070701" + b"".join(b"%08x" % field for field in fields) + name + b"\0"
    return header + bytes(-len(header) % 4) + content + bytes(-len(content) % 4)


def uefi_program():
    optional = pack("<H106xI", 0x20b, 16) + bytes(16 * 8)
    header = (b"MZ" + bytes(0x3a) + pack("<I", 0x40)
              + b"PE\0\0" + pack("<HH12xHH", 0x8664, 1, len(optional), 0) + optional)
    return header + pack("<12xIII16x", 0x1000, 16, len(header) + 40) + bytes(16)


def image():
    yield (cpio_member(b"file", TEXT) + cpio_member(b"TRAILER!!!", b"")
           + gzip.compress(TEXT, mtime=0))
    yield lzma.compress(TEXT, preset=0) + bytes(4) + ZSTD_FRAME
    yield bz2.compress(TEXT) + b"\x02\x21\x4c\x18" + pack("<I", 2) + b"\x10a"
    yield zlib.compress(TEXT)
    yield uefi_program()
    yield b"\xef\xbb\xbf#!ipxe\n"
    yield b"\xfa\x31\xc0" + bytes(60)
    # A kernel's header from offset 0x1f1: one setup sector, protocol 2.15, 2 MiB alignment.
    yield pack("<B20xH9xB30xIB59x", 1, 0x20f, 1, 0x200000, 1)


def pe():
    name = "\\ibboot.efi\0".encode("utf-16-le")
    yield uefi_program()
    yield pack("<BBH", 4, 4, 4 + len(name)) + name + b"\x7f\xff\4\0"
    yield "ibboot.efi dhcp && chain \u00e9\0".encode("utf-16-le")


def smbios():
    def structure(kind, fields, *strings):
        return pack("<BBH", kind, 4 + len(fields), kind) + fields + b"\0".join(strings) + b"\0\0"

    yield (bytes([0, 1, 5, 0])
           + structure(1, bytes([1, 2, 0, 3, *range(16)]), b"Maker", b"Node 2", b"A&B")
           + structure(2, bytes([0, 0, 0, 1]), b"board")
           + structure(3, bytes([0] * 4 + [1]), b"tag") + structure(127, b""))


def decompress():
    yield gzip.compress(TEXT, mtime=0) + bytes(3) + zlib.compress(TEXT)
    yield lzma.compress(TEXT, preset=0)
    yield b"\x50\x2a\x4d\x18\1\0\0\0x" + ZSTD_FRAME + b"other data"
