// Finds the words that a target shares with the queries, and extends them: the first stages of blastn (Altschul et al.
// 1990, 1997). interface.py defines a hit, its promise, its segment and its reach.
//
//              ◀─ FLANK ─┬─ WORD ─┬─ FLANK ─▶
//   target   . . . . . . [ word ] . . . . . .       XOR of the bit planes gives a bit for each mismatch, and a table
//   query    . . . . . . [ seed ] . . . . . .       says what a flank with those mismatches gains
//
// A megabase of queries shares a word by chance with every other base of a target. `find_hits` refuses 19 in 20 of
// those by their flanks, and `extend_hits` nearly all the rest by their reach.

#include "generated/words.cuh"
#include "../seeds/planes.cuh"

constexpr u32 FLANK_MASK = (1u << FLANK) - 1;
constexpr int BEFORE = WORD_BASES - WORD;  // bases of a row that ends with a word
constexpr int MIDDLE = BAND / 2;           // the word's own diagonal

static_assert(FLANK <= BEFORE, "a row holds a word and its left flank");
static_assert(SURE_BASES - WORD <= FLANK, "a sure run's promise is at least its score");
static_assert(BAND <= WORD_BASES, "a row of the band has a bit for each cell");
static_assert(MARGIN >= WINDOW + 2 * WORD_BASES, "a window may start at the last base");
static_assert(TARGET == 0 && QUERY == 1 && LENGTH == 2 && SCORE == 3);

struct Segment {
    i64 target, query, length, score;
};

__device__ inline u32 mismatches(const Bases& a, const Bases& b) {
    return a.low ^ b.low | a.high ^ b.high | a.barred | b.barred;
}

// A thread takes one word of the target past its bucket. Its flanks may run into other sequences, and gain too much.
KERNEL find_hits(const u32* __restrict__ target, const i64* __restrict__ windows, i64 window_count,
                 const u32* __restrict__ query, i64 first, const u32* __restrict__ bounds, u32 bucket_mask,
                 const u32* __restrict__ positions, const u8* __restrict__ gains, i32 match, i32 promise,
                 i64* __restrict__ segments, i64 room, u64* count) {
    if (thread_index() >= window_count * WINDOW) return;
    const i64 start = windows[thread_index() / WINDOW] + thread_index() % WINDOW;
    const Bases left = bases_at(target, start - BEFORE), right = bases_at(target, start + WORD);
    if (left.barred >> BEFORE) return;
    const int least_gain = promise - (WORD + (left.seeds >> BEFORE & 1)) * match;
    const u32 bucket = (left.high >> BEFORE | left.low >> BEFORE << WORD) & bucket_mask;
    for (u32 at = bounds[bucket], end = bounds[bucket + 1]; at < end; at++) {
        const i64 other = first + positions[at];
        const Bases other_left = bases_at(query, other - BEFORE), other_right = bases_at(query, other + WORD);
        const u32 behind = mismatches(left, other_left), ahead = mismatches(right, other_right);
        const bool follows_a_hit = (other_left.seeds & ~behind) >> BEFORE - 1 & 1;
        if (behind >> BEFORE || follows_a_hit) continue;  // a bucket may hold other words too
        if (gains[__brev(behind << WORD) & FLANK_MASK] + gains[ahead & FLANK_MASK] < least_gain) continue;
        const u64 slot = atomicAdd(count, 1);
        if (slot < room) ((Segment*)segments)[slot] = {start, other};
    }
}

struct Rules {
    int match, mismatch, gap_open, gap_extend, xdrop, band_drop;
};

// The pairs on one side of a word: from `target_at` and `query_at`, by `STEP`.
template <int STEP>
struct Flank {
    const u32 *target, *query;
    i64 target_at, query_at;

    // Of 32 pairs, the nearest lowest. All beyond either sequence's end are misses.
    struct Pairs {
        u32 misses, seeds;
        bool are_last;
    };

    __device__ Pairs pairs(i64 away) const {
        const i64 offset = STEP > 0 ? away : 1 - WORD_BASES - away;
        const Bases t = bases_at(target, target_at + offset), q = bases_at(query, query_at + offset);
        const auto outward = [](u32 bits) { return STEP > 0 ? bits : __brev(bits); };
        const u32 outside = outward(t.barred & t.low | q.barred & q.low);
        return {outward(mismatches(t, q)) | outside | -outside, outward(q.seeds), outside != 0};
    }

