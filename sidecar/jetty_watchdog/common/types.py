from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Wake = Callable[[], None]  # Has the loop begin a pass.
