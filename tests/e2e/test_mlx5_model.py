"""The model of Connect-IB and ConnectX-4 to -8 under its witnesses: Debian's Linux and iPXE.

None of our firmware runs here. A broken rule ends a run, so each test also shows that the
witness keeps all rules but those that are waived for it.
"""

import re
import sys

import pytest
from harness import IPXE_LKRN
from kernel_log import kernel_warnings
from verbs_programs import assert_verbs_programs_run

full, slow = pytest.mark.full, pytest.mark.slow
FETCH = "wget -qO- http://192.0.2.1/data | sha256sum"
RATES = {"connectib": "56 Gb/sec (4X FDR)", "connectx4": "100 Gb/sec (4X EDR)",
         "connectx5": "100 Gb/sec (4X EDR)", "connectx6": "200 Gb/sec (4X HDR)",
         "connectx7": "400 Gb/sec (4X NDR)", "connectx8": "400 Gb/sec (4X NDR)"}
UNLOAD = "rmmod ib_ipoib mlx5_ib mlx5_core && echo un''loaded"  # which its echo cannot match


def kind(hca):
    return hca.partition(",")[0]


@pytest.mark.parametrize("hca", [
    "connectx7,stall_pages=70",
    pytest.param("connectib,regular_pages=100,boot_pages=0,return_pages=7", marks=full),
    pytest.param("connectx6,grh_required=1,has_smi=0,real_time_clock=1", marks=full),
    pytest.param("connectx4,ib_virt=0,set_deth_sqpn=0,checksum_offload=0,slow=1", marks=slow),
    pytest.param("connectx5,left_nodnic=1,interface_step=0", marks=slow),
    pytest.param("connectx8", marks=slow),
])
def test_linux_fetches_a_file_and_takes_every_page_back(lab, hca):
    digest = lab.root.random_file("data", 1 << 20)
    rate = RATES[kind(hca)]
    result = lab.boot("--via", "linux", "--hca", hca, "--partition", "0x12:limited", "--mtu", 4096,
                      "--group-rate", rate.split()[0], "--handover", "^unloaded", "--run",
                      f"{FETCH}; cat /sys/class/infiniband/*/ports/1/rate; ip link; "
                      f"{UNLOAD}; dmesg -r")
    assert digest in result.console
    assert rate in result.console
    assert re.search(r"ib0\.8012.* mtu 4092", result.console)
    assert result.stats["node0.hca0.handover_checks"] == 1
    assert kernel_warnings(result.console) == []


@pytest.mark.parametrize("hca, mode", [
    pytest.param("connectx7", "datagram", marks=full),
    pytest.param("connectib", "connected", marks=full),
    pytest.param("connectx4", "connected", marks=slow),
    pytest.param("connectx5", "datagram", marks=slow),
    pytest.param("connectx6", "connected", marks=slow),
    pytest.param("connectx8", "connected", marks=slow),
])
def test_two_linux_guests_under_opensm(lab, hca, mode):
    digest = lab.root.random_file("data", 3 << 20)
    # Debian's OpenSM is older than NDR, and lets no such port join a fast group.
    gbps = 10 if "NDR" in RATES[hca] else RATES[hca].split()[0]
    programs = {"ibv_rc_pingpong -n 20": "20 iters in",
                "ibv_rc_pingpong -e -n 20": "20 iters in",
                "ibv_srq_pingpong -q 2 -n 20": "20 iters in",
                "ibv_ud_pingpong -n 20": "20 iters in",
                "ib_read_bw -F -n 20 -s 16384": " 16384      20 ",
                "ib_write_bw -F -n 20 -s 16384": " 16384      20 "}
    with lab.start("--head", "linux", "--via", "linux", "--hca", hca, "--ipoib-mode", mode,
                   "--group-rate", gbps) as run:
        run.expect("~ # ")
        run.send(f"{FETCH}\n")
        run.expect(digest)
        sent = run.on_head("cd /sys/class/net/ib0/statistics; cat tx_bytes tx_packets").split()
        assert int(sent[0]) / int(sent[1]) > 2048, "above the MTU: a connection, or large sends"
        assert_verbs_programs_run(run, programs)
        speed = re.search(r"\w+DR", RATES[hca])[0]
        assert set(re.findall(r"4x(\w+)", run.on_head("ibnetdiscover"))) == {speed}
        assert re.findall(r".*\bERR\b.*", run.on_head("cat /run/opensm.log")) == []
        assert kernel_warnings(run.on_head("dmesg -r")) == []


@full
def test_linux_recovers_from_a_fatal_error(lab):
    digest = lab.root.random_file("data", 100_000)
    with lab.start("--via", "linux", "--hca", "connectx5") as run:
        run.expect("~ # ")
        run.fault("card-fatal")
        run.send("until dmesg | grep 'recovery succeeded'; do sleep 1; done; "
                 "ip address add 192.0.2.2/24 dev ib0; ip link set ib0 up; "
                 f"until ping -c 1 -W 1 192.0.2.1; do sleep 1; done; {FETCH}\n")
        run.expect(digest)
        assert run.stats()["node0.hca0.resets"] == 1


@pytest.mark.parametrize("hca", [pytest.param("connectx4", marks=full),
                                 pytest.param("connectx6", marks=slow)])
def test_linux_moves_a_file_both_ways_over_an_ethernet_function(lab, hca):
    digest = lab.root.random_file("data", 1 << 20)
    fetch_back = ("import hashlib, urllib.request as r; print(hashlib.sha256("
                  "r.build_opener(r.ProxyHandler({})).open('http://192.0.2.3/data').read()"
                  ").hexdigest())")
    with lab.start("--via", "linux", "--hca", "connectx5", "--hca", f"{hca},port1=eth",
                   "--handover", "^unloaded") as run:
        run.expect("~ # ")
        run.send("ip link set ib0 down; ip address add 192.0.2.3/24 dev eth0; ip link set eth0 up; "
                 "until ping -c 1 -W 1 192.0.2.1; do :; done; cd /tmp; "
                 "wget -q http://192.0.2.1/data; httpd; sha256sum data\n")
        run.expect(digest)
        assert digest in run.on_head(f'{sys.executable} -c "{fetch_back}"')
        run.send(f"dmesg | grep -c 'csum failure'; {UNLOAD}; echo status $?.\n")
        assert "\n0\nunloaded" in run.expect("status 0.")
        stats = run.stats()
    assert stats["node0.hca1.rx_bytes"] > 1 << 20 and stats["node0.hca1.tx_bytes"] > 1 << 20
    assert stats["node0.hca1.handover_checks"] == 1


@slow
def test_linux_starts_eight_cards(lab):
    result = lab.boot("--via", "linux", *["--hca", "connectx7"] * 8, "--run",
                      "until [ $(cat /sys/class/infiniband/*/ports/1/state | grep -c ACTIVE) = 8 ];"
                      " do sleep 1; done; dmesg -r")
    assert kernel_warnings(result.console) == []


@pytest.mark.parametrize("hca", [
    pytest.param("connectib", marks=full),
    pytest.param("connectx4", marks=slow),
    pytest.param("connectx5", marks=slow),
])
def test_ipxe_boots_linux(lab, hca):
    """Debian's iPXE knows no later card. It keeps so few buffers that it needs --lossless."""
    result = lab.boot("--firmware", IPXE_LKRN, "--hca", hca, "--lossless")
    lab.root.assert_booted(result)
    assert result.stats["node0.hca0.handover_checks"] == 1
