from audit.models.options import PredictOptions as Options


def main(options: Options) -> int:
    from audit.models.prediction import predict

    summary = predict(**options.given_params())
    model, curve = summary["model"], summary["load_curve"]
    print(f"Scored {summary['scored']} homes, and flagged {summary['flagged']} for {model['secret']!r}.")
    if model["defense"] != "none" and not model["guarantee"]:
        print(f"The model expects readings as {model['defense']!r} releases them.")
    for reason, homes in summary["left_out"].items():
        print(f"Left out {homes} homes, named in left-out.csv: {reason}.")
    if curve:
        for when, words in (("before", "as metered"), ("after", "with the appliances moved off the peak")):
            ratio = curve["peak_to_average"][when]
            relative = "" if ratio is None else f", peak-to-average ratio {ratio:.2f}"
            print(f"Mean day {words}: peak {curve['peak_kw'][when]:.2f} kW a home{relative}.")
    print(f"Wrote {', '.join(summary['files'])} into {options.out}. They are confidential: only you can read them.")
    return 0
