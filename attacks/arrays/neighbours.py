"""Nearest-neighbour voting, on whichever device the features are."""

import torch
from torch import Tensor

TIE_VOTES = 0.4  # each class gets this much, and the nearer takes part of the other's; under a half turns no vote
SAME_DISTANCE = 1e-9


def vote(known: Tensor, labels: Tensor, asked: Tensor, neighbours: int) -> Tensor:
    """The share of each asked row's nearest known rows that say yes.

    Which class lies nearer breaks ties in rank, by too little to turn a vote.
    """
    neighbours, scores = min(neighbours, len(known)), []
    for part in asked.split(1024):
        distances = torch.cdist(part.double(), known.double())
        reach = distances.kthvalue(neighbours, 1, keepdim=True).values
        # Rows tied at the edge share its places, so that the order of the rows says nothing.
        inside, edge = distances < reach - SAME_DISTANCE, (distances - reach).abs() <= SAME_DISTANCE
        votes = inside + edge * (neighbours - inside.sum(1, keepdim=True)).double() / edge.sum(1, keepdim=True)
        to_yes, to_no = (distances.masked_fill(other, 1e30).amin(1) for other in (~labels, labels))
        nearer = (to_no - to_yes) / (to_no + to_yes + 1e-6)
        scores.append(((votes * labels).sum(1) + TIE_VOTES * (1 + nearer)) / (neighbours + 2 * TIE_VOTES))
    return torch.cat(scores)
