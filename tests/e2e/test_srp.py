"""SRP against Linux's ib_srpt, on the Linux head."""

import re
import struct

import pytest

import boot_tables
import dma_report
from disks import grub_disk
from harness import DEFAULT_GUID, sha256
from lab.launcher.srp import root_path
from scsi_disks import (MIB, PROMPT, TIB, ask, assert_reads, assert_works, assert_writes, bytes_of,
                        disk_file, handover, read_command, write)

HEAD, HEAD_PORT, PREFIX = "0002c90300fe0000", "0002c90300fe0001", "fe80000000000000"
NODE_PORT = f"{DEFAULT_GUID:016x}"


def assert_sbft(digits, lun):
    table = bytes.fromhex(digits)[:136]
    assert struct.unpack_from("<4sIB", table) == (b"sBFT", 136, 1) and sum(table) % 256 == 0
    scsi, srp, ib = (table[at:] for at in struct.unpack_from("<3H", table, 36))
    assert scsi[:8] == bytes([0, lun, 0, 0, 0, 0, 0, 0])
    assert srp[:32].hex(" ", 8).split() == ["0" * 16, NODE_PORT, HEAD, HEAD]
    assert ib.hex(" ", 8).split() == [PREFIX, NODE_PORT, PREFIX, HEAD_PORT, HEAD, "ffff" + "0" * 12]


def assert_target_reaches_nothing(node):
    assert node.stats()["node0.hca0.remote_regions"] == 0
    assert not [what for _, _, what in dma_report.ask(node).reaches if what.startswith("remote")]


def check_a_cable_that_is_pulled_in_mid_read(node, disk):
    """The lab pulls it, once 1 MiB has come."""
    ask(node, f"sanhook {root_path()}")
    node.send(read_command(0, 4 * MIB) + "\r")
    node.expect("Trying again.")
    assert_target_reaches_nothing(node)
    node.fault("none")
    assert sha256(disk.read_bytes()) in node.expect(PROMPT)
    assert_target_reaches_nothing(node)
    assert node.stats()["node0.hca0.remote_read_bytes"] == 0
    assert_writes(node, disk, MIB, 4096)
    assert node.stats()["node0.hca0.remote_read_bytes"] == 4096
    ask(node, "sanunhook")


def check_refusals(node):
    assert "the target has no such LUN for this node" in ask(node, f"sanhook {root_path(9)}")
    assert "another TARGET_EXT or IOC_GUID" in ask(node, f"sanhook {root_path()[:-1]}7")
    ask(node, "set san-retries 0")
    other_service = root_path().replace(f"::{HEAD}:", "::0000000000000007:")
    assert "no SRP target has that SERVICE_ID" in ask(node, f"sanhook {other_service}")
    ask(node, "clear san-retries")
    node.on_head("/lab/service.sh srp stop; /lab/service.sh srp start 0002:c903:0000:0007")
    assert "no ACL for the port 0002:c903:00a1:b2c1" in ask(node, f"sanhook {root_path()}")
    node.on_head("/lab/service.sh srp restart")


def check_reconnects(node, disk):
    end = disk.stat().st_size
    assert_sbft(re.search(r"table sBFT (\w+)", ask(node, f"sanhook {root_path(3)}"))[1], 3)

    node.on_head("/lab/service.sh srp stop")
    node.send(read_command(end - MIB, MIB) + "\r")
    node.expect("not enabled")
    node.on_head("/lab/service.sh srp start")
    assert sha256(bytes_of(disk, end - MIB, MIB)) in node.expect(PROMPT)

    node.on_head("/lab/service.sh opensm restart")
    assert_writes(node, disk, TIB, MIB)
    assert_reads(node, disk, end - 3 * MIB, MIB)


@pytest.mark.parametrize("card", [pytest.param("hermon", marks=pytest.mark.full),
                                  pytest.param("connectx4", marks=pytest.mark.slow)])
def test_disks_of_each_shape_refusals_and_reconnects(lab, card):
    disks = [(disk_file(lab, f"{size}-{sector}", size), sector) for size, sector in
             ((4 * MIB, 512), (4 * MIB, 2048), (4 * MIB, 4096), (3 * TIB, 512))]
    served = [f"--srp={path},block={sector}" for path, sector in disks]
    lab.root.script("ifclose", "shell")  # SRP needs no IP
    with lab.start("--via", "host", "--hca", card, "--head", "linux", *served,
                   "--fault", "no-cable@1MiB",
                   f"--srp={disk_file(lab, 'protected', MIB)},ro") as node:
        node.expect(PROMPT)
        check_a_cable_that_is_pulled_in_mid_read(node, disks[0][0])
        for lun, (path, sector) in enumerate(disks):
            assert_works(node, root_path(lun), path, sector)
        assert "read-only" in ask(node, f"sanhook {root_path(4)}")
        assert "read-only" in write(node, 0, 512)
        ask(node, "sanunhook")
        check_refusals(node)
        check_reconnects(node, disks[3][0])


@pytest.mark.parametrize("card, via", [
    pytest.param("hermon", "lkrn", marks=pytest.mark.full),
    *(pytest.param(*case, marks=pytest.mark.slow) for case in [
        ("arbel", "lkrn"), ("connectx4", "lkrn"), ("hermon", "efi"), ("connectx4", "efi")])])
def test_grub_boots_linux_which_finds_the_sbft(lab, card, via):
    disk = grub_disk(lab, "disk", ["set mark=written-by-grub", "save_env mark"],
                     **boot_tables.reporting(lab)).rename(lab.directory / "disk")
    option = lab.file("option", f'dhcp-option=17,"{root_path()}"\n')
    result = lab.boot("--via", via, "--hca", card, "--head", "linux", "--srp", disk,
                      "--file", "", "--dnsmasq", option, *handover(via))
    lab.root.assert_booted(result)
    assert b"\nmark=written-by-grub\n" in disk.read_bytes()
    assert_sbft(boot_tables.reported(result)["sBFT"], 0)
