"""The registry: a new job kind is a folder and a line here."""

from workers.engine.align.spec import ALIGN
from workers.engine.compare.spec import COMPARE
from workers.engine.kmers.spec import KMERS
from workers.engine.match.spec import MATCH
from workers.engine.search.spec import SEARCH

KINDS = {kind.name: kind for kind in (KMERS, MATCH, ALIGN, SEARCH, COMPARE)}
