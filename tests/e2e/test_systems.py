"""A script in the manner of each provisioning system boots Linux."""

import gzip
import re

import pytest

from harness import CHECKOUT, demo, sha256

MAC = "00:02:c9:a1:b2:c1"
HYPHENATED = MAC.replace(":", "-")

# The kernel's arguments, in which @ stands for the demo's, and whether it gets the overlay.
SYSTEMS = {
    "cobbler": ("ksdevice=bootif lang= text @", False),
    "confluent": ("@ initrd=initrd initrd=overlay", True),
    "foreman": (f"initrd=initrd BOOTIF=01-{HYPHENATED} @", False),
    "grendel": ("initrd=initrd0 @", False),
    "ironic": (f"BOOTIF={MAC} initrd=initrd @", False),
    "maas": ("ip=::::node7:BOOTIF cc:{'datasource_list': ['MAAS']}end_cc @ "
             f"BOOTIF=01-{HYPHENATED}", False),
    "matchbox": (f"initrd=main config.url=http://192.0.2.1/ignition?mac={HYPHENATED} @", False),
    "openchami": ("initrd=initrd arch=x86_64 @", False),
    "tinkerbell": (f"facility=lab worker_id={MAC} @", False),
    "warewulf3": (f"ro initrd=initrd wwhwaddr={MAC} wwipaddr=192.0.2.77 "
                  "wwnetmask=255.255.255.0 @", False),
    "warewulf4": (f"initrd=image initrd=overlay wwid={MAC} @", True),
    "xcat": (f"@ BOOTIF=01-{HYPHENATED}", False),
}
NGINX = f"""
location /provision/{MAC} {{ try_files /$arg_stage$arg_compress =404; }}
location ~ ^/boot/.*/file/(kernel|initrd) {{ try_files /$1 =404; }}
"""


def test_each_script_is_listed():
    assert sorted(path.stem for path in (CHECKOUT / "tests/scripts/systems").iterdir()) == \
        list(SYSTEMS)


@pytest.mark.parametrize("via", ["host", pytest.param("rom", marks=pytest.mark.slow)])
@pytest.mark.parametrize("system", SYSTEMS)
def test_boots_linux(lab, system, via):
    root = lab.root
    script = (CHECKOUT / f"tests/scripts/systems/{system}.ipxe").read_text()
    root.write(f"systems/{system}.ipxe", script.replace("@ARGUMENTS@", demo.KERNEL_ARGUMENTS))
    initrd = (root.path / "initrd.img").read_bytes()
    root.write("initrd", initrd)
    root.link("kernel", root.path / "vmlinuz")
    if system == "warewulf4":
        root.write("imagegz", gzip.compress(initrd, 1))
    overlay_line = root.extra_initrd("overlay", 5000)
    # Warewulf 3 has the firmware expand the boot file's name.
    root.link(f"{MAC}.ipxe", root.path / f"systems/{system}.ipxe")
    file = "${mac}.ipxe" if system == "warewulf3" else f"systems/{system}.ipxe"

    result = lab.boot("--via", via, "--file", f"http://192.0.2.1/{file}",
                      "--nginx", lab.file("nginx", NGINX),
                      "--dnsmasq", lab.file("host", f"dhcp-host={MAC},192.0.2.77,node7\n"))

    arguments, has_overlay = SYSTEMS[system]
    assert re.findall(r"^(?:host|demo): cmdline (.*)", result.console, re.MULTILINE) == \
        [arguments.replace("@", demo.KERNEL_ARGUMENTS)], result
    if via == "host" and has_overlay:
        joined = initrd + bytes(-len(initrd) % 4096) + (root.path / "overlay").read_bytes()
        assert f"host: initrd sha256 {sha256(joined)}" in result.console, result
    else:
        root.assert_booted(result)
        assert (overlay_line in result.lines) == has_overlay
