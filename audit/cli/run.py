import logging
from pathlib import Path

from audit.options import RunOptions as Options


def main(options: Options) -> int:
    from audit.harness.run import run
    from audit.results.gate import GateFailed
    from audit.results.results import output_paths
    from audit.suites import filled_in

    log, given = logging.getLogger("audit"), options.given_params()
    out = filled_in(given)[0].get("out") or "audit-out"
    try:
        results, failure = run(**given | {"out": out}), None
    except GateFailed as error:
        results, failure = error.results, error
    results.show()
    log.info("Wrote %s and %s.", *output_paths(Path(out)))
    if failure:
        log.error("The gate failed. %s", failure)
    return 1 if failure else 0
