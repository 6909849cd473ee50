"""Turn a static position-independent x86-64 ELF program into a UEFI image (PE32+).

Each loadable segment becomes a section at the same address, so a link map serves both files.
"""

import argparse
import itertools
import struct
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

PAGE = 4096
FILE_ALIGNMENT = 512
SUBSYSTEMS = {"application": 10, "driver": 11}

ELF_IDENT = b"\x7fELF\x02\x01"
EM_X86_64 = 62
PT_LOAD = 1
SHT_RELA = 4
SHT_DYNAMIC = 6
SHF_ALLOC = 2
R_X86_64_NONE = 0
R_X86_64_RELATIVE = 8

# By ELF segment flags. Writable code is missing on purpose: NX_COMPAT promises that there is none.
SECTION_KINDS = {
    5: (b".text", 0x60000020),
    4: (b".rdata", 0x40000040),
    6: (b".data", 0xC0000040),
}
SBAT = b".sbat"  # shim looks for this section by its name
RELOCATION_SECTION_FLAGS = 0x42000040
RELOCATION_DIR64 = 10

PE_MACHINE_X86_64 = 0x8664
PE32_PLUS = 0x20B
EXECUTABLE_LARGE_ADDRESS_AWARE = 0x0022
DYNAMIC_BASE_NX_COMPAT = 0x0140
DIRECTORIES = 16
DIRECTORY_RELOCATIONS = 5
PE_HEADER_OFFSET = 0x40


class BadElf(Exception):
    pass


@dataclass
class Section:
    name: bytes
    flags: int
    address: int
    memory_size: int
    data: bytearray


