"""The lab's Ethernet under its witnesses: Debian's iPXE, Linux's mlx4_en and bonding, and OVMF.

None of our firmware runs here. A broken rule ends a run, so each test also shows that the
witness keeps all rules but those that are waived for it.
"""

import re

import capture
import pytest
from harness import IPXE_FILES, IPXE_LKRN
from kernel_log import kernel_warnings

full, slow = pytest.mark.full, pytest.mark.slow
IPXE_EFI = IPXE_FILES / "boot/ipxe.efi"
MAC = "00:02:c9:a1:b2:c0"
# mlx4_en says these at the level of a warning on every start.
ROUTINE = re.compile(r"Using \d+ [RT]X rings|Initializing port|RSS|Port \d: enabling only PFC")


def serve_to_ipxe(lab):
    lab.root.random_file("data", 1 << 20)
    lab.root.script("imgfetch http://192.0.2.1/data", "echo fetched by ${netX/mac}", "shell")


@pytest.mark.parametrize("hca", [
    pytest.param("hermon,device_id=0x6750", marks=full),
    pytest.param("hermon,port1=vpi-eth,port2=vpi", marks=slow),
])
def test_ipxe_answers_lacp_and_fetches_over_a_lossy_link(lab, hca):
    serve_to_ipxe(lab)
    pcap = lab.directory / "pcap"
    result = lab.boot("--firmware", IPXE_LKRN, "--hca", hca, "--lossless", "--lacp", "--pcap", pcap,
                      "--fault", "stp=1000", "--fault", "loss=1%@64KiB", until="fetched by")
    assert f"fetched by {MAC}" in result.console
    assert result.stats["lacp_agreements"] and result.stats["fault_lost"]
    rows = [row for row in capture.decode(pcap, "frame.protocols", "_ws.malformed")
            if row[0].startswith("erf:eth")]
    assert {name for row in rows for name in row[0].split(":")} >= {"lacp", "stp", "dhcp", "http"}
    # Wireshark also calls some retransmissions malformed.
    assert [row for row in rows if row[1] and "tcp" not in row[0]] == []


@pytest.mark.parametrize("hca, more", [
    pytest.param("connectx3,port1=eth", ["--vlan", 7, "--lacp"], marks=full),
    pytest.param("hermon,device_id=0x6750", ["--node-args=-smp 2"], marks=slow),
])
def test_linux_sends_and_receives_jumbo_frames(lab, hca, more):
    digest = lab.root.random_file("data", 1 << 20)
    upload = lab.directory / "upload"
    sink = ("import socket; peer = socket.create_server(('192.0.2.1', 9000)).accept()[0]; "
            f"open('{upload}', 'wb').write(peer.makefile('rb').read(1 << 20))")
    result = lab.boot("--via", "linux", "--hca", hca, *more, "--ethernet-mtu", 9000,
                      "--exec", f'/usr/bin/python3 -c "{sink}"', "--wait-port", "tcp:9000",
                      "--handover", "^unloaded", "--run",
                      "until ping -c 1 -W 1 -s 8972 192.0.2.1; do :; done; "
                      "wget -q http://192.0.2.1/data; sha256sum data; "
                      "nc 192.0.2.1 9000 -e cat data; "
                      "until ! netstat -tn | grep -q FIN_WAIT1; do sleep 1; done; "
                      "rmmod mlx4_en mlx4_core && echo unloaded; dmesg -r")
    assert digest in result.console
    assert upload.read_bytes() == (lab.root.path / "data").read_bytes()
    assert result.stats["node0.hca0.rx_packets"] < (1 << 20) / 1500
    assert result.stats["node0.hca0.handover_checks"] == 1
    assert bool(result.stats["lacp_agreements"]) == ("--lacp" in more)
    assert [line for line in kernel_warnings(result.console) if not ROUTINE.search(line)] == []


@slow
def test_ipxe_is_the_lacp_partner_of_a_linux_head(lab):
    serve_to_ipxe(lab)
    with lab.start("--firmware", IPXE_LKRN, "--hca", "hermon,device_id=0x6750", "--lossless",
                   "--head", "linux", "--lacp") as node:
        node.expect("fetched by")
        assert re.search(f"Partner Mac Address: {MAC}", node.head("cat /proc/net/bonding/*").text)


@pytest.mark.parametrize("way", [
    pytest.param(["--via", "efi-snp", "--firmware", IPXE_EFI], marks=full, id="virtio"),
    pytest.param(["--via", "efi-nic", "--nic", "e1000,rom=ipxe", "--hca", "hermon"], marks=slow,
                 id="rom"),
])
def test_a_stock_nic_reaches_the_head_once_its_cable_is_back(lab, way):
    serve_to_ipxe(lab)
    result = lab.boot(*way, "--fault", "no-cable@256KiB+500ms", until="fetched by")
    assert "fetched by 52:54:00:a1:b2:01" in result.console


@pytest.mark.parametrize("arguments, complaint", [
    (["--nic", "ne2k"], "one of virtio"),
    (["--nic", "virtio,mac=01:00:00:00:00:01"], "a unicast address"),
    (["--nic", "virtio,speed=1"], "rom or mac"),
    (["--nic", "virtio", "--via", "host"], "a PC in QEMU"),
    (["--vlan", "4095"], "from 1 to 4094"),
    (["--lacp"], "need a cabled Ethernet port"),
    (["--head", "linux", "--hca", "connectx3,port1=eth,cabled=12"], "not both"),
])
def test_what_cannot_work_is_refused(lab, arguments, complaint):
    result = lab.boot(*arguments, check=False)
    assert result.status and complaint in result.log
