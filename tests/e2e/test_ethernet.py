"""Boots through the Ethernet ports of Hermon."""

import re

import pytest

from stamping import stamp
from test_fabric import MIB, enter_shell, faults, serve_payload
from test_pxe_programs import linux_label, serve_pxelinux
from test_uefi_loaders import serve_grub

MAC = "00:02:c9:a1:b2:c0"
CARD = "connectx3,port1=eth,port2=eth"  # no InfiniBand port to wait for
MIXED = "connectx3,port1=eth,cabled=12"


def on_host(*arguments):
    return "--via", "host", "--hca", CARD, *arguments


def download(lab, *arguments):
    return lab.boot(*on_host(*arguments), until="intact")


def test_linux_boots_once_the_other_port_has_found_no_cable(lab):
    result = lab.boot("--hca", "connectx3,port1=eth")
    lab.root.assert_booted(result)
    assert "net0: the link is up, but InfiniBand comes first" in result.console


@pytest.mark.full
@pytest.mark.parametrize("card", [
    "hermon,port1=eth,ports=1", "connectx3,device_id=0x1007,port1=vpi-eth,port2=vpi-eth,cabled=2",
    *(f"hermon,device_id=0x{id}" for id in ("6368", "6372", "6750", "675a", "6764", "676e"))])
def test_each_kind_of_card_boots(lab, card):
    lab.root.assert_booted(lab.boot("--via", "host", "--hca", card))


@pytest.mark.full
def test_the_server_and_linux_know_the_port_by_its_mac(lab):
    lab.root.script("echo ${linktype} ${ip}", "initrd http://head/initrd.img",
                    "boot http://head/vmlinuz BOOTIF=01-${netX/mac:hexhyp}")
    result = lab.boot(*on_host("--dnsmasq", lab.file("lease", f"dhcp-host={MAC},192.0.2.77\n")))
    assert "Ethernet 192.0.2.77" in result.lines
    assert "host: cmdline BOOTIF=01-00-02-c9-a1-b2-c0" in result.console


@pytest.mark.full
def test_infiniband_boots_though_its_manager_is_late(lab):
    lab.root.script("echo by ${netX/linktype}", "chain demo.ipxe")
    result = lab.boot("--via", "host", "--hca", MIXED, *faults("no-sm+1s"))
    lab.root.assert_booted(result)
    assert "by IPoIB" in result.lines
    assert MAC not in (lab.logs / "dnsmasq.log").read_text()


@pytest.mark.full
def test_a_mixed_card_keeps_its_names_and_can_race_both_ports(lab):
    with lab.start("--via", "host", "--hca", "hermon,device_id=0x6750", "--hca", MIXED,
                   *faults("no-sm")) as node:
        enter_shell(node)
        node.send("echo is ${net0/linktype} ${net1/linktype} ${net2/chip}\r")
        node.expect("is Ethernet IPoIB ConnectX EN")
        node.send("set link-order any && dhcp net0 net1 && echo by ${netX/linktype}\r")
        node.expect("by Ethernet")
        node.fault("none")
        node.send("dhcp net1 && ping -c 1 192.0.2.1 && ifclose net1 && autoboot net0\r")
        lab.root.assert_booted(node.wait())


@pytest.mark.full
def test_a_port_changes_its_protocol_and_keeps_its_name_and_settings(lab):
    with lab.start("--via", "host", "--hca", "connectx3,port1=vpi-eth") as node:
        enter_shell(node)
        node.send("set net0/mine kept && vcreate --tag 5 net0 && dhcp net0 && set port-type ib\r")
        node.send("echo is ${net0/linktype} ${net0/mine}\r")
        node.expect("is IPoIB kept")
        node.send("set port-type eth,auto && autoboot net0\r")
        lab.root.assert_booted(node.wait())


