import os
import time
import zipfile
from contextlib import nullcontext

import pytest

from jetty_watchdog import webapps
from jetty_watchdog.errors import SetupError
from jetty_watchdog.release import Up, needs_snapshot

APP = {"WEB-INF/web.xml": "<web-app/>"}


def war(path, members=APP):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), content)
    return path


def test_only_applications_are_found(tmp_path):
    for name in ("root.WAR", "My Shop.war", "._ROOT.war", "old.war.bak", "library.jar"):
        war(tmp_path / name)
    for folder in ("My Shop/WEB-INF", "admin.war/WEB-INF", "classes/com", ".git/WEB-INF"):
        (tmp_path / folder).mkdir(parents=True)
    assert {name: path.name for name, path in webapps.find(tmp_path).items()} == {
        "ROOT": "root.WAR",
        "My Shop": "My Shop.war",
        "admin": "admin.war",
    }


def test_a_folder_that_is_itself_an_application_serves_the_root(tmp_path):
    (tmp_path / "WEB-INF").mkdir()
    assert webapps.find(tmp_path) == {"ROOT": tmp_path}


def test_two_wars_for_one_path_are_refused(tmp_path):
    war(tmp_path / "ROOT.war")
    war(tmp_path / "root.war")
    with pytest.raises(SetupError, match=r"ROOT\.war and root\.war"):
        webapps.find(tmp_path)


def test_a_war_is_unpacked_with_its_times_and_only_into_its_own_folder(tmp_path):
    webapps.unpack(war(tmp_path / "a.war", {**APP, "../escaped": "x"}), tmp_path / "out")
    modified = time.localtime((tmp_path / "out/WEB-INF/web.xml").stat().st_mtime)
    assert modified[:6] == (2020, 2, 3, 4, 5, 6)
    assert not (tmp_path / "escaped").exists()


def test_a_private_folder_becomes_readable_for_the_workers(tmp_path):
    (tmp_path / "app/WEB-INF").mkdir(parents=True, mode=0o700)
    (tmp_path / "app/WEB-INF/web.xml").touch(mode=0o600)
    webapps.unpack(tmp_path / "app", tmp_path / "out")
    modes = [path.stat().st_mode & 0o777 for path in sorted((tmp_path / "out").rglob("*"))]
    assert modes == [0o755, 0o644]


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-30], lambda data: data.replace(b"<web", b"<bew")],
    ids=["empty", "cut", "flipped"],
)
def test_a_damaged_war_is_named(tmp_path, damage):
    path = war(tmp_path / "shop.war")
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(SetupError, match=r"shop\.war is corrupt"):
        webapps.unpack(path, tmp_path / "out")


def test_a_zip_that_is_no_application_is_named(tmp_path):
    with pytest.raises(SetupError, match="no WEB-INF"):
        webapps.unpack(war(tmp_path / "a.war", {"BOOT-INF/x": ""}), tmp_path / "out")


@pytest.mark.parametrize(
    ("own_class", "in_library", "refused"),
    [
        ("javax/servlet/Filter", "Other.class", True),
        ("", webapps.INITIALIZER.format("javax"), True),
        ("jakarta/servlet/Filter", webapps.INITIALIZER.format("javax"), False),
        ("", "Cleaner.class", False),
    ],
)
def test_a_javax_application_is_refused_and_not_served_as_files(
    tmp_path, own_class, in_library, refused
):
    library = war(tmp_path / "a.jar", {in_library: "javax/servlet/Filter"}).read_bytes()
    members = {"WEB-INF/lib/a.jar": library, "WEB-INF/classes/Own.class": own_class}
    with pytest.raises(SetupError, match="built on javax") if refused else nullcontext():
        webapps.unpack(war(tmp_path / "a.war", members), tmp_path / "out")
        assert (tmp_path / "out/WEB-INF/classes/Own.class").exists()


def test_the_fingerprint_follows_the_applications_and_nothing_else(tmp_path):
    path = war(tmp_path / "a.war")
    first = webapps.fingerprint(webapps.find(tmp_path))
    (tmp_path / "notes.txt").touch()
    assert webapps.fingerprint(webapps.find(tmp_path)) == first
    os.utime(path, (1, 1))
    assert webapps.fingerprint(webapps.find(tmp_path)) != first


@pytest.mark.parametrize(
    ("up", "started", "in_use", "expected"),
    [
        pytest.param(Up("old", "./a"), True, True, False, id="scale"),
        pytest.param(Up("old", "./a"), True, False, False, id="up after stop"),
        pytest.param(Up("new", "./a"), True, True, False, id="new image"),
        pytest.param(Up("new", "./a"), True, False, True, id="up after down"),
        pytest.param(Up("old", "./a"), False, False, True, id="never started"),
        pytest.param(Up("new", "./b"), True, True, True, id="another folder"),
    ],
)
def test_when_a_snapshot_is_taken(up, started, in_use, expected):
    assert needs_snapshot(up, Up("old", "./a"), started, in_use) is expected
