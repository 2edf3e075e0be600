// Finds patterns with up to m mismatches, by the pigeonhole principle: of m + 1 pieces, one has none.
//
//   pattern   GATTACAGG CTTAGCATC AAGTCCTGA     m = 2, so three pieces
//   anchors    ATTACA    TTAGCA    AGTCCT       one in each, filed in the index under its bases: its key
//   text    ..GATTGCAGG CTTAGCATC AAGACCTGA..
//                        ^^^^^^                 this window's key finds an anchor, and so a pattern and a start
//
// 1. A thread looks up the keys of 16 windows in `occupied`, a bitmap that stays in cache. Nearly all end there.
// 2. For each of the others, it goes through the anchors in the key's bucket.
// 3. It compares each anchor's whole pattern with the text, a word at a time.
//
// A match with several intact pieces is reported for each, and the host drops the repeats.
//
// An ambiguous letter in a window is a wildcard. By their number, the index's `plans` choose how to find candidates:
// under every key that the wildcards allow, or from the first rows of `anchors`, which are those that tolerate so many.
// A third way is for a first match amid nothing but N: every pattern, from the record's start. index.py says why.

#include "generated/scan.cuh"
#include "../letters.cuh"

static_assert(MAX_ANCHOR_BASES <= WORD_LETTERS, "a window ends in the word after its first");
static_assert(2 * MAX_ANCHOR_BASES < 32, "a key, and the number of keys, fit in 32 bits");
static_assert(WORD_LETTERS <= 32, "`promising` has a bit for each window");
static_assert(LOOK_UP < 0, "as a number of anchors, it is none");
static_assert(2 * HALF_BITS == 8 * sizeof(i64), "a hit's numbers have two halves");

// The low two bits of each letter, side by side.
__device__ inline u64 halve(u64 w) {
    w = (w | w >> 2) & 0x0f0f0f0f0f0f0f0f;
    w = (w | w >> 4) & 0x00ff00ff00ff00ff;
    w = (w | w >> 8) & 0x0000ffff0000ffff;
    return u32(w | w >> 16);
}

// Two bits a letter: 3 where it is ambiguous.
__device__ inline u64 wildcards_of(u64 w) { return halve(ambiguous(w) * 3); }

// Two bits a letter: A 0, C 1, G 2, T 3.
__device__ inline u64 keys_of(u64 w) { return halve((w >> 1 | w >> 3) & LOW_BITS | (w >> 1 | w >> 2) & LOW_BITS << 1); }

// What comparing needs of Index in index.py.
struct Index {
    const u32* occupied;
    const u64* patterns;
    i64 pattern_count;
    i32 mismatches;

    __device__ bool has(u32 key) const { return __ldg(&occupied[key / 32]) >> key % 32 & 1; }
};

struct Hits {
    i64* leftmost;  // null where the pairs of records and patterns are too many to remember
    u64* count;     // goes on past `room`, so that the host knows how far to cut the stretch
    i64* rows;
    u64 room;
};

// Compares the whole pattern of an anchor's row. A letter is unknown if it is ambiguous and the pattern's is not N.
__device__ inline void try_pattern(const Index& index, const Stretch& stretch, const Hits& hits, const i64* row,
                                   i64 start) {
    const i64 length = row[LENGTH];
    if (start < 0 || start >= stretch.starts_below) return;
    const u64* pattern = index.patterns + row[FIRST_WORD];
    const i64 unknown_allowed = row[UNKNOWN_ALLOWED];
    i64 mismatches = 0, unknown = 0;
    const auto agrees = [&](i64 word) {
        const u64 wanted = __ldg(pattern + word), text = stretch.word_at(start + word * WORD_LETTERS);
        mismatches += __popcll(present(wanted) & ~present(wanted & text));
        unknown += __popcll(informative(wanted) & ambiguous(text));
        return mismatches <= index.mismatches && unknown <= unknown_allowed;
    };
    // Nearly all candidates end at their first word, before the search for their record.
    if (!agrees(0)) return;
    const i64 record = stretch.record_at(start);
    if (start + length >= stretch.offsets[record + 1]) return;
    i64* leftmost = hits.leftmost ? hits.leftmost + record * index.pattern_count + row[PATTERN] : nullptr;
    if (leftmost && *(volatile i64*)leftmost < start) return;
    for (i64 word = 1; word * WORD_LETTERS < length; word++)
        if (!agrees(word)) return;

    if (leftmost && atomicMin(leftmost, start) < start) return;
    const u64 slot = atomicAdd(hits.count, 1);
    if (slot < hits.room)
        ((longlong2*)hits.rows)[slot] = {start << HALF_BITS | row[PATTERN], mismatches << HALF_BITS | unknown};
}

