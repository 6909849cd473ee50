"""HTTPS against real nginx, with a site CA stamped into the image."""

import shlex
import time

import pytest

import stamping
from harness import debian
from pki import CA, Pki

DAY_S = 86400
URL = "https://head.lab"


class Site:
    """A root CA, an intermediate one, and nginx with a certificate that lasts ten days."""

    def __init__(self, lab):
        self.lab = lab
        self.digest = lab.root.random_file("file", 1_000_000)
        self.pki = Pki(lab.directory)
        self.pki.issue("root", None, CA)
        self.pki.issue("stranger", None, CA)
        self.pki.issue("middle", "root", CA)

    def serve(self, extra="", names="DNS:head.lab", **key):
        self.pki.issue("server", "middle", f"subjectAltName={names}", days=10, **key)
        place = self.lab.directory
        chain = self.pki.bundle("chain.pem", "server", "middle")
        return "--nginx", self.lab.file("nginx.conf", f"""
            listen 443 ssl; ssl_certificate {chain}; ssl_certificate_key {place}/server.key;
            location = /down {{ return 302 http://head.lab/file; }} {extra}""")

    def stamp(self, image):
        return stamping.stamp(image, self.lab.directory / f"stamped-{image}",
                              "--ca", self.lab.directory / "root.pem")

    def fetch(self, server, url, ca="root", words=""):
        """The console of a host node that trusts `ca`."""
        record = stamping.record(self.lab.directory, "--ca", self.lab.directory / f"{ca}.pem")
        fetch = f"imgfetch --sha256 {self.digest} {url}"
        self.lab.root.script(f"{fetch} && {fetch} && echo ACCEPTED ||", "echo the script ended")
        return self.lab.boot("--via", "host", *server, f"--node-args=--record {record} {words}",
                             until="the script ended").console


@pytest.fixture
def site(lab):
    return Site(lab)


@pytest.mark.parametrize("settings, url", [
    ({"extra": "ssl_ciphers AES256+AESGCM;"}, URL),
    ({"extra": "ssl_ciphers CHACHA20;", "key": "rsa:2048"}, URL),
    ({"names": "DNS:*.lab"}, URL),
    ({"names": "DNS:other,IP:192.0.2.1"}, "https://192.0.2.1"),
])
def test_a_good_server_is_accepted(site, settings, url):
    assert "ACCEPTED" in site.fetch(site.serve(**settings), f"{url}/file")


@pytest.mark.parametrize("settings, request_settings, sentence", [
    ({}, {"ca": "stranger"}, "from an unknown CA"),
    ({"names": "DNS:other.lab"}, {}, "for another name than head.lab"),
    ({"names": "IP:192.0.2.2"}, {"url": "https://192.0.2.1/file"}, "another name than 192.0.2.1"),
    ({}, {"words": f"--clock {int(time.time()) + 30 * DAY_S}"}, '"server" expired on'),
    ({}, {"words": "--clock 946684800"}, "clock is probably wrong: it says 2000-01-01"),
    # Trust in the server's own certificate skips the chain, and must skip nothing else.
    ({"names": "DNS:other.lab"}, {"ca": "server"}, "for another name than head.lab"),
    ({}, {"ca": "server", "url": "https://192.0.2.1/file"}, "another name than 192.0.2.1"),
    ({}, {"ca": "server", "words": f"--clock {int(time.time()) + 30 * DAY_S}"}, "expired on"),
    ({"key": "rsa:1024", "extra": "ssl_ciphers DEFAULT:@SECLEVEL=0;"}, {}, "too weak"),
    ({"key": "rsa-pss"}, {}, "not RSA-PSS or Ed25519"),
    ({"extra": "ssl_protocols TLSv1.3;"}, {}, "TLS 1.3 is not supported"),
    ({}, {"url": f"{URL}/down"}, "redirect from HTTPS down to plain HTTP"),
    ({}, {"url": f"{URL}:80/file"}, "does not speak TLS"),
    ({}, {"words": "--no-entropy"}, "needs random numbers"),
])
def test_each_refusal_has_its_own_sentence(site, settings, request_settings, sentence):
    console = site.fetch(site.serve(**settings), **{"url": f"{URL}/file", **request_settings})
    assert sentence in console
    assert "ACCEPTED" not in console


@pytest.mark.parametrize("ca", ["middle", "server"])
def test_trust_may_start_below_the_root(site, ca):
    assert "ACCEPTED" in site.fetch(site.serve(), f"{URL}/file", ca)


@pytest.mark.parametrize("names, outcome", [("DNS:head.lab", "ACCEPTED"),
                                            ("DNS:other.lab", "another name")])
def test_a_stamped_server_may_renew_but_gains_no_name(site, names, outcome):
    site.pki.issue("old", None, f"subjectAltName={names}", subject="/CN=server")
    assert outcome in site.fetch(site.serve(key_of="old"), f"{URL}/file", "old")


