"""Makes certificates with the openssl program."""

import subprocess

P256 = "ec -pkeyopt ec_paramgen_curve:P-256"
CA = "basicConstraints=critical,CA:true"


class Pki:
    """Keeps NAME.pem and NAME.key in a directory."""

    def __init__(self, directory):
        self.directory = directory

    def openssl(self, *arguments, check=True):
        done = subprocess.run(["openssl", *map(str, arguments)], cwd=self.directory,
                              capture_output=True, timeout=300)
        assert not (check and done.returncode), done.stderr.decode()
        return done

    def issue(self, name, issuer=None, *extensions, key=P256, key_of=None, subject=None, days=900,
              options=""):
        """Extensions are lines of openssl's configuration. `key_of` reuses a key."""
        (self.directory / "request.cnf").write_text("\n".join((
            "[req]", "distinguished_name=name", "x509_extensions=extensions", "[name]",
            "[extensions]", "subjectKeyIdentifier=hash", *extensions, "")))
        self.openssl("req", "-config", "request.cnf", "-x509", "-nodes", "-days", days,
                     *(["-key", f"{key_of}.key"] if key_of else ["-newkey", *key.split()]),
                     *(["-CA", f"{issuer}.pem", "-CAkey", f"{issuer}.key"] if issuer else []),
                     "-subj", subject or f"/CN={name}", "-keyout", f"{name}.key",
                     "-out", f"{name}.pem", *options.split())
        return self.directory / f"{name}.pem"

    def bundle(self, file, *names):
        (self.directory / file).write_text(
            "".join((self.directory / f"{name}.pem").read_text() for name in names))
        return self.directory / file

    def der(self, name):
        return self.openssl("x509", "-in", f"{name}.pem", "-outform", "DER").stdout

    def sign(self, file, signer, *options, suffix=".sig"):
        """Writes a detached signature beside the file."""
        self.openssl("cms", "-sign", "-binary", "-outform", "DER", "-in", file, "-signer",
                     f"{signer}.pem", "-inkey", f"{signer}.key", "-out", f"{file}{suffix}",
                     *options)
        return file.with_name(file.name + suffix)
