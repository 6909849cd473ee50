"""Make the option ROM for one PCI id, for a BIOS, for UEFI or for both.

A ROM is a chain of images: the BIOS loader, its payload, and the UEFI driver. Some firmware finds
the next image by the length in the PCI data, and some by the byte at offset 2. So that both agree,
the payload is cut into images that the byte can measure.
"""

import argparse
import struct
from pathlib import Path
from typing import NamedTuple

SECTOR = 512
MAX_IMAGE_BYTES = 255 * SECTOR

# Offsets in the header that src/platform/bios/loader/rom.S starts with.
SIZE_BYTE = 0x02
CHECKSUM_BYTE = 0x06
POINTERS = 0x18  # to the PCI data, the PnP header and the version record
PAYLOAD_SECTORS = 0x1E
PNP_BYTES = 32
PNP_CHECKSUM = 9

PCI_DATA = struct.Struct("<4sHHHHB3sHHBBHHH")
CLASS_NETWORK = bytes([0x00, 0x00, 0x02])  # what a BIOS looks for in a network boot device
CODE_X86 = 0
CODE_UEFI = 3
CODE_NONE = 0xFF  # no firmware runs or loads an image of this type
LAST_IMAGE = 0x80

ROM_SIGNATURE = 0xAA55
PAYLOAD_HEADER = struct.Struct("<HB21xH2x")

UEFI_HEADER = struct.Struct("<HHIHHH8xHH2x")
UEFI_SIGNATURE = 0x0EF1
UEFI_BOOT_SERVICE_DRIVER = 11
UEFI_MACHINE_X64 = 0x8664
UEFI_COMPRESSED = 1

PRODUCT_PXE = 0x10
PRODUCT_UEFI = 0x11
ANY_PROTOCOL = 0xFF


class Identity(NamedTuple):
    vendor: int
    device: int
    major: int
    minor: int
    patch: int


def whole_sectors(size: int) -> int:
    return size + -size % SECTOR


def version_record(identity: Identity, product: int) -> bytes:
    """Mellanox's flashing tools refuse a ROM without this."""
    return b"mlxsign:" + struct.pack("<6H", identity.major, product, identity.patch,
                                     identity.minor, ANY_PROTOCOL, identity.device)


def pci_data(identity: Identity, size: int, code_type: int, last: bool) -> bytes:
    """PCI Firmware 3.0, 5.1.2."""
    return PCI_DATA.pack(b"PCIR", identity.vendor, identity.device, 0, PCI_DATA.size, 3,
                         CLASS_NETWORK, size // SECTOR, identity.major << 8 | identity.minor,
                         code_type, LAST_IMAGE if last else 0,
                         size // SECTOR if code_type == CODE_X86 else 0, 0, 0)


def with_checksum(image: bytearray) -> bytes:
    image[CHECKSUM_BYTE] = -sum(image) % 256
    return bytes(image)


def payload_images(payload: bytes, identity: Identity, last: bool) -> bytes:
    """src/platform/bios/loader/unpack.c joins them again. The first holds the whole stamp slot."""
    header_bytes = PAYLOAD_HEADER.size + PCI_DATA.size
    room = MAX_IMAGE_BYTES - header_bytes
    images = b""
    while payload:
        piece, payload = payload[:room], payload[room:]
        size = whole_sectors(header_bytes + len(piece))
        header = PAYLOAD_HEADER.pack(ROM_SIGNATURE, size // SECTOR, PAYLOAD_HEADER.size)
        header += pci_data(identity, size, CODE_NONE, last and not payload)
        images += with_checksum(bytearray(header + piece).ljust(size, b"\0"))
    return images


def legacy_images(code: bytes, identity: Identity, last: bool) -> bytes:
    size = code[SIZE_BYTE] * SECTOR
    loader = bytearray(code[:size])
    payload = payload_images(code[size:], identity, last)

    pci_at, pnp_at, version_at = struct.unpack_from("<3H", loader, POINTERS)
    record = version_record(identity, PRODUCT_PXE)
    loader[pci_at:pci_at + PCI_DATA.size] = pci_data(identity, size, CODE_X86, last=False)
    loader[version_at:version_at + len(record)] = record
    loader[pnp_at + PNP_CHECKSUM] = -sum(loader[pnp_at:pnp_at + PNP_BYTES]) % 256
    struct.pack_into("<H", loader, PAYLOAD_SECTORS, len(payload) // SECTOR)
    return with_checksum(loader) + payload


def uefi_image(compressed_driver: bytes, identity: Identity) -> bytes:
    """UEFI 2.10, 14.4.2."""
    record = version_record(identity, PRODUCT_UEFI)
    driver_at = UEFI_HEADER.size + PCI_DATA.size + len(record)
    size = whole_sectors(driver_at + len(compressed_driver))
    header = UEFI_HEADER.pack(ROM_SIGNATURE, size // SECTOR, UEFI_SIGNATURE,
                              UEFI_BOOT_SERVICE_DRIVER, UEFI_MACHINE_X64, UEFI_COMPRESSED,
                              driver_at, UEFI_HEADER.size)
    image = header + pci_data(identity, size, CODE_UEFI, last=True) + record + compressed_driver
    return image.ljust(size, b"\0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", required=True, help="vendor and device, such as 15b3673c")
    parser.add_argument("--version", required=True, help="MAJOR.MINOR.PATCH")
    parser.add_argument("--legacy", type=Path, help="the loader with its payload")
    parser.add_argument("--uefi", type=Path, help="the compressed driver")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    if not arguments.legacy and not arguments.uefi:
        parser.error("give --legacy, --uefi or both")

    identity = Identity(*divmod(int(arguments.id, 16), 1 << 16),
                        *map(int, arguments.version.split(".")))
    rom = b""
    if arguments.legacy:
        rom += legacy_images(arguments.legacy.read_bytes(), identity, last=not arguments.uefi)
    if arguments.uefi:
        rom += uefi_image(arguments.uefi.read_bytes(), identity)
    arguments.output.write_bytes(rom)


if __name__ == "__main__":
    main()
