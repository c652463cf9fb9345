from audit.models.options import TrainOptions as Options


def main(options: Options) -> int:
    from audit.models.training import train

    model = train(**options.given_params())
    print(f"Wrote {options.out}: {model.attack} for {model.secret!r}, on readings every {model.interval_minutes} min.")
    if model.confidential:
        print("CONFIDENTIAL: it can betray the real homes that it was trained on. Only its owner can read the file.")
    elif model.guarantee:
        terms = ", ".join(f"{name} {value}" for name, value in model.guarantee.items())
        print(f"It can be published, with this guarantee for its training homes: {terms}.")
    return 0
