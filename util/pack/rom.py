"""Make the option ROM for one PCI id: a legacy image, then a UEFI driver image."""

import argparse
import struct
import sys
from pathlib import Path
from typing import NamedTuple

SECTOR = 512
MAX_LEGACY_BYTES = 255 * SECTOR
MIN_STAMP_BYTES = 1024
MAX_STAMP_BYTES = 8192

# Offsets in the header that src/platform/bios/loader/rom.S starts with.
SIZE_BYTE = 0x02
CHECKSUM_BYTE = 0x06
POINTERS = 0x18  # to the PCI data, the PnP header and the version record
PNP_BYTES = 32
PNP_CHECKSUM = 9

PCI_DATA = struct.Struct("<4sHHHHB3sHHBBHHH")
CLASS_NETWORK = bytes([0x00, 0x00, 0x02])  # what a BIOS looks for in a network boot device
CODE_X86 = 0
CODE_UEFI = 3
LAST_IMAGE = 0x80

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


def pci_data(identity: Identity, size: int, code_type: int, resident: int = 0) -> bytes:
    """PCI Firmware 3.0, 5.1.2."""
    return PCI_DATA.pack(b"PCIR", identity.vendor, identity.device, 0, PCI_DATA.size, 3,
                         CLASS_NETWORK, size // SECTOR, identity.major << 8 | identity.minor,
                         code_type, LAST_IMAGE if code_type == CODE_UEFI else 0,
                         resident // SECTOR, 0, 0)


def empty_stamp_slot(size: int) -> bytes:
    return struct.pack("<16sHHI", b"ibboot-stamp-rec", 1, 0, size).ljust(size, b"\0")


def legacy_image(code: bytes, identity: Identity) -> bytes:
    """The BIOS copies and sums only the loader; other tools sum the whole."""
    room = MAX_LEGACY_BYTES - len(code)
    if room < MIN_STAMP_BYTES:
        raise ValueError(f"the legacy image is {MIN_STAMP_BYTES - room} bytes over its limit of "
                         f"{MAX_LEGACY_BYTES} (127.5 KiB)")
    size = (len(code) + min(room, MAX_STAMP_BYTES)) // SECTOR * SECTOR
    image = bytearray(code + empty_stamp_slot(size - len(code)))

    pci_at, pnp_at, version_at = struct.unpack_from("<3H", image, POINTERS)
    record = version_record(identity, PRODUCT_PXE)
    loader_bytes = image[SIZE_BYTE] * SECTOR
    image[pci_at:pci_at + PCI_DATA.size] = pci_data(identity, size, CODE_X86, loader_bytes)
    image[version_at:version_at + len(record)] = record
    image[pnp_at + PNP_CHECKSUM] = -sum(image[pnp_at:pnp_at + PNP_BYTES]) % 256
    image[CHECKSUM_BYTE] = -sum(image[:loader_bytes]) % 256
    image[len(code) - 1] = -sum(image) % 256  # the payload's spare byte
    return bytes(image)


def uefi_image(compressed_driver: bytes, identity: Identity) -> bytes:
    """UEFI 2.10, 14.4.2."""
    record = version_record(identity, PRODUCT_UEFI)
    driver_at = UEFI_HEADER.size + PCI_DATA.size + len(record)
    size = whole_sectors(driver_at + len(compressed_driver))
    header = UEFI_HEADER.pack(0xAA55, size // SECTOR, UEFI_SIGNATURE, UEFI_BOOT_SERVICE_DRIVER,
                              UEFI_MACHINE_X64, UEFI_COMPRESSED, driver_at, UEFI_HEADER.size)
    image = header + pci_data(identity, size, CODE_UEFI) + record + compressed_driver
    return image.ljust(size, b"\0")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", required=True, help="vendor and device, such as 15b3673c")
    parser.add_argument("--version", required=True, help="MAJOR.MINOR.PATCH")
    parser.add_argument("--legacy", required=True, type=Path, help="the loader with its payload")
    parser.add_argument("--uefi", required=True, type=Path, help="the compressed driver")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    identity = Identity(*divmod(int(arguments.id, 16), 1 << 16),
                        *map(int, arguments.version.split(".")))
    try:
        rom = legacy_image(arguments.legacy.read_bytes(), identity)
    except ValueError as error:
        sys.exit(f"{arguments.output}: {error}")
    arguments.output.write_bytes(rom + uefi_image(arguments.uefi.read_bytes(), identity))


if __name__ == "__main__":
    main()
