"""A new WAR, image or setting goes into service with nothing lost, or not at all."""

import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.load import Load
from harness.stack import ROOT, run
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import bake, put_version, versions

pytestmark = pytest.mark.engines


def test_a_deploy_a_failed_one_and_a_rollback_lose_nothing(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1, DATA_DIRS="uploads")
    stack.up()
    stack.compose("scale", "jetty=2")
    visitor = Visitor(stack)
    visitor.text("/cart/add?item=tea")
    for name in ("new.txt", "readme.txt"):
        assert stack.request(f"/do/upload?file=uploads/{name}", "PUT", "precious").status == 200
    stack.replace(min(stack.wait_until_whole(2)))

    def serves(version, title):
        assert versions(stack, 2) == {version}
        assert stack.request("/do/property?name=title").text == title
        assert visitor.text("/cart/show") == "null [tea]"
        for name in ("new.txt", "readme.txt"):
            assert stack.request(f"/uploads/{name}").text == "precious"

    with Load(stack) as load:
        put_version(shop, folder, "two")
        stack.settings["JAVA_OPTIONS"] = "-Dtitle=new"
        assert re.search(r"SUCCESS  jetty serves two \w{7}\n$", stack.deploy().stdout)
        serves("two", "new")

        before, since = stack.workers(), len(load.sent)
        put_version(shop, folder, "three", broken=True)
        failed = stack.deploy(check=False)
        assert failed.returncode == 1
        assert re.search("ERROR .* this build is broken.* The old workers serve on", failed.stdout)
        assert "at shop.Shop.init" in failed.stdout
        (folder / "ROOT.war").write_bytes(b"half a WAR")
        assert "ROOT.war is corrupt" in stack.deploy(check=False).stdout
        assert stack.workers() == before
        assert {sent.worker for sent in load.sent[since + 6 :]} <= before.keys()

        # Compose takes the new workers for its own, and the broken folder for no reason to change.
        stack.compose("scale", "jetty=2")
        assert stack.workers() == before
        stack.replace(min(before))
        serves("two", "new")

        stack.deploy("jetty", "--rollback")
        serves("one", "null")
    policies = [stack.docker.inspect_container(w)["HostConfig"] for w in stack.workers()]
    assert {each["RestartPolicy"]["Name"] for each in policies} == {"unless-stopped"}


@pytest.mark.slow
def test_a_deploy_that_is_cut_off_ends_in_one_version(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=2)
    stack.up()
    put_version(shop, folder, "two")

    def cut_off_deploy(when):
        with subprocess.Popen([ROOT / "deploy"], stdout=subprocess.PIPE, **stack.options) as deploy:
            assert any(when in line for line in deploy.stdout)
            wait_for(lambda: len(stack.workers()) == 4)
            assert "Another deploy" in stack.deploy(check=False).stdout
            stack.docker.kill(stack.name("sidecar"))
        stack.docker.start(stack.name("sidecar"))

    with Load(stack):
        stack.on_data("echo 30000 > start-delay")
        cut_off_deploy(b"Starting")
        stack.wait_for_log("was interrupted, and is undone")
        assert versions(stack, 2) == {"one"}
        wait_for(lambda: not stack.ask("status")["pools"][0]["waiting"])

        options = {"stdout": subprocess.PIPE, "start_new_session": True, **stack.options}
        stack.on_data("echo 600000 > start-delay")
        with subprocess.Popen([ROOT / "deploy"], **options) as deploy:
            wait_for(
                lambda: (
                    [each["State"] for each in stack.containers("service=jetty")] == ["running"] * 4
                )
            )
            os.killpg(deploy.pid, signal.SIGINT)
        assert versions(stack, 2) == {"one"}
        stack.on_data("rm start-delay")
        wait_for(lambda: not stack.ask("status")["pools"][0]["waiting"])

        with stack.drip(min(stack.workers()), count=25, ms=1000) as in_flight:
            cut_off_deploy(b"Draining")
            assert in_flight.read().count(b"event") == 25
        stack.wait_for_log("was interrupted, and is completed")
        assert versions(stack, 2) == {"two"}


