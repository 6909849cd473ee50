"""A site with a catalogue, whose uftp a test starts, kills and slows down as it likes."""

import os
import re

from harness import debian, sha256

HEAD = "http://192.0.2.1"
CATALOGUE = f"{HEAD}/catalogue"
GROUP = "239.192.7.1"
MTIME = 1_700_000_000
CRAWL_KBPS, BRISK_KBPS = 300, 40_000  # at the first, no test lives to see the end of a pass
UNITS = {"bytes": 1, "KiB": 1 << 10, "MiB": 1 << 20}

# Below /busy, the rest of a file after its first bytes comes as slowly as in a boot storm. Whole
# files and holes come at once, so that a node that falls back does not keep the test waiting.
BUSY_NGINX = """
    set $busy "$uri $http_range";
    if ($busy ~ "^/busy/.*-$") { set $limit_rate 2k; }
    rewrite ^/busy(/.*) $1;
"""


def entry(name, content, *, mtime=MTIME, group=GROUP, kbps=CRAWL_KBPS, nfs=None):
    line = (f"image name={name} size={len(content)} mtime={mtime} sha256={sha256(content)} "
            f"start={sha256(content[:8192])}")
    if group:
        line += f" group={group} port=1044 block=1900 rate={kbps} sender={sender_id(content)}"
    return line + (f" nfs={nfs}" if nfs else "")


def sender_id(content):
    return "0x" + sha256(content)[:8]


def uftp_arguments(content, kbps, path):
    return (f"-I 192.0.2.1 -M {GROUP} -P {GROUP} -U {sender_id(content)} -b 1900 -R {kbps} "
            f"-r 0.02:0.02:0.1 -s 10 -x 0 {path}")


def neighbour_on(*groups):
    """Options that run Debian's own receiver on the head, to stand for the other nodes."""
    return "--exec", (f"exec {debian.unpack('uftp')}/usr/bin/uftpd -d -x 0 -I 192.0.2.1 "
                      f'-M {",".join(groups)} -D "$IBLAB_SCRATCH"')


def run(node, command):
    """Types a command at the prompt. Returns what it printed."""
    node.send(f"{command}\n")
    return finish(node)


def finish(node):
    node.send("echo the ${platform:hex} end\n")
    return node.expect(re.compile(r"the [0-9a-f:]+ end"))


def ways(text):
    """The bytes that came by multicast and by HTTP, to three digits."""
    found = re.search(r"([\d.]+) (\w+) by multicast, ([\d.]+) (\w+) by HTTP\.", text)
    assert found, text
    return float(found[1]) * UNITS[found[2]], float(found[3]) * UNITS[found[4]]


class Site:
    def __init__(self, lab):
        self.lab = lab
        self.orders, self.pid = lab.directory / "uftp.arguments", lab.directory / "uftp.pid"
        lab.root.script("shell")

    def with_image(self, content):
        self.image = self.publish("image", content)
        self.list(entry("image", content))
        return self

    def publish(self, name, content, mtime=MTIME):
        os.utime(self.lab.root.write(name, content), (mtime, mtime))
        return self.lab.root.path / name

    def list(self, *entries, name="catalogue"):
        self.lab.root.write(name, "\n".join(["ibboot-catalogue 1", *entries, ""]))

    def start(self, *arguments, nginx="", neighbour=True):
        tree = debian.unpack("uftp")
        sender = (f"while :; do if words=$(cat {self.orders} 2>/dev/null); then "
                  f"{tree}/usr/bin/uftp $words & echo $! > {self.pid}; wait; "
                  "else sleep 0.05; fi; done")
        return self.lab.start(
            "--via", "host", "--exec", sender, *(neighbour_on(GROUP) if neighbour else []),
            "--nginx", self.lab.file("nginx.conf", BUSY_NGINX + nginx),
            "--dnsmasq", self.lab.file("dnsmasq.conf", f'dhcp-option=224,"{CATALOGUE}"\n'),
            *arguments)

    def order(self, content, kbps, path):
        """What uftp is to send from its next start on."""
        draft = self.orders.with_suffix(".new")
        draft.write_text(uftp_arguments(content, kbps, path))
        draft.rename(self.orders)

    def kill_sender(self, node):
        node.head(f"kill -KILL $(cat {self.pid})")

    def requests(self):
        """The path and the status of each, and the bytes that were sent."""
        log = (self.lab.logs / "access.log").read_text()
        return [(path, int(status), int(sent))
                for path, status, sent in re.findall(r'"\w+ (\S+) HTTP/1.1" (\d+) (\d+)', log)]
