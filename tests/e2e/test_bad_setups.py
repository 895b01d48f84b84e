"""Each mistake gets one line that names the cause and the fix."""

import re

import pytest

from harness.tools import podman_socket


def errors(log):
    assert "Traceback" not in log
    return {line.partition("ERROR    ")[2] for line in log.splitlines() if " ERROR " in line}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "WEBAPPS=.*/webapps is missing or holds no application. Check the path .*"),
        ({}, "WEBAPPS=.*/webapps is missing or holds no application. Check the path .*"),
        ({"ROOT.war": b"PK\3\4 cut"}, "ROOT.war is corrupt .* Copy it into WEBAPPS again."),
    ],
    ids=["missing", "empty", "corrupt"],
)
def test_a_bad_webapps_folder_starts_nothing(new_stack, tmp_path, content, message):
    folder = tmp_path / "webapps"
    if content is not None:
        folder.mkdir()
        for name, data in content.items():
            (folder / name).write_bytes(data)
    stack = new_stack(WEBAPPS=folder)

    assert stack.up(check=False).returncode != 0

    [line] = stack.log("init").splitlines()
    assert re.fullmatch(rf"\S+ ERROR    {message}", line)
    assert {each["State"] for each in stack.containers()} == {"created", "exited"}


@pytest.mark.slow
@pytest.mark.engines
def test_a_worker_that_cannot_start_is_explained_once_and_a_corrected_setting_cures_it(
    new_stack, shop
):
    stack = new_stack(WEBAPPS=shop, POOL_SIZE=2)
    for settings, message in [
        ({"REQUEST_TIME_LIMIT": "30 secnds"}, "REQUEST_TIME_LIMIT=30 secnds is not a .* like 30s"),
        ({"JAVA_OPTIONS": "-Xbig"}, "Correct JAVA_OPTIONS .* Unrecognized option: -Xbig"),
    ]:
        stack.settings |= {"REQUEST_TIME_LIMIT": "", **settings}
        assert stack.up(check=False).returncode != 0
        stack.wait_for_log(message)
        assert len(re.findall(message, stack.log())) == 1

    # As a Windows editor saves it.
    del stack.settings["REQUEST_TIME_LIMIT"], stack.settings["JAVA_OPTIONS"]
    stack.env_file.write_bytes(
        b'\xef\xbb\xbfREQUEST_TIME_LIMIT = "1.5 S" \r\nJAVA_OPTIONS=-Dtitle="My shop" -Xss1m\r\n'
    )
    stack.up()
    assert stack.request("/do/property?name=title").text == "My shop"
    assert stack.request("/do/sleep").status == 504
    stack.wait_for_log("ran past its 1.5s limit")


def test_compose_names_a_bad_setting_of_its_own(new_stack):
    stack = new_stack(POOL_SIZE="three")
    refused = stack.up(check=False)
    del stack.settings["POOL_SIZE"]
    assert refused.returncode != 0
    assert re.search('replicas.*"three"', refused.stderr)


@pytest.mark.parametrize("fault", ["missing", "unreadable"])
def test_a_docker_socket_that_cannot_be_used(new_stack, tmp_path, fault):
    if fault == "missing":
        stack = new_stack(DOCKER_SOCKET=tmp_path / "nothing.sock")
        message = "No Docker engine answers at .* Set DOCKER_SOCKET to .*"
    else:
        stack = new_stack(override={"sidecar": {"user": "nobody"}})
        message = "No permission to use the Docker socket .* belongs to user 0 .* `group_add`."

    assert stack.compose("up", "-d", "--wait", "sidecar", check=False).returncode != 0

    [line] = errors(stack.log())
    assert re.fullmatch(message, line)


@pytest.mark.slow
def test_podman_is_refused(new_stack):
    with podman_socket() as socket:
        stack = new_stack(DOCKER_SOCKET=socket)
        assert stack.compose("up", "-d", "--wait", "sidecar", check=False).returncode != 0
        stack.compose("stop", "sidecar")  # Or its restart would put a folder in the socket's place.
    [line] = errors(stack.log())
    assert re.fullmatch("This engine is Podman, .* Run the project on Docker Engine, .*", line)
