"""The same scripts through Debian's iPXE and through ibboot, all in one boot of each."""

import os
import re

from harness import CHECKOUT, IPXE_LKRN

CASES = dict(re.findall(r"^--- (.*)\n((?:(?!--- ).*\n)*)",
                        (CHECKOUT / "tests/scripts/difference.txt").read_text(), re.MULTILINE))
RECORDED = {name: re.findall(r"^> (.*)", case, re.MULTILINE) for name, case in CASES.items()}
FILES = {
    "data.bin": b"\xff" * 700000,  # too large to pass for a PXE program
    "crlf.ipxe": "#!gpxe\r\necho = a\\\r\nb\r\ngoto x\r\n:x\r\necho = no line end",
    "empty-line.ipxe": "#!ipxe\n",
    "sub/child.ipxe": "#!ipxe\necho = child of ${from}\nset from child\nchain -a next.ipxe",
    "sub/next.ipxe": "#!ipxe\necho = relative to the child\nexit\necho = not reached",
    "sub/where.ipxe": "#!ipxe\necho = ${cwduri} ${cwuri}",
    "sub/failing.ipxe": "#!ipxe\necho = failing\nexit 2",
}
LEASE = ("dhcp-option-force=209,some/path\ndhcp-option=12,node7\ndhcp-option=15,lab\n"
         "dhcp-option=17,/srv/root\n")
MACHINE = ("-smbios 'type=1,manufacturer=Acme Inc.,product=Node 9/b,serial=S-1,"
           "uuid=00112233-4455-6677-8899-aabbccddeeff' -smbios type=3,asset=rack-4")


def outcomes(lab, *arguments):
    # On Arbel, both derive ${mac} from the GUID.
    result = lab.boot("--hca", "arbel", "--file", "http://192.0.2.1/boot.ipxe", "--dnsmasq",
                      lab.file("lease", LEASE), "--node-args", MACHINE, *arguments,
                      until="all cases have run")
    found = re.findall(r"^CASE (\d+)\n(.*?)^OUTCOME (\w+)", result.console, re.DOTALL | re.M)
    return {list(CASES)[int(number)]: [*re.findall(r"^=.*", output, re.MULTILINE), outcome]
            for number, output, outcome in found}


def test_scripts_do_what_they_do_in_ipxe(lab):
    for name, content in FILES.items():
        lab.root.write(name, content)
    lines = []
    for number, case in enumerate(CASES.values()):
        lab.root.write(f"case{number}", "#!ipxe\n" + case.partition("\n> ")[0] + "\n")
        lines += [f"echo CASE {number}",
                  f"chain --autofree case{number} && set outcome success || set outcome failure",
                  "echo && echo OUTCOME ${outcome} && imgfree"]
    lab.root.script(*lines, "echo all cases have run")

    theirs = outcomes(lab, "--firmware", os.environ.get("NEWER_IPXE", IPXE_LKRN))
    if "NEWER_IPXE" not in os.environ:
        theirs.update({name: lines for name, lines in RECORDED.items() if lines})
    ours = outcomes(lab, "--via", "lkrn")
    assert list(theirs) == list(CASES)
    assert theirs["operators"][:3] == ["= 1", "= 4", "= 5"]
    differences = [f"{name}\n  iPXE:   {theirs[name]}\n  ibboot: {ours.get(name)}"
                   for name in CASES if ours.get(name) != theirs[name]]
    assert not differences, "\n".join(differences)
