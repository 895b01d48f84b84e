"""No symbolic link takes a release out of WEBAPPS."""

import os
import re
import shutil
import stat
import zipfile

import pytest

from harness.applications import release, war
from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.releases import staging, unpacking, webapps


@pytest.fixture
def folder(tmp_path):
    """WEBAPPS, with an application, a WAR and an overlay. Its neighbour has what is not public."""
    for name in ("webapps/site/WEB-INF", "webapps/shop.overlay", "webapps-private/WEB-INF"):
        (tmp_path / name).mkdir(parents=True)
    war(tmp_path / "webapps/shop.war")
    war(tmp_path / "webapps-private/other.war")
    (tmp_path / "webapps-private/secret").write_text("environment=hush")
    return tmp_path / "webapps"


def link(folder, links):
    for name, target in links.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(target.replace("PRIVATE", f"{folder}-private"))


BAD_LINKS = {
    "file": ({"site/a": "PRIVATE/secret"}, "out of"),
    "relative": ({"site/a": "../../webapps-private/secret"}, "out of"),
    "folder": ({"site/WEB-INF/lib": "PRIVATE"}, "out of"),
    "in an overlay": ({"shop.overlay/a": "PRIVATE/secret"}, "out of"),
    "war": ({"other.war": "PRIVATE/other.war"}, "out of"),
    "application": ({"other": "PRIVATE"}, "out of"),
    "overlay": ({"site.overlay": "PRIVATE"}, "out of"),
    "properties": ({"shop.properties": "PRIVATE/secret"}, "out of"),
    "the folder's own WEB-INF": ({"WEB-INF": "PRIVATE/WEB-INF"}, "out of"),
    "chain": ({"site/a": "../.b", ".b": ".c/secret", ".c": "PRIVATE"}, "out of"),
    "dangling": ({"site/a": "gone"}, "to nothing"),
    "dangling application": ({"other": "PRIVATE/gone"}, "to nothing"),
    "dangling WEB-INF": ({"other/WEB-INF": "gone"}, "to nothing"),
    "through a file": ({"site/a": "../shop.war/a"}, "to nothing"),
    "loop": ({"site/a": "b", "site/b": "a"}, "in a circle"),
    "to its own folder": ({"site/a": "."}, "in a circle"),
    "to WEBAPPS": ({"site/a": ".."}, "in a circle"),
}


@pytest.mark.parametrize("read", [release, lambda f: webapps.fingerprint(webapps.find(f))])
@pytest.mark.parametrize(("links", "where"), BAD_LINKS.values(), ids=BAD_LINKS)
def test_a_bad_link_is_refused_by_name_before_anything_is_copied(folder, links, where, read):
    link(folder, links)
    with pytest.raises(SetupError, match=f"link {re.escape(next(iter(links)))} .* leads {where}"):
        read(folder)
    assert not (folder / ".out").exists()


def test_links_within_the_folder_are_released_as_copies(folder):
    (folder / ".store/assets").mkdir(parents=True)
    (folder / ".store/assets/logo").write_text("logo")
    (folder / ".store/chosen").write_text("environment=ee11")
    war(folder / ".store/blog-2.war")
    links = {"site/a": "b/logo", "site/b": "../.store/assets", "site/c": "b", "copy": "site"}
    link(folder, links | {"blog.war": ".store/blog-2.war", "blog.properties": ".store/chosen"})
    link(folder, {"blog.overlay": str(folder / ".store/assets")})
    before = webapps.fingerprint(webapps.find(folder))

    out = release(folder) / "webapps"
    for name in ("site/a", "site/b/logo", "site/c/logo", "copy/a", "blog/logo"):
        assert (out / name).read_text() == "logo"
    assert "environment=ee11" in (out / "blog.properties").read_text()
    assert not [path for path in out.rglob("*") if path.is_symlink()]
    (folder / ".store/assets/logo").write_text("new logo")
    assert webapps.fingerprint(webapps.find(folder)) != before


def test_webapps_itself_may_be_a_link(folder):
    (alias := folder.with_name("alias")).symlink_to(folder)
    assert (release(alias) / "webapps/shop/WEB-INF/web.xml").read_text() == "<web-app/>"


def test_a_link_in_a_war_stays_a_text(folder):
    member = zipfile.ZipInfo("a")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    with zipfile.ZipFile(folder / "shop.war", "a") as archive:
        archive.writestr(member, f"{folder}-private/secret")
    assert (release(folder) / "webapps/shop/a").read_text() == f"{folder}-private/secret"


def test_a_pipe_is_refused_and_not_waited_for(folder):
    os.mkfifo(folder / "other.war")
    with pytest.raises(SetupError, match=r"other\.war in WEBAPPS is neither a file nor a folder"):
        webapps.fingerprint(webapps.find(folder))


def test_bake_refuses_too(folder, tmp_path, monkeypatch):
    link(folder, {"site/a": "PRIVATE/secret"})
    monkeypatch.setattr(staging, "FOLDER", folder)
    with pytest.raises(SetupError, match="link site/a "):
        staging.bake(tmp_path / "release")
    assert not (tmp_path / "release").exists()


@pytest.mark.parametrize("swapped", ["site/docs/secret", "site/docs"])
def test_a_link_that_appears_just_before_a_file_is_read_is_not_followed(
    folder, tmp_path, monkeypatch, swapped
):
    (folder / "site/docs").mkdir()
    (folder / "site/docs/secret").write_text("public")
    [site] = (each for each in webapps.find(folder) if each.name == "site")
    copyfile = shutil.copyfile

    def swap_and_copy(*arguments, **options):
        (folder / swapped).rename(folder / ".moved")
        link(folder, {swapped: swapped.replace("site/docs", "PRIVATE")})
        return copyfile(*arguments, **options)

    monkeypatch.setattr(shutil, "copyfile", swap_and_copy)
    unpacking.unpack(site, tmp_path / "out")
    assert (folder / swapped).is_symlink()
    assert (tmp_path / "out/docs/secret").read_text() == "public"


@pytest.mark.parametrize(
    ("name", "target"), [("shop.war", "other.war"), ("shop.properties", "secret")]
)
def test_a_link_that_appears_after_the_check_is_refused(folder, monkeypatch, name, target):
    (folder / "shop.properties").touch()
    unpack = unpacking.unpack

    def swap_and_unpack(*arguments):
        (folder / name).unlink()
        link(folder, {name: f"PRIVATE/{target}"})
        unpack(*arguments)

    monkeypatch.setattr(unpacking, "unpack", swap_and_unpack)
    with pytest.raises(SetupError, match=f"link {name} "):
        release(folder)
