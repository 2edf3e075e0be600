"""The search with substitutions, insertions and deletions, by Myers' bit-vectors.

Each step is dearer than the one before, and sees far less:

    sieve     32 letters of every pattern against all of the text     ──▶ tiles where a match may start
    locate    the whole pattern against such a tile                   ──▶ starts, with their fewest edits
    align     a narrow band from such a start                         ──▶ its end, unknown letters and gaps
    decode    on the host, of the starts that are one occurrence      ──▶ the best

`myers.cu` explains the first three, and `occurrences` the last.
"""
