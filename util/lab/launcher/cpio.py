"""Writes the "newc" cpio archives that Linux unpacks as an initramfs. The same files always give
the same bytes."""

import os
import shutil
import stat
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from .errors import LabError

LARGEST_MEMBER = (1 << 32) - 1


class Archive:
    """Adds the directories above each member by itself. A name is stored only once."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._names = {"."}

    def _pad(self) -> None:
        self._output.write(bytes(-self._output.tell() % 4))

    def _begin(self, name: str, mode: int, size: int) -> bool:
        path = PurePosixPath(name.lstrip("/"))
        if str(path) in self._names:
            return False
        if size > LARGEST_MEMBER:
            raise LabError(f"{name} is too large for a Linux guest's initramfs")
        self.add_directory(str(path.parent))
        self._names.add(str(path))
        encoded = os.fsencode(path) + b"\0"
        fields = (len(self._names), mode, 0, 0, 1, 0, size, 0, 0, 0, 0, len(encoded), 0)
        self._output.write(b"070701" + b"".join(b"%08x" % field for field in fields) + encoded)
        self._pad()
        return True

    def _add(self, name: str, mode: int, content: bytes) -> None:
        if self._begin(name, mode, len(content)):
            self._output.write(content)
            self._pad()

    def add_directory(self, name: str) -> None:
        self._add(name, stat.S_IFDIR | 0o755, b"")

    def add_bytes(self, name: str, content: bytes, permissions: int = 0o644) -> None:
        self._add(name, stat.S_IFREG | permissions, content)

    def add_link(self, name: str, target: str) -> None:
        self._add(name, stat.S_IFLNK | 0o777, os.fsencode(target))

    def add_file(self, name: str, source: Path) -> None:
        """Follows links, so that the member stands on its own."""
        status = source.stat()
        if self._begin(name, stat.S_IFREG | stat.S_IMODE(status.st_mode), status.st_size):
            with open(source, "rb") as file:
                shutil.copyfileobj(file, self._output)
            self._pad()

    def add_tree(self, name: str, source: Path) -> None:
        self.add_directory(name)
        for entry in sorted(source.iterdir()):
            if entry.is_dir():
                self.add_tree(f"{name}/{entry.name}", entry)
            elif entry.is_file():
                self.add_file(f"{name}/{entry.name}", entry)

    def finish(self) -> None:
        self._add("TRAILER!!!", 0, b"")
