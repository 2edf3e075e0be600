// Y-drop extension: one warp fills one tile of the DP matrix and traces it back. interface.py gives the recurrence
// (H, E and F, after Gotoh 1982) and the rule that drops a cell.
//
// A tile is swept in strips of STRIP_ROWS rows. A strip covers only the columns that are still alive, so the strips
// follow the alignment down the matrix:
//
//   origin ── query ──▶                 In a strip, a lane keeps LANE_ROWS rows of H and E in registers, and is one
//     │ ███████                         column behind the lane above it:
//  target  █████████
//     │        ████████                   lane 0   . . . . . s      At step s, lane l is in column s - l. It gets H
//     ▼            ████████               lane 1   . . . . s        and F of the row above, and the query's base,
//                                         lane 2   . . . s          by a shuffle from lane l - 1.
//
// Lane 0 reads its row above from `edge`, and the last lane writes its bottom row there for the next strip.
// Each cell leaves four bits of directions: 16 for a lane's step, its first row's highest. Pairs that earlier
// alignments have taken are barred from the diagonal move, so that no two alignments share one.

#include "generated/sweep.cuh"
#include "../dp/recurrence.cuh"

constexpr int DIRECTION_BITS = 4;
constexpr int WORD_PAIRS = 1 << PAIR_WORD_BITS;
constexpr int WORD_STEPS = 32 / LANE_ROWS;  // in a word of bits for taken cells
constexpr u32 NEVER = ~0u;

static_assert(LANES == WARP_LANES && STRIP_ROWS == LANES * LANE_ROWS, "a warp sweeps a strip");
static_assert(LANE_ROWS == 4, "a lane's taken bits for LANES steps are one uint4, and `is_live` names its rows");
static_assert(LANE_ROWS * DIRECTION_BITS == 16, "a lane's directions for one step are a u16");
static_assert(BY_GAP == 8 && FROM_ABOVE == 4 && E_EXTENDS == 2 && F_EXTENDS == 1, "the order of `append_less`");
static_assert(2ull * ZERO * STRIP_ROWS <= 1ull << 32, "`rank_of` fits 32 bits while a tile gains less than ZERO");
static_assert(CLASS_BITS == 7 && UNKNOWN == 4, "a class is prmt's selector: 0 to 3 for a base, 4 for the other word");

// A cell with its row in the strip below it, so that the greatest is the best.
__device__ inline u32 rank_of(u32 cell, int row) { return cell * STRIP_ROWS + (STRIP_ROWS - 1 - row); }

// Appends a bit that says whether a < b.
__device__ inline u32 append_less(u32 bits, u32 a, u32 b) { return __funnelshift_l(a - b, bits, 1); }

// The signed byte that a base's class picks from its row's four scores, or else the score of an unknown base.
__device__ inline u32 pick_score(u32 scores, u32 unknown, u32 selector) {
    u32 score;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(score) : "r"(scores), "r"(unknown), "r"(selector));
    return score;
}

// For prmt: the class's byte, and its sign in the three above.
__device__ inline u32 selector_of(u8 code) { return (code & CLASS_BITS) * 0x1111 + 0x8880; }

struct PairWords {
    const u64 *keys, *words;
    i64 count;

    // The first whose key is no less.
    __device__ i64 find(u64 key) const {
        i64 low = 0, high = count;
        while (low < high) {
            const i64 middle = (low + high) / 2;
            if (keys[middle] < key) low = middle + 1;
            else high = middle;
        }
        return low;
    }
};

struct Tile {
    const u8 *target, *query;
    i64 target_origin, query_origin;
    int step, rows_left, columns_left;
    const i8* scores;
    Recurrence<1> recurrence;
    int ydrop, width, steps;  // a strip has room for `steps`
    uint2* edge;              // for each column, H above the strip and the F that leaves it
    u32* taken;               // a lane's own bits: four words for each LANES steps, interleaved with other lanes'
    u16* directions;
    int* firsts;  // each strip's first column

    u32 best = ZERO;
    int best_row = 0, best_column = 0;
    int first = 0, edge_start = 0, edge_end = 0;  // the next strip's first column, and where `edge` has it

    // Row 0: the origin, and the gap that leaves it along the row.
    __device__ void start(int gap_open, int gap_extend) {
        edge_end = 1 + min(max(ydrop - gap_open, 0) / gap_extend, columns_left);
        for (int column = lane_index(); column < edge_end; column += LANES) {
            const u32 cell = column ? ZERO - gap_open - column * gap_extend : ZERO;
            edge[column] = {cell, recurrence.opened(cell)};
        }
        __syncwarp();
    }

    __device__ int columns() const { return min(width, columns_left + 1 - first); }

    __device__ u32& taken_word(int at) const { return taken[at / LANES * LANES * LANE_ROWS + at % LANES / WORD_STEPS]; }

