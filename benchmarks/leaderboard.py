"""A run as a Markdown table of attacks by defenses: `python -m benchmarks.leaderboard [results.json]`.

Without a file, it runs the leaderboard suite first.
"""

import sys

import audit
from reports.labels import Labels
from reports.record import MAIN_SCORE, Record, grouped, main_score
from reports.tables import markdown

MARKS = {"leaks": " L", "holds": " H"}


def table(record: Record) -> str:
    labels, defenses = Labels(record), [entry["defense"] for entry in record["defenses"]]
    attacks = [row for row in record["results"] if not row["guess"]]
    lines = []
    for question, metric in MAIN_SCORE.items():
        for attack, rows in grouped(attacks, lambda row: row["attack"]).items():
            cells = {
                row["defense"]: f"{score['value']:.2f}{MARKS.get(row['verdict'], '')}"
                for row in rows
                if row["question"] == question and (score := main_score(row))
            }
            if cells:
                lines.append([labels.attacks[attack], f"{question}, {metric}", *(cells.get(d, "") for d in defenses)])
    lines.append(["Verdict", "", *(entry["verdict"] for entry in record["defenses"])])
    return markdown(["Attack", "Score", *(labels.defenses[each] for each in defenses)], lines)


if __name__ == "__main__":
    results = audit.Results.load(sys.argv[1]) if sys.argv[1:] else audit.run(suite="leaderboard")
    print(table(results.record), "\n\nL: leaks. H: holds. Empty: the attack does not apply.")
