from audit.options import RunOptions as Options


def main(options: Options) -> int:
    from audit.harness.run import run
    from reports.terminal import print_results

    results = run(**{"out": "audit-out"} | options.given_params())
    print_results(results.record)
    return 0
