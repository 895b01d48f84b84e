import pytest

from jetty_watchdog.evidence.pages import pattern_of


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        *(("/", "/"), ("/api/v2/list.jsp", "/api/v2/list.jsp"), ("/orders/17/pdf", "/orders/*")),
        *(("/reset/9f8a7b", "/reset/*"), ("/a,b=c", "/*"), ("/a/b/c/d/e/f", "/a/b/c/d/e/*")),
    ],
)
def test_a_timed_page_is_a_pattern_without_ids(path, pattern):
    assert pattern_of(path) == pattern
