"""Through Apache and AJP, application and client see what they see over Jetty's own HTTP connector.

Where httpd itself makes a difference, a test states it. docs/ajp.md lists them for users.
"""

import http.client
import random
import socket
import zlib
from contextlib import suppress

import pytest

from harness.load import summary
from harness.stack import free_port
from harness.waiting import wait_for

# Around the room for data in one packet each way, in two, and in Jetty's output buffer.
SIZES = [
    0,
    1,
    *(edge + step for edge in (8186, 32768, 65528, 65530, 131056, 131060) for step in (-1, 0, 1)),
]
ADDED_BY_HTTPD = {"date", "server", "x-request-id"}
OF_THE_CONNECTION = {"connection", "keep-alive", "transfer-encoding", "x-worker"}


@pytest.fixture(scope="module")
def ports(shop, shared_stacks):
    """Apache's port, and that of a one-off worker to which Jetty's HTTP connector is added."""
    stack, port = shared_stacks.get("patient_stack", WEBAPPS=shop), free_port()
    container = stack.compose(
        *("run", "--detach", "--no-deps", f"--publish=127.0.0.1:{port}:8080"),
        *("jetty", "/opt/jetty/etc/jetty-http.xml"),
    ).stdout.strip()

    def answers():
        with suppress(OSError, http.client.HTTPException):
            return exchange(port, head("GET /do/work"))

    wait_for(answers)
    yield stack.port, port
    stack.docker.remove_container(container, force=True)


def head(line, *headers, version="HTTP/1.1"):
    lines = [f"{line} {version}", "Host: shop.example", *headers, "", ""]
    return "\r\n".join(lines).encode()


def sized(line, body, *headers):
    return head(line, f"Content-Length: {len(body)}", *headers) + body


