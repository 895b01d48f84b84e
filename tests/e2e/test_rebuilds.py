"""No build takes an image away, and none that changes nothing recreates anything."""

import json
from collections import Counter

import pytest

from harness.load import Load
from harness.stack import ROOT, run
from harness.stamped import StampedImages
from harness.waiting import wait_for

pytestmark = pytest.mark.engines


def kept_images(stack, project=None):
    images = stack.docker.images("jetty-watchdog/kept")
    own = f"jetty-watchdog/kept:{project or stack.project}."
    return {each["Id"] for each in images if any(tag.startswith(own) for tag in each["RepoTags"])}


def exists(stack, image):
    return stack.cli("image", "inspect", image, check=False).returncode == 0


def test_a_replacement_and_a_rollback_outlast_rebuilds(new_stack, shop, tmp_path):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2, JAVA_OPTIONS="-XX:TieredStopAtLevel=1")
    images = StampedImages(stack, tmp_path / "images", jetty="jetty")
    first = images.build("one")
    stack.up()
    with Load(stack):
        second = images.build("two")
        stack.replace(victim := min(stack.workers()))
        assert images.of(*stack.wait_until_whole(2, without=[victim])) == {"one"}

        stack.deploy()
        deployed = stack.workers()
        assert images.of(*deployed) == {"two"}
        stack.up()
        stack.compose("scale", "jetty=2")
        assert stack.workers() == deployed

        third = images.build("three")
        stack.deploy("--rollback")
        assert images.of(*stack.workers()) == {"one"}
        assert kept_images(stack) == {first, second}

        stack.deploy()
        assert images.of(*stack.workers()) == {"three"}
    wait_for(lambda: kept_images(stack) == {first, third} and not exists(stack, second))
    images.remove()


def test_a_build_that_changes_nothing_recreates_nothing(new_stack):
    stack, other = new_stack(POOL_SIZE=1), new_stack()
    stack.up()
    before = {each["Id"] for each in stack.containers()}
    for project in (stack, other):
        run(ROOT / "scripts/build.sh", **project.options)
        stack.up()
        assert {each["Id"] for each in stack.containers()} == before
    assert not kept_images(stack, "build")


def test_the_examples_build_each_tag_once(new_stack):
    stack = new_stack(examples=["blog.yml", "jobs.yml"])
    services = json.loads(stack.compose("config", "--format=json").stdout)["services"]
    built = Counter(each["image"] for each in services.values() if "build" in each)
    assert built == dict.fromkeys((each["image"] for each in services.values()), 1)


def test_swarm_up_names_the_compose_that_it_needs_or_gets_as_far_as_the_engine(new_stack):
    stack = new_stack()
    is_recent = stack.compose("config", "--environment", check=False).returncode == 0
    refused = run(ROOT / "scripts/swarm-up.sh", stack.project, check=False, **stack.options)
    assert refused.returncode == 1
    assert ("manages no Swarm" if is_recent else "needs Docker Compose 2.27.2") in refused.stderr


@pytest.mark.slow
def test_the_images_of_a_project_go_with_its_volumes(new_stack, tmp_path):
    gone, other = new_stack(POOL_SIZE=1), new_stack(POOL_SIZE=1)
    images = StampedImages(gone, tmp_path / "images", jetty="jetty")
    image = images.build("one")
    gone.up()
    gone.compose("down")
    images.remove()
    other.up()
    wait_for(lambda: kept_images(other))
    assert exists(other, image)

    gone.compose("down", "-v")
    other.docker.restart(other.name("sidecar"))
    wait_for(lambda: not exists(other, image))
