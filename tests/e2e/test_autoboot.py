"""Choosing a port, and what a node says when it cannot boot."""

import re

import pytest

from harness import CTRL_B

NOTHING = "Nothing could be booted"


def host(lab, *lines):
    """Arguments for a node whose start-up script has these lines."""
    script = lab.file("start.ipxe", "\n".join(["#!ipxe", *lines]))
    return "--via", "host", f"--node-args=--script {script}"


def failed_step(text):
    return re.search(r"^  (\S.*?) +FAILED +(.*)", text, re.MULTILINE).groups()


@pytest.mark.parametrize("arguments, step, sentence", [
    (["--fault", "no-cable"], "cable", "Check the cable"),
    (["--fault", "no-sm"], "subnet manager", "no subnet manager"),
    (["--fault", "join-refused"], "broadcast group", "refused"),
    (["--fault", "no-dhcp"], "DHCP", "DHCP"),
    (["--file", ""], "DHCP", "no boot file"),
    (["--file", "http://192.0.2.77/x"], "route", "192.0.2.77"),
    (["--file", "http://192.0.2.1/missing"], "boot server", "404 Not Found"),
    (["--file", "missing"], "boot server", "missing"),
    (["--file", "page.html"], "boot", "this is not a bootable image. It is an HTML page"),
])
def test_a_failed_autoboot_names_the_step(lab, arguments, step, sentence):
    lab.root.write("page.html", "<html>Welcome</html>")
    patience = "set boot-timeout 8" if "--fault" in arguments else ""
    result = lab.boot(*host(lab, patience, "set download-retries 0", "autoboot"), *arguments,
                      until=NOTHING)
    assert failed_step(result.console)[0] == step, result
    assert sentence in failed_step(result.console)[1], result
    assert "dhcp-host=00:02:c9:a1:b2:c1,id:ff:" in result.console


def test_the_printed_lines_make_dnsmasq_serve_the_node(lab):
    only_known = "dhcp-ignore=tag:!known\n"
    refused = lab.boot(*host(lab, "set boot-timeout 4", "autoboot"), "--file", "", "--dnsmasq",
                       lab.file("before.conf", only_known), until=NOTHING)
    lines = "\n".join(line for line in refused.lines if line.startswith("dhcp-"))
    lab.root.assert_booted(lab.boot("--via", "host", "--file", "", "--dnsmasq",
                                    lab.file("after.conf", only_known + lines)))


def test_diagnose_walks_to_the_first_fault(lab):
    with lab.start(*host(lab, "shell"), "--file", "http://head.lab/later.ipxe") as node:
        node.send("diagnose net0\r")
        node.expect("boot server      FAILED")
        node.expect("404")
        lab.root.script("echo never run", name="later.ipxe")
        node.send("diagnose net0 && echo all ${ip}\r")
        report = node.expect("all 192.0.2.")
    assert re.findall(r"^  (\S.*?) +ok ", report, re.MULTILINE) == [
        "card", "cable", "subnet manager", "partition", "broadcast group", "DHCP", "route",
        "boot server"]
    assert "never run" not in report


@pytest.mark.parametrize("cards", [
    ["hermon,cabled=2"], ["arbel,cabled=12"], ["hermon,cabled=none", "sinai"]])
def test_the_port_that_can_boot_does_and_is_net0(lab, cards):
    lab.root.script("echo address ${net0/ip}", "chain demo.ipxe")
    result = lab.boot("--via", "host", *(f"--hca={card}" for card in cards))
    lab.root.assert_booted(result)
    assert "address 192.0.2.1" in result.console


def test_the_next_port_boots_when_the_first_cannot(lab):
    lab.root.script("isset ${failed} && chain demo.ipxe ||", "set failed ${mac}",
                    "initrd vmlinuz /left-over", "iseq a b")
    result = lab.boot("--via", "host", "--hca", "hermon,cabled=12")
    assert failed_step(result.console)[0] == "boot"
    lab.root.assert_booted(result)


def test_the_boot_file_name_is_expanded(lab):
    lab.root.script("chain /demo.ipxe", name="nodes/00-02-c9-a1-b2-c1")
    lab.root.assert_booted(lab.boot("--via", "host", "--file",
                                    "http://${next-server}/nodes/${mac:hexhyp}"))


def test_control_b_during_the_wait_leaves_a_working_shell(lab):
    with lab.start("--via", "host", "--fault", "no-sm") as node:
        node.expect("Still waiting")
        node.send(CTRL_B)
        node.expect("ibboot>")
        node.fault("none")
        node.send("autoboot\r")
        lab.root.assert_booted(node.wait())


def test_a_tiny_mtu_is_named(lab):
    result = lab.boot("--via", "host", "--hca", "hermon,ports=1", "--mtu", "256", until=NOTHING)
    assert "the link's MTU is 252 bytes" in result.console, result
    lab.root.assert_booted(lab.boot("--via", "host", "--mtu", "512"))


def test_the_report_has_the_card_and_its_ports(lab):
    result = lab.boot(*host(lab, "dhcp", "set token sesame", "report", "echo the end"),
                      until="the end")
    for fact in ("[15b3:673c]", "Firmware version: ", "Port 2 (net1)", "SM lid: ",
                 "link/infiniband ", "net0.dhcp/ip:ipv4 = 192.0.2.", "token:string = (hidden)"):
        assert fact in result.console, result
