import inspect
import pydoc

import numpy as np
import pytest

import audit
from audit import signatures
from audit.models.options import TrainOptions
from audit.options import RunOptions
from audit.publishing.options import ProtectOptions


class Cap(audit.Defense):
    reach = "reading"

    def apply(self, readings, noise, groups=None):
        return readings.with_kwh(np.minimum(readings.kwh, 0.2))


@pytest.mark.parametrize(
    ("name", "options"), [("run", RunOptions), ("protect", ProtectOptions), ("train", TrainOptions)]
)
def test_help_and_completion_show_every_option(name, options):
    function = getattr(audit, name)
    assert name in dir(audit)
    assert options.params.keys() <= inspect.signature(function).parameters.keys()
    assert all(each.help in pydoc.render_doc(function) for each in options.params.values())


def test_the_stub_is_up_to_date():
    assert signatures.STUB.read_text() == signatures.stub(), "Run: python -m audit.signatures"


def test_a_type_checker_knows_the_options(monkeypatch, tmp_path):
    mypy = pytest.importorskip("mypy.api")
    (tmp_path / "audit.pyi").write_text(signatures.STUB.read_text())
    monkeypatch.chdir(tmp_path)
    calls = [
        'run(attacks=["cnn"], from_date="2024-01-01")',
        'run(folds="five")',
        'protect("a", defense="b", out="c", x=1)',
    ]
    (tmp_path / "notebook.py").write_text("import audit\n" + "".join(f"audit.{call}\n" for call in calls))
    report = mypy.run(["notebook.py", "--no-site-packages", "--ignore-missing-imports"])[0]
    assert {line.split(":")[1] for line in report.splitlines() if line.startswith("notebook.py")} == {"3", "4"}


def test_a_misspelt_keyword_is_answered_with_the_python_name():
    with pytest.raises(audit.AuditError, match="Did you mean from_date"):
        audit.run(from_="2024-01-01")


def test_defenses_from_a_notebook_can_be_chained():
    chains = [Cap() + "coarsen", "noise" + Cap() + Cap]
    results = audit.run(attacks=["mean-load"], defenses=chains, households=20, days=2)
    assert list(results.verdicts) == ["none", "Cap+coarsen:minutes=60", "noise:kw=0.5+Cap+Cap"]
