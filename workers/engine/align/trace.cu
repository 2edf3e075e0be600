// Follows each alignment back from its end, a thread to a pair. kernels.py gives the method.

#include "recurrence.cuh"
#include "sets.cuh"

// A cell's flags. A word holds those of eight rows of a column, the top row's highest.
constexpr u32 NOT_DIAGONAL = 8, NOT_DELETION = 4, DELETION_GOES_ON = 2, INSERTION_GOES_ON = 1;
constexpr int WORD_ROWS = 8;
constexpr u32 ZERO = 1u << 31;  // of the cells that a trace works out again
constexpr int MAX_SCORES = 1024;

// A CIGAR, written from its end.
struct Cigar {
    u8* text;
    u8 operation = 0;
    int run = 0, matches = 0, columns = 0;

    __device__ void flush() {
        if (run) *--text = operation;
        for (; run; run /= 10) *--text = '0' + run % 10;
    }

    __device__ void add(u8 next, int count = 1) {
        if (next != operation && count) flush(), operation = next;
        run += count, columns += count, matches += next == '=' ? count : 0;
    }
};

struct Trace {
    Scheme scheme;
    Pair pair;
    const i8 *scores, *row_highest;
    const u8* identical;
    int target_codes;
    const i64* set;
    u32* workspace;
    int lane_pairs, slot, zero;
    Cigar cigar;
    int row, column, score;  // where the trace stands, and the score of the alignment up to there
    u8 gap = 0;              // 'I' or 'D' inside one

    __device__ bool at_start() const { return !gap && (row == 0 || column == 0 || scheme.mode == LOCAL && score == 0); }

    __device__ int entry(int i, int j) const { return pair.query[i - 1] * target_codes + pair.target[j - 1]; }

    __device__ bool in_band(int i, int j) const { return j - i >= pair.low_diagonal && j - i <= pair.high_diagonal; }

    // A cell of the kept row `top`, and the insertion that leaves it.
    __device__ int2 kept(const KeptRow& above, int top, int j) const {
        if (!in_band(top, j)) return {UNREACHED, UNREACHED};
        if (top == 0 || j == 0) {
            const int cell = top ? scheme.left_border(top) : scheme.top_border(j);
            return {cell, cell + scheme.gap(1)};
        }
        const uint2 words = __ldg(above.at(j));
        if (lane_pairs == 1) return {int(words.x) - zero, int(words.y) - zero};
        return {Word<2>::cell(words.x, slot % 2) - zero, Word<2>::cell(words.y, slot % 2) - zero};
    }

    __device__ void step_diagonally() {
        const int at = entry(row--, column--);
        cigar.add(identical[at] ? '=' : 'X');
        score -= scores[at];
    }

    // Cross the block by its diagonal if that adds up. A trace prefers the diagonal, so it is the path.
    __device__ bool cross_diagonally(const KeptRow& above, int top) {
        if (gap) return false;
        const Cigar before = cigar;
        const int start_row = row, start_column = column, start_score = score;
        while (row > top && !at_start()) step_diagonally();
        if (scheme.mode == LOCAL && score == 0) return true;
        if (score == (column ? kept(above, top, column).x : scheme.left_border(row))) return true;
        cigar = before, row = start_row, column = start_column, score = start_score;
        return false;
    }

    // The column at or before which no optimal path can have entered the block.
    __device__ int window_edge(const KeptRow& above, int top) const {
        int gain = 0;
        for (int i = top; i < row; i++) gain += row_highest[pair.query[i]];
        const int leftmost = max(top + pair.low_diagonal, 0), diagonal = column - (row - top);
        int edge = max(diagonal - 1, leftmost);
        while (edge > leftmost && kept(above, top, edge).x + gain - scheme.gap_extend * (diagonal - edge) >= score) edge--;
        return edge;
    }

    // A window has a row's cells, its insertions, and then the flags. A set's traces interleave their words.
    __device__ u32* word(int plane, int x) const {
        return workspace + set[TRACE_AT] + (plane * set[ROW_WIDTH] + x) * set[PAIR_COUNT] + slot;
    }

    // Shift in whether `higher` is above `lower`.
    static __device__ void flag(u32& flags, u32 higher, u32 lower) { flags = __funnelshift_l(lower - higher, flags, 1); }

