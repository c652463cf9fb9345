from audit.parameters import REQUIRED, Parametrised, param


class Options(Parametrised):
    results: str = param(REQUIRED, "A results.json, or its folder.", positional=True)
    out: str | None = param(None, "Folder or .html file for the page. Without it, beside the record.")
    tables: bool = param(False, "Also write results.csv, results.tex and differences.csv.")


def main(options: Options) -> int:
    from audit.results.results import report

    print("Wrote", ", ".join(map(str, report(**options.get_params()))))
    return 0
