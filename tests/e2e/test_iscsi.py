"""iSCSI against Debian's tgt, and against the target in Linux."""

import re
import struct

import pytest

import boot_tables
import tgt
from disks import grub_disk
from harness import debian, sha256
from head_programs import quoted
from scsi_disks import (MIB, PROMPT, TIB, ask, assert_reads, assert_works, assert_writes, bytes_of,
                        disk_file, handover, read_command, write)
from tgt import Tgt, root_path

MAC = "00:02:c9:a1:b2:c1"
INITIATOR = "iqn.2010-04.org.ipxe:n7"
CHAP = f"set username {tgt.USER} && set password {tgt.SECRET}"
MUTUAL = f"set reverse-username {tgt.REVERSE_USER} && set reverse-password {tgt.REVERSE_SECRET}"
HOST_NAME = f"dhcp-host={MAC},192.0.2.77,n7\n"


def shell(lab, target, *arguments):
    lab.root.script("set initiator-iqn iqn.node", "shell")
    return lab.start("--via", "host", *target.options(), *arguments)


def test_disks_of_each_shape_are_read_and_written(lab):
    target = Tgt(lab)
    disks = [(disk_file(lab, f"{size}-{sector}", size), sector) for size, sector in
             ((4 * MIB, 512), (4 * MIB, 2048), (4 * MIB, 4096), (3 * TIB, 512))]
    number = target.add("disks", *disks, disks[0], parameters=[("MaxBurstLength", 4096 * 5)])
    target.setup.append(f"--op update --mode logicalunit --tid {number} --lun 5 "
                        "--params readonly=1")
    target.setup.append(f"--op new --mode logicalunit --tid {number} --lun 6 --device-type cd "
                        f"--backing-store {quoted(disks[1][0])}")
    with shell(lab, target) as node:
        node.expect(PROMPT)
        assert "read-only" in ask(node, f"sanhook {root_path('disks', 6)}")
        assert_reads(node, disks[1][0], 0, 4 * MIB)
        ask(node, "sanunhook")
        for lun, (path, sector) in enumerate(disks, 1):
            assert_works(node, root_path("disks", lun, "head.lab"), path, sector)
        assert "read-only" in ask(node, f"sanhook {root_path('disks', 5)}")
        assert "read-only" in write(node, 0, 512)
        ask(node, "sanunhook")
        assert "I_T nexus:" not in node.on_head(target.admin("--op show --mode target"))


def test_each_refusal_gets_a_sentence_and_no_secret_is_printed(lab):
    target, disk = Tgt(lab), disk_file(lab, "disk", MIB)
    target.add("open", disk)
    target.add("private", disk, admit="--initiator-name iqn.other")
    target.add("chap", disk, chap="one-way")
    target.add("mutual", disk, chap="mutual")
    cases = [
        ("", root_path("open", 9), "the target has no such LUN for this node"),
        ("", root_path("open", 0), "With tgt, disks start at LUN 1."),
        ("", root_path("nothing"), "no such target, or hides it from iqn.node."),
        ("", root_path("private"), "no such target, or hides it from iqn.node."),
        ("", root_path("chap"), "demands CHAP, which needs the settings username and password"),
        (CHAP + "!", root_path("chap"), "does not accept the settings username and password"),
        (CHAP, root_path("chap"), "Drive 0x80 is"),
        ("", root_path("open"), "Drive 0x80 is"),
        (MUTUAL + "!", root_path("mutual"), "did not prove who it is"),
        (MUTUAL, root_path("mutual"), "Drive 0x80 is"),
        ("", root_path("chap"), "or has no secret of its own"),
        ("", root_path("open"), "reverse-username"),
        *(("", f"iscsi:{tgt.USER}:{tgt.SECRET}{at}192.0.2.1::::iqn", "not into the root path")
          for at in ("@", "%40")),
    ]
    lab.root.script("set initiator-iqn iqn.node", *(
        line for before, uri, _ in cases
        for line in (before, "echo CASE", f"sanhook --no-describe {uri} && sanunhook ||")),
        "show", "report", "echo the end")
    result = lab.boot("--via", "host", *target.options(), until="the end")
    for printed, (_, _, wanted) in zip(result.console.split("CASE")[1:], cases, strict=True):
        assert wanted in printed and "Trying again" not in printed, result
    assert "reverse-password:string = (hidden)" in result.console
    assert tgt.SECRET not in result.console and tgt.REVERSE_SECRET not in result.console


