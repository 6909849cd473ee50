"""Debian's iSCSI target, on the lab's embedded head."""

import shlex

from head_programs import debian_program, quoted

IQN = "iqn.2026-01.example.lab"
USER, SECRET = "node", "open-sesame-12"
REVERSE_USER, REVERSE_SECRET = "head", "and-you-are-34"


def root_path(name, lun=1, server="192.0.2.1", port=""):
    return f"iscsi:{server}::{port}:{lun}:{IQN}:{name}"


class Tgt:
    """Describe the targets, then give `options()` to the lab."""

    def __init__(self, lab, port=3260):
        self._lab, self._port = lab, port
        self._targets = 0
        self._environment = f"export TGT_IPC_SOCKET={quoted(lab.directory / f'tgt{port}')}"
        self._pid = quoted(lab.directory / f"tgt{port}.pid")
        self.setup = [f"--op new --mode account --user {USER} --password {SECRET}",
                      f"--op new --mode account --user {REVERSE_USER} --password {REVERSE_SECRET}"]

    def add(self, name, *disks, chap=None, admit="-I ALL", parameters=()):
        """A disk is a file, or a file and its sector size. They are LUN 1 and so on.
        `chap` is "one-way" or "mutual". Returns the target's number."""
        self._targets += 1
        tid = f"--tid {self._targets}"
        self.setup += [f"--op new --mode target {tid} --targetname {IQN}:{name}",
                       f"--op bind --mode target {tid} {admit}"]
        for lun, disk in enumerate(disks, 1):
            file, sector = disk if isinstance(disk, tuple) else (disk, 512)
            self.setup.append(f"--op new --mode logicalunit {tid} --lun {lun} "
                              f"--blocksize {sector} --backing-store {quoted(file)}")
        if chap:
            self.setup.append(f"--op bind --mode account {tid} --user {USER}")
        if chap == "mutual":
            self.setup.append(f"--op bind --mode account {tid} --user {REVERSE_USER} --outgoing")
        self.setup += [f"--op update --mode target {tid} --name {key} --value {value}"
                       for key, value in parameters]
        return self._targets

    def admin(self, words):
        """A command for the head."""
        return (f"{self._environment}; "
                + debian_program("tgt", "tgtadm", "--lld", "iscsi", *shlex.split(words)))

    def start(self):
        """A command for the head. The port opens last, when all is set up."""
        daemon = debian_program("tgt", "tgtd", "--foreground", "--iscsi",
                                f"portal=192.0.2.1:{self._port + 1000}")
        portal = f"--op new --mode portal --param portal=192.0.2.1:{self._port}"
        script = self._lab.file(f"tgt{self._port}.sh", "\n".join([
            "set -e", self._environment,
            f"{daemon} </dev/null >>{quoted(self._lab.logs / 'tgt.log')} 2>&1 &",
            f"echo $! >{self._pid}",
            f"for _ in $(seq 3000); do ({self.admin('--op show --mode system')}) "
            ">/dev/null 2>&1 && break; sleep 0.02; done",
            *map(self.admin, [*self.setup, portal]),
            '[ -z "$1" ] || exec sleep infinity\n']))
        return quoted("sh", script)

    def kill(self):
        """A command for the head."""
        return (f"kill -9 $(cat {self._pid}); "
                f"while ss -Hltn sport {self._port} | grep -q .; do sleep 0.02; done")

    def options(self):
        return ["--exec", f"{self.start()} stay", "--wait-port", f"tcp:{self._port}"]
