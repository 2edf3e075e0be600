// Fills the matrices for their scores, their ends and their kept rows. recurrence.cuh gives H, E and F.
//
// The parallelism is inter-sequence (Rognes 2011): each lane has its own pair, or two in the halves of its words,
// so lanes exchange no cells. A warp takes one strip of all its pairs. A lane holds a column of the strip in
// registers, goes down it in an unrolled loop, and moves right:
//
//                  j-1       j
//   row `top`    corner    over       H and F from the strip above, which another warp is sweeping (sets.py)
//              +--------+--------+
//   r = 0      |cells[0]|   |    |    cells[r] is H(i, j-1), and is replaced by H(i, j)
//   r = 1      |cells[1]|   | F  |    deletions[r] is E(i, j), and is replaced by E(i, j+1)
//   ...        |    ...  -E->    |    `insertion` is F, carried down the column
//   r = 31     |        |   v    |
//              +--------+--------+
//                          below      H and F for the next strip: all that goes to memory
//
// Compiled for each LANE_PAIRS, IS_LOCAL and IS_BANDED.

#include "generated/sweep.cuh"
#include "recurrence.cuh"
#include "sets.cuh"

using W = Word<LANE_PAIRS>;

constexpr int GROUP_COLUMNS = 8;    // target letters in one load
constexpr int REPORT_COLUMNS = 32;  // how often a strip tells the next how far it is
constexpr int FINISHED = 0x7fffffff;

static_assert((DNA_CODES + PLAIN_CODES * FULL_QUALITY) * ((DNA_CODES + 3) / 4) <= TABLE_WORDS, "quality scores fit");
static_assert(PROTEIN_CODES * ((PROTEIN_CODES + 3) / 4) <= TABLE_WORDS, "protein scores fit");
static_assert(TABLE_WORDS * WARP_LANES * sizeof(u32) <= 48 << 10, "static shared memory, and offsets of 16 bits");
static_assert(MAX_TARGET_CODES <= WARP_LANES, "PlainScores has a lane for each target code");
static_assert(PLAIN_CODES == 4 && PAD == PLAIN_CODES, "PlainScores takes the codes up to PAD");
static_assert(STRIP_ROWS == 32 && STRIP_ROWS == 1 << ROW_BITS, "a word has a bit for each row, and a key its number");
static_assert(GROUP_COLUMNS == sizeof(u64) && REPORT_COLUMNS % GROUP_COLUMNS == 0);
static_assert(CODE_SLACK >= 2 * sizeof(u64), "load_codes reads two words from a sequence's end");
static_assert(LANE_PAIRS == 1 || LANE_PAIRS == 2);

// Unlike __byte_perm, with the selector bit that spreads a byte's sign.
__device__ inline u32 permute(u32 low, u32 high, u32 selector) {
    u32 bytes;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selector));
    return bytes;
}

// Past the first-level cache, which other multiprocessors' stores don't reach.
__device__ inline void load_if(bool wanted, const uint2* address, uint2& words) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p ld.global.cg.v2.u32 {%0, %1}, [%2]; }"
                 : "+r"(words.x), "+r"(words.y)
                 : "l"(address), "r"(u32(wanted))
                 : "memory");
}

__device__ inline void store_if(bool wanted, uint2* address, uint2 words) {
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p st.global.cg.v2.u32 [%2], {%0, %1}; }"
                 :
                 : "r"(words.x), "r"(words.y), "l"(address), "r"(u32(wanted))
                 : "memory");
}

// Eight codes from any position, with PAD from `length` on.
__device__ inline u64 load_codes(const u8* codes, int position, int length) {
    constexpr u64 PADS = PAD * 0x0101010101010101ull;
    const u64 address = u64(codes + min(position, length));
    const u64* words = (const u64*)(address & ~7ull);
    const int shift = 8 * (address & 7);
    const u64 real = position < length ? ~0ull >> 8 * max(position + GROUP_COLUMNS - length, 0) : 0;
    return (__ldg(words) >> shift | __ldg(words + 1) << 1 << (63 - shift)) & real | PADS & ~real;
}

