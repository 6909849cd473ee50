"""The two files of docs/first-cluster.md boot a node, as they stand, from Linux with OpenSM."""

import base64
import re

from harness import CHECKOUT

PAGE = (CHECKOUT / "docs/first-cluster.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def put(run, path, text):
    run.on_head(f"echo {base64.b64encode(text.encode()).decode()} | base64 -d > {path}")


def test_the_manuals_first_cluster_boots(lab):
    paused = lab.file("paused", "#!ipxe\nprompt The head is next\nautoboot\n")
    with lab.start("--head", "linux", "--via", "host", f"--node-args=--script {paused}") as run:
        run.expect("The head is next")
        run.on_head("/lab/service.sh dnsmasq stop && mkdir -p /srv/tftp")
        put(run, "/srv/tftp/boot.ipxe", block("ipxe"))
        put(run, "/run/page.conf", block("dnsmasq"))
        run.on_head("dnsmasq --conf-file=/run/page.conf --user=root --pid-file "
                    "--dhcp-leasefile=/run/page.leases")
        run.send(" ")
        result = run.wait()
    lab.root.assert_booted(result)
    assert "initrd=initrd.img break=top" in result.console
