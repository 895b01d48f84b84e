import pytest

from jetty_watchdog.common.errors import SetupError
from jetty_watchdog.setup.swarm import encryption

ENCRYPTED = {"encrypted": ""}


def applied(setting, **networks):
    services = {"init": {"environment": {"SWARM_ENCRYPTION": setting}}, "sidecar": {"networks": {}}}
    named = {key: {"name": f"shop_{key}", **each} for key, each in networks.items()}
    return encryption.apply({"name": "shop", "services": services, "networks": named})


def test_only_the_stack_s_own_overlays_are_encrypted_and_they_keep_their_options():
    model = applied(
        "",
        pool={"driver_opts": {"mtu": "1400"}},
        proxy={"external": True},
        lan={"driver": "macvlan"},
    )
    options = {key: each.get("driver_opts") for key, each in model["networks"].items()}
    assert options == {"pool": {"mtu": "1400", **ENCRYPTED}, "proxy": None, "lan": None}
    assert list(model["services"]["sidecar"]["networks"]) == ["pool"]


def test_a_mistyped_setting_does_not_switch_encryption_off():
    with pytest.raises(SetupError, match="SWARM_ENCRYPTION=of is not understood"):
        applied("of")


def test_off_is_refused_for_an_encrypted_network_unless_an_override_file_asks_for_that():
    existing = {"shop_pool": {"Options": ENCRYPTED}}
    encryption.check_existing(applied("off", pool={"driver_opts": ENCRYPTED}), existing)
    with pytest.raises(SetupError, match=r"shop_pool is encrypted.*docker stack rm shop"):
        encryption.check_existing(applied("off", pool={}), existing)
