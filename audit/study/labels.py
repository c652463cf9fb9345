"""Which column of a labels file is about which secret."""

from collections.abc import Sequence

from audit.data.readings import Truth
from audit.errors import AuditError
from audit.options import DataOptions
from audit.simulator.secrets import SECRETS


def _secret_of(column: str) -> str:
    """A column such as `has_pool_pump` is about a secret that attacks can plant for themselves."""
    words = column.lower().replace("_", "-").replace(" ", "-").removeprefix("has-")
    return next((name for name in SECRETS if words == name or words.startswith(f"{name}-")), column)


def label_columns(options: DataOptions, yes_no: Sequence[str], group_columns: Sequence[str]) -> dict[str, str]:
    """The column of each secret."""
    if len(options.label_columns) == len(options.secrets) > 0:
        return dict(zip(options.secrets, options.label_columns, strict=True))
    candidates = [column for column in yes_no if column not in group_columns]
    columns = list(options.label_columns)
    for secret in options.secrets:
        fitting = [secret] if secret in candidates else [each for each in candidates if _secret_of(each) == secret]
        if len(fitting) == 1:
            columns += fitting
        elif candidates or not group_columns:
            raise AuditError(f"Name the column for {secret!r} with --label-column: {', '.join(candidates)}.")
    if not columns and len(candidates) > 1:
        raise AuditError(f"--labels has several yes/no columns. Choose with --label-column: {', '.join(candidates)}.")
    if not candidates and not columns and not group_columns:
        raise AuditError("--labels has no column of yes/no answers.")
    columns = list(dict.fromkeys(columns)) or candidates
    secrets = [_secret_of(column) for column in columns]
    return {
        secret if secrets.count(secret) == 1 else column: column
        for secret, column in zip(secrets, columns, strict=True)
    }


def check_classes(column: str, truth: Truth, enough_for_runs: bool) -> None:
    yes, no = (truth.labels == 1).sum(), (truth.labels == 0).sum()
    if not yes + no:
        raise AuditError(f"The labels in {column!r} match no home in the readings. Do the ids agree?")
    if not (yes and no) and not enough_for_runs:
        raise AuditError(f"The labels in {column!r} are of one class only: {yes} homes yes and {no} no.")
