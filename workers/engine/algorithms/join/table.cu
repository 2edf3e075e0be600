// Builds a table of the queries' seeds, a thread to each letter. It is a counting sort by shape and bucket:
//
//   list_seeds, counting    bounds      2   0   3   1
//   a prefix sum            bounds      2   2   5   6
//   list_seeds, filling     entries   [. .|. . .|.]     each bucket from its end, which leaves `bounds` at the starts

#include "generated/table.cuh"
#include "windows.cuh"

static_assert(BLOCK_THREADS % WARP_LANES == 0 && MASKED_BIT >= PLANES, "a warp has 32 places in a row");

KERNEL mark(const u8* __restrict__ classes, const u8* __restrict__ codes, const u8* __restrict__ masked,
            const i64* __restrict__ offsets, const u8* __restrict__ tiers, i32 sequences, u8* __restrict__ marks) {
    const i64 place = offsets[0] + thread_index();
    if (place >= offsets[sequences]) return;
    const int own = sequence_at(offsets, sequences, place);
    const int length = offsets[own + 1] - offsets[own] - 1, step = max(length / COPY_SEEDS, LEAST_COPY_STEP);
    const int at = place - offsets[own];
    const auto is_masked = [&](int back) { return back <= at && masked[place - back] != codes[place - back]; };
    u32 seen = 0;
    if (at % LEAST_COPY_STEP == 0 && at + LEAST_COPY_STEP <= length && is_masked(0) && !is_masked(LONG_REPEAT))
        for (int i = 0; i < LEAST_COPY_STEP; i++) seen |= 1u << classes[codes[place + i]];
    const bool is_sampled = at % step == 0 || __popc(seen) >= GENE_CLASSES;
    marks[thread_index()] =
        classes[codes[place]] | is_masked(0) << MASKED_BIT | is_sampled << SAMPLED_BIT | tiers[own] << TIER_SHIFT;
}

KERNEL list_seeds(const u8* __restrict__ marks, i64 count, u32 first_place, i32 tier, const u32* __restrict__ shapes,
                  i32 shape_count, i32 bucket_bits, i32 fills, u32* bounds, u32* __restrict__ windows,
                  u32* __restrict__ places) {
    const i64 at = thread_index();
    const auto mark_at = [&](i64 place) { return 0 <= place && place < count ? marks[place] : END; };
    const int near = mark_at(at - SEED_AT), far = mark_at(at - SEED_AT + WINDOW), own = mark_at(at);
    const uint4 window = window_of(near, far);
    const u32 blank = blanks(window), masked = plane(near, far, MASKED_BIT) & ~blank;
    if (own >> TIER_SHIFT != tier) return;
    const u32 repeats = !masked || is_varied(window, blank) ? 0 : masked;

    const auto list = [&](int number, u32 hidden, u32 flag) {
        if (hidden & shapes[number]) return;
        u32* bound = bounds + bucket(window, shapes[number], number, bucket_bits);
        if (!fills) return void(atomicAdd(bound, 1));
        const u32 entry = atomicSub(bound, 1) - 1;
        ((uint4*)windows)[entry] = as_query(window, hidden);
        places[entry] = first_place + at | flag;
    };
    for (int number = 0; number < shape_count; number++) list(number, blank | repeats, 0);
    if (repeats && own >> SAMPLED_BIT & 1) list(0, blank, 1u << COPY_BIT);
}
