"""DHCP against Debian's Kea."""

import json
import re
import shlex
import subprocess

import pytest
from harness import debian

GUID = "f4:52:14:03:00:28:05:81"
MAC = "f4:52:14:28:05:81"
LONG_ID = "ff:00:00:00:00:00:02:00:00:02:c9:00:" + GUID
RESERVED, POOL = "192.0.2.42", "192.0.2.77"
PACKAGES = ("kea-dhcp4-server", "kea-common")


def configuration(interfaces, subnet, **settings):
    return json.dumps({"Dhcp4": {
        "interfaces-config": interfaces,
        "lease-database": {"type": "memfile", "persist": False},
        "subnet4": [{"id": 1, "subnet": "192.0.2.0/24", "next-server": "192.0.2.1",
                     "boot-file-name": "boot.ipxe", **subnet}],
        **settings,
    }})


def kea(lab, subnet, **settings):
    """The lab's arguments for running Kea on the embedded head, where it sees an Ethernet."""
    tree = debian.unpack(*PACKAGES)
    config = lab.file("kea.json", configuration({"interfaces": ["lab0"]}, subnet, **settings))
    command = shlex.join(["env", f"LD_LIBRARY_PATH={debian.library_path(tree)}",
                          f"{tree}/usr/sbin/kea-dhcp4", "-c", str(config)])
    return ["--fault", "no-dhcp", "--wait-port", "udp:67", "--exec",
            'export KEA_PIDFILE_DIR="$IBLAB_SCRATCH" KEA_LOCKFILE_DIR=none; '
            f'exec {command} >"$IBLAB_LOGS/kea.log" 2>&1']


def reservation(kind, value):
    return {"reservations": [{kind: value, "ip-address": RESERVED}]}


@pytest.mark.parametrize("subnet, address", [
    ({"pools": [{"pool": f"{POOL}/32"}]}, POOL),
    (reservation("hw-address", MAC), RESERVED),
    (reservation("client-id", LONG_ID), RESERVED),
    (reservation("client-id", f"20:{GUID}"), RESERVED),
], ids=["pool", "mac", "long-id", "rfc4390"])
def test_a_node_boots_from_kea(lab, subnet, address):
    lab.root.script("echo lease ${ip} end", "chain demo.ipxe")
    result = lab.boot("--via", "host", "--guid", GUID, *kea(lab, subnet))
    lab.root.assert_booted(result)
    assert f"lease {address} end" in result.lines, result


@pytest.mark.full
def test_on_linuxs_ipoib_kea_serves_through_a_relay(lab):
    """Neither of Kea's sockets hears a node on ib0 itself."""
    tree = debian.unpack(*PACKAGES)
    program = tree / "usr/sbin/kea-dhcp4"
    needed = subprocess.run(["ldd", program], env={"LD_LIBRARY_PATH": debian.library_path(tree)},
                            capture_output=True, text=True, check=True, timeout=60).stdout
    for name, path in ("kea-dhcp4", program), *re.findall(r"(\S+) => (.+) \(0x", needed):
        lab.root.link(f"kea/{name}", path)
    lab.root.write("kea/config", configuration(
        {"interfaces": ["lo/127.0.0.1"], "dhcp-socket-type": "udp"},
        reservation("hw-address", MAC)))
    lab.root.script("echo lease ${ip} end")
    lab.boot("--via", "host", "--guid", GUID, "--head", "linux", "--fault", "no-dhcp",
             "--exec", "KEA_PIDFILE_DIR=/run KEA_LOCKFILE_DIR=none LD_LIBRARY_PATH=/srv/kea "
             "/srv/kea/kea-dhcp4 -p 1067 -c /srv/kea/config",
             "--exec", "dnsmasq --no-daemon --conf-file=/dev/null --port=0 "
             "--dhcp-relay=192.0.2.1,127.0.0.1#1067", until=f"lease {RESERVED} end")
