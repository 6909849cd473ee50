"""Pack the core for the BIOS loader. src/platform/bios/loader/unpack.c undoes this."""

import argparse
import lzma
import struct
import zlib
from pathlib import Path

CALL_AND_JUMP = (0xE8, 0xE9)
MOVES_AND_LEA = (0x89, 0x8B, 0x8D)
MODRM_ADDRESSING = 0xC7
MODRM_RIP_RELATIVE = 0x05
DICTIONARY_BYTES = 1 << 21
LITERAL_CONTEXT_BITS = 3
ALIGNMENT = 16


def precedes_displacement(code: bytearray, at: int) -> bool:
    return code[at] in CALL_AND_JUMP or (
        code[at] & MODRM_ADDRESSING == MODRM_RIP_RELATIVE and code[at - 1] in MOVES_AND_LEA)


def make_absolute(core: bytes) -> bytes:
    """Add its position to each operand that may be relative, keeping it a signed 25-bit value."""
    code = bytearray(core)
    for at in range(1, len(code) - 4):
        if code[at + 4] in (0x00, 0xFF) and precedes_displacement(code, at):
            (operand,) = struct.unpack_from("<i", code, at + 1)
            struct.pack_into("<i", code, at + 1, (operand + at + (1 << 24)) % (1 << 25) - (1 << 24))
    return bytes(code)


def pack(core: bytes) -> bytes:
    settings = {
        "id": lzma.FILTER_LZMA1,
        "preset": 9 | lzma.PRESET_EXTREME,
        "dict_size": DICTIONARY_BYTES,
        "lc": LITERAL_CONTEXT_BITS,
        "lp": 0,
        "pb": 0,
    }
    packed = lzma.compress(make_absolute(core), lzma.FORMAT_RAW, filters=[settings])
    header = struct.Struct("<IIBI")
    # Loaders count in paragraphs, so pad the whole, with its checksum, to one.
    packed += bytes(-(4 + header.size + len(packed)) % ALIGNMENT)
    body = header.pack(len(packed), len(core), LITERAL_CONTEXT_BITS, DICTIONARY_BYTES) + packed
    return struct.pack("<I", zlib.crc32(body)) + body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("core", type=Path, help="the core as a flat binary")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.write_bytes(pack(arguments.core.read_bytes()))


if __name__ == "__main__":
    main()
