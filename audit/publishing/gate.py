"""Whether a release holds: by a proof that covers its homes' earlier releases too, or by an audit of just this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from audit.contracts import Defense
from audit.data.readings import Fleet, Ids, Subset
from audit.publishing.entry import NO_GROUP, Entry
from audit.publishing.evidence import Evidence
from audit.publishing.options import ProtectOptions
from audit.publishing.refusal import ReleaseRefused
from audit.publishing.rows import Rows
from audit.publishing.spending import epsilon_left, total_of
from audit.releases.blocks import release_in_memory
from audit.releases.dominance import MAX_SHARE, dominated_sums, noise_counts
from audit.scoring.proof import largest_mu, proof_gap
from audit.scoring.verdicts import Limits

NOT_AUDITED = "not audited"
_AUDIT = "Audit it on these files with `audit run --data`, and give the results.json with --audit."
_PLAN = "`audit plan` lists what can be released with a proof."
_FORGET = "If an earlier release never left the house, drop it with `audit releases --forget ID`."


@dataclass(frozen=True)
class Verdict:
    """The `reason` goes into the note, so it has no figure from the readings. `advice` is only for the user."""

    word: str
    reason: str
    limits: Limits
    advice: str = ""
    basis: str | None = None
    public: list[str] = field(default_factory=list)
    covers: dict[str, Any] | None = None

    def refusal(self, defense: Defense) -> ReleaseRefused:
        return ReleaseRefused(
            f"{defense.label} is not released: {self.reason}. {self.advice} "
            "To write it anyway, give --accept-risk REASON."
        )


@dataclass(frozen=True, eq=False)
class Gate:
    """All that decides on one release, but for the account."""

    options: ProtectOptions
    defense: Defense
    fleet: Fleet
    columns: Mapping[str, Ids]
    guarantee: dict[str, Any] | None  # as stated, so possibly claimed
    evidence: Evidence | None

    @property
    def limits(self) -> Limits:
        """Those asked for, or else the audit's."""
        usual = self.evidence.limits if self.evidence else Limits()
        return Limits(self.options.max_risk or usual.risk, self.options.max_exposed or usual.exposed)

    def verdict(self, new: Entry, earlier: Sequence[Entry], rows: Rows) -> Verdict:
        """`earlier` are the releases that have homes in common with the new one."""
        evidence, gap = self.evidence, self._proof_gap(new, earlier)
        audited = None
        if evidence and (gap or evidence.entry["verdict"] == "leaks"):
            audited = evidence.audited(self.options, self.defense, self.fleet, self.columns)
        # A leak on these readings counts whatever has changed since, and against a proof too.
        if evidence and audited is not None and evidence.entry["verdict"] == "leaks":
            advice = f"The audit says {evidence.entry['reason']!r}. Choose a stronger defense: {_PLAN}"
            return _as_audited(evidence, "the audit found that it leaks", advice)
        if gap is None:
            public = ["membership"] if self.defense.kind == "sums" else []
            return Verdict("holds", "its guarantee proves the limits", self.limits, basis="proof", public=public)

        if unfit := self._why_no_audit_counts(audited, new, earlier):
            reason, advice = unfit
            advice = " ".join([advice, *self._other_ways(new, earlier)])
            return Verdict(NOT_AUDITED, f"{gap}, and {reason}", self.limits, advice)
        assert evidence
        if evidence.entry["verdict"] != "holds":
            advice = f"The audit says {evidence.entry['reason']!r}. {_PLAN}"
            return _as_audited(evidence, f"{gap}, and the audit is inconclusive", advice)
        if self._has_dominated_sum(rows, evidence.public):
            reason = f"in the groups of this release, one home has over {MAX_SHARE:.0%} of a sum's energy"
            advice = f"Use larger groups, or leave the largest premises out. {_PLAN}"
            return replace(_as_audited(evidence, reason, advice), word="inconclusive")
        return replace(_as_audited(evidence, "every attack of its audit stays within the limits"), basis="attacks")

    def _proof_gap(self, new: Entry, earlier: Sequence[Entry]) -> str | None:
        if gap := proof_gap(self.guarantee, self.limits, _fewest_series(new, [])):
            return gap
        total = total_of([*earlier, new], new.groups != NO_GROUP)
        assert total
        gap = proof_gap(total | {"claimed": False}, self.limits, _fewest_series(new, earlier))
        return gap and f"over the {total['releases']} releases of these homes, {gap}"

    def _other_ways(self, new: Entry, earlier: Sequence[Entry]) -> list[str]:
        """Beside an audit: a proof, as far as the homes have privacy left, and forgetting what stands in the way."""
        spent = total_of(earlier, new.groups != NO_GROUP)
        if spent is None:
            return [_PLAN, _FORGET] if any(old.shared_days(new) for old in earlier) else [_PLAN]
        left = epsilon_left(spent, largest_mu(self.limits, _fewest_series(new, earlier)))
        room = f"an epsilon of at most {left:g}" if left else "no room"
        return [f"For a proof, on any days, these homes' earlier releases leave {room}.", _FORGET]

    def _why_no_audit_counts(
        self, audited: Fleet | None, new: Entry, earlier: Sequence[Entry]
    ) -> tuple[str, str] | None:
        """The reason and the way forward, unless the audit's verdict is one on this very release."""
        evidence, limits = self.evidence, self.limits
        if repeated := [old.id for old in earlier if old.kind != "model" and old.shared_days(new)]:
            reason = f"an audit covers only the first release of a home's days, which was {repeated[0]}"
            return reason, "Audit and release later days, with --from."
        if evidence is None:
            return "no audit was given", _AUDIT
        if audited is None or _grid(audited) != _grid(self.fleet):
            return "the audit was of other homes, days, intervals or groups", _AUDIT
        if audited is not self.fleet and not new.guarantee:  # empty homes would make its groups smaller than they look
            return "the audit read these files otherwise", "Leave out --interval-minutes, which is for guarantees."
        if not evidence.same_code:
            return "the audit is not tied to the defense's code as it is now", _AUDIT
        if evidence.limits.risk > limits.risk or evidence.limits.exposed > limits.exposed:
            return "the audit had wider limits than those asked for", "Audit it again with these limits."
        if self.options.name_sums and "membership" not in evidence.public:
            reason = "the audit took as secret who is in which sum, which their names tell"
            return reason, "Audit it again with --public membership, or leave out --name-sums."
        if evidence.entry["verdict"] == "holds" and evidence.entry.get("basis") != "attacks":
            return "the audit's verdict rests on the proof for one release alone", "Lower epsilon."
        return None

    def _has_dominated_sum(self, rows: Rows, public: Sequence[str]) -> bool:
        """The audit checked groups of its own."""
        if self.defense.kind != "sums":
            return False
        homes, groups = Subset(self.fleet, rows.order), rows.row_of_home[rows.order]
        release = partial(release_in_memory, self.defense, homes, groups)
        return bool(dominated_sums(homes, groups, release if noise_counts(self.defense, public) else None).size)


def _fewest_series(new: Entry, earlier: Sequence[Entry]) -> int | None:
    """The fewest rows among which a home must stay hidden. A new release also helps to identify earlier series."""
    proved = [old for old in earlier if old.basis == "proof"]
    return min((int((each.groups != NO_GROUP).sum()) for each in (new, *proved) if each.kind == "series"), default=None)


def _as_audited(evidence: Evidence, reason: str, advice: str = "") -> Verdict:
    entry = evidence.entry
    return Verdict(entry["verdict"], reason, evidence.limits, advice, None, evidence.public, entry.get("covers"))


def _grid(fleet: Fleet) -> tuple[object, ...]:
    return fleet.first_day, fleet.days, fleet.slots
