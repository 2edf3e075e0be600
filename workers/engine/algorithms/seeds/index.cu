// Packs a genome into bit planes and builds its seed tables. Each thread has one position, so a warp has a row of the
// planes and one ballot gives a word. A table is a counting sort of the seeds by bucket:
//
//   count_seeds      counts      2   0   3   1
//   a prefix sum     ends        2   2   5   6
//   scatter_seeds    positions  [. .|. . .|.]     each bucket fills from its end, which leaves `ends` at the starts

#include "generated/index.cuh"
#include "planes.cuh"

static_assert(WORD_BASES == WARP_LANES && BLOCK_THREADS % WARP_LANES == 0, "a warp has a row, and returns as one");

__device__ inline i64 own_row() { return thread_index() / WORD_BASES; }

KERNEL pack(const u8* __restrict__ codes, i64 rows, u32* __restrict__ planes) {
    if (own_row() >= rows) return;
    const u8 code = codes[thread_index()];
    const bool is_barred = !code || code & (UNKNOWN | MASKED);
    const uint4 row{__ballot_sync(WHOLE_WARP, is_barred ? !code : code & 1), __ballot_sync(WHOLE_WARP, code & 2),
                    __ballot_sync(WHOLE_WARP, is_barred), 0};
    if (lane_index() == 0) ((uint4*)planes)[own_row()] = row;
}

__device__ inline void set_seeds(u32* planes, bool is_seed) {
    const u32 seeds = __ballot_sync(WHOLE_WARP, is_seed);
    if (lane_index() == 0) planes[own_row() * PLANES + SEEDS] = seeds;
}

// Reads no other row's seeds, which its warp may be changing.
__device__ inline Bases own_bases(const u32* planes) {
    const u32* row = planes + own_row() * PLANES;
    const auto plane = [&](int which) { return __funnelshift_r(row[which], row[PLANES + which], lane_index()); };
    return {plane(LOW), plane(HIGH), plane(BARRED), row[SEEDS] >> lane_index()};
}

KERNEL mark_seeds(u32* planes, i64 rows, const i64* __restrict__ starts, i64 strands, i32 span, i32 step) {
    if (own_row() >= rows) return;
    bool is_seed = !(own_bases(planes).barred << WORD_BASES - span);
    if (is_seed && step > 1) {
        i64 low = 0, high = strands;
        while (high - low > 1) {
            const i64 middle = (low + high) / 2;
            (starts[middle] <= thread_index() ? low : high) = middle;
        }
        is_seed = (thread_index() - starts[low]) % step == 0;
    }
    set_seeds(planes, is_seed);
}

// Here a thread has a whole row. A warp's seeds stay together, so that they share their reads of the query later.
KERNEL list_seeds(const u32* __restrict__ planes, i64 rows, u32* __restrict__ positions, u32* count) {
    u32 seeds = thread_index() < rows ? planes[thread_index() * PLANES + SEEDS] : 0;
    const u32 so_far = warp_running_sum<u32>(__popc(seeds));
    const u32 first = lane_index() == WARP_LANES - 1 && so_far ? atomicAdd(count, so_far) : 0;
    u32 at = __shfl_sync(WHOLE_WARP, first, WARP_LANES - 1) + so_far - __popc(seeds);
    for (; seeds; seeds &= seeds - 1) positions[at++] = thread_index() * WORD_BASES + __ffs(seeds) - 1;
}

// Or -1, if no seed starts here.
__device__ inline int own_bucket(const u32* planes, const Seed& seed) {
    const Bases bases = own_bases(planes);
    return bases.seeds & 1 ? int(seed.bucket(bases.low, bases.high)) : -1;
}

KERNEL count_seeds(const u32* __restrict__ planes, i64 rows, u32 pattern, i32 span, i32 weight, i32 bucket_bits,
                   u32* counts) {
    if (own_row() >= rows) return;
    const int bucket = own_bucket(planes, {pattern, span, weight, bucket_bits});
    if (bucket >= 0) atomicAdd(counts + bucket, 1);
}

KERNEL sum_and_most(const u32* __restrict__ counts, i64 size, u64* figures) {
    u64 sum = 0;
    u32 most = 0;
    for (i64 at = thread_index(); at < size; at += thread_count()) sum += counts[at], most = max(most, counts[at]);
    sum = warp_running_sum(sum);
    for (int distance = 1; distance < WARP_LANES; distance *= 2)
        most = max(most, __shfl_xor_sync(WHOLE_WARP, most, distance));
    if (lane_index() == WARP_LANES - 1) atomicAdd(figures, sum), atomicMax(figures + 1, u64(most));
}

KERNEL unmark_seeds(u32* planes, i64 rows, u32 pattern, i32 span, i32 weight, i32 bucket_bits,
                    const u8* __restrict__ is_common) {
    if (own_row() >= rows) return;
    const int bucket = own_bucket(planes, {pattern, span, weight, bucket_bits});
    set_seeds(planes, bucket >= 0 && !is_common[bucket]);
}

KERNEL scatter_seeds(const u32* __restrict__ planes, i64 rows, u32 pattern, i32 span, i32 weight, i32 bucket_bits,
                     u32* ends, u32* __restrict__ positions) {
    if (own_row() >= rows) return;
    const int bucket = own_bucket(planes, {pattern, span, weight, bucket_bits});
    if (bucket >= 0) positions[atomicSub(ends + bucket, 1) - 1] = thread_index();
}
