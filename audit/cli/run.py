import logging

from audit.options import RunOptions as Options


def main(options: Options) -> int:
    from pathlib import Path

    from audit.gate import GateFailed, require_holds
    from audit.harness.run import run
    from audit.results import output_paths
    from audit.suites import with_suite

    log = logging.getLogger("audit")
    asked = Options(**{"out": "audit-out"} | with_suite(options.given_params())[0])
    results = run(**options.given_params() | {"out": asked.out, "require_holds": False})
    results.show()
    if asked.out:
        log.info("Wrote %s and %s.", *output_paths(Path(asked.out)))
    if asked.require_holds:
        try:
            require_holds(results, asked)
        except GateFailed as failure:
            log.error("The gate failed. %s", failure)
            return 1
    return 0
