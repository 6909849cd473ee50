"""Private user, network, mount and process namespaces.

The run is process 1 of its own process namespace and dies with its parent. The kernel then ends
everything else in there, so nothing is left behind even after SIGKILL.
"""

import ctypes
import fcntl
import os
import select
import signal
import struct
import subprocess
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from . import paths
from .errors import EXIT_FAILED, LabError, say

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 1 << 17, 1 << 28, 1 << 29, 1 << 30
MS_REC, MS_PRIVATE = 1 << 14, 1 << 18
PR_SET_PDEATHSIG = 1
TUNSETIFF = 0x400454ca
IFF_TAP, IFF_NO_PI, IFF_VNET_HDR = 0x2, 0x1000, 0x4000
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

_libc = ctypes.CDLL(None, use_errno=True)


def _unshare() -> None:
    uid, gid = os.geteuid(), os.getegid()
    private = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET
    # Root stays itself if it may, so that it can still read other users' files.
    if uid == 0 and _libc.unshare(private) == 0:
        return
    if _libc.unshare(CLONE_NEWUSER | private):
        raise LabError(f"cannot make private namespaces: {os.strerror(ctypes.get_errno())}. Allow "
                       "user namespaces (sysctl user.max_user_namespaces), or run as root.")
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"0 {uid} 1")
    Path("/proc/self/gid_map").write_text(f"0 {gid} 1")


def _mount(kind: bytes | None, target: Path, flags: int = 0) -> bool:
    return not _libc.mount(b"iblab", bytes(target), kind, ctypes.c_ulong(flags), None)


def _be_init(parent_alive: int, scratch: Path, body: Callable[[], int]) -> int:
    _libc.prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if select.select([parent_alive], [], [], 0)[0]:
        return EXIT_FAILED
    if not _mount(None, Path("/"), MS_REC | MS_PRIVATE) or not _mount(b"tmpfs", scratch):
        raise LabError(f"cannot mount {scratch} privately: {os.strerror(ctypes.get_errno())}")
    # Containers may refuse this one. It only makes ps and the like agree with the new ids.
    _mount(b"proc", Path("/proc"))
    return body()


def _stop(number: int, _frame: object) -> None:
    for ending in ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    raise LabError(f"stopped by {signal.Signals(number).name}", 128 + number)


def run_inside(scratch: Path, body: Callable[[], int]) -> int:
    """Runs `body` in new namespaces, where `scratch` is an empty file system of its own."""
    scratch.mkdir(parents=True, exist_ok=True)
    _unshare()
    parent_alive, parent_end = os.pipe()
    sys.stdout.flush()
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    child = os.fork()
    for ending in ENDING_SIGNALS:
        signal.signal(ending, (lambda number, _: os.kill(child, number)) if child else _stop)
    if child:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return status if status >= 0 else 128 - status
    status = EXIT_FAILED
    try:
        os.close(parent_end)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        status = _be_init(parent_alive, scratch, body)
    except LabError as error:
        say(str(error))
        status = error.status
    except OSError as error:
        say(str(error))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def configure_network(commands: list[str]) -> None:
    done = subprocess.run([paths.program("ip", "iproute2"), "-batch", "-"], text=True,
                          input="\n".join(commands), capture_output=True, timeout=60)
    if done.returncode:
        raise LabError(f"cannot set up the head's network: {done.stderr.strip()}")


def open_tap(name: str) -> int:
    """Frames on the descriptor start with a virtio header, so that offloads can be used."""
    try:
        tap = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR
        fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", name.encode(), flags))
    except OSError as error:
        raise LabError(f"cannot make a tap device with /dev/net/tun: {error.strerror}") from None
    return tap
