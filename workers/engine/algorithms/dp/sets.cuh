// What the sweep and the trace share: sets.py's schedule, and shapes.py's borders and kept rows.
#pragma once

// Scheme in interface.py.
struct Scheme {
    int mode, gap_open, gap_extend, band;

    __device__ int gap(int length) const { return length ? -gap_open - gap_extend * length : 0; }
    __device__ int top_border(int column) const { return mode == GLOBAL ? gap(column) : 0; }
    __device__ int left_border(int row) const { return mode == LOCAL ? 0 : gap(row); }
};

struct Pair {
    i64 index;
    const u8 *query, *target;
    int rows, columns, low_diagonal, high_diagonal;
};

// A task's pairs, in the order of its sets.
struct Pairs {
    const u8 *queries, *targets;
    const i64 *fields, *order;
    i64 count;

    // An empty pair where the set has none.
    __device__ Pair at(const i64* set, int slot, int band) const {
        if (slot >= set[PAIR_COUNT]) return {-1, queries, targets, 0, 0, 0, 0};
        const i64 index = order[set[FIRST_PAIR] + slot];
        const i64 m = fields[QUERY_LENGTH * count + index], n = fields[TARGET_LENGTH * count + index];
        return {index,
                queries + fields[QUERY_OFFSET * count + index],
                targets + fields[TARGET_OFFSET * count + index],
                int(m),
                int(n),
                int(max(min(0ll, n - m) - band, -m)),
                int(min(max(0ll, n - m) + band, n))};
    }
};

// A lane's part of a kept row. Each column has its H (x) and the F that leaves it (y), with
// the lanes side by side, so that a warp reads or writes a column at consecutive addresses.
struct KeptRow {
    uint2* column_zero;  // may lie before the row, which starts where the band does
    u32 column_bytes;

    __device__ KeptRow(const u32* workspace, const i64* set, int lane_pairs, int lane, i64 block) {
        const u32 lanes = lane_pairs == 2 ? (u32(set[PAIR_COUNT]) + 1) / 2 : set[PAIR_COUNT];
        const i64 origin = max(block * set[BLOCK_STRIPS] * STRIP_ROWS + set[LOW_DIAGONAL], 0ll);
        column_zero = (uint2*)(workspace + set[ROWS_AT]) + (block * set[ROW_WIDTH] - origin) * lanes + lane;
        column_bytes = lanes * sizeof(uint2);
    }

    __device__ uint2* at(int column) const { return (uint2*)((u8*)column_zero + u64(u32(column)) * column_bytes); }
};
