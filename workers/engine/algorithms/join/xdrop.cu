// Extends each locus's anchors with gaps, best first, a warp to a locus. interface.py has the terms and the rules.
//
// A row of the band is computed at once. Cell k lies on a diagonal, and a lane has CELLS neighbours:
//
//   row r - 1     . . H(k) H(k+1) . .        H(k)   is on cell k's own diagonal, so it is in the same register
//                      \    |                H(k+1) is above it: F comes from the right, by one shuffle
//   row r         . . E -> H(k) . . .        E      comes from any cell to the left
//
// With D(k) = max(H(k) + s, F(k)), and gaps of o + L e, E(k) = max over j < k of (D(j) + j e), less o + k e. That is a
// running maximum, which takes five shuffles (Khajeh-Saeed, Poole and Perot 2010).

#include "generated/xdrop.cuh"

static_assert((NARROW_BAND | SHORT_BAND | WIDE_BAND) % WARP_LANES == 0, "the band moves by one lane");
static_assert(SCORE == 0 && QUERY_START == 1 && QUERY_END == 2 && TARGET_START == 3 && TARGET_END == 4, "as Box");
static_assert(QUERY == 0 && QUERY_AT == 1 && TARGET_AT == 2 && ANCHOR_SCORE == 3, "as Anchor");

struct Box {
    int score, query_start, query_end, target_start, target_end;
};
struct alignas(16) Anchor {
    int query, query_at, target_at, score;
};
struct Cell {
    int score, row, column;
};

__device__ inline int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (int distance = 1; distance < WARP_LANES; distance *= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
#endif
}

// The value of the lane that is `step` further on, if there is one.
__device__ inline int from_neighbour(int value, int step) {
    const int theirs = __shfl_sync(WHOLE_WARP, value, lane_index() + step);
    return u32(lane_index() + step) < WARP_LANES ? theirs : DROPPED;
}

struct Pair {
    const i8* scores;
    const u8 *query, *target;
    int query_length, target_length, gap_open, gap_extend;

    // One way from the anchor, to the best cell.
    template <int WIDTH>
    __device__ Cell sweep(int query_at, int target_at, int step, int drop, int enough) const {
        constexpr int CELLS = WIDTH / WARP_LANES;
        const int rows = step > 0 ? query_length - query_at : query_at;
        const u32 columns = step > 0 ? target_length - target_at : target_at;
        const u8 *row_letters = query + query_at - (step > 0), *column_letters = target + target_at - (step > 0);
        const int first_k = lane_index() * CELLS, first_gap = gap_open + gap_extend;

        int offset = -WIDTH / 2;        // cell k is in column row + offset + k
        int cells[CELLS], gaps[CELLS];  // H, and the F that leaves it
#pragma unroll
        for (int i = 0; i < CELLS; i++) {
            const int column = offset + first_k + i, cell = column ? -gap_open - gap_extend * column : 0;
            cells[i] = column >= 0 && cell >= -drop ? cell : DROPPED;
            gaps[i] = cells[i] - first_gap;
        }

        Cell best{};
        for (int row = 1; row <= rows && best.score < enough; row++) {
            const i8* row_scores = scores + row_letters[step * row] * TABLE_CODES;
            const int first_column = row + offset + first_k, cut = best.score - drop;
            const int next_gap = from_neighbour(gaps[0], 1);
            int insertions[CELLS], leftward[CELLS], running = DROPPED;
#pragma unroll
            for (int i = 0; i < CELLS; i++) {
                const int column = first_column + i;
                const int score = row_scores[u32(column - 1) < columns ? column_letters[step * column] : PAD];
                insertions[i] = i + 1 < CELLS ? gaps[(i + 1) % CELLS] : next_gap;
                cells[i] = max(cells[i] + score, insertions[i]);
                leftward[i] = running;
                running = max(running, cells[i] + (first_k + i) * gap_extend);
            }
            for (int distance = 1; distance < WARP_LANES; distance *= 2)
                running = max(running, __shfl_up_sync(WHOLE_WARP, running, distance));
            running = from_neighbour(running, -1);

            int highest = DROPPED;
#pragma unroll
            for (int i = 0; i < CELLS; i++) {
                const int cell = max(cells[i], max(running, leftward[i]) - gap_open - (first_k + i) * gap_extend);
                cells[i] = cell >= cut ? cell : DROPPED;
                gaps[i] = max(max(insertions[i] - gap_extend, cells[i] - first_gap), DROPPED);
                // Above the cut, with the cell's number below it so that the first of equals wins.
                highest = max(highest, cells[i] == DROPPED ? DROPPED : (cell - cut) * WIDTH + WIDTH - 1 - first_k - i);
            }
            highest = warp_max(highest);
            if (highest < 0) break;
            if (u32(highest) / WIDTH <= drop) continue;

            const int k = WIDTH - 1 - u32(highest) % WIDTH;
            best = {cut + int(u32(highest) / WIDTH), row, row + offset + k};
            if (abs(k - WIDTH / 2) < WIDTH / 8) continue;
            const int lanes = k > WIDTH / 2 ? 1 : -1;
            offset += lanes * CELLS;
#pragma unroll
            for (int i = 0; i < CELLS; i++)
                cells[i] = from_neighbour(cells[i], lanes), gaps[i] = from_neighbour(gaps[i], lanes);
        }
        return best;
    }