// One thread takes the windows that start in one word.
KERNEL scan(const u32* occupied, const i32* buckets, const i32* entries, const i64* anchors, const i64* plans,
            const u64* patterns, i64 pattern_count, i32 anchor_bases, i64 longest, i32 mismatches, const u64* words,
            const i64* informative_through, const i64* offsets, i64 letters, i64 starts_below, i64 anchor_count,
            i64 record_count, i32 first_only, i64* leftmost, i64 leftmost_size, i64* hit_rows, u64 room) {
    const Index index{occupied, patterns, pattern_count, mismatches};
    const Stretch stretch{words, informative_through, offsets, record_count, starts_below};
    const Hits hits{leftmost_size ? leftmost : nullptr, (u64*)hit_rows, hit_rows + 2, room};
    const i64 word = thread_index();
    if (word * WORD_LETTERS >= letters) return;
    const u64 wildcards = wildcards_of(words[word]) | wildcards_of(words[word + 1]) << 32;
    const u64 keys = (keys_of(words[word]) | keys_of(words[word + 1]) << 32) & ~wildcards;
    const u32 window = (1u << 2 * anchor_bases) - 1;

    // In step with the other lanes, find the few windows that need a closer look.
    u32 promising = 0;
#pragma unroll
    for (int i = 0; i < WORD_LETTERS; i++)
        promising |= u32(index.has(keys >> 2 * i & window) || wildcards >> 2 * i & window) << i;

    for (; promising; promising &= promising - 1) {
        const int i = __ffs(promising) - 1;
        const i64 at = word * WORD_LETTERS + i;
        if (at >= letters) return;
        const u32 key = keys >> 2 * i & window, wild = wildcards >> 2 * i & window;
        const int unknown = __popc(wild) / 2;
        const i64* plan = plans + unknown * PLAN_COLUMNS;
        const i64 direct = plan[DIRECT_ANCHORS];
        if (direct == 0) continue;
        bool from_start = false;
        if (unknown >= CROWDED_LETTERS) {  // as in a run of N: are enough letters known within a pattern's reach?
            const i64 record = stretch.record_at(at), record_start = offsets[record],
                      record_end = offsets[record + 1] - 1;
            const i64 known = stretch.informative_before(min(at + longest, record_end)) -
                              stretch.informative_before(max(at - longest, record_start));
            from_start = first_only && known == 0 && record_end - record_start >= WORD_LETTERS;
            if (known < plan[KNOWN_NEEDED] || from_start && at > record_start) continue;
        }

        // One loop over candidates serves all three ways to find them, so lanes meet again in it.
        const bool look_up = direct == LOOK_UP && !from_start;
        i32 first = 0, end = from_start ? anchor_count : direct;
        u32 choice = 0;
        do {
            if (look_up && index.has(key | choice)) first = buckets[key | choice], end = buckets[(key | choice) + 1];
            for (; first < end; first++) {
                const i64* row = anchors + i64(look_up ? entries[first] : first) * ANCHOR_COLUMNS;
                try_pattern(index, stretch, hits, row, from_start ? at : at - row[OFFSET]);
            }
            choice = choice - wild & wild;  // the next subset of the wildcards' bits
        } while (look_up && choice);
    }
}
