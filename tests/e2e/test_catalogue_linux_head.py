"""The catalogue's ways from a Linux head: its NFS server, and uftp over its IPoIB with OpenSM."""

import gzip
import random

import pytest

from catalogue_site import (BUSY_NGINX, CATALOGUE, GROUP, HEAD, MTIME, Site, entry, run,
                            uftp_arguments, ways)
from harness import debian, eventually, sha256

NFS = "nfs://192.0.2.1/srv"
MGID = "ff12:401b:ffff::fc0:701"
FILES = {name: random.Random(name).randbytes(1_000_001) for name in ("near", "stale", "shared")}
FILES["packed.gz"] = gzip.compress(FILES["near"], 1)


def fetch(node, name, directory=""):
    text = run(node, f"imgfetch {HEAD}{directory}/{name} && sha256sum {name} && imgfree")
    assert f"{sha256(FILES[name])}  {name}" in text
    return text


@pytest.mark.full
def test_images_come_by_rdma_and_by_multicast(lab):
    site = Site(lab)
    for name, content in FILES.items():
        site.publish(name, content)
    lab.root.link("uftpd", debian.unpack("uftp") / "usr/bin/uftpd")
    for catalogue, stale in ("catalogue", "near"), ("catalogue2", "absent"):
        site.list(entry("near", FILES["near"], group=None, nfs=f"{NFS}/near"),
                  entry("packed.gz", FILES["packed.gz"], group=None, nfs=f"{NFS}/packed.gz"),
                  entry("stale", FILES["stale"], group=None, nfs=f"{NFS}/{stale}"),
                  entry("shared", FILES["shared"]), name=catalogue)
    with lab.start("--head", "linux", "--via", "host", "--nfs", "--uftp",
                   "--nginx", lab.file("nginx.conf", BUSY_NGINX)) as node:
        node.expect("ibboot>")
        node.on_head(f"cd /srv && touch -d @{MTIME} {' '.join(FILES)} && chmod +x uftpd")
        run(node, f"set catalogue {CATALOGUE}")

        text = fetch(node, "near")
        assert "near: 976.5 KiB by NFS." in text and "TCP" not in text
        text = run(node, f"imgextract {HEAD}/packed.gz && sha256sum packed && imgfree")
        assert "by NFS." in text and f"{sha256(FILES['near'])}  packed" in text

        assert "does not have the catalogue's SHA-256. Using HTTP." in fetch(node, "stale")
        assert "NFS" not in fetch(node, "near")
        run(node, f"set catalogue {CATALOGUE}2")
        assert "Using HTTP." in fetch(node, "stale")

        # Linux makes the group by sending to it.
        assert "could not be joined" in fetch(node, "shared")
        sender = "uftp " + uftp_arguments(FILES["shared"], 8000, "/srv/shared")
        node.on_head(f"while :; do {sender}; done </dev/null >/dev/null 2>&1 &")
        eventually(lambda: MGID in node.on_head("saquery -g"))
        assert "Using HTTP" not in fetch(node, "shared")

        node.on_head(f"/srv/uftpd -x 0 -I 192.0.2.1 -M {GROUP} -D /tmp -L /dev/null")
        assert ways(fetch(node, "shared", "/busy"))[0] > 0.9 * len(FILES["shared"])
