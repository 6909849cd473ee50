"""When a node uses its catalogue, and what it does and says when it cannot."""

import gzip
import random

import pytest

import stamping
from catalogue_site import BRISK_KBPS, CATALOGUE, HEAD, MTIME, Site, entry, run, ways
from harness import sha256
from pki import CA, Pki

IMAGE = random.Random(1).randbytes(300_001)
SECURE_HEAD = "https://head.lab"


@pytest.fixture
def site(lab):
    return Site(lab).with_image(IMAGE)


def fetch(node, url, content=IMAGE, options=""):
    text = run(node, f"imgfetch --name got {options} {url} && sha256sum got && imgfree got")
    assert f"{sha256(content)}  got" in text
    return text


def test_a_catalogue_that_is_of_no_use_costs_one_line_and_one_request(site):
    root = site.lab.root
    root.write("newer", "ibboot-catalogue 2\n")
    root.write("page", "<html>Welcome</html>\n")
    site.list("# damaged", entry("image", IMAGE).replace("size=", "size=x"), name="damaged")
    with site.start(neighbour=False) as node:
        node.expect("ibboot>")
        for url, reason in [
                (f"{HEAD}/absent", "The server answered 404"),
                (f"{HEAD}/newer", "It has version 2, and this ibboot reads only 1."),
                (f"{HEAD}/page", 'It does not start with "ibboot-catalogue 1".'),
                (f"{HEAD}/damaged", "Line 3 has no usable size=."),
                (f"{HEAD}:81/catalogue", "192.0.2.1 port 81 refused the connection."),
                ("catalogue", "It must be named by a whole URL")]:
            run(node, f"set catalogue {url}")
            text = fetch(node, f"{HEAD}/image")
            assert f"got: The catalogue {url}: {reason}" in text and "Using HTTP." in text
            assert "catalogue" not in fetch(node, f"{HEAD}/image")
    answers = [status for path, status, _ in site.requests() if path == "/image"]
    assert answers == [206, 206, 200] * 6


@pytest.mark.full
def test_small_files_forms_and_servers_without_ranges_are_asked_once(site):
    small, exact = b"x" * 100, b"y" * 8192
    for name, content in ("small", small), ("exact", exact), ("empty", b""), ("whole", IMAGE):
        site.publish(name, content)
    site.publish("coded.gz", gzip.compress(IMAGE))
    with site.start(neighbour=False, nginx="""
            location = /whole { max_ranges 0; }
            location = /form { return 200 "$request_method [$http_range]"; }
            location = /coded { add_header Content-Encoding gzip; try_files /coded.gz =404; }
            """) as node:
        node.expect("ibboot>")
        fetch(node, f"{HEAD}/small", small)
        fetch(node, f"{HEAD}/exact", exact)
        fetch(node, f"{HEAD}/whole")
        run(node, "params && param a b")
        fetch(node, f"{HEAD}/form##params", b"POST []")
        assert [path for path, *_ in site.requests()][:3] == ["/small", "/exact", "/whole"]
        fetch(node, f"{HEAD}/empty", b"")
        fetch(node, f"{HEAD}/coded")
        fetch(node, "tftp://192.0.2.1/image")
        assert "404" in run(node, f"imgfetch {HEAD}/absent")
    paths = [path for path, *_ in site.requests()]
    assert "/catalogue" not in paths and paths.count("/form") == paths.count("/absent") == 1


@pytest.mark.full
def test_a_stale_catalogue_yields_the_file_of_today(site):
    changed = bytes([IMAGE[0] ^ 1]) + IMAGE[1:]
    site.order(IMAGE, BRISK_KBPS, site.publish("old", IMAGE))
    with site.start() as node:
        node.expect("ibboot>")
        for content, mtime in (IMAGE + b"more", MTIME), (IMAGE, MTIME + 1), (changed, MTIME):
            site.publish("image", content, mtime)
            text = fetch(node, f"{HEAD}/image", content)
            assert "The catalogue does not list this version of the file. Using HTTP." in text
        assert node.stats()["sa_joins"] == 1
    assert [path for path, *_ in site.requests()].count("/catalogue") == 1


@pytest.mark.full
@pytest.mark.parametrize("arguments, reason", [
    (["--fault", "multicast-refused"], "The group 239.192.7.1 could not be joined."),
    (["--hca", "hermon,device_id=0x6750"], "net0 cannot join multicast groups."),
])
def test_a_node_that_cannot_join_uses_unicast(site, arguments, reason):
    site.order(IMAGE, BRISK_KBPS, site.image)
    with site.start(*arguments) as node:
        node.expect("ibboot>")
        text = fetch(node, f"{HEAD}/image")
    assert reason in text and "Using HTTP." in text and "by multicast" not in text


@pytest.mark.full
def test_only_https_or_a_digest_vouches_for_an_https_url(site):
    place = site.lab.directory
    pki = Pki(place)
    pki.issue("root", None, CA)
    pki.issue("server", "root", "subjectAltName=DNS:head.lab")
    record = stamping.record(place, "--ca", place / "root.pem", "--set", f"catalogue={CATALOGUE}")
    site.order(IMAGE, BRISK_KBPS, site.image)
    with site.start(f"--node-args=--record {record}", nginx=f"""
            listen 443 ssl; ssl_certificate {place}/server.pem;
            ssl_certificate_key {place}/server.key;
            location = /up {{ return 302 {SECURE_HEAD}/image; }}""") as node:
        node.expect("ibboot>")
        for url in f"{SECURE_HEAD}/image", f"{HEAD}/up":
            assert "can vouch for an https URL. Using HTTP." in fetch(node, url)
        text = run(node, f"imgfetch --sha256 {'0' * 64} {SECURE_HEAD}/image")
        assert "another SHA-256 than the script" in text and "not the one expected" in text
        assert node.stats()["sa_joins"] == 1

        busy = f"{SECURE_HEAD}/busy/image"
        assert ways(fetch(node, busy, options=f"--sha256 {sha256(IMAGE).upper()}"))[0]
        run(node, f"set catalogue {SECURE_HEAD}/catalogue")
        assert ways(fetch(node, busy))[0]
