"""The firmware and the models against software that we did not write: Linux and OpenSM.

A head costs many seconds to boot, so each test checks many things.
"""

import contextlib
import re

import devinfo
import pytest
from capture import assert_well_formed, decode
from harness import DEFAULT_GUID, debian, demo
from lab.launcher import guest
from lab.launcher.options import HEAD_GUID
from kernel_log import kernel_warnings
from verbs_programs import assert_verbs_programs_run

CARDS = ["hermon",
         *(pytest.param(card, marks=pytest.mark.full)
           for card in ("connectx3", "arbel", "sinai", "tavor", "connectx5")),
         pytest.param("connectib", marks=pytest.mark.slow)]
GUID = f"{DEFAULT_GUID:016x}"
PAUSE = "prompt sitting in the firmware"
SLOW_BYTES = 2 << 20
# mlx4_ib opens its ports before it listens for their events, and on a ConnectX-3 learns of the
# subnet manager only from those. A real link trains for seconds, which hides the gap.
SLOW_TRAINING = "--model", "link_train_us=4000000"


def field(text, name):
    """A value in the "Name:.....value" tables of infiniband-diags."""
    return re.search(rf"^{name}:\.*(.*)", text, re.MULTILINE)[1]


def node_lid(run):
    return re.search(rf"\({GUID.lstrip('0')}\) .*# lid (\d+)", run.on_head("ibnetdiscover"))[1]


def assert_head_is_content(run):
    assert kernel_warnings(run.on_head("dmesg -r")) == []
    opensm = run.on_head("cat /run/opensm.log")
    assert "SUBNET UP" in opensm
    assert re.findall(r".*\bERR\b.*", opensm) == []


def assert_diagnostics_work(run, hca, address):
    assert "State: Active" in run.on_head("ibstat")
    lid = node_lid(run)
    node = run.on_head(f"smpquery nodeinfo {lid}")
    assert field(node, "PortGuid") == f"0x{GUID}"
    assert field(node, "Guid") == f"0x{DEFAULT_GUID - 1:016x}"
    assert field(node, "NumPorts") == ("1" if hca in ("sinai", "connectx5") else "2")
    port = run.on_head(f"smpquery portinfo {lid} 1")
    assert (field(port, "Lid"), field(port, "LinkState")) == (lid, "Active")
    assert "0xffff" in run.on_head(f"smpquery pkeys {lid} 1")
    assert "2 packets received" in run.on_head(f"ping -c 2 -i 0.1 -W 60 -s 2016 {address}")
    assert int(field(run.on_head(f"perfquery {lid} 1"), "PortRcvPkts")) > 0


@pytest.mark.parametrize("hca", CARDS)
def test_boot_diagnostics_handover_and_warm_reboot(lab, hca):
    figures = devinfo.run(lab, hca, "--guid", devinfo.GUID)
    digest = lab.root.random_file("data", 200_000)
    lab.root.link("generic", debian.kernel())
    guest.Initrd(programs=False).write(lab.root.write("node.img", b""), {"RUN": (
        "wget -qO- http://192.0.2.1/data | sha256sum; dmesg -r | tail -n +2; echo fetched; "
        "read -r _; reboot -f")})
    # The log level lets the kernel's banner through, seconds before any driver loads.
    lab.root.script("echo leased ${ip} .", PAUSE,
                    f"kernel http://head/generic {demo.KERNEL_ARGUMENTS} loglevel=6",
                    "initrd http://head/node.img", "boot")
    lab.root.script("echo back again", PAUSE, "chain demo.ipxe", name="again.ipxe")
    with lab.start("--head", "linux", "--hca", hca, *SLOW_TRAINING,
                   "--handover", rf"^\[.*\] Linux version|{demo.KERNEL_STARTED}") as run:
        run.expect(re.compile(r"leased (\S+) \."))
        address = run.match[1]
        run.expect("sitting in the firmware")
        assert_diagnostics_work(run, hca, address)
        devinfo.assert_agrees_with_linux(figures, run.on_head("ibv_devinfo -v"))
        assert_head_is_content(run)
        assert run.stats()["node0.hca0.rules_waived"] == 0

        run.send("\r")
        linux = run.expect("fetched")
        assert digest in linux
        assert kernel_warnings(linux) == []
        assert run.stats()["node0.hca0.handover_checks"] == 1

        run.on_head("cp /srv/again.ipxe /srv/boot.ipxe")
        run.send("\r")
        run.expect("back again")
        run.expect("sitting in the firmware")
        assert kernel_warnings(run.on_head("dmesg -r")) == []
        run.send("\r")
        result = run.wait()
    lab.root.assert_booted(result)
    assert result.stats["node0.hca0.handover_checks"] == 2


def wait_on_head(run, condition):
    run.on_head(f"for _ in $(seq 240); do {condition} && exit; sleep 0.5; done; exit 1")


@contextlib.contextmanager
def in_mid_download(run):
    """nginx stands still inside the block, so the download cannot end early."""
    start = run.stats()["node_bytes_in"]
    run.send("\r")
    while run.stats()["node_bytes_in"] < start + SLOW_BYTES // 8:
        run.on_head("sleep 0.2")
    run.on_head("kill -STOP $(cat /run/nginx.id)")
    assert "fetched" not in run.result().console
    yield
    run.on_head("kill -CONT $(cat /run/nginx.id)")
    run.expect("fetched")