@pytest.mark.parametrize("command, outcome", [
    ("openssl s_server -WWW -accept 4433 -cert server.pem -key server.key -verify 1", "ACCEPTED"),
    ("openssl s_server -WWW -accept 4433 -cert server.pem -key server.key -Verify 1",
     "after asking for a client certificate"),
    ("gnutls-serv -p 4433 --x509certfile server.pem --x509keyfile server.key "
     "--disable-client-cert --priority NORMAL:%FORCE_ETM:-CIPHER-ALL:+AES-128-CBC",
     "must allow ECDHE with AES-GCM"),
], ids=["asks-for-certificate", "demands-certificate", "other-ciphers"])
def test_what_a_server_demands_is_named(lab, site, command, outcome):
    site.serve()
    (lab.directory / "file").symlink_to(lab.root.path / "file")
    tree = debian.unpack("gnutls-bin")
    server = ("--wait-port", "tcp:4433", "--exec",
              f"cd {lab.directory}; PATH=$PATH:/usr/bin:{tree}/usr/bin "
              f"LD_LIBRARY_PATH={debian.library_path(tree)} exec {command}")
    assert outcome in site.fetch(server, f"{URL}:4433/file", "middle")


def test_an_alert_after_the_key_exchange_points_to_the_extended_master_secret(lab, site):
    """No server of Debian 12 can be made to demand it, so this one sends the alert by hand."""
    site.serve()
    server = lab.file("server.py", """
import socket, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("chain.pem", "server.key")
listener = socket.create_server(("192.0.2.1", 4433))
while True:
    node, _ = listener.accept()
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    incoming.write(node.recv(4096))
    try:
        context.wrap_bio(incoming, outgoing, server_side=True).do_handshake()
    except ssl.SSLWantReadError:
        node.sendall(outgoing.read())
    node.recv(4096)
    node.sendall(bytes([21, 3, 3, 0, 2, 2, 80]))
""")
    running = "--wait-port", "tcp:4433", "--exec", (
        f"cd {shlex.quote(str(lab.directory))}; exec /usr/bin/python3 {server.name}")
    assert "demands the extended master secret" in site.fetch(running, f"{URL}:4433/file")


@pytest.mark.full
def test_linux_boots_over_https_on_a_cpu_without_rdrand(lab, site):
    script = (lab.root.path / "demo.ipxe").read_text()
    lab.root.write("boot.ipxe", script.replace("http://${next-server}", URL))
    result = lab.boot("--via", "lkrn", "--firmware", site.stamp("ibboot.lkrn"), *site.serve(),
                      "--node-args=-cpu SandyBridge")
    assert f"{URL}/vmlinuz" in result.console
    lab.root.assert_booted(result)


@pytest.mark.full
def test_the_legacy_rom_says_that_it_has_no_https(lab):
    lab.root.script(f"imgfetch {URL}/file || echo caught", "shell")
    assert "built without HTTPS" in lab.boot(until="caught").console


# With -icount, QEMU's clocks count instructions, so there is no jitter at all.
NO_JITTER = "-icount 3"
# qemu64 has no RDRAND either. On SandyBridge, OVMF puts the BARs beyond the lab's reach.


@pytest.mark.full
@pytest.mark.parametrize("via, machine, outcome", [
    ("lkrn", f"-cpu SandyBridge {NO_JITTER}", "its timing is too regular"),
    ("lkrn", f"-cpu max {NO_JITTER}", "ACCEPTED"),
    ("efi", "-cpu qemu64,phys-bits=36", "ACCEPTED"),
    ("efi", f"-cpu qemu64,phys-bits=36 {NO_JITTER} -device virtio-rng-pci", "ACCEPTED"),
], ids=["nothing", "rdrand", "jitter-under-uefi", "generator-of-uefi"])
def test_keys_come_from_the_source_that_the_machine_has(lab, site, via, machine, outcome):
    lab.root.script(f"imgfetch {URL}/boot.ipxe && echo ACCEPTED ||", "echo the script ended",
                    "shell")
    result = lab.boot("--via", via, "--firmware", site.stamp(f"ibboot.{via}"), *site.serve(),
                      f"--node-args={machine}", until="the script ended")
    assert outcome in result.console


@pytest.mark.full
@pytest.mark.parametrize("cpu, cipher", [("Nehalem", "CHACHA20"), ("Westmere", "AES128-GCM")])
def test_the_cipher_that_is_fastest_on_the_cpu_is_chosen(lab, site, cpu, cipher):
    lab.root.script(f"chain {URL}/cipher", "echo the script ended", "shell")
    server = site.serve('location = /cipher { return 200 "#!ipxe\\necho using $ssl_cipher"; }')
    result = lab.boot("--via", "lkrn", "--firmware", site.stamp("ibboot.lkrn"), *server,
                      f"--node-args=-cpu {cpu},+rdrand", until="the script ended")
    assert f"using ECDHE-ECDSA-{cipher}" in result.console
