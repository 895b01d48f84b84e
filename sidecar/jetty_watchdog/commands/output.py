"""What commands print. All of it may hold text from a request or an application."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import IntEnum

import msgspec

from jetty_watchdog.common.log import printable


class Exit(IntEnum):
    WELL = 0
    NOT_WELL = 1
    UNKNOWN = 3


def say(*lines: str) -> None:
    for line in lines or [""]:
        print(printable(line.expandtabs(4)), flush=True)


def say_json(data: object) -> None:
    plain = msgspec.to_builtins(data, builtin_types=[datetime])
    print(json.dumps(plain, indent=2, default=datetime.isoformat))


def say_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate  # The sidecar itself has no use for it.

    cells = [["-" if cell is None else printable(str(cell)) for cell in row] for row in rows]
    print(tabulate(cells, headers, "plain", disable_numparse=True))
