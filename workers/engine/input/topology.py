"""Which records say that they are circular."""

import re

import numpy as np
from numpy.typing import NDArray

from workers.engine.input.batch import Headers

_SAYS_CIRCULAR = re.compile(
    rb"""(?<![a-z])(
        topology[ ]?=[ ]?circular           # NCBI, SKESA and Bakta; and entries of GenBank or EMBL, as they are read
      | circular[=:-](true|yes|y|1)         # Unicycler and the assemblers that follow it
    )(?![a-z0-9])""",
    re.IGNORECASE | re.VERBOSE,
)
"""Not the word alone, as in "circular RNA virus"; nor Canu's `suggestCircular`, whose contigs' ends overlap."""


def says_circular(headers: Headers) -> NDArray[np.bool_]:
    text, circular = headers.text.tobytes(), np.zeros(headers.count, np.bool_)
    if b"ircular" in text or b"IRCULAR" in text:  # spares a file of reads the loop
        circular[:] = [bool(_SAYS_CIRCULAR.search(headers[record])) for record in range(headers.count)]
    return circular