def ibft_structures(table):
    """In the order in which the control structure lists them."""
    assert sum(table) % 256 == 0 and struct.unpack_from("<4sIB", table) == (b"iBFT", len(table), 1)
    control = table[48:48 + struct.unpack_from("<H", table, 50)[0]]
    offsets = [at for at, in struct.iter_unpack("<H", control[8:]) if at]
    assert all(at % 8 == 0 for at in offsets)
    return [table[at:at + struct.unpack_from("<H", table, at + 2)[0]] for at in offsets]


def test_dhcp_gives_all_that_a_boot_needs(lab):
    target, disk = Tgt(lab), disk_file(lab, "disk", MIB)
    target.add("disk", disk, chap="mutual", admit="--initiator-name iqn.from.dhcp")
    names = tgt.USER, tgt.SECRET, tgt.REVERSE_USER, tgt.REVERSE_SECRET
    options = lab.file("options", "\n".join([
        f'dhcp-option=17,"{root_path("disk")}"', 'dhcp-option=203,"iqn.from.dhcp"',
        "dhcp-option=encap:175,176,1b",  # no wait for ProxyDHCP
        *(f'dhcp-option=encap:175,{code},"{name}"' for code, name in enumerate(names, 190)), ""]))
    result = lab.boot("--via", "host", "--file", "", "--dnsmasq", options, *target.options())
    assert f"host: disk sha256 {sha256(disk.read_bytes())}" in result.lines, result


def test_sanboot_describes_a_hooked_disk_anew(lab):
    target = Tgt(lab)
    target.add("disk", disk_file(lab, "disk", MIB))
    lab.root.script("set initiator-iqn iqn.node", f"sanhook {root_path('disk')}",
                    "set net0/gateway 192.0.2.254", "sanboot")
    result = lab.boot("--via", "host", *target.options())
    table = bytes.fromhex(re.findall(r"table iBFT (\w+)", result.console)[-1])
    assert ibft_structures(table)[1][36:40] == bytes([192, 0, 2, 254])


def test_a_redirect_is_followed_and_the_ibft_names_each_first_portal(lab):
    front, target, disk = Tgt(lab, 860), Tgt(lab), disk_file(lab, "disk", MIB)
    front.add("disk", parameters=[("RedirectAddress", "192.0.2.1"), ("RedirectPort", 3260),
                                  ("RedirectReason", "Temporary")])
    target.add("disk", disk)
    lab.root.script("set net0/ip 192.0.2.9", "set net0/netmask 255.255.255.128",
                    "set initiator-iqn iqn.node",
                    f"sanboot {root_path('disk', port=860)} {root_path('spare', 2, 'head.lab')}")
    result = lab.boot("--via", "host", "--hca", "hermon,port1=eth,ports=1", *front.options(),
                      *target.options())
    assert f"host: disk sha256 {sha256(disk.read_bytes())}" in result.lines, result
    table = bytes.fromhex(re.search(r"host: table iBFT (\w+)", result.console)[1])
    _, nic, first, second = ibft_structures(table)
    assert nic[16:24] == bytes([255, 255, 192, 0, 2, 9, 25, 1])  # the last: set by hand
    assert struct.unpack_from("<B13x4sH2s6xBB", first, 4) == (0, b"\xc0\0\2\1", 860, b"\0\1", 0, 0)
    assert struct.unpack_from("<B13x4sH2s", second, 4) == (1, b"\xc0\0\2\1", 3260, b"\0\2")


@pytest.mark.full
def test_a_target_that_comes_back_costs_a_reconnect_but_another_disk_is_refused(lab):
    target, disk = Tgt(lab), disk_file(lab, "disk", 64 * MIB)
    with open(disk, "r+b") as file:
        file.write(bytes_of(disk, 62 * MIB, 2 * MIB)[::-1])
    number = target.add("disk", disk)
    with shell(lab, target, "--fault", "no-cable@1MiB+200ms") as node:
        node.expect(PROMPT)
        ask(node, f"sanhook {root_path('disk')}")
        assert_reads(node, disk, 0, 2 * MIB)

        node.on_head(target.kill())
        node.send(read_command(61 * MIB, MIB) + "\r")
        node.expect("Trying again.")
        node.on_head(target.start())
        assert sha256(bytes_of(disk, 61 * MIB, MIB)) in node.expect(PROMPT)

        sessions = node.on_head(target.admin(f"--op show --mode conn --tid {number}"))
        session = re.search(r"Session: (\d+)", sessions)[1]
        node.on_head(target.admin(f"--op delete --mode conn --tid {number} --sid {session} "
                                  "--cid 0"))
        assert_writes(node, disk, 8 * MIB, MIB)

        node.fault("sm-failover")
        assert_reads(node, disk, 63 * MIB, MIB)

        node.on_head(target.kill())
        target.setup.append(f"--op update --mode logicalunit --tid {number} --lun 1 "
                            "--params scsi_sn=another")
        node.on_head(target.start())
        assert "another disk" in write(node, 16 * MIB, MIB)
        assert bytes_of(disk, 16 * MIB, MIB) == bytes(MIB)


