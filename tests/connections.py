"""Observing where programs connect to. Nothing here opens a connection, or stops one."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

DNS_PORT = 53
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKS_UP = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")
_TRACED = re.compile(r'sin6?_port=htons\((\d+)\)[^}]*?"([^"]+)"')

_recordings = []


def beyond_loopback(addresses):
    """Return the hosts and ports that are elsewhere. A name server on this machine would ask another."""

    def is_here(host):
        try:
            address = ipaddress.ip_address(host)
        except ValueError:
            return host == "localhost"
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback

    return {(host, port) for host, port in addresses if port == DNS_PORT or not is_here(host)}


def _audit(event, arguments):
    if _recordings:
        if event in _SENDS and isinstance(arguments[1], tuple):
            _recordings[-1].add(arguments[1][:2])
        elif event in _LOOKS_UP and arguments[0]:
            _recordings[-1].add((arguments[0], None))


sys.addaudithook(_audit)


@contextmanager
def recording():
    """Yield a set that gathers where this process's Python code connects, and the names that it looks up."""
    _recordings.append(set())
    try:
        yield _recordings[-1]
    finally:
        _recordings.pop()


def tracing(log):
    """Return what to put before a command, so that native code and children are seen too.

    The command stays the caller's own child, and gets its signals. Where strace cannot run, this is empty.
    """
    calls = "--trace=connect,sendto,sendmsg,sendmmsg"
    options = ["-D", "-f", "-qq", "-s0", "--seccomp-bpf", "--signal=none", calls, "-o", str(log)]
    works = shutil.which("strace") and not subprocess.run(["strace", "-o", os.devnull, "true"]).returncode
    return ["strace", *options] if works else []


def traced(log):
    """Return the hosts and ports in strace's log."""
    return {(host, int(port)) for port, host in _TRACED.findall(log.read_text(errors="replace"))}
