def findings(stack):
    return {each["finding"]: each["fix"] for each in stack.ask("doctor") if each["part"] == "host"}


def test_doctor_finds_nothing_to_remark_on_the_defaults(stack):
    [(finding, fix)] = findings(stack).items()
    assert finding.startswith(f"Docker {stack.docker.version()['Version']}") and fix is None


def test_doctor_names_limits_that_are_too_low_or_missing_and_an_unused_archive(new_stack):
    low = {"ulimits": {"nofile": 1024}, "pids_limit": 1500}
    stack = new_stack(
        override={"apache": low, "jetty": {"pids_limit": -1}},
        POOL_SIZE=1,
        JAVA_OPTIONS="-XX:-UseCompressedOops",
    )
    stack.up()
    found = findings(stack)
    assert "nofile: 4096" in found["Apache may open only 1024 descriptors"]
    assert "pids_limit" in found["Apache may have only 1500 threads, too few for a reload"]
    assert "pids_limit" in found["jetty has no cap on processes"]
    assert found["jetty starts more slowly, as Java ignores its class archive"] is None
