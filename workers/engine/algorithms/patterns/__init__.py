"""Many patterns in a text, with ambiguous letters on either side.

    queries ──▶ Patterns, one for each strand ──▶ a Search
                                                     │
    batches ──▶ spans ──▶ Stretch, on the device ────┴──▶ Hits, in order ──▶ all, the first or the best

`scanner` drives this, and `interface` says what a search must do. There are two: `mismatches` and `edits`. `circles`
unrolls circular records for either, and `facing` pairs their hits.
"""
