// Finds exact copies of short queries, with a thread for each place in the targets. interface.py gives the method.

#include "generated/exact.cuh"

static_assert(KEY_LETTERS * CODE_BITS < 64, "a key fits a word");
static_assert(KEY_LETTERS <= CODE_SLACK, "a key is read whole, even at the targets' end");

// No query holds the PAD that ends a target, so a comparison stops there.
KERNEL find(u32 key_lengths, u32 shift, const i32* __restrict__ starts, const i64* __restrict__ entries, u64 multiplier,
            const u8* __restrict__ queries, const u8* __restrict__ targets, i64 start, i64 end, u64 room,
            i64* __restrict__ found, u64* counter) {
    const i64 place = start + thread_index();
    if (place >= end) return;
    u64 window = 0;
#pragma unroll
    for (int letter = 0; letter < KEY_LETTERS; letter++) window |= u64(targets[place + letter]) << CODE_BITS * letter;

    for (u32 lengths = key_lengths; lengths; lengths &= lengths - 1) {
        const int key_length = __ffs(lengths) - 1;
        const u64 bucket = (window & ((1ull << CODE_BITS * key_length) - 1)) * multiplier >> shift;
        for (i64 entry = starts[bucket]; entry < starts[bucket + 1]; entry++) {
            const i64 offset = entries[3 * entry + 1], length = entries[3 * entry + 2];
            if (min(length, i64(KEY_LETTERS)) != key_length) continue;
            i64 equal = 0;
            while (equal < length && queries[offset + equal] == targets[place + equal]) equal++;
            if (equal < length) continue;
            const u64 slot = atomicAdd(counter, 1ull);
            if (slot >= room) return;
            found[slot] = entries[3 * entry] << PLACE_BITS | place;
        }
    }
}
