"""Which column of a labels file is about which secret."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from audit.data.readings import Truth
from audit.errors import AuditError
from audit.options import DataOptions
from audit.simulator.secrets import SECRETS

if TYPE_CHECKING:
    from audit.readers import Labels


def _secret_of(column: str) -> str:
    """A column such as `has_pool_pump` is about a secret that attacks can plant for themselves."""
    if "=" in column:
        return column
    words = column.lower().replace("_", "-").replace(" ", "-").removeprefix("has-")
    return next((name for name in SECRETS if words == name or words.startswith(f"{name}-")), column)


def secret_columns(options: DataOptions, table: "Labels", group_columns: Sequence[str]) -> dict[str, str]:
    """The column of each secret. A column of several classes gives a secret for each, as in `heating=gas`."""
    candidates = [column for column in table.yes_no_columns if column not in group_columns]
    of_classes = [column for column in table.columns if column not in group_columns and table.classes(column)]
    if not candidates and not group_columns:
        candidates = of_classes
    named = [secret for secret in options.secrets if secret.partition("=")[0] in of_classes]
    found = {}
    for secret, column in label_columns(options, [*dict.fromkeys([*candidates, *named])], group_columns).items():
        classes = table.classes(column)
        for name in classes[:1] if len(classes) == 2 else classes:  # of two, each is the other's rest
            found[f"{column}={name}"] = f"{column}={name}"
        found |= {} if classes else {secret: column}
    return found


def label_columns(options: DataOptions, candidates: Sequence[str], group_columns: Sequence[str]) -> dict[str, str]:
    """The column that the options choose for each secret, among these candidates."""
    if len(options.label_columns) == len(options.secrets) > 0:
        return dict(zip(options.secrets, options.label_columns, strict=True))
    columns = list(options.label_columns)
    for secret in options.secrets:
        fitting = [secret] if secret in candidates else [each for each in candidates if _secret_of(each) == secret]
        if len(fitting) == 1:
            columns += fitting
        elif candidates or not group_columns:
            raise AuditError(f"Name the column for {secret!r} with --label-column: {', '.join(candidates)}.")
    if not columns and len(candidates) > 1:
        raise AuditError(
            f"--labels has several columns of answers. Choose with --label-column: {', '.join(candidates)}."
        )
    if not candidates and not columns and not group_columns:
        raise AuditError("--labels has no column of yes/no answers or of a few classes.")
    columns = list(dict.fromkeys(columns)) or list(candidates)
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
