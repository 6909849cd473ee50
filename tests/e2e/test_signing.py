"""Signatures from `openssl cms`, the commands around them, and require-signatures."""

import gzip
import hashlib
import re

import pytest

import stamping
from harness import CTRL_B, Lab
from pki import CA, P256, Pki

SIGNER = "extendedKeyUsage=codeSigning", "keyUsage=digitalSignature"
SERVER = "http://192.0.2.1"
REQUIRED = "--set", "require-signatures=yes"
CHANGED = "is not what"

# The signer, further options of openssl cms, and a part of the refusal, if there is to be one.
SIGNATURES = {
    "ecdsa": ("signer", "", ""),
    "rsa": ("rsa", "", ""),
    "ecdsa-bare": ("signer", "-noattr", ""),
    "rsa-bare-sha512": ("rsa", "-noattr -md sha512", ""),
    "p384": ("p384", "-md sha384", ""),
    "by-key-id": ("signer", "-keyid", ""),
    "pem": ("signer", "-outform PEM", ""),
    "with-chain": ("below", "-certfile chain.pem", ""),
    "critical-usage": ("critical", "", ""),
    "stamped-signer": ("pinned", "-nocerts", ""),
    "second-signer-is-ours": ("outsider", "-signer signer.pem -inkey signer.key", ""),
    "without-chain": ("below", "", 'unknown CA, "middle"'),
    "without-certificate": ("signer", "-nocerts", "not in the signature"),
    "own-root": ("outsider", "-certfile stranger.pem", 'unknown CA, "stranger"'),
    "server-certificate": ("server", "", "usage codeSigning"),
    "no-usage": ("plain", "", "usage codeSigning"),
    "the-ca-itself": ("root", "", "usage codeSigning"),
    "may-not-sign": ("encrypter", "", "digitalSignature"),
    "expired": ("expired", "", "expired on"),
    "weak": ("weak", "", "too weak"),
    "sha1": ("rsa", "-md sha1", "signed with SHA-1"),
    "pss": ("rsa", "-keyopt rsa_padding_mode:pss", "signed with RSA-PSS"),
    "attached": ("signer", "-nodetach", "without -nodetach"),
    "mime": ("signer", "-outform SMIME", "neither DER nor whole PEM"),
}
GOOD = [name for name, (*_, refusal) in SIGNATURES.items() if not refusal]


class Site:
    def __init__(self, lab):
        self.lab = lab
        self.pki = Pki(lab.directory)
        self.cas = self.pki.issue("root", None, CA)
        self.pki.issue("signer", "root", *SIGNER)

    def sign(self, *names):
        for name in names:
            self.pki.sign(self.lab.root.path / name, "signer")

    def script(self, *lines):
        return self.lab.file("stamped.ipxe", "\n".join(("#!ipxe", "dhcp", *lines, "")))

    def on_host(self, *options, words=""):
        record = stamping.record(self.lab.directory, "--ca", self.cas, *options)
        return "--via", "host", f"--node-args=--record {record} {words}"

    def run(self, cases, *options, words=""):
        """What each case prints. A case is one line of a stamped script, and starts afresh."""
        lines = [line for name, case in cases.items()
                 for line in ("imgfree", f"echo CASE {name}", f"{case} && echo PASSED ||")]
        script = self.script(*lines, "echo CASE end")
        console = self.lab.boot(*self.on_host("--script", script, *options, words=words),
                                until="CASE end").console
        assert "host: booted" not in console
        return {name: " ".join(text.split())
                for name, text in re.findall(r"CASE (\S+)\n(.*?)(?=CASE )", console, re.DOTALL)}


@pytest.fixture
def site(lab):
    return Site(lab)


def verify(name, signature=None, options=""):
    return f"imgverify {options} {SERVER}/{name} {SERVER}/{signature or name + '.sig'}"


