"""Whatever is passed on carries the notices of the code in it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from firmware import BUILD

CHECKOUT = Path(__file__).resolve().parents[2]


def output(*command):
    return subprocess.run(command, capture_output=True, check=True, timeout=60).stdout


def packages_in_the_images():
    """From the build's rules and the packer, so that a new library cannot be forgotten."""
    rules = "".join(path.read_text() for path in (CHECKOUT / "Makefile",
                                                  *(CHECKOUT / "src").rglob("*.mk")))
    packer = (CHECKOUT / "util/pack/media.py").read_text()
    files = {*(f"/usr/lib/x86_64-linux-gnu/{name}" for name in re.findall(r"-l:(\S+\.a)", rules)),
             *re.findall(r"/usr/include/\S+\.c\b", rules), *re.findall(r'"(/usr/lib/.*?)"', packer),
             "/usr/bin/syslinux"}
    return set(re.findall(r"^[^:]+", output("dpkg-query", "--search", *files).decode(), re.M))


def from_the_stick(_):
    return output("mtype", "-i", f"{BUILD}/ibboot.usb@@1M", "::NOTICES.txt")


def from_the_disc(scratch):
    output("xorriso", "-osirrox", "on", "-indev", BUILD / "ibboot.iso", "-extract", "/NOTICES.txt",
           scratch / "notices")
    return (scratch / "notices").read_bytes()


def as_installed(scratch):
    output(sys.executable, CHECKOUT / "util/pack/notices.py", scratch)
    return (scratch / "NOTICES.txt").read_bytes()


@pytest.mark.parametrize("read", [from_the_stick, from_the_disc, as_installed])
def test_every_notice_is_there_with_its_exact_source(tmp_path, read):
    notices = read(tmp_path)
    packages = packages_in_the_images()
    assert {"libbearssl-dev", "zlib1g-dev", "lzma-dev", "isolinux"} <= packages
    texts = [CHECKOUT / "LICENSE", Path("/usr/share/common-licenses/GPL-2"),
             Path("/usr/share/common-licenses/Apache-2.0"),
             *(Path("/usr/share/doc", package, "copyright") for package in packages)]
    assert [text for text in texts if text.read_bytes() not in notices] == []
    sources = output("dpkg-query", "-Wf", "apt-get source ${source:Package}=${source:Version}\n",
                     *packages).splitlines(keepends=True)
    assert [source for source in sources if source not in notices] == []
    assert b"source code is offered" in notices
