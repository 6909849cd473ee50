"""A table of chains, each served by nginx, and judged by the firmware and by `openssl verify`."""

import re
from dataclasses import dataclass, field

import pytest

import stamping
from harness import Lab, debian
from pki import CA, P256, Pki

HEAD = "subjectAltName=DNS:head.lab"
BY_ADDRESS = "subjectAltName=IP:192.0.2.1"
PSS = "-sigopt rsa_padding_mode:pss"


def constraint(text):
    return [CA, f"nameConstraints=critical,{text}"]


def subjects(kind, organisation):
    return [*constraint(f"{kind};dirName:subjects"), "[subjects]", f"O={organisation}"]


@dataclass
class Case:
    """The chain is leaf, middle, upper, root. Each CA's entry is its extensions."""
    refusal: str = ""  # a part of the sentence; empty if the chain is sound
    leaf: list = field(default_factory=lambda: [HEAD])
    middle: list = field(default_factory=lambda: [CA])
    upper: list = field(default_factory=lambda: [CA])
    root: str = "root"
    sent: str = "middle upper"
    host: str = "head.lab"
    leaf_with: dict = field(default_factory=dict)
    middle_with: dict = field(default_factory=dict)
    stricter: bool = False  # OpenSSL accepts it, and we knowingly do not


