// Follows each alignment back from its end, a warp to a pair, through the rows that sweep.cu kept. interface.py
// gives the method, and recurrence.cuh gives H, E and F. All lanes hold the same position. For each block:
//
//   cross_diagonally   lane l scores the cell l steps up the diagonal. A prefix sum gives H along it, were that the
//                      path, and it is the path if it arrives at the kept H.
//   cross_window       otherwise, lane l takes row l of a strip, and the warp fills the window along antidiagonals
//                      with four bits of directions for each cell. The path is then read from those.
//
//            edge              column
//   top   ====+==*===============+      the kept row
//             |   *********    0 |      * is the path
//             |            *  1  |      0, 1 and 2 are those lanes' cells at one step
//             |             *2   |
//   row       +--------------****+

#include "generated/trace.cuh"
#include "recurrence.cuh"
#include "sets.cuh"

static_assert(STRIP_ROWS == WARP_LANES, "a lane takes a row");

// A cell's directions: H is above its diagonal's sum; H is above E; the E and the F that leave it extend a gap.
// A word holds those of a row's eight steps, the first highest.
constexpr u32 NOT_DIAGONAL = 8, NOT_DELETION = 4, DELETION_GOES_ON = 2, INSERTION_GOES_ON = 1;
constexpr int WORD_STEPS = 8;
static_assert(4 * WORD_STEPS == 32 && WARP_LANES % WORD_STEPS == 0);
static_assert(CODE_SLACK >= STRIP_ROWS + WORD_STEPS, "lanes run past the last row and column");
constexpr u32 ZERO = 1u << 31;  // of the cells that a trace works out again

// How many lanes, from the first, say yes.
__device__ inline int leading_lanes(bool yes) { return __clz(__brev(__ballot_sync(WHOLE_WARP, !yes))); }

// A CIGAR, written from its end.
struct Cigar {
    u8* end;
    int size = 0, operation = 0, run = 0, matches = 0, columns = 0;

    __device__ void put(int character) {
        size++;
        if (lane_index() == 0) end[-size] = character;
    }

    __device__ void flush() {
        if (run) put(operation);
        for (; run; run = u32(run) / 10) put('0' + u32(run) % 10);
    }

    __device__ void add(int next, int count) {
        if (next != operation && count) flush(), operation = next;
        run += count, columns += count, matches += next == '=' ? count : 0;
    }

    // `count` columns, with a bit for each that is identical.
    __device__ void add_diagonal(u32 identical, int count) {
        while (count) {
            const int length = min(__clz(__brev(identical & 1 ? ~identical : identical)), count);
            add(identical & 1 ? '=' : 'X', length);
            identical = __funnelshift_rc(identical, 0, length), count -= length;
        }
    }
};

struct Trace {
    Scheme scheme;
    Pair pair;
    const i8 *scores, *row_highest;
    const u8* identical;
    int target_codes;
    int half, zero;  // which 16 bits of a kept word are this pair's, or -1 for all 32; and their zero
    u32* window;     // a row's cells and insertions for the next strip, then each strip's flags
    uint2* staged;   // the cells and insertions above a strip's next steps, in shared memory
    Cigar cigar;
    int row, column, score;  // where the trace stands, and the score of the alignment up to there
    int gap = 0;             // 'I' or 'D' inside one

    __device__ bool at_start() const { return !gap && (row == 0 || column == 0 || scheme.mode == LOCAL && score == 0); }

    __device__ bool in_band(int i, int j) const {
        return !IS_BANDED || u32(j - i - pair.low_diagonal) <= u32(pair.high_diagonal - pair.low_diagonal);
    }

    // H(i, j) and F(i+1, j), on a border or in the kept row above a block.
    __device__ int2 kept(const KeptRow& above, int i, int j) const {
        if (!in_band(i, j)) return {UNREACHED, UNREACHED};
        if (i == 0 || j == 0) {
            const int cell = i ? scheme.left_border(i) : scheme.top_border(j);
            return {cell, cell + scheme.gap(1)};
        }
        const uint2 words = __ldg(above.at(j));
        if (half < 0) return {int(words.x) - zero, int(words.y) - zero};
        return {Word<2>::cell(words.x, half) - zero, Word<2>::cell(words.y, half) - zero};
    }

    // Up to a warp's steps along the diagonal, as far as `most` or the alignment's start.
    struct Steps {
        int count, score;
        u32 identical;
    };

    __device__ Steps look_diagonally(int most) const {
        const int lane = lane_index(), back = min(lane, most - 1) + 1;
        const int entry = __ldg(pair.query + row - back) * target_codes + __ldg(pair.target + column - back);
        const int left = score - warp_running_sum<int>(__ldg(scores + entry));
        const int count = min(min(most, WARP_LANES), leading_lanes(scheme.mode != LOCAL || left != 0) + 1);
        return {count, __shfl_sync(WHOLE_WARP, left, count - 1), __ballot_sync(WHOLE_WARP, __ldg(identical + entry))};
    }