    // The best score without gaps, and the length that first has it. False if the hit is passed over.
    __device__ bool scan(const Rules& rules, i64& best, i64& length) const {
        int below = 0, run = 0;
        best = length = 0;
        for (i64 away = 0;; away += WORD_BASES) {
            const Pairs own = pairs(away);
            if (STEP > 0 && !own.misses && !below) {
                best += WORD_BASES * rules.match, length = away + WORD_BASES;
                continue;
            }
            for (int bit = 0; bit < WORD_BASES; bit++) {
                const bool is_miss = own.misses >> bit & 1;
                below -= is_miss ? rules.mismatch : rules.match;
                run = is_miss ? 0 : min(run + 1, SURE_BASES);
                if (below > rules.xdrop) return true;
                if (below < 0) best -= below, below = 0, length = away + bit + 1;
                if (STEP < 0 && run == SURE_BASES && own.seeds >> bit & 1) return false;
            }
            if (own.are_last) return true;
        }
    }

    // The best score with gaps, or as much of it as is `wanted`. Row r and column c are the target's and the query's
    // bases that far from the word. A row of the band is in registers, where place d has column r + d - MIDDLE:
    //
    //   row r - 1      H[d]   H[d + 1]
    //                      ╲  │              F comes down from d + 1, and E along the row from d - 1
    //   row r     H[d - 1] ─ H[d]
    __device__ int reach(const Rules& rules, const u8* target_codes, const u8* query_codes, int wanted) const {
        u32 low = 0, high = 0, unknown = ~0u;  // of the query's base in each place
        int columns = 0;
        const auto next_column = [&] {
            const u32 code = query_codes[query_at + STEP * columns];
            columns += code != 0;
            const auto enter = [](u32 bits, bool bit) {
                return bits >> 1 & (1u << BAND - 1) - 1 | u32(bit) << BAND - 1;
            };
            low = enter(low, code & 1), high = enter(high, code & 2), unknown = enter(unknown, !code || code & UNKNOWN);
        };
        for (int d = MIDDLE + 1; d < BAND; d++) next_column();
        int H[BAND], F[BAND], best = 0;  // F is the gap that leaves a cell
#pragma unroll
        for (int d = 0; d < BAND; d++) {
            H[d] = d < MIDDLE ? DEAD : d == MIDDLE ? 0 : -rules.gap_open - (d - MIDDLE) * rules.gap_extend;
            F[d] = H[d] - rules.gap_open - rules.gap_extend;
        }
        for (int row = 0; row < BAND_ROWS && best < wanted; row++) {
            const u32 code = target_codes[target_at + STEP * row];
            if (!code) break;
            next_column();
            const u32 misses = low ^ -(code & 1) | high ^ -(code >> 1 & 1) | unknown | (code & UNKNOWN ? ~0u : 0);
            int E = DEAD, highest = DEAD;
#pragma unroll
            for (int d = 0; d < BAND; d++) {
                const int above = d + 1 < BAND ? F[d + 1] : DEAD;
                const int cell = max(max(H[d] + (misses >> d & 1 ? rules.mismatch : rules.match), above), E);
                H[d] = cell < best - rules.band_drop ? DEAD : cell;
                E = max(E, H[d] - rules.gap_open) - rules.gap_extend;
                F[d] = max(above, H[d] - rules.gap_open) - rules.gap_extend;
                highest = max(highest, H[d]);
            }
            if (highest == DEAD) break;
            best = max(best, highest);
        }
        return best;
    }
};

KERNEL extend_hits(const u32* __restrict__ target, const u8* __restrict__ target_codes, const u32* __restrict__ query,
                   const u8* __restrict__ query_codes, i32 match, i32 mismatch, i32 gap_open, i32 gap_extend, i32 xdrop,
                   i32 band_drop, i32 promise, i32 reach, const u8* __restrict__ gains, const i32* __restrict__ floors,
                   i64* __restrict__ segments, i64 count) {
    if (thread_index() >= count) return;
    Segment& hit = ((Segment*)segments)[thread_index()];
    const Rules rules{match, mismatch, gap_open, gap_extend, xdrop, band_drop};
    const Flank<-1> left{target, query, hit.target - 1, hit.query - 1};
    const Flank<1> right{target, query, hit.target + WORD, hit.query + WORD};
    const int floor = floors[thread_index()], word = WORD * match;
    const int credit = (bases_at(target, hit.target).seeds & 1) * match;
    const int gain = gains[left.pairs(0).misses & FLANK_MASK] + gains[right.pairs(0).misses & FLANK_MASK];
    if (word + gain + credit < min(promise, floor)) return;
    i64 left_score, before, right_score, after;
    if (!left.scan(rules, left_score, before)) return;
    right.scan(rules, right_score, after);
    if (int wanted = min(reach, floor) - word; left_score + right_score < wanted) {
        wanted -= left.reach(rules, target_codes, query_codes, wanted);
        if (right.reach(rules, target_codes, query_codes, wanted) < wanted) return;
    }
    hit = {hit.target - before, hit.query - before, before + WORD + after, left_score + word + right_score};
}
