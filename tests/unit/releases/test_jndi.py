import pytest

from harness.applications import APP, release, war
from jetty_watchdog.common.errors import SetupError


def test_a_broken_context_xml_is_named(tmp_path):
    war(tmp_path / "a.war", {**APP, "META-INF/context.xml": '<Context a="b&c"/>'})
    with pytest.raises(SetupError, match=r"context\.xml of a\.war is not well-formed"):
        release(tmp_path)
