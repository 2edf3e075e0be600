"""What people come to ask. The dashboard offers jobs by these."""

from workers.engine.contract.spec import Question

QUESTIONS = (
    Question("How large is the genome, and how well is it covered?", "kmers", {"k": 21}),
    Question("How accurate and complete is my assembly?", "kmers", {"k": 21}),
    Question("Where do my primers, adapters or barcodes occur?", "match"),
    Question("What would my primers amplify?", "match", {"mismatches": 2, "max_amplicon": 3000}),
    Question("Which barcodes are in my long reads?", "match", {"edits": 3, "report": "best"}),
    Question("Which resistance or virulence genes does my sample have?", "screen"),
    Question("Which viruses are in my reads?", "screen"),
    Question("What is left of my reads without the host?", "filter"),
    Question("Which of my reads are from one organism?", "filter", {"keep": "matched"}),
    Question("Do my reads match the amplicon or construct?", "align", {"pairing": "all", "strand": "both"}),
    Question("How do two genes or proteins differ?", "align", {"mode": "global"}),
    Question("What in a database is related to my sequence?", "search"),
    Question("Which known proteins do my contigs or reads code for?", "search", {"genetic_code": 11, "max_hits": 5}),
    Question("Where in a genome are my genes or proteins?", "search"),
    Question("How many SNPs apart are my isolates?", "compare", {"report": "best", "keep_variants": True}),
    Question("How close is my genome to a reference?", "compare", {"report": "best"}),
    Question("What is shared, moved or lost between two genomes?", "compare"),
)
