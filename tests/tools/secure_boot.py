"""Keys for Secure Boot: OVMF's public test keys, and a site's own beside Microsoft's."""

import struct
import subprocess
import uuid
from pathlib import Path

VARIABLES = "/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd"
CERTIFICATE = "/usr/share/ovmf/PkKek-1-snakeoil.pem"
LOCKED_KEY = "/usr/share/ovmf/PkKek-1-snakeoil.key"

MICROSOFT_VARIABLES = "/usr/share/OVMF/OVMF_VARS_4M.ms.fd"
# EDK2's header of a stored variable. The 28 bytes are what an authenticated write is checked by.
VARIABLE = struct.Struct("<2sBxI28sII16s")
VARIABLE_MAGIC, VALID, DELETED = b"\xaa\x55", 0x3F, 0x3C
BOOT_SERVICES_ONLY = 3
SHIM_VENDOR = uuid.UUID("605dab50-e046-4300-abb6-3dd810dd8b23").bytes_le


def signer(directory):
    """The sbsign command, without its files. The passphrase is in the package's README.Debian."""
    key = directory / "snakeoil.key"
    subprocess.run(["openssl", "pkey", "-in", LOCKED_KEY, "-passin", "pass:snakeoil", "-out", key],
                   check=True, timeout=60)
    return ["sbsign", "--key", str(key), "--cert", CERTIFICATE]


def sign(source, output):
    """Returns what sbsign had to say."""
    return subprocess.run([*signer(output.parent), "--output", output, source], check=True,
                          capture_output=True, text=True, timeout=120).stderr


class SiteKey:
    """A key of a site's own, made and used as docs/uefi.md says."""

    def __init__(self, directory, name):
        self.key, self.pem, self.der, self.list = (
            directory / f"{name}.{suffix}" for suffix in ("key", "pem", "der", "esl"))
        _run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "3650",
             "-subj", f"/CN={name}", "-keyout", self.key, "-out", self.pem)
        _run("openssl", "x509", "-in", self.pem, "-outform", "DER", "-out", self.der)
        _run("sbsiglist", "--owner", str(uuid.UUID(int=1)), "--type", "x509",
             "--output", self.list, self.der)

    def sign(self, source, output):
        _run("sbsign", "--key", self.key, "--cert", self.pem, "--output", output, source)
        return output


def _run(*command):
    subprocess.run(command, check=True, capture_output=True, timeout=120)


def microsoft_variables(path, db=None, mok=None):
    """OVMF's store with Microsoft's keys, as it is after a SiteKey has been enrolled."""
    store = bytearray(Path(MICROSOFT_VARIABLES).read_bytes())
    at = struct.unpack_from("<H", store, 48)[0] + 28  # after the volume's and the store's headers
    added = [(BOOT_SERVICES_ONLY, bytes(28), SHIM_VENDOR, "MokList", mok.list.read_bytes())
             ] if mok else []
    while store[at:at + 2] == VARIABLE_MAGIC:
        _, state, attributes, stamp, name_size, size, vendor = VARIABLE.unpack_from(store, at)
        data = at + VARIABLE.size + name_size
        if db and state == VALID and store[at + VARIABLE.size:data] == "db\0".encode("utf-16le"):
            store[at + 2] = DELETED
            added.append((attributes, stamp, vendor, "db",
                          store[data:data + size] + db.list.read_bytes()))
        at = (data + size + 3) & ~3
    for attributes, stamp, vendor, name, value in added:
        name = f"{name}\0".encode("utf-16le")
        entry = VARIABLE.pack(VARIABLE_MAGIC, VALID, attributes, stamp, len(name), len(value),
                              vendor) + name + value
        store[at:at + len(entry)] = entry
        at = (at + len(entry) + 3) & ~3
    path.write_bytes(store)
    return path
