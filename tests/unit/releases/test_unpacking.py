import time

import pytest

from harness.applications import APP, jar, release, war
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import unpacking
from jetty_watchdog.releases.webapps import Application


def unpack(source, target):
    unpacking.unpack(Application(source.stem, source, "", source.parent), target)


def test_a_war_is_unpacked_with_its_times_and_only_into_its_own_folder(tmp_path):
    unpack(war(tmp_path / "a.war", {**APP, "../escaped": "x"}), tmp_path / "out")
    modified = time.localtime((tmp_path / "out/WEB-INF/web.xml").stat().st_mtime)
    assert modified[:6] == (2020, 2, 3, 4, 5, 6)
    assert not (tmp_path / "escaped").exists()


def test_a_private_folder_becomes_readable_for_the_workers(tmp_path):
    (tmp_path / "app/WEB-INF").mkdir(parents=True, mode=0o700)
    (tmp_path / "app/WEB-INF/web.xml").touch(mode=0o600)
    unpack(tmp_path / "app", tmp_path / "out")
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
        unpack(path, tmp_path / "out")


def test_a_zip_that_is_no_application_is_named(tmp_path):
    with pytest.raises(SetupError, match="no WEB-INF"):
        unpack(war(tmp_path / "a.war", {"BOOT-INF/x": ""}), tmp_path / "out")


def descriptor(namespace, body=""):
    return {"WEB-INF/web.xml": f'<web-app xmlns="{namespace}">{body}</web-app>'}


OLD, NEW = "http://java.sun.com/xml/ns/javaee", "https://jakarta.ee/xml/ns/jakartaee"


def test_data_dirs_become_links_and_what_was_shipped_in_them_is_kept(tmp_path):
    war(tmp_path / "a.war", {**APP, "up loads/logo.png": "logo"})
    out = release(tmp_path, '"/up loads/", up loads/more;WEB-INF\\index\r')
    links = {str(path.readlink()) for path in out.rglob("*") if path.is_symlink()}
    assert links == {"/data/webapps/a/up loads", "/data/webapps/a/WEB-INF/index"}
    assert (out / "seeds/a/up loads/logo.png").read_text() == "logo"


@pytest.mark.parametrize("typed", ["/", ".", "../x", "WEB-INF", "WEB-INF/classes", "WEB-INF/lib"])
def test_data_dirs_that_would_freeze_code_or_leave_the_application_are_refused(typed):
    with pytest.raises(SetupError, match="In DATA_DIRS"):
        unpacking.data_dirs(typed)


@pytest.mark.parametrize(
    ("members", "scanned"),
    [
        ({}, False),
        ({"WEB-INF/views/a.jspx": ""}, True),
        ({"WEB-INF/lib/a.jar": jar({"META-INF/resources/a.jsp": ""})}, True),
        (descriptor(NEW, "<jsp-file>/a.html</jsp-file>"), True),
    ],
)
def test_jstl_is_left_out_only_where_no_page_could_use_it(tmp_path, members, scanned):
    war(tmp_path / "a.war", {**APP, **members})
    properties = (release(tmp_path) / "webapps/a.properties").read_text()
    assert (unpacking.WITHOUT_JSTL not in properties) is scanned


def test_a_release_tells_its_context_paths(tmp_path):
    for name in ("ROOT", "café 🍵"):
        war(tmp_path / f"{name}.war")
    assert sorted(unpacking.context_paths(release(tmp_path))) == ["", "/café 🍵"]
    assert unpacking.context_paths(tmp_path / "none") is None
