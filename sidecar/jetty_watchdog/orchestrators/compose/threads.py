"""Where slow calls to Docker run, so that no pass waits for them."""

import threading
import time
from collections.abc import Callable

from jetty_watchdog.common.types import Wake

RETRY_AFTER = 2


class Threads:
    def __init__(self, wake: Wake) -> None:
        self.wake = wake

    def start(self, work: Callable[[], None]) -> None:
        def run() -> None:
            work()
            self.wake()

        threading.Thread(target=run, daemon=True).start()

    def back_off(self) -> None:
        """After a failure, which the next pass will try again."""
        time.sleep(RETRY_AFTER)