// Two ways to get s(i, j). Each has a `key` for a row, made once, `enter` for a column, and `score` for a cell.
//
// Where every query letter is a plain base, a column's four scores fit a word for each pair, and
// a row's key is the permutation that picks its own.
struct PlainScores {
    u32 by_target;  // lane c has target code c's
    u32 column[LANE_PAIRS];

    __device__ u32 key(const int (&codes)[LANE_PAIRS]) const {
        u32 selector = 0;
        for (int p = 0; p < LANE_PAIRS; p++) {
            // PAD takes only a sign, so it scores 0 or -1.
            const u32 byte = 4 * p + codes[p] % PLAIN_CODES, sign = byte | 8;
            const u32 signs = sign * (LANE_PAIRS == 2 ? 0x10 : 0x1110);
            selector |= (signs | (codes[p] == PAD ? sign : byte)) << 8 * p;
        }
        return selector;
    }
    __device__ void enter(const int (&codes)[LANE_PAIRS]) {
        for (int p = 0; p < LANE_PAIRS; p++) column[p] = __shfl_sync(WHOLE_WARP, by_target, codes[p]);
    }
    __device__ u32 score(u32 key) const { return permute(column[0], column[LANE_PAIRS - 1], key); }
};

// Otherwise scores come from shared memory, where each lane has the table in a bank of its own.
struct TableScores {
    const i8* table;
    int row_words;
    u32 column;

    static constexpr int WORD_STRIDE = 4 * WARP_LANES;

    __device__ u32 key(const int (&codes)[LANE_PAIRS]) const { return W::of(codes) * row_words * WORD_STRIDE; }
    __device__ void enter(const int (&codes)[LANE_PAIRS]) {
        int offsets[LANE_PAIRS];
        for (int p = 0; p < LANE_PAIRS; p++) offsets[p] = codes[p] / 4 * WORD_STRIDE + 4 * lane_index() + codes[p] % 4;
        column = W::of(offsets);
    }
    __device__ u32 score(u32 key) const {
        int scores[LANE_PAIRS];
        for (int p = 0; p < LANE_PAIRS; p++) scores[p] = table[W::cell(key + column, p)];
        return W::of(scores);
    }
};

// Each pair's cell from its own row of a column, by halving: registers cannot be indexed.
template <int COUNT>
__device__ inline u32 pick(const u32 (&cells)[COUNT], int first_row, int last_row) {
    if constexpr (COUNT == 1) {
        return cells[0];
    } else {
        const u32 selector = 0x3210 + first_row % 2u * 0x0044 + last_row % 2u * 0x4400;
        u32 half[COUNT / 2];
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++) half[i] = permute(cells[2 * i], cells[2 * i + 1], selector);
        return pick(half, first_row >> 1, last_row >> 1);
    }
}

// One lane's share of one strip.
struct Strip {
    Scheme scheme;
    Recurrence<LANE_PAIRS> recurrence;
    int floor, zero;
    u32 row_scale;  // 1 << ROW_BITS, hidden from the compiler so that it multiplies on the idle unit
    Pair pairs[LANE_PAIRS];
    int top;                      // the row above the strip
    int first, last, last_above;  // columns that this strip and the one above sweep
    KeptRow above, below;
    bool passes_on;
    volatile int* progress;  // the last column written; the strip above has the slot before

    // The best end so far: the highest score, then the lowest column, then the lowest row.
    u32 best, best_key[LANE_PAIRS];
    int best_column[LANE_PAIRS];

    // H in row 0 or column 0.
    __device__ u32 border(int row, int column) const {
        const int score = zero + (row ? scheme.left_border(row) : scheme.top_border(column));
        int cells[LANE_PAIRS];
        for (int p = 0; p < LANE_PAIRS; p++) {
            const bool inside = column - row >= pairs[p].low_diagonal && column - row <= pairs[p].high_diagonal;
            cells[p] = !IS_BANDED || inside ? score : floor;
        }
        return W::of(cells);
    }

