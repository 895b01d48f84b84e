"""The clock counts the application's time, and nothing else."""

import http.client
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness.load import Load, summary
from harness.waiting import wait_for

PATTERN = bytes(range(251))


def pattern(size):
    return (PATTERN * (size // len(PATTERN) + 1))[:size]


def trickle(data, pieces, pause):
    step = len(data) // pieces
    for start in range(0, len(data), step):
        time.sleep(pause)
        yield data[start : start + step]


@contextmanager
def download(stack, size, headers=None):
    """A response whose client has so small a buffer that it holds back the whole chain."""
    with stack.connect() as connection:
        connection.sock = socket.socket()
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        connection.sock.connect(("127.0.0.1", stack.port))
        connection.request("GET", f"/do/bytes?size={size}", headers=headers or {})
        yield connection.getresponse()


def read_slowly(response, size, seconds):
    received = bytearray()
    while piece := response.read(size // 100):
        received += piece
        time.sleep(seconds / 100)
    return received


def test_slow_transfers_and_suspended_requests_outlast_the_limit_and_cost_no_worker(stack):
    before = stack.workers()
    body = random.Random(1).randbytes(400_000)
    size = 80_000_000

    def upload(headers):
        return stack.request("/do/work", "POST", trickle(body, 8, 1), headers=headers)

    with Load(stack), ThreadPoolExecutor() as threads:
        sized = threads.submit(upload, {"Content-Length": len(body)})
        chunked = threads.submit(upload, {})
        suspended = threads.submit(stack.request, "/do/suspend?ms=7000")
        with download(stack, size) as response:
            assert read_slowly(response, size, seconds=8) == pattern(size)

    for answer in (sized.result(), chunked.result()):
        assert (answer.status, answer.text) == (200, summary(body))
    assert (suspended.result().status, suspended.result().text) == (200, "0 0")
    assert stack.workers() == before
    assert "dead" not in stack.log()


def test_a_drain_waits_until_a_slow_client_has_its_whole_download(stack):
    workers = stack.workers()
    victim, size = min(workers), 30_000_000
    with download(stack, size, {"Cookie": f"JSESSIONID=x.{victim}"}) as response:
        stack.flag(workers[victim])
        assert read_slowly(response, size, seconds=6) == pattern(size)
    stack.wait_until_whole(without=[victim])
    stack.wait_for_log("no request lost")


@pytest.mark.slow
def test_a_bystander_that_outlasts_the_drain_limit_is_cut_off_and_counted(new_stack, shop):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, DRAIN_LIMIT="3s")
    stack.up()
    victim, name = min(stack.workers().items())
    with stack.drip(victim, count=100, ms=250) as response:
        stack.flag(name)
        with pytest.raises(http.client.IncompleteRead):
            response.read()
    stack.wait_for_log("replaced in .*, losing what was in flight: 1 request at its last heartbeat")


def test_a_drain_waits_for_work_that_goes_on_after_its_answer(stack):
    workers = stack.workers()
    victim = min(workers)
    assert stack.request("/do/answer-then-work?ms=1500&file=late", on=victim).text == "answered"
    stack.flag(workers[victim])
    stack.wait_until_whole(without=[victim])
    assert stack.request("/do/read?file=late").text == "done"


def test_clients_that_give_up_cost_no_thread_no_worker_and_no_session(stack):
    before = stack.workers()
    first = stack.request("/do/visit")
    cookie = {"Cookie": first.headers["Set-Cookie"].split(";")[0]}

    with download(stack, 500_000_000, cookie) as response:
        response.read(1000)
        response.close()
    for sent in (10, 100_000):
        with stack.connect() as connection:
            connection.request(
                "POST", "/do/work", b"x" * sent, {**cookie, "Content-Length": 999_999}
            )
    wait_for(lambda: stack.log("apache").count("POST /do/work") == 2)
    wait_for(lambda: not any(w["requests"] for w in stack.ask("status")["pools"][0]["workers"]))

    again = stack.request("/do/visit", headers=cookie)
    assert (again.worker, again.text) == (first.worker, "2")
    assert stack.workers() == before


def test_each_flush_reaches_the_client_before_the_next_write(stack):
    with stack.connect() as connection:
        connection.request("GET", "/do/drip?count=2&ms=800")
        response = connection.getresponse()
        assert response.read1() == b"event 0\n"
        assert response.read() == b"event 1\n"
