"""The one exception that memsync raises on purpose."""

from __future__ import annotations

TYPE_CHECKING = False  # as in `typing`, which the command imports later, when it costs less
if TYPE_CHECKING:
    from memsync.error_codes import ErrorCode


class MemsyncError(Exception):
    """A refusal or failure that a person can act on.

    `code` is a stable name for programs, `message` the cause and `hint` what to do next.
    """

    def __init__(self, code: ErrorCode, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code: ErrorCode = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message
