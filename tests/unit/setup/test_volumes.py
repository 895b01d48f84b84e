from jetty_watchdog.common.config import Site
from jetty_watchdog.setup import volumes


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
