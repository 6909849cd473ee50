"""What a measurement times.

Each workload makes its files. It returns the script lines that prepare, and the one that is timed.
"""

import gzip
import hashlib
import shutil
import subprocess
from pathlib import Path

MIB = 1 << 20
STAMP = Path(__file__).resolve().parents[2] / "util/ibboot-stamp"


def served_file(lab, mib):
    """Sparse: its bytes do not matter to the speed, and the tests check that they arrive."""
    name = f"{mib}.bin"
    if not (lab.root.path / name).exists():
        for other in lab.root.path.glob("*.bin"):  # the Linux head takes a copy of every file
            other.unlink()
        with open(lab.root.write(name, b""), "wb") as file:
            file.truncate(mib * MIB)
    with open(lab.root.path / name, "rb") as file:  # into the page cache
        while file.read(MIB):
            pass
    return name


def fetch(lab, prefix, mib):
    return [], f"imgfetch {prefix}{served_file(lab, mib)}"


def fetch_after_handshake(lab, prefix, mib):
    """The first request pays for gathering entropy and checking the certificate."""
    return [f"imgfetch {prefix}empty"], fetch(lab, prefix, mib)[1]


def fetch_checked(lab, prefix, mib):
    name = served_file(lab, mib)
    with open(lab.root.path / name, "rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return [], f"imgfetch --sha256 {digest} {prefix}{name}"


def hash_fast(lab, prefix, mib):
    return [fetch(lab, prefix, mib)[1]], f"sha256sum {served_file(lab, mib)}"


def hash_by_bearssl(lab, prefix, mib):
    """SHA-224 is the same work as SHA-256, and is always left to BearSSL."""
    return [fetch(lab, prefix, mib)[1]], f"sha224sum {served_file(lab, mib)}"


def extract(lab, prefix, mib):
    """Here the bytes do matter. They are machine code, as most of an initrd is."""
    name = f"{mib}.gz.bin"
    if not (lab.root.path / name).exists():
        program = Path(shutil.which("qemu-system-x86_64")).read_bytes()
        content = (program * (mib * MIB // len(program) + 1))[:mib * MIB]
        lab.root.write(name, gzip.compress(content, 6))
    return [], f"imgextract {prefix}{name}"


def https_arguments(lab, ca, key, image):
    """The lab's arguments for a server signed by `ca`, and a copy of `image` that trusts it."""
    def run(*command):
        subprocess.run(command, cwd=lab.directory, check=True, capture_output=True)

    run("openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=head",
        "-CA", ca.resolve(), "-CAkey", key.resolve(), "-addext", "subjectAltName=IP:192.0.2.1",
        "-addext", "basicConstraints=CA:false", "-keyout", "server.key", "-out", "server.pem")
    run(STAMP, image, "-o", "stamped.lkrn", "--ca", ca.resolve())
    chain = lab.file("chain.pem", (lab.directory / "server.pem").read_text() + ca.read_text())
    config = lab.file("https.conf", f'listen 443 ssl; ssl_certificate "{chain}"; '
                                    f'ssl_certificate_key "{lab.directory}/server.key";')
    return ["--nginx", config], lab.directory / "stamped.lkrn"
