"""The ways in which an attack meets a release. Each game is a module with two functions:

    plan(study, options, attacks, defenses) -> Iterator[Cell | Skip]   for the attacks that are its own
    play(study, options, cells, progress) -> list[Row]                 for cells that were batched together

A game keeps the map from released rows to homes, and returns nothing about any single home.
"""

GAMES = ("secret", "identify", "group_member", "model_member")
