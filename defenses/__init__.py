"""The defenses, by name. A new one is a new module and a line here."""

REGISTRY = {
    "none": "defenses.none:NoDefense",
    "coarsen": "defenses.coarsen:Coarsen",
    "aggregate": "defenses.aggregate:Aggregate",
    "noise": "defenses.noise:Noise",
    "round": "defenses.round:Round",
    "fourier": "defenses.fourier:Fourier",
    "battery": "defenses.battery:Battery",
    "dp": "defenses.dp:Dp",
    "dp-sums": "defenses.private.sums:DpSums",
    "dp-sgd": "defenses.dp_sgd:DpSgd",
    "dp-synthetic": "defenses.private.synthetic:DpSynthetic",
}
