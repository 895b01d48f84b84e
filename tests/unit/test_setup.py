from jetty_watchdog import secrets


def generate(volumes):
    for service in ("apache", "db", "jetty", "sidecar"):
        (volumes / service).mkdir(parents=True, exist_ok=True)
    secrets.generate(volumes)
    return {str(path.relative_to(volumes)): path.read_text() for path in volumes.glob("*/*")}


def test_secrets_are_kept_and_a_lost_copy_is_restored(tmp_path):
    first = generate(tmp_path)
    (tmp_path / "apache/ajp").unlink()
    assert generate(tmp_path) == first
    assert first["apache/ajp"] == first["jetty/ajp"] != first["jetty/db-worker"]


def test_no_two_stacks_share_a_secret(tmp_path):
    assert not set(generate(tmp_path / "a").values()) & set(generate(tmp_path / "b").values())
