"""What docs/flashing.md says of mstflint, as far as files can show it."""

import re
import subprocess
import sys

import pytest

import card_firmware
from firmware import BUILD, CHECKOUT

FIRMWARE_BYTES = 701_000
# Half of a 2 MiB flash, less the most that mstflint keeps for the card's settings.
FAILSAFE_BYTES = (1 << 20) - (64 << 10)


def mstflint(image, *arguments, succeeds=True):
    done = subprocess.run(["mstflint", "-i", image, *arguments], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120)
    assert (done.returncode == 0) == succeeds, done.stdout
    return done.stdout


@pytest.mark.parametrize("kind, name", [("bios", "PXE"), ("uefi", "UEFI")])
def test_rom_fits_beside_a_connectx3s_firmware_and_reads_back(tmp_path, kind, name):
    rom, image = (BUILD / f"15b31003-{kind}.rom").read_bytes(), tmp_path / "firmware.bin"
    image.write_bytes(card_firmware.connectx3(FIRMWARE_BYTES, rom))
    report = mstflint(image, "verify")
    assert "FS2 failsafe image" in report and "Chunk size 0x100000" in report
    end = max(int(last, 16) + 1 for last in re.findall(r"-(0x\w+) \(", report))
    assert FIRMWARE_BYTES + len(rom) < end <= FAILSAFE_BYTES
    assert re.search(rf"Rom Info: +type={name} ", mstflint(image, "query"))
    mstflint(image, "rrom", tmp_path / "read.rom")
    assert (tmp_path / "read.rom").read_bytes() == rom


def test_brom_needs_the_card_itself_for_a_connectx3(tmp_path):
    image = tmp_path / "firmware.bin"
    image.write_bytes(card_firmware.connectx3(FIRMWARE_BYTES))
    assert "not supported for FS2 image" in mstflint(image, "brom", BUILD / "15b31003-bios.rom",
                                                     succeeds=False)


def test_brom_takes_each_kind_of_rom_and_rrom_gives_it_back(tmp_path):
    """In a ConnectX-4's firmware, since that is the format which brom changes in a file."""
    image, rom, read = tmp_path / "firmware.bin", tmp_path / "new.rom", tmp_path / "read.rom"
    image.write_bytes(card_firmware.connectx4())
    legacy = ["--legacy", BUILD / "x86/bios/rom/rom.flat"]
    uefi = ["--uefi", BUILD / "x86/ibboot-driver.efiz"]
    for parts in legacy, legacy + uefi, uefi:
        subprocess.run([sys.executable, CHECKOUT / "util/pack/rom.py", "--id", "15b31013",
                        "--version", "1.2.3", *parts, rom], check=True, timeout=120)
        assert "-W-" not in mstflint(image, "brom", rom)
        mstflint(image, "verify")
        read.unlink(missing_ok=True)
        mstflint(image, "rrom", read)
        assert read.read_bytes() == rom.read_bytes()
