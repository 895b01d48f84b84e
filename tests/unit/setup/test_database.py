import pytest

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.setup import database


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


def test_the_system_s_ca_store_is_used_only_with_a_check_of_the_host_name():
    url = "postgres://ada@pg/db?sslrootcert=system"
    assert "sslmode=verify-full" in database.for_libpq(database.address(url, ""))
    assert "sslmode=verify-full" in database.for_jdbc(database.address(url, ""))
    with pytest.raises(SetupError, match="Set sslmode=verify-full"):
        database.address(f"{url}&sslmode=require", "")
