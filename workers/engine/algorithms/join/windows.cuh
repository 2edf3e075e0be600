// Windows as interface.py defines them, a plane to each word of a uint4. A warp makes those of 32 places in a row:
// each lane reads two letters, ballots turn the 64 into planes, and each lane shifts its own 32 out of those.
#pragma once

static_assert(WINDOW == WARP_LANES && PLANES == 4, "a ballot gives a plane");
static_assert(OTHER == 0b1110 && END == 0b1111, "the upper planes show a blank, and the lowest tells which");
static_assert(SEED_AT + MAX_SPAN <= WINDOW && PLANES * MAX_SPAN <= 64 && SEED_AT <= MAX_SPAN, "a seed fits a word");

// `near` is the letter at the start of this lane's window, and `far` the one after its end.
__device__ inline u32 plane(int near, int far, int bit) {
    const u32 low = __ballot_sync(WHOLE_WARP, near >> bit & 1), high = __ballot_sync(WHOLE_WARP, far >> bit & 1);
    return __funnelshift_r(low, high, lane_index());
}

__device__ inline uint4 window_of(int near, int far) {
    return {plane(near, far, 0), plane(near, far, 1), plane(near, far, 2), plane(near, far, 3)};
}

__device__ inline u32 others(uint4 window) { return window.y & window.z & window.w; }

__device__ inline u32 blanks(uint4 window) {
    constexpr u32 BEFORE = (1u << SEED_AT) - 1;
    const u32 ends = others(window) & window.x, after = ends & ~BEFORE;
    return others(window) | (1u << WINDOW - __clz(ends & BEFORE)) - 1 | after | -after;
}

__device__ inline uint4 as_target(uint4 window, u32 blank) {
    return {window.x | blank, window.y | blank, window.z | blank, window.w | blank};
}

__device__ inline uint4 as_query(uint4 window, u32 blank) {
    return {window.x & ~blank, window.y | blank, window.z | blank, window.w | blank};
}

__device__ inline u32 matches_of(uint4 query, uint4 target) {
    return ~(query.x ^ target.x | query.y ^ target.y | query.z ^ target.z | query.w ^ target.w);
}

__device__ inline bool is_varied(uint4 window, u32 blank) {
    constexpr u32 HALF = ~0u >> WINDOW / 2;
    int first = 0, second = 0;
#pragma unroll
    for (u32 own = 0; own < OTHER; own++) {
        const u32 places = matches_of(window, {-(own & 1), -(own >> 1 & 1), -(own >> 2 & 1), -(own >> 3)}) & ~blank;
        first += (places & HALF) != 0, second += (places & ~HALF) != 0;
    }
    return min(first, second) >= VARIED_CLASSES;
}

// Its place among the table's bounds.
__device__ inline u32 bucket(uint4 window, u32 shape, int shape_number, int bits) {
    const auto pair = [&](u32 first, u32 second) {
        return (first & shape) >> SEED_AT | (second & shape) << MAX_SPAN - SEED_AT;
    };
    const u64 seed = u64(pair(window.y, window.w)) << 32 | pair(window.x, window.z);
    return (shape_number << bits) + u32(seed * (u64(HASH_HIGH) << 32 | HASH_LOW) >> 64 - bits);
}

// Which of `count` sequences has this place.
__device__ inline int sequence_at(const i64* __restrict__ offsets, int count, i64 place) {
    int low = 0;
    while (count - low > 1) {
        const int middle = (low + count) / 2;
        (offsets[middle] <= place ? low : count) = middle;
    }
    return low;
}
