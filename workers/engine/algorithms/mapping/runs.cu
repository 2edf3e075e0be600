// Seeding. interface.py defines postings, buckets and runs.
//
// A thread rolls a key over THREAD_KMERS consecutive k-mers. Each step is one load from a blocked Bloom filter (Putze,
// Sanders and Singler 2007) that stays in L2, and few k-mers get further:
//
//     k-mer ──▶ filter word ──▶ bucket's postings ──▶ starts a run? ──▶ flanks score? ──▶ report it
//
// A k-mer in the middle of a run stops at the third test, and `measure_runs` then follows each run with a whole warp:
// hundreds of alleles may start theirs at one k-mer. The flanks are BLAST's gapless extension, cut short so that the
// work for a k-mer is bounded.

#include "generated/runs.cuh"

static_assert(PAD < 32 && POSTED >= 32, "`known` has a bit for each code, and POSTED lies above them all");

struct Sides {
    const u8* letters;
    const u8* codes;
    const u8* references;
    u32 known;

    __device__ u32 sample(i64 at) const { return codes[letters[at]]; }
    __device__ u32 reference(i64 place) const { return references[place] & ~POSTED; }

    // The best score of a gapless extension from here. Both texts end in PAD.
    __device__ int flank(i64 at, i64 place, int step) const {
        int score = 0, best = 0;
        for (int taken = 0; taken < FLANK && at >= 0 && place >= 0 && score > best - X_DROP;
             ++taken, at += step, place += step) {
            const u32 ours = sample(at), theirs = reference(place);
            if (ours == PAD || theirs == PAD) break;
            score += ours == theirs && known >> ours & 1 ? 1 : -1;
            best = max(best, score);
        }
        return best;
    }

    __device__ bool continues_run(i64 at, i64 place) const {
        return at > 0 && place > 0 && references[place - 1] == (sample(at - 1) | POSTED);
    }
};

__device__ inline u32 filter_bits(u32 hash) {
    const u32 mixed = hash * u32(BIT_MIXER);
    return 1u << (mixed >> 27) | 1u << (mixed >> 22 & 31);
}

KERNEL find_runs(const u8* __restrict__ letters, i64 size, const u8* __restrict__ codes, i32 k, i32 bits, u32 known,
                 i32 bucket_shift, const u32* __restrict__ filter, const u32* __restrict__ bucket_starts,
                 const u64* __restrict__ postings, const u8* __restrict__ references, i32 least_score, i64 room,
                 u64* found, i64* __restrict__ runs) {
    const Sides sides{letters, codes, references, known};
    const i64 first = thread_index() * THREAD_KMERS, stop = min(first + THREAD_KMERS + k - 1, size);
    const u32 mask = u32((u64(1) << k * bits) - 1);
    u32 key = 0;
    int known_letters = 0;
    for (i64 end = first; end < stop; ++end) {
        const u32 code = sides.sample(end);
        known_letters = known >> code & 1 ? known_letters + 1 : 0;
        key = known_letters ? (key << bits | code) & mask : 0;
        if (known_letters < k) continue;

        const u32 hash = key * u32(KEY_MIXER), bucket = hash >> bucket_shift;
        if (filter_bits(hash) & ~filter[bucket]) continue;

        const i64 at = end + 1 - k;
        for (u32 slot = bucket_starts[bucket], last = bucket_starts[bucket + 1]; slot < last; ++slot) {
            const u64 posting = postings[slot];
            const i64 place = u32(posting);
            if (posting >> 32 != hash || sides.continues_run(at, place)) continue;
            if (k + sides.flank(at - 1, place - 1, -1) + sides.flank(at + k, place + k, 1) < least_score) continue;
            if (const i64 row = atomicAdd(found, u64(1)); row < room) {
                runs[row * RUN_FIELDS + SAMPLE_AT] = at;
                runs[row * RUN_FIELDS + REFERENCE_AT] = place;
            }
        }
    }
}

// Counts the k-mers of the runs that `find_runs` has started. Lane i tries the run's i-th next k-mer.
KERNEL measure_runs(const u8* __restrict__ letters, i64 size, const u8* __restrict__ codes, i32 k,
                    const u8* __restrict__ references, i64 reference_size, i64 count, i64* __restrict__ runs) {
    const i64 row = thread_index() / WARP_LANES;
    if (row >= count) return;
    const Sides sides{letters, codes, references, 0};
    i64* run = runs + row * RUN_FIELDS;
    for (i64 kmers = 1;; kmers += WARP_LANES) {
        const i64 at = run[SAMPLE_AT] + kmers + lane_index(), place = run[REFERENCE_AT] + kmers + lane_index();
        const bool goes_on = at + k <= size && place + k <= reference_size && references[place] & POSTED &&
                             sides.reference(place + k - 1) == sides.sample(at + k - 1);
        if (const u32 ended = __ballot_sync(WHOLE_WARP, !goes_on)) {
            if (lane_index() == 0) run[KMERS] = kmers + __ffs(ended) - 1;
            return;
        }
    }
}

// A warp copies record i from starts[i] to offsets[i].
KERNEL copy_records(const u8* __restrict__ residues, const i64* __restrict__ starts, const i64* __restrict__ offsets,
                    i64 count, u8* __restrict__ out) {
    const i64 record = thread_index() / WARP_LANES;
    if (record >= count) return;
    const i64 shift = starts[record] - offsets[record];
    for (i64 at = offsets[record] + lane_index(); at < offsets[record + 1]; at += WARP_LANES)
        out[at] = residues[at + shift];
}
