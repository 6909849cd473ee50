"""What unified kernel images, shim and HTTP boot servers expect of the one who loads them."""

import struct
import subprocess

import pytest

import stamping
import test_https
import test_signing
from harness import BUILD, debian, demo

SHIM = debian.unpack("shim-signed") / "usr/lib/shim/shimx64.efi.signed"
STUB = debian.unpack("systemd-boot-efi") / "usr/lib/systemd/boot/efi/linuxx64.efi.stub"
GRUB = debian.unpack("grub-efi-amd64-bin") / "usr/lib/grub/x86_64-efi/monolithic"
HEAD = "http://${next-server}"


def run(*command):
    subprocess.run(command, check=True, capture_output=True, timeout=120)


def unified_image(lab, name, **sections):
    addresses = {"cmdline": 0x30000, "linux": 0x40000, "initrd": 0x2000000}
    run("objcopy", *(word for section, file in sections.items() for word in (
        "--add-section", f".{section}={file}",
        "--change-section-vma", f".{section}={addresses[section]}")), STUB, lab.root.path / name)


def kernel_that_runs_its_command_line(lab):
    """ibboot.efi, as another build and with the image version by which the stub knows a kernel."""
    program = bytearray((BUILD / "ibboot.efi").read_bytes())
    header, = struct.unpack_from("<I", program, 0x3C)
    program[header + 8] ^= 1
    program[header + 24 + 44] = 1
    return lab.root.write("stand-in", program)


def disk_image(lab, name, commands, **files):
    """shim and GRUB on a FAT file system, in the shape that Confluent gives its boot.img."""
    disk = lab.root.path / name
    size = sum(path.stat().st_size for path in files.values()) + (8 << 20)
    run("mformat", "-C", "-i", disk, *f"-r 16 -d 1 -s 32 -h 4 -t {size >> 16} ::".split())
    run("mmd", "-i", disk, "::EFI", "::EFI/BOOT", "::EFI/debian")
    files |= {"EFI/BOOT/BOOTX64.EFI": SHIM, "EFI/BOOT/grubx64.efi": GRUB / "grubx64.efi",
              "EFI/debian/grub.cfg": lab.file("grub.cfg", commands)}
    for path, source in files.items():
        run("mcopy", "-i", disk, source, f"::{path}")
    return disk


def test_shim_a_disk_image_and_a_unified_image_run_and_the_setup_opens(lab):
    lab.root.link("efi/shim.efi", SHIM)
    lab.root.link("efi/grubx64.efi", GRUB / "grubnetx64.efi")
    lab.root.write("grub/grub.cfg", "echo GRUB lay beside shim\nexit\n")
    disk = disk_image(lab, "boot.img", "echo GRUB lay on the disk\nexit\n")
    lab.root.write("short.img", disk.read_bytes()[:100000])
    unified_image(lab, "echo.efi", cmdline=lab.file("echo", "echo its own words"),
                  linux=kernel_that_runs_its_command_line(lab))
    lab.root.script(
        *(f"chain --autofree {HEAD}/{name} ||"
          for name in ("efi/shim.efi", "short.img", "boot.img")),
        f"imgfetch {HEAD}/echo.efi", "chain echo.efi ||",
        "chain echo.efi echo the words of the script ||",
        "echo [${efi/PlatformLang:string}] [${efi/MTC:hexraw}] [${PlatformLang}] [${efi/Absent}]",
        "reboot --setup")
    result = lab.boot("--via", "efi", until="Boot Maintenance Manager")
    assert "GRUB lay beside shim" in result.console
    assert "GET /efi/grubx64.efi" in (lab.logs / "access.log").read_text()
    assert "cut short: 100000 bytes of 8388608." in result.console
    assert "GRUB lay on the disk" in result.console
    assert result.lines.count("its own words") == result.lines.count("the words of the script") == 1
    assert "[en] [01000000] [] []" in result.lines


@pytest.mark.full
def test_under_imgtrust_a_verified_shim_gets_no_unverified_file(lab):
    site = test_signing.Site(lab)
    lab.root.write("shim.efi", SHIM.read_bytes())
    lab.root.link("grubx64.efi", GRUB / "grubnetx64.efi")
    site.sign("shim.efi")
    lab.root.script("imgtrust", test_signing.verify("shim.efi"), "chain shim.efi")
    program = stamping.stamp("ibboot.efi", lab.directory / "site.efi", "--ca", site.cas)
    lab.boot("--via", "efi", "--firmware", program,
             until="grubx64.efi is not verified, so shim.efi does not get it.")
    assert "grubx64.efi" not in (lab.logs / "access.log").read_text()


@pytest.mark.full
def test_linux_in_a_unified_image_keeps_its_command_line_and_initrd(lab):
    unified_image(lab, "uki.efi", cmdline=lab.file("cmdline", demo.KERNEL_ARGUMENTS),
                  linux=demo.root() / "vmlinuz", initrd=demo.root() / "initrd.img")
    lab.root.write("stray", "no initrd")
    lab.root.script("imgfetch stray", f"chain {HEAD}/uki.efi")
    result = lab.boot("--via", "efi")
    lab.root.assert_booted(result)
    assert f"demo: cmdline {demo.KERNEL_ARGUMENTS}" in result.lines
    assert "uki.efi has an initrd of its own, so it gets no other." in result.lines


@pytest.mark.full
def test_an_http_boot_client_boots_linux_from_a_disk_image_by_https(lab):
    disk_image(lab, "boot.img", f"linux /kernel {demo.KERNEL_ARGUMENTS}\ninitrd /initrd\nboot\n",
               kernel=demo.root() / "vmlinuz", initrd=demo.root() / "initrd.img")
    site = test_https.Site(lab)
    program = stamping.stamp("ibboot.efi", lab.directory / "site.efi",
                             "--set", "http-boot=1", "--ca", lab.directory / "root.pem")
    # As Confluent does by default, the server answers nothing but an HTTP boot client.
    config = lab.file("dnsmasq.conf", """
        dhcp-vendorclass=set:class,HTTPClient:Arch:00016
        dhcp-match=set:arch,option:client-arch,16
        dhcp-ignore=tag:!class
        dhcp-ignore=tag:!arch
        dhcp-option-force=60,HTTPClient
    """)
    result = lab.boot("--via", "efi", "--firmware", program, "--dnsmasq", config,
                      "--file", "https://192.0.2.1/boot.img", *site.serve(names="IP:192.0.2.1"))
    lab.root.assert_booted(result)
    assert "https://192.0.2.1/boot.img" in result.console
