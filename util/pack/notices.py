"""Write the notices of all that the images contain, from the Debian packages that built them."""

import argparse
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

NAME = "NOTICES.txt"
OUR_LICENCE = Path(__file__).resolve().parents[2] / "LICENSE"
COMMON_LICENCES = Path("/usr/share/common-licenses")


class Part(NamedTuple):
    title: str
    package: str
    # Debian's copyright files only point to these texts.
    common_licences: tuple[str, ...] = ()


PARTS = (
    Part("zlib", "zlib1g-dev"),
    Part("BearSSL", "libbearssl-dev"),
    Part("OpenSSL's SHA-256", "libssl-dev", ("Apache-2.0",)),
    Part("The LZMA SDK's decoder", "lzma-dev"),
    Part("Zstandard, under its BSD licence", "libzstd-dev"),
    Part("liblzma of XZ Utils", "liblzma-dev"),
    Part("SYSLINUX, only on the USB stick and the CD", "syslinux-common",
         ("GPL-2", "LGPL-2", "LGPL-2.1")),
)

SOURCE = """\
This is Debian's build, unchanged, of source package {name}, version {version}.
Get that source with
    apt-get source {name}={version}
or, once Debian has replaced it, from
    https://snapshot.debian.org/package/{name}/{quoted}/
"""

OFFER = """\
The complete corresponding source code is offered there to anyone, at no charge.
If you pass this program on, the GNU General Public License, printed below,
requires you to pass on that source code or an offer of it too.
"""


def source_of(package: str) -> str:
    query = subprocess.run(["dpkg-query", "--show", "--showformat",
                            "${source:Package} ${source:Version}\n", package],
                           capture_output=True, text=True, timeout=60)
    if query.returncode or not copyright_file(package).is_file():
        sys.exit(f"{copyright_file(package)} is missing, and the images must carry it. "
                 f"Install {package} with its documentation.")
    name, version = query.stdout.split()[:2]
    return SOURCE.format(name=name, version=version, quoted=quote(version))


def copyright_file(package: str) -> Path:
    return Path("/usr/share/doc", package, "copyright")


def section(title: str, preface: str, file: Path) -> bytes:
    return f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{preface}".encode() + file.read_bytes() + b"\n"


def text() -> bytes:
    sections = [section("ibboot", "", OUR_LICENCE)]
    for part in PARTS:
        copyleft = any("GPL" in name for name in part.common_licences)
        preface = source_of(part.package) + (OFFER if copyleft else "") + "\n"
        sections.append(section(part.title, preface, copyright_file(part.package)))
    for name in sorted({name for part in PARTS for name in part.common_licences}):
        sections.append(section(name, "", COMMON_LICENCES / name))
    return b"".join(sections)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    files = {NAME: text()}
    for part in PARTS:
        name = "copyright." + part.package.removesuffix("-dev")
        files[name] = copyright_file(part.package).read_bytes()
    for name, content in files.items():
        (directory / name).write_bytes(content)
        (directory / name).chmod(0o644)


if __name__ == "__main__":
    main()