    __device__ void take(const Steps& steps) {
        cigar.add_diagonal(steps.identical, steps.count);
        row -= steps.count, column -= steps.count, score = steps.score;
    }

    // Cross the block by its diagonal if that adds up. A trace prefers the diagonal, so it is the path.
    __device__ bool cross_diagonally(const KeptRow& above, int top) {
        if (gap) return false;
        const int length = min(row - top, column), expected = kept(above, row - length, column - length).x;
        const Trace before = *this;
        while (true) {
            const int remaining = min(row - top, column);
            const Steps steps = look_diagonally(remaining);
            const bool starts = scheme.mode == LOCAL && steps.score == 0, ends = steps.count == remaining;
            if (ends && !starts && steps.score != expected) break;
            take(steps);
            if (starts || ends) return true;
        }
        *this = before;
        return false;
    }

    // The column at or before which no optimal path can have entered the block: from there, even the best score in
    // every row would not pay for the deletions.
    __device__ int window_edge(const KeptRow& above, int top) const {
        int gain = 0;
        for (int i = top + lane_index(); i < row; i += WARP_LANES) gain += __ldg(row_highest + __ldg(pair.query + i));
        gain = __shfl_sync(WHOLE_WARP, warp_running_sum(gain), WARP_LANES - 1);
        const int leftmost = max(top + pair.low_diagonal, 0), diagonal = column - (row - top);
        for (int edge = max(diagonal - 1, leftmost);; edge -= WARP_LANES) {
            const int j = edge - lane_index();
            const int possible = leading_lanes(
                j > leftmost && kept(above, top, j).x + gain - scheme.gap_extend * (diagonal - j) >= score);
            if (possible < WARP_LANES) return edge - possible;
        }
    }

    __device__ u32* flag_words(int width, int strip) const {
        const int steps = (width + 2 * STRIP_ROWS) & -WORD_STEPS;
        return window + 2 * steps + i64(strip) * (steps / WORD_STEPS * WARP_LANES);
    }

    // Shift in whether `higher` is above `lower`.
    static __device__ void flag(u32& flags, u32 higher, u32 lower) {
        flags = __funnelshift_l(lower - higher, flags, 1);
    }

    // A wavefront: at each step, a lane is one column behind the lane above it.
    __device__ void fill_strip(const KeptRow& above, int block_top, int top, int edge) const {
        const Recurrence<1> recurrence(ZERO + (scheme.mode == LOCAL ? 0 : UNREACHED), scheme.gap_open,
                                       scheme.gap_extend);
        const int lane = lane_index(), i = top + 1 + lane, width = column - edge;
        const bool passes_on = top + STRIP_ROWS < row && lane == WARP_LANES - 1;
        uint2* passed = (uint2*)window;
        u32* words = flag_words(width, (top - block_top) / STRIP_ROWS) + lane;
        const i8* row_scores = scores + __ldg(pair.query + i - 1) * target_codes;

        u32 cell = ZERO + (edge == 0 ? kept(above, i, 0).x : UNREACHED), diagonal = 0;
        u32 deletion = recurrence.opened(cell), insertion = deletion;
        for (int first = 0; first < width + min(row - top, STRIP_ROWS); first += WORD_STEPS, words += WARP_LANES) {
            if (first % WARP_LANES == 0) {
                const int x = min(first + lane, width);
                __syncwarp();
                if (top > block_top) {
                    staged[lane] = passed[x];
                } else {
                    const int2 over = kept(above, top, edge + x);
                    staged[lane] = {ZERO + over.x, ZERO + over.y};
                }
                __syncwarp();
            }
            // The lane's column at the first of these steps, counted from the edge.
            const int x = first - lane;
            const u8* letters = pair.target + (edge - 1 + x);
            uint2 *passing = passed + x, *arriving = staged + first % WARP_LANES;
            const int passes_from = passes_on ? -x : WORD_STEPS;
            u32 flags = 0;
#pragma unroll
            for (int step = 0; step < WORD_STEPS; step++) {
                const bool has_started = step > -x;
                uint2 over{__shfl_up_sync(WHOLE_WARP, cell, 1), __shfl_up_sync(WHOLE_WARP, insertion, 1)};
                if (lane == 0) over = arriving[step];
                const u32 substitution = __ldg(row_scores + (has_started ? __ldg(letters + step) : 0));
                u32 fresh = recurrence.best(recurrence.from_left(diagonal, substitution, deletion), over.y);  // H(i, j)
                if (!in_band(i, edge + x + step)) fresh = ZERO + u32(UNREACHED);
                const u32 leaving = recurrence.leaving(deletion, fresh);  // E(i, j+1)
                insertion = recurrence.leaving(over.y, fresh);            // F(i+1, j)
                flag(flags, fresh, diagonal + substitution);              // NOT_DIAGONAL
                flag(flags, fresh, deletion);                             // NOT_DELETION
                flag(flags, leaving, recurrence.opened(fresh));           // DELETION_GOES_ON
                flag(flags, insertion, recurrence.opened(fresh));         // INSERTION_GOES_ON
                diagonal = over.x;
                if (has_started) cell = fresh, deletion = leaving;
                if (step >= passes_from) passing[step] = {cell, insertion};
            }
            *words = flags;
        }
    }

