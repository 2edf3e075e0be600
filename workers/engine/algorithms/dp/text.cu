// Letters on their way in, and CIGARs on their way out.

#include "generated/text.cuh"

// In place, sixteen letters to a thread.
KERNEL encode(u8* letters, i64 vectors, const u8* __restrict__ codes) {
    __shared__ u8 block_codes[BLOCK_THREADS];
    static_assert(BLOCK_THREADS == 256, "a thread fetches each byte's code");
    block_codes[threadIdx.x] = codes[threadIdx.x];
    __syncthreads();
    if (thread_index() >= vectors) return;
    uint4 vector = ((uint4*)letters)[thread_index()];
#pragma unroll
    for (int i = 0; i < sizeof vector; i++) ((u8*)&vector)[i] = block_codes[((u8*)&vector)[i]];
    ((uint4*)letters)[thread_index()] = vector;
}

// Close the gaps between CIGARs, JOIN_LANES threads to each.
KERNEL join(const u8* __restrict__ text, const i64* __restrict__ text_ends, const i32* __restrict__ joined_ends,
            i64 pair_count, u8* __restrict__ joined) {
    const i64 pair = thread_index() / JOIN_LANES;
    if (pair >= pair_count) return;
    const i64 start = pair ? joined_ends[pair - 1] : 0, end = joined_ends[pair];
    for (i64 at = start + thread_index() % JOIN_LANES; at < end; at += JOIN_LANES)
        joined[at] = text[text_ends[pair] - end + at];
}
