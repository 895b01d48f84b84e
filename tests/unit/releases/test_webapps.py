import os

import pytest

from harness.applications import war
from jetty_watchdog.common.config import Login, Pool
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import webapps
from jetty_watchdog.releases.webapps import Application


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
    assert webapps.find(tmp_path) == [Application("ROOT", tmp_path, "", tmp_path)]


def test_two_wars_for_one_path_are_refused(tmp_path):
    war(tmp_path / "ROOT.war")
    war(tmp_path / "root.war")
    with pytest.raises(SetupError, match=r"ROOT\.war and root\.war"):
        webapps.find(tmp_path)


def test_the_fingerprint_follows_the_applications_and_nothing_else(tmp_path):
    path = war(tmp_path / "a.war")
    first = webapps.fingerprint(webapps.find(tmp_path))
    (tmp_path / "notes.txt").touch()
    assert webapps.fingerprint(webapps.find(tmp_path)) == first
    os.utime(path, (1, 1))
    assert webapps.fingerprint(webapps.find(tmp_path)) != first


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
