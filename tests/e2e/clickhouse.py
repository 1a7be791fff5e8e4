"""Debian's ClickHouse server, on loopback and with a configuration of its own."""

import json
import os
import shutil
import socket
import subprocess
import urllib.error
import urllib.request
from pathlib import Path

from servers import free_port
from world import wait_until

CONFIG = """<yandex>
  <logger><level>warning</level><log>{folder}/log</log></logger>
  <listen_host>127.0.0.1</listen_host> <http_port>{port}</http_port>
  <path>{folder}/data/</path> <mark_cache_size>5368709120</mark_cache_size>
  <keep_alive_timeout>1</keep_alive_timeout> <timezone>Asia/Shanghai</timezone>
  <users_config>config.xml</users_config>
  <profiles><default/></profiles> <quotas><default/></quotas>
  <users><default>
    <password>pass@word</password> <networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile> <quota>default</quota>
  </default></users>
</yandex>"""


class ClickHouse:
    def __init__(self, folder):
        self.port = free_port()
        self.url = f"http://default:pass%40word@127.0.0.1:{self.port}"
        self.config = Path(folder, "config.xml")
        self.config.write_text(CONFIG.format(folder=folder, port=self.port))

    def ask(self, statement, query=""):
        address = f"http://127.0.0.1:{self.port}/?password=pass%40word&default_format=JSONCompact"
        address += f"&output_format_json_quote_64bit_integers=0{query}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(address, statement.encode()) as answer:
            return json.loads(answer.read() or "{}").get("data")

    def count(self):
        try:
            return self.ask("SELECT count() FROM reach_audit")[0][0]
        except urllib.error.HTTPError:
            return 0

    def answers(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        program = shutil.which("clickhouse-server", path=f"{os.defpath}:/usr/sbin")
        self.process = subprocess.Popen(
            [program, f"--config-file={self.config}"], cwd=self.config.parent
        )
        wait_until(self.answers)

    def stop(self):
        self.process.kill()
        self.process.wait()