    __device__ void cross_window(const KeptRow& above, int top) {
        const int edge = window_edge(above, top), width = column - edge;
        for (int strip_top = top; strip_top < row; strip_top += STRIP_ROWS) fill_strip(above, top, strip_top, edge);
        __syncwarp();
        const auto flags = [&](int i, int j) {
            const u32 strip = u32(i - 1 - top) / STRIP_ROWS, lane = u32(i - 1 - top) % STRIP_ROWS,
                      step = j - edge + lane;
            return flag_words(width, strip)[step / WORD_STEPS * WARP_LANES + lane] >> 4 * (~step % WORD_STEPS);
        };
        while (row > top && !at_start()) {
            if (!gap) {
                const int back = lane_index();
                const u32 own = back < min(row - top, column - edge) ? flags(row - back, column - back) : NOT_DIAGONAL;
                const int straight = leading_lanes(!(own & NOT_DIAGONAL));
                if (straight) take(look_diagonally(straight));
                if (straight < WARP_LANES && row > top && !at_start())
                    gap = __shfl_sync(WHOLE_WARP, own, straight) & NOT_DELETION ? 'I' : 'D';
                continue;
            }
            cigar.add(gap, 1);
            score += scheme.gap_extend;
            bool goes_on;
            if (gap == 'D') goes_on = --column > 0 && flags(row, column) & DELETION_GOES_ON;
            else if (--row > top) goes_on = flags(row, column) & INSERTION_GOES_ON;
            else goes_on = kept(above, top, column).x != score + scheme.gap_open;
            if (!goes_on) gap = 0, score += scheme.gap_open;
        }
        __syncwarp();
    }
};

// `slots` warps for each set, of which those beyond its pairs do nothing.
RESIDENT_KERNEL(8)
trace(i32 mode, i32 gap_open, i32 gap_extend, i32 band, const i8* scores, i32 target_codes, const u8* queries,
      const u8* targets, const i64* fields, const i64* order, i64 pair_count, const i64* __restrict__ sets,
      u32* workspace, i32 zero, i32* results, const u8* identical, const i8* row_highest, i32 min_score, i32 lane_pairs,
      u32 set_count, u32 slots, u8* text) {
    __shared__ uint2 staged[BLOCK_THREADS];
    const u32 warp = thread_index() / WARP_LANES, slot = warp % slots;
    if (warp / slots >= set_count) return;
    const i64* set = sets + i64(warp / slots) * SET_FIELDS;
    const Pair pair = Pairs{queries, targets, fields, order, pair_count}.at(set, slot, band);
    if (pair.index < 0) return;
    const auto result = [&](int field) -> i32& { return results[field * pair_count + pair.index]; };
    if (result(SCORE) < min_score) return;

    Trace trace{{mode, gap_open, gap_extend, band},
                pair,
                scores,
                row_highest,
                identical,
                target_codes,
                lane_pairs == 2 ? int(slot % 2) : -1,
                zero,
                workspace + set[TRACE_AT] + slot * set[TRACE_WORDS],
                staged + threadIdx.x - lane_index(),
                {text + fields[TEXT_END * pair_count + pair.index]},
                result(QUERY_END),
                result(TARGET_END),
                result(SCORE)};
    const int block_bits = 31 - __clz(int(set[BLOCK_STRIPS]) * STRIP_ROWS);
    while (!trace.at_start()) {
        const int block = trace.row - 1 >> block_bits, top = block << block_bits;
        const KeptRow above(workspace, set, lane_pairs, slot >> lane_pairs - 1, block - 1);
        if (!trace.cross_diagonally(above, top)) trace.cross_window(above, top);
    }
    if (mode != LOCAL) trace.cigar.add('I', trace.row), trace.row = 0;
    if (mode == GLOBAL) trace.cigar.add('D', trace.column), trace.column = 0;
    trace.cigar.flush();
    if (lane_index()) return;
    result(QUERY_START) = trace.row, result(TARGET_START) = trace.column;
    result(MATCHES) = trace.cigar.matches, result(COLUMNS) = trace.cigar.columns, result(TEXT_BYTES) = trace.cigar.size;
}
