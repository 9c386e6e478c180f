"""A Jupyter server extension that lets the explorer's Upload take a phone's photograph.

A file goes to the kernel as one websocket message, and the server drops any over 10 MiB.
"""

from typing import Any

LARGEST_MESSAGE = 2**28  # bytes
SETTING = "websocket_max_message_size"


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.settings.setdefault(SETTING, LARGEST_MESSAGE)  # the user's own value stands
