// Gap-free X-drop extension of seed hits, as in BLAST (Altschul et al. 1990): from a seed's right end, each way, until
// the score falls `xdrop` below its best.
//
//        ◀──────── LEFT_WORDS ────────┬──── RIGHT_WORDS ────▶
//   target  . . . . . . . [ s e e d ] │ . . . . . . . . . .
//   query   . . . . . . . [ s e e d ] │ . . . . . . . . . .
//
// Nearly all hits are chance. `sift` XORs the two genomes' bit planes over those few words: where LOW differs is a
// transversion, and where only HIGH does is a transition. Counting the bits bounds the score from above, which mostly
// proves both that the scans end there and that they score too little. `extend` scans the rest base by base.

#include "generated/hits.cuh"
#include "planes.cuh"

constexpr int HALF_WORD = WORD_BASES / 2;
constexpr int NEAR_WORDS = LEFT_WORDS + RIGHT_WORDS;

static_assert(STRONG_MATCH >= WEAK_MATCH && TRANSITION < 0,
              "`Bound` takes every match at its most, and only they gain");
static_assert(TRANSVERSION >= WEAK_COMPLEMENT && TRANSVERSION >= STRONG_COMPLEMENT && TRANSVERSION >= BARRED_SCORE,
              "and every transversion, or barred base, at its least cost");
static_assert(MARGIN >= (LEFT_WORDS + 1) * WORD_BASES && LEFT_WORDS >= RIGHT_WORDS, "`Near` reads within the margins");
static_assert(SEGMENT_COLUMNS == BASE_MATCHES + 4, "a count for each base");

// Bounds a scan from above, a stretch at a time.
struct Bound {
    int sum = 0, best = 0;
    int recent = 0, lowest = 0;  // the least sum of the last few stretches, and of any few in a row

    __device__ void add(u32 low, u32 high, u32 bases) {
        const int matches = __popc(~(low | high) & bases), transversions = __popc(low & bases);
        const int score = __popc(bases) * TRANSITION + matches * (STRONG_MATCH - TRANSITION) +
                          transversions * (TRANSVERSION - TRANSITION);
        best = max(best, sum + matches * STRONG_MATCH);
        sum += score;
        recent = min(recent, 0) + score;
        lowest = min(lowest, recent);
    }
};

// The bases around a seed's right end.
struct Near {
    u32 low[NEAR_WORDS], high[NEAR_WORDS];

    __device__ Near(const u32* planes, u64 end) {
        const uint2* row = (const uint2*)(planes + (end / WORD_BASES - LEFT_WORDS) * PLANES);
        uint2 rows[NEAR_WORDS + 1];
#pragma unroll
        for (int w = 0; w <= NEAR_WORDS; w++) rows[w] = row[w * PLANES / 2];
#pragma unroll
        for (int w = 0; w < NEAR_WORDS; w++) {
            low[w] = __funnelshift_r(rows[w].x, rows[w + 1].x, u32(end));
            high[w] = __funnelshift_r(rows[w].y, rows[w + 1].y, u32(end));
        }
    }

    // Each way, the farthest word goes whole and the others by halves, where a scan is likely to peak.
    __device__ Bound bound(const Near& other, int nearest, int step, int words) const {
        const u32 near_half = step > 0 ? (1u << HALF_WORD) - 1 : ~0u << HALF_WORD;
        Bound bound;
#pragma unroll
        for (int away = 0; away < words; away++) {
            const int w = nearest + step * away;
            const u32 lows = low[w] ^ other.low[w], highs = high[w] ^ other.high[w];
            if (away < words - 1) bound.add(lows, highs, near_half);
            bound.add(lows, highs, away < words - 1 ? ~near_half : ~0u);
        }
        return bound;
    }
};

// A thread takes one seed of the query past all its hits. `count` goes on beyond `room`.
KERNEL sift(const u32* __restrict__ target, i64 target_first, const u32* __restrict__ bounds,
            const u32* __restrict__ target_positions, const u32* __restrict__ query, i64 query_first,
            const u32* __restrict__ query_positions, i64 seeds, u32 pattern, i32 span, i32 weight, i32 bucket_bits,
            i32 transitions, i32 xdrop, i32 min_score, u32* __restrict__ hits, i64 room, u64* count) {
    if (thread_index() >= seeds) return;
    const Seed seed{pattern, span, weight, bucket_bits};
    const u32 position = query_positions[thread_index()];
    const Near own(query, query_first + position + span);
    const u32 low = own.low[LEFT_WORDS - 1] >> WORD_BASES - span, high = own.high[LEFT_WORDS - 1] >> WORD_BASES - span;
    const u32 bucket = seed.bucket(low, high), last_flip = transitions << weight - 1;

    // One loop over all the buckets' hits keeps a warp's lanes busier than a loop for each bucket.
    u32 at = bounds[bucket], end = bounds[bucket + 1], flip = 1;
    while (true) {
        for (; at == end && flip <= last_flip; flip <<= 1)
            at = bounds[bucket ^ flip], end = bounds[(bucket ^ flip) + 1];
        if (at == end) return;
        const u32 other_position = target_positions[at++];
        const Near other(target, target_first + other_position + span);
        const Bound left = own.bound(other, LEFT_WORDS - 1, -1, LEFT_WORDS),
                    right = own.bound(other, LEFT_WORDS, 1, RIGHT_WORDS);
        if (max(left.lowest, right.lowest) < -xdrop && left.best + right.best < min_score) continue;
        // A bucket may hold other words too.
        if (!seed.matches(low ^ other.low[LEFT_WORDS - 1] >> WORD_BASES - span,
                          high ^ other.high[LEFT_WORDS - 1] >> WORD_BASES - span, transitions))
            continue;
        const u64 slot = atomicAdd(count, 1);
        if (slot < room) ((uint2*)hits)[slot] = {other_position, position};
    }
}

