import pytest
from sklearn.base import clone

from audit.errors import AuditError
from audit.plugins.specs import attacks_from, defenses_from


def specs(*texts):
    return [each.spec for each in defenses_from(texts)]


def test_defaults_are_spelt_out():
    assert specs("none", "coarsen", "noise", "coarsen:minutes=60") == ["none", "coarsen:minutes=60", "noise:kw=0.5"]


def test_sweeps_and_chains_multiply():
    assert specs("coarsen:minutes=30/60+noise:kw=1e+3/2") == [
        f"coarsen:minutes={minutes}+noise:kw={kw}" for minutes in (30, 60) for kw in (1000, 2)
    ]


@pytest.mark.parametrize("path", ["models/a.st", "/tmp/a+b/c,d.st", "C:\\my models\\a.st"])
def test_a_path_is_never_split(path):
    for text in (f"cnn:from={path},epochs=3", f'cnn:epochs=3,from="{path}"'):
        (attack,) = attacks_from([text])
        assert (attack.source, attack.epochs) == (path, 3)
        assert attacks_from([attack.spec])[0].get_params() == attack.get_params()


def test_paper_effort_fills_only_what_was_left_unset():
    (attack,) = attacks_from(["cnn:shift=yes"], "paper")
    assert attack.spec == "cnn:epochs=100,schedule=noam,scale=kw,shift=true"
    assert clone(attack).spec == attack.spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("corsen", "Did you mean coarsen"),
        ("coarsen:minute=5", "known ones: minutes"),
        ("coarsen:minutes=1.5", "whole number"),
        ("noise:kw=nan", "must be a number"),
        ("noise:kw=-1", "above 0"),
        ("noise:kw=1,kw=2", "twice"),
        ("noise:", "Cannot read"),
        ("coarsen+", "Cannot read"),
        ("", "Cannot read"),
        ("dp-sgd", "epsilon of dp-sgd is required"),
        ("dp-sgd:epsilon=1+noise", "cannot be part of a chain"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(AuditError, match=message):
        specs(text)
