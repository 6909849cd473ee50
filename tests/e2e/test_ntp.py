"""The ntp command and ${unixtime}, against Debian's chrony."""

import re
import time

import stamping
from harness import debian
from pki import CA, Pki

YEAR_2000 = 946684800
YEAR_2040 = 2208988800  # NTP's count of seconds has wrapped by then


def chrony(lab, *lines):
    """With -x it serves the machine's time, and never sets it."""
    tree = debian.unpack("chrony")
    config = lab.file("chrony.conf", "\n".join((
        "allow 192.0.2.0/24", "cmdport 0", "bindcmdaddress /",
        f"pidfile {lab.directory}/chrony.pid", *lines, "")))
    return ("--wait-port", "udp:123", "--exec",
            f"LD_LIBRARY_PATH={debian.library_path(tree)} "
            f"exec {tree}/usr/sbin/chronyd -d -x -u root -f {config}")


def times(console):
    return [int(text, 16) for text in re.findall(r"^time (0x\w+)$", console, re.MULTILINE)]


def test_ntp_gives_unixtime_and_https_their_clock(lab):
    pki = Pki(lab.directory)
    ca = pki.issue("root", None, CA)
    pki.issue("server", "root", "subjectAltName=DNS:head.lab")
    nginx = lab.file("nginx.conf", f"listen 443 ssl; ssl_certificate {lab.directory}/server.pem; "
                                   f"ssl_certificate_key {lab.directory}/server.key;")
    attempt = "echo time ${unixtime}", "imgfetch https://head.lab/boot.ipxe && echo ACCEPTED ||"
    lab.root.script(*attempt, "ntp ${ntp}", *attempt, "echo the script ended")
    start = int(time.time())
    console = lab.boot(
        "--via", "host", *chrony(lab, "local stratum 8"), "--nginx", nginx,
        "--dnsmasq", lab.file("dnsmasq.conf", "dhcp-option=42,192.0.2.1\n"),
        f"--node-args=--record {stamping.record(lab.directory, '--ca', ca)} --clock {YEAR_2000}",
        until="the script ended").console
    before, after = times(console)
    assert before == YEAR_2000 and start <= after <= time.time()
    assert re.findall("clock is probably wrong|ACCEPTED", console) == ["clock is probably wrong",
                                                                       "ACCEPTED"]


def ask(lab, *server):
    lab.root.script("set ntp head.lab", "ntp ${ntp} ||", "echo time ${unixtime}",
                    "echo the script ended")
    return lab.boot("--via", "host", *server, f"--node-args=--clock {YEAR_2000}",
                    until="the script ended").console


def test_a_server_without_the_time_or_none_at_all_leaves_the_clock(lab):
    for server, sentence in (chrony(lab), "is not synchronised"), ((), "No time server runs"):
        console = ask(lab, *server)
        assert sentence in console and times(console) == [YEAR_2000]


def test_only_the_answer_to_our_question_counts_even_after_2036(lab):
    server = lab.file("server.py", f"""
import socket, struct
port = socket.socket(type=socket.SOCK_DGRAM)
port.bind(("192.0.2.1", 123))
port.recvfrom(99)  # lost
question, node = port.recvfrom(99)
def answer(flags, echo, seconds):
    return struct.pack(">BB22x8s8xI4x", flags, 2, echo, (seconds + 2208988800) % 2**32)
for datagram in (answer(0x24, bytes(8), 1), answer(0x23, question[40:], 2),
                 answer(0x24, question[40:], 3)[:47], answer(0x24, question[40:], {YEAR_2040})):
    port.sendto(datagram, node)
port.recvfrom(99)
""")
    now, = times(ask(lab, "--wait-port", "udp:123", "--exec", f"exec /usr/bin/python3 {server}"))
    assert now // 86400 == YEAR_2040 // 86400
