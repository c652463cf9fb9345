import math

from audit.models.options import TrainOptions as Options


def main(options: Options) -> int:
    from audit.models.training import train
    from audit.scoring.detect import FALSE_ALARMS

    model = train(**options.given_params())
    print(f"Wrote {options.out}: {model.attack} for {model.secret!r}, on readings every {model.interval_minutes} min.")
    if model.confidential:
        print("CONFIDENTIAL: it can betray the real homes that it was trained on. Only its owner can read the file.")
    elif model.guarantee:
        epsilon, delta = model.guarantee["epsilon"], model.guarantee["delta"]
        print(f"It can be published, with epsilon {epsilon:g} and delta {delta:g} for adding or removing a home.")
        found = FALSE_ALARMS * math.exp(epsilon) + delta
        if found < 1:
            print(f"At {FALSE_ALARMS:.0%} false alarms, an attacker finds at most {found:.1%} of the training homes.")
        else:
            print("That sets no limit on the share of training homes that an attacker finds. Test it with audit run.")
    return 0
