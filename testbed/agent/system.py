"""The agent's private corner of the machine: mounts, network namespaces and programs.

The agent is process 1 of its own process, mount and network namespaces. When it ends, in whatever
way, the kernel removes all that it made, and nothing else.
"""

import ctypes
import fcntl
import os
import resource
import shutil
import socket
import struct
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH = Path("/run/testbed")
_PROGRAMS = "ITGSend", "ip", "iperf3", "mnexec", "ovs-vswitchd", "ping", "stdbuf", "tc", "tcpdump"
REMEDY = "`testbed doctor --provision` installs what is missing"
_MOST_FILES = 32_768  # no more, as mnexec closes each possible one
_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _SIOCSIFADDR, _SIOCSARP = 0x8914, 0x8916, 0x8955
_BROADCAST_AND_MULTICAST = 0x1002  # and 1 is up
_COMPLETE_AND_PERMANENT = 0x6
_libc = ctypes.CDLL(None, use_errno=True)


class Unfit(Exception):
    """This machine can run no trial."""


class Breakdown(Exception):
    """This attempt cannot go on."""


def run(*command: object, lines: list[str] | None = None) -> str:
    stdin = "".join(f"{line}\n" for line in lines or ())
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise Breakdown(f"`{command[0]}` failed: {done.stderr.strip()[-500:]}")
    return done.stdout


def prepare() -> None:
    os.environ.clear()
    os.environ.update(PATH="/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin")
    os.environ.update(LC_ALL="C", HOME=str(SCRATCH), SHELL="/bin/bash")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, _MOST_FILES), most_files))
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        raise Unfit(f"it has no {', '.join(missing)}; {REMEDY}")
    try:
        if not Path("/sys/module/openvswitch").exists():
            run("modprobe", "openvswitch")
        run("tc", "-batch", "-", lines=["qdisc add dev lo root netem", "qdisc del dev lo root"])
    except (Breakdown, OSError) as error:
        raise Unfit(
            f"its kernel lacks netem or Open vSwitch ({error}); install its extra modules, "
            "or use `machine: vm`"
        ) from None
    run("stdbuf", "--output=L", "true")  # so that no trial waits for the disk to give its library
    run("mount", "-n", "-t", "tmpfs", "tmpfs", "/run")
    run("mount", "-n", "-t", "sysfs", "sysfs", "/sys")
    SCRATCH.mkdir()
    os.chdir(SCRATCH)
    _configure_namespace()


def await_turn(on_wait: Callable[[], None]) -> None:
    """Two runs on one kernel would delay each other's packets. The lock leaves no file behind."""
    lock = os.open(str(shutil.which("mnexec")), os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        on_wait()
        fcntl.flock(lock, fcntl.LOCK_EX)


def set_state(name: str, up: bool) -> None:
    _control(_SIOCSIFFLAGS, struct.pack("16sH22x", name.encode(), _BROADCAST_AND_MULTICAST | up))


def set_address(name: str, ip: str) -> None:
    """An address in 10/8 gets that mask by itself."""
    _control(_SIOCSIFADDR, struct.pack("16s16s8x", name.encode(), _address(ip)))


def set_neighbour(name: str, ip: str, mac: str) -> None:
    hardware = struct.pack("H14s", 1, bytes.fromhex(mac.replace(":", "")))
    fields = _address(ip), hardware, _COMPLETE_AND_PERMANENT, name.encode()
    _control(_SIOCSARP, struct.pack("16s16si16x16s", *fields))


def set_sysctl(name: str, value: object) -> None:
    Path("/proc/sys/net", name).write_text(str(value))


class Namespace:
    """A network namespace that threads can step into, which spares a process for each host."""

    def __init__(self) -> None:
        with _returning():
            _checked(_libc.unshare(_CLONE_NEWNET))
            self.descriptor = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
            _configure_namespace()

    @contextmanager
    def entered(self) -> Iterator[None]:
        with _returning():
            _checked(_libc.setns(self.descriptor, _CLONE_NEWNET))
            yield


@contextmanager
def _returning() -> Iterator[None]:
    home = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    try:
        yield
    finally:
        _checked(_libc.setns(home, _CLONE_NEWNET))
        os.close(home)


def _configure_namespace() -> None:
    with suppress(FileNotFoundError):  # IPv6 would chatter on every link
        set_sysctl("ipv6/conf/default/disable_ipv6", 1)
    set_state("lo", up=True)


def _checked(status: int) -> None:
    if status:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _control(request: int, data: bytes) -> None:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as handle:
        fcntl.ioctl(handle, request, data)


def _address(ip: str) -> bytes:
    return struct.pack("H2x4s", socket.AF_INET, socket.inet_aton(ip))
