"""Boot loaders on top of ibboot's Simple Network Protocol, each as Debian ships it."""

import shutil
import subprocess

import pytest

from harness import BUILD, CHECKOUT, IPXE_FILES, debian, demo

SNPONLY = IPXE_FILES / "usr/lib/ipxe/snponly.efi"


def serve_grub(lab, name):
    modules = debian.unpack("grub-efi-amd64-bin") / "usr/lib/grub/x86_64-efi"
    lab.root.link(name, modules / "monolithic/grubnetx64.efi")
    lab.root.link("grub/x86_64-efi", modules)
    lab.root.write("grub/grub.cfg", f"""echo GRUB has $net_default_ip
        linux (http)/vmlinuz {demo.KERNEL_ARGUMENTS}
        initrd /initrd.img
        boot
    """)


def test_grub_boots_linux(lab):
    serve_grub(lab, "grubx64.efi")
    result = lab.boot("--via", "efi", "--file", "grubx64.efi")
    lab.root.assert_booted(result)
    assert "GRUB has 192.0.2." in result.console


@pytest.mark.full
def test_snponly_boots_linux(lab):
    lab.root.link("snponly.efi", SNPONLY)
    lab.root.script("echo running in ${version}", "iseq ${chip} SNP || chain snponly.efi",
                    "chain demo.ipxe")
    result = lab.boot("--via", "efi", "--hca", "arbel")
    lab.root.assert_booted(result)
    assert "running in 1.0.0" in result.console


@pytest.mark.full
def test_the_firmwares_own_pxe_boots_linux_after_ibboot_exits(lab):
    serve_grub(lab, "grubx64.efi")
    lab.root.script("echo ibboot leaves", "exit")
    config = lab.file("dnsmasq.conf", "dhcp-userclass=set:ours,iPXE\n"
                                      "dhcp-boot=tag:!ours,grubx64.efi,,192.0.2.1\n")
    result = lab.boot("--via", "efi-rom", "--dnsmasq", config)
    lab.root.assert_booted(result)
    _, _, after = result.console.partition("ibboot leaves")
    assert '"UEFI ibboot InfiniBand (' in after and "Start PXE over IPv4" in after
    assert "GRUB has 192.0.2." in after


@pytest.mark.full
def test_a_loader_on_the_disk_uses_the_roms_driver_on_the_stamped_partition(lab):
    rom, disk = lab.directory / "site.rom", lab.directory / "disk"
    subprocess.run([CHECKOUT / "util/ibboot-stamp", BUILD / "15b3673c.rom", "-o", rom,
                    "--set", "pkey=0x8005"], check=True, timeout=120)
    serve_grub(lab, "grubx64.efi")
    for directory in "EFI/BOOT", "grub":
        (disk / directory).mkdir(parents=True)
    shutil.copy(lab.root.path / "grubx64.efi", disk / "EFI/BOOT/BOOTX64.EFI")
    (disk / "grub/grub.cfg").write_text("""net_bootp efinet0
        set net_default_server=192.0.2.1
        set root=tftp
        set prefix=(tftp)/grub
        source /grub/grub.cfg
    """)
    result = lab.boot("--via", "efi-rom", "--firmware", rom, "--partition", "0x8005",
                      f"--node-args=-drive if=virtio,format=raw,readonly=on,file=fat:{disk}")
    lab.root.assert_booted(result)
    assert "InfiniBand network boot" not in result.console


@pytest.mark.full
def test_the_debian_installer_reaches_its_menu_through_shim(lab):
    tree = debian.unpack("debian-installer-12-netboot-amd64")
    root = tree / "usr/lib/debian-installer/images/12/amd64/text"
    result = lab.boot("--via", "efi", "--root", root, "--node-args=-vga none",
                      "--file", "debian-installer/amd64/bootnetx64.efi", until="Advanced options")
    assert "Install" in result.console
