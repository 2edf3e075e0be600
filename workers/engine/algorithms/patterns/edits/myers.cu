// Finds patterns with up to k edits. G. Myers, "A fast bit-vector algorithm for approximate string matching based on
// dynamic programming", JACM 46(3), 1999; with H. Hyyro's D0.
//
// D[i][s] is the fewest edits between the pattern's last i letters and any text that starts at s. The text is read
// backwards, so that the last row tells where matches start, and a span of text owns the matches that start in it.
//
//             s    0  1  2  3  4  5
//          text    C  G  A  T  T  C      <-- read this way
//     row 0        0  0  0  0  0  0      a match may end anywhere
//         1   T    1  1  1  0  0  1
//         2   A    2  1  0  1  1  2
//         3   G    1  0  1  2  2  3      GAT starts at 1
//
// Neighbouring cells differ by -1, 0 or +1, so a column is two words, with a bit for each row, and a few logical
// operations and an addition give the next:
//
//     Eq       the row's letter meets the column's     D0       the cell equals its diagonal neighbour
//     Pv, Mv   it is 1 more, or less, than above it    Ph, Mh   it is 1 more, or less, than in the column before
//
// Nearly all of the time goes to `sieve`. `locate` and `align` see about a thousandth as much, and are written for any
// length, k and letters, not for speed.

#include "generated/myers.cuh"
#include "../letters.cuh"

constexpr u64 EDIT = 1ull << EDITS_SHIFT, UNKNOWN = 1ull << UNKNOWN_SHIFT, NO_MATCH = 1ull << NO_MATCH_SHIFT;
constexpr u64 GAP = EDIT + 1;

static_assert(PROBE_ROWS == 8 * sizeof(u32) && BLOCK_ROWS == 8 * sizeof(u64), "a bit for each row");
static_assert(GPU_LANES * sizeof(u32) == sizeof(uint4), "one load brings a thread's Eq");
static_assert(GPU_LANES == sizeof(u32), "one store takes a thread's flags");
static_assert(SETS == 1 << 4 && ANY_BASE == SETS - 1, "a letter is four bits");
static_assert(WORD_LETTERS % 2 == 0, "the sieve scores every other letter");
static_assert(4 * MAX_EDITS < UNKNOWN && 4 * MAX_EDITS < NO_MATCH / EDIT, "no cell of a band outgrows its fields");

// One column of some rows. `carry` is the horizontal difference above them, and the result is that in their last.
template <class Word>
__device__ inline int advance(Word eq, Word& pv, Word& mv, int carry) {
    eq |= carry < 0;
    const Word x = eq | mv, d0 = ((eq & pv) + pv ^ pv) | x;
    Word ph = mv | ~(d0 | pv), mh = pv & d0;
    const int below = int(ph >> 8 * sizeof(Word) - 1) - int(mh >> 8 * sizeof(Word) - 1);
    ph = ph << 1 | (carry > 0), mh = mh << 1 | (carry < 0);
    pv = mh | ~(d0 | ph), mv = ph & d0;
    return below;
}

