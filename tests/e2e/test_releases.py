"""A replacement changes no version: workers run a snapshot of WEBAPPS."""

import pytest

from harness.wars import put_version, versions


@pytest.mark.slow
def test_only_up_after_down_takes_a_new_release(new_stack, shop, tmp_path):
    folder = tmp_path / "webapps"
    put_version(shop, folder, "one")
    stack = new_stack(WEBAPPS=folder, POOL_SIZE=1)
    stack.up()
    assert stack.request("/do/write?file=kept", "PUT", b"precious").status == 200

    put_version(shop, folder, "two")
    stack.wait_for_log("WEBAPPS differs .* run: ./deploy")
    # As when a new image of the sidecar has been built.
    stack.compose("rm", "--force", "init")
    stack.compose("scale", "jetty=2")
    [victim, *_] = stack.wait_until_whole(2)
    stack.flag(stack.workers()[victim])
    stack.wait_until_whole(2, without=[victim])
    assert versions(stack, 2) == {"one"}
    assert stack.log().count("WEBAPPS differs") == 1

    (folder / "ROOT.war").write_bytes(b"half a WAR")
    stack.compose("stop")
    stack.up()
    assert versions(stack, 1) == {"one"}

    put_version(shop, folder, "three")
    stack.compose("down")
    stack.up()
    assert versions(stack, 1) == {"three"}
    assert stack.request("/do/read?file=kept").text == "precious"
    assert stack.sql("select count(*) from incidents") == "1"
    assert len(stack.shell(stack.name("sidecar"), "ls -d /releases/*/webapps").stdout.split()) == 2

    put_version(shop, tmp_path / "other", "four")
    stack.settings["WEBAPPS"] = tmp_path / "other"
    stack.up()
    assert versions(stack, 1) == {"four"}
