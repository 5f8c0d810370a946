"""A gRPC server that echoes its caller's credential, and its client.

rpc.py serve ADDRESS LOG [KEY CERTIFICATE]
rpc.py call ADDRESS [TOKEN]      with a token, over TLS
"""
import concurrent.futures
import pathlib
import queue
import sys

import grpc


def serve(address: str, log: str, *pair: str) -> None:
    def chat(requests, context):
        credential = dict(context.invocation_metadata()).get("authorization", "")
        with open(log, "a") as file:
            print("authorization=" + credential, file=file)
        context.set_trailing_metadata([("echo", credential)])
        for request in requests:
            yield b"echo " + request.replace(b"KEY", credential.encode())

    def refuse(_, context):
        context.abort(grpc.StatusCode.PERMISSION_DENIED, "not for you")

    server = grpc.server(concurrent.futures.ThreadPoolExecutor(2))
    methods = {"Chat": grpc.stream_stream_rpc_method_handler(chat), "Refuse": grpc.unary_unary_rpc_method_handler(refuse)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Test", methods)])
    if pair:
        server.add_secure_port(address, grpc.ssl_server_credentials([[pathlib.Path(path).read_bytes() for path in pair]]))
    else:
        server.add_insecure_port(address)
    server.start()
    pathlib.Path(log).write_text("ready\n")
    server.wait_for_termination()


def call(address: str, token: str = "") -> None:
    channel = grpc.secure_channel(address, grpc.ssl_channel_credentials()) if token else grpc.insecure_channel(address)
    outbox = queue.Queue()
    answers = channel.stream_stream("/Test/Chat")(iter(outbox.get, None), metadata=[("authorization", token)], timeout=20)
    for message in [b"one", b"KEY", b"it ends as the key starts: made-up"]:  # Each waits for its answer.
        outbox.put(message)
        print(next(answers).decode())
    outbox.put(None)
    print(list(answers), dict(answers.trailing_metadata()))
    try:
        channel.unary_unary("/Test/Refuse")(b"", timeout=20)
    except grpc.RpcError as error:
        print(error.code().name, error.details())


{"serve": serve, "call": call}[sys.argv[1]](*sys.argv[2:])
