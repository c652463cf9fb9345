"""The attacks, by name. A new one is a new module and a line here."""

REGISTRY = {
    "cnn": "attacks.cnn.attack:PoolCnn",
    "cnn-knn": "attacks.cnn.knn:CnnKnn",
    "morph": "attacks.morph:Morph",
    "pumpnet": "attacks.pumpnet.attack:PumpNet",
    "threshold": "attacks.segmentation.threshold:Threshold",
    "nilm-rectangles": "attacks.segmentation.nilm_rectangles:NilmRectangles",
    "single-load": "attacks.segmentation.single_load:SingleLoad",
    "synthnet": "attacks.synthnet:SynthNet",
    "trees": "attacks.trees.attack:Trees",
    "linkage": "attacks.identify.linkage:Linkage",
    "uniqueness": "attacks.identify.uniqueness:Uniqueness",
    "group-member": "attacks.member.sums:GroupMember",
    "presence": "attacks.member.presence.attack:Presence",
    "loss-threshold": "attacks.member.models:LossThreshold",
    "lira": "attacks.member.models:Lira",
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
    "presence",
)
