"""A clone of a local git URL builds the same bytes, and what it packs works outside a checkout."""

import gzip
import os
import re
import shutil
import subprocess
import tarfile

import pytest
from harness import AWKWARD_NAME, BUILD, CHECKOUT, TIMEOUT_S, debian, demo

TOOLS = ("iblab", "ibboot-passthrough", "ibboot-serve", "ibboot-stamp")
IMAGES = ("15b3673c.rom", "15b3673c-bios.rom", "15b3673c-uefi.rom", "15b36282.rom", "ibboot.lkrn",
          "ibboot.pxe", "ibboot.efi", "ibboot.usb", "ibboot.iso")


def run(*command, cwd=None, umask=0o022, **variables):
    """Without what make or the lab would inherit from the run of the tests."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith(("MAKE", "MFLAGS", "IBLAB_", "GIT_"))}
    done = subprocess.run(command, cwd=cwd, umask=umask, env={**environment, **variables},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          errors="replace", timeout=3 * TIMEOUT_S)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


def clone_of_working_tree(directory):
    origin, clone = directory / "origin", directory / AWKWARD_NAME
    shutil.copytree(CHECKOUT, origin, symlinks=True, ignore=lambda folder, _: (
        [".git", "build"] if folder == str(CHECKOUT) else []))
    run("git", "init", "-q", cwd=origin)
    run("git", "add", "-A", cwd=origin)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "Test",
        cwd=origin)
    run("git", "clone", "-q", origin.as_uri(), clone, umask=0o077)
    return clone


def share_downloads(cache):
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "debian").symlink_to(debian.cache())


def tree_of(top):
    return {str(path.relative_to(top)): (path.lstat().st_mode, path.is_file() and path.read_bytes())
            for path in top.rglob("*")}


def check_manuals(prefix):
    for tool, option in zip(TOOLS, ("--lossless", "--bind-group", "--min-size", "--no-ca")):
        source = gzip.decompress((prefix / f"share/man/man1/{tool}.1.gz").read_bytes())
        page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbu"], input=source,
                              capture_output=True, timeout=60)
        assert option in page.stdout.decode() and not page.stderr


@pytest.mark.full
def test_a_clone_builds_the_same_packages_and_each_runs_the_demo(tmp_path, monkeypatch):
    """One test, because the second build is too costly to make in each worker."""
    demo.root()
    # The banner shows it. Any other would rebuild the checkout's images under the other tests.
    monkeypatch.setenv("COMMIT", re.search(r'= "(.*)"', (BUILD / "config/commit.c").read_text())[1])
    clone = clone_of_working_tree(tmp_path)
    packing = ("make", "dist", "deb", "PACKAGE_DATE=1700000000")  # the two commits differ in time
    run(*packing, cwd=CHECKOUT)
    run(*packing, "-j2", cwd=clone, umask=0o077, TZ="Asia/Tokyo", LC_ALL="C", TMPDIR=str(clone))
    tarball, package = (next((clone / "build").glob(f"ibboot*{kind}")) for kind in (".gz", ".deb"))
    for name in *IMAGES, "iblab-fabric", tarball.name, package.name:
        same = (clone / "build" / name).read_bytes() == (BUILD / name).read_bytes()
        assert same, name

    share_downloads(clone / "build")
    assert demo.INTACT in run("make", "demo", cwd=clone)

    stage = tmp_path / f"stage {AWKWARD_NAME}"
    staged = (f"DESTDIR={stage}".replace("$", "$$"), "PREFIX=/opt/ib")
    for stale in "lib/ibboot/iblab_py", "lib/ibboot/lab/launcher/old", "share/doc/ibboot/docs/old":
        (stage / "opt/ib" / stale).mkdir(parents=True)
    run("make", "install", *staged, cwd=clone, umask=0o077)
    installed = tree_of(stage / "opt/ib")
    run("make", "uninstall", *staged, cwd=clone)
    assert not [path for path in stage.rglob("*") if not path.is_dir()]

    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path / "dist")
    run("dpkg-deb", "--extract", package, tmp_path / "system")
    run("apt-get", "install", "--simulate", package)
    shutil.rmtree(clone)
    prefix = tmp_path / "system/usr"
    same = installed == tree_of(prefix) == tree_of(next((tmp_path / "dist").iterdir()))
    assert same and all(f"lib/ibboot/{name}" in installed for name in IMAGES)
    assert b"GNU GENERAL PUBLIC LICENSE" in installed["share/doc/ibboot/NOTICES.txt"][1]

    assert "lib/systemd/system/ibboot-serve.service" in installed
    check_manuals(prefix)
    assert "version 1" in run(prefix / "bin/ibboot-stamp", prefix / "lib/ibboot/ibboot.efi")
    share_downloads(tmp_path / "cache/ibboot")
    assert demo.INTACT in run(prefix / "bin/iblab", "boot", "--timeout", str(TIMEOUT_S), cwd="/",
                              XDG_CACHE_HOME=str(tmp_path / "cache"))
