"""`screen`. `benchmarks.survey` times a batch of assemblies."""

from benchmarks.peers import Peer
from benchmarks.rows.reads import PAIR
from benchmarks.rows.row import JobRow, Row

GENES = "illumina/genes.fa"
_ISOLATE = "isolates/isolate00.fa"
_MINIMAP2 = Peer("minimap2", ("-xsr", "-c", "-t{cores}", f"{{inputs}}/{GENES}", f"{{inputs}}/{PAIR}"), lambda _: {})
_BLASTN = Peer(
    "blastn",
    ("-task", "blastn", "-outfmt", "6", "-query", f"{{inputs}}/{GENES}", "-subject", f"{{inputs}}/{_ISOLATE}"),
    lambda _: {},
)

# fmt: off
SCREEN: list[Row] = [
    JobRow("genes", "`screen`, 3,000 genes in the Illumina pair", "screen", {"samples": PAIR, "references": GENES},
           target=1.0, moonshot=0.35, answer={"genes": 300}, peer=_MINIMAP2, resident=True),
    JobRow("genes-isolate", "`screen`, 3,000 genes in one assembly", "screen",
           {"samples": _ISOLATE, "references": GENES}, answer={"genes": 300}, peer=_BLASTN, resident=True),
]
# fmt: on
