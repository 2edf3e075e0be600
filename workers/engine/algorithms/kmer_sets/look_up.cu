// Windows looked up in a sorted set of k-mers. interface.py draws the set, and ../kmers/windows.cuh the packed letters.
//
// A thread takes the 32 windows that start in one row. The time goes on waiting for memory: each window reads one
// sector of `starts` and then, nearly always, one of `entries`, both at random. So there is nothing to share within a
// warp, and it is the number of threads in flight that hides the latency.

#include "generated/look_up.cuh"
#include "../kmers/windows.cuh"

static_assert(NOWHERE == 0, "results start as zeros");
static_assert(PADDING_BYTES >= 2 * sizeof(u64), "an entry is read as the word that it starts in, and the next");

constexpr u32 ABSENT = ~0u;

struct KmerSet {
    int k, suffix_bits;
    u64 lowest, highest;
    const u32* __restrict__ starts;
    const u64* __restrict__ entries;

    // The place of a window's canonical k-mer among the entries, or ABSENT.
    __device__ u32 find(u64 forward, u64 reverse) const {
        const u64 kmer = min(forward, reverse) >> (64 - 2 * k);
        if (kmer < lowest || kmer > highest) return ABSENT;
        const int entry_bytes = (suffix_bits + 7) / 8;
        const u64 bucket = (kmer >> suffix_bits) - (lowest >> suffix_bits), mask = ~0ull >> (64 - 8 * entry_bytes);
        u32 low = starts[bucket], high = starts[bucket + 1];
        while (low < high) {
            const u32 middle = low + (high - low) / 2;
            const u64 byte = u64(middle) * entry_bytes;
            const int skip = byte % 8 * 8;
            u64 entry = entries[byte / 8] >> skip;
            if (skip + 8 * entry_bytes > 64) entry |= entries[byte / 8 + 1] << (64 - skip);
            if ((entry & mask) == (kmer & mask)) return middle;
            if ((entry & mask) < (kmer & mask)) low = middle + 1;
            else high = middle;
        }
        return ABSENT;
    }
};

__device__ inline u32 source_at(const u8* sources, int source_bytes, u32 place) {
    return source_bytes == 0 ? FIRST_FILE : source_bytes == 1 ? sources[place] : ((const u16*)sources)[place];
}

__device__ inline u32 join_sources(u32 known, u32 source) {
    return known == NOWHERE || known == source ? source : SEVERAL;
}

// A row may hold several records, and a record many rows. So a thread adds up its share of each, and then hands it in.
KERNEL look_up(const u64* __restrict__ rows, i64 row_count, i32 k, i32 suffix_bits, u64 lowest, u64 highest,
               const u32* __restrict__ starts, const u64* __restrict__ entries, const u8* __restrict__ sources,
               i32 source_bytes, const i64* __restrict__ offsets, i64 record_count, u32* record_found,
               u32* record_sources) {
    const i64 row = thread_index(), first = row * ROW_BASES;
    if (row >= row_count) return;
    const KmerSet set{k, suffix_bits, lowest, highest, starts, entries};
    i64 record = 0;
    for (i64 step = 1ll << (63 - __clzll(record_count)); step; step /= 2) {
        if (record + step < record_count && offsets[record + step] <= first) record += step;
    }

    u32 found = 0, source = NOWHERE;
    const auto hand_in = [&] {
        if (!found) return;
        atomicAdd(&record_found[record], found);
        const u32 known = atomicCAS(&record_sources[record], u32(NOWHERE), source);
        if (join_sources(known, source) == SEVERAL) atomicExch(&record_sources[record], u32(SEVERAL));
        found = 0, source = NOWHERE;
    };
    i64 end = offsets[record + 1];
    for_each_window<u64>((const Row*)rows + row, k, [&](int i, u64 forward, u64 reverse, bool valid) {
        if (first + i == end && record + 1 < record_count) {  // every record has at least its terminator
            hand_in();
            end = offsets[++record + 1];
        }
        if (const u32 place = valid ? set.find(forward, reverse) : ABSENT; place != ABSENT) {
            found++;
            source = join_sources(source, source_at(sources, source_bytes, place));
        }
    });
    hand_in();
}

// Threads that meet at a k-mer all write the same, whichever reads first, so this needs no atomics.
KERNEL mark(const u64* __restrict__ rows, i64 row_count, i32 k, i32 suffix_bits, u64 lowest, u64 highest,
            const u32* __restrict__ starts, const u64* __restrict__ entries, u8* sources, i32 source_bytes,
            u32 source) {
    const i64 row = thread_index();
    if (row >= row_count) return;
    const KmerSet set{k, suffix_bits, lowest, highest, starts, entries};
    for_each_window<u64>((const Row*)rows + row, k, [&](int, u64 forward, u64 reverse, bool valid) {
        if (const u32 place = valid ? set.find(forward, reverse) : ABSENT; place != ABSENT) {
            const u32 joined = join_sources(source_at(sources, source_bytes, place), source);
            if (source_bytes == 1) sources[place] = joined;
            else ((u16*)sources)[place] = joined;
        }
    });
}
