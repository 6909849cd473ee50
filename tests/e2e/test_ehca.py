"""The eHCA driver in the host build: boots, and the fabric's faults."""

import re

import pytest
from test_fabric import MIB, enter_shell, faults, serve_payload

OLD = "ehca,hardware_version=0x01000003,old_firmware=1,long_busy=7,double_cqes=1"
full = pytest.mark.full


def fetch(lab, size, *arguments):
    serve_payload(lab, size)
    return lab.boot("--via", "host", "--hca", "ehca", *arguments, until="intact")


@pytest.mark.parametrize("hca", ["ehca", OLD])
def test_it_boots_and_leaves_the_adapter_free(lab, hca):
    result = lab.boot("--via", "host", "--hca", hca, *faults("mkey=0x1234"))
    lab.root.assert_booted(result)
    stats = result.stats
    assert (stats["sa_joins"], stats["sa_paths"], stats["sa_leaves"]) == (1, 1, 1)
    assert stats["node0.hca0.handover_checks"] == 1


def test_a_missing_cable_is_named_and_devinfo_works(lab):
    with lab.start("--via", "host", "--hca", "ehca", *faults("no-cable")) as node:
        enter_shell(node)
        node.send("iflinkwait --timeout 500 net0\r")
        node.expect("Check the cable")
        node.fault("none")
        node.send("dhcp net0 && devinfo && echo leased ${ip}\r")
        text = node.expect("leased 192.0.2.")
    assert re.search(r"hca_id: +lhca0 \(eHCA2\)", text)
    assert re.search(r"vendor_id: +0x5076", text)
    assert re.search(r"max_pkeys: +16\b", text)
    assert re.search(r"state: +Active \(4\)", text)


@full
@pytest.mark.parametrize("late", [
    ("no-cable+1s", "sa-busy=50%"), ("no-sm+1s", "mad-loss=10%"), ("join-refused+1s", "no-path+2s"),
    ("sa-silent+1s", "no-group+1s"), ("wrong-pkey+1s", "wrong-qkey+1s")], ids="+".join)
def test_a_late_or_lossy_fabric_only_delays(lab, late):
    fetch(lab, MIB, *faults(*late))


@pytest.mark.parametrize("fault", [
    "lid-change@2MiB",
    *(pytest.param(fault, marks=full) for fault in [
        "no-cable@2MiB+1s", "flap=400@1MiB+2s", "sm-restart@2MiB", "sm-failover@2MiB",
        "reregister@2MiB"])])
def test_a_download_survives(lab, fault):
    assert fetch(lab, 24 * MIB, *faults(fault)).stats["sa_joins"] >= 2


@full
def test_a_bad_wire_damages_nothing(lab):
    bad_wire = faults("loss=5%", "duplicate=5%", "reorder=5%", "corrupt=5%")
    stats = fetch(lab, 2 * MIB, *bad_wire).stats
    for kind in "lost", "duplicated", "reordered", "corrupted":
        assert stats[f"fault_{kind}"] > 0


def test_the_boot_partition_is_found(lab):
    result = fetch(lab, MIB, "--partition", "0x12:full", "--partition", "0x7fff:limited")
    assert result.stats["sa_joins"] == 1
