// Exact k-mer counts by sorting, which needs no guess at a table's size and leaves the k-mers in order.
//
//   letters --pack--> rows --tally--> the size of each bin, a bin being the k-mers with the same first bases
//                       |
//                       +--gather--> the keys of as many bins as fit --CuPy's sort--> equal keys side by side
//                                    --count_runs, write_runs--> each different key, and where its run starts
//                                    --spectrum--> how many runs have each length
//
// The rows stay, and `counting.py` goes over them once for each range of bins. `windows.cuh` gives the layouts of rows
// and keys. The file is compiled for keys of one word, and of two. Then an array of keys has all high words first.

#include "generated/count.cuh"
#include "windows.cuh"

using Key = Choose<KEY_WORDS == 1, u64, u128>::type;
constexpr int KEY_BITS = 64 * KEY_WORDS;
constexpr int BINS = 1 << 2 * BIN_BASES;

static_assert(KEY_WORDS == 1 || KEY_WORDS == 2);
static_assert(WORD_BASES == ROW_BASES && ROW_BYTES == sizeof(Row), "Python lays rows out as windows.cuh does");
static_assert(OVERLAP_ROWS >= KEY_WORDS, "a row's windows are read from the rows after it");
static_assert(BINS * sizeof(u32) <= 48 << 10, "a block tallies in static shared memory");
static_assert(BLOCK_THREADS % WARP_LANES == 0 && TILE_KEYS % WARP_LANES == 0, "votes are among whole warps");

// One thread packs one row.
KERNEL pack(const u8* __restrict__ residues, i64 letters, i64 row_count, u64* rows) {
    const i64 row = thread_index();
    if (row < row_count) ((Row*)rows)[row] = pack_row(residues, letters, row);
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
        return (key & high_bits<Key>(2 * depth)) == prefix ? u32(key << 2 * depth >> (KEY_BITS - 2 * BIN_BASES)) : BINS;
    }
};

// Call visit(i, key, valid) for each of the 32 windows that start in a row.
template <class Visit>
__device__ inline void for_each_kmer(const u64* rows, i64 row, const Selection& selection, Visit visit) {
    for_each_window<Key>((const Row*)rows + row, selection.k, [&](int i, Key forward, Key reverse, bool valid) {
        visit(i, selection.canonical && reverse < forward ? reverse : forward, valid);
    });
}

// Call count(i, bins) for each of the items. A block counts in shared memory, and adds that to `sizes` once.
template <class Count>
__device__ inline void add_up_bins(i64 items, u64* sizes, Count count) {
    __shared__ u32 block_sizes[BINS];
    for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_THREADS) block_sizes[bin] = 0;
    __syncthreads();
    for (i64 i = thread_index(); i < items; i += thread_count()) count(i, block_sizes);
    __syncthreads();
    for (int bin = threadIdx.x; bin < BINS; bin += BLOCK_THREADS)
        if (block_sizes[bin]) atomicAdd(&sizes[bin], u64(block_sizes[bin]));
}

KERNEL tally(const u64* __restrict__ rows, i64 row_count, i32 k, i32 canonical, u64 prefix_high, u64 prefix_low,
             i32 depth, u64* sizes) {
    const Selection selection{k, bool(canonical), join<Key>(prefix_high, prefix_low), depth};
    add_up_bins(row_count, sizes, [&](i64 row, u32* bins) {
        for_each_kmer(rows, row, selection, [&](int, Key key, bool valid) {
            const u32 bin = selection.bin(key);
            if (valid && bin < BINS) atomicAdd(&bins[bin], 1);
        });
    });
}

// A warp first counts what it will write, to reserve room once and then write side by side.
KERNEL gather(const u64* __restrict__ rows, i64 row_count, i32 k, i32 canonical, u64 prefix_high, u64 prefix_low,
              i32 depth, u32 first_bin, u32 end_bin, u64* next_slot, i64 key_count, u64* keys) {
    const Selection selection{k, bool(canonical), join<Key>(prefix_high, prefix_low), depth};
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

// The last bin also has all higher counts.
KERNEL spectrum(const i64* __restrict__ counts, i64 run_count, u64* kmers) {
    add_up_bins(run_count, kmers, [&](i64 run, u32* bins) { atomicAdd(&bins[min(counts[run], i64(BINS - 1))], 1); });
}
