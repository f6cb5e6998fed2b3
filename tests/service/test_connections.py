"""What one connection can hold, tried over real sockets on a real server."""

import json
import resource
import select
import socket
from contextlib import ExitStack, closing, suppress
from urllib.parse import urlsplit

import pytest

from everlearn.core.settings import Settings
from service.local_server import LocalServer
from service.server import _within_open_files
from tests.harness import eventually, sample

CONNECTIONS, STREAMS = 12, 3
GET = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
POST = b"POST /generate HTTP/1.1\r\nHost: localhost\r\n"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = {
        "STALL_SECONDS": 1,
        "CONNECTIONS": CONNECTIONS,
        "EVENT_STREAMS": STREAMS,
        "BUFFERED_BYTES": 250_000,
    }
    settings = {f"EVERLEARN_MAX_{name}": str(value) for name, value in limits.items()}
    with LocalServer(tmp_path_factory.mktemp("server"), ["--no-learner"], settings) as server:
        server.http.headers["Connection"] = "close"
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.fixture
def connect(server):
    with ExitStack() as opened:

        def connect(sent=b""):
            address = urlsplit(server.url)
            connection = opened.enter_context(socket.create_connection((address.hostname, address.port), 60))
            with suppress(ConnectionError):  # the server need not wait for the rest
                connection.sendall(sent)
            return connection

        yield connect


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while more := connection.recv(2**20):
            received += more
    return received


def refusal(connection):
    head, _, body = until_closed(connection).partition(b"\r\n\r\n")
    problem = json.loads(body)
    assert int(head.split()[1]) == problem["status"]
    return problem["status"], problem["detail"]


def has_replied(connection, seconds=0.1):
    return bool(select.select([connection], [], [], seconds)[0])


@pytest.mark.parametrize(
    ("sent", "named"),
    [
        (GET + b"A: " + b"b" * 10_000_000, "EVERLEARN_MAX_HEADER_BYTES"),
        (GET + (b"A: " + b"b" * 1_000 + b"\r\n") * 40 + b"\r\n", "EVERLEARN_MAX_HEADER_BYTES"),
        (b"GET /" + b"a" * 100_000, "EVERLEARN_MAX_HEADER_BYTES"),
        (GET + b"A:\r\n" * 300 + b"\r\n", "200 headers"),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nA: " + b"b" * 100_000, "HEADER_BYTES"),
    ],
    ids=["one header", "many", "the path", "tiny ones", "trailers"],
)
def test_headers_past_a_limit_are_refused(connect, sent, named):
    status, detail = refusal(connect(sent))
    assert status == 431 and named in detail


def test_the_limit_on_headers_is_for_each_request(connect):
    request = GET + b"Cookie: " + b"b" * 30_000 + b"\r\n"
    replies = until_closed(connect((request + b"\r\n") * 3 + request + b"Connection: close\r\n\r\n"))
    assert replies.count(b"200 OK") == 4


def test_a_client_cannot_queue_requests_without_end(connect):
    assert until_closed(connect((GET + b"\r\n") * 5_000)).count(b"200 OK") <= 17


def test_stalled_connections_are_closed_and_told_why(connect):
    silent, blank = connect(), connect(b"\r\n")
    halves = {"the headers": connect(GET), "the body": connect(POST + b"Content-Length: 9\r\n\r\n{")}
    refused_early = connect(POST + b"Content-Length: 99999999\r\n\r\n{")
    assert until_closed(silent) == until_closed(blank) == b""
    assert refusal(refused_early)[0] == 413
    for part, connection in halves.items():
        status, detail = refusal(connection)
        assert status == 408 and detail.startswith(part) and "EVERLEARN_MAX_STALL_SECONDS" in detail


@pytest.mark.parametrize("start", [GET + b"A: ", POST + b"Content-Length: 9999\r\n\r\n"])
def test_a_byte_now_and_then_keeps_no_connection_open(connect, start):
    connection = connect(start)
    eventually(lambda: has_replied(connection) or not connection.send(b" "), 60)
    assert refusal(connection)[0] == 408


def test_a_slow_body_that_keeps_coming_is_answered(connect):
    parts = [b" " * 2_000] * 20 + [b'{"act": "bye"}']
    connection = connect(POST + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % sum(map(len, parts)))
    for part in parts:
        assert not has_replied(connection)
        connection.sendall(part)
    assert b"200 OK" in until_closed(connection)


def test_a_client_that_reads_no_reply_is_dropped(server):
    address = urlsplit(server.url)
    act = [{"intent": "inform", "slot": f"slot{number}", "value": "v" * 999} for number in range(15)]
    body = json.dumps([{"act": act}] * 250).encode()
    request = POST + b"Content-Length: %d\r\n\r\n" % len(body) + body
    with closing(socket.socket()) as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1_024)
        connection.settimeout(60)
        connection.connect((address.hostname, address.port))
        with pytest.raises(ConnectionError):
            for _ in range(15):  # more replies than the system's buffers take
                connection.sendall(request)


def test_idle_connections_make_room_for_a_caller(server, connect):
    idle = []
    for _ in range(CONNECTIONS + 2):
        idle.append(connect(GET + b"\r\n"))
        assert b"200 OK" in idle[-1].recv(1_000)
    assert server.post("/generate", {"act": "bye"})["text"]
    until_closed(idle[0])
    idle[-1].sendall(GET + b"Connection: close\r\n\r\n")
    assert b"200 OK" in until_closed(idle[-1])


def test_event_streams_are_counted_and_all_see_a_change(server, connect):
    task = server.post("/tasks", {"name": "hotels", "examples": sample("hotels", 2)})
    path = f"/tasks/{task['id']}/events"
    request = f"GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n".encode()
    streams = [connect(request) for _ in range(STREAMS)]
    assert all(has_replied(stream, 60) for stream in streams)
    refused = server.http.get(path)
    assert refused.status_code == 429 and "EVERLEARN_MAX_EVENT_STREAMS" in refused.text

    streams.pop().close()
    eventually(lambda: b"200 OK" in connect(request).recv(100))
    server.http.delete(f"/tasks/{task['id']}")
    assert all(b'"status":"cancelled"' in until_closed(stream) for stream in streams)


def test_connections_keep_within_the_files_that_may_be_open(monkeypatch):
    asked = []
    monkeypatch.setattr(resource, "getrlimit", lambda _: (1_024, 4_096))
    monkeypatch.setattr(resource, "setrlimit", lambda _, limits: asked.append(limits))
    assert (_within_open_files(Settings()).max_connections, asked) == (3_072, [(4_096, 4_096)])
