"""Every protein query against every target, for scores alone, several times faster than `dp` aligns them.

    kernels = scan_kernels(device)
    layout = kernels.lay_out(device, FILTER, scoring, targets)  # once for a database
    scores = kernels.scan(aligner, FILTER, scoring, Queries(codes, offsets, lengths), targets, layout)

`interface` defines the three scans. Their scores pick the pairs that are worth aligning.
"""
