import pytest

from jetty_watchdog.releases.staging import needs_release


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
def test_when_a_release_is_taken(started, same_settings, same_init, in_use, expected):
    assert needs_release(started, same_settings, same_init, in_use) is expected
