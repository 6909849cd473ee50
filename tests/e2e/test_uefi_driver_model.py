"""The ROM's driver under a boot manager of ours, tests/firmware/uefi/boot_manager.c."""

import re
import shutil

import pytest

from harness import BUILD


@pytest.mark.full
def test_the_driver_keeps_the_rules_that_real_firmware_needs(lab):
    disk = lab.directory / "disk"
    (disk / "EFI/BOOT").mkdir(parents=True)
    shutil.copy(BUILD / "tests/boot-manager.efi", disk / "EFI/BOOT/BOOTX64.EFI")
    lab.root.link("ibboot.efi", BUILD / "ibboot.efi")
    lab.root.script("chain ibboot.efi echo a program ran", "echo and succeeded", "exit")
    result = lab.boot("--via", "efi-only-rom",
                      f"--node-args=-drive if=virtio,format=raw,readonly=on,file=fat:{disk}")
    seen = {(moment, subject): int(number) for moment, subject, number in
            re.findall(r"^([\w ]*)\[([\w ]+) (\d)]$", result.console, re.MULTILINE)}

    moments = "disconnected", "connected", "legacy boot", "returned"
    assert [seen[moment, "bus master"] for moment in moments] == [0, 1, 0, 1]
    assert "a program ran" in result.lines and "and succeeded" in result.lines

    assert seen["", "identifiers"] == 2  # one for each port
    assert seen["", "IPv4 options"] > 0 and seen["", "IPv6 options"] == 0

    for service in "connect", "disconnect", "uninstall", "load", "start", "read_key":
        assert seen[service, "calls"] > 0, service
    assert [name for (name, subject), count in seen.items()
            if subject == "above its level" and count] == []
