// Scans every target against one tile of each chain of queries. interface.py defines the scores, and cuda.py gives
// the layouts.
//
// Eight lanes share a target, each with a segment of the tile's column in its registers, and a warp has four targets:
//
//                target letters ->
//   borders    . . . . . . . . . .      the last row of the tile above, from the launch before
//   lane 0     | 32 rows |->
//   lane 1     | 32 rows |->            a lane gets the row above its own by a shuffle
//   ...
//   lane 7     | 32 rows |->
//   borders    . . . . .                for the next tile
//
// s(i, j) comes from a query profile in shared memory: the tile's scores against each target letter, which the
// eight lanes read side by side, 16 bytes each.

#include "generated/scan.cuh"
#include "../dp/recurrence.cuh"

constexpr int GROUP_TARGETS = WARP_LANES / TILE_LANES;
constexpr int TRACKS = SCAN == FILTER ? 1 : 2;
constexpr int TILE_ROWS = TILE_LANES * SEGMENT_ROWS;
constexpr int LANE_WORDS = SEGMENT_ROWS * TRACKS / 2;
constexpr int LANE_VECTORS = LANE_WORDS / 4;
constexpr int PARTS = SEGMENT_ROWS / PART_ROWS, PART_WORDS = LANE_WORDS / PARTS;  // of a segment
constexpr int PROFILE_VECTORS = LANE_VECTORS * TILE_LANES;                        // for each letter
constexpr int PREFETCH_WORDS = TILE_LANES / BORDER_VECTORS;
constexpr int SAMPLED_ROWS = 4;

static_assert(WARP_LANES % TILE_LANES == 0 && TILE_LANES % BORDER_VECTORS == 0);
static_assert(LANE_WORDS % 4 == 0 && LANE_WORDS % SAMPLED_ROWS == 0, "a lane reads whole vectors of the profile");
static_assert(PART_WORDS % 2 == 0 && (SCAN != GAPPED || PARTS == 1), "a gap would cross from one part to the next");
static_assert(WORD_LETTERS == sizeof(u64) && TILE_LANES <= WORD_LETTERS, "the wavefront spans at most two words");
static_assert(4 * BORDER_VECTORS == WORD_LETTERS / (SCAN == FILTER ? 2 : 1) * (SCAN == GAPPED ? 2 : 1),
              "a word's borders are H for each step, and G if there are gaps");
static_assert(FILTER_CODES * FILTER_CODES <= 1 << 16, "the filter takes two letters as one of 16 bits");
static_assert(GAPLESS_CEILING <= 1 << 11, "a half has 11 significant bits");
static_assert(GAPPED_ZERO + GAPPED_CEILING < 1 << 16);

// Gapless cells are halves that count in 1/2048ths. Saturating addition keeps them from 0 to 1,
// where all of them are exact.
constexpr float HALF_UNIT = 1.0f / GAPLESS_CEILING;

__device__ inline u32 to_halves(int low, int high) {
    u32 word;
    asm("{ .reg .f16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h}; }"
        : "=r"(word)
        : "f"(low * HALF_UNIT), "f"(high * HALF_UNIT));
    return word;
}

__device__ inline int from_half(u16 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value * GAPLESS_CEILING;
}