CASES = {
    "plain": Case(),
    "rsa": Case(leaf_with={"key_of": "rsa"}, middle_with={"key_of": "rsa"}),
    "p384-sha384": Case(middle_with={"key": P256.replace("256", "384")},
                        leaf_with={"options": "-sha384"}),
    "p521-sha512": Case(middle_with={"key": P256.replace("256", "521")},
                        leaf_with={"options": "-sha512"}),
    "common-name": Case(leaf=[], leaf_with={"subject": "/CN=HEAD.lab"}),
    "common-name-beside-others": Case("another name", leaf=["subjectAltName=DNS:other.lab"],
                                      leaf_with={"subject": "/CN=head.lab"}),
    "out-of-order": Case(sent="upper middle"),
    "with-root-and-strays": Case(sent="root rsa upper upper middle"),
    "namesake-first": Case(sent="namesake middle upper"),
    "expired-twin-first": Case(sent="twin middle upper"),
    "only-the-expired-twin": Case('"middle" expired on', sent="twin upper"),
    "only-the-namesake": Case("has another key", sent="namesake upper"),
    "missing-intermediate": Case('unknown CA, "upper"', sent="middle"),
    "own-root": Case('unknown CA, "stranger"', root="stranger", sent="middle upper stranger"),
    "forged-root": Case("has another key", root="forged", sent="middle upper forged"),

    "critical-usage": Case(leaf=[HEAD, "extendedKeyUsage=critical,serverAuth"]),
    "critical-usage-of-ca": Case(middle=[CA, "extendedKeyUsage=critical,serverAuth,clientAuth"]),
    "client-usage": Case("usage serverAuth", leaf=[HEAD, "extendedKeyUsage=clientAuth"]),
    "critical-client-usage": Case("usage serverAuth",
                                  leaf=[HEAD, "extendedKeyUsage=critical,clientAuth"]),
    "any-usage": Case("usage serverAuth", leaf=[HEAD, "extendedKeyUsage=anyExtendedKeyUsage"]),
    "ca-for-code": Case('"upper" lacks the extended', upper=[CA, "extendedKeyUsage=codeSigning"]),
    "netscape-client": Case("usage serverAuth", leaf=[HEAD, "nsCertType=client"]),
    "leaf-may-not-sign": Case("digitalSignature", leaf=[HEAD, "keyUsage=cRLSign"],
                              leaf_with={"key_of": "rsa"}),
    "ca-may-not-certify": Case("keyCertSign", middle=[CA, "keyUsage=digitalSignature"]),
    "no-ca": Case("CA:TRUE", middle=["basicConstraints=CA:false"]),
    "no-basic-constraints": Case("CA:TRUE", middle=[]),
    "path-length-kept": Case(upper=[f"{CA},pathlen:1"], middle=[f"{CA},pathlen:0"]),
    "path-length-broken": Case("pathlen", upper=[f"{CA},pathlen:0"]),

    "permitted": Case(middle=constraint("permitted;DNS:other,permitted;DNS:lab")),
    "permitted-below": Case(middle=constraint("permitted;DNS:.LAB,excluded;DNS:ad.lab")),
    "not-permitted": Case("forbid head.lab", middle=constraint("permitted;DNS:ad.lab")),
    "not-permitted-higher-up": Case("forbid head.lab", upper=constraint("permitted;DNS:other")),
    "not-permitted-by-root": Case("forbid head.lab", root="narrow"),
    "not-permitted-uncritically": Case("forbid head.lab",
                                       middle=[CA, "nameConstraints=permitted;DNS:other"]),
    "second-name-not-permitted": Case("forbid a.other", leaf=[f"{HEAD},DNS:a.other"],
                                      middle=constraint("permitted;DNS:lab")),
    "common-name-not-permitted": Case("forbid head.lab", middle=constraint("permitted;DNS:other"),
                                      leaf=[], leaf_with={"subject": "/CN=head.lab"}),
    "excluded": Case("forbid head.lab",
                     middle=constraint("permitted;DNS:lab,excluded;DNS:Head.lab")),
    "address-permitted": Case(leaf=[BY_ADDRESS], host="192.0.2.1",
                              middle=constraint("permitted;IP:192.0.2.0/255.255.255.0")),
    "address-not-permitted": Case("forbid 192.0.2.1", leaf=[BY_ADDRESS], host="192.0.2.1",
                                  middle=constraint("permitted;IP:192.0.2.128/255.255.255.128")),
    "address-excluded": Case("forbid 192.0.2.1", leaf=[BY_ADDRESS], host="192.0.2.1",
                             middle=constraint("excluded;IP:0.0.0.0/0.0.0.0")),
    "subject-permitted": Case(middle=subjects("permitted", "Lab"),
                              leaf_with={"subject": "/O=lab/CN=leaf"}),
    "subject-not-permitted": Case("forbid the subject", middle=subjects("permitted", "Lab")),
    "subject-excluded": Case("forbid the subject", middle=subjects("excluded", "Lab"),
                             leaf_with={"subject": "/O=Lab/CN=leaf"}),
    "mail-constraint-unused": Case(middle=constraint("permitted;email:lab")),
    "mail-constraint-broken": Case("cannot be checked", middle=constraint("permitted;email:lab"),
                                   leaf_with={"subject": "/CN=leaf/emailAddress=a@other"}),
    "wildcard-over-excluded": Case("forbid head.lab", leaf=["subjectAltName=DNS:*.lab"],
                                   middle=constraint("excluded;DNS:head.lab")),

    "critical-policy": Case(leaf=[HEAD, "certificatePolicies=critical,1.2.3.4"]),
    "unknown-extension": Case(leaf=[HEAD, "1.2.3.4=DER:0500"]),
    "unknown-critical-extension": Case("checked: 1.2.840.4",
                                       middle=[CA, "1.2.840.4=critical,DER:0500"]),
    "policy-constraint": Case("checked: 2.5.29.36", stricter=True,
                              middle=[CA, "policyConstraints=requireExplicitPolicy:0"]),
    "damaged-key-usage": Case("malformed (BearSSL error", middle=[CA, "keyUsage=DER:03020804"]),
    "sha1": Case("signed with SHA-1", leaf_with={"options": "-sha1"}),
    "weak-ca": Case('"middle" is too weak', middle_with={"key": "rsa:1024"}),
    "rsa-pss": Case("signed with RSA-PSS", stricter=True, middle_with={"key_of": "rsa"},
                    leaf_with={"options": PSS}),
    "ed25519": Case("signed with Ed25519", stricter=True, middle_with={"key": "ed25519"}),
    "other-curve": Case("unsupported kind", stricter=True,
                        middle_with={"key": P256.replace("P-256", "secp256k1")}),
}
DAYS_AHEAD = 5
TEMPORARY_FILES = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"


