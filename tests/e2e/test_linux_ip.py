"""The linux-ip setting: what the kernel is told, and that dracut can work with it."""

import re

import pytest

import dracut
from harness import debian, demo

GUID = "00:02:c9:03:00:a1:b2:c1"
LEASE = "dhcp-host=id:ff:00:00:00:00:00:02:00:00:02:c9:00:{},192.0.2.77,node7\n"


def command_line(lab, *lines):
    lab.root.script(*lines)
    result = lab.boot("--via", "host", "--dnsmasq", lab.file("lease", LEASE.format(GUID)))
    return re.search(r"host: cmdline (.*)", result.console)[1], result


def test_only_what_would_contradict_it_is_dropped(lab):
    line, result = command_line(
        lab, "set linux-ip eth0 ||", "set linux-ip ib:0 ||", "set linux-ip ib3",
        "kernel vmlinuz a ip=dhcp BOOTIF=01-${mac:hexhyp} ifname=net0:${mac} bootdev=net0 "
        'ifname=lan:02:00:00:00:00:01 gossip=1 b="c ip=d" -- ip=for-init', "boot")
    assert line == (
        "ip=192.0.2.77::192.0.2.1:255.255.255.0:node7:ib3:none "
        "nameserver=192.0.2.1 rd.bootif=0 "
        'a ifname=lan:02:00:00:00:00:01 gossip=1 b="c ip=d" -- ip=for-init')
    assert result.console.count("linux-ip takes an interface name that starts with ib") == 2


def test_without_an_address_it_fails_and_leaves_the_arguments(lab):
    line, result = command_line(lab, "kernel vmlinuz ip=dhcp", "set linux-ip ib0", "ifclose",
                                "boot || clear linux-ip", "boot")
    assert "boot: linux-ip is set, but no open port has an address" in result.console
    assert line == "ip=dhcp"


@pytest.mark.slow
@pytest.mark.parametrize("fabric, lease, interface", [
    ("--hca hermon", LEASE.format(GUID), "ib0"),
    ("--hca arbel,cabled=2 --partition 0x123", LEASE.format(GUID[:-1] + "2"), "ibboot0"),
    ("--hca connectx3,port1=eth,port2=eth --vlan 100",
     "dhcp-host=00:02:c9:a1:b2:c0,192.0.2.77,node7\n", "boot0.100"),
], ids=["ib0", "partition", "vlan"])
def test_dracut_fetches_and_mounts_its_root(lab, fabric, lease, interface):
    name, _, vlan = interface.partition(".")
    start = ["--via", "lkrn", f"--node-args=-append 'set boot-vlan {vlan} && autoboot'"]
    lab.root.link("vmlinuz", debian.kernel())
    for file in "initramfs", "root.squashfs":
        lab.root.link(file, dracut.files() / file)
    # With the arguments that a server sends to Ethernet nodes, which cannot work over IPoIB.
    lab.root.script(f"set linux-ip {name}",
                    "kernel http://head/vmlinuz ip=dhcp BOOTIF=01-${mac:hexhyp} rd.shell=0 "
                    "root=live:http://head.lab/root.squashfs rd.live.overlay.overlayfs=1 "
                    f"rd.net.timeout.carrier=300 rd.retry=900 {demo.KERNEL_ARGUMENTS}",
                    "initrd http://head/initramfs", "boot")
    result = lab.boot(*fabric.split(), *(start if vlan else []),
                      "--dnsmasq", lab.file("lease", lease), until="root: done", timeout=900)
    assert "root: mounted overlay" in result.lines, result
    assert re.search(rf"{interface} +inet 192.0.2.77/24", result.console), result
    assert f"default via 192.0.2.1 dev {interface}" in result.console
    assert "root: name node7" in result.lines
    assert re.search(r'^192.0.2.77 .*"GET /root.squashfs .* 200 .*curl',
                     (lab.logs / "access.log").read_text(), re.MULTILINE)
    assert (lab.logs / "dnsmasq.log").read_text().count("DHCPACK") == 1
