"""What a script learns of the machine and of the network stack."""

import re

import pytest

FACP = "acpi/0x46.0x41.0x43.0x50.0.0"


@pytest.mark.full
@pytest.mark.parametrize("via", ["lkrn", "efi"])
def test_memory_tables_and_the_bus(lab, via):
    lab.root.script(f"echo made by ${{{FACP}.10.5:string}} with ${{memsize}} MiB",
                    ":next pciscan at || goto end", "echo ${pci/${at}.0.4}", "goto next",
                    ":end echo listed", "shell")
    result = lab.boot("--via", via, "--memory", "5000", until="listed")
    assert 4980 <= int(re.search(r"made by BOCHS with (\d+) MiB", result.console)[1]) < 5000
    assert result.lines.count("673c15b3") == 1 and "29c08086" in result.lines, result


def test_neighbours_and_counters(lab):
    lab.root.script("imgfetch http://192.0.2.1/boot.ipxe", "sync", "ipstat",
                    "ping --count 1 --size 3000 192.0.2.1", "ipstat",
                    "ping --count 1 --timeout 10 192.0.2.250 ||", "nstat", "echo shown", "shell")
    console = lab.boot("--via", "host", until="shown").console

    def growth(counter):
        before, after = re.findall(rf"{counter}:(\d+)", console)
        return int(after) - int(before)

    assert growth("ReasmReqds") == 2
    assert growth("OutTransmits") == growth("OutRequests") + 1
    assert growth("InReceives") == growth("InDelivers") + 1
    assert growth("InOctets") >= 3048 and growth("OutOctets") >= 3048
    assert re.search(r"^net0 IP 192.0.2.1 is IPoIB (\w\w:){19}\w\w$", console, re.MULTILINE)
    assert "net0 IP 192.0.2.250 is IPoIB (incomplete)" in console