// A thread takes four probes, which are parts of patterns (tables.py), through one tile, from a little beyond its end.
// The ends of records are ignored, which can only flag more.
//
// A column is 7 LOP3 and 3 additions, with no branch. The score, which is the sum of the vertical differences, is taken
// only at every other letter: next to one of at most k, two such scores add up to at most 2k + 2.
//
// Neighbouring threads share a tile, so a warp's letter is as a rule one broadcast, and its Eq one run of `peq`.
KERNEL sieve(const u32* __restrict__ peq, const u32* __restrict__ probe_edits, u32 probe_count,
             const u64* __restrict__ words, i64 word_count, i64 tile_letters, i64 run_up_words, i64 flag_count,
             u8* flags) {
    if (thread_index() * GPU_LANES >= flag_count) return;
    const u32 groups = probe_count / GPU_LANES, first = thread_index() % groups * GPU_LANES;
    const i64 tile = thread_index() / groups, tile_words = tile_letters / WORD_LETTERS;
    const char* own_peq = (const char*)(peq + first);
    const u32 set_bytes = probe_count * sizeof(u32);
    const auto eq_of = [&](u32 set) { return __ldg((const uint4*)(own_peq + u64(set) * set_bytes)); };

    const uint4 spare = eq_of(0);
    u32 pv[] = {~spare.x, ~spare.y, ~spare.z, ~spare.w}, mv[GPU_LANES] = {};
    int score[GPU_LANES], least_sum[GPU_LANES];
#pragma unroll
    for (int lane = 0; lane < GPU_LANES; lane++) score[lane] = __popc(pv[lane]), least_sum[lane] = 2 * score[lane];

    for (i64 word = min((tile + 1) * tile_words + run_up_words, word_count) - 1; word >= tile * tile_words; word--) {
        const u64 letters = words[word];
#pragma unroll
        for (int i = WORD_LETTERS - 1; i >= 0; i--) {
            const uint4 loaded = eq_of(u32(letters >> 4 * i) & ANY_BASE);
            const u32 eq[] = {loaded.x, loaded.y, loaded.z, loaded.w};
#pragma unroll
            for (int lane = 0; lane < GPU_LANES; lane++) {
                advance(eq[lane], pv[lane], mv[lane], 0);
                if (i % 2) continue;
                const int next = __popc(pv[lane]) - __popc(mv[lane]);
                least_sum[lane] = min(least_sum[lane], score[lane] + next);
                score[lane] = next;
            }
        }
    }
    u32 flagged = 0;
#pragma unroll
    for (int lane = 0; lane < GPU_LANES; lane++)
        flagged |= u32(least_sum[lane] <= 2 * int(probe_edits[first + lane]) + 2) << 8 * lane;
    ((u32*)flags)[thread_index()] = flagged;
}

// A thread's own words, interleaved with the others'.
struct Scratch {
    u64* first;
    i64 stride;

    __device__ u64& operator[](i64 i) const { return first[i * stride]; }
};

// A column of a whole pattern, in blocks. Only those down to the last cell of at most k are kept: Ukkonen's cut-off.
struct Column {
    const u64* blocks;
    i64 count;
    int k;
    Scratch state;  // Pv and Mv of each block
    i64 active = 0;
    int score = 0;  // in the last active row

    __device__ void restart() { active = score = 0; }

    // The last row's score, if that is at most k, and else more than k.
    __device__ int step(u32 letter) {
        for (; active < count && score <= k; active++) {
            state[2 * active] = ~blocks[active * SETS], state[2 * active + 1] = 0;
            score += __popcll(state[2 * active]);
        }
        int carry = 0;
        for (i64 block = 0; block < active; block++)
            carry = advance(blocks[block * SETS + letter], state[2 * block], state[2 * block + 1], carry);
        score += carry;
        while (active > 1 && score >= k + BLOCK_ROWS) {
            active--;
            score -= __popcll(state[2 * active]) - __popcll(state[2 * active + 1]);
        }
        return active == count ? score : k + 1;
    }
};

__device__ inline bool is_ambiguous(u32 letter) { return letter & letter - 1; }

