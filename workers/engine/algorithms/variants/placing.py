"""Which parts of one-to-one alignments are surely in their right place.

A repeat's copies differ, and those differences are no variants. So a stretch counts only if what lies on both sides
of it says which copy it is. A rival is another alignment of the same bases that is about as good:

    piece    ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━
    rivals              ───────                    ────────      the first has flanks, the second reaches the end
    placed   ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━
"""

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import QUERY, TARGET
from workers.engine.algorithms.variants.anchoring import Parts
from workers.engine.algorithms.variants.one_to_one import OneToOne
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled

FLANK = 32
"""Fewer bases beyond a rival place nothing."""
RIVAL_SHARE = 0.9
"""Of the score per pair. A copy that is 5% further off is no rival."""


def placed(target: Strands, query: Strands, found: Alignments, genomes: Ints, best: OneToOne) -> Parts:
    """Of each piece, what is placed. That may be nothing."""
    (pieces, parents, are_stray), pairs = best, found.pairs
    density, own_pairs, own_genomes = found.scores / pairs, pieces.pairs, genomes[parents]
    starts, ends = pieces.starts[:, QUERY], pieces.ends[:, QUERY]

    def beyond_rivals(own: tuple[Ints, Ints], others: tuple[Ints, Ints]) -> Ints:
        """How far rivals reach into each piece, from its start and from its end."""
        order, reach = np.argsort(own[0]), np.zeros((2, len(parents)), np.int64)
        firsts = own[1][order].searchsorted(others[0], "right")
        _meet_rivals(np.stack(own), parents, order, np.stack(others), firsts, density, reach)
        return reach

    def on_target(alignments: Alignments, owners: Ints) -> tuple[Ints, Ints]:
        shift = owners * len(target.codes)
        return alignments.starts[:, TARGET] + shift, alignments.ends[:, TARGET] + shift

    lost = beyond_rivals(query.forward(starts, ends), query.forward(found.starts[:, QUERY], found.ends[:, QUERY]))
    lost = np.where(query.is_reverse[query.strands_at(starts)], lost[::-1], lost)
    # Neighbouring contigs often overlap on the target, and are no repeat. There, only a rival of the whole counts.
    spans = on_target(pieces, own_genomes)
    is_doubled = beyond_rivals(spans, on_target(found, genomes)).min(axis=0) >= spans[1] - spans[0] - FLANK
    is_doubtful = is_doubled | are_stray | (2 * own_pairs < pairs[parents])
    return Parts(parents, starts + lost[0], np.where(is_doubtful, starts, ends - lost[1]))


@compiled
def _meet_rivals(
    pieces: Ints, parents: Ints, order: Ints, others: Ints, firsts: Ints, density: NDArray[np.float64], reach: Ints
) -> None:
    for other in range(len(firsts)):
        start, end = others[0, other], others[1, other]
        for piece in order[firsts[other] :]:
            if pieces[0, piece] >= end:
                break
            if parents[piece] != other and density[other] >= RIVAL_SHARE * density[parents[piece]]:
                if start <= pieces[0, piece] + FLANK:
                    reach[0, piece] = max(reach[0, piece], end - pieces[0, piece])
                if end >= pieces[1, piece] - FLANK:
                    reach[1, piece] = max(reach[1, piece], pieces[1, piece] - start)
