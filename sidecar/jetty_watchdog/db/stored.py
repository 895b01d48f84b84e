from jetty_watchdog.evidence.decoding import decode
from jetty_watchdog.evidence.overrun import Overrun


def overrun_of(json: str | None) -> Overrun | None:
    """From the column `overrun`, in which a worker may have stored anything."""
    try:
        overrun: Overrun = decode((json or "").encode(), Overrun)
    except ValueError:
        return None
    return overrun
