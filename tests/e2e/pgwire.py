"""A client that speaks PostgreSQL's protocol message by message. It runs as the tool."""

import os
import socket
import struct


def message(kind, *fields):
    body = b"".join(field.encode() + b"\0" if isinstance(field, str) else field for field in fields)
    return kind.encode() + struct.pack("!I", len(body) + 4) + body


def query(text):
    return message("Q", text)


def parse(text, name="", types=()):
    return message("P", name, text, struct.pack(f"!H{len(types)}I", len(types), *types))


def bind(name="", portal=""):
    return message("B", portal, name, bytes(6))


def execute(portal="", rows=0):
    return message("E", portal, struct.pack("!I", rows))


def run(text):
    return parse(text) + bind() + execute()


SYNC = message("S")


class Client:
    def __init__(self, version=3 << 16, **parameters):
        self.socket = socket.create_connection((os.environ["PGHOST"], int(os.environ["PGPORT"])))
        self.input = self.socket.makefile("rb")
        given = {"user": os.environ["PGUSER"], "database": os.environ["PGDATABASE"], **parameters}
        words = [word for pair in given.items() for word in pair]
        self.greeting = self.send(message("", struct.pack("!I", version), *words, ""))

    def send(self, *messages, until="Z"):
        """The answers in short: a row's first value, a tag, an error's code, or the status."""
        self.socket.sendall(b"".join(messages))
        answers = []
        while head := self.input.read(5):
            kind, body = chr(head[0]), self.input.read(struct.unpack("!I", head[1:])[0] - 4)
            if kind == "K":
                self.key = body
            elif kind == "E":
                self.error = {chr(field[0]): field[1:] for field in body.split(b"\0") if field}
                answers.append(self.error["C"].decode())
            elif kind in "DCZ":
                answers.append((body[6:] if kind == "D" else body.rstrip(b"\0")).decode("latin-1"))
            elif kind in "sGv":
                answers.append(kind)
            if kind == until:
                return answers
        return answers + ["closed"]