    __device__ void fill_strip(const KeptRow& above, int block_top, int top, int edge) const {
        const Recurrence<1> recurrence(ZERO + (scheme.mode == LOCAL ? 0 : UNREACHED), scheme.gap_open, scheme.gap_extend);
        const int stride = set[PAIR_COUNT];
        const i64 plane = set[ROW_WIDTH] * stride;
        u32 *passed = word(0, 0), *flag_words = word(2 + (top - block_top) / WORD_ROWS, 0);
        const auto from_above = [&](int j, const u32* words) -> uint2 {
            if (top > block_top) return {words[0], words[plane]};
            const int2 over = kept(above, top, j);
            return {ZERO + over.x, ZERO + over.y};
        };

        u32 cells[STRIP_ROWS], deletions[STRIP_ROWS], row_scores[STRIP_ROWS];
#pragma unroll
        for (int r = 0; r < STRIP_ROWS; r++) {
            row_scores[r] = pair.query[top + r] * target_codes;
            cells[r] = ZERO + (edge == 0 && in_band(top + 1 + r, 0) ? scheme.left_border(top + 1 + r) : UNREACHED);
            deletions[r] = recurrence.opened(cells[r]);
        }
        const bool is_lowest = top + STRIP_ROWS >= row;
        u32 corner = from_above(edge, passed).x;
        if (!is_lowest) *passed = cells[STRIP_ROWS - 1];
        uint2 next = from_above(edge + 1, passed + stride);
        int next_code = pair.target[edge];
        for (int j = edge + 1; j <= column; j++) {
            passed += stride, flag_words += stride;
            const i8* column_scores = scores + next_code;
            u32 diagonal = corner, insertion = next.y, flags = 0;
            corner = next.x;
            if (j < column) next = from_above(j + 1, passed + stride), next_code = pair.target[j];
            const u32 into_band = j - top - 1 - pair.low_diagonal, band = pair.high_diagonal - pair.low_diagonal;
#pragma unroll
            for (int r = 0; r < STRIP_ROWS; r++) {
                const u32 substitution = column_scores[row_scores[r]];
                u32 cell = recurrence.best(recurrence.from_left(diagonal, substitution, deletions[r]), insertion);
                if (IS_BANDED && into_band - r > band) cell = ZERO + u32(UNREACHED);
                flag(flags, cell, diagonal + substitution);
                flag(flags, cell, deletions[r]);
                diagonal = cells[r], cells[r] = cell;
                flag(flags, deletions[r] = recurrence.leaving(deletions[r], cell), recurrence.opened(cell));
                flag(flags, insertion = recurrence.leaving(insertion, cell), recurrence.opened(cell));
                if (r % WORD_ROWS == WORD_ROWS - 1) flag_words[r / WORD_ROWS * plane] = flags;
            }
            if (!is_lowest) passed[0] = cells[STRIP_ROWS - 1], passed[plane] = insertion;
        }
    }

    __device__ void cross_window(const KeptRow& above, int top) {
        const int edge = window_edge(above, top);
        for (int strip_top = top; strip_top < row; strip_top += STRIP_ROWS) fill_strip(above, top, strip_top, edge);
        const auto flags = [&] {
            const u32 r = row - 1 - top;
            return *word(2 + r / WORD_ROWS, column - edge) >> 4 * (WORD_ROWS - 1 - r % WORD_ROWS);
        };
        while (row > top && !at_start()) {
            if (!gap) {
                const u32 here = flags();
                if (here & NOT_DIAGONAL) gap = here & NOT_DELETION ? 'I' : 'D';
                else step_diagonally();
                continue;
            }
            cigar.add(gap);
            score += scheme.gap_extend;
            bool goes_on;
            if (gap == 'D') goes_on = --column > 0 && flags() & DELETION_GOES_ON;
            else if (--row > top) goes_on = flags() & INSERTION_GOES_ON;
            else goes_on = kept(above, top, column).x != score + scheme.gap_open;
            if (!goes_on) gap = 0, score += scheme.gap_open;
        }
    }

    __device__ void follow() {
        const int block_rows = set[BLOCK_STRIPS] * STRIP_ROWS;
        while (!at_start()) {
            // Cheap blocks first, so that a warp's lanes fill their next windows together.
            int block;
            const auto row_above = [&] { return KeptRow(workspace, set, lane_pairs, slot / lane_pairs, block - 1); };
            do block = (row - 1) / block_rows;
            while (cross_diagonally(row_above(), block * block_rows) && !at_start());
            if (!at_start()) cross_window(row_above(), block * block_rows);
        }
        if (scheme.mode != LOCAL) cigar.add('I', row), row = 0;
        if (scheme.mode == GLOBAL) cigar.add('D', column), column = 0;
        cigar.flush();
    }
};

RESIDENT_KERNEL(3) trace(i32 mode, i32 gap_open, i32 gap_extend, i32 band, const i8* __restrict__ scores, i32 query_codes,
             i32 target_codes, const u8* queries, const u8* targets, const i64* fields, const i64* order, i64 pair_count,
             const i64* __restrict__ sets, u32* workspace, i32 floor, i32 zero, i32* results,
             const u8* __restrict__ identical, const i8* row_highest, i32 min_score, i32 lane_pairs, i64 set_count, u8* text) {
    __shared__ i8 block_scores[MAX_SCORES];
    __shared__ u8 block_identical[MAX_SCORES];
    for (int i = threadIdx.x; i < query_codes * target_codes; i += BLOCK_THREADS)
        block_scores[i] = scores[i], block_identical[i] = identical[i];
    __syncthreads();

    const int slots = WARP_LANES * lane_pairs, slot = thread_index() % slots;
    if (thread_index() / slots >= set_count) return;
    const i64* set = sets + thread_index() / slots * SET_FIELDS;
    const Pair pair = Pairs{queries, targets, fields, order, pair_count}.at(set, slot, band);
    if (pair.index < 0) return;
    const auto result = [&](int field) -> i32& { return results[field * pair_count + pair.index]; };
    if (result(SCORE) < min_score) return;

    u8* text_end = text + fields[TEXT_END * pair_count + pair.index];
    Trace trace{{mode, gap_open, gap_extend, band}, pair, block_scores, row_highest, block_identical, target_codes,
                set, workspace, lane_pairs, slot, zero, {text_end}, result(QUERY_END), result(TARGET_END), result(SCORE)};
    trace.follow();
    result(QUERY_START) = trace.row, result(TARGET_START) = trace.column;
    result(MATCHES) = trace.cigar.matches, result(COLUMNS) = trace.cigar.columns;
    result(TEXT_BYTES) = text_end - trace.cigar.text;
}
