"""Each family's two ROMs, stamped with a CA, boot Linux over HTTPS."""

import pytest

from test_https import URL, Site

CARDS = {"hermon": "15b3673c", "arbel": "15b36282", "tavor": "15b36278",
         "connectx5": "15b31017"}


@pytest.mark.full
@pytest.mark.parametrize("hca", CARDS)
@pytest.mark.parametrize("kind, via", [("bios", "rom"), ("uefi", "efi-rom")])
def test_boots_linux_over_https(lab, hca, kind, via):
    site = Site(lab)
    script = (lab.root.path / "demo.ipxe").read_text()
    lab.root.write("boot.ipxe", script.replace("http://${next-server}", URL))
    result = lab.boot("--via", via, "--hca", hca, *site.serve(),
                      "--firmware", site.stamp(f"{CARDS[hca]}-{kind}.rom"))
    assert f"{URL}/vmlinuz" in result.console
    lab.root.assert_booted(result)
