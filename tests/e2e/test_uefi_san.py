"""Remote disks under UEFI: Debian's GRUB on Block I/O, from nginx."""

import os

import pytest

import boot_tables
import disks
import dma_report
import tgt
from harness import BUILD, debian, demo, sha256
from test_ethernet import CARD as ETHERNET_CARD
from test_https import Site
from test_secure_boot import SHIM, SiteKey, microsoft_variables
from test_uefi_loaders import serve_grub
from test_uefi_snp import loader_for_other_clients

pytestmark = pytest.mark.full

SERVER = "http://192.0.2.1"
BROADCAST = ("python3 -c 'import socket; s = socket.socket(type=socket.SOCK_DGRAM); "
             "s.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1); "
             "[s.sendto(bytes(900), (\"192.0.2.255\", 9)) for _ in range(50)]'; sleep 1")
WAIT_FOR_ESCAPE = ["echo GRUB waits", "sleep --interruptible 1000"]


def local_grub(lab):
    """A local disk with a loader, which looks for its menu on all disks, and has none itself."""
    disk = lab.directory / "local"
    (disk / "EFI/BOOT").mkdir(parents=True)
    (disk / "EFI/BOOT/BOOTX64.EFI").write_bytes((disks.loaders() / "grub.efi").read_bytes())
    return f"--node-args=-drive if=virtio,format=raw,readonly=on,file=fat:{disk}"


def test_the_combined_rom_boots_an_iso_through_a_lost_link_and_a_new_manager(lab):
    disks.grub_iso(lab, "grub.iso")
    lab.root.script(f"sanboot {SERVER}/grub.iso")
    result = lab.boot("--via", "efi-rom", "--fault", "no-cable@3MiB+2s",
                      "--fault", "sm-failover@6MiB")
    lab.root.assert_booted(result)
    assert "GRUB runs from cd0" in result.console


def test_the_rom_boots_an_iso_by_https_from_the_root_path(lab):
    site = Site(lab)
    disks.grub_iso(lab, "grub.iso")
    config = lab.file("dnsmasq", "dhcp-option=option:root-path,https://head.lab/grub.iso\n")
    lab.root.assert_booted(lab.boot("--via", "efi-only-rom", *site.serve(), "--dnsmasq", config,
                                    "--firmware", site.stamp("15b3673c-uefi.rom"), "--file", ""))


def test_secure_boot_takes_debians_shim_from_an_iso_on_ethernet_but_no_unsigned_loader(lab):
    site = SiteKey(lab.directory, "site")
    signed = debian.unpack("grub-efi-amd64-signed") / "usr/lib/grub/x86_64-efi-signed"
    menu = f"linux /vmlinuz {demo.KERNEL_ARGUMENTS} efi=debug\ninitrd /initrd.img\nboot\n"
    disks.grub_iso(lab, "unsigned.iso")
    disks.grub_iso(lab, "signed.iso", files={
        "EFI/BOOT/BOOTX64.EFI": SHIM, "EFI/BOOT/grubx64.efi": signed / "gcdx64.efi.signed",
        ".disk/info": b"", "boot/grub/grub.cfg": menu.encode()})
    lab.root.script(f"sanboot {SERVER}/unsigned.iso ||", f"sanboot {SERVER}/signed.iso")
    result = lab.boot(
        "--via", "efi", "--hca", ETHERNET_CARD,
        "--firmware", site.sign(BUILD / "ibboot.efi", lab.directory / "site.efi"),
        "--uefi-vars", microsoft_variables(lab.directory / "variables", db=site))
    lab.root.assert_booted(result)
    assert "Secure Boot refused \\EFI\\BOOT\\BOOTX64.EFI" in result.console
    assert "UEFI Secure Boot is enabled" in result.console


def test_options_choose_a_partition_beyond_2_tib_over_the_firmwares_driver(lab):
    disks.grub_disk(lab, "disk", start=3 << 40, files={"site.efi": disks.loaders() / "grub.efi"})
    wrong = ["--label other", "--extra \\absent", "--filename \\absent.efi",
             f"--uuid {disks.PARTITION_GUID.replace('6b', '7b')}"]
    lab.root.script(f"sanhook --drive 0x81 {SERVER}/disk",
                    *(f"sanboot --drive 0x81 {option} ||" for option in wrong),
                    f"sanboot --label {disks.LABEL} ||", "sanunhook --drive 0x81",
                    "sanboot --drive 0x81 ||", f"sanhook {SERVER}/disk",
                    f"sanboot --drive 0 --label {disks.LABEL.lower()} --extra \\vmlinuz "
                    f"--uuid {disks.PARTITION_GUID} --filename \\site.efi")
    result = lab.boot("--via", "efi-snp")
    lab.root.assert_booted(result)
    assert result.console.count("Drive 0x81 has no ") == len(wrong)
    assert "No local disk has a loader on such a file system." in result.console
    assert "There is no local disk 0x81." in result.console


