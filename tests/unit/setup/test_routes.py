import pytest

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.setup import routes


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
