"""The attacks, by name. A new one is a new module and a line here."""

REGISTRY = {
    "cnn": "attacks.cnn:PoolCnn",
    "cnn-knn": "attacks.cnn_knn:CnnKnn",
    "morph": "attacks.morph:Morph",
    "pumpnet": "attacks.pumpnet:PumpNet",
    "threshold": "attacks.threshold:Threshold",
    "nilm-rectangles": "attacks.nilm_rectangles:NilmRectangles",
    "single-load": "attacks.single_load:SingleLoad",
    "synthnet": "attacks.synthnet:SynthNet",
    "trees": "attacks.trees:Trees",
    "linkage": "attacks.linkage:Linkage",
    "uniqueness": "attacks.uniqueness:Uniqueness",
    "group-member": "attacks.group_member:GroupMember",
    "loss-threshold": "attacks.model_member:LossThreshold",
    "lira": "attacks.model_member:Lira",
    "all-positive": "attacks.baselines:AllPositive",
    "all-negative": "attacks.baselines:AllNegative",
    "mean-load": "attacks.baselines:MeanLoad",
    "usual-hours": "attacks.baselines:UsualHours",
}

PANEL = (
    "synthnet",
    "trees",
    "linkage:first_half=released/raw",
    "uniqueness:known=readings/week/all",
    "group-member:knows=everyone/target",
)
