import pytest

from jetty_watchdog.errors import SetupError
from jetty_watchdog.setup import apache, database, routes, volumes
from jetty_watchdog.site import Site


def fill(folder, *pools):
    for reader in (*volumes.PARTS, "jetty", *pools):
        (folder / reader).mkdir(parents=True, exist_ok=True)
    volumes.write(volumes.files(volumes.plan(folder), folder))
    return {str(path.relative_to(folder)): path.read_text() for path in folder.glob("*/*")}


def test_secrets_and_ports_are_kept_when_a_pool_is_added(tmp_path):
    first = fill(tmp_path, "wiki")
    assert fill(tmp_path, "wiki") == first
    second = fill(tmp_path, "blog")
    changed = {name for name in first if first[name] != second[name]}
    assert changed == {"apache/pools.conf", "sidecar/site.json"}
    ports = {pool.name: pool.port for pool in Site.read(tmp_path / "sidecar").pools}
    assert ports == {"jetty": 8009, "wiki": 8010, "blog": 8011}


def test_no_two_stacks_share_a_secret_and_only_a_pool_has_its_session_key(tmp_path):
    a, b = fill(tmp_path / "a"), fill(tmp_path / "b")
    assert {name for name in a if a[name] == b[name]} == {"jetty/port", "jetty/db-url"}
    assert [name for name in a if a["jetty/sessions"] in a[name]] == ["jetty/sessions"]


@pytest.mark.parametrize(
    ("typed", "route"),
    [
        *(("", "/my-blog"), ("/news/", "/news"), (' "/a/b/*"\r', "/a/b")),
        *(
            ("Blog.Example.com", "blog.example.com"),
            ("https://example.com/Blog/", "example.com/Blog"),
        ),
    ],
)
def test_routes_as_people_type_them_come_before_the_main_one(typed, route):
    found = routes.of_pools(["jetty", "my-blog"], {"Route_My_Blog": typed})
    assert [(name, str(each)) for name, each in found.items()] == [
        ("my-blog", route),
        ("jetty", "/"),
    ]


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"ROUTE_A": "/b/x"}, r"pools a \(/b/x\) and b \(/b\) overlap"),
        ({"ROUTE_A": "x.org", "ROUTE_B": "X.org/"}, "overlap"),
        ({"ROUTE_C": "/c"}, "no such pool. Add c-secrets:/secrets/c"),
        *(
            ({"ROUTE_A": bad}, "is not a route")
            for bad in ('/a" x', "/a, /c", "/..", "blog", "x.org:80")
        ),
    ],
)
def test_a_bad_route_is_named(environment, message):
    with pytest.raises(SetupError, match=message):
        routes.of_pools(["a", "b", "jetty"], environment)


@pytest.mark.parametrize("typed", ["proxy", "0.0.0.0/0", "10.0.0.300", "fe80::1%a'b"])
def test_only_addresses_are_trusted(tmp_path, typed):
    fill(tmp_path)
    with pytest.raises(SetupError, match="In TRUSTED_PROXIES"):
        apache.configuration(volumes.plan(tmp_path).pools, {"jetty": ""}, f"10.0.0.1 {typed}")


@pytest.mark.parametrize(
    "url",
    [
        "postgres://ada:HUSH@pg:6432/my%20db?sslmode=require",
        "host=pg port=6432 dbname='my db' user=ada password=HUSH sslmode=require",
    ],
)
def test_workers_get_the_database_s_address_but_not_its_login(url):
    jdbc = database.for_jdbc(database.address(url, ""))
    assert jdbc == "jdbc:postgresql://pg:6432/my%20db?sslmode=require"


@pytest.mark.parametrize(
    "url", ["mysql://a:HUSH@b/c", "postgres://a:HUSH@x@b/c", "postgres://a:HUSH@b,c/d", "user=HUSH"]
)
def test_a_bad_database_url_is_refused_without_being_repeated(url):
    with pytest.raises(SetupError, match="DATABASE_URL is not understood") as refusal:
        database.address(url, "")
    assert "HUSH" not in str(refusal.value)
