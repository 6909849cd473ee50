"""Debian's boot loaders, unchanged, on top of the PXE API."""

import os
import re
import subprocess
import time

import pytest

from harness import BUILD, IPXE_FILES, WAIT_S, debian, demo

MODULES = "usr/lib/syslinux/modules/bios"


def serve_pxelinux(lab, program, configuration, name="pxelinux.cfg/default"):
    lab.root.link(program, debian.unpack("pxelinux") / "usr/lib/PXELINUX" / program)
    lab.root.link("ldlinux.c32", debian.unpack("syslinux-common") / MODULES / "ldlinux.c32")
    lab.root.write(name, f"DEFAULT it\nLABEL it\n{configuration}\n")


def linux_label(prefix=""):
    return (f"LINUX {prefix}vmlinuz\nINITRD {prefix}initrd.img\n"
            f"APPEND {demo.KERNEL_ARGUMENTS}\nIPAPPEND 3")


@pytest.mark.full
def test_pxelinux_finds_its_file_by_mac_and_boots(lab):
    serve_pxelinux(lab, "pxelinux.0", linux_label(), "pxelinux.cfg/01-f4-52-14-28-05-81")
    result = lab.boot("--file", "pxelinux.0", "--guid", "f452140300280581")
    lab.root.assert_booted(result)
    assert "BOOTIF=01-f4-52-14-28-05-81" in result.console
    assert ":192.0.2.1:192.0.2.1:255.255.255.0" in result.console


@pytest.mark.full
def test_lpxelinux_boots_by_http_with_options_from_a_script(lab):
    serve_pxelinux(lab, "lpxelinux.0", linux_label("http://head/"), "special.cfg")
    lab.root.script("set 209:string special.cfg", "chain lpxelinux.0")
    lab.root.assert_booted(lab.boot("--hca", "arbel"))
    assert "GET /vmlinuz" in (lab.logs / "access.log").read_text()


def boot_pxelinux_over_http(lab, label, prefix="http://192.0.2.1/px/"):
    serve_pxelinux(lab, "pxelinux.0", label, "c")
    lab.root.link("px", lab.root.path)
    lab.root.script("set 209:string c", f"set 210:string {prefix}", "chain http://head/pxelinux.0")
    # pxelinux.0 sends a malformed query for a name without a dot, and repeats it for ever.
    return lab.start("--via", "lkrn",
                     "--dnsmasq", lab.file("names", "host-record=head.test,192.0.2.1\n"))


@pytest.mark.full
def test_pxelinux_reads_urls_through_the_file_api(lab):
    with boot_pxelinux_over_http(lab, linux_label()) as node:
        lab.root.assert_booted(node.wait())
    requests = (lab.logs / "access.log").read_text()
    for name in "ldlinux.c32", "c", "vmlinuz", "initrd.img":
        assert f"GET /px/{name} " in requests


def test_file_api_says_why_the_first_file_is_missing(lab):
    with boot_pxelinux_over_http(lab, "", "http://head.test/typo/") as node:
        node.expect(re.compile("ibboot: http://head.test/typo/ldlinux.c32: .*404"))
        node.expect("Failed to load ldlinux.c32")


def test_pxelinux_localboot_goes_on_to_the_next_device(lab):
    serve_pxelinux(lab, "pxelinux.0", "LOCALBOOT 0")
    result = lab.boot("--file", "pxelinux.0", until="No bootable device")
    assert "Booting from local disk" in result.console


@pytest.mark.full
def test_grub_boots(lab):
    grub = debian.unpack("grub-pc-bin", "grub-common")
    subprocess.run([grub / "usr/bin/grub-mkimage", "-d", grub / "usr/lib/grub/i386-pc",
                    "-O", "i386-pc-pxe", "-p", "/grub", "-o", lab.root.write("grub.0", b""),
                    "pxe", "tftp", "http", "normal", "linux", "boot"], check=True, timeout=120,
                   env={**os.environ, "LD_LIBRARY_PATH": debian.library_path(grub)})
    lab.root.write("grub/grub.cfg", f"linux (http)/vmlinuz {demo.KERNEL_ARGUMENTS}\n"
                                    "initrd (tftp)/initrd.img\nboot\n")
    lab.root.assert_booted(lab.boot("--file", "grub.0"))


@pytest.mark.full
def test_undionly_boots(lab):
    """The usual set-up: the loader for anyone who is not yet iPXE, and the script for iPXE."""
    lab.root.link("undionly.kpxe", IPXE_FILES / "usr/lib/ipxe/undionly.kpxe")
    rules = lab.file("rules", "dhcp-userclass=set:ipxe,iPXE\n"
                              "dhcp-boot=tag:!ipxe,undionly.kpxe,,192.0.2.1\n"
                              "dhcp-boot=tag:ipxe,boot.ipxe,,192.0.2.1\n")
    result = lab.boot("--via", "lkrn", "--dnsmasq", rules,
                      "--node-args=-append 'set user-class plain && autoboot'")
    assert "using undionly" in result.console
    lab.root.assert_booted(result)


def test_tftp_calls_and_a_program_that_replaces_itself(lab):
    note = "".join(f"{number}," for number in range(200))
    assert len(note) == 0x2b2
    lab.root.write("note.txt", note)
    lab.root.link("client.0", BUILD / "tests/pxe_client.bin")
    # mov $0x3f8,%dx; mov $'!',%al; out %al,%dx; lret
    lab.root.write("next.0", bytes.fromhex("baf803 b021 ee cb"))
    result = lab.boot("--file", "client.0", "--no-redirect", until="!")
    out_of_resources, not_found, unsupported = "[06]", "[3b]", "[03]"
    assert f"[b2]{note}{note}{out_of_resources}{not_found}{unsupported}!" in result.console


@pytest.mark.full
def test_script_goes_on_after_a_program_returns(lab):
    # xor %ax,%ax; lret
    lab.root.write("quit.0", bytes.fromhex("31c0 cb").ljust(512, b"\0"))
    lab.root.script("chain --autofree quit.0", "chain demo.ipxe")
    result = lab.boot()
    assert "Starting quit.0" in result.console
    lab.root.assert_booted(result)


def installer_tree():
    return (debian.unpack("debian-installer-12-netboot-amd64")
            / "usr/lib/debian-installer/images/12/amd64/text")


def wait_for_installer_menu(lab, node):
    """The menu is a picture of 640 by 480, in which the chosen entry is a long, even bar."""
    picture, deadline = lab.directory / "screen.ppm", time.monotonic() + WAIT_S
    while time.monotonic() < deadline:
        node.request(f"screen {picture}")
        _, size, _, pixels = picture.read_bytes().split(b"\n", 3)
        if size == b"640 480" and bytes.fromhex("719bbf") * 200 in pixels:
            return
        time.sleep(0.5)
    pytest.fail("the menu never came")


@pytest.mark.full
def test_debian_installer_reaches_its_menu(lab):
    with lab.start("--root", installer_tree(), "--file", "pxelinux.0") as node:
        node.expect("PXELINUX")
        wait_for_installer_menu(lab, node)
