from audit.parameters import REQUIRED, Parametrised, param


class Options(Parametrised):
    old: str = param(REQUIRED, "The results.json to compare with, or its folder.", positional=True)
    new: str = param(REQUIRED, "The results.json to judge, or its folder.", positional=True)


def main(options: Options) -> int:
    from audit.results.results import compare

    comparison = compare(options.old, options.new)
    print(comparison)
    return 0 if comparison.passed else 1