def build_chain(pki, name, case):
    pki.issue("upper", case.root, *case.upper)
    pki.issue("middle", "upper", *case.middle, **case.middle_with)
    if "twin" in case.sent:
        pki.issue("twin", "upper", CA, key_of="middle", subject="/CN=middle", days=1)
    if "namesake" in case.sent:
        pki.issue("namesake", "upper", CA, subject="/CN=middle")
    pki.issue(name, "middle", *case.leaf, **case.leaf_with)
    return pki.bundle(f"{name}.chain", name, *case.sent.split())


def openssl_accepts(pki, name, case, now):
    return not pki.openssl(
        "verify", "-CAfile", "trusted.pem", "-no-CApath", "-no-CAstore", "-untrusted",
        f"{name}.chain", "-purpose", "sslserver", "-auth_level", 2, "-attime", now,
        "-verify_ip" if case.host[0].isdigit() else "-verify_hostname", case.host, f"{name}.pem",
        check=False).returncode


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    """For each case, whether OpenSSL accepts it, and what the firmware printed."""
    lab = Lab(tmp_path_factory.mktemp("chains"))
    pki = Pki(lab.directory)
    for name in "root", "stranger":
        pki.issue(name, None, CA)
    pki.issue("rsa", None, CA, key="rsa:2048")
    pki.issue("forged", None, CA, subject="/CN=root")
    pki.issue("narrow", None, *constraint("permitted;DNS:other"))
    trusted = pki.bundle("trusted.pem", "narrow", "root")
    now = int(trusted.stat().st_mtime) + DAYS_AHEAD * 86400

    servers, lines, by_openssl = [], [], {}
    for port, (name, case) in enumerate(CASES.items(), 4400):
        chain = build_chain(pki, name, case)
        by_openssl[name] = openssl_accepts(pki, name, case, now)
        servers.append(f"server {{ listen {port} ssl; ssl_certificate {chain}; return 200 text; "
                       f"ssl_certificate_key {lab.directory}/{name}.key; }}")
        lines += [f"echo CASE {name}",
                  f"imgfetch https://{case.host}:{port}/ && echo ACCEPTED ||"]
    config = lab.file("tls.conf", f"""daemon off; master_process off; pid {lab.directory}/pid;
        user root root; events {{ worker_connections 512; }}
        http {{ access_log off; ssl_ciphers DEFAULT:@SECLEVEL=0;
            {"".join(f"{kind}_temp_path {lab.directory};" for kind in TEMPORARY_FILES)}
            {" ".join(servers)} }}""")
    tree = debian.unpack("nginx")
    lab.root.script(*lines, "echo CASE end")
    console = lab.boot(
        "--via", "host", "--wait-port", f"tcp:{port}", "--exec",
        f"LD_LIBRARY_PATH={debian.library_path(tree)} exec {tree}/usr/sbin/nginx -e stderr "
        f"-c {config}",
        f"--node-args=--record {stamping.record(lab.directory, '--ca', trusted)} --clock {now}",
        until="CASE end").console
    printed = dict(re.findall(r"CASE (\S+)\n(.*?)(?=CASE )", console, re.DOTALL))
    return {name: (by_openssl[name], " ".join(printed[name].split())) for name in CASES}


@pytest.mark.parametrize("name", CASES)
def test_a_chain_is_judged_as_openssl_judges_it(verdicts, name):
    case, (by_openssl, printed) = CASES[name], verdicts[name]
    assert by_openssl == (case.stricter or not case.refusal)
    assert ("ACCEPTED" in printed) == (not case.refusal), printed
    assert case.refusal in printed