def test_a_chained_loader_uses_the_network_and_the_disk_together(lab):
    disks.grub_iso(lab, "grub.iso")
    serve_grub(lab, "grubx64.efi")
    lab.root.write("grub/grub.cfg", f"""linux (cd0)/vmlinuz {demo.KERNEL_ARGUMENTS}
        initrd (http)/initrd.img
        boot
    """)
    lab.root.script(f"sanhook {SERVER}/grub.iso", "chain grubx64.efi")
    result = lab.boot("--via", "efi")
    lab.root.assert_booted(result)
    assert "Trying again" not in result.console


def test_a_local_loader_reads_and_writes_a_hooked_disk_with_sectors_of_4096_bytes(lab):
    disk = disks.grub_disk(lab, "disk", ["set mark=written", "save_env mark"], sector_bytes=4096)
    target = tgt.Tgt(lab)
    target.add("large", (disk, 4096))
    lab.root.script(f"sanhook --drive 0x82 {tgt.root_path('large')}", "sanboot --no-describe")
    lab.root.assert_booted(lab.boot("--via", "efi", local_grub(lab), *target.options()))
    assert b"\nmark=written\n" in disk.read_bytes()


def test_the_roms_drive_serves_the_next_boot_option(lab):
    disks.grub_iso(lab, "grub.iso", commands=["sha256sum /initrd.img"])
    lab.root.link("grub.efi", disks.loaders() / "grub.efi")
    lab.root.script(f"sanhook {SERVER}/grub.iso", "exit")
    result = lab.boot("--via", "efi-only-rom", "--dnsmasq",
                      loader_for_other_clients(lab, "grub.efi"), until="  /initrd.img")
    assert "Start PXE over IPv4" in result.console
    assert sha256((lab.root.path / "initrd.img").read_bytes()) in result.console


def test_an_applications_drive_goes_when_it_exits_and_its_table_stays(lab):
    local = disks.grub_disk(lab, "local", ["ls"], **boot_tables.reporting(lab))
    target = tgt.Tgt(lab)
    target.add("new", lab.root.write("new", bytes(1 << 20)))
    lab.root.script(f"sanhook {tgt.root_path('new')}", "exit")
    result = lab.boot("--via", "efi", *target.options(),
                      f"--node-args=-drive if=none,id=local,format=raw,file={local} "
                      "-device virtio-blk-pci,drive=local,bootindex=9")
    assert "(hd1)" in result.console and "(hd2)" not in result.console
    assert boot_tables.reported(result)["target0/target-name"] == f"{tgt.IQN}:new"


def test_an_iso_that_changes_under_the_loader_boots_nothing(lab):
    iso = disks.grub_iso(lab, "grub.iso", commands=WAIT_FOR_ESCAPE)
    lab.root.script(f"sanboot {SERVER}/grub.iso")
    with lab.start("--via", "efi") as node:
        node.expect("GRUB waits")
        os.utime(iso, (0, 0))
        node.monitor("sendkey esc")
        node.expect("grub.iso: The file has changed on the server.")
        node.expect("you need to load the kernel first")


def test_the_card_runs_under_the_loader_and_writes_nothing_once_linux_does(lab):
    disks.grub_iso(lab, "grub.iso", commands=WAIT_FOR_ESCAPE,
                   arguments="ignore_loglevel earlyprintk=ttyS0 rdinit=/absent panic=0")
    lab.root.script(f"sanboot {SERVER}/grub.iso")

    def after_traffic():
        dma_report.mark(node)
        node.on_head(BROADCAST)
        return dma_report.ask(node)

    with lab.start("--via", "efi", "--handover", "Linux version") as node:
        node.expect("GRUB waits")
        report = after_traffic()
        assert report.wrote and report.reaches
        node.monitor("sendkey esc")
        node.expect("Linux version")
        assert after_traffic() == dma_report.Report([], [])