    // H(top, column) and F(top + 1, column).
    __device__ uint2 from_above(int column) const {
        if (top == 0) {
            const u32 cell = border(0, column);
            return {cell, recurrence.opened(cell)};
        }
        return column <= last_above ? __ldcg(above.at(column)) : uint2{recurrence.floor, recurrence.floor};
    }

    // Until the strip above has written `column`. `known` is how far it was when last seen.
    __device__ void await(int column, int& known) const {
        if (top == 0 || known >= column) return;
        while ((known = progress[-1]) < column) __nanosleep(200);
        __threadfence();
    }

    __device__ void report(int column) const {
        __threadfence();
        __syncwarp();
        if (lane_index() == 0) *progress = column;
    }

    // A bit for each row of the strip that is in the pair's band at this column.
    __device__ u32 rows_in_band(const Pair& pair, int column) const {
        const int lowest = column - pair.high_diagonal - top - 1, highest = column - pair.low_diagonal - top - 1;
        return __funnelshift_lc(0, ~0u, max(lowest, 0)) & ~__funnelshift_lc(0, ~0u, max(highest + 1, 0));
    }

    // Notes the column, for each pair whose cell beats its best.
    __device__ void consider(u32 cells, int column, u32 keys) {
        // Not __vibmax: where its result replaces an argument, CUDA 13.0 always finds them equal.
        const u32 higher = W::max3(best, cells, 0), changed = higher ^ best;
        best = higher;
        for (int p = 0; p < LANE_PAIRS; p++)
            if (W::cell(changed, p)) best_column[p] = column, best_key[p] = keys;
    }

