"""OVMF's public test keys, which its variable store of the same name trusts."""

import subprocess

VARIABLES = "/usr/share/OVMF/OVMF_VARS_4M.snakeoil.fd"
CERTIFICATE = "/usr/share/ovmf/PkKek-1-snakeoil.pem"
LOCKED_KEY = "/usr/share/ovmf/PkKek-1-snakeoil.key"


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
