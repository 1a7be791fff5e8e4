"""A real Redis for a test."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

import redis

from servers import free_port
from world import wait_until


class Server:
    def __init__(self, folder, password, address, port):
        self.folder, self.port = folder, port
        self.socket = folder / "redis.sock"
        self.url = f"redis://{address}:{port}"
        self.admin = redis.Redis(
            unix_socket_path=str(self.socket), password=password, decode_responses=True
        )

    def is_up(self):
        with contextlib.suppress(redis.ConnectionError):
            return self.admin.ping()

    def fill(self):
        self.admin.flushall()
        self.admin.mset({"order:1": "tea", "order:2": "rice", "salary:1": "9000"})
        self.admin.rpush("order:ids", 1, 2)
        self.admin.geoadd("order:places", (13.4, 52.5, "here"))
        return self

    def contents(self):
        keys = {key: self.admin.dump(key) for key in self.admin.keys()}
        return keys, {name: db["keys"] for name, db in self.admin.info("keyspace").items()}

    def clients(self, name):
        return [client for client in self.admin.client_list() if client["name"] == name]


@contextlib.contextmanager
def running(*options, password=None, address="127.0.0.1", port=None):
    with tempfile.TemporaryDirectory(prefix="reach-redis-") as name:
        Path(name).chmod(0o755)
        made = Server(Path(name).resolve(), password, address, port or free_port())
        settings = {
            "bind": address,
            "port": made.port,
            "unixsocket": made.socket,
            "unixsocketperm": 777,
            "dir": name,
            "save": "",
            "requirepass": password or "",
            "enable-debug-command": "yes",
            "notify-keyspace-events": "KEA",
        }
        words = [word for key, value in settings.items() for word in (f"--{key}", value)]
        argv = [str(word) for word in ["redis-server", *words, *options]]
        with subprocess.Popen(argv, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(made.is_up)
                yield made.fill()
            finally:
                process.kill()