    template <class Scores>
    __device__ void sweep(Scores scores, const u64 (&query)[LANE_PAIRS][STRIP_ROWS / 8]) {
        u32 keys[STRIP_ROWS], cells[STRIP_ROWS], deletions[STRIP_ROWS];
        int codes[LANE_PAIRS], end_rows[LANE_PAIRS];
#pragma unroll
        for (int r = 0; r < STRIP_ROWS; r++) {
            for (int p = 0; p < LANE_PAIRS; p++) codes[p] = u8(query[p][r / 8] >> 8 * (r % 8));
            keys[r] = scores.key(codes);
            cells[r] = !IS_BANDED || first == 1 ? border(top + 1 + r, 0) : recurrence.floor;
            deletions[r] = recurrence.opened(cells[r]);
        }
        // Outside local mode an alignment ends in the query's last row, from these columns on.
        int ends_from[LANE_PAIRS];
        for (int p = 0; p < LANE_PAIRS; p++) {
            end_rows[p] = pairs[p].rows - 1 - top;
            ends_from[p] = u32(end_rows[p]) >= STRIP_ROWS ? FINISHED : scheme.mode == GLOBAL ? pairs[p].columns : 1;
            best_column[p] = best_key[p] = 0;
        }
        best = recurrence.floor;

        const u32 border_slope = W::of(scheme.mode == GLOBAL ? scheme.gap_extend : 0);
        const int last_loaded = top ? last_above : 0;
        int known = 0;
        await(min(first, last_above), known);
        u32 corner = first == 1 ? border(top, 0) : from_above(first - 1).x;
        uint2 next = from_above(first);
        for (int group = first; group <= last; group += GROUP_COLUMNS) {
            u64 letters[LANE_PAIRS];
            for (int p = 0; p < LANE_PAIRS; p++) letters[p] = load_codes(pairs[p].target, group - 1, pairs[p].columns);
            for (int p = 0; p < LANE_PAIRS; p++)
                prefetch(pairs[p].target + min(group + 4 * GROUP_COLUMNS, pairs[p].columns));
            await(min(group + GROUP_COLUMNS, last_above), known);
            const int end = min(group + GROUP_COLUMNS, last + 1);
            u32 letter = 0x8880;  // picks a byte, and fills up with the first's sign, which is 0
#pragma unroll 1
            for (int column = group; column < end; column++) {
                const uint2 over = next;
                // No branches in this loop: they would cost a tenth of its time.
                if (IS_BANDED) next = {top ? recurrence.floor : border(0, column + 1), 0};
                else next.x -= border_slope;
                next.y = recurrence.opened(next.x);
                load_if(column < last_loaded, above.at(column + 1), next);
                prefetch(above.at(column + GROUP_COLUMNS));
                for (int p = 0; p < LANE_PAIRS; p++) codes[p] = permute(letters[p], letters[p] >> 32, letter);
                letter++;
                scores.enter(codes);
                const u32 in_band[] = {rows_in_band(pairs[0], column), rows_in_band(pairs[LANE_PAIRS - 1], column)};

                // No cell is further below the one over the strip than a gap down to it. Counted from
                // there, a cell leaves room in its word for its row, with upper rows higher.
                const u32 base =
                    IS_BANDED || LANE_PAIRS == 1 ? recurrence.floor : over.x + scheme.gap(STRIP_ROWS) * W::of(1);
                const u32 lower_row = 0 - base * row_scale, upper_row = lower_row + W::of(1);
                u32 best_keyed = 0;

                u32 insertion = over.y;  // F(top + 1, j)
                u32 from_left = recurrence.from_left(corner, scores.score(keys[0]), deletions[0]);
                corner = over.x;
#pragma unroll
                for (int r = 0; r < STRIP_ROWS; r++) {
                    u32 cell = recurrence.best(from_left, insertion);  // H(i, j)
                    // F(i+1, j). Opening a gap from F never beats extending it, so the next row need not wait for H.
                    if (!IS_BANDED) insertion = recurrence.leaving(insertion, from_left);
                    // max(H(i, j-1) + s(i+1, j), E(i+1, j)), before cells[r] is overwritten, which saves a move.
                    if (r + 1 < STRIP_ROWS)
                        from_left = recurrence.from_left(cells[r], scores.score(keys[r + 1]), deletions[r + 1]);
                    if (IS_BANDED) {
                        // Outside the band, H is the floor.
                        const u32 inside =
                            permute(in_band[0] << 7 - r % 8, in_band[1] << 7 - r % 8, 0xcc88 + r / 8 * 0x1111);
                        cell = cell & inside | recurrence.floor & ~inside;
                        insertion = recurrence.leaving(insertion, cell);
                    }
                    cells[r] = cell;
                    deletions[r] = recurrence.leaving(deletions[r], cell);  // E(i, j+1)
                    // The highest of H << ROW_BITS | rows below it, two rows at a time.
                    if (IS_LOCAL && r % 2)
                        best_keyed = W::max3(r > 1 ? best_keyed + W::of(2) : 0, cells[r - 1] * row_scale + upper_row,
                                             cell * row_scale + lower_row);
                }
                store_if(passes_on, below.at(column), {cells[STRIP_ROWS - 1], insertion});

                if (IS_LOCAL) {
                    const u32 highest =
                        base + (best_keyed >> ROW_BITS & W::of((~0u >> 32 - 32 / LANE_PAIRS) >> ROW_BITS));
                    consider(highest, column, best_keyed);
                } else if (column >= min(ends_from[0], ends_from[LANE_PAIRS - 1])) {
                    const u32 picked = pick(cells, end_rows[0], end_rows[LANE_PAIRS - 1]);
                    int ends[LANE_PAIRS];
                    for (int p = 0; p < LANE_PAIRS; p++)
                        ends[p] = column >= ends_from[p] && column <= pairs[p].columns ? W::cell(picked, p) : floor;
                    consider(W::of(ends), column, 0);
                }
            }
            if ((end - first) % REPORT_COLUMNS == 0) report(end - 1);
        }
    }

    // Strips hand their ends in from the top down, so the results need no atomics.
    __device__ void finish(volatile i32* results, i64 count) const {
        int known = 0;
        await(FINISHED, known);
        for (int p = 0; p < LANE_PAIRS; p++) {
            if (pairs[p].index < 0 || W::cell(best, p) == floor) continue;
            volatile i32* own = results + pairs[p].index;
            const int score = W::cell(best, p) - zero, so_far = own[SCORE * count];
            if (score < so_far || score == so_far && best_column[p] >= own[TARGET_END * count]) continue;
            own[SCORE * count] = score;
            own[TARGET_END * count] = best_column[p];
            own[QUERY_END * count] = IS_LOCAL ? top + STRIP_ROWS - W::cell(best_key[p], p) % STRIP_ROWS : pairs[p].rows;
        }
        report(FINISHED);
    }
};

