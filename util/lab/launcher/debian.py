"""Debian's packages, downloaded with apt and unpacked in the cache. Nothing is installed."""

import contextlib
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import paths
from .errors import LabError, say

DOWNLOAD_TIMEOUT_S = 1800
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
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


def _unpack_into(root: Path, packages: list[str], apt: tuple[str, ...] = ("apt-get",)) -> None:
    say(f"downloading {' '.join(packages)}")
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".download") as downloads:
        _run([*apt, "download", *packages], cwd=Path(downloads))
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


@contextlib.contextmanager
def _private_apt(kind: str, *settings: str) -> Iterator[tuple[str, ...]]:
    """An apt-get with lists of its own, of the kind deb or deb-src, from the mirrors that this
    machine uses for the release itself. The security archive is not among them."""
    mirrors = _run(["apt-get", "indextargets", "--format", "$(REPO_URI) $(RELEASE)",
                    "Identifier: Packages", "Label: Debian", "Component: main"]).splitlines()
    if not mirrors:
        raise LabError("apt knows no mirror of Debian. Run `apt-get update` as root.")
    with tempfile.TemporaryDirectory(dir=cache(), prefix=".apt") as directory:
        state = Path(directory)
        (state / "lists/partial").mkdir(parents=True)
        (state / "status").touch()
        (state / "sources.list").write_text("".join(
            f"{kind} [signed-by={KEYRING}] {mirror} main\n" for mirror in dict.fromkeys(mirrors)))
        settings += (f"Dir::State::lists={state}/lists", f"Dir::State::status={state}/status",
                     f"Dir::Cache={state}", f"Dir::Etc::sourcelist={state}/sources.list",
                     "Dir::Etc::sourceparts=-", "Acquire::Languages=none")
        apt = ("apt-get", *(word for setting in settings for word in ("-o", setting)))
        _run([*apt, "update", "--error-on=any"])
        yield apt


def unpack_foreign(architecture: str, package: str) -> Path:
    """The root of a tree that holds one package for another CPU, such as ppc64el."""
    def fill(root: Path) -> None:
        with _private_apt("deb", f"APT::Architecture={architecture}",
                          f"APT::Architectures={architecture}") as apt:
            _unpack_into(root, [package], apt)

    return paths.cached(cache() / f"{package}-{architecture}", fill)


def unpack_sources(*packages: str) -> Path:
    """A directory with a folder for each source package, in which Debian's patches are applied."""
    def fill(root: Path) -> None:
        say(f"downloading the sources of {' '.join(packages)}")
        paths.program("dpkg-source", "dpkg-dev")
        with _private_apt("deb-src") as apt:
            _run([*apt, "source", "--download-only", "--only-source", *packages], cwd=root)
        for package in packages:
            _run(["dpkg-source", "--extract", next(root.glob(f"{package}_*.dsc")).name, package],
                 cwd=root)

    return paths.cached(cache() / f"source-{'+'.join(packages)}", fill)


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
