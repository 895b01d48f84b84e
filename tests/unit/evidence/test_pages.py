import pytest

from jetty_watchdog.evidence.pages import pattern_of


@pytest.mark.parametrize(
    ("path", "pattern"),
    [
        *(("/", "/"), ("/api/v2/list.jsp", "/api/v2/list.jsp"), ("/orders/17/pdf", "/orders/*")),
        *(("/reset/9f8a7b", "/reset/*"), ("/a/b/c/d/e/f", "/a/b/c/d/e/*")),
        *(("/report2024.pdf", "/report2024.pdf"), ("/shop24/cart/7", "/shop24/cart/*")),
        *(("/a,b=c", "/a,b=c"), ("/caf%C3%A9", "/café")),
    ],
)
def test_a_timed_page_is_a_pattern_without_ids(path, pattern):
    assert pattern_of(path) == pattern


@pytest.mark.parametrize("path", ["/a*", "/a%2A", "/a%2Fb", "/%zz", "/%ff", "/%00", "/a?", "/a…"])
def test_a_first_segment_that_no_rule_can_name_is_not_kept(path):
    assert pattern_of(path) == "/*"
