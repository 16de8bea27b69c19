"""How many people an adjusted gap rests on, where most of a group have no peers in the other."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairgap.core.findings import Finding, note
from fairgap.regression.adjusted import Adjustment
from fairgap.regression.fit import regress

# Peers are few if they are under this many, and at most this share of their side.
FEW_PEERS, PEER_SHARE = 20, 0.8


def few_peers(adjustment: Adjustment) -> Iterator[Finding]:
    """Kish's effective number of people on each side of a gap. No outcome has a say in it."""
    sample, fit = adjustment.sample, adjustment.fit
    if len(sample.shares) > 1:
        return
    if sample.binary:
        fit = regress(replace(sample, binary=False), adjustment.controls)
    sizes = np.bincount(sample.likeliest, sample.count)
    for code, column in enumerate(sample.columns[1:], 1):
        if np.isnan(adjustment.effects[column].difference.estimate[0]):
            continue
        pull = np.abs(fit.sensitivity(fit.unit(fit.design.column_of(code)))[0]) / sample.weight
        sums, squares = (np.bincount(sample.likeliest, sample.count * pull**k) for k in (1, 2))
        peers = {side: round(sums[side] ** 2 / squares[side]) for side in (code, 0) if sums[side]}
        few = [side for side in peers if peers[side] <= PEER_SHARE * sizes[side]]
        side = min(few, key=peers.__getitem__, default=None)
        if side is not None and peers[side] < FEW_PEERS:
            group, reference = sample.labels[code], sample.labels[0]
            text = (
                f"Among comparable people, the gap between {sample.attribute} {group!r} and "
                f"{reference!r} rests on about {peers[side]} of the {sizes[side]:,.0f} in "
                f"{sample.labels[side]!r}. The others have few peers, or none."
            )
            facts = {"attribute": sample.attribute, "group": group, "reference": reference}
            yield note("few_peers", text, people=peers[side], **facts)
