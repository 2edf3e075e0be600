"""Maps sequences to references by seed, chain and extend, as minimap2 does (Li 2018, Bioinformatics 34:3094).

    text ──▶ seeds ──────────▶ chains ─────────────▶ banded alignments ──▶ pieces
             on the device     seeds on nearby       by `dp`, on the       with their ends settled,
             (`interface`)     diagonals (`chains`)  device (`mapper`)     and their columns counted (`pieces`)

Every k-mer of the references is indexed, and every reference that fits is reported: choosing is left to the caller.
Letters are `dp`'s codes, so the same steps serve DNA and protein.
"""
