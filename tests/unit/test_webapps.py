import io
import os
import shutil
import time
import zipfile

import pytest

from jetty_watchdog.errors import SetupError
from jetty_watchdog.releases import unpacking, webapps
from jetty_watchdog.releases.snapshot import needs_snapshot
from jetty_watchdog.releases.webapps import Application
from jetty_watchdog.site import Login, Pool

APP = {"WEB-INF/web.xml": "<web-app/>"}


def war(path, members=APP):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 2, 3, 4, 5, 6)), content)
    return path


def unpack(source, target):
    unpacking.unpack(Application(source.stem, source, ""), target)


def release(folder, data_dirs=""):
    unpacking.build(webapps.find(folder), unpacking.data_dirs(data_dirs), folder / ".out")
    return folder / ".out"


def test_only_applications_are_found(tmp_path):
    for name in ("root.WAR", "My Shop.war", "._ROOT.war", "old.war.bak", "library.jar"):
        war(tmp_path / name)
    for folder in (
        "My Shop/WEB-INF",
        "admin.war/WEB-INF",
        "classes/com",
        ".git/WEB-INF",
        "Root.Overlay/WEB-INF",
    ):
        (tmp_path / folder).mkdir(parents=True)
    assert {each.name: each.source.name for each in webapps.find(tmp_path)} == {
        "ROOT": "root.WAR",
        "My Shop": "My Shop.war",
        "admin": "admin.war",
    }


def test_a_folder_that_is_itself_an_application_serves_the_root(tmp_path):
    (tmp_path / "WEB-INF").mkdir()
    assert webapps.find(tmp_path) == [Application("ROOT", tmp_path, "")]


def test_two_wars_for_one_path_are_refused(tmp_path):
    war(tmp_path / "ROOT.war")
    war(tmp_path / "root.war")
    with pytest.raises(SetupError, match=r"ROOT\.war and root\.war"):
        webapps.find(tmp_path)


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


def test_the_fingerprint_follows_the_applications_and_nothing_else(tmp_path):
    path = war(tmp_path / "a.war")
    first = webapps.fingerprint(webapps.find(tmp_path))
    (tmp_path / "notes.txt").touch()
    assert webapps.fingerprint(webapps.find(tmp_path)) == first
    os.utime(path, (1, 1))
    assert webapps.fingerprint(webapps.find(tmp_path)) != first


def jar(members):
    return war(io.BytesIO(), members).getvalue()


def descriptor(namespace, body=""):
    return {"WEB-INF/web.xml": f'<web-app xmlns="{namespace}">{body}</web-app>'}


OLD, NEW = "http://java.sun.com/xml/ns/javaee", "https://jakarta.ee/xml/ns/jakartaee"
BOTH = {"WEB-INF/classes/A.class": "javax/servlet/Filter jakarta/servlet/Filter"}
FRAMEWORK = jar({"f/Front.class": "\0f/Base\0", "f/Base.class": "jakarta/servlet/http/HttpServlet"})
LOGGING = jar({"Cleaner.class": "javax/servlet/ServletContextListener"})
INITIALIZER = "META-INF/services/javax.servlet.ServletContainerInitializer"


@pytest.mark.parametrize(
    ("members", "environment"),
    [
        ({"WEB-INF/classes/A.class": "javax/servlet/Filter"}, "ee8"),
        ({"WEB-INF/classes/A.class": "jakarta/servlet/Filter", **descriptor(OLD)}, "ee10"),
        ({"index.jsp": '<%@ page import="javax.servlet.http.*" %>'}, "ee8"),
        ({"WEB-INF/lib/spring.jar": jar({INITIALIZER: ""})}, "ee8"),
        ({"WEB-INF/lib/logging.jar": LOGGING, **descriptor(NEW)}, "ee10"),
        ({"WEB-INF/lib/logging.jar": LOGGING, **descriptor(OLD)}, "ee8"),
        (descriptor(OLD), "ee8"),
        (
            {
                "error.jsp": 'getAttribute("javax.servlet.jsp.jspException")',
                "WEB-INF/lib/spring.jar": jar({INITIALIZER.replace("javax", "jakarta"): ""}),
            },
            "ee10",
        ),
        (
            {
                "WEB-INF/lib/own.jar": jar({"A.class": "javax/servlet/annotation/WebServlet;"}),
                "WEB-INF/lib/logback.jar": jar({INITIALIZER.replace("javax", "jakarta"): ""}),
            },
            "ee8",
        ),
        ({"index.html": ""}, "ee10"),
        (descriptor(f'{NEW}" version="6.1'), "ee11"),
        (
            {
                **BOTH,
                "WEB-INF/lib/f.jar": FRAMEWORK,
                **descriptor(OLD, "<servlet-class> f.Front </servlet-class>"),
            },
            "ee10",
        ),
    ],
)
def test_the_servlet_api_is_told_from_the_most_telling_sign(tmp_path, members, environment):
    war(tmp_path / "a.war", members)
    assert (release(tmp_path) / "environments").read_text() == environment


def test_an_api_that_cannot_be_told_is_asked_for(tmp_path):
    war(tmp_path / "a.war", {**BOTH, **descriptor(OLD, "<!-- <filter-class>A</filter-class> -->")})
    with pytest.raises(SetupError, match=r"a\.war uses both .* a\.properties"):
        release(tmp_path)
    shutil.rmtree(tmp_path / ".out")
    (tmp_path / "A.Properties").write_bytes(b'\xef\xbb\xbfEnvironment = "EE8"\r\n')
    assert (release(tmp_path) / "environments").read_text() == "ee8"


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


def test_a_broken_context_xml_is_named(tmp_path):
    war(tmp_path / "a.war", {**APP, "META-INF/context.xml": '<Context a="b&c"/>'})
    with pytest.raises(SetupError, match=r"context\.xml of a\.war is not well-formed"):
        release(tmp_path)


def test_a_pool_takes_the_application_of_its_name_and_the_main_one_the_rest(tmp_path):
    main, blog = (
        Pool(name, "", path, 0, "", "", Login("", ""))
        for name, path in (("jetty", ""), ("blog", "/news"))
    )

    def paths(pool):
        return {a.name: a.path for a in webapps.share(webapps.find(tmp_path), pool, [blog, main])}

    for name in ("ROOT", "admin", "Blog"):
        war(tmp_path / f"{name}.war")
    assert (paths(main), paths(blog)) == ({"ROOT": "", "admin": "/admin"}, {"Blog": "/news"})
    war(tmp_path / "news.war")
    with pytest.raises(SetupError, match=r"news\.war and the route of the pool blog overlap"):
        paths(main)


@pytest.mark.parametrize(
    ("started", "same_settings", "same_init", "in_use", "expected"),
    [
        pytest.param(True, True, True, True, False, id="scale"),
        pytest.param(True, True, True, False, False, id="up after stop"),
        pytest.param(True, True, False, True, False, id="new image"),
        pytest.param(True, True, False, False, True, id="up after down"),
        pytest.param(False, True, True, False, True, id="never started"),
        pytest.param(True, False, True, False, True, id="another folder"),
        pytest.param(True, False, False, True, False, id="another folder, after a rollback"),
    ],
)
def test_when_a_snapshot_is_taken(started, same_settings, same_init, in_use, expected):
    assert needs_snapshot(started, same_settings, same_init, in_use) is expected