    // Turns the taken pairs in the lane's rows into a bit for each of its cells, in the order of the sweep.
    __device__ void mark_taken(int strip, const PairWords& pairs) const {
        for (int at = 0; at < steps; at += LANES) (uint4&)taken_word(at) = {};
        for (int r = 0; r < LANE_ROWS; r++) {
            const int row = strip * STRIP_ROWS + lane_index() * LANE_ROWS + r + 1;
            if (row > rows_left) break;
            const i64 position = target_origin + step * row, bit = position % WORD_PAIRS;
            const u64 origin_key = (position / WORD_PAIRS << PAIR_QUERY_BITS) + query_origin - bit;
            const u64 least = origin_key + (step > 0 ? first : 1 - first - columns());
            for (i64 at = pairs.find(least); at < pairs.count && pairs.keys[at] < least + columns(); at++) {
                const int when = step * int(pairs.keys[at] - origin_key) - first + lane_index();
                taken_word(when) |= u32(pairs.words[at] >> bit & 1) << when % WORD_STEPS * LANE_ROWS + r;
            }
        }
    }

    // Returns how many columns it has put in `edge`.
    template <bool AVOIDS>
    __device__ int sweep(int strip) {
        const int lane = lane_index(), own_columns = columns();
        const u32 unknown = u8(scores[UNKNOWN]);
        u32 row_scores[LANE_ROWS], H[LANE_ROWS], E[LANE_ROWS];
#pragma unroll
        for (int r = 0; r < LANE_ROWS; r++) {
            const int row = strip * STRIP_ROWS + lane * LANE_ROWS + r + 1;
            const int base = row <= rows_left ? target[target_origin + step * row] & CLASS_BITS : UNKNOWN;
            row_scores[r] = *(const u32*)(scores + base * (CLASS_BITS + 1));
            H[r] = E[r] = DROPPED;
        }
        u32 corner = DROPPED, F = DROPPED, selector = selector_of(UNKNOWN), peak = best, own_rank = 0;
        int own_step = 0, at = 0;
        u16* own_directions = directions + i64(strip) * steps * LANES + lane;
        for (bool is_live = true; at < steps && (is_live || edge_start + at < edge_end);) {
            const uint2 entering =
                edge_start + at + lane < edge_end ? edge[edge_start + at + lane] : uint2{DROPPED, DROPPED};
            const u32 selectors = selector_of(query[query_origin + step * i64(min(first + at + lane, columns_left))]);
            __syncwarp();
#pragma unroll 1
            for (int word = 0; word < LANES / WORD_STEPS; word++) {
                const u32 taken_cells = AVOIDS ? taken_word(at) : 0;
#pragma unroll
                for (int s = 0; s < WORD_STEPS; s++, at++) {
                    const auto from_above = [&](u32 own, u32 first_lanes) {
                        const u32 above = __shfl_up_sync(WHOLE_WARP, own, 1);
                        const u32 edges = __shfl_sync(WHOLE_WARP, first_lanes, at % LANES);
                        return lane ? above : edges;
                    };
                    u32 diagonal = corner, bits = 0, rank = 0;
                    corner = from_above(H[LANE_ROWS - 1], entering.x);
                    F = from_above(F, entering.y);
                    selector = from_above(selector, selectors);
                    peak = max(peak, __shfl_up_sync(WHOLE_WARP, peak, 1));
                    const u32 least = at - lane < own_columns ? peak - ydrop : NEVER;
#pragma unroll
                    for (int r = 0; r < LANE_ROWS; r++) {
                        const bool is_taken = taken_cells >> s * LANE_ROWS + r & 1;
                        const u32 paired = is_taken ? 0 : diagonal + pick_score(row_scores[r], unknown, selector);
                        const u32 highest = Word<1>::max3(paired, E[r], F);
                        const u32 cell = highest < least ? DROPPED : highest, opened = recurrence.opened(cell);
                        bits = append_less(append_less(bits, paired, highest), E[r], F);
                        E[r] = recurrence.leaving(E[r], cell);
                        F = recurrence.leaving(F, cell);
                        bits = append_less(append_less(bits, opened, E[r]), opened, F);
                        diagonal = H[r], H[r] = cell;
                        rank = max(rank, rank_of(cell, r));
                    }
                    if (rank > own_rank) own_rank = rank, own_step = at;
                    peak = max(peak, rank / STRIP_ROWS);
                    own_directions[at * LANES] = bits;
                    if (lane == LANES - 1 && at >= lane) edge[at - lane] = {H[LANE_ROWS - 1], F};
                }
            }
            const u32 highest = Word<1>::max3(Word<1>::max3(corner, H[0], H[1]), H[2], H[3]);
            is_live = __any_sync(WHOLE_WARP, highest > DROPPED);
        }
        note_best(strip, own_rank - lane * LANE_ROWS, first + own_step - lane);
        __syncwarp();
        return at - (LANES - 1);
    }

    __device__ void note_best(int strip, u32 own_rank, int own_column) {
        u32 rank = own_rank;
        for (int apart = 1; apart < LANES; apart *= 2) rank = max(rank, __shfl_xor_sync(WHOLE_WARP, rank, apart));
        const int row = STRIP_ROWS - 1 - rank % STRIP_ROWS;
        const int column = __shfl_sync(WHOLE_WARP, own_column, row / LANE_ROWS);
        if (rank / STRIP_ROWS > best)
            best = rank / STRIP_ROWS, best_row = strip * STRIP_ROWS + row + 1, best_column = column;
    }

