"""Java stacks as a worker reports them, and whose code each frame is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from jetty_watchdog.evidence.decoding import Text

Stack = Annotated[tuple[Text, ...], Meta(max_length=256)]  # Innermost frame first.

PLATFORM = (
    *("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun."),
    *("org.eclipse.jetty.", "org.apache.jasper.", "jettywatchdog.ajp.", "jettywatchdog.worker."),
)
DATABASE_CLIENTS = (
    *("com.ibm.db2.", "com.mchange.", "com.microsoft.sqlserver.", "com.mongodb.", "com.mysql."),
    *("com.zaxxer.", "net.sourceforge.jtds.", "oracle.", "org.apache.commons.dbcp", "org.h2."),
    *("org.apache.tomcat.dbcp.", "org.apache.tomcat.jdbc.", "org.mariadb.", "org.postgresql."),
    "redis.clients.",
)
LIBRARIES = (
    *DATABASE_CLIENTS,
    *("ch.qos.", "com.fasterxml.", "com.google.", "com.opensymphony.", "freemarker.", "groovy."),
    *("io.netty.", "kotlin.", "okhttp3.", "okio.", "org.apache.", "org.codehaus.", "org.eclipse."),
    *("org.glassfish.", "org.hibernate.", "org.jboss.", "org.slf4j.", "org.springframework."),
    *("org.thymeleaf.", "reactor.", "scala."),
)
COMPILED_JSP = "org.apache.jsp."


@dataclass(frozen=True)
class Sample:
    state: Text  # Java's Thread.State.
    stack: Stack
    on_cpu: bool  # By Linux's account.


def culprit(stack: Sequence[str], packages: Sequence[str]) -> str | None:
    """The innermost frame of the application's own packages, or else of what is most likely its."""
    frames = [frame for frame in stack if not frame.startswith(PLATFORM)]
    own = [frame for frame in frames if frame.startswith((*packages, COMPILED_JSP))]
    likely = [frame for frame in frames if not frame.startswith(LIBRARIES)]
    return next(iter(own or likely or frames), None)


def place(stack: Sequence[str], packages: Sequence[str]) -> str:
    return culprit(stack, packages) or next(iter(stack), "an unknown place")


def method(frame: str) -> str:
    return frame.partition("(")[0]


def shared_part(stacks: Sequence[Stack]) -> Stack:
    """The outer frames of the last stack, as far in as all stacks are in the same methods."""
    depth = 0
    for frames in zip(*map(reversed, stacks), strict=False):
        if len(set(map(method, frames))) > 1:
            break
        depth += 1
    return stacks[-1][len(stacks[-1]) - depth :]
