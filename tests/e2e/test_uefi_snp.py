"""ibboot.efi on the firmware's own network drivers: OVMF's for virtio, and iPXE's."""

import re

import pytest

from harness import BUILD, IPXE_FILES
from stamping import stamp
from test_uefi_loaders import serve_grub

IPXE = IPXE_FILES / "boot/ipxe.efi"
FIRST_NIC, SECOND_NIC = "52:54:00:a1:b2:01", "52:54:00:a1:b2:02"
FETCH_LARGE = "imgfetch http://192.0.2.1/large"
RUN_PROBE = "chain http://192.0.2.1/probe.efi"


def loader_for_other_clients(lab, name):
    """The firmware's PXE gets that file, and ibboot gets the script."""
    return lab.file("dnsmasq.conf", "dhcp-userclass=set:ours,iPXE\n"
                                    f"dhcp-boot=tag:!ours,{name},,192.0.2.1\n")


def as_another_build(program):
    """An ibboot.efi refuses to run under one with the same time stamp in its PE header."""
    at = int.from_bytes(program[0x3c:0x40], "little") + 8
    return program[:at] + bytes([program[at] ^ 1]) + program[at + 1:]


def test_linux_boots_on_ovmfs_virtio_driver(lab):
    lab.root.script("echo ${net0/mac} is ${net0/busid}", "diagnose", "chain demo.ipxe")
    result = lab.boot("--via", "efi-snp")
    lab.root.assert_booted(result)
    assert f"{FIRST_NIC} is 01:1a:f4:10:00" in result.lines
    assert "run by UEFI's Virtio Network Driver" in result.console


@pytest.mark.full
def test_an_ipxe_roms_driver_survives_loss_and_flaps_and_is_quiet_after_the_hand_over(lab):
    digest = lab.root.random_file("large", 3 << 20)
    lab.root.link("probe.efi", BUILD / "tests/exit-probe.efi")
    lab.root.script("diagnose", FETCH_LARGE, "sha256sum large", RUN_PROBE)
    result = lab.boot("--via", "efi-snp", "--nic", "e1000,rom=ipxe",
                      "--fault", "loss=3%", "--fault", "flap=300@1MiB+1s")
    assert re.search(r"run by UEFI's .*(iPXE|\.efidrv)", result.console), result
    assert digest in result.console
    assert "after the hand-over: quiet" in result.lines


@pytest.mark.full
def test_a_vlan_survives_loss_and_flaps_and_dma_ends_though_the_driver_leaves_it_on(lab):
    digest = lab.root.random_file("large", 3 << 20)
    lab.root.link("probe.efi", BUILD / "tests/exit-probe.efi")
    lab.root.script(FETCH_LARGE, "sha256sum large", RUN_PROBE)
    program = stamp("ibboot.efi", lab.directory / "site.efi", "--set", "boot-vlan=7")
    result = lab.boot("--via", "efi-snp", "--firmware", program, "--vlan", "7",
                      "--fault", "loss=3%", "--fault", "flap=300@1MiB+1s")
    assert digest in result.console
    assert "before the hand-over: DMA" in result.lines
    assert "after the hand-over: quiet" in result.lines


@pytest.mark.full
def test_the_port_that_loaded_us_goes_first_and_grub_runs_on_top(lab):
    serve_grub(lab, "grubx64.efi")
    lab.root.link("ibboot.efi", BUILD / "ibboot.efi")
    lab.root.script("echo ports ${net0/mac} ${net1/mac} ${net2/mac}.", "chain grubx64.efi")
    result = lab.boot("--via", "efi-nic", "--nic", "virtio", "--nic", "virtio",
                      "--node-args=-set device.nic1.bootindex=0",
                      "--dnsmasq", loader_for_other_clients(lab, "ibboot.efi"),
                      until="GRUB has 192.0.2.")
    assert f"ports {SECOND_NIC} {FIRST_NIC} ." in result.lines
    assert FIRST_NIC not in (lab.logs / "dnsmasq.log").read_text()


@pytest.mark.full
def test_another_ibboot_takes_the_firmwares_port_and_not_ours(lab):
    """Each ibboot gives the port back at its exit, and in the end the firmware's PXE uses it."""
    serve_grub(lab, "grubx64.efi")
    lab.root.write("other.efi", as_another_build((BUILD / "ibboot.efi").read_bytes()))
    lab.root.script("echo inner ports ${net0/mac} ${net1/mac}.", "diagnose", name="inner.ipxe")
    lab.root.script("set and:hex 26:26", "chain other.efi dhcp ${and:string} chain inner.ipxe",
                    "dhcp", "imgfetch demo.ipxe", "echo ibboot leaves", "exit")
    result = lab.boot("--via", "efi-snp", "--node-args=-set device.nic0.bootindex=1",
                      "--dnsmasq", loader_for_other_clients(lab, "grubx64.efi"),
                      until="GRUB has 192.0.2.")
    assert f"inner ports {FIRST_NIC} ." in result.lines
    assert "run by UEFI's Virtio Network Driver" in result.console
    assert "Start PXE over IPv4" in result.console.partition("ibboot leaves")[2]


@pytest.mark.full
def test_ipxes_driver_for_an_infiniband_card_by_choice_and_when_ours_fails(lab):
    lab.root.link("site.efi", stamp("ibboot.efi", lab.directory / "site.efi",
                                    "--set", "efi-driver=vendor"))
    digest = lab.root.random_file("large", 1 << 20)
    lab.root.script("chain site.efi dhcp", "imgfetch demo.ipxe", "echo iPXE keeps its network",
                    "chain site.efi shell")
    with lab.start("--via", "efi", "--firmware", IPXE) as node:
        def run(line):
            node.send(f"{line}\r")
            return node.expect("ibboot>")

        def download():
            assert digest in run(f"dhcp && {FETCH_LARGE} && sha256sum large && imgfree")
            return run("diagnose net0")

        assert "iPXE keeps its network" in node.expect(re.compile("ibboot>|Could not boot"))
        assert "run by UEFI's" in download()
        run("set efi-driver own")
        assert "net0: closed, link down, port 1 of 00:" in run("ifstat")
        run("set efi-driver auto")  # stops the card, so the next commands that it gets are ours
        node.fault("command-fail=3")
        assert "going on with the card's UEFI driver" in run("ifstat")
        assert "run by UEFI's" in download()
