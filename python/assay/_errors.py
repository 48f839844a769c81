class AssayError(Exception):
    """The base of assay's exceptions. Its message is the one that the command prints."""


class UsageError(AssayError, ValueError):
    """A wrong command, option or operand."""


class NotFoundError(AssayError, LookupError):
    """There is no such file or weight, or no model in that place."""


class UnreachableError(AssayError, OSError):
    """The source may exist, but reading it failed."""


class DamagedError(AssayError):
    """The source is there, and is not a readable checkpoint. `assay.check` reports this as a finding."""


class DamageWarning(UserWarning):
    """What was returned comes from a damaged model, and may be incomplete."""


def for_status(status: int, message: str) -> Exception:
    """By the numbers of assay_status."""
    kinds = {1: UsageError, 2: NotFoundError, 3: UnreachableError, 4: DamagedError, 5: MemoryError}
    exception: Exception = kinds.get(status, AssayError)(message)
    return exception
