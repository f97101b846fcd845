"""A real Redis server for tests and benchmarks: on loopback, with a password, keeping nothing."""

import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager

# It holds what a URL would take for its own.
PASSWORD = "Rd5 p@ss/w:rd#%41é"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_redis(port):
    with tempfile.TemporaryDirectory(prefix="onwing-redis-") as folder:
        options = ["--bind", "127.0.0.1", "--port", str(port), "--requirepass", PASSWORD, "--save", ""]
        server = subprocess.Popen(["redis-server", *options], cwd=folder, stdout=subprocess.DEVNULL)
        try:
            while not listening(port):
                assert server.poll() is None, "Redis did not start"
                time.sleep(0.05)
            yield server
        finally:
            server.kill()
            server.wait()