// Warps take strips in the order of the list, so the strip that one waits for is always running.
RESIDENT_KERNEL(3)
sweep(i32 mode, i32 gap_open, i32 gap_extend, i32 band, const i8* __restrict__ scores, i32 query_codes,
      i32 target_codes, const u8* queries, const u8* targets, const i64* fields, const i64* order, i64 pair_count,
      const i64* __restrict__ sets, u32* workspace, i32 floor, i32 zero, i32* results, u32 row_scale,
      const i32* __restrict__ strips, i32 strip_count, i32* progress) {
    __shared__ u32 table[TABLE_WORDS * WARP_LANES];
    const auto four_scores = [&](int query, int query_step, int target, int target_step) {
        u32 word = 0;
        for (int i = 0; i < 4; i++)
            word |=
                u8(scores[(query + i * query_step) * target_codes + min(target + i * target_step, target_codes - 1)])
                << 8 * i;
        return word;
    };
    const int row_words = (target_codes + 3) / 4, lane = lane_index();
    for (int word = threadIdx.x / WARP_LANES; word < query_codes * row_words; word += BLOCK_THREADS / WARP_LANES)
        table[word * WARP_LANES + lane] = four_scores(word / row_words, 0, word % row_words * 4, 1);
    const u32 by_target = four_scores(0, 1, lane, 0);
    __syncthreads();

    const Scheme scheme{IS_LOCAL ? LOCAL : mode, gap_open, gap_extend, band};
    const Pairs pairs{queries, targets, fields, order, pair_count};
    while (true) {
        const int ticket = __shfl_sync(WHOLE_WARP, lane ? 0 : atomicAdd(progress + strip_count, 1), 0);
        if (ticket >= strip_count) return;
        const i64* set = sets + i64(strips[2 * ticket]) * SET_FIELDS;
        const int number = strips[2 * ticket + 1], block_strips = set[BLOCK_STRIPS];
        const bool has_pair = lane * LANE_PAIRS < set[PAIR_COUNT];
        const int kept_lane = has_pair ? lane : 0;  // an idle lane follows along, and stores nothing

        const i64 top = i64(number) * STRIP_ROWS, columns = set[SET_COLUMNS];
        Strip strip{scheme,
                    {floor, gap_open, gap_extend},
                    floor,
                    zero,
                    row_scale,
                    {},
                    int(top),
                    IS_BANDED ? int(max(top + 1 + set[LOW_DIAGONAL], 1ll)) : 1,
                    int(IS_BANDED ? min(top + STRIP_ROWS + set[HIGH_DIAGONAL], columns) : columns),
                    int(IS_BANDED ? min(top + set[HIGH_DIAGONAL], columns) : columns),
                    {workspace, set, LANE_PAIRS, kept_lane, max(number - 1, 0) / block_strips},
                    {workspace, set, LANE_PAIRS, kept_lane, number / block_strips},
                    has_pair && number + 1 < set[STRIPS],
                    progress + set[FIRST_STRIP] + number};
        u64 query[LANE_PAIRS][STRIP_ROWS / 8], beyond_pad = 0;
        for (int p = 0; p < LANE_PAIRS; p++) {
            strip.pairs[p] = pairs.at(set, lane * LANE_PAIRS + p, band);
#pragma unroll
            for (int i = 0; i < STRIP_ROWS / 8; i++) {
                query[p][i] = load_codes(strip.pairs[p].query, top + 8 * i, strip.pairs[p].rows);
                beyond_pad |= (query[p][i] | query[p][i] + (127 - PAD) * 0x0101010101010101ull) & 0x8080808080808080;
            }
        }
        if (__any_sync(WHOLE_WARP, beyond_pad != 0)) strip.sweep(TableScores{(const i8*)table, row_words}, query);
        else strip.sweep(PlainScores{by_target}, query);
        strip.finish(results, pair_count);
    }
}