KERNEL_TARGET = f"""set -e
insmod /srv/crc32c_generic.ko
insmod /srv/iscsi_target_mod.ko
disk=/sys/kernel/config/target/core/iblock_0/lun_0
group=/sys/kernel/config/target/iscsi/{tgt.IQN}:disk/tpgt_1
acl=$group/acls/iqn.node
mkdir -p $group/lun/lun_1 $acl/lun_1 $group/np/192.0.2.1:3260
ln -s $disk $group/lun/lun_1/disk
ln -s $group/lun/lun_1 $acl/lun_1/disk
printf {tgt.USER} >$acl/auth/userid
printf {tgt.SECRET} >$acl/auth/password
printf {tgt.REVERSE_USER} >$acl/auth/userid_mutual
printf {tgt.REVERSE_SECRET} >$acl/auth/password_mutual
echo 3 >$acl/attrib/nopin_timeout
echo 3 >$acl/attrib/nopin_response_timeout
echo 1 >$group/enable
"""


@pytest.mark.slow
def test_linuxs_own_target_which_drops_an_idle_session(lab):
    disk = disk_file(lab, "disk", 3 * TIB)
    for module in "crc32c_generic.ko", "iscsi_target_mod.ko":
        lab.root.link(module, next(debian.kernel_tree().rglob(module)))
    lab.root.write("target.sh", KERNEL_TARGET)
    lab.root.script("set initiator-iqn iqn.other", "shell")
    hook = f"sanhook {root_path('disk')}"
    with lab.start("--via", "host", "--head", "linux", "--srp", disk) as node:
        node.expect(PROMPT)
        node.on_head("sh /srv/target.sh")
        assert "does not admit iqn.other" in ask(node, hook)
        assert "may demand username" in ask(node, f"set initiator-iqn iqn.node && {hook}")
        assert "does not accept" in ask(node, f"{CHAP}! && {hook}")
        assert "no such LUN" in ask(node, f"{CHAP} && {MUTUAL} && sanhook {root_path('disk', 0)}")
        assert_works(node, root_path("disk"), disk, 512)
        ask(node, hook)
        node.on_head("until dmesg | grep -q 'response to NOPIN'; do sleep 1; done")
        assert_reads(node, disk, 3 * TIB - MIB, MIB)


@pytest.mark.full
@pytest.mark.parametrize("via", ["lkrn", "efi"])
def test_grub_boots_linux_which_reads_the_ibft(lab, via):
    disk = grub_disk(lab, "disk", ["set mark=written-by-grub", "save_env mark"],
                     **boot_tables.reporting(lab))
    target = Tgt(lab)
    target.add("linux", disk, chap="mutual", admit=f"--initiator-name {INITIATOR}")
    lab.root.script(CHAP, MUTUAL, f"sanboot {root_path('linux')}")
    result = lab.boot("--via", via, "--dnsmasq", lab.file("host", HOST_NAME), *target.options(),
                      *handover(via))
    lab.root.assert_booted(result)
    assert b"\nmark=written-by-grub\n" in disk.read_bytes()
    wanted = {
        "initiator/initiator-name": INITIATOR, "card": "0x15b3",
        **{f"ethernet0/{name}": value for name, value in {
            "flags": "3", "ip-addr": "192.0.2.77", "prefix-len": "24", "origin": "3",
            "gateway": "192.0.2.1", "primary-dns": "192.0.2.1", "dhcp": "192.0.2.1", "vlan": "0",
            "mac": MAC, "hostname": "n7"}.items()},
        **{f"target0/{name}": value for name, value in {
            "flags": "3", "ip-addr": "192.0.2.1", "port": "3260", "lun": "01000000",
            "nic-assoc": "0", "target-name": f"{tgt.IQN}:linux", "chap-type": "2",
            "chap-name": tgt.USER, "chap-secret": tgt.SECRET, "rev-chap-name": tgt.REVERSE_USER,
            "rev-chap-name-secret": tgt.REVERSE_SECRET}.items()},
    }
    found = boot_tables.reported(result)
    assert {name: found.get(name) for name in wanted} == wanted
