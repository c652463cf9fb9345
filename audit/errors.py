"""The errors that a user can act on."""


class AuditError(ValueError):
    """Bad input or usage. The command line prints the message and exits with status 2."""


class NotApplicable(AuditError):
    """An attack has no meaning for this release. It is listed as skipped, with this message as the reason."""