def start_on_partition(lab, *arguments):
    digest = lab.root.random_file("data", SLOW_BYTES)
    lab.root.script("echo leased ${ip} .", PAUSE,
                    f"imgfetch --sha256 {digest} http://head/slow/data", "echo fetched", PAUSE)
    nginx = lab.file("nginx", "location /slow/ { alias /srv/; limit_rate 200k; }")
    return lab.start("--head", "linux", "--via", "host", "--nginx", nginx, *arguments)


def assert_on_partition(run, pkey, mtu):
    run.expect(re.compile(r"leased (\S+) \."))
    address = run.match[1]
    run.expect("sitting in the firmware")
    assert pkey in run.on_head(f"smpquery pkeys {node_lid(run)} 1")
    assert run.on_head("cat /sys/class/net/ib0.8012/mtu") == f"{mtu - 4}\n"
    run.on_head(f"ping -c 1 -W 60 -s {mtu - 4 - 28} {address}")
    assert_head_is_content(run)


@pytest.mark.full
def test_a_full_member_finds_its_partition_at_mtu_4096_and_survives_a_failover(lab):
    pcap = lab.directory / "fabric.pcap"
    partitions = lab.file("partitions.conf", "Default=0x7fff : ALL=limited, SELF=full ;\n"
                          "Boot=0x12, ipoib, mtu=5 : ALL=full ;\n")
    with start_on_partition(lab, "--partition", "0x12", "--opensm-partitions", partitions,
                            "--head-model", "cabled=12", "--pcap", pcap) as run:
        assert_on_partition(run, "0x8012", 4096)
        lid = node_lid(run)
        with in_mid_download(run):
            run.on_head("/lab/service.sh opensm stop && "
                        f"/lab/service.sh opensm2 start --guid {HEAD_GUID + 1:#x}")
            new_manager = int(run.on_head("cat /sys/class/infiniband/*/ports/2/lid"), 16)
            wait_on_head(run, f"smpquery portinfo {lid} 1 | grep -x 'SMLid:\\.*{new_manager}'")
        wait_on_head(run, f"saquery -P 2 --smkey 1 -m | grep {GUID[-4:]}")
    assert_well_formed(pcap, "arp", "dhcp", "tftp", "http", "icmp")
    assert ["4092"] in decode(pcap, "ip.len")


@pytest.mark.full
def test_a_limited_member_is_told_its_partition_and_survives_a_late_manager_and_a_new_lid(lab):
    script = lab.file("start.ipxe", "#!ipxe\nset pkey 0x12\nprompt unplugged\nautoboot\n")
    with start_on_partition(lab, "--hca", "arbel", "--partition", "0x12:limited", "--fault",
                            "no-cable", f"--node-args=--script {script}") as run:
        run.expect("unplugged")
        run.on_head("/lab/service.sh opensm stop")
        run.fault("none")
        run.send("\r")
        run.expect("no subnet manager has activated the port")
        run.on_head("/lab/service.sh opensm start")
        assert_on_partition(run, "0x0012", 2048)
        with in_mid_download(run):
            run.on_head("/lab/service.sh opensm stop && "
                        f"echo 0x{GUID} 0x0030 0x0030 >/run/guid2lid && "
                        "/lab/service.sh opensm start")
            wait_on_head(run, f"smpquery nodeinfo 48 | grep {GUID}")


@pytest.mark.full
@pytest.mark.parametrize("hca", ["connectx3", "arbel", "tavor"])
def test_reliable_connections_between_two_linux_guests(lab, hca):
    digest = lab.root.random_file("data", 3 << 20)
    programs = {"ibv_rc_pingpong -n 20": "20 iters in",
                "ibv_srq_pingpong -q 2 -n 20": "20 iters in",
                "ib_read_bw -F -n 20 -s 16384": " 16384      20 "}
    with lab.start("--head", "linux", "--via", "linux", "--hca", hca, *SLOW_TRAINING,
                   "--ipoib-mode", "connected", "--exec", f"echo {'x' * 2000} >/run/x") as run:
        run.expect("~ # ")
        assert run.on_head("wc -c </run/x") == "2001\n"
        run.send("wget -qO- http://192.0.2.1/data | sha256sum\n")
        run.expect(digest)
        sent = run.on_head("cd /sys/class/net/ib0/statistics; cat tx_bytes tx_packets").split()
        assert int(sent[0]) / int(sent[1]) > 4096, "only a connection carries such packets"
        assert_verbs_programs_run(run, programs)
        assert_head_is_content(run)


def test_linux_accepts_the_embedded_head(lab):
    """The other way round: our subnet manager and gateway, with Linux as the witness."""
    digest = lab.root.random_file("data", 1 << 20)
    result = lab.boot("--via", "linux", "--partition", "0x12:limited", "--mtu", 4096, "--run",
                      "wget -qO- http://192.0.2.1/data | sha256sum; ip link; dmesg -r")
    assert digest in result.console
    assert re.search(r"ib0\.8012.* mtu 4092", result.console)
    assert kernel_warnings(result.console) == []
