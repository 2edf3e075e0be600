"""Exact pairwise alignment with affine gaps, for many pairs at once, on either device.

    aligner = Aligner.build(device, dna_scoring(2, -4, by_quality=False), LOCAL, 4, 2, traceback=True)
    codes = aligner.encode([letters])
    found = align_all(aligner, Spans(codes, offsets, lengths), Spans(codes, other_offsets, other_lengths))
    found.results[SCORE], found.cigars

To use it, read `aligner`, `scoring` and `tasks`. `interface` defines the recurrence and what every kernel must return.
The kernels, which the aligner chooses among:

    CPU                GPU
    sweep.py           sweep.cu    scores and ends, in strips of 32 rows: any mode, with or without a band
    inter_sequence.py              local scores and ends, where many targets share a query
    trace.py           trace.cu    starts and CIGARs, from the rows that a sweep kept

`shapes` sizes a pair's cells and memory for both devices, and `sets` schedules the GPU's warps.
`windows` cuts a target that is far longer than its query.
"""