    // Narrows the edge to its first and last cells that are still within `ydrop`. False if there are none.
    __device__ bool narrow(int filled) {
        edge_start = edge_end = 0;
        for (int at = 0; at < filled; at += LANES) {
            const int own = at + lane_index();
            if (const u32 live = __ballot_sync(WHOLE_WARP, own < filled && edge[own].x >= best - ydrop)) {
                if (!edge_end) edge_start = at + __ffs(live) - 1;
                edge_end = at + LANES - __clz(live);
            }
        }
        first += edge_start;
        return edge_end;
    }

    // A cell outside what was swept reads as reached by a gap, which ends a run.
    __device__ u32 directions_at(int row, int column) const {
        if (row < 1) return BY_GAP;
        const int strip = (row - 1) / STRIP_ROWS, lane = (row - 1) % STRIP_ROWS / LANE_ROWS;
        const int at = column - firsts[strip] + lane;
        if (at < 0 || at >= steps) return BY_GAP;
        return directions[(i64(strip) * steps + at) * LANES + lane] >>
               DIRECTION_BITS * (LANE_ROWS - 1 - (row - 1) % LANE_ROWS);
    }

    // The lanes look along the path's way together, up to the first cell where `bit` is as `ending`.
    __device__ int stretch(int row, int column, int up, int back, u32 bit, u32 ending) const {
        for (int length = 0;; length += LANES) {
            const int away = length + lane_index();
            const u32 found = directions_at(row - away * up, column - away * back) & bit;
            if (const u32 ends = __ballot_sync(WHOLE_WARP, found == ending)) return length + __ffs(ends) - 1;
        }
    }

    // From the best cell back to the origin. Returns the number of runs.
    __device__ int trace(i32* runs) const {
        int count = 0;
        for (int row = best_row, column = best_column; row > 0;) {
            if (const int length = stretch(row, column, 1, 1, BY_GAP, BY_GAP)) {
                row -= length, column -= length;
                i32* run = runs + RUN_COLUMNS * count++;
                if (lane_index() == 0) run[TARGET] = row + 1, run[QUERY] = column + 1, run[LENGTH] = length;
            } else if (directions_at(row, column) & FROM_ABOVE) {
                row -= 1 + stretch(row - 1, column, 1, 0, F_EXTENDS, 0);
            } else {
                column -= 1 + stretch(row, column - 1, 0, 1, E_EXTENDS, 0);
            }
        }
        return count;
    }
};

// Warps take tiles until none are left. Each has its own row of `edges`, `taken`, `directions` and `firsts`.
RESIDENT_KERNEL(4)
extend_tiles(const u8* __restrict__ target, const u8* __restrict__ query, const i64* __restrict__ origins, i32 tiles,
             const i8* __restrict__ scores, i32 gap_open, i32 gap_extend, i32 ydrop, i32 strips, i32 width,
             const u64* __restrict__ keys, const u64* __restrict__ words, i64 word_count, i32 warps, u32* edges,
             u32* taken, u16* directions, i32* firsts, i32* runs, i64* outcomes, i32* tickets) {
    const i64 warp = __shfl_sync(WHOLE_WARP, thread_index() / LANES, 0);  // so the compiler knows that lanes agree
    if (warp >= warps) return;
    const int steps = width + LANES, far = 1 << 30;
    for (i64 number = warp; number < tiles;
         number = warps + __shfl_sync(WHOLE_WARP, lane_index() ? 0 : atomicAdd(tickets, 1), 0)) {
        const i64* origin = origins + number * ORIGIN_COLUMNS;
        Tile tile{target,
                  query,
                  origin[TARGET],
                  origin[QUERY],
                  int(origin[STEP]),
                  int(min(origin[ROWS_LEFT], i64(far))),
                  int(min(origin[COLUMNS_LEFT], i64(far))),
                  scores,
                  {DROPPED, gap_open, gap_extend},
                  ydrop,
                  width,
                  steps,
                  (uint2*)edges + warp * steps,
                  taken + (warp * steps + lane_index()) * LANE_ROWS,
                  directions + warp * strips * steps * LANES,
                  firsts + warp * strips};
        tile.start(gap_open, gap_extend);
        bool goes_on = true;
        for (int strip = 0; goes_on && strip < strips && strip * STRIP_ROWS < tile.rows_left; strip++) {
            if (lane_index() == 0) tile.firsts[strip] = tile.first;
            if (word_count) tile.mark_taken(strip, {keys, words, word_count});
            goes_on = tile.narrow(word_count ? tile.sweep<true>(strip) : tile.sweep<false>(strip));
        }
        const int count = tile.trace(runs + number * strips * STRIP_ROWS * RUN_COLUMNS);
        if (lane_index() == 0) outcomes[number] = count, outcomes[tiles + number] = goes_on;
        __syncwarp();
    }
}
