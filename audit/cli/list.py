from audit.parameters import REQUIRED, Param, Parametrised, spell


class Options(Parametrised):
    pass


def _default(declared: Param) -> str:
    if declared.default in (REQUIRED, None):
        return declared.key + (" (required)" if declared.default is REQUIRED else "")
    paper = "" if declared.paper is None else f" (paper: {spell(declared.paper)})"
    return f"{declared.key}={spell(declared.default)}{paper}"


def main(options: Options) -> int:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from audit import suites
    from audit.plugins import registry

    console = Console()
    for kind in ("attack", "defense"):
        table = Table(f"{kind.title()}s", "", box=None, pad_edge=False)
        for name in registry.names(kind):
            cls = registry.find(kind, name)
            questions = f" ({', '.join(cls.questions)})" if kind == "attack" else ""
            table.add_row(Text(name, "bold"), Text(cls.summary() + questions))
            for declared in cls.params.values():
                choices = f" One of {', '.join(map(str, declared.choices))}." if declared.choices else ""
                table.add_row(Text(f"  {_default(declared)}"), Text(declared.help + choices, "dim"))
        console.print(table, "")
    table = Table("Suites", "", box=None, pad_edge=False)
    for name, description in suites.names().items():
        table.add_row(Text(name, "bold"), Text(description))
    console.print(table, "")
    console.print(Text(f"The default panel: {' '.join(registry.panel())}"))
    return 0
