"""Autoboot after a script has stopped or closed the ports under it, and then failed."""

import shutil

import pytest

from harness import IPXE_FILES

NOTHING = "Nothing could be booted"
FAILING = "--node-args=--failing-hand-overs"


def assert_only_the_script_is_blamed(result, sentence):
    assert result.lines.count("the script runs") == 1, result
    assert sentence in result.console.partition("what it booted failed")[2], result
    assert "FAILED" not in result.console and "Check the cable" not in result.console, result


def test_a_closed_port_is_not_blamed(lab):
    lab.root.script("echo the script runs", "ifclose", "iseq a b")
    assert_only_the_script_is_blamed(lab.boot("--via", "host", until=NOTHING), "boot.ipxe")


@pytest.mark.parametrize("firmware", ["", " --efi"])
def test_the_next_port_is_tried_on_the_restarted_card(lab, firmware):
    lab.root.script("echo running on ${mac}", "poweroff")
    result = lab.boot("--via", "host", "--hca", "hermon,cabled=12", FAILING + firmware,
                      until=NOTHING)
    assert sorted(line for line in result.lines if line.startswith("running on")) == [
        "running on 00:02:c9:a1:b2:c1", "running on 00:02:c9:a1:b2:c2"], result


def test_a_power_off_that_the_bios_cannot_do(lab):
    lab.root.script("echo the script runs", "poweroff")
    result = lab.boot("--via", "lkrn", "--node-args=-machine acpi=off", until=NOTHING)
    assert_only_the_script_is_blamed(result, "boot.ipxe")


def test_a_uefi_loader_on_the_disk_that_returns_an_error(lab):
    loader = lab.directory / "disk/EFI/BOOT/BOOTX64.EFI"
    loader.parent.mkdir(parents=True)
    shutil.copy(IPXE_FILES / "usr/lib/ipxe/snponly.efi", loader)
    (lab.directory / "disk/EFI/site").mkdir()
    shutil.copy(loader, lab.directory / "disk/EFI/site/named.efi")
    lab.root.script("echo the script runs", r"sanboot --filename \EFI\absent.efi ||",
                    r"sanboot --drive 0 --filename \EFI\site\named.efi ||", "sanboot --no-describe")
    drive = f"-drive if=virtio,format=raw,readonly=on,file=fat:{lab.directory / 'disk'}"
    result = lab.boot("--via", "efi", f"--node-args={drive}", until=NOTHING)
    assert r"No local disk has the file \EFI\absent.efi" in result.console, result
    assert "named.efi ended with an error" in result.console, result
    assert "iPXE" in result.console and "ended with an error" in result.console, result
    assert_only_the_script_is_blamed(result, "boot.ipxe")
