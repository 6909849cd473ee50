"""HTTPS against real nginx, with a site CA stamped into the image."""

import subprocess
import time

import pytest

from harness import BUILD, CHECKOUT

DAY_S = 86400
URL = "https://head.lab"


class Site:
    """A root CA, an intermediate one, and nginx with a certificate that lasts ten days."""

    def __init__(self, lab):
        self.lab = lab
        self.digest = lab.root.random_file("file", 1_000_000)
        self.issue("root")
        self.issue("stranger")
        self.issue("middle", "root")

    def issue(self, name, issuer=None, *more, key="ec -pkeyopt ec_paramgen_curve:P-256", days=900):
        signer = ["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []
        subprocess.run(["openssl", "req", "-x509", "-nodes", "-newkey", *key.split(), *signer,
                        "-subj", f"/CN={name}", "-days", str(days), "-keyout", f"{name}.key",
                        "-out", f"{name}.pem", *more],
                       cwd=self.lab.directory, check=True, capture_output=True)

    def serve(self, extra="", names="DNS:head.lab", **key):
        self.issue("server", "middle", "-addext", f"subjectAltName={names}", "-addext",
                   "basicConstraints=CA:false", days=10, **key)
        place = self.lab.directory
        chain = self.lab.file("chain.pem", "".join((place / f"{name}.pem").read_text()
                                                   for name in ("server", "middle")))
        return "--nginx", self.lab.file("nginx.conf", f"""
            listen 443 ssl; ssl_certificate {chain}; ssl_certificate_key {place}/server.key;
            location = /down {{ return 302 http://head.lab/file; }} {extra}""")

    def stamp(self, image, ca="root"):
        stamped = self.lab.directory / f"stamped-{image}"
        subprocess.run([CHECKOUT / "util/ibboot-stamp", BUILD / image, "-o", stamped, "--ca",
                        self.lab.directory / f"{ca}.pem"], check=True)
        return stamped

    def fetch(self, server, url, ca="root", words=""):
        """The console of a host node that holds the record of a stamped image."""
        image = self.stamp("ibboot.lkrn", ca).read_bytes()
        slot = image[image.index(b"ibboot-stamp-rec"):]
        record = self.lab.directory / "record"
        record.write_bytes(slot[:int.from_bytes(slot[20:24], "little")])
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
    ({}, {"words": f"--clock {int(time.time()) + 30 * DAY_S}"}, "certificate expired on"),
    ({}, {"words": "--clock 946684800"}, "clock is probably wrong: it says 2000-01-01"),
    # Trust in the server's own certificate skips the chain, and must skip nothing else.
    ({"names": "DNS:other.lab"}, {"ca": "server"}, "for another name than head.lab"),
    ({}, {"ca": "server", "url": "https://192.0.2.1/file"}, "another name than 192.0.2.1"),
    ({}, {"ca": "server", "words": f"--clock {int(time.time()) + 30 * DAY_S}"}, "expired on"),
    ({"key": "rsa:1024", "extra": "ssl_ciphers DEFAULT:@SECLEVEL=0;"}, {}, "too weak"),
    ({"extra": "ssl_protocols TLSv1.3;"}, {}, "TLS 1.3 is not supported"),
    ({}, {"url": f"{URL}/down"}, "redirect from HTTPS down to plain HTTP"),
    ({}, {"url": f"{URL}:80/file"}, "does not speak TLS"),
    ({}, {"words": "--no-entropy"}, "needs random numbers"),
])
def test_each_refusal_has_its_own_sentence(site, settings, request_settings, sentence):
    console = site.fetch(site.serve(**settings), **{"url": f"{URL}/file", **request_settings})
    assert sentence in console
    assert "ACCEPTED" not in console


def test_linux_boots_over_https_in_qemu(lab, site):
    script = (lab.root.path / "demo.ipxe").read_text()
    lab.root.write("boot.ipxe", script.replace("http://${next-server}", URL))
    result = lab.boot("--via", "lkrn", "--firmware", site.stamp("ibboot.lkrn"), *site.serve(),
                      "--node-args=-cpu max")  # with RDRAND
    assert f"{URL}/vmlinuz" in result.console
    lab.root.assert_booted(result)


def test_the_legacy_rom_says_that_it_has_no_https(lab):
    lab.root.script(f"imgfetch {URL}/file || echo caught", "shell")
    assert "HTTPS is not supported by this image" in lab.boot(until="caught").console


@pytest.mark.parametrize("devices, outcome", [
    ("-device virtio-rng-pci", "ACCEPTED"), ("", "needs random numbers")])
def test_uefi_supplies_entropy_where_the_cpu_has_none(lab, site, devices, outcome):
    lab.root.script(f"imgfetch --sha256 {site.digest} {URL}/file && echo ACCEPTED ||",
                    "echo the script ended", "shell")
    result = lab.boot("--via", "efi", "--firmware", site.stamp("ibboot.efi"), *site.serve(),
                      f"--node-args=-cpu qemu64,phys-bits=36 {devices}", until="the script ended")
    assert outcome in result.console
