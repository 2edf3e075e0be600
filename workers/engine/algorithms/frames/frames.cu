// Reads DNA on both strands, as bases or as codons. interface.py gives the layout.
//
// The word that starts i bases into a record of n also ends n - unit - i bases before its end:
//
//                  |<--- i --->| word |<-- n - unit - i -->|
//     forward      phase i % unit, place i / unit
//     reverse      likewise, of n - unit - i
//
// So each word is read once and written twice. A warp takes a tile of letters, whatever records they belong to.

#include "generated/frames.cuh"

static_assert(TILE_LETTERS % WARP_LANES == 0, "tiles must not overlap");

KERNEL read_words(u32 unit, const u8* __restrict__ words, const u8* __restrict__ sets, const u8* __restrict__ letters,
                  const i64* __restrict__ records, i64 record_count, const i64* __restrict__ offsets,
                  u8* __restrict__ codes) {
    const i64 first = thread_index() / WARP_LANES * TILE_LETTERS,
              end = min(first + TILE_LETTERS, records[record_count]);
    i64 record = 0;
    for (i64 beyond = record_count; beyond - record > 1;) {
        const i64 middle = (record + beyond) / 2;
        if (records[middle] <= first) record = middle;
        else beyond = middle;
    }
    for (i64 at = first + lane_index(); at < end; at += WARP_LANES) {
        while (records[record + 1] <= at) record++;
        const i64 left = records[record + 1] - 1 - at - unit;
        if (left < 0) continue;
        u32 word = 0;
        for (u32 base = 0; base < unit; base++) word = word << SET_BITS | sets[letters[at + base]];
        const i64* own = offsets + 2 * unit * record;
        const u32 before = at - records[record], after = left;
        codes[own[before % unit] + before / unit] = words[word];
        codes[own[unit + after % unit] + after / unit] = words[(1 << SET_BITS * unit) + word];
    }
}
