"""The key to a release: which pseudonym is which home."""

import logging
from typing import Any

from audit.data.readings import Ids, Ints
from audit.errors import AuditError
from audit.readers.refusals import naming
from audit.readers.truth.rows import matched, name_of, read_rows
from audit.readers.vocabulary import plain

log = logging.getLogger("audit")


def read_key(source: Any, home_ids: Ids, row_ids: Ids) -> tuple[Ints, Ints]:
    """Pairs of a home and its released row. A home may have several rows, and a sum has several homes."""
    with naming(name_of(source, "--key")):
        header, cells, id_column = read_rows(source, "--key")
        named = [at for at, name in enumerate(header) if at != id_column and plain(name) == "pseudonym"]
        if len(named) != 1:
            raise AuditError("A key needs the columns household_id and pseudonym.")
        homes, rows = matched(cells[:, id_column].tolist(), home_ids), matched(cells[:, named[0]].tolist(), row_ids)
        for places, column, where in ((homes, "household_id", "--data"), (rows, "pseudonym", "--release")):
            if not (places >= 0).any():
                raise AuditError(f"No {column} of the key is among the ids in {where}.")
        if not (is_pair := (homes >= 0) & (rows >= 0)).any():
            raise AuditError("No line of the key names both a home of --data and a row of --release.")
    if lost := int(((rows < 0) & (cells[:, named[0]] != "")).sum()):
        log.warning("Lines of --key whose pseudonym is not in the release, left out: %s of %s.", lost, len(rows))
    return homes[is_pair], rows[is_pair]
