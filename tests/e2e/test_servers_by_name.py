"""Downloads by name and with codings, from the real dnsmasq and nginx."""

import gzip
import random
import re

from harness import sha256
from head_programs import debian_program

SIZE = 3_000_000


def test_dns_and_http_restart_together_in_mid_download(lab):
    digest = lab.root.random_file("file", SIZE)
    crawl = lab.file("crawl", "limit_rate_after 1m; limit_rate 10k;")
    nginx = debian_program("nginx", "nginx", "-e", "stderr", "-p", ".", "-c", "nginx.conf")
    dnsmasq = debian_program("dnsmasq-base", "dnsmasq", "--no-daemon", "--conf-file=dnsmasq.conf")
    restart = ('cd "$IBLAB_SCRATCH"; mkfifo go; cat go; sed -i "s/limit_rate 10k;//" nginx.conf; '
               f"{nginx} & {dnsmasq}")
    lab.root.script(f"imgfetch --sha256 {digest} http://head.lab/file", "echo all bytes right",
                    "shell")
    with lab.start("--via", "host", "--nginx", crawl, "--exec", restart) as node:
        node.expect(re.compile(r"file: [3-9]\d% of"))
        listening = node.on_head("ss -Hlnp 'sport = :53 or sport = :80'")
        node.on_head("kill -KILL " + " ".join(set(re.findall(r"pid=(\d+)", listening))))
        node.expect("Cannot look up head.lab: DNS server 192.0.2.1 is not running. Trying again")
        node.on_head('echo > "$IBLAB_SCRATCH/go"')
        node.expect("all bytes right")
    assert '" 206 ' in (lab.logs / "access.log").read_text()


def test_each_address_of_a_name_is_tried(lab):
    """Only the head's own address has a TFTP server. 192.0.2.9 is up, but answers 503."""
    names = lab.file("names", "host-record=pool.lab,192.0.2.1\nhost-record=pool.lab,192.0.2.9\n"
                              "host-record=far.lab,192.0.2.1\nhost-record=far.lab,192.0.2.77\n"
                              "cname=alias.lab,pool.lab\n")
    busy = lab.file("busy", "if ($server_addr = 192.0.2.9) { return 503; }")
    digest = lab.root.random_file("file", 5000)
    urls = ["http://pool.lab", "tftp://alias.lab", "http://far.lab", "http://alias.lab"]
    lines = [f"imgfetch --timeout 4000 --sha256 {digest} {url}/file"
             for url in urls for _ in range(2)]
    lab.root.script("prompt ready", *lines, "imgfetch http://nobody.lab/file ||", "echo finished")
    with lab.start("--via", "host", "--dnsmasq", names, "--nginx", busy) as node:
        node.expect("ready")
        node.on_head("ip address add 192.0.2.9/24 dev $IBLAB_INTERFACE")
        node.send("\r")
        console = node.expect("finished")
    assert "Trying the next address of alias.lab" in console
    assert "503 Service" in console
    assert "knows no such host.\n" in console, "an unknown name is not tried again"


def test_nginx_sends_a_coding_that_was_not_asked_for(lab):
    content = random.Random(1).randbytes(4000) * 100
    lab.root.write("static.gz", gzip.compress(content))
    lab.root.write("plain", content)
    config = lab.file("config", "gzip_static always; gzip on; gzip_types *;"
                                "location /static.gz { add_header Content-Encoding gzip; }"
                                "location /later { return 202 'come back later'; }")
    lab.root.script("set download-retries 0",
                    f"imgfetch --sha256 {sha256(content)} http://head/static",
                    f"imgfetch --sha256 {sha256(content)} http://head/plain",
                    f"imgfetch --sha256 {sha256((lab.root.path / 'static.gz').read_bytes())} "
                    "http://head/static.gz",
                    "initrd http://head/later || echo finished")
    result = lab.boot("--via", "host", "--nginx", config, until="finished")
    assert "202 Accepted. That answer does not carry the file." in result.console


def test_a_password_is_never_printed(lab):
    urls = ["http://me:se/cret@head/x", "http://me:s@se/cret@head/x", "http://me:secret@head/x",
            "http://secret@head/x", "http:/me:secret@head/x", "ftp://me:secret@head/x",
            "http://me:secret@head/moved", "http://me:secret@head/demo.ipxe"]
    config = lab.file("config", "location /moved { return 302 http://you:se/cret@head/x; }")
    lab.root.script("set download-retries 0", *(f"imgfetch {url} ||" for url in urls),
                    "imgfree http://me:secret@head/x ||", "imgstat", "diagnose ||",
                    "chain tftp://head/second ||", "echo finished")
    lab.root.script("imgfetch http:/me:secret@head/x ||", "imgfetch me:secret@head/x",
                    name="second")
    result = lab.boot("--via", "host", "--nginx", config,
                      "--file", "http://me:secret@head/boot.ipxe", until="finished")
    assert result.console.count("***@") > len(urls)
    assert "cret" not in result.console
