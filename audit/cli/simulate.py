from audit.options import SimulateOptions as Options


def main(options: Options) -> int:
    from audit.study.simulate import simulate

    print("Wrote", ", ".join(map(str, simulate(**options.given_params()))))
    return 0
