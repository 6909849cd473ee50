"""DHCP against Debian's Kea. It sees an Ethernet, as it would behind a gateway."""

import json
import shlex

import pytest
from harness import debian

GUID = "f4:52:14:03:00:28:05:81"
MAC = "f4:52:14:28:05:81"
LONG_ID = "ff:00:00:00:00:00:02:00:00:02:c9:00:" + GUID
RESERVED, POOL = "192.0.2.42", "192.0.2.77"


def kea(lab, subnet):
    """The lab's arguments for running Kea in place of dnsmasq's DHCP."""
    tree = debian.unpack("kea-dhcp4-server", "kea-common")
    config = lab.file("kea.json", json.dumps({"Dhcp4": {
        "interfaces-config": {"interfaces": ["lab0"]},
        "lease-database": {"type": "memfile", "persist": False},
        "subnet4": [{"id": 1, "subnet": "192.0.2.0/24", "next-server": "192.0.2.1",
                     "boot-file-name": "boot.ipxe", **subnet}],
    }}))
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
