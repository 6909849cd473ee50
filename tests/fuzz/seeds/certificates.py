"""Seeds for X.509 and CMS. Each starts with the CA that is to be trusted."""

from datetime import datetime
from ipaddress import ip_address, ip_network

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7

IS_CA = x509.BasicConstraints(True, 1)
USES = x509.ExtendedKeyUsage([x509.OID_SERVER_AUTH, x509.OID_CODE_SIGNING])
NAMES = x509.SubjectAlternativeName([x509.DNSName("*.lab"),
                                     x509.IPAddress(ip_address("192.0.2.1"))])
CONSTRAINTS = x509.NameConstraints(
    [x509.DNSName("lab"), x509.IPAddress(ip_network("192.0.2.0/24")),
     x509.DirectoryName(x509.Name.from_rfc4514_string("O=lab"))], [x509.DNSName("other.lab")])
NETSCAPE_TYPE = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.16.840.1.113730.1.1"),
                                           b"\x03\x02\x04\x50")


def new_key():
    """RSA is much quicker to verify than ECDSA."""
    return rsa.generate_private_key(65537, 2048)


def issue(key, name, issuer, *extensions):
    """The dates are of both kinds: from 2050 on they have four digits."""
    subject, issuer = (x509.Name.from_rfc4514_string(f"CN={text},O=lab") for text in (name, issuer))
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, datetime(2020, 1, 1),
                                      datetime(2060, 1, 1))
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(key, SHA256())


def row(*certificates):
    return b"".join(each.public_bytes(Encoding.DER) for each in certificates)


def certificate():
    key = new_key()
    usage = x509.KeyUsage(True, *[False] * 4, True, *[False] * 3)
    leaf = issue(key, "leaf", "middle", NAMES, USES, usage, NETSCAPE_TYPE)
    yield row(issue(key, "root", "root", IS_CA), leaf,
              issue(key, "middle", "root", IS_CA, CONSTRAINTS, usage))
    yield row(leaf, leaf)


def cms():
    key = new_key()
    root, signer = issue(key, "root", "root", IS_CA), issue(key, "head.lab", "root", USES)
    builder = pkcs7.PKCS7SignatureBuilder().set_data(b"text").add_signer(signer, key, SHA256())
    detached = [pkcs7.PKCS7Options.DetachedSignature, pkcs7.PKCS7Options.Binary]
    for encoding, attributes in ((Encoding.DER, pkcs7.PKCS7Options.NoCapabilities),
                                 (Encoding.DER, pkcs7.PKCS7Options.NoAttributes),
                                 (Encoding.PEM, pkcs7.PKCS7Options.NoCapabilities)):
        yield row(root) + builder.sign(encoding, [*detached, attributes])
