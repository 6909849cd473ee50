"""Where the lab finds what was built, and keeps what it downloads.

In a checkout both are build/. Installed, the folder lab lies beside the images and the lab's
programs (PREFIX/lib/ibboot), and downloads go to the user's cache directory.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .errors import LabError

PACKAGE = Path(__file__).resolve().parent
_BESIDE_IBLAB = PACKAGE.parents[1]
_CHECKOUT = _BESIDE_IBLAB.parent
_IN_CHECKOUT = (_CHECKOUT / "util/lab/build.mk").is_file()


def _setting(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def build_dir() -> Path:
    return _setting("IBLAB_BUILD", _CHECKOUT / "build" if _IN_CHECKOUT else _BESIDE_IBLAB)


def cache_dir() -> Path:
    user_cache = _setting("XDG_CACHE_HOME", Path(os.path.expanduser("~/.cache"))) / "ibboot"
    return _setting("IBLAB_CACHE", build_dir() if _IN_CHECKOUT else user_cache)


def built(name: str) -> Path:
    """A file that make produces."""
    path = build_dir() / name
    if not path.is_file():
        raise LabError(f"{path} does not exist. Run make first.")
    return path


def tool(name: str) -> Path:
    """Another of the project's tools."""
    return _BESIDE_IBLAB / name


def program(name: str, package: str) -> str:
    """An installed program. Users' PATHs often lack the sbin directories."""
    found = shutil.which(name, path=os.environ.get("PATH", "") + ":/usr/bin:/usr/sbin:/sbin")
    if not found:
        raise LabError(f"{name} is not installed. It is in the Debian package {package}.")
    return found


def cached(path: Path, fill: Callable[[Path], None]) -> Path:
    """The directory `path`, made by `fill` once: whole or not at all, however many runs ask."""
    if path.is_dir():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.with_name(f".{path.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.is_dir():
            partial = path.with_name(f".{path.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(path)
    return path


def made_from(name: str, *recipes: Path) -> Path:
    """A place in the cache that changes whenever one of the files `recipes` does."""
    digest = hashlib.sha256(b"".join(recipe.read_bytes() for recipe in recipes))
    return cache_dir() / "debian" / f"{name}-{digest.hexdigest()[:12]}"