// A thread takes one pattern through one flagged tile. A start within k is a candidate unless a neighbour is better.
// Among many ambiguous letters, that neighbour may prove to have too many, so there it needs only enough known ones.
KERNEL locate(const u64* blocks, const i64* facts, i64 pattern_count, i32 edits, i64 tile_letters, const u64* words,
              const i64* informative_through, i64 letters, i64 starts_below, const i64* flagged, i64 flagged_count,
              i32 first_only, i64 workers, u64* scratch, i64* rows, u64* row_count, u64 room) {
    if (thread_index() >= workers) return;
    const Stretch stretch{words, informative_through};
    for (i64 task = thread_index(); task < flagged_count; task += workers) {
        const i64 pattern = flagged[task] % pattern_count, *own = facts + pattern * FACT_COLUMNS;
        const i64 span = own[LENGTH] + edits, low = flagged[task] / pattern_count * tile_letters;
        const i64 high = min(low + tile_letters, starts_below), top = min(high + span + 1, letters);
        const auto enough_known = [&](i64 start, i64 end) {
            return stretch.informative_before(end) - stretch.informative_before(start) >= own[KNOWN_NEEDED];
        };
        if (!enough_known(low, top)) continue;

        const i64 block_count = (own[LENGTH] + BLOCK_ROWS - 1) / BLOCK_ROWS;
        Column column{blocks + own[FIRST_BLOCK] * SETS, block_count, edits, {scratch + thread_index(), workers}};
        int here = edits + 1, after = edits + 1;  // the scores at `start`, and one letter on
        i64 ambiguous = 0, record_end = top;      // the former from start - 1 to start + span, within the record
        for (i64 start = top; start >= low; start--) {
            const u32 letter = start ? letter_at(words, start - 1) : 0;
            const int before = letter ? column.step(letter) : edits + 1;
            ambiguous += is_ambiguous(letter);
            if (ambiguous && start + span + 1 < record_end)
                ambiguous -= is_ambiguous(letter_at(words, start + span + 1));

            if (here <= edits && start < high) {
                // The second is for wildcards: if no letter need be known, whatever these edits are.
                const bool safe = ambiguous <= own[UNKNOWN_ALLOWED] || own[KNOWN_NEEDED] + edits + here <= 0;
                const bool unbeaten = here <= min(before, after) && !(first_only && before == 0);
                if (safe ? unbeaten : enough_known(start, min(start + span, top))) {
                    const u64 slot = atomicAdd(row_count, 1);
                    i64* row = rows + slot * CANDIDATE_COLUMNS;
                    if (slot < room) row[START] = start, row[PATTERN] = pattern, row[EDITS] = here, row[SAFE] = safe;
                }
            }
            after = here, here = before;
            if (!letter) column.restart(), ambiguous = 0, record_end = start;
        }
    }
}

// A thread aligns one candidate forwards, cell by cell, within `band` diagonals of its start's. In the row of the
// pattern's first i letters, cells[c] is the cost against the text's first j = i + c - band:
//
//     row i - 1     [c]  [c + 1]
//                      \    |        paired; or the pattern's letter is deleted
//     row i     [c - 1] - [c]        or the text's letter is inserted
KERNEL align(const u64* patterns, const i64* facts, i64 edits, const u64* words, const i64* offsets, i64 record_count,
             i64 workers, u64* scratch, i64* rows, i64 row_count) {
    if (thread_index() >= workers) return;
    const Stretch stretch{words, nullptr, offsets, record_count};
    const Scratch cells{scratch + thread_index(), workers};
    for (i64 task = thread_index(); task < row_count; task += workers) {
        i64* row = rows + task * CANDIDATE_COLUMNS;
        const i64 start = row[START], band = row[SAFE] ? row[EDITS] : edits, *own = facts + row[PATTERN] * FACT_COLUMNS;
        const i64 length = own[LENGTH], available = offsets[stretch.record_at(start) + 1] - 1 - start;
        for (i64 c = 0; c < 2 * band + 2; c++) cells[c] = NO_MATCH;
        for (i64 i = 0; i <= length; i++) {
            const u32 wanted = i ? letter_at(patterns + own[FIRST_WORD], i - 1) : 0;
            u64 left = NO_MATCH;
            for (i64 c = 0; c <= 2 * band; c++) {
                const i64 j = i + c - band;
                u64 cost = j ? NO_MATCH : i * GAP;
                if (0 < j && j <= available) {
                    const u32 letter = letter_at(words, start + j - 1);
                    const u64 unknown = is_ambiguous(letter) ? UNKNOWN : 0;
                    const u64 paired = cells[c] + (letter & wanted ? 0 : EDIT) + (wanted == ANY_BASE ? 0 : unknown);
                    cost = min(min(cost, paired), min(cells[c + 1], left + unknown) + GAP);
                }
                cells[c] = left = cost;
            }
        }

        u64 best = NO_MATCH;
        row[END] = start;
        for (i64 c = max(band - length + 1, i64(0)); c <= 2 * band; c++) {
            const u64 cost = cells[c];
            if (cost < best && i64(cost / EDIT) <= band && i64(cost % EDIT / UNKNOWN) <= own[UNKNOWN_ALLOWED])
                best = cost, row[END] = start + length + c - band;
        }
        row[COST] = best;
    }
}
