"""Whole boots on Connect-IB and ConnectX-4 to -8."""

import itertools
import re

import pytest
from harness import CTRL_B

CARDS = ["connectib", "connectx4", "connectx5", "connectx6", "connectx7"]
QUICK = ("connectx5", "rom", "embedded")
# With the one above, each card, each way in and each head at least once.
IN_CI = [("connectib", "usb", "embedded"), ("connectx4", "efi", "embedded"),
         ("connectx6", "usb", "embedded"), ("connectx7", "efi", "linux")]


def tier(case):
    marks = [] if case == QUICK else [pytest.mark.full if case in IN_CI else pytest.mark.slow]
    return pytest.param(*case, marks=marks)


def assert_handed_over(lab, result):
    lab.root.assert_booted(result)
    assert result.stats["node0.hca0.handover_checks"] == 1
    assert result.stats["node0.hca0.rules_waived"] == 0
    assert result.stats["node0.hca0.resets"] <= 2  # the UEFI ROM starts a card before ibboot runs


@pytest.mark.parametrize("hca, via, head", list(map(tier, itertools.product(
    CARDS, ["rom", "usb", "efi"], ["embedded", "linux"]))))
def test_linux_boots(lab, hca, via, head):
    assert_handed_over(lab, lab.boot("--hca", hca, "--via", via, "--head", head))


@pytest.mark.full
def test_the_uefi_rom_takes_over_from_the_vendors_driver(lab):
    result = lab.boot("--hca", "connectx8,left_nodnic=1,stall_pages=40", "--via", "efi-only-rom")
    assert_handed_over(lab, result)


@pytest.mark.parametrize("card, rate", [
    ("connectib,ib_virt=1,interface_step=1,checksum_offload=1", "56 Gb/s (4X FDR)"),
    ("connectx4,ib_virt=0,interface_step=0,checksum_offload=0", "100 Gb/s (4X EDR)"),
    ("connectx6,grh_required=1,link_speeds=1", "200 Gb/s (4X HDR)"),
    ("connectx7,stall_pages=100,left_running=1,return_pages=50", "400 Gb/s (4X NDR)"),
])
def test_each_variant_boots_at_its_full_speed(lab, card, rate):
    lab.root.script("ibstat", "chain demo.ipxe")
    result = lab.boot("--via", "host", "--hca", card)
    assert rate in result.console
    assert_handed_over(lab, result)


def test_a_broadcast_group_at_ndr_takes_only_a_card_that_fast(lab):
    result = lab.boot("--via", "host", "--group-rate", 400,
                      "--hca", "connectx6", "--hca", "connectx7")
    lab.root.assert_booted(result)
    assert result.stats["node0.hca0.rx_bytes"] < 1 << 20 < result.stats["node0.hca1.rx_bytes"]


@pytest.mark.full
def test_linux_accepts_connections_in_a_partition(lab):
    """Their management datagrams need a queue pair that stands in for QP1."""
    digest = lab.root.random_file("data", 2 << 20)
    lab.root.script(f"imgfetch --sha256 {digest} http://head/data", "ifstat", "echo intact")
    result = lab.boot("--via", "host", "--hca", "connectx6", "--head", "linux", "--ipoib-mode",
                      "connected", "--partition", "0x12:limited", until="intact")
    assert "connections: 2" in result.console


def test_an_ethernet_function_is_named_and_the_other_boots(lab):
    result = lab.boot("--via", "host", "--hca", "connectx5,port1=eth", "--hca", "connectx5")
    assert "(ConnectX-5): this port is set to Ethernet, and is left alone" in result.console
    assert result.stats["node0.hca0.register_reads"] == 0
    lab.root.assert_booted(result)


def test_diagnose_names_what_is_missing(lab):
    with lab.start("--via", "host", "--hca", "connectx6", "--fault", "no-sm") as node:
        node.expect("ibboot")
        node.send(CTRL_B)
        node.expect("ibboot>")
        node.send("diagnose\r")
        node.expect("no subnet manager has activated the port")
        node.expect("ibboot>")
        node.fault("none")
        node.send("diagnose && echo all ${}well\r")
        assert re.search(r"200 Gb/s", node.expect("all well"))