@pytest.mark.parametrize("commands, interface", [
    ("set boot-vlan 100 && autoboot", "net0"),
    ("vcreate --tag 100 --priority 3 net0 && autoboot net0-100", "net0-100"),
])
def test_a_vlan_boots_and_is_handed_to_linux(lab, commands, interface):
    lab.root.script("echo on ${ifname}", "set linux-ip ib0 ||", "set linux-ip boot0",
                    "initrd http://head/initrd.img",
                    "boot http://head/vmlinuz ip=dhcp vlan=old.1:old")
    with lab.start(*on_host("--vlan", "100")) as node:
        enter_shell(node)
        node.send("dhcp --timeout 700 net0\r")
        node.expect("no DHCP answer")
        node.send(commands + "\r")
        result = node.wait()
    assert f"on {interface}" in result.lines
    assert "linux-ip is ib0, which Linux takes for InfiniBand" in result.console
    assert re.search(r"cmdline ip=\S*:boot0.100:none vlan=boot0.100:boot0 nameserver=\S* "
                     r"rd.bootif=0$", result.console, re.MULTILINE), result


@pytest.mark.full
def test_dhcp_turns_jumbo_frames_on(lab):
    serve_payload(lab)
    stats = download(lab, "--ethernet-mtu", "9000").stats
    assert stats["node_bytes_in"] / stats["node_packets_in"] > 7000


@pytest.mark.full
def test_spanning_tree_is_waited_out(lab):
    with lab.start(*on_host(*faults("stp=2500"))) as node:
        enter_shell(node)
        node.send("ifclose && dhcp --timeout 1000 net0\r")
        node.expect("spanning tree holds the switch port back")
        node.send("autoboot\r")
        lab.root.assert_booted(node.wait())


def test_a_switch_that_wants_lacp_gets_it(lab):
    result = lab.boot(*on_host("--lacp"))
    lab.root.assert_booted(result)
    assert result.stats["lacp_agreements"] >= 1


def test_a_bad_wire_damages_nothing(lab):
    serve_payload(lab, 4 * MIB)
    stats = download(lab, *faults("loss=5%", "duplicate=5%", "reorder=5%", "corrupt=5%")).stats
    for kind in "lost", "duplicated", "reordered", "corrupted":
        assert stats[f"fault_{kind}"] > 0


@pytest.mark.parametrize("fault", [
    "flap=400@1MiB+1s", "card-fatal@2MiB",
    *(pytest.param(fault, marks=pytest.mark.full)
      for fault in ("no-cable@2MiB+1s", "no-cable+1s", "no-dhcp+1s", "no-http+1s"))])
def test_a_download_survives(lab, fault):
    serve_payload(lab, 24 * MIB)
    result = download(lab, *faults(fault))
    assert ("Resetting it." in result.console) == fault.startswith("card-fatal")


@pytest.mark.full
def test_a_missing_cable_is_named_in_ethernets_words(lab):
    with lab.start(*on_host(*faults("no-cable"))) as node:
        enter_shell(node)
        node.send("set boot-timeout 1 && autoboot\r")
        verdict = node.expect("Nothing could be booted over Ethernet.")
    assert "net0: no Ethernet link" in verdict and "subnet manager" not in verdict


@pytest.mark.full
def test_pxelinux_boots_by_undi_on_a_stamped_vlan(lab):
    serve_pxelinux(lab, "lpxelinux.0", linux_label("http://head/"),
                   "pxelinux.cfg/01-" + MAC.replace(":", "-"))
    rom = stamp("15b31003-bios.rom", lab.directory / "site.rom", "--set", "boot-vlan=100")
    result = lab.boot("--hca", CARD, "--vlan", "100", "--file", "lpxelinux.0",
                      "--firmware", rom)
    lab.root.assert_booted(result)
    assert "BOOTIF=01-00-02-c9-a1-b2-c0" in result.console


@pytest.mark.full
def test_grub_boots_by_snp(lab):
    serve_grub(lab, "grubx64.efi")
    result = lab.boot("--via", "efi", "--hca", CARD, "--file", "grubx64.efi")
    lab.root.assert_booted(result)
    assert "GRUB has 192.0.2." in result.console


@pytest.mark.slow
def test_linuxs_bonding_takes_us_for_its_lacp_partner(lab):
    lab.root.script("prompt leased")
    with lab.start(*on_host("--head", "linux", "--lacp")) as node:
        node.expect("leased")
        bond = node.on_head("for i in $(seq 60); do grep -q 'Partner Mac Address: 00:02' "
                            "/proc/net/bonding/bond0 || sleep 1; done; cat /proc/net/bonding/bond0")
    assert f"Partner Mac Address: {MAC}" in bond
