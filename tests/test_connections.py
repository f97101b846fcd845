"""The observer that every command in the tests runs under. It is tried only on a listener of our own."""

import socket
import subprocess
import sys

import connections
import pytest


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()


def test_a_connection_of_this_process_is_seen(address):
    with connections.recording() as seen:
        socket.create_connection(address).close()
    assert address in seen and not connections.beyond_loopback(seen)


def test_a_connection_of_a_commands_child_is_seen(address, tmp_path):
    if not (tracing := connections.tracing(tmp_path / "log")):
        pytest.skip("strace is not on the PATH, or may not trace here")
    child = f"import os, socket; os.wait() if os.fork() else socket.create_connection({address})"
    # Strace shares the pipes, so they close only once its log is complete.
    subprocess.run([*tracing, sys.executable, "-c", child], check=True, capture_output=True)
    assert connections.traced(tmp_path / "log") == {address}


def test_recorded_addresses_are_told_apart(tmp_path):
    def four(host, port):
        return f'{{sa_family=AF_INET, sin_port=htons({port}), sin_addr=inet_addr("{host}")}}'

    def six(host):
        return f'{{sin6_port=htons(80), sin6_flowinfo=htonl(0), inet_pton(AF_INET6, "{host}", &sin6_addr)}}'

    here = [four("127.0.0.1", 80), six("::1"), six("::ffff:127.0.0.1"), '{sun_path="/tmp/socket"}']
    elsewhere = [four("192.0.2.1", 443), four("127.0.0.53", 53), six("2001:db8::1")]
    (tmp_path / "log").write_text("".join(f"7 connect(3, {own}, 16) = 0\n" for own in here + elsewhere))
    found = connections.beyond_loopback({*connections.traced(tmp_path / "log"), ("example.org", None)})
    assert found == {("192.0.2.1", 443), ("127.0.0.53", 53), ("2001:db8::1", 80), ("example.org", None)}
