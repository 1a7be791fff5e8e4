"""Takes the named steps on one channel, and prints a line for each."""

import hashlib
import json
import os
import queue
import sys

import grpc

scheme, address = sys.argv[1].split("://")
if scheme == "https":
    channel = grpc.secure_channel(address, grpc.ssl_channel_credentials())
else:
    channel = grpc.insecure_channel(address)


def unary(method):
    reply, call = channel.unary_unary(f"/pkg.Service/{method}").with_call(b"7")
    return reply.decode(), dict(call.trailing_metadata())


def count():
    return [int(reply) for reply in channel.unary_stream("/pkg.Service/Count")(b"500")]


def chat():
    """Each message waits for the answer to the last, so a stream that is held back hangs."""
    outbox, answers = queue.Queue(), []
    replies = channel.stream_stream("/pkg.Service/Chat")(iter(outbox.get, None))
    for word in b"one", b"two", b"three":
        outbox.put(word)
        answers.append(next(replies).decode())
    outbox.put(None)
    return answers + list(replies)


def many():
    get = channel.unary_unary("/pkg.Service/Get")
    calls = [get.future(bytes([number]) * 200_000) for number in range(40)]
    return hashlib.sha256(b"".join(call.result() for call in calls)).hexdigest()


def echo():
    """Backwards, so that no masking of the output can hide what the tool got."""
    metadata = [("authorization", f"Bearer {os.environ['TOKEN']}")]
    reply = channel.unary_unary("/pkg.Service/Echo")(b"", metadata=metadata)
    return json.loads(reply)["authorization"][::-1]


STEPS = {"count": count, "chat": chat, "many": many, "echo": echo}

for step in sys.argv[2:]:
    try:
        print(STEPS[step]() if step in STEPS else unary(step))
    except grpc.RpcError as error:
        print(error.code().name, error.details(), dict(error.trailing_metadata()))
