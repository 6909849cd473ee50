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
STOP_LIMIT_S = 60  # for saving the counters, the screen and the logs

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


class Stopped(KeyboardInterrupt):
    """Raised wherever a signal finds the run, in a blocking call too. No handler on the way up,
    asyncio's included, takes this kind of exception for a failure of its own and carries on."""


def _stop(number: int, _frame: object) -> None:
    for ending in ENDING_SIGNALS:
        signal.signal(ending, signal.SIG_IGN)
    raise Stopped(number)


def _supervise(child: int) -> int:
    """Passes signals on, and kills a run that they do not end."""
    received: list[int] = []

    def pass_on(number: int, _frame: object) -> None:
        if not received:
            signal.alarm(STOP_LIMIT_S)
        received.append(number)
        os.kill(child, number)

    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    for ending in ENDING_SIGNALS:
        signal.signal(ending, pass_on)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
    # Until it is reaped, its id cannot go to another process.
    os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGALRM, *ENDING_SIGNALS))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status >= 0:
        return status
    return 128 + (received[0] if received else -status)


def run_inside(scratch: Path, body: Callable[[], int]) -> int:
    """Runs `body` in new namespaces, where `scratch` is an empty file system of its own."""
    scratch.mkdir(parents=True, exist_ok=True)
    _unshare()
    parent_alive, parent_end = os.pipe()
    sys.stdout.flush()
    signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    child = os.fork()
    if child:
        return _supervise(child)
    for ending in ENDING_SIGNALS:
        signal.signal(ending, _stop)
    status = EXIT_FAILED
    try:
        os.close(parent_end)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING_SIGNALS)
        status = _be_init(parent_alive, scratch, body)
    except Stopped as stop:
        say(f"stopped by {signal.Signals(stop.args[0]).name}")
        status = 128 + stop.args[0]
    except LabError as error:
        say(str(error))
        status = error.status
    except OSError as error:
        say(str(error))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)


def configure_network(commands: list[str], tool: str = "ip") -> None:
    done = subprocess.run([paths.program(tool, "iproute2"), "-batch", "-"], text=True,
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
