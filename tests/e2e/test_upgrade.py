"""An upgrade is a deploy, and release 0.2.0 upgrades whole, by the steps of docs/backup.md."""

import shutil

import pytest

from harness import released
from harness.load import Load
from harness.manual import BACKUP, RESTORE
from harness.stack import ROOT, run
from harness.stamped import StampedImages
from harness.visitor import Visitor
from harness.waiting import wait_for
from harness.wars import put_version, versions

INCIDENTS = (
    "select id, occurred_at, worker, cause, kind, culprit, summary, overrun, log from incidents"
)


@pytest.fixture
def old_stack(shop, tmp_path, tmp_path_factory):
    folder = put_version(shop, tmp_path / "webapps", "one")
    login = shutil.ignore_patterns("META-INF")
    shutil.copytree(ROOT / "tests/app/overlay", folder / "ROOT.overlay", ignore=login)
    stack = released.ReleasedStack(
        tmp_path,
        released.check_out(tmp_path_factory.mktemp("released")),
        **{"WEBAPPS": folder, "POOL_SIZE": 1, "REQUEST_TIME_LIMIT": 2, "DATA_DIRS": "uploads"},
        JAVA_OPTIONS="-XX:TieredStopAtLevel=1",
    )
    yield stack
    print(stack.compose("logs", "--tail=60", "sidecar", "init").stdout)
    stack.destroy()


def make_history(stack):
    """Two files, and an overrun that has been replaced."""
    assert stack.request("/do/upload?file=uploads/a.txt", "PUT", "uploaded").status == 200
    assert stack.request("/do/write?file=kept", "PUT", "written").status == 200
    assert stack.request("/do/work?ms=200").text == "0 0"
    wait_for(lambda: stack.sql("select 1 from timings where pattern = '/do/work'"))
    stack.overrun(min(stack.workers()))
    wait_for(lambda: stack.sql("select seconds from incidents"))
    return stack.sql(INCIDENTS)


def assert_history_is_whole(stack, incidents):
    migrations = list((ROOT / "sidecar/jetty_watchdog/db/migrations").iterdir())
    wait_for(lambda: stack.sql("select max(version) from schema_versions") == str(len(migrations)))
    assert stack.request("/uploads/a.txt").text == "uploaded"
    assert stack.request("/do/read?file=kept").text == "written"
    assert stack.sql(f"{INCIDENTS} where id = 1") == incidents
    report = stack.watchdog("incidents", "1").stdout
    assert "GET /do/loop ran past its 2s limit, busy at shop.Runaways.loop" in report
    wait_for(lambda: "shop.Runaways.loop" in stack.dashboard("/incidents/1").text)
    assert [(c["kind"], c["incidents"]) for c in stack.ask("incidents")["causes"]] == [("loop", 1)]
    assert "/do/work" in [page["rule"] for page in stack.ask("limits")["evidence"]]


def assert_an_overrun_is_replaced_and_counted(stack):
    stack.overrun(victim := min(stack.workers()))
    stack.wait_until_whole(1, without=[victim])
    wait_for(lambda: stack.sql("select incidents, recoveries, latest from causes") == "2|2|2")


def by_the_script(stack):
    (stack.settings["WEBAPPS"] / "ROOT.war").write_bytes(b"half a WAR")
    stack.upgrade()


def by_compose_alone(stack):
    stack.up()


@pytest.mark.parametrize(
    "upgrade", [by_the_script, pytest.param(by_compose_alone, marks=pytest.mark.slow)]
)
def test_an_upgrade_keeps_incidents_logins_files_and_both_releases(old_stack, shop, upgrade):
    stack, folder = old_stack, old_stack.settings["WEBAPPS"]
    stack.up()
    incidents = make_history(stack)
    user = Visitor(stack)
    assert user.request("/private/show").status in (302, 303)
    user.post("/j_security_check", j_username="customer", j_password="open-sesame")
    assert user.text("/private/add?item=tea") == "customer [tea]"
    put_version(shop, folder, "two")
    stack.deploy()
    assert versions(stack, 1) == {"two"}

    run("sh", "-ec", BACKUP, **stack.options)
    stack.pull()
    upgrade(stack)

    assert not [each for each in stack.containers() if released.IMAGES in each["Image"]]
    assert versions(stack, 1) == {"two"}
    assert user.text("/private/show") == "customer [tea]"
    assert_history_is_whole(stack, incidents)

    stack.deploy("--rollback")
    assert versions(stack, 1) == {"one"}
    assert user.text("/private/add?item=milk") == "customer [tea, milk]"
    put_version(shop, folder, "three")
    stack.deploy()
    assert_an_overrun_is_replaced_and_counted(stack)
    assert versions(stack, 1) == {"three"}
    assert user.text("/private/show") == "customer [tea, milk]"


@pytest.mark.slow
def test_a_backup_from_the_release_is_restored_into_this_version(old_stack):
    stack = old_stack
    stack.up()
    incidents = make_history(stack)
    run("sh", "-ec", BACKUP, **stack.options)
    stack.compose("down", "-v")

    stack.pull()
    run("sh", "-ec", RESTORE, **stack.options)

    assert_history_is_whole(stack, incidents)
    visitor = Visitor(stack)
    visitor.text("/cart/add?item=tea")
    assert_an_overrun_is_replaced_and_counted(stack)
    assert visitor.text("/cart/show") == "null [tea]"


@pytest.mark.slow
def test_an_upgrade_loses_no_request_and_one_that_fails_leaves_the_old_workers(
    new_stack, shop, tmp_path
):
    folder = put_version(shop, tmp_path / "webapps", "one")
    put_version(shop, folder, "blog", name="blog.war")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1, examples=["blog.yml"])
    parts = {"jetty": "jetty", "blog": "jetty", "db": "db", "sidecar": "sidecar", "init": "sidecar"}
    images = StampedImages(stack, tmp_path / "images", **parts)
    images.build("old")
    stack.up()
    stack.compose("scale", "jetty=2")
    apache = stack.docker.inspect_container(stack.name("apache"))["State"]["StartedAt"]
    before = stack.wait_until_whole(2)
    visitor = Visitor(stack)
    visitor.text("/cart/add?item=tea")
    put_version(shop, folder, "two", broken=True)
    images.stamp("new")

    with Load(stack):
        stack.on_data("touch fail-to-start")
        failed = stack.upgrade(check=False)
        assert failed.returncode == 1
        assert "the ledger is missing" in failed.stdout and "is not finished" in failed.stdout
        assert stack.workers() == before
        stack.on_data("rm fail-to-start")
        stack.replace(min(before))
        assert images.of(*stack.workers()) == {"old"}

        stack.compose("stop", "dashboard")
        stack.upgrade()
    assert stack.state(stack.name("dashboard")) == "exited"
    assert versions(stack, 2) == {"one"}
    assert visitor.text("/cart/show") == "null [tea]"
    workers = [*stack.workers(), *stack.workers("blog")]
    assert images.of(*workers, stack.name("db"), stack.name("sidecar")) == {"new"}
    assert stack.docker.inspect_container(stack.name("apache"))["State"]["StartedAt"] == apache

    upgraded = {each["Id"] for each in stack.containers()}
    stack.compose("up", "-d", "--wait", "--scale", "jetty=2")
    assert {each["Id"] for each in stack.containers()} == upgraded
    images.remove()


def test_a_stack_that_does_not_run_is_not_upgraded(new_stack):
    stack = new_stack()
    refused = stack.upgrade(check=False)
    assert (refused.returncode, stack.containers()) == (1, [])
    assert "Run: docker compose up" in refused.stdout