__device__ inline u32 add_saturating(u32 a, u32 b) {
    asm("add.rn.sat.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

__device__ inline u32 add_halves(u32 a, u32 b) {
    asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

// A lane's profile word `word` against profile letter `letter`.
__device__ inline u32 profile_word(const i8* scores, int target_codes, int gap_extend, const u8* rows, i64 track_rows,
                                   int word, int letter) {
    const auto score = [&](i64 row, int code) { return int(scores[rows[row] * target_codes + code]); };
    if (SCAN == GAPLESS) return to_halves(score(word, letter), score(track_rows + word, letter));
    // Packed as a sum, so that a plain addition serves both cells. A diagonal drifts by a row and a step.
    if (SCAN == GAPPED)
        return score(word, letter) + score(track_rows + word, letter) * 0x10000 + Word<2>::of(2 * gap_extend);
    // A word is two neighbouring rows. Without room for every pair of letters, there is a table for each of the two.
    const auto pair = [&](int row) {
        if (HAS_PAIR_TABLE) return score(row - 1, letter / FILTER_CODES) + score(row, letter % FILTER_CODES);
        return letter < FILTER_CODES ? score(row - 1, letter) : score(row, letter - FILTER_CODES);
    };
    return to_halves(pair(2 * word), pair(2 * word + 1));
}

// One lane's part in one target.
struct Lane {
    const uint4* profile;  // its own first vector
    const u64* letters;    // a word every GROUP_TARGETS
    uint4* borders;        // BORDER_VECTORS for each of those words
    int words, number;
    u32 keep[PARTS];  // no bits of a track whose part starts a query

    __device__ void read_scores(int letter, u32 (&scores)[LANE_WORDS]) const {
#pragma unroll
        for (int v = 0; v < LANE_VECTORS; v++) ((uint4*)scores)[v] = profile[letter * PROFILE_VECTORS + v * TILE_LANES];
    }

    // The lane above's word or, in the first lane, the tile above's.
    __device__ u32 from_above(u32 own, u32 border, u32 fresh) const {
        const u32 above = __shfl_up_sync(WHOLE_WARP, own, 1, TILE_LANES);
        return (number ? above : border) & keep[0] | fresh & ~keep[0];
    }

    __device__ void load_border(int word, u32 (&border)[4 * BORDER_VECTORS]) const {
#pragma unroll
        for (int v = 0; v < BORDER_VECTORS; v++)
            if (number == 0) ((uint4*)border)[v] = borders[(i64(word) * BORDER_VECTORS + v) * GROUP_TARGETS];
    }

    __device__ void store_border(int word, const u32 (&border)[4 * BORDER_VECTORS]) const {
#pragma unroll
        for (int v = 0; v < BORDER_VECTORS; v++)
            if (number == TILE_LANES - 1)
                borders[(i64(word) * BORDER_VECTORS + v) * GROUP_TARGETS] = ((const uint4*)border)[v];
    }

    // Into the second-level cache: a word takes less time than memory takes to answer.
    __device__ void prefetch_words(int first) const {
        prefetch(letters + i64(first + number) * GROUP_TARGETS);
        prefetch(borders + (i64(first) * BORDER_VECTORS + number) * GROUP_TARGETS);
    }

    // H(i, j) = max(H(i-1, j-1) + s, 0) is one saturating addition. Each step moves every diagonal down a register.
    __device__ void gapless(u32 (&best)[PARTS]) const {
        constexpr int STEPS = 4 * BORDER_VECTORS, STEP_BITS = 64 / STEPS;
        alignas(16) u32 cells[LANE_WORDS] = {}, scores[LANE_WORDS], second[LANE_WORDS], next_border[STEPS] = {},
                        border[STEPS];
        u64 next_letters = letters[0];
        load_border(0, next_border);
        prefetch_words(1);
#pragma unroll 1
        for (int word = 0; word < words; word++) {
            const u64 own_letters = next_letters;
#pragma unroll
            for (int step = 0; step < STEPS; step++) border[step] = next_border[step];
            const int next = min(word + 1, words - 1);
            next_letters = letters[i64(next) * GROUP_TARGETS];
            load_border(next, next_border);
            if (word % PREFETCH_WORDS == 0) prefetch_words(next + PREFETCH_WORDS);
#pragma unroll
            for (int step = 0; step < STEPS; step++) {
                const u32 letter = own_letters >> STEP_BITS * step & (1 << STEP_BITS) - 1;
                if (SCAN == FILTER && !HAS_PAIR_TABLE) {
                    read_scores(letter / FILTER_CODES, scores);
                    read_scores(FILTER_CODES + letter % FILTER_CODES, second);
#pragma unroll
                    for (int r = 0; r < LANE_WORDS; r++) scores[r] = add_halves(scores[r], second[r]);
                } else {
                    read_scores(letter, scores);
                }
                const u32 corner = from_above(cells[LANE_WORDS - 1], border[step], 0);
                border[step] = cells[LANE_WORDS - 1];
#pragma unroll
                for (int r = LANE_WORDS - 1; r >= 0; r--) {
                    const u32 diagonal = r % PART_WORDS ? cells[r - 1]
                                         : r            ? cells[r - 1] & keep[r / PART_WORDS]
                                                        : corner;
                    cells[r] = add_saturating(diagonal, scores[r]);
                }
                // Halves that aren't negative order as their bits do.
#pragma unroll
                for (int r = 0; r < LANE_WORDS; r += 2)
                    best[r / PART_WORDS] = Word<2>::max3(best[r / PART_WORDS], cells[r], cells[r + 1]);
            }
            store_border(word, border);
        }
    }

    // A wavefront: each lane is a letter behind the lane above. The last hands its row on one step
    // later still, so that a word's borders leave together, during the next word.
    //
    // One state G serves for both E and F, so a gap may turn a corner without opening again. That seldom adds to a
    // score. With a gap of L letters costing o + L e:
    //
    //   M(i, j) = H(i-1, j-1) + s(i, j)                            `by_diagonal`
    //   G(i, j) = max(M(i, j), G(i, j-1) - e, G(i-1, j) - e)       `gaps`
    //   H(i, j) = max(G(i, j) - o, M(i, j))                        `cells`
    //
    // Values drift: each is stored with an extension added for every row of the segment and step of the
    // word, so the two "- e" cost nothing. That leaves an instruction for each line above.
    //
    // As gaps carry scores down and along, they are held above the floor, and looked at for the best,
    // only between words and in every few rows, each time with as much to spare as they can lose on the way.
    __device__ u32 gapped(int gap_open, int gap_extend) const {
        constexpr u64 PADS = PAD * 0x0101010101010101ull;
        constexpr int SPARE = WORD_LETTERS - 1 + SAMPLED_ROWS - 1;
        const u32 extend = Word<2>::of(gap_extend), minus_open = Word<2>::of(-gap_open),
                  zero = Word<2>::of(GAPPED_ZERO), fresh = zero + (WORD_LETTERS - 2) * extend,
                  floor = zero + Word<2>::of(gap_open) + SPARE * extend;
        alignas(16) u32 cells[LANE_WORDS], gaps[LANE_WORDS], scores[LANE_WORDS];
#pragma unroll
        for (int r = 0; r < LANE_WORDS; r++) cells[r] = zero + r * extend, gaps[r] = floor + r * extend;
        u32 best = zero, corner = zero;
        u64 earlier = PADS, next_letters = letters[0];
        uint4 next_border = *borders, *place = borders;
        int vectors_left = words * BORDER_VECTORS;
#pragma unroll 1
        for (int word = 0; word <= words; word++) {
            u64 own_letters = next_letters << 8 * number | earlier >> 1 >> 63 - 8 * number;
            earlier = next_letters;
            next_letters = word + 1 < words ? letters[i64(word + 1) * GROUP_TARGETS] : PADS;
            if (word % PREFETCH_WORDS == 0) prefetch_words(word + PREFETCH_WORDS);
#pragma unroll 1
            for (int vector = 0; vector < BORDER_VECTORS; vector++, place += GROUP_TARGETS) {
                // A vector has the cells and gaps of two steps.
                u32 border[] = {next_border.x, next_border.y, next_border.z, next_border.w};
                next_border = {zero, zero, zero, zero};
                if (--vectors_left > 0 && number == 0) next_border = place[GROUP_TARGETS];
#pragma unroll
                for (int step = 0; step < 2; step++, own_letters >>= 8) {
                    read_scores(u8(own_letters), scores);
                    const u32 last_cell = cells[LANE_WORDS - 1] - (LANE_WORDS - 1) * extend,
                              last_gap = gaps[LANE_WORDS - 1] - (LANE_WORDS - 1) * extend;
                    u32 by_diagonal = corner + scores[0], gap = from_above(last_gap, border[2 * step + 1], 0);
                    corner = from_above(last_cell, border[2 * step], fresh);
                    border[2 * step] = last_cell, border[2 * step + 1] = last_gap;
#pragma unroll
                    for (int r = 0; r < LANE_WORDS; r++) {
                        gaps[r] = gap = Word<2>::max3(by_diagonal, gaps[r], gap);         // G(i, j)
                        const u32 cell = Word<2>::add_max(gap, minus_open, by_diagonal);  // H(i, j)
                        if (r + 1 < LANE_WORDS) by_diagonal = cells[r] + scores[r + 1];   // M(i+1, j)
                        cells[r] = cell;
                    }
                }
                if (word && number == TILE_LANES - 1)
                    place[-BORDER_VECTORS * GROUP_TARGETS] = {border[0], border[1], border[2], border[3]};
            }
            corner -= WORD_LETTERS * extend;
#pragma unroll
            for (int r = 0; r < LANE_WORDS; r++) {
                cells[r] -= WORD_LETTERS * extend, gaps[r] -= WORD_LETTERS * extend;
                if (r % SAMPLED_ROWS == 0) gaps[r] = __vmaxu2(gaps[r], floor + r * extend);
                if (r % SAMPLED_ROWS == SAMPLED_ROWS - 1) best = __vmaxu2(best, gaps[r] - r * extend);
            }
        }
        return best - zero + (SPARE + 1) * extend;
    }
};

// Each chain has its share of the blocks, whose warps take groups of targets, the longest first, until none are left.
RESIDENT_KERNEL(1)
scan(const i8* __restrict__ scores, i32 target_codes, i32 gap_open, i32 gap_extend, const u8* __restrict__ rows,
     const i32* __restrict__ owners, i32 chains, i64 chain_tiles, const u64* __restrict__ letters,
     const i64* __restrict__ group_words, const i32* __restrict__ order, i32 target_count, u32* borders, i32* results,
     i64 tile, i32* tickets) {
    extern __shared__ uint4 profile[];
    const int profile_letters = SCAN != FILTER ? target_codes : FILTER_CODES * (HAS_PAIR_TABLE ? FILTER_CODES : 2);
    const int blocks = gridDim.x / chains, chain = blockIdx.x / blocks, block = blockIdx.x % blocks;
    const i64 track_segments = chains * chain_tiles * TILE_LANES;
    tile += chain * chain_tiles, rows += 1 + tile * TILE_ROWS, owners += 1 + tile * TILE_LANES * PARTS;
    for (int i = threadIdx.x; i < profile_letters * PROFILE_VECTORS * 4; i += BLOCK_THREADS) {
        const int vector = i / 4 % PROFILE_VECTORS;
        ((u32*)profile)[i] =
            profile_word(scores, target_codes, gap_extend, rows + vector % TILE_LANES * SEGMENT_ROWS,
                         track_segments * SEGMENT_ROWS, vector / TILE_LANES * 4 + i % 4, i / 4 / PROFILE_VECTORS);
    }
    __syncthreads();

    const int number = lane_index() % TILE_LANES, slot = lane_index() / TILE_LANES;
    Lane lane{profile + number};
    lane.number = number;
    int queries[PARTS][2];
#pragma unroll
    for (int part = 0; part < PARTS; part++)
        for (int half = 0; half < 2; half++) {
            const i32* owner = owners + (half % TRACKS * track_segments + number) * PARTS + part;
            queries[part][half] = *owner;
            lane.keep[part] |= *owner >= 0 && *owner == owner[-1] ? 0xffffu << 16 * half : 0;
        }
    const i64 groups = (target_count + GROUP_TARGETS - 1) / GROUP_TARGETS;
    const i64 warp = __shfl_sync(WHOLE_WARP, threadIdx.x / WARP_LANES, 0);  // so the compiler knows that lanes agree
    if (block >= groups) return;
    borders += chain * group_words[groups] * BORDER_VECTORS * GROUP_TARGETS * 4;

    // A block's warps share its time evenly. Where the first has a very long target, some of the
    // others leave after one group, or that target would still be running when all else is done.
    const i64 share = group_words[groups] / blocks, longest = group_words[block + 1] - group_words[block];
    const bool stays = warp == 0 || 4 * (warp + 1) * longest <= 3 * share;
    const auto next_group = [&]() -> i64 {
        if (!stays) return groups;
        return blocks * BLOCK_THREADS / WARP_LANES +
               __shfl_sync(WHOLE_WARP, lane_index() ? 0 : atomicAdd(tickets + tile, 1), 0);
    };
    for (i64 group = warp * blocks + block; group < groups; group = next_group()) {
        const i64 first = group_words[group], place = group * GROUP_TARGETS + slot;
        const int words = group_words[group + 1] - first, target = place < target_count ? order[place] : -1;
        if (words == 0) continue;
        lane.letters = letters + first * GROUP_TARGETS + slot, lane.words = words;
        lane.borders = (uint4*)borders + first * BORDER_VECTORS * GROUP_TARGETS + slot;
        u32 best[PARTS] = {};
        if constexpr (SCAN == GAPPED) best[0] = lane.gapped(gap_open, gap_extend);
        else lane.gapless(best);

#pragma unroll
        for (int part = PARTS - 1; part >= 0; part--) {
            // Of a query's parts in this lane, the first reports for all.
            if (part) best[part - 1] = __vmaxu2(best[part - 1], best[part] & lane.keep[part]);
            int found[2];
            for (int half = 0; half < 2; half++) {
                const int cell = Word<2>::cell(best[part], half);
                found[half] = SCAN == GAPPED ? cell : from_half(cell);
            }
            // A cell that overflows carries into its neighbour.
            if (SCAN == GAPPED && max(found[0], found[1]) >= GAPPED_CEILING) found[0] = found[1] = GAPPED_CEILING;
            if (TRACKS == 1) found[0] = max(found[0], found[1]);
            for (int half = 0; half < TRACKS; half++)
                if (target >= 0 && queries[part][half] >= 0 && !(part && Word<2>::cell(lane.keep[part], half)))
                    atomicMax(results + i64(queries[part][half]) * target_count + target, found[half]);
        }
    }
}

// Copies targets into the words that `scan` reads: a warp to a group.
KERNEL interleave(const u8* __restrict__ codes, const i64* __restrict__ offsets, const i64* __restrict__ lengths,
                  const u8* __restrict__ filter_codes, const i64* __restrict__ group_words,
                  const i32* __restrict__ order, i32 target_count, u64* __restrict__ letters) {
    const i64 group = thread_index() / WARP_LANES, place = group * GROUP_TARGETS + lane_index() % GROUP_TARGETS;
    if (group * GROUP_TARGETS >= target_count) return;
    const i64 offset = place < target_count ? offsets[order[place]] : 0,
              length = place < target_count ? lengths[order[place]] : 0;
    const auto code = [&](i64 at) -> u64 { return at < length ? codes[offset + at] : PAD; };
    for (i64 word = lane_index() / GROUP_TARGETS; word < group_words[group + 1] - group_words[group];
         word += TILE_LANES) {
        u64 own = 0;
        for (int i = 0; i < WORD_LETTERS; i += 2) {
            const u64 first = code(WORD_LETTERS * word + i), second = code(WORD_LETTERS * word + i + 1);
            own |= (SCAN == FILTER ? filter_codes[first] * FILTER_CODES + filter_codes[second] : first | second << 8)
                   << 8 * i;
        }
        letters[(group_words[group] + word) * GROUP_TARGETS + lane_index() % GROUP_TARGETS] = own;
    }
}
