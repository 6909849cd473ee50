"""The ways into ibboot under UEFI, and the ways out to Linux and to the local disk."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, CHECKOUT, IPXE_FILES, IPXE_LKRN, debian, demo

sys.path.insert(0, str(CHECKOUT / "tests/tools"))
import secure_boot  # noqa: E402

IPXE = IPXE_FILES / "boot/ipxe.efi"
BY_LOAD_FILE2 = "Loaded initrd from LINUX_EFI_INITRD_MEDIA_GUID device path"
BY_FILE = "Loaded initrd from command line option"
ARGUMENTS = f"{demo.KERNEL_ARGUMENTS} efi=debug"  # the stub then says where its initrd came from


def linux(arguments=ARGUMENTS, kernel="vmlinuz"):
    return (f"kernel http://${{next-server}}/{kernel} {arguments}",
            "initrd http://${next-server}/initrd.img")


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=300).stdout


def test_linux_gets_joined_initrds_by_load_file2_after_refusals(lab):
    extra = lab.root.extra_initrd("second", 100001)
    lab.root.link("ibboot.efi", BUILD / "ibboot.efi")
    lab.root.write("short.efi", IPXE.read_bytes()[:50000])
    lab.root.write("arm.efi", IPXE.read_bytes().replace(b"PE\0\0\x64\x86", b"PE\0\0\x64\xaa", 1))
    lab.root.link("bios.lkrn", IPXE_LKRN)
    lab.root.script(
        "echo on ${platform}, serial ${serial}",
        *(f"chain --autofree {name} || echo caught"
          for name in ("ibboot.efi", "short.efi", "arm.efi", "bios.lkrn")),
        "sanboot --no-describe || echo caught",
        *linux(f"{ARGUMENTS} name=é"), "initrd second", "boot")
    result = lab.boot("--via", "efi", "--node-args=-smbios type=1,serial=S7")
    lab.root.assert_booted(result)
    assert "on efi, serial S7" in result.lines and extra in result.lines
    assert f"demo: cmdline {ARGUMENTS} name=é" in result.lines
    assert result.lines.count("caught") == 5
    for sentence in (BY_LOAD_FILE2, "chainload loop", "short.efi cannot run: it is cut short",
                     "not for x86-64", "bios.lkrn cannot run: it has no EFI entry point",
                     "No local disk has a UEFI boot loader"):
        assert sentence in result.console


@pytest.mark.full
def test_the_stick_runs_its_script_and_linux_opens_named_initrds(lab):
    extra = lab.root.extra_initrd("second", 5000)
    script = lab.file("ibboot.ipxe", "\r\n".join([
        "#!ipxe", "echo from the stick", "dhcp", "set efi-initrd file", "initrd second",
        *linux(f"initrd=initrd.img initrd=second {ARGUMENTS}"), "boot"]))
    stick = shutil.copy(BUILD / "ibboot.usb", lab.directory)
    first_sector = int.from_bytes(Path(stick).read_bytes()[454:458], "little")
    run("mcopy", "-o", "-i", f"{stick}@@{first_sector * 512}", script, "::")
    result = lab.boot("--via", "efi-usb", "--hca", "arbel", "--firmware", stick)
    lab.root.assert_booted(result)
    assert "from the stick" in result.lines and extra in result.lines
    assert BY_FILE in result.console


@pytest.mark.full
def test_the_iso_boots_linux_with_its_initrds_in_place(lab):
    extra = lab.root.extra_initrd("second", 5000)
    lab.root.script("set efi-initrd in-place", *linux(), "initrd second", "boot")
    result = lab.boot("--via", "efi-iso", "--hca", "connectx3")
    lab.root.assert_booted(result)
    assert extra in result.lines and "Loaded initrd" not in result.console


@pytest.mark.full
def test_ethernet_pxe_chainloads_us_and_linux_opens_the_joined_initrd(lab):
    extra = lab.root.extra_initrd("second", 5000)
    lab.root.script("echo on ${net0/linktype}, beside ${net2/linktype}", "set efi-initrd file",
                    *linux(), "initrd second", "boot")
    result = lab.boot("--via", "efi-pxe", "--hca", "tavor")
    lab.root.assert_booted(result)
    assert "Start PXE over IPv4" in result.console and extra in result.lines
    assert "on IPoIB, beside Ethernet" in result.lines
    assert BY_FILE in result.console and "demo: cmdline initrd=initrd.magic " in result.console


def test_the_rom_is_a_boot_option_with_its_stamped_settings(lab):
    rom = lab.directory / "site.rom"
    run(CHECKOUT / "util/ibboot-stamp", BUILD / "15b3673c.rom", "-o", rom, "--set", "rack=r12")
    lab.root.script("echo in rack ${rack}", "chain demo.ipxe")
    result = lab.boot("--via", "efi-rom", "--firmware", rom)
    lab.root.assert_booted(result)
    assert "in rack r12" in result.lines


@pytest.mark.full
def test_the_application_takes_the_card_from_our_own_rom_and_gives_it_back(lab):
    lab.root.link("ibboot.efi", BUILD / "ibboot.efi")
    lab.root.script("dhcp", "echo the application has ${ip}", name="ibboot.ipxe")
    lab.root.script("imgfetch ibboot.ipxe", "chain --autofree ibboot.efi ||", "imgfree", "dhcp",
                    "echo the driver has ${ip}", "poweroff")
    result = lab.boot("--via", "efi-rom", "--hca", "sinai")
    assert "the application has 192.0.2." in result.console
    assert "the driver has 192.0.2." in result.console


@pytest.mark.full
def test_we_take_the_card_over_from_ipxe(lab):
    lab.root.link("ibboot.efi", BUILD / "ibboot.efi")
    lab.root.script("set and:hex 26:26",
                    "chain ibboot.efi dhcp ${and:string} chain demo.ipxe")
    result = lab.boot("--via", "efi", "--firmware", IPXE)
    lab.root.assert_booted(result)
    before, _, after = result.console.partition("InfiniBand network boot")
    assert "iPXE" in before and "vmlinuz" not in before and "vmlinuz" in after


@pytest.mark.full
def test_secure_boot_runs_only_what_is_signed(lab):
    plain = lab.root.write("plain", (demo.root() / "vmlinuz").read_bytes())
    run("sbattach", "--remove", plain)
    secure_boot.sign(plain, lab.root.path / "signed")
    secure_boot.sign(BUILD / "ibboot.efi", lab.directory / "ibboot.efi")
    lab.root.script(
        *(f"chain --autofree http://${{next-server}}/{name} || echo caught"
          for name in ("plain", "vmlinuz")),
        "set efi-initrd in-place", "chain --autofree http://${next-server}/plain || echo caught",
        "clear efi-initrd", *linux(kernel="signed"), "boot")
    result = lab.boot("--via", "efi", "--firmware", lab.directory / "ibboot.efi",
                      "--uefi-vars", secure_boot.VARIABLES)
    lab.root.assert_booted(result)
    assert result.console.count("Secure Boot refused plain: it is not signed.") == 2
    assert "Secure Boot refused vmlinuz: this machine does not trust" in result.console
    assert result.lines.count("caught") == 3 and "UEFI Secure Boot is enabled" in result.console


def local_disk(lab, loader):
    """A disk on which GRUB, at the given path, greets and powers off."""
    grub = debian.unpack("grub-efi-amd64-bin") / "usr/lib/grub/x86_64-efi/monolithic/grubx64.efi"
    disk = lab.directory / "disk"
    for path in disk / loader, disk / "EFI/debian/grub.cfg":
        path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(grub, disk / loader)
    (disk / "EFI/debian/grub.cfg").write_text("echo the local disk boots\nhalt\n")
    return f"--node-args=-drive if=virtio,format=raw,readonly=on,file=fat:{disk}"


def test_reboot_then_sanboot_by_the_removable_media_path(lab):
    lab.root.script("echo first life", "prompt --key r press r", "reboot")
    with lab.start("--via", "efi", local_disk(lab, "EFI/BOOT/BOOTX64.EFI")) as node:
        node.expect("press r")
        lab.root.script("sanboot --no-describe --drive 0x85 ||", "sanboot --no-describe")
        node.monitor("sendkey r")
        node.expect("There is no local disk 0x85.")
        assert "BdsDxe" not in node.expect("the local disk boots")
        assert node.wait().status == 0


@pytest.mark.full
def test_exit_goes_on_and_sanboot_follows_a_boot_entry(lab):
    with lab.start("--via", "efi", "--fault", "no-dhcp",
                   local_disk(lab, "EFI/debian/grubx64.efi")) as node:
        node.expect("InfiniBand network boot")
        node.monitor("sendkey ctrl-b")
        node.expect("ibboot>")
        node.send("echo ac\x1b[Db\r")
        node.expect("\nabc\n")
        node.send("exit\r")
        node.expect("any other key to continue")
        node.send(" ")
        for command in ("connect -r", "map -r",
                        r"bcfg boot add 0 fs1:\EFI\debian\grubx64.efi debian",
                        r"fs0:\EFI\BOOT\BOOTX64 sanboot --no-describe"):
            node.expect("Shell>")
            node.send(command + "\r")
        node.expect("the local disk boots")
        assert node.wait().status == 0