// How 32 pairs of bases on a diagonal differ.
struct Pairs {
    u32 low, high;  // of the differences
    u32 barred, outside, seeds, target_low, target_high;

    __device__ u32 strong() const { return target_low ^ target_high; }
    __device__ u32 equal() const { return ~(low | high | barred); }

    __device__ int score(int bit) const {
        const bool is_strong = strong() >> bit & 1, lows = low >> bit & 1, highs = high >> bit & 1;
        const int same_low = highs ? TRANSITION : is_strong ? STRONG_MATCH : WEAK_MATCH;
        const int other_low = !highs ? TRANSVERSION : is_strong ? STRONG_COMPLEMENT : WEAK_COMPLEMENT;
        return barred >> bit & 1 ? BARRED_SCORE : lows ? other_low : same_low;
    }
};

struct Diagonal {
    const u32 *target, *query;
    i64 target_end, query_end;  // of a seed

    __device__ Pairs at(i64 offset) const {
        const Bases t = bases_at(target, target_end + offset), q = bases_at(query, query_end + offset);
        return {
            t.low ^ q.low, t.high ^ q.high, t.barred | q.barred, t.barred & t.low | q.barred & q.low, t.seeds & q.seeds,
            t.low,         t.high};
    }
};

struct Scan {
    i64 best = 0, length = 0;
    int below = 0;  // how far the score now is under the best

    __device__ void add(int score, i64 scanned) {
        below -= score;
        if (below < 0) best -= below, below = 0, length = scanned;
    }
};

// False if the hit is passed over.
__device__ inline bool scan_left(const Diagonal& diagonal, const Seed& seed, int transitions, int xdrop, Scan& scan) {
    Pairs near = diagonal.at(-WORD_BASES);
    for (i64 scanned = 0;;) {
        const Pairs far = diagonal.at(-scanned - 2 * WORD_BASES);
        for (int bit = WORD_BASES - 1; bit >= 0; bit--) {
            if (near.outside >> bit & 1) return true;
            scan.add(near.score(bit), ++scanned);
            if (scan.below > xdrop) return true;
            if (scan.below) continue;
            const auto from_seed = [&](u32 far, u32 near) -> u32 {
                return (u64(near) << WORD_BASES | far) >> WORD_BASES + bit - seed.span;
            };
            if (from_seed(far.seeds, near.seeds) & 1 &&
                seed.matches(from_seed(far.low, near.low), from_seed(far.high, near.high), transitions))
                return false;
        }
        near = far;
    }
}

__device__ inline void scan_right(const Diagonal& diagonal, int xdrop, Scan& scan) {
    Pairs next = diagonal.at(0);
    for (i64 scanned = 0;;) {
        const Pairs pairs = next;
        next = diagonal.at(scanned + WORD_BASES);
        if (pairs.equal() == ~0u) {
            const int score = WORD_BASES * WEAK_MATCH + __popc(pairs.strong()) * (STRONG_MATCH - WEAK_MATCH);
            scan.add(score, scanned += WORD_BASES);
            continue;
        }
        for (int bit = 0; bit < WORD_BASES; bit++) {
            if (pairs.outside >> bit & 1) return;
            scan.add(pairs.score(bit), ++scanned);
            if (scan.below > xdrop) return;
        }
    }
}

KERNEL extend(const u32* __restrict__ target, i64 target_first, const u32* __restrict__ query, i64 query_first,
              const u32* __restrict__ hits, i64 hit_count, u32 pattern, i32 span, i32 weight, i32 bucket_bits,
              i32 transitions, i32 xdrop, i32 min_score, i64* __restrict__ segments, u64* count) {
    if (thread_index() >= hit_count) return;
    const uint2 hit = ((const uint2*)hits)[thread_index()];
    const Diagonal diagonal{target, query, target_first + hit.x + span, query_first + hit.y + span};
    Scan left, right;
    if (!scan_left(diagonal, {pattern, span, weight, bucket_bits}, transitions, xdrop, left)) return;
    scan_right(diagonal, xdrop, right);
    const i64 score = left.best + right.best;
    if (score < min_score) return;

    i64 matches[4] = {};
    for (i64 offset = -left.length; offset < right.length && score <= i64(ENTROPY_FACTOR) * min_score;
         offset += WORD_BASES) {
        const Pairs pairs = diagonal.at(offset);
        const u32 equal = pairs.equal() & ~0u >> max(offset + WORD_BASES - right.length, 0ll);
#pragma unroll
        for (int base = 0; base < 4; base++)
            matches[base] += __popc(equal & (base & 1 ? pairs.target_low : ~pairs.target_low) &
                                    (base & 2 ? pairs.target_high : ~pairs.target_high));
    }
    i64* segment = segments + atomicAdd(count, 1) * SEGMENT_COLUMNS;
    segment[TARGET] = diagonal.target_end - left.length, segment[QUERY] = diagonal.query_end - left.length;
    segment[LENGTH] = left.length + right.length, segment[SCORE] = score;
#pragma unroll
    for (int base = 0; base < 4; base++) segment[BASE_MATCHES + base] = matches[base];
}
