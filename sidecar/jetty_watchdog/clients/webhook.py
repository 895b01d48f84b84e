"""Posts alerts on a thread of its own, so that a dead receiver delays nothing."""

import html
import queue
from contextlib import suppress
from typing import NoReturn

import requests
import tenacity
from loguru import logger

from jetty_watchdog.common.log import Outage

MOST_UNSENT = 100


class Webhook:
    def __init__(self, url: str, project: str) -> None:
        self._url = url
        self._project = project
        self._unsent: queue.Queue[dict[str, str]] = queue.Queue(MOST_UNSENT)
        self._outage = Outage("The webhook", "alerts are lost")
        if url and not url.lower().startswith(("http://", "https://")):
            # Not fatal: the pool needs its sidecar more than its alerts.
            logger.error("WEBHOOK_URL must begin with https:// or http://. No alerts are sent.")
            self._url = ""

    def send(self, event: str, pool: str, sentence: str) -> None:
        # Slack takes <…> for a link or a mention, and others take @ for one.
        text = html.escape(f"[{self._project}] {sentence}", quote=False).replace("@", "@\u200b")
        message = {"text": text, "event": event, "project": self._project, "pool": pool}
        if self._url:
            with suppress(queue.Full):
                self._unsent.put_nowait(message)

    def follow(self) -> NoReturn:
        while True:
            try:
                self._post(self._unsent.get())
                self._outage.worked()
            except (requests.RequestException, ValueError) as error:
                # Its own message has the URL, which is a secret.
                answer = getattr(error, "response", None)
                said = type(error).__name__ if answer is None else f"status {answer.status_code}"
                self._outage.failed(OSError(said))

    @tenacity.retry(
        retry=tenacity.retry_if_exception_type(requests.RequestException),
        wait=tenacity.wait_exponential(),
        stop=tenacity.stop_after_attempt(5),
        reraise=True,
    )
    def _post(self, message: dict[str, str]) -> None:
        with requests.post(self._url, json=message, timeout=10, stream=True) as answer:
            answer.raise_for_status()
