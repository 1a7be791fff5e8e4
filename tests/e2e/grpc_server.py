"""The service pkg.Service, whose messages are plain bytes.

    grpc_server.py PORT LOG [KEY CERTIFICATE]
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc


def get(request, context):
    context.set_trailing_metadata([("rows", "1")])
    return b"got " + request


def count(request, context):
    return (b"%d" % number for number in range(int(request)))


def chat(requests, context):
    return (request.upper() for request in requests)


def fail(request, context):
    context.set_trailing_metadata([("reason", "sold out"), ("detail-bin", b"\0\xff")])
    context.abort(grpc.StatusCode.NOT_FOUND, "no such thing")


def echo(request, context):
    return json.dumps(dict(context.invocation_metadata())).encode()


METHODS = {
    "/pkg.Service/Get": grpc.unary_unary_rpc_method_handler(get),
    "/pkg.Service/Put": grpc.unary_unary_rpc_method_handler(lambda request, _: b"put " + request),
    "/pkg.Service/Count": grpc.unary_stream_rpc_method_handler(count),
    "/pkg.Service/Chat": grpc.stream_stream_rpc_method_handler(chat),
    "/pkg.Service/Fail": grpc.unary_unary_rpc_method_handler(fail),
    "/pkg.Service/Echo": grpc.unary_unary_rpc_method_handler(echo),
}


class Service(grpc.GenericRpcHandler):
    def __init__(self, log):
        self.log = log

    def service(self, details):
        call = {"method": details.method, "metadata": dict(details.invocation_metadata)}
        with open(self.log, "a") as log:
            print(json.dumps(call, default=repr), file=log)
        return METHODS.get(details.method)


def main(port, log, *tls):
    server = grpc.server(ThreadPoolExecutor(8), [Service(log)])
    if tls:
        pair = [Path(path).read_bytes() for path in tls]
        server.add_secure_port(f"127.0.0.1:{port}", grpc.ssl_server_credentials([pair]))
    else:
        server.add_insecure_port(f"127.0.0.1:{port}")
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
