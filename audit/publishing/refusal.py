"""The one way in which `protect` says no to a release that it could have made."""

from audit.errors import AuditError


class ReleaseRefused(AuditError):
    """The release is unsafe, so nothing was written. The command line exits with status 1."""
