"""The option ROMs and the media, as files."""

import os
import random
import re
import struct
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("IBLAB_BUILD", CHECKOUT / "build"))
X86, UEFI, NO_CODE = 0, 3, 0xff
MELLANOX = 0x15b3


def run(*command, check=True):
    return subprocess.run(command, capture_output=True, text=True, check=check, timeout=300)


def symbols(elf):
    return {name: int(address, 16)
            for address, name in re.findall(r"^(\w+) \w (\S+)$", run("nm", elf).stdout, re.M)}


def driven_devices():
    """Read out of the drivers' tables in ibboot.lkrn's core, which is linked at address 0."""
    core = (BUILD / "x86/bios/full/core.flat").read_bytes()
    names = symbols(BUILD / "x86/bios/full/core.elf")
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


def check_images(rom, device):
    """Returns their code types."""
    kinds = []
    for image, data in images(rom):
        kinds.append(data[0x14])
        assert struct.unpack_from("<HH", data, 4) == (MELLANOX, device)
        assert data[0x0c] == 3
        if kinds[-1] == UEFI:
            assert struct.unpack_from("<HIHH", image, 2) == (len(image) // 512, 0x0ef1, 11, 0x8664)
            continue
        assert image[2] * 512 == len(image), "some BIOSes go by this byte, some by the PCI data"
        assert sum(image) % 256 == 0
        if kinds[-1] == X86:
            assert struct.unpack_from("<H", data, 0x16)[0] == image[2] <= 24
            (pnp_at,) = struct.unpack_from("<H", image, 0x1a)
            assert pnp_at % 16 == 0, "IBM's BIOSes look nowhere else"
            pnp = image[pnp_at:][:32]
            assert pnp[:4] == b"$PnP" and sum(pnp) % 256 == 0
    return kinds


def each_kind(combined):
    return (combined.with_stem(combined.stem + kind) for kind in ("", "-bios", "-uefi"))


def test_headers_and_checksums(roms):
    for device, path in roms.items():
        both, bios, uefi = (check_images(rom.read_bytes(), device) for rom in each_kind(path))
        assert (both[0], set(both[1:-1]), both[-1]) == (X86, {NO_CODE}, UEFI)
        assert (bios[0], set(bios[1:])) == (X86, {NO_CODE})
        assert uefi == [UEFI]


def pack(output, *parts, check=True):
    return run(sys.executable, CHECKOUT / "util/pack/rom.py", "--id", "15b3673c",
               "--version", "1.2.3", *parts, output, check=check)


@pytest.mark.parametrize("payload_bytes, count", [(255 * 512 - 56, 1), (255 * 512 - 55, 2),
                                                  (300_000, 3)])
def test_payload_is_cut_into_images_that_one_byte_can_measure(tmp_path, payload_bytes, count):
    code = (BUILD / "x86/bios/rom/rom.flat").read_bytes()
    loader = code[:code[2] * 512]
    payload = random.Random(0).randbytes(payload_bytes)
    (tmp_path / "code").write_bytes(loader + payload)
    pack(tmp_path / "rom", "--legacy", tmp_path / "code")
    rom = (tmp_path / "rom").read_bytes()
    assert check_images(rom, 0x673c) == [X86] + [NO_CODE] * count
    assert b"".join(image[56:] for image, _ in images(rom[len(loader):])).startswith(payload)


def test_rom_of_nothing_is_refused(tmp_path):
    assert "give --legacy, --uefi or both" in pack(tmp_path / "rom", check=False).stderr
    assert not (tmp_path / "rom").exists()


def test_mstflint_accepts_each_rom(roms):
    version = ".".join(re.findall(r"#define IBBOOT_\w+ (\d+)$",
                                  (CHECKOUT / "src/include/ipxe/version.h").read_text(), re.M))
    for path in roms.values():
        for rom, kinds in zip(each_kind(path), (["PXE", "UEFI"], ["PXE"], ["UEFI"])):
            done = run("mstflint", "-i", rom, "qrom")
            assert done.stdout.split() + done.stderr.split() == ["Rom", "Info:"] + [
                word for kind in kinds for word in (f"type={kind}", f"version={version}")]


@pytest.mark.parametrize("kind", ["usb", "iso"])
def test_media_do_not_depend_on_the_time_or_the_user(tmp_path, kind):
    run("env", "TZ=Pacific/Auckland", f"PYTHONPATH={CHECKOUT}/util",
        "sh", "-c", 'umask 077 && exec "$@"', "sh", sys.executable,
        CHECKOUT / "util/pack/media.py", kind, BUILD / "ibboot.lkrn", BUILD / "ibboot.efi",
        tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (BUILD / f"ibboot.{kind}").read_bytes()
