"""The one exception that memsync raises on purpose."""


class MemsyncError(Exception):
    """A refusal or failure that a person can act on.

    `code` is a stable name for programs, `message` the cause and `hint` what to do next.
    """

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.message
