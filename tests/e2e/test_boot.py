"""Linux boots in QEMU over each family of card, and checks the initrd from inside."""

import pytest
from capture import assert_well_formed, decode
from harness import IPXE_LKRN, demo


@pytest.mark.parametrize("hca, via", [
    ("hermon", "rom"), ("arbel", "rom"), ("tavor", "rom"),
    ("connectx3", "bios-only-rom"), ("connectx3", "efi-only-rom"),
])
def test_the_option_rom_boots_linux(lab, hca, via):
    extra = lab.root.extra_initrd("second.img", 1_000_001)
    lab.root.script(f"kernel http://${{next-server}}/vmlinuz {demo.KERNEL_ARGUMENTS} mark=${{ip}}",
                    "initrd http://head.lab/initrd.img", "initrd second.img", "boot")
    result = lab.boot("--hca", hca, "--via", via)
    lab.root.assert_booted(result)
    assert extra in result.lines
    assert f"demo: cmdline {demo.KERNEL_ARGUMENTS} mark=192.0.2." in result.console
    assert result.stats["node0.hca0.handover_checks"] == 1
    assert result.stats["node0.hca0.rules_waived"] == 0


@pytest.mark.parametrize("hca", ["hermon", pytest.param("arbel", marks=pytest.mark.full)])
def test_debians_ipxe_boots_linux(lab, hca):
    result = lab.boot("--hca", hca, "--via", "lkrn", "--firmware", IPXE_LKRN, "--lossless",
                      until=demo.INTACT)
    assert "iPXE" in result.console
    lab.root.assert_booted(result)


def test_the_demo_notices_one_wrong_byte(lab):
    initrd = bytearray((demo.root() / "initrd.img").read_bytes())
    initrd[-demo.FILLER_BYTES // 2] ^= 1
    lab.root.write("initrd.img", initrd)
    result = lab.boot("--via", "lkrn", "--no-redirect", until=demo.INTACT, check=False)
    assert result.status == 1 and "demo: the initrd is DAMAGED" in result.lines, result


def test_wireshark_decodes_a_capture(lab):
    pcap = lab.directory / "fabric.pcap"
    lab.root.random_file("data", 300_000)
    lab.root.script("imgfetch http://head.lab/data", "echo fetched")
    lab.boot("--via", "host", "--pcap", pcap, "--guid", "f452140300280581", until="fetched")
    assert_well_formed(pcap, "arp", "dhcp", "dns", "tftp", "http")
    assert ["f4:52:14:28:05:81"] in decode(pcap, "dhcp.hw.mac_addr")
