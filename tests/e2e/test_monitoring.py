"""The dashboard, the metrics, the webhook and the JSON log."""

import json
import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from harness import tools
from harness.stack import ROOT
from harness.waiting import wait_for

MARKUP = "<img src=x onerror=document.title='owned'>"
RECEIVER = """
import http.server, os, time
class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode(), flush=True)
        self.send_response_only(200)
        self.end_headers()
http.server.HTTPServer(("", 80), Receiver).serve_forever()
"""


def metrics(stack):
    lines = re.findall(r"(?m)^jetty_watchdog_(.*) (\S+)$", stack.dashboard("/metrics").text)
    return {name: float(value) for name, value in lines}


def test_the_metrics_count_a_replacement_and_promtool_accepts_them_and_the_rules(stack):
    before, victim = metrics(stack), min(stack.workers())
    stack.overrun(victim)
    recoveries = 'recovery_seconds_count{pool="jetty"}'
    wait_for(lambda: metrics(stack)[recoveries] > before[recoveries])
    wait_for(lambda: metrics(stack)['workers{pool="jetty",state="serving"}'] == 3)

    after = metrics(stack)
    assert after.keys() == before.keys()
    for name in ("overruns_total", "replacements_total"):
        series = f'{name}{{cause="loop",pool="jetty"}}'
        assert after[series] == before[series] + 1
    assert after['quarantined_requests{pool="jetty"}'] >= 1
    exposition = stack.dashboard("/metrics").text
    tools.promtool("check", "metrics", text=exposition)
    assert "SUCCESS" in tools.promtool("test", "rules", "/project/tests/tools/alerts_test.yml")
    used = re.findall(r"jetty_watchdog_\w+", (ROOT / "examples/alerts.yml").read_text())
    assert set(used) <= set(re.findall(r"(?m)^\w+", exposition))


def test_the_dashboard_can_only_read_and_answers_only_to_its_own_names(stack):
    page = stack.dashboard("/")
    assert all(name in page.text for name in stack.workers().values())
    for host in ("evil.example", "localhost.evil.example:8081", "127.0.0.1@evil.example"):
        assert stack.dashboard("/", Host=host).status == 403

    name = stack.name("dashboard")
    assert [m["Destination"] for m in stack.docker.inspect_container(name)["Mounts"]] == [
        "/run/secrets"
    ]
    forbidden = ["delete from incidents", "update workers set status = 'dead'", "table sessions"]
    assert stack.sql_as(name, *forbidden).stderr.count("permission denied") == len(forbidden)
    for network in ("public", "records"):
        connect = f"timeout 1 bash -c ': </dev/tcp/{stack.address(name, network)}/8081'"
        assert stack.shell(stack.name("jetty"), connect, check=False).returncode != 0


def test_the_dashboard_answers_to_a_name_that_it_was_given(full_stack):
    assert full_stack.dashboard("/", Host="ops.example").status == 200


@pytest.mark.slow
def test_the_dashboard_in_a_browser(own_stack, tmp_path):
    stack, origin = own_stack, f"http://127.0.0.1:{own_stack.dashboard_port}"
    with tools.browser_page() as page:
        requested, errors = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(origin)
        expect(page.locator(".workers .state")).to_have_text(["serving"] * 3)

        victim = min(stack.workers())
        path = f"/do/lock?holder={quote(MARKUP)}&<i>name</i>=1"
        assert stack.request(path, on=victim).status == 504
        for part in ("#latest", "#quarantine"):
            expect(page.locator(part)).to_contain_text("<i>name</i>=…", timeout=30_000)
        expect(page.locator("#causes")).to_contain_text("shop.Runaways.heldLock")
        stack.wait_until_whole(without=[victim])
        page.screenshot(path=tmp_path / "overview.png")

        page.click("#latest a")
        expect(page.locator("mark")).to_contain_text("shop.Runaways.heldLock")
        expect(page.locator("main")).to_contain_text(f'which "{MARKUP}" holds')
        assert page.locator("main img, main i").count() == 0
        page.screenshot(path=tmp_path / "incident.png", full_page=True)

        page.goto(origin)
        stack.docker.stop(stack.name("sidecar"))
        alert = page.locator("[role=alert]:visible").first
        expect(alert).to_contain_text("The sidecar has been quiet", timeout=40_000)
        stack.docker.stop(stack.name("dashboard"))
        expect(alert).to_contain_text("The dashboard does not answer", timeout=20_000)
    assert all(url.startswith(origin) for url in requested) and not errors


@pytest.mark.slow
def test_the_webhook_hears_of_each_cause_once_and_of_a_degraded_pool(new_stack, shop):
    receiver = {
        "image": "jetty-watchdog/sidecar",
        "command": ["python", "-c", RECEIVER],
        "healthcheck": {"test": ["CMD", "true"], "interval": "1s"},
    }
    stack = new_stack(
        override={"receiver": receiver},
        **{"WEBAPPS": shop, "POOL_SIZE": 2, "REQUEST_TIME_LIMIT": 2, "LOG_FORMAT": "JSON"},
        WEBHOOK_URL="http://receiver/HUSH",
    )
    stack.up()

    def heard():
        return [json.loads(line) for line in stack.log("receiver").splitlines()]

    def cost_a_worker(kind):
        stack.overrun(victim := min(stack.workers()), kind)
        stack.wait_until_whole(2, without=[victim])

    for _ in range(2):
        cost_a_worker("loop?<!channel>=1")
    stack.compose("stop", "jetty")
    wait_for(lambda: len(heard()) == 2)
    stack.compose("start", "jetty")
    wait_for(lambda: len(heard()) == 3)
    assert [each["event"] for each in heard()] == ["cause", "degraded", "whole"]
    assert re.search(r"died: GET /do/loop\?&lt;!channel&gt;=… .* shop.Runaways", heard()[0]["text"])

    stack.docker.pause(stack.name("receiver"))
    cost_a_worker("deadlock")
    stack.docker.kill(stack.name("receiver"))
    stack.wait_for_log("The webhook is unavailable", timeout=120)
    lines = [json.loads(line) for line in stack.log().splitlines()]
    assert sum(line["level"] == "success" and line["pool"] == "jetty" for line in lines) == 3
    assert "HUSH" not in stack.log()