def assert_outcome(printed, refusal):
    assert ("PASSED" in printed) == (not refusal), printed
    assert refusal in printed


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    site = Site(Lab(tmp_path_factory.mktemp("signatures")))
    pki, root = site.pki, site.lab.root
    pki.issue("stranger", None, CA)
    pki.issue("outsider", "stranger", *SIGNER)
    pki.issue("middle", "root", CA)
    pki.issue("below", "middle", *SIGNER)
    pki.issue("rsa", "root", *SIGNER, key="rsa:2048")
    pki.issue("weak", "root", *SIGNER, key="rsa:1024")
    pki.issue("p384", "root", *SIGNER, key=P256.replace("256", "384"))
    pki.issue("critical", "root", "extendedKeyUsage=critical,codeSigning")
    pki.issue("server", "root", "extendedKeyUsage=serverAuth")
    pki.issue("plain", "root")
    pki.issue("encrypter", "root", SIGNER[0], "keyUsage=keyAgreement")
    pki.issue("expired", "root", *SIGNER, days=1)
    pki.issue("pinned", None, *SIGNER)
    pki.issue("grown", None, *SIGNER, "subjectAltName=DNS:signer", key_of="pinned",
              subject="/CN=pinned")
    pki.bundle("chain.pem", "root", "middle")
    site.cas = pki.bundle("trusted.pem", "root", "pinned")

    root.random_file("file", 200_001)
    content = (root.path / "file").read_bytes()
    root.write("changed", content[:-1] + bytes([content[-1] ^ 1]))
    cases = {}
    for name, (signer, options, _) in SIGNATURES.items():
        signature = pki.sign(root.path / "file", signer, *options.split(), suffix=f".{name}")
        cases[name] = verify("file", signature.name)
        if name in GOOD:
            cases[f"{name}/changed"] = verify("changed", signature.name)

    good = (root.path / "file.rsa").read_bytes()
    digests = [hashlib.sha256((root.path / name).read_bytes()).digest()
               for name in ("file", "changed")]
    assert digests[0] in good
    root.write("new-digest", good.replace(*digests))
    root.write("cut", good[:-1])
    root.write("nothing", b"")
    root.write("windows", b"\xef\xbb\xbf"
               + (root.path / "file.pem").read_bytes().replace(b"\n", b"\r\n").rstrip())
    pki.sign(root.path / "file", "grown", suffix=".grown")
    cases |= {"new-digest": verify("changed", "new-digest"), "cut": verify("file", "cut"),
              "empty": verify("file", "nothing"), "windows": verify("file", "windows"),
              "right-name": verify("file", "file.ecdsa", "--signer signer"),
              "wrong-name": verify("file", "file.rsa", "--signer signer"),
              "name-of-the-untrusted": verify("file", "file.second-signer-is-ours", "-s outsider"),
              "name-that-the-pin-lacks": verify("file", "file.grown", "--signer signer")}
    return site.run(cases, words=f"--clock {int(site.cas.stat().st_mtime) + 5 * 86400}")


@pytest.mark.parametrize("name, refusal", [
    *((name, refusal) for name, (*_, refusal) in SIGNATURES.items()),
    *((f"{name}/changed", CHANGED) for name in GOOD),
    ("new-digest", CHANGED), ("cut", "signature is damaged"), ("empty", "has 0 bytes"),
    ("windows", ""), ("right-name", ""), ("wrong-name", "wanted signer, signer"),
    ("name-of-the-untrusted", "The certificate of"), ("name-that-the-pin-lacks", "wanted signer"),
])
def test_a_signature_is_judged(verdicts, name, refusal):
    assert_outcome(verdicts[name], refusal)


def test_stored_certificates_complete_a_chain_but_never_end_one(lab, site):
    pki = site.pki
    pki.issue("middle", "root", CA)
    pki.issue("below", "middle", *SIGNER)
    pki.issue("stranger", None, CA)
    pki.issue("outsider", "stranger", *SIGNER)
    file = lab.root.write("file", "text")
    pki.sign(file, "below", "-nocerts")
    pki.sign(file, "outsider", suffix=".outsider")
    lab.root.write("bundle", pki.bundle("all.pem", "middle", "stranger", "outsider").read_text())
    lab.root.write("below", pki.der("below"))
    lab.root.write("key", (lab.directory / "below.key").read_text())
    printed = site.run({
        "one": f"certstore --subject stranger {SERVER}/bundle && certstat && imgstat",
        "all": f"certstore {SERVER}/bundle && certstore --keep {SERVER}/below && imgstat below",
        "list": "certstat", "complete": verify("file"), "outsider": verify("file", "file.outsider"),
        "freed": f"certfree --subject middle && {verify('file')}",
        "left": "certfree && certstat", "absent": "certstat --subject middle",
        "key": f"certstore {SERVER}/key"})

    def listed(name, origin):
        return f"{name} : {hashlib.sha1(pki.der(name)).hexdigest()} [{origin}] "

    stamped = listed("root", "PERMANENT")
    assert printed["one"].endswith(stamped + listed("stranger", "EXPLICIT") + "PASSED")
    assert printed["list"] == stamped + "".join(
        listed(name, "EXPLICIT") for name in ("stranger", "middle", "outsider", "below")) + "PASSED"
    assert printed["left"] == stamped + "PASSED"
    for name, refusal in {"all": "", "complete": "", "outsider": "unknown CA",
                          "freed": "unknown CA", "absent": "no certificate for",
                          "key": "item 1 of key is not a certificate"}.items():
        assert_outcome(printed[name], refusal)


def test_imgtrust_can_be_lifted_until_it_is_permanent(lab, site):
    lab.root.script("echo inner", name="inner")
    chain = f"chain {SERVER}/inner"
    printed = site.run({"before": chain, "on": f"imgtrust && {chain}",
                        "off": f"imgtrust --allow && {chain}",
                        "fixed": "imgtrust --permanent && imgtrust --allow", "after": chain})
    for name, refusal in {"before": "", "on": "inner is not verified, and imgtrust", "off": "",
                          "fixed": "cannot be undone", "after": "not verified"}.items():
        assert_outcome(printed[name], refusal)


