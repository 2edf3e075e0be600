// The inner loops of `kmers`. interface.py gives the layouts of packed reads and keys.

#include "generated/count.cuh"

using Key = Choose<KEY_WORDS == 1, u64, u128>::type;
constexpr int KEY_BITS = 64 * KEY_WORDS;
constexpr int BINS = 1 << 2 * BIN_BASES;

// One thread packs one row.
KERNEL pack(const u8* __restrict__ residues, i64 letters, i64 row_count, u64* rows) {
    const i64 row = thread_index();
    if (row >= row_count) return;
    const i64 first = row * WORD_BASES;
    alignas(16) u8 text[WORD_BASES];
    if (first + WORD_BASES <= letters) {
        for (int half = 0; half < 2; half++) ((uint4*)text)[half] = ((const uint4*)(residues + first))[half];
    } else {
#pragma unroll
        for (int i = 0; i < WORD_BASES; i++) text[i] = first + i < letters ? residues[first + i] : 0;
    }
    // A letter's low five bits are its place in the alphabet, in either case.
    constexpr u32 BASE_LETTERS = 1 << 'A' % 32 | 1 << 'C' % 32 | 1 << 'G' % 32 | 1 << 'T' % 32 | 1 << 'U' % 32;
    u64 bases = 0;
    u32 valid = 0;
#pragma unroll
    for (int i = 0; i < WORD_BASES; i++) {
        bases = bases << 2 | (text[i] >> 1 ^ text[i] >> 2) & 3;  // A 0, C 1, G 2, T and U 3
        valid = valid << 1 | BASE_LETTERS >> text[i] % 32 & 1;
    }
    ((ulonglong2*)rows)[row] = {bases, valid};
}

__device__ inline Key high_bits(int count) { return count ? ~Key(0) << (KEY_BITS - count) : 0; }

__device__ inline Key join(u64 high, u64 low) { return Key((u128(high) << 64 | low) >> (128 - KEY_BITS)); }

__device__ inline u64 reverse_complement(u64 bases) {
    constexpr u64 LOW_BITS = 0x5555555555555555;
    const u64 mirrored = __brevll(~bases);
    return (mirrored & LOW_BITS) << 1 | mirrored >> 1 & LOW_BITS;
}

__device__ inline u128 reverse_complement(u128 bases) {
    return u128(reverse_complement(u64(bases))) << 64 | reverse_complement(u64(bases >> 64));
}

// Which k-mers a launch is about; Selection in interface.py.
struct Selection {
    int k;
    bool canonical;
    Key prefix;
    int depth;

    // The key's bin, or BINS if it has another prefix.
    __device__ u32 bin(Key key) const {
        if (depth == 0) return key >> (KEY_BITS - 2 * BIN_BASES);
        return (key & high_bits(2 * depth)) == prefix ? u32(key << 2 * depth >> (KEY_BITS - 2 * BIN_BASES)) : BINS;
    }
};

// Call visit(i, key, valid) for each of the 32 windows that start in a row.
template <class Visit>
__device__ inline void for_each_kmer(const u64* rows, i64 row, const Selection& selection, Visit visit) {
    const ulonglong2* own = (const ulonglong2*)rows + row;
    const ulonglong2 first = own[0], second = own[1], third = KEY_WORDS == 2 ? own[2] : ulonglong2{};
    const int k = selection.k;

    // Doubling finds the starts of k valid letters in a row.
    u128 runs = u128(first.y << 32 | second.y) << 64 | third.y << 32;
    for (int length = 1; length < k; length += min(length, k - length)) runs &= runs << min(length, k - length);
    const u32 valid = runs >> 96;

    // Both strands are windows on KEY_WORDS + 1 words. Reversed, the windows end where the k-mers
    // start; moving those words up by the key's unused bits puts both at shifts known here.
    const Key head = join(first.x, second.x);
    const u64 tail = KEY_WORDS == 1 ? second.x : third.x;
    const int unused = KEY_BITS - 2 * k;
    const u64 reversed_tail = reverse_complement(tail);
    const Key reversed_head = reverse_complement(head);
    const u64 front = reversed_tail << unused | (unused ? u64(reversed_head >> (KEY_BITS - unused)) : 0);
    const Key back = reversed_head << unused;
    const Key keep = high_bits(2 * k);
#pragma unroll
    for (int i = 0; i < WORD_BASES; i++) {
        const Key forward = (i ? head << 2 * i | tail >> (64 - 2 * i) : head) & keep;
        const Key reverse = (i ? Key(front) << (KEY_BITS - 2 * i) | back >> 2 * i : back) & keep;
        visit(i, selection.canonical && reverse < forward ? reverse : forward, valid >> (31 - i) & 1);
    }
}