    template <int WIDTH>
    __device__ Box extend(int query_at, int target_at, int drop, int enough) const {
        const Cell ahead = sweep<WIDTH>(query_at, target_at, 1, drop, enough);
        const Cell back = sweep<WIDTH>(query_at, target_at, -1, drop, enough - ahead.score);
        return {ahead.score + back.score, query_at - back.row, query_at + ahead.row, target_at - back.column,
                target_at + ahead.column};
    }
};

// Drops the anchors in the box or on its edge, and returns the best of the others, or one that scores 0.
__device__ inline Anchor best_outside(Anchor* anchors, i64 count, const Box& box, int query_offset, int target_offset) {
    Anchor best{};
    for (i64 i = lane_index(); i < count; i += WARP_LANES) {
        Anchor own = anchors[i];
        own.query_at -= query_offset, own.target_at -= target_offset;
        if (box.query_start <= own.query_at && own.query_at <= box.query_end && box.target_start <= own.target_at &&
            own.target_at <= box.target_end)
            anchors[i].score = own.score = 0;
        const bool is_earlier =
            own.query_at != best.query_at ? own.query_at < best.query_at : own.target_at < best.target_at;
        if (own.score != best.score ? own.score > best.score : is_earlier) best = own;
    }
    const int score = warp_max(best.score);
    const int query_at = -warp_max(best.score == score ? -best.query_at : -0x7fffffff);
    const int target_at = -warp_max(best.score == score && best.query_at == query_at ? -best.target_at : -0x7fffffff);
    return {0, query_at, target_at, score};
}

// Puts the box after the `count` earlier ones, unless a rival is as good. Rivals that are worse go.
// A lane reads only the rows that it wrote.
__device__ inline void keep(Box* boxes, i64 count, const Box& box) {
    bool is_beaten = false;
    for (i64 i = lane_index(); i < count; i += WARP_LANES) {
        const Box other = boxes[i];
        const bool shares_end = (box.query_start == other.query_start && box.target_start == other.target_start) ||
                                (box.query_end == other.query_end && box.target_end == other.target_end);
        const bool holds_it = box.query_start <= other.query_start && box.target_start <= other.target_start &&
                              box.query_end >= other.query_end && box.target_end >= other.target_end;
        if (other.score >= box.score) is_beaten |= shares_end;
        else if (shares_end || holds_it) boxes[i].score = 0;
    }
    if (!__any_sync(WHOLE_WARP, is_beaten) && lane_index() == count % WARP_LANES) boxes[count] = box;
}

RESIDENT_KERNEL(XDROP_BLOCKS)
extend_loci(const i8* __restrict__ scores, i32 gap_open, i32 gap_extend, i32 narrow_drop, i32 wide_drop, i32 several,
            const u8* __restrict__ queries, const i64* __restrict__ query_offsets, const i32* __restrict__ floors,
            const u8* __restrict__ targets, const i64* __restrict__ target_offsets, i32* anchors,
            const i64* __restrict__ locus_bounds, const i64* __restrict__ locus_targets, i64 loci, i32* boxes,
            u64* next_locus) {
    __shared__ i8 shared_scores[TABLE_CODES * TABLE_CODES];
    for (int i = threadIdx.x; i < TABLE_CODES * TABLE_CODES; i += BLOCK_THREADS) shared_scores[i] = scores[i];
    __syncthreads();

    // Loci differ a thousandfold in their work, so each warp takes the next when it is free.
    for (i64 locus; (locus = __shfl_sync(WHOLE_WARP, lane_index() ? 0 : atomicAdd(next_locus, 1), 0)) < loci;) {
        const i64 first = locus_bounds[locus], count = locus_bounds[locus + 1] - first;
        Anchor* own = (Anchor*)anchors + first;
        const i64 *query = query_offsets + own->query, *target = target_offsets + locus_targets[locus];
        const Pair pair{shared_scores,
                        queries + query[0],
                        targets + target[0],
                        int(query[1] - query[0] - 1),
                        int(target[1] - target[0] - 1),
                        gap_open,
                        gap_extend};
        const int floor = max(floors[own->query], 1), promising = max(int(i64(floor) * PROMISING_PERCENT / 100), 1);

        Box box{0, -1, -1, -1, -1};
        i64 kept = 0;
        for (Anchor best; (best = best_outside(own, count, box, query[0], target[0])).score;) {
            box = pair.extend<NARROW_BAND>(best.query_at, best.target_at, narrow_drop, promising);
            if (box.score < promising) continue;
            if (several)
                box = min(pair.query_length, pair.target_length) > SHORT_BAND
                          ? pair.extend<WIDE_BAND>(best.query_at, best.target_at, wide_drop, -DROPPED)
                          : pair.extend<SHORT_BAND>(best.query_at, best.target_at, wide_drop, -DROPPED);
            if (!several || box.score >= floor) keep((Box*)boxes + first, kept++, box);
            if (!several) break;
        }
    }
}
