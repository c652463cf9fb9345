from audit.parameters import REQUIRED, Parametrised, param


class Options(Parametrised):
    results: str = param(REQUIRED, "A results.json, or its folder.", positional=True)
    out: str | None = param(None, "Folder or .html file for the page. Without it, beside the record.")
    tables: bool = param(False, "Also write results.csv, results.tex, differences.csv, and the charts as PDF and SVG.")


def main(options: Options) -> int:
    from audit.results.results import report

    paths = report(**options.get_params())
    charts = [path for path in paths if path.suffix in (".pdf", ".svg")]
    written = [str(path) for path in paths if path not in charts]
    if charts:
        written.append(f"{len(charts)} files in {charts[0].parent}")
    print("Wrote", ", ".join(written))
    return 0
