"""Search of DNA in DNA from words of 11 bases, as blastn does it (Altschul et al. 1990, 1997).

    words ───────────▶ segments ──────────────▶ alignments
    the queries' are   without gaps; a weak     by `ydrop`, best first, so that
    indexed, and the   one must gain enough     no two share a pair of bases
    targets go past    in a narrow band

Sequences, their bit planes and the table of words are `seeds`'. Its extension is for HOXD70 and rare hits. Here most
of the work is to refuse chance words, and with one score for a match and one for a mismatch, a bit says enough.
"""
