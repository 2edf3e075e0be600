// Finds repeats, and each pair's own lambda. interface.py gives both methods.

#include "generated/bias.cuh"

static_assert(BLOCK_THREADS == 2 * WARP_LANES && MAX_PERIOD <= WARP_LANES, "see mask_repeats");
static_assert(LETTERS < WARP_LANES, "a lane takes an amino acid, and one more counts all other letters");
static_assert(2 * SHARE_BITS + WEIGHT_BITS + 8 < 63, "f fits an i64");

// One H, moving along a sequence. Several may mask the same letter, but all write the same code.
struct Masker {
    u8* masked;
    u8 masked_code;
    int threshold, unmasked, score = 0;

    __device__ void step(int i, int gain) {
        score = min(max(score + gain, 0), threshold);  // H(i)
        if (score == 0) unmasked = i + 1;
        if (score == threshold)
            while (unmasked <= i) masked[unmasked++] = masked_code;
    }
};

// A block for each sequence. In its first warp, a lane takes a diagonal. The second follows the diagonals' mean.
// H is serial, but what it adds is not, so both fetch that for many letters at once.
KERNEL mask_repeats(const i8* __restrict__ scores, i32 code_count, i32 threshold, const u16* __restrict__ odds,
                    const i16* __restrict__ gains, u8 masked_code, const u8* __restrict__ codes,
                    const i64* __restrict__ offsets, u8* __restrict__ masked) {
    const int lane = lane_index(), length = offsets[blockIdx.x + 1] - offsets[blockIdx.x] - 1;
    codes += offsets[blockIdx.x], masked += offsets[blockIdx.x];
    const auto entry = [&](int i, int period) { return codes[i] * code_count + codes[i - period]; };

    if (threadIdx.x < MAX_PERIOD) {
        constexpr int AHEAD = 8;
        const int period = lane + 1;
        Masker masker{masked, masked_code, threshold, period};
        for (int first = period; first < length; first += AHEAD) {
            int ahead[AHEAD];
#pragma unroll
            for (int step = 0; step < AHEAD; step++) ahead[step] = scores[entry(min(first + step, length - 1), period)];
#pragma unroll
            for (int step = 0; step < AHEAD; step++)
                if (first + step < length) masker.step(first + step, ahead[step]);
        }
    } else if (threadIdx.x >= WARP_LANES) {
        Masker masker{masked, masked_code, RICH_THRESHOLD, 0};
        for (int first = 0; first < length; first += WARP_LANES) {
            const int i = min(first + lane, length - 1);
            int sum = 0;
#pragma unroll
            for (int period = 1; period <= MAX_PERIOD; period++) sum += i < period ? EVEN_ODDS : odds[entry(i, period)];
            const int gain = gains[sum];
            for (int step = 0; step < min(WARP_LANES, length - first); step++)
                masker.step(first + step, __shfl_sync(WHOLE_WARP, gain, step));
        }
    }
}

// A warp for each sequence.
KERNEL tally(const i8* __restrict__ self_scores, const u8* __restrict__ codes, const i64* __restrict__ offsets,
             i64 count, const u8* __restrict__ masked, i32* __restrict__ tallies) {
    const i64 sequence = thread_index() / WARP_LANES;
    if (sequence >= count) return;
    const i64 first = offsets[sequence], length = offsets[sequence + 1] - 1 - first;
    i64 score = 0;
    int hidden = 0;
#pragma unroll 4
    for (i64 i = first + lane_index(); i < first + length; i += WARP_LANES)
        score += self_scores[codes[i]], hidden += masked[i] != codes[i];
    score = max(max(warp_running_sum(score), LEAST_IDENTITY_SCORE * length), 1ll), hidden = warp_running_sum(hidden);
    if (lane_index() < WARP_LANES - 1) return;
    tallies[sequence] = min(score, i64(MOST_SELF_SCORE)), tallies[count + sequence] = hidden;
}

// Each amino acid's share of a sequence, in the lane of its number. `counts` has a word for each lane.
__device__ inline u32 share(const u8* letters, const u8* codes, i64 length, u32* counts) {
    const int lane = lane_index();
    counts[lane] = 0;
    __syncwarp();
    for (i64 i = lane; i < length; i += WARP_LANES) atomicAdd(counts + letters[codes[i]], 1);
    __syncwarp();
    const i64 own = lane < LETTERS ? counts[lane] : 0, total = max(length - counts[LETTERS], 1ll);
    __syncwarp();
    return (own << SHARE_BITS) / total;
}

// A warp for each pair, in which lane a adds up f's terms for the query's amino acid a.
// `spans` has the query's offset and length, and then the target's.
KERNEL lambda_ratios(const u8* __restrict__ letters, const u32* __restrict__ weights, const u8* __restrict__ queries,
                     const u8* __restrict__ targets, const i64* __restrict__ spans, i64 count,
                     i64* __restrict__ ratios) {
    __shared__ u32 block_counts[BLOCK_THREADS];
    const i64 pair = thread_index() / WARP_LANES;
    if (pair >= count) return;
    const int lane = lane_index();
    const i64* span = spans + 4 * pair;
    u32* counts = block_counts + threadIdx.x - lane;
    const u32 p = share(letters, queries + span[0], span[1], counts);
    const u32 q = share(letters, targets + span[2], span[3], counts);

    int low = LEAST_RATIO, high = WHOLE_RATIO;
    while (low < high) {
        const int middle = (low + high + 1) / 2;
        const u32* row = weights + ((middle - LEAST_RATIO) * LETTERS + min(lane, LETTERS - 1)) * LETTERS;
        i64 terms = 0;
        for (int b = 0; b < LETTERS; b++) terms += __shfl_sync(WHOLE_WARP, q, b) * (i64(row[b]) - (1 << WEIGHT_BITS));
        const i64 excess = __shfl_sync(WHOLE_WARP, warp_running_sum(p * terms), WARP_LANES - 1);  // f - 1
        if (excess <= 0) low = middle;
        else high = middle - 1;
    }
    if (lane == 0) ratios[pair] = low;
}
