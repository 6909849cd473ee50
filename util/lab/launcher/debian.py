"""Debian's packages, downloaded with apt and unpacked in the cache. Nothing is installed."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from . import paths
from .errors import LabError, say

DOWNLOAD_TIMEOUT_S = 1800
LIBRARY_DIRS = ("usr/lib/x86_64-linux-gnu", "lib/x86_64-linux-gnu")


def _run(command: list[str], cwd: Path | None = None) -> str:
    paths.program(command[0], "apt")
    try:
        done = subprocess.run(command, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True, timeout=DOWNLOAD_TIMEOUT_S,
                              env={**os.environ, "LC_ALL": "C"})
    except subprocess.TimeoutExpired:
        raise LabError(f"`{' '.join(command)}` took over {DOWNLOAD_TIMEOUT_S} s") from None
    if done.returncode:
        raise LabError(f"`{' '.join(command)}` failed: {done.stderr.strip()}\n"
                       "If apt's lists are missing or old, run `apt-get update` as root.")
    return done.stdout


def _with_missing_libraries(packages: tuple[str, ...]) -> list[str]:
    plan = _run(["apt-get", "install", "--simulate", "--no-install-recommends", *packages])
    return sorted({*packages, *re.findall(r"^Inst (lib\S+)", plan, re.MULTILINE)})


def _unpack_into(root: Path, packages: list[str]) -> None:
    say(f"downloading {' '.join(packages)}")
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".download") as downloads:
        _run(["apt-get", "download", *packages], cwd=Path(downloads))
        for deb in sorted(Path(downloads).glob("*.deb")):
            _run(["dpkg-deb", "--extract", str(deb), str(root)])


def cache() -> Path:
    return paths.cache_dir() / "debian"


def unpack(*packages: str) -> Path:
    """The root of a tree that holds `packages`, and the libraries they need that are not installed.

    The first call downloads, so it must come from outside the lab's network namespace.
    """
    return paths.cached(cache() / "+".join(packages),
                        lambda root: _unpack_into(root, _with_missing_libraries(packages)))


def library_path(root: Path) -> str:
    """The LD_LIBRARY_PATH for a program in a tree from unpack()."""
    return ":".join(str(root / directory) for directory in LIBRARY_DIRS)


def kernel_tree(flavour: str = "amd64") -> Path:
    """The root of the current kernel package: "amd64", or "cloud-amd64", which lacks IPoIB."""
    def fill(root: Path) -> None:
        depends = _run(["apt-cache", "depends", f"linux-image-{flavour}"])
        current = re.search(r"Depends: (linux-image-\S+)", depends)
        if not current:
            raise LabError(f"apt does not know linux-image-{flavour}. Run `apt-get update`.")
        _unpack_into(root, [current[1]])

    return paths.cached(cache() / f"linux-image-{flavour}", fill)


def kernel(flavour: str = "amd64") -> Path:
    """Debian's vmlinuz, unchanged."""
    return next(kernel_tree(flavour).glob("boot/vmlinuz-*"))