def test_no_script_gets_round_the_stamped_requirement(lab, site):
    lab.root.script("echo inner", name="inner")
    lab.root.write("inner.gz", gzip.compress((lab.root.path / "inner").read_bytes()))
    site.sign("vmlinuz", "inner", "inner.gz")
    kernel = f"{verify('vmlinuz')} && kernel vmlinuz"
    unverified = "inner is not verified, and require-signatures"
    cases = {
        "allow": ("imgtrust --allow", "cannot be lifted"),
        "set": ("set require-signatures no", "can only be stamped"),
        "clear": ("clear require-signatures", "can only be stamped"),
        "kernel": (f"chain {SERVER}/vmlinuz", "vmlinuz is not verified"),
        "pinned-kernel": ("chain --sha256 " + hashlib.sha256(
            (lab.root.path / "vmlinuz").read_bytes()).hexdigest() + f" {SERVER}/vmlinuz",
            "vmlinuz is not verified"),
        "initrd": (f"{kernel} && initrd {SERVER}/initrd.img && boot", "initrd.img is not verified"),
        "file-in-initrd": (f"{kernel} && initrd {SERVER}/inner /init && boot", unverified),
        "kept-signature": (f"{verify('vmlinuz', options='--keep')} && boot vmlinuz",
                           "vmlinuz.sig is not verified"),
        "script": (f"chain {SERVER}/inner", unverified),
        "fetched-again": (f"{verify('inner')} && imgfetch {SERVER}/inner && chain inner",
                          unverified),
        "failed-again": (f"{verify('inner')} && imgverify inner {SERVER}/vmlinuz.sig || "
                         "chain inner", unverified),
        "extracted": (f"imgextract {SERVER}/inner.gz && chain inner", unverified),
        "extracted-later": (f"imgfetch {SERVER}/inner.gz && imgextract inner.gz && chain inner",
                            unverified),
        "verified": (f"{verify('inner')} && chain inner", ""),
        "verified-then-extracted": (f"{verify('inner.gz')} && imgextract inner.gz && chain inner",
                                    ""),
        "autoboot": ("autoboot", "boot.ipxe is not verified"),
    }
    printed = site.run({name: line for name, (line, _) in cases.items()}, *REQUIRED)
    for name, (_, refusal) in cases.items():
        assert_outcome(printed[name], refusal)


def test_neither_a_start_up_script_nor_the_shell_gets_round_it(lab, site):
    script = site.script("echo the unverified script ran")
    result = lab.boot(*site.on_host(*REQUIRED, words=f"--script {script}"), check=False,
                      until="boot.ipxe is not verified")
    assert "leaves it out" in result.console and "script ran" not in result.console
    with lab.start(*site.on_host(*REQUIRED)) as node:
        node.send(CTRL_B)
        node.expect("ibboot>")
        node.send(f"imgtrust --allow || dhcp && chain {SERVER}/vmlinuz\r")
        node.expect("vmlinuz is not verified")


def test_damage_to_the_record_does_not_lift_it(lab, site):
    node = site.on_host(*REQUIRED, "--set", "user-class=sound")
    record = lab.directory / "record"
    record.write_bytes(record.read_bytes().replace(b"sound", b"wrong"))
    assert "checksum is wrong" in lab.boot(*node, until="boot.ipxe is not verified").console


def signed_boot(site, *first):
    """As docs/signing.md has it: a stamped script, and a signed one that it chains."""
    demo = (site.lab.root.path / "demo.ipxe").read_text().splitlines()
    loading = [line for line in demo if line.startswith(("kernel", "initrd"))]
    site.lab.root.script(*loading, "imgverify vmlinuz vmlinuz.sig",
                         "imgverify initrd.img initrd.img.sig", "boot")
    site.sign("boot.ipxe", "vmlinuz", "initrd.img")
    return *REQUIRED, "--script", site.script(*first, verify("boot.ipxe"), "chain boot.ipxe")


def test_signed_files_boot(lab, site):
    lab.root.assert_booted(lab.boot(*site.on_host(*signed_boot(site))))


def test_the_rules_that_linux_ip_adds_need_no_signature(lab, site):
    result = lab.boot(*site.on_host(*signed_boot(site, "set linux-ip ib0")))
    assert "host: booted" in result.console and ":ib0:none" in result.console


@pytest.mark.full
@pytest.mark.parametrize("via", ["lkrn", "efi"])
def test_a_real_machine_boots_only_signed_files(lab, site, via):
    lab.root.write("program.0", b"\xfa\xeb\xfe" + bytes(60))
    site.sign("program.0")
    options = signed_boot(site, f"chain --autofree {SERVER}/vmlinuz ||",
                          f"{verify('program.0')} && chain program.0 ||", "imgfree")
    image = stamping.stamp(f"ibboot.{via}", lab.directory / f"site.{via}", "--ca", site.cas,
                           *options)
    result = lab.boot("--via", via, "--firmware", image)
    assert "vmlinuz is not verified" in result.console
    assert via == "efi" or "program.0 is a PXE program, which would load" in result.console
    lab.root.assert_booted(result)