@pytest.mark.slow
def test_a_deploy_of_settings_and_what_down_and_up_leave_of_it(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1, DATA_DIRS="uploads")
    stack.up()
    stack.settings["DATA_DIRS"] = "uploads, folder"
    stack.deploy()
    assert stack.request("/folder/listed.txt").status == 200
    assert stack.request("/do/upload?file=folder/a.txt", "PUT", "x").status == 200

    stack.settings["WEBAPPS"] = ""
    assert "this would deploy the demo" in stack.deploy(check=False).stdout
    stack.settings["WEBAPPS"] = put_version(shop, folder, "two")

    # The old worker has the name that `up` gives out again.
    stack.deploy("--rollback")
    assert list(stack.workers().values()) == [stack.name("jetty")]
    with (
        stack.drip(min(stack.workers()), count=15, ms=1000),
        subprocess.Popen([ROOT / "deploy"], stdout=subprocess.PIPE, **stack.options) as deploy,
    ):
        assert any(b"Draining" in line for line in deploy.stdout)
        wait_for(lambda: b"Draining" in stack.docker.logs(stack.name("jetty")))
        stack.docker.kill(stack.name("sidecar"))
    stack.compose("down")
    stack.up()
    wait_for(lambda: not stack.ask("status")["pools"][0]["waiting"])
    assert versions(stack, 1) == {"two"}
    stack.deploy("--rollback")
    assert versions(stack, 1) == {"one"}


@pytest.mark.slow
def test_without_apache_s_status_worker_a_deploy_is_undone_and_replace_gives_up(
    new_stack, shop, tmp_path
):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=2)
    stack.up()
    before = stack.workers()
    put_version(shop, folder, "two")
    stack.cli("network", "disconnect", f"{stack.project}_control", stack.name("apache"))
    with Load(stack), ThreadPoolExecutor() as threads:
        replacing = threads.submit(stack.watchdog, "replace", min(before), check=False)
        deploy = stack.deploy(check=False)
        assert deploy.returncode == 1
        assert re.search("ERROR .* not taken up .* The old workers serve on", deploy.stdout)
        assert replacing.result().returncode == 1
        assert "waits for Apache. To see why" in replacing.result().stderr
    assert stack.workers() == before
    assert versions(stack, 2) == {"one"}


@pytest.mark.slow
def test_a_deploy_beside_a_replacement_blames_no_operator(new_stack, shop, tmp_path):
    folder = put_version(shop, tmp_path / "webapps", "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=2)
    stack.up()
    victim, name = min(stack.workers().items())
    put_version(shop, folder, "two")
    with Load(stack), stack.drip(victim, count=20, ms=1000) as in_flight:
        stack.flag(name)
        stack.deploy()
        assert in_flight.read().count(b"event") == 20
    assert versions(stack, 2) == {"two"}
    assert not re.search("stopped by hand|ERROR", stack.log())
    assert re.search(r"(?s) is dead: .* Draining .*SUCCESS  jetty serves two", stack.log())
    assert stack.sql("select worker, cause, lost from incidents") == f"{name}|flagged|0"


@pytest.mark.slow
def test_the_demo_gives_way_to_an_application_and_comes_back(new_stack, shop):
    stack = new_stack(POOL_SIZE=1)
    stack.up()

    def serves_the_demo():
        [worker] = stack.ask("status")["pools"][0]["workers"]
        assert ("jetty-watchdog" in stack.request("/").text) == (worker["version"] == "demo")
        return worker["version"] == "demo"

    stack.settings["WEBAPPS"] = shop
    stack.deploy()
    assert not serves_the_demo()
    stack.deploy("--rollback")
    stack.replace(min(stack.workers()))
    assert serves_the_demo()
    for webapps in (shop, "", shop):
        stack.settings["WEBAPPS"] = webapps
        stack.up()
        wait_for(lambda: stack.ask("status")["pools"][0]["whole"])
        assert serves_the_demo() == (not webapps)


@pytest.mark.slow
def test_a_baked_image_is_served_deployed_and_rolled_back(new_stack, shop, tmp_path):
    stack = new_stack(POOL_SIZE=2)
    tag = f"{stack.project}-shop"
    stack.override({"jetty": {"image": tag}})

    bake(shop, tmp_path / "context", "one", tag)
    stack.up()
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "precious").status == 200
    assert stack.ask("status")["pools"][0]["limit"] == 30
    bake(shop, tmp_path / "context", "two", tag)
    with Load(stack):
        stack.deploy()
        assert versions(stack, 2) == {"two"}
        stack.deploy("--rollback")
        assert versions(stack, 2) == {"one"}
    assert stack.request("/uploads/a.txt").text == "precious"
    run("docker", "rmi", tag)