def align(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def section_names(elf: bytes) -> dict[int, bytes]:
    """The names of the ELF file's loaded sections, by address."""
    table, = struct.unpack_from("<Q", elf, 40)
    stride, count, names_index = struct.unpack_from("<HHH", elf, 58)
    headers = [struct.unpack_from("<I4xQQQ", elf, table + index * stride) for index in range(count)]
    names = elf[headers[names_index][3]:]
    return {address: names[name:names.index(0, name)]
            for name, flags, address, _ in headers if flags & SHF_ALLOC}


def read_sections(elf: bytes) -> list[Section]:
    table, = struct.unpack_from("<Q", elf, 32)
    stride, count = struct.unpack_from("<HH", elf, 54)
    sections: list[Section] = []
    names = section_names(elf)
    first_free = PAGE
    for index in range(count):
        kind, flags, offset, address, _, file_size, memory_size = struct.unpack_from(
            "<IIQQQQQ", elf, table + index * stride)
        if kind != PT_LOAD or not memory_size or not flags:
            continue
        if flags not in SECTION_KINDS:
            raise BadElf(f"the segment at {address:#x} is both writable and executable")
        if address % PAGE or address < first_free:
            raise BadElf(f"the segment at {address:#x} does not start on a page of its own")
        if offset + file_size > len(elf):
            raise BadElf("the file is cut short")
        name, section_flags = SECTION_KINDS[flags]
        if names.get(address) == SBAT:
            name = SBAT
        sections.append(Section(name, section_flags, address, memory_size,
                                bytearray(elf[offset:offset + file_size])))
        first_free = address + memory_size
    if not sections:
        raise BadElf("there is nothing to load")
    return sections


def read_relocations(elf: bytes) -> dict[int, int]:
    """Return the value, for an image at address 0, of each pointer by its address."""
    table, = struct.unpack_from("<Q", elf, 40)
    stride, count = struct.unpack_from("<HH", elf, 58)
    headers = [struct.unpack_from("<4xIQ8xQQ", elf, table + index * stride)
               for index in range(count)]
    # The file's type does not tell: ld calls it fixed unless its first address is 0.
    if not any(kind == SHT_DYNAMIC for kind, *_ in headers):
        raise BadElf("this program is not position-independent; link it with -static-pie")
    pointers = {}
    for kind, flags, offset, size in headers:
        if kind != SHT_RELA or not flags & SHF_ALLOC:
            continue
        for address, info, addend in struct.iter_unpack("<QQQ", elf[offset:offset + size]):
            if info == R_X86_64_RELATIVE:
                pointers[address] = addend
            elif info != R_X86_64_NONE:
                raise BadElf(f"the relocation at {address:#x} has type {info & 0xFFFFFFFF}, "
                             "which needs a dynamic linker")
    return pointers


def store_pointers(sections: list[Section], pointers: dict[int, int]) -> None:
    """ELF keeps a pointer's value in its relocation, and PE in place."""
    for address, value in pointers.items():
        for section in sections:
            if 0 <= address - section.address <= len(section.data) - 8:
                struct.pack_into("<Q", section.data, address - section.address, value)
                break
        else:
            raise BadElf(f"the relocation at {address:#x} lies in no segment")


def relocation_blocks(addresses: list[int]) -> bytearray:
    blocks = bytearray()
    for page, within in itertools.groupby(sorted(addresses), lambda address: address // PAGE):
        entries = [RELOCATION_DIR64 << 12 | address % PAGE for address in within]
        entries += [0] * (len(entries) % 2)
        blocks += struct.pack(f"<II{len(entries)}H", page * PAGE, 8 + 2 * len(entries), *entries)
    # Some firmware takes an image without relocations for one that cannot be moved.
    return blocks or bytearray(struct.pack("<IIHH", PAGE, 12, 0, 0))


def optional_header(sections: list[Section], entry: int, subsystem: int, header_size: int) -> bytes:
    relocations = sections[-1]
    sizes = [align(len(section.data), FILE_ALIGNMENT) for section in sections]
    code_size = sum(size for size, section in zip(sizes, sections) if section.name == b".text")
    directories = [(0, 0)] * DIRECTORIES
    directories[DIRECTORY_RELOCATIONS] = (relocations.address, relocations.memory_size)
    image_size = align(relocations.address + relocations.memory_size, PAGE)
    # The checksum stays 0: UEFI ignores it, and stamping would outdate it.
    return b"".join([
        struct.pack("<H2xIIIII", PE32_PLUS, code_size, sum(sizes) - code_size, 0, entry,
                    sections[0].address),
        struct.pack("<QII16xIIIHH32x4xI", 0, PAGE, FILE_ALIGNMENT, image_size, header_size, 0,
                    subsystem, DYNAMIC_BASE_NX_COMPAT, DIRECTORIES),
        *(struct.pack("<II", *directory) for directory in directories),
    ])


def convert(elf: bytes, subsystem: int) -> bytes:
    if not elf.startswith(ELF_IDENT) or struct.unpack_from("<H", elf, 18) != (EM_X86_64,):
        raise BadElf("this is not an x86-64 ELF program")
    entry, = struct.unpack_from("<Q", elf, 24)
    pointers = read_relocations(elf)
    sections = read_sections(elf)
    store_pointers(sections, pointers)
    blocks = relocation_blocks(list(pointers))
    end = align(sections[-1].address + sections[-1].memory_size, PAGE)
    sections.append(Section(b".reloc", RELOCATION_SECTION_FLAGS, end, len(blocks), blocks))

    # The sections follow the header and one another with no gap, as Authenticode wants.
    header_size = 2 * FILE_ALIGNMENT
    table = body = b""
    for section in sections:
        size = align(len(section.data), FILE_ALIGNMENT)
        table += struct.pack("<8sIIII12xI", section.name, section.memory_size, section.address,
                             size, header_size + len(body) if size else 0, section.flags)
        body += section.data.ljust(size, b"\0")

    # In place of a time, a number that tells builds apart and is the same for the same code.
    optional = optional_header(sections, entry, subsystem, header_size)
    header = b"MZ".ljust(PE_HEADER_OFFSET - 4, b"\0") + struct.pack(
        "<I4sHHI8xHH", PE_HEADER_OFFSET, b"PE", PE_MACHINE_X86_64, len(sections), zlib.crc32(body),
        len(optional), EXECUTABLE_LARGE_ADDRESS_AWARE) + optional + table
    if len(header) > header_size:
        raise BadElf("there are too many segments")
    return header.ljust(header_size, b"\0") + body


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=SUBSYSTEMS)
    parser.add_argument("elf", type=Path)
    parser.add_argument("output", type=Path)
    options = parser.parse_args()
    try:
        options.output.write_bytes(convert(options.elf.read_bytes(), SUBSYSTEMS[options.kind]))
    except struct.error:
        sys.exit(f"{options.elf}: the file is cut short")
    except BadElf as problem:
        sys.exit(f"{options.elf}: {problem}")
    except OSError as problem:
        sys.exit(str(problem))


if __name__ == "__main__":
    main()