KERNEL tally(const u64* __restrict__ rows, i64 row_count, i32 k, i32 canonical, u64 prefix_high, u64 prefix_low,
             i32 depth, u64* sizes) {
    __shared__ u32 block_sizes[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_THREADS) block_sizes[bin] = 0;
    __syncthreads();
    const Selection selection{k, bool(canonical), join(prefix_high, prefix_low), depth};
    for (i64 row = thread_index(); row < row_count; row += thread_count()) {
        for_each_kmer(rows, row, selection, [&](int, Key key, bool valid) {
            const u32 bin = selection.bin(key);
            if (valid && bin < BINS) atomicAdd(&block_sizes[bin], 1);
        });
    }
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_THREADS)
        if (block_sizes[bin]) atomicAdd(&sizes[bin], u64(block_sizes[bin]));
}

// A warp first counts what it will write, to reserve room once and then write side by side.
KERNEL gather(const u64* __restrict__ rows, i64 row_count, i32 k, i32 canonical, u64 prefix_high, u64 prefix_low,
              i32 depth, u32 first_bin, u32 end_bin, u64* next_slot, i64 key_count, u64* keys) {
    const Selection selection{k, bool(canonical), join(prefix_high, prefix_low), depth};
    const i64 row = min(thread_index(), row_count - 1);
    u32 wanted = 0;
    for_each_kmer(rows, row, selection, [&](int i, Key key, bool valid) {
        wanted |= u32(valid && selection.bin(key) - first_bin < end_bin - first_bin) << i;
    });
    if (row != thread_index()) wanted = 0;

    u32 total = __popc(wanted);
    for (int distance = 1; distance < WARP_LANES; distance *= 2) total += __shfl_xor_sync(WHOLE_WARP, total, distance);
    if (total == 0) return;
    u64 slot = lane_index() == 0 ? atomicAdd(next_slot, u64(total)) : 0;
    slot = __shfl_sync(WHOLE_WARP, slot, 0);

    const u32 earlier_lanes = (1u << lane_index()) - 1;
    for_each_kmer(rows, row, selection, [&](int i, Key key, bool) {
        const u32 writers = __ballot_sync(WHOLE_WARP, wanted >> i & 1);
        if (wanted >> i & 1) {
            const u64 own = slot + __popc(writers & earlier_lanes);
            keys[own] = key >> (KEY_BITS - 64);
            if (KEY_WORDS == 2) keys[key_count + own] = u64(key);
        }
        slot += __popc(writers);
    });
}

// Sorted keys are collapsed in tiles, one for each warp: count the runs that start in each,
// add the counts up, then write each run's key and where it starts.

__device__ inline bool starts_run(const u64* keys, i64 key_count, i64 i) {
    if (i >= key_count) return false;
    return i == 0 || keys[i] != keys[i - 1] || KEY_WORDS == 2 && keys[key_count + i] != keys[key_count + i - 1];
}

KERNEL count_runs(const u64* __restrict__ keys, i64 key_count, i64* tile_runs) {
    const i64 tile = thread_index() / WARP_LANES;
    if (tile * TILE_KEYS >= key_count) return;
    int runs = 0;
#pragma unroll 8
    for (int i = lane_index(); i < TILE_KEYS; i += WARP_LANES)
        runs += __popc(__ballot_sync(WHOLE_WARP, starts_run(keys, key_count, tile * TILE_KEYS + i)));
    if (lane_index() == 0) tile_runs[tile] = runs;
}

KERNEL write_runs(const u64* __restrict__ keys, i64 key_count, const i64* __restrict__ runs_through, i64 run_count,
                  u64* __restrict__ distinct, i64* __restrict__ starts) {
    const i64 tile = thread_index() / WARP_LANES;
    if (tile * TILE_KEYS >= key_count) return;
    if (thread_index() == 0) starts[run_count] = key_count;
    i64 run = tile ? runs_through[tile - 1] : 0;
#pragma unroll 8
    for (int step = 0; step < TILE_KEYS; step += WARP_LANES) {
        const i64 i = tile * TILE_KEYS + step + lane_index();
        const bool first = starts_run(keys, key_count, i);
        const u32 firsts = __ballot_sync(WHOLE_WARP, first);
        if (first) {
            const i64 own = run + __popc(firsts & (1u << lane_index()) - 1);
            starts[own] = i;
            for (int word = 0; word < KEY_WORDS; word++) distinct[word * run_count + own] = keys[word * key_count + i];
        }
        run += __popc(firsts);
    }
}
