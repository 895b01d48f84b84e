import pytest

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.setup import apache, volumes


def fill(folder, *pools):
    for reader in (*volumes.PARTS, "jetty", *pools):
        (folder / reader).mkdir(parents=True, exist_ok=True)
    volumes.write(volumes.files(volumes.plan(folder), folder))
    return {str(path.relative_to(folder)): path.read_text() for path in folder.glob("*/*")}


@pytest.mark.parametrize("typed", ["proxy", "0.0.0.0/0", "10.0.0.300", "fe80::1%a'b"])
def test_only_addresses_are_trusted(tmp_path, typed):
    fill(tmp_path)
    with pytest.raises(SetupError, match="In TRUSTED_PROXIES"):
        apache.configuration(volumes.plan(tmp_path).pools, {"jetty": ""}, f"10.0.0.1 {typed}")
