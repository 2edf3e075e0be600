"""What `align` tells the SAM writer of a job."""

from collections.abc import Iterator
from typing import cast

from workers.engine.kinds.align.spec import AlignParams, AlignSummary
from workers.engine.output.formats import Result
from workers.engine.output.sam import lines


def sam(result: Result) -> Iterator[bytes]:
    params, summary = cast(AlignParams, result.params), cast(AlignSummary, result.summary)
    return lines.sam(
        result,
        alphabet=summary.alphabet,
        has_letters=params.keep_letters,
        has_relations=bool(summary.alignments and (summary.paired or params.pairing == "all")),
        paired=summary.paired,
    )