def chunked(line, body, step=50_000):
    chunks = [body[start : start + step] for start in range(0, len(body), step)]
    framed = b"".join(b"%x\r\n%b\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    return head(line, "Transfer-Encoding: chunked") + framed


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
        client.sendall(request)
        response = http.client.HTTPResponse(client, method=request.split(maxsplit=1)[0].decode())
        response.begin()
        ignored = ADDED_BY_HTTPD | OF_THE_CONNECTION
        headers = [(k.lower(), v) for k, v in response.getheaders() if k.lower() not in ignored]
        return response.status, sorted(headers), response.read()


def same(ports, request):
    """Returns the status and the body, once both ways have agreed on the whole answer."""
    through_apache, direct = (exchange(port, request) for port in ports)
    assert through_apache == direct
    return direct[0], direct[2]


def view(body):
    return dict(line.split("=", 1) for line in body.decode().splitlines())


@pytest.mark.parametrize("size", [*SIZES, 100_000_000])
@pytest.mark.parametrize("framed", [sized, chunked])
def test_request_bodies(ports, framed, size):
    body = random.Random(size).randbytes(size)
    status, answer = same(ports, framed("POST /mirror", body))
    assert (status, view(answer)["body"]) == (200, summary(body))


@pytest.mark.parametrize("size", [*SIZES, 100_000_000])
@pytest.mark.parametrize("length", ["", "&sized"])
def test_response_bodies(ports, length, size):
    status, body = same(ports, head(f"GET /do/bytes?size={size}{length}"))
    expected = (bytes(range(251)) * (size // 251 + 1))[:size]
    assert (status, len(body), zlib.crc32(body)) == (200, size, zlib.crc32(expected))


@pytest.mark.parametrize(
    "method",
    """GET POST PUT DELETE OPTIONS PATCH PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK ACL REPORT
    VERSION-CONTROL CHECKIN CHECKOUT UNCHECKOUT SEARCH MKWORKSPACE UPDATE LABEL MERGE
    BASELINE-CONTROL MKACTIVITY QUERY BREW""".split(),  # noqa: SIM905
)
def test_methods(ports, method):
    status, answer = same(ports, sized(f"{method} /mirror", b"body"))
    assert (status, view(answer)["method"], view(answer)["body"]) == (200, method, summary(b"body"))


@pytest.mark.parametrize(
    ("target", "key", "value"),
    [
        ("/mirror/caf%C3%A9/%E6%97%A5%E6%9C%AC", "path", "/mirror /café/日本"),
        ("/mirror/%F0%9F%98%80", "path", "/mirror /😀"),
        ("/mirror/a%20b+c", "path", "/mirror /a b+c"),
        ("/mirror/a%3Fb%23c", "path", "/mirror /a?b#c"),
        ("/mirror/a;x=1/b;y", "path", "/mirror /a/b"),
        ("/mirror/a;jsessionid=abc.def", "session", "abc.def"),
        ("/mirror/.../.hidden/a..b/", "path", "/mirror /.../.hidden/a..b/"),
        ("/mirror/!$&'()*,=:@~", "path", "/mirror /!$&'()*,=:@~"),
        ("/mirror?", "query", ""),
        ("/mirror?a=1&a=2&b=%26+%C3%A9", "parameter b", "[& é]"),
        ("/mirror?raw=é", "parameter raw", "[é]"),
        ("/mirror?long=" + "q" * 30_000, "parameter long", f"[{'q' * 30_000}]"),
    ],
    ids=lambda value: value[:30],
)
def test_targets(ports, target, key, value):
    status, answer = same(ports, head(f"GET {target}"))
    assert (status, view(answer)[key]) == (200, value)


@pytest.mark.parametrize(
    ("request_bytes", "key", "value"),
    [
        (head("GET /mirror"), "length", "-1"),
        (head("GET /mirror", version="HTTP/1.0"), "protocol", "HTTP/1.0"),
        (head("GET /mirror", "X-Empty:"), "header x-empty", "[]"),
        (head("GET /mirror", "X-Text: é"), "header x-text", "[Ã©]"),
        (head("GET /mirror", "Accept-Language: de-CH, en;q=0.5"), "locale", "de_CH"),
        (head("GET /mirror", 'Cookie: a=1; b="two"'), "cookie b", "two"),
        (head("GET /mirror", "Authorization: Basic eDp5"), "header authorization", "[Basic eDp5]"),
        (head("GET /mirror", "X-Big: " + "b" * 64_000), "header x-big", f"[{'b' * 64_000}]"),
        (head("GET /mirror", "Connection: Upgrade", "Upgrade: h2c"), "header upgrade", "[h2c]"),
        (head("GET /mirror").replace(b"shop.example", b"[::1]:81"), "server", "http [::1] 81"),
        (
            sized("POST /mirror", b"a=%C3%A9", "Content-Type: application/x-www-form-urlencoded"),
            "parameter a",
            "[é]",
        ),
    ],
    ids=range(11),
)
def test_heads(ports, request_bytes, key, value):
    status, answer = same(ports, request_bytes)
    assert (status, view(answer)[key]) == (200, value)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (head("HEAD /do/bytes?size=100000&sized"), 200),
        (head("HEAD /folder/listed.txt"), 200),
        (head("GET /folder/listed.txt", "Range: bytes=2-5"), 206),
        (head("GET /do/header?size=60000"), 200),
        (head("GET /do/redirect"), 302),
        (head("GET /do/status?code=299"), 299),
        (head("GET /do/status?code=503"), 503),
        (head("GET /WEB-INF/web.xml"), 404),
        (head("GET /do/throw"), 500),
        (head("GET /mirror/a/..;/b"), 400),
        (head("GET /mirror/%252e"), 400),
        (sized("POST /do/status?code=202", b"unread" * 1000), 202),
    ],
    ids=range(12),
)
def test_answers(ports, request_bytes, status):
    assert same(ports, request_bytes)[0] == status


def test_expect_gets_one_continue_and_then_the_answer(ports):
    for port in ports:
        with socket.create_connection(("127.0.0.1", port), timeout=60) as client:
            client.sendall(head("PUT /do/work", "Expect: 100-continue", "Content-Length: 4"))
            assert client.recv(1000) == b"HTTP/1.1 100 Continue\r\n\r\n"
            client.sendall(b"body")
            assert client.recv(12, socket.MSG_PEEK) == b"HTTP/1.1 200"
            response = http.client.HTTPResponse(client)
            response.begin()
            assert response.read().decode() == summary(b"body")


def test_no_content_loses_only_its_content_type(ports):
    answers = [exchange(port, head("GET /do/status?code=204")) for port in ports]
    assert answers == [(204, [], b""), (204, [("content-type", "text/plain;charset=utf-8")], b"")]


def test_not_modified(ports):
    _, headers, _ = exchange(ports[0], head("GET /folder/listed.txt"))
    since = f"If-Modified-Since: {dict(headers)['last-modified']}"
    for port in ports:
        assert exchange(port, head("GET /folder/listed.txt", since))[::2] == (304, b"")


def test_response_headers_past_the_limit_give_a_500(ports):
    assert [exchange(port, head("GET /do/header?size=70000"))[0] for port in ports] == [500, 500]


@pytest.mark.parametrize(
    ("request_bytes", "key", "through_apache", "direct"),
    [
        (
            head("GET /mirror/a/../b"),
            "url",
            "http://shop.example/mirror/b",
            "http://shop.example/mirror/a/../b",
        ),
        (
            head("GET /mirror/%61%c3%a9"),
            "url",
            "http://shop.example/mirror/a%C3%A9",
            "http://shop.example/mirror/%61%c3%a9",
        ),
        (head("GET /mirror/a%3Bb"), "path", "/mirror /a", "/mirror /a;b"),
        (head("GET /mirror//a"), "path", "/mirror /a", 400),
        (head("GET /mirror/a/%2e%2e/b"), "path", "/mirror /b", 400),
        (head("GET /mirror/é"), "path", "/mirror /é", 400),
        (head("GET /mirror/a%2Fb"), None, 404, 400),
        (head("GET /mirror", "X-Twice: 1", "X-Twice: 2"), "header x-twice", "[1, 2]", "[1|2]"),
        (head("GET /mirror", "Content-Length: 0"), "length", "-1", "0"),
        (head("POST /mirror"), "length", "0", "-1"),
        (head("TRACE /mirror"), None, 405, 403),
        (head("GET /mirror", "A: " + "a" * 40_000, "B: " + "b" * 40_000), None, 413, 431),
    ],
    ids=range(12),
)
def test_differences_that_httpd_makes(ports, request_bytes, key, through_apache, direct):
    answers = [exchange(port, request_bytes) for port in ports]
    seen = [view(body)[key] if status == 200 else status for status, _, body in answers]
    assert seen == [through_apache, direct]
