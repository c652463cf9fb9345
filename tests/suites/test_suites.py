import json
from datetime import date
from pathlib import Path

import pytest

from audit.errors import AuditError
from audit.harness.planning import chosen_attacks
from audit.options import RunOptions
from audit.plugins.specs import attacks_from, defenses_from
from audit.study.loading import simulation
from audit.suites import beside_published, names, with_suite


@pytest.fixture
def suite(tmp_path):
    def load(text, **given):
        path = tmp_path / "checks" / "mine.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return with_suite({"suite": path, **given})

    return load


def test_a_run_without_a_suite_is_unchanged():
    assert with_suite({"seed": 1}) == ({"seed": 1}, None)


def test_typed_options_win_under_either_name(suite):
    options, facts = suite(
        '\ufeffdescription = "Mine"\r\nmax-risk = 0.2\nseed = 4\nfrom = 2024-03-01\n'
        'attack = "trees"\ndefense = ["noise"]',
        seed=0,
        attack=["morph"],
    )
    options = RunOptions(**options)
    assert (options.max_risk, options.seed, options.from_date) == (0.2, 0, date(2024, 3, 1))
    assert (options.attacks, options.defenses) == (("morph",), ("noise",))
    assert facts == {"name": "mine", "description": "Mine", "published": []}


def test_paths_are_relative_to_the_file(suite, tmp_path):
    options, _ = suite(
        'data = ["a.csv", "/b.csv"]\nout = "o"\nattack = ["mine.py:Mine:k=1", "cnn:from=m/a.model,epochs=3"]\n'
        'defense = "coarsen:minutes=30/60+blur.py:Blur"',
        labels="typed.csv",
    )
    folder = tmp_path / "checks"
    assert (options["data"], options["out"]) == ((f"{folder}/a.csv", "/b.csv"), f"{folder}/o")
    assert options["attacks"] == (f"{folder}/mine.py:Mine:k=1", f"cnn:from={folder}/m/a.model,epochs=3")
    assert options["defenses"] == (f"coarsen:minutes=30/60+{folder}/blur.py:Blur",)
    assert options["labels"] == "typed.csv"


def test_own_data_and_truth_displace_the_simulators_options(suite):
    options, _ = suite('days = 9\ninterval-minutes = 30\nsecret = "ev"\nfolds = 3', data="a.csv", labels="b.csv")
    assert options.keys() == {"suite", "data", "labels", "folds"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("format = 2\nnovelty = 1", "format is 2"),
        ("folds = ", "not TOML"),
        (b"\xff\xfe", "not TOML in UTF-8"),
        ("seed = " + "[" * 5000, "not TOML"),
        ("", "sets no option"),
        ("fold = 3", "--fold is not known"),
        ("folds = 1", "--folds must be at least 2"),
        ("data = [1]", "data must be text"),
        ('suite = "pool-paper"', "cannot name another"),
        ('attack = "cnn"\nattacks = "morph"', "set twice"),
        ("published = 3", "a table for each attack"),
        ("[published.threshold]\niou = 94.4", "share from 0 to 1"),
        ("[published.threshold]\nfolds = 3", "Options go above"),
        ("[published.nothing]\niou = 0.9", "no attack named"),
    ],
)
def test_a_bad_suite_gets_a_message_that_names_it(suite, text, words):
    with pytest.raises(AuditError, match=f"mine.toml.*{words}"):
        suite(text)


def test_an_unknown_suite_lists_the_known_ones(cli):
    status, _, error = cli("run", "--suite", "pool")
    assert (status, "pool-paper" in error) == (2, True)


@pytest.mark.parametrize("name", names())
def test_every_packaged_suite_loads(name):
    given, facts = with_suite({"suite": name})
    options = RunOptions(**given)
    assert chosen_attacks(options) and defenses_from(["none", *options.defenses])
    assert facts["description"] == names()[name] != ""


@pytest.mark.parametrize(
    ("name", "sizes"), [("pool-paper", (869, 64, 96, 396)), ("pumpnet-paper", (3984, 3984, 48, 365))]
)
def test_the_papers_suites_have_the_papers_sizes(name, sizes):
    fleet = simulation(RunOptions(**with_suite({"suite": name})[0]))
    assert (len(fleet.ids), fleet.owners["pool"].sum(), fleet.slots, fleet.days) == sizes


def test_a_published_figure_meets_its_own_block_on_undefended_data():
    rows = [
        {"attack": attack.spec, "question": "locate", "defense": defense, "metrics": {"miou": (attack.block, defense)}}
        for defense in ("coarsen:minutes=60", "none")
        for attack in attacks_from(["pumpnet:block=residual/residual-dense"])
    ]
    figures = beside_published(with_suite({"suite": "pumpnet-paper"})[1], rows)["published"]
    assert [(each["metric"], each["value"], each["ours"]) for each in figures if each["ours"]] == [
        ("miou", 0.9437, ("residual-dense", "none"))
    ]


def test_a_run_prints_and_records_both_figures(cli):
    Path("mine.toml").write_text('households = 20\ndays = 14\nattack = "threshold"\n[published.threshold]\niou = 0.123')
    status, printed, _ = cli("run", "--suite", "mine.toml", "--device", "cpu")
    record = json.loads(Path("audit-out/results.json").read_text())
    assert (status, record["data"]["households"]) == (0, 20)
    assert record["suite"]["published"][0]["ours"] == record["results"][0]["metrics"]["iou"]
    assert "0.123" in printed or "12.3" in printed
