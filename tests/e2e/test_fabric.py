"""The host build through the fabric's faults and partitions, against the embedded head."""

import pytest

from harness import CTRL_B

MIB = 1 << 20


def serve_payload(lab, size=8 * MIB, *first_lines):
    """A script that says "intact" once a download has arrived with the right hash."""
    digest = lab.root.random_file("payload", size)
    lab.root.script(*first_lines, f"imgfetch --sha256 {digest} http://${{next-server}}/payload",
                    "ibstat", "echo intact")


def boot(lab, *arguments):
    return lab.boot("--via", "host", *arguments, until="intact")


def enter_shell(node):
    node.expect("ibboot")
    node.send(CTRL_B)
    node.expect("ibboot>")


def faults(*specs):
    return [word for spec in specs for word in ("--fault", spec)]


@pytest.mark.parametrize("hca", ["hermon", "arbel", "connectx4"])
def test_a_boot_asks_the_administrator_three_things(lab, hca):
    result = lab.boot("--via", "host", "--hca", hca, *faults("mkey=0x1234"))
    lab.root.assert_booted(result)
    stats = result.stats
    assert (stats["sa_joins"], stats["sa_paths"], stats["sa_leaves"]) == (1, 1, 1)
    assert stats["sm_bad_answers"] == 0


@pytest.mark.parametrize("fault, sentence", [
    ("no-cable", "Check the cable"),
    ("no-sm", "no subnet manager has activated the port"),
    ("sa-silent", "no answer from the subnet administrator"),
    ("join-refused", "refused to let us join the broadcast group of partition 0xffff"),
])
def test_each_missing_piece_is_named(lab, fault, sentence):
    with lab.start("--via", "host", *faults(fault)) as node:
        enter_shell(node)
        node.send("iflinkwait --timeout 5000 net0\r")
        node.expect(sentence)
        node.fault("none")
        node.send("dhcp net0 && echo leased ${ip}\r")
        node.expect("leased 192.0.2.")


@pytest.mark.parametrize("fault", ["no-cable+2s", "no-sm+2s", "join-refused+2s", "sa-silent+2s",
                                   "no-path+2s", "sa-busy=50%", "mad-loss=10%"])
def test_a_late_or_lossy_fabric_only_delays(lab, fault):
    serve_payload(lab, MIB)
    boot(lab, *faults(fault))


@pytest.mark.parametrize("hca, fault", [
    ("hermon", "no-cable@2MiB+1s"),
    ("arbel", "no-cable@2MiB+1s"),
    ("hermon", "sm-restart@2MiB"),
    ("arbel", "sm-failover@2MiB"),
    ("hermon", "reregister@2MiB"),
    ("connectx3", "lid-change@2MiB"),
    ("tavor", "lid-change@2MiB"),
    ("hermon", "card-fatal@2MiB"),
    ("arbel", "card-fatal@2MiB"),
    ("connectib", "sm-failover@2MiB"),
    ("connectx5", "sm-restart@2MiB"),
    ("connectx6", "lid-change@2MiB"),
    ("connectx7", "card-fatal@2MiB"),
])
def test_a_download_survives(lab, hca, fault):
    serve_payload(lab, 24 * MIB)
    result = boot(lab, "--hca", hca, *faults(fault))
    assert result.stats["sa_joins"] >= 2
    assert ("Resetting it." in result.console) == fault.startswith("card-fatal")


@pytest.mark.parametrize("hca, membership", [("hermon", "full"), ("hermon", "limited"),
                                             ("connectib", "full"), ("connectx5", "limited")])
def test_the_boot_partition_is_found(lab, hca, membership):
    serve_payload(lab, MIB)
    result = boot(lab, "--hca", hca, "--partition", f"0x12:{membership}",
                  "--partition", "0x7fff:limited")
    assert result.stats["sa_joins"] == 1


def test_a_partition_without_dhcp_is_given_up(lab):
    serve_payload(lab, MIB)
    result = boot(lab, "--partition", "0x12", "--partition", "0x7fff:full")
    assert result.stats["sa_leaves"] >= 1


@pytest.mark.parametrize("hca", ["hermon", "connectx5"])
def test_an_mtu_of_4096_is_used(lab, hca):
    serve_payload(lab)
    stats = boot(lab, "--hca", hca, "--mtu", "4096").stats
    assert stats["node_bytes_in"] / stats["node_packets_in"] > 3000


@pytest.mark.parametrize("hca", ["hermon", "arbel", "connectx6"])
def test_a_bad_wire_damages_nothing(lab, hca):
    serve_payload(lab, 4 * MIB)
    bad_wire = faults("loss=5%", "duplicate=5%", "reorder=5%", "corrupt=5%")
    stats = boot(lab, "--hca", hca, *bad_wire).stats
    for kind in "lost", "duplicated", "reordered", "corrupted":
        assert stats[f"fault_{kind}"] > 0


def test_a_flapping_link_only_delays(lab):
    serve_payload(lab, 24 * MIB)
    assert boot(lab, *faults("flap=400@1MiB+3s")).stats["sa_joins"] >= 2


@pytest.mark.parametrize("key", ["pkey", "qkey"])
def test_packets_with_a_wrong_key_are_not_heard(lab, key):
    with lab.start("--via", "host", *faults(f"wrong-{key}")) as node:
        enter_shell(node)
        node.send("ifopen net0 && iflinkwait net0 && dhcp --timeout 3000 net0 || ifstat net0\r")
        node.expect("RX: 0 packets")
        assert node.stats()["gateway_to_fabric"] > 0


def test_the_other_port_takes_over(lab):
    serve_payload(lab, 24 * MIB, "prompt ready")
    with lab.start("--via", "host", "--hca", "hermon,cabled=12", *faults("no-cable=2")) as node:
        node.expect("ready")
        node.fault("none")
        node.fault("no-cable=1@2MiB")
        node.send("\r")
        node.expect("ready")
        node.send("\r")
        assert "Port 2 (net0)" in node.expect("intact")


def test_a_card_that_stops_answering_is_reset(lab):
    serve_payload(lab, MIB, "prompt ready")
    with lab.start("--via", "host") as node:
        node.expect("ready")
        node.fault("command-hang=1")
        node.expect("stopped answering commands. Resetting it.")
        node.send("\r")
        node.expect("intact")
