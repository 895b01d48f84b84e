import time


def wait_for(condition, timeout=60):
    """Returns the condition's first true value."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {timeout}s"
        time.sleep(0.1)
    return value
