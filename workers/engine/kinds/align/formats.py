"""What `align` tells the SAM writer of a job."""

from typing import cast

from workers.engine.kinds.align.spec import AlignParams, AlignSummary
from workers.engine.output.formats import Chunks, Result
from workers.engine.output.sam import lines


def sam(result: Result) -> Chunks:
    params, summary = cast(AlignParams, result.params), cast(AlignSummary, result.summary)
    return lines.sam(
        result,
        alphabet=summary.alphabet,
        has_letters=params.keep_letters,
        has_relations=bool(summary.alignments and (summary.paired or params.pairing == "all")),
        paired=summary.paired,
    )
