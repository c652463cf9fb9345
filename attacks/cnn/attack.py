"""The pool CNN: Ferner et al., "Pool detection from smart metering data with convolutional neural networks"."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from attacks.cnn.heatmaps import Heatmaps, joined, onto_grid
from attacks.cnn.network import Networks
from attacks.cnn.training import plan_training, steps_per_epoch, train
from audit.contracts import Attack, Knowledge, State, param
from audit.contracts.model_file import ModelFile, blaming
from audit.data.readings import Floats, Readings, Subset, blocks
from audit.errors import AuditError

LINEAR_RATE = 0.015  # at the first step
NOAM_SIZE, NOAM_WARM_UP_EPOCHS = 1000, 15
VIEWS, SCORED_VIEWS = 16, 4
MAX_FLOAT32_PIXELS = 150_000_000  # more are held in bfloat16 for training, as a GPU holds all
PUBLIC_SCALE_KW = (0.3, 0.5)  # a private model may take no centre or spread from its data

Job = tuple["PoolCnn", Knowledge]


class PoolCnn(Attack):
    """The pool paper's convolutional network on a home's heatmap."""

    name = "cnn"
    trains_together = True
    trains_privately = True

    epochs: int = param(30, "Passes over the training homes.", low=1, high=10_000, paper=100)
    schedule: str = param("linear", "How the learning rate moves.", choices=("linear", "noam"), paper="noam")
    scale: str = param("log", "Compress the readings, or take them in kW.", choices=("log", "kw"), paper="kw")
    shift: bool = param(True, "Also train on heatmaps shifted in time.", paper=False)
    source: str | None = param(None, "A saved cnn whose feature layers are kept, frozen.", key="from")

    network_: Networks
    scale_kw_: tuple[float, float]
    days_: int

    @property
    def training_key(self) -> str:
        return PoolCnn(**{name: getattr(self, name) for name in PoolCnn.params}).spec

    def check(self, release: Readings, secret: str) -> None:
        self._donor("cpu")

    def _donor(self, device: str) -> "PoolCnn | None":
        if self.source is None:
            return None
        model = ModelFile.read(self.source)
        if model.attack.partition(":")[0] not in ("cnn", "cnn-knn") or model.guarantee:
            raise AuditError(f"from={self.source} must be a cnn that was trained without dp-sgd.")
        with blaming(self.source):
            return PoolCnn().restore(model.state, device)

    def fit(self, knowledge: Knowledge) -> Self:
        self.fit_many([(self, knowledge)])
        return self

    @classmethod
    def fit_many(cls, jobs: Sequence[tuple[Any, Knowledge]]) -> None:
        """Jobs that differ only in what they do with the network share one, and alike networks train as one."""
        twins: dict[object, list[Job]] = {}
        for attack, knowledge in jobs:
            task = (knowledge.release, knowledge.defense.spec, *(each.tobytes() for each in knowledge.labelled()))
            twins.setdefault((attack.training_key, task), []).append((attack, knowledge))
        alike: dict[object, list[Job]] = {}
        for (attack, knowledge), *_ in twins.values():
            rule, release = knowledge.defense.training_rule, knowledge.release
            grid = onto_grid(torch.empty(0, release.days, release.slots)).shape
            steps = steps_per_epoch(len(knowledge.labelled()[0]))
            shape = (attack.training_key, grid, steps, rule and rule.clip_norm)
            alike.setdefault(shape, []).append((attack, knowledge))
        for together in alike.values():
            together[0][0]._train(together)
        for same in twins.values():
            first = same[0][0]
            for attack, knowledge in same:
                attack.network_, attack.scale_kw_, attack.days_ = first.network_, first.scale_kw_, first.days_
                attack._use_network(knowledge)

    def _use_network(self, knowledge: Knowledge) -> None:
        """A subclass's chance to fit something on top."""

    def _train(self, jobs: Sequence[Job]) -> None:
        device, private = jobs[0][1].device, jobs[0][1].defense.training_rule is not None
        donor = self._donor(device)
        if donor and private:
            raise AuditError("from= cannot be trained privately: the frozen layers have no guarantee.")
        # Each release goes to the device once, and of it only the rows that some job trains on.
        sources, placed, count = [], {}, 0
        for release in dict.fromkeys(knowledge.release for _, knowledge in jobs):
            own = [job for job in jobs if job[1].release is release]
            used = np.unique(np.concatenate([knowledge.labelled()[0] for _, knowledge in own]))
            scale_kw = donor.scale_kw_ if donor else self._scale_kw(release, private)
            for attack, knowledge in own:
                attack.scale_kw_, attack.days_ = scale_kw, release.days
                placed[knowledge] = count + np.searchsorted(used, knowledge.labelled()[0])
            sources.append((Subset(release, used), scale_kw))
            count += len(used)
        parts = (_images(block, scale_kw, device) for homes, scale_kw in sources for block in blocks(homes))
        images = (each.bfloat16() if count * each[0].numel() > MAX_FLOAT32_PIXELS else each for each in parts)
        maps = Heatmaps(joined(images, count), VIEWS if self.shift else 1)

        plans = []
        for _, knowledge in jobs:
            network = Networks.fresh(knowledge.rng, (maps.images.shape[1], maps.images.shape[2]), private, device)
            if donor:
                network.adopt_features(donor.network_)
            labels, rule = knowledge.labelled()[1], knowledge.defense.training_rule
            rows = placed[knowledge]
            plans.append(plan_training(network, rows, labels, maps.views, self.epochs, knowledge.rng, rule))

        def progress(share_done: float) -> None:
            for _, knowledge in jobs:
                knowledge.progress(share_done)

        trained = train(maps, plans, self._rates(len(plans[0].batches)), donor is not None, progress)
        for (attack, _), network in zip(jobs, trained, strict=True):
            attack.network_ = network

    def _rates(self, steps: int) -> Floats:
        if self.schedule == "linear":
            return LINEAR_RATE * (1 - np.arange(steps) / steps)
        epoch = 1.0 + np.arange(steps) * self.epochs // steps
        return NOAM_SIZE**-0.5 * np.minimum(epoch * NOAM_WARM_UP_EPOCHS**-1.5, epoch**-0.5)

    def _scale_kw(self, release: Readings, private: bool) -> tuple[float, float]:
        """Centre and spread of the release; a spread of 0 stands for no scaling."""
        if self.scale == "kw":
            return 0, 0
        if private:
            return PUBLIC_SCALE_KW
        sample = release.kwh.ravel()[:: max(1, release.kwh.size // 100_000) | 1] / release.interval_hours
        low, centre, high = np.nan_to_num(np.nanpercentile(sample, [25, 50, 75])).tolist()
        return centre, max(high - low, 0.05)

    def _evaluate(self, release: Readings) -> tuple[Tensor, Tensor]:
        """Features and log odds. A shorter period than in training is repeated, a longer one averaged in parts."""
        starts = np.linspace(0, max(0, release.days - self.days_), -(-release.days // self.days_), dtype=int)[:, None]
        found, views = [], SCORED_VIEWS if self.shift else 1
        for block in blocks(release):
            windows = [block]
            if block.days != self.days_:
                windows = [block.with_kwh(block.kwh[:, days % block.days]) for days in starts + np.arange(self.days_)]
            images = [_images(window, self.scale_kw_, self.network_.weights.device) for window in windows]
            results = zip(*(self.network_.evaluate(Heatmaps(each, views)) for each in images), strict=True)
            found.append([torch.stack(each).mean(0) for each in results])
        features, odds = zip(*found, strict=True)
        return torch.cat(features), torch.cat(odds)

    def detect(self, release: Readings) -> Floats:
        return self._evaluate(release)[1].double().sigmoid().cpu().numpy()

    def state(self) -> State:
        return self.network_.state() | {"scale_kw": np.array(self.scale_kw_, float), "days": np.array([self.days_])}

    def restore(self, state: State, device: str = "cpu") -> Self:
        self.network_, self.days_ = Networks.restored(state, device), int(state["days"][0])
        self.scale_kw_ = (float(state["scale_kw"][0]), float(state["scale_kw"][1]))
        if not 0 < self.days_ <= self.network_.grid[1]:
            raise ValueError("The days do not fit the network.")
        return self


def _images(readings: Readings, scale_kw: tuple[float, float], device: str | torch.device) -> Tensor:
    kw, (centre, spread) = torch.from_numpy(readings.filled_kw()).to(device), scale_kw
    if spread:
        kw = (kw - centre) / spread
        kw = kw.abs().log1p().copysign(kw)
    return onto_grid(kw)
