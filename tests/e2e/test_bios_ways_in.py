"""Linux boots over InfiniBand through each image that a BIOS can start."""

import shutil
import subprocess

import pytest

from harness import BUILD, CHECKOUT, IPXE_LKRN


def stick_with(lab, *mtools_command):
    stick = shutil.copy(BUILD / "ibboot.usb", lab.directory)
    program, *arguments = mtools_command
    subprocess.run([program, "-i", f"{stick}@@1M", *arguments], check=True, timeout=120)
    return stick


@pytest.mark.full
@pytest.mark.parametrize("via, hca", [("syslinux", "arbel"), ("usb", "hermon"), ("iso", "sinai"),
                                      ("pxe", "connectx3")])
def test_boots(lab, via, hca):
    result = lab.boot("--via", via, "--hca", hca)
    lab.root.assert_booted(result)
    assert "failed" not in result.console.split("InfiniBand network boot")[0]


def test_script_on_the_stick_is_run(lab):
    script = lab.file("mine", "\ufeff#!ipxe\r\ndhcp\r\necho my own script has ${ip}")
    stick = stick_with(lab, "mcopy", "-o", script, "::ibboot.ipxe")
    lab.boot("--via", "usb", "--firmware", stick, until="my own script has 192.0.2.")


@pytest.mark.full
def test_stick_works_without_its_script(lab):
    lab.root.script("echo served script")
    lab.boot("--via", "usb", "--firmware", stick_with(lab, "mdel", "::ibboot.ipxe"),
             until="served script")


@pytest.mark.full
@pytest.mark.parametrize("via", ["usb", "iso", "pxe"])
def test_stamped_settings_reach_the_firmware(lab, via):
    image = lab.directory / f"stamped.{via}"
    subprocess.run([CHECKOUT / "util/ibboot-stamp", BUILD / f"ibboot.{via}", "-o", image,
                    "--set", "user-class=rack7"], check=True, timeout=120)
    lab.root.script("echo class is ${user-class}")
    lab.boot("--via", via, "--firmware", image, until="class is rack7")


@pytest.mark.full
def test_two_cards_each_with_a_rom(lab):
    lab.root.script("echo booted through ${net0/busid}")
    lab.boot("--hca", "hermon,cabled=none", "--hca", "arbel", until="through 01:15:b3:62:82")


@pytest.mark.full
@pytest.mark.parametrize("hca", ["hermon", "arbel"])
def test_takes_the_card_over_from_ipxe(lab, hca):
    lab.root.link("ibboot.pxe", BUILD / "ibboot.pxe")
    result = lab.boot("--firmware", IPXE_LKRN, "--hca", hca,
                      "--node-args=-append 'dhcp -c dhcp && chain ibboot.pxe'")
    before, *after = result.console.split("InfiniBand network boot")
    assert "iPXE" in before and "vmlinuz" not in before and len(after) == 1, result
    lab.root.assert_booted(result)


@pytest.mark.full
def test_no_chainload_loop(lab):
    lab.root.link("ibboot.pxe", BUILD / "ibboot.pxe")
    result = lab.boot("--via", "pxe", "--file", "ibboot.pxe", until="No bootable device")
    assert "ibboot.pxe is ibboot itself" in result.console
    assert result.console.count("InfiniBand network boot") == 1
