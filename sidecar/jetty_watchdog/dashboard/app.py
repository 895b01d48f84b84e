import logging
import math
import re
from collections.abc import Collection
from datetime import UTC, datetime

import flask
import waitress
from flask.typing import ResponseReturnValue

from jetty_watchdog.common import config, formatting, hints, settings
from jetty_watchdog.common.errors import UnreachableError
from jetty_watchdog.dashboard import metrics
from jetty_watchdog.db import queries
from jetty_watchdog.reporting.status import Status

PORT = 8081
OWN_HOSTS = ("localhost", "127.0.0.1", "[::1]", "dashboard")
QUIET_AFTER = 15  # Three times the longest time between two passes.
SHORTEST_TIMELINE = 600
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "connect-src 'self'; img-src 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create(hosts: Collection[str]) -> flask.Flask:
    app = flask.Flask(__name__)
    app.jinja_env.globals |= {"hints": hints, "formatting": formatting}

    def dsn() -> str:
        return (config.SECRETS / "database").read_text()

    @app.before_request
    def refuse_foreign_hosts() -> ResponseReturnValue | None:
        """Any web page can point a name of its own at 127.0.0.1, and then read what is there."""
        if re.sub(r":\d+$", "", flask.request.headers.get("Host", "")).lower() in hosts:
            return None
        refusal = "Open the dashboard as localhost, or add this host name to DASHBOARD_HOSTS.\n"
        return refusal, 403, {"Content-Type": "text/plain"}

    @app.after_request
    def add_headers(response: flask.Response) -> flask.Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(UnreachableError)
    def without_database(error: UnreachableError) -> ResponseReturnValue:
        notice = "The database does not answer, so nothing can be shown. The site may well be up."
        return flask.render_template("notice.html", notice=notice, live=True), 503

    @app.get("/")
    def overview() -> str:
        with queries.read(dsn()) as records:
            status, age = records.status(Status) or (None, math.inf)
            latest = records.latest(60)
            causes, slow_places = records.causes(10), records.slow_places(5)
        now = datetime.now(UTC)
        for incident in latest:
            incident["age"] = max(0, (now - incident["occurred_at"]).total_seconds())
        return flask.render_template(
            "overview.html",
            status=status,
            age=age,
            quiet=age > QUIET_AFTER,
            latest=latest,
            reach=max([SHORTEST_TIMELINE, *(incident["age"] for incident in latest)]),
            causes=causes,
            slow_places=slow_places,
            live=True,
        )

    @app.get("/incidents/<int:number>")
    def incident(number: int) -> ResponseReturnValue:
        with queries.read(dsn()) as records:
            found = records.incident(number)
        if not found:
            return flask.render_template("notice.html", notice="There is no such incident."), 404
        return flask.render_template("incident.html", incident=found)

    @app.get("/metrics")
    def scrape() -> ResponseReturnValue:
        return metrics.exposition(dsn()), {"Content-Type": metrics.CONTENT_TYPE}

    return app


def serve() -> None:
    more = settings.items(settings.text("DASHBOARD_HOSTS").lower(), r",;\s")
    hosts = {*OWN_HOSTS, *(re.sub(r"^\w+://|(:\d+)?/?$", "", host) for host in more)}
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    waitress.serve(create(hosts), port=PORT, max_request_body_size=1024, ident="")
