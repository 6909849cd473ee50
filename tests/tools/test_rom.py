"""The option ROMs and the media, as files."""

import os
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IBLAB_BUILD", CHECKOUT / "build"))
LIMIT = 127 * 1024 + 512
MELLANOX = 0x15b3


def run(*command, check=True):
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=300)


def symbols(elf):
    return {name: int(address, 16)
            for address, name in re.findall(r"^(\w+) \w (\S+)$", run("nm", elf).stdout, re.M)}


def driven_devices():
    """Read out of the drivers' tables in the ROM's own core, which is linked at address 0."""
    core = (BUILD / "x86/bios/rom/core.flat").read_bytes()
    names = symbols(BUILD / "x86/bios/rom/core.elf")
    table = core[names["__start_table_pci_drivers"]:names["__stop_table_pci_drivers"]]
    devices = set()
    for (driver,) in struct.iter_unpack("<Q", table):
        _, ids, count, _, _, halt = struct.unpack_from("<6Q", core, driver)
        if halt:  # a driver that only names cards has none
            devices |= {device for vendor, device, _, _ in
                        struct.iter_unpack("<HH4xQQ", core[ids:ids + 24 * count])
                        if vendor == MELLANOX}
    return devices


def images(rom):
    """Each image with its PCI data, found as a BIOS finds them."""
    while True:
        assert rom[:2] == b"\x55\xaa"
        data = rom[struct.unpack_from("<H", rom, 0x18)[0]:][:28]
        assert data[:4] == b"PCIR"
        size = struct.unpack_from("<H", data, 0x10)[0] * 512
        yield rom[:size], data
        rom = rom[size:]
        if data[0x15] & 0x80:
            assert not rom
            return


@pytest.fixture(scope="module")
def roms():
    found = {int(path.stem[4:], 16): path for path in BUILD.glob("15b3????.rom")}
    assert {0x673c, 0x6282} <= found.keys()
    return found


def test_there_is_a_rom_for_each_device_that_we_drive(roms):
    assert roms.keys() == driven_devices()


def test_headers_and_checksums(roms):
    for device, path in roms.items():
        (legacy, legacy_data), (uefi, uefi_data) = images(path.read_bytes())
        for data, code_type in (legacy_data, 0), (uefi_data, 3):
            assert struct.unpack_from("<HH", data, 4) == (MELLANOX, device)
            assert (data[0x0c], data[0x14]) == (3, code_type)
        assert len(legacy) <= LIMIT
        assert sum(legacy) % 256 == 0 and sum(legacy[:legacy[2] * 512]) % 256 == 0
        assert struct.unpack_from("<H", legacy_data, 0x16)[0] == legacy[2]
        pnp = legacy[struct.unpack_from("<H", legacy, 0x1a)[0]:][:32]
        assert pnp[:4] == b"$PnP" and sum(pnp) % 256 == 0
        assert struct.unpack_from("<HIHH", uefi, 2) == (len(uefi) // 512, 0x0ef1, 11, 0x8664)


def test_mstflint_accepts_each_rom(roms):
    version = re.search(r'IBBOOT_VERSION "(.*)"',
                        (CHECKOUT / "src/include/ipxe/version.h").read_text())[1]
    for path in roms.values():
        report = run("mstflint", "-i", path, "qrom").stdout
        for kind in "PXE", "UEFI":
            assert f"type={kind} version={version}" in report


def test_legacy_image_over_the_limit_fails_the_build(tmp_path):
    (tmp_path / "code").write_bytes((BUILD / "x86/bios/rom/rom.flat").read_bytes().ljust(LIMIT))
    done = run(sys.executable, CHECKOUT / "util/pack/rom.py", "--id", "15b3673c",
               "--version", "1.2.3", "--legacy", tmp_path / "code", "--uefi", tmp_path / "code",
               tmp_path / "rom", check=False)
    assert done.returncode and "over its limit" in done.stderr
    assert not (tmp_path / "rom").exists()


@pytest.mark.parametrize("kind", ["usb", "iso"])
def test_media_do_not_depend_on_the_time_or_the_user(tmp_path, kind):
    run("env", "TZ=Pacific/Auckland", "sh", "-c", 'umask 077 && exec "$@"', "sh", sys.executable,
        CHECKOUT / "util/pack/media.py", kind, BUILD / "ibboot.lkrn", BUILD / "ibboot.efi",
        tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (BUILD / f"ibboot.{kind}").read_bytes()
