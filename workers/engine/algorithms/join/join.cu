// Streams the targets past a table of the queries' seeds, and lists the anchors. interface.py has the terms.
//
// A warp takes 32 places in a row. For each shape, every lane looks up its own bucket. Buckets differ greatly in size,
// so their entries are numbered through, and dealt out to the lanes again:
//
//   lane          0       1   2               3  ...
//   its bucket   [. . .] []  [. . . . . . .] [. ...      a prefix sum gives each bucket's end
//   dealt to      0 1 2       3 4 5 6 7 8 9   10         a binary search over the lanes gives an entry's owner
//
// So the loads are of whole buckets, and memory bounds the speed. About one hit in a hundred has enough matches. Those
// wait in the warp's queue until there is one for every lane, and only then are their letters read and scored.

#include "generated/join.cuh"
#include "windows.cuh"

constexpr int WARPS = BLOCK_THREADS / WARP_LANES;
constexpr int LOADS_IN_FLIGHT = 2;
constexpr int SHARED_STEPS = TABLE_CODES * (TABLE_CODES + 1);  // rows are padded, to spread over the banks
constexpr int WORD_LETTERS = 8, REACH_WORDS = REACH / WORD_LETTERS;
static_assert(REACH % WORD_LETTERS == 0 && REACH + MAX_SPAN + WORD_LETTERS <= CODE_SLACK, "letters are read by words");
static_assert(2 * WINDOW - SEED_AT <= CODE_SLACK, "the last warp reads beyond the last letter");
static_assert(QUERY == 0 && QUERY_AT == 1 && TARGET_AT == 2 && ANCHOR_SCORE == 3, "an anchor is stored as an int4");

struct alignas(16) Hit {
    u32 entry, target_at, matches, shape_number;
};

// Whether the window also shows a hit of an earlier shape, or of this one further left.
__device__ inline bool follows_another(const u32* __restrict__ shapes, const Hit& hit) {
    for (int number = 0; number <= hit.shape_number; number++) {
        u32 hits = number < hit.shape_number ? ~0u : (1u << SEED_AT) - 1;
        for (u32 ones = shapes[number] >> SEED_AT; ones; ones &= ones - 1) hits &= hit.matches >> __ffs(ones) - 1;
        if (hits) return true;
    }
    return false;
}

// REACH letters each side of a place, four to a word. Before the first code they are PAD.
struct Letters {
    u32 words[4 * REACH_WORDS];

    __device__ Letters(const u8* __restrict__ codes, int place) {
        const int first = (place - REACH) >> 3, skipped = place & WORD_LETTERS - 1;
        const auto word = [&](int i) {
            return first + i < 0 ? PAD * 0x0101010101010101ull : ((const u64*)codes)[first + i];
        };
        u64 low = word(0);
#pragma unroll
        for (int i = 0; i < 2 * REACH_WORDS; i++) {
            const u64 high = word(i + 1), own = low >> 8 * skipped | high << 1 << 63 - 8 * skipped;
            words[2 * i] = own, words[2 * i + 1] = own >> 32, low = high;
        }
    }

    __device__ int operator[](int offset) const {
        return words[(REACH + offset) / 4] >> (REACH + offset) % 4 * 8 & 0xff;
    }
};

// The best gap-free extension's score and length.
template <int STEP>
__device__ inline int2 reach(const i32* shared_steps, const Letters& query, const Letters& target) {
    int total = 0, best = 0;
#pragma unroll
    for (int i = 0; i < REACH; i++) {
        const int offset = STEP > 0 ? i : -1 - i;
        total += shared_steps[query[offset] * (TABLE_CODES + 1) + target[offset]];
        best = max(best, total);
    }
    return {(best + STEP_SCALE - 1) / STEP_SCALE, -best & STEP_SCALE - 1};
}

__device__ inline void share_steps(const i32* __restrict__ steps, i32* shared_steps) {
    for (int i = threadIdx.x; i < TABLE_CODES * TABLE_CODES; i += BLOCK_THREADS)
        shared_steps[i + i / TABLE_CODES] = steps[i];
    __syncthreads();
}

// Each anchor is at its seed's centre, and has its first score, until `place_anchors`.
RESIDENT_KERNEL(JOIN_BLOCKS)
join(const u8* __restrict__ classes, const i32* __restrict__ steps, const u32* __restrict__ shapes, i32 shape_count,
     i32 least_matches, i32 anchor_percent, i32 least_score, i32 bucket_bits, const u32* __restrict__ bounds,
     const u32* __restrict__ windows, const u32* __restrict__ places, const u8* __restrict__ queries,
     const i64* __restrict__ query_offsets, const i32* __restrict__ floors, i32 query_count, u32 query_start,
     u32 query_stop, const u8* __restrict__ targets, i64 target_start, i64 target_stop, i32* __restrict__ anchors,
     i64 room, u64* count) {
    __shared__ i32 shared_steps[SHARED_STEPS];
    __shared__ Hit queues[WARPS][(LOADS_IN_FLIGHT + 1) * WARP_LANES];
    share_steps(steps, shared_steps);
    Hit* queue = queues[threadIdx.x / WARP_LANES];
    const int lane = lane_index();
    const u32 lanes_before = (1u << lane) - 1;
    int queued = 0;

    // With a score of 0 if the hit gives none.
    const auto anchor_of = [&](const Hit hit) -> int4 {
        const u32 is_copy = places[hit.entry] >> COPY_BIT, place = places[hit.entry] & ~(1u << COPY_BIT);
        if (place < query_start || place >= query_stop) return {};
        const int matches = __popc(hit.matches);
        if (is_copy ? 100 * matches < COPY_PERCENT * __popc(~others(((const uint4*)windows)[hit.entry]))
                    : matches >= STRONG_MATCHES && follows_another(shapes, hit))
            return {};
        const int query_at = place + CENTRE, target_at = hit.target_at + CENTRE;
        const Letters query_letters(queries, query_at), target_letters(targets, target_at);
        const int score = reach<-1>(shared_steps, query_letters, target_letters).x +
                          reach<1>(shared_steps, query_letters, target_letters).x;
        if (score < least_score) return {};
        const int query = sequence_at(query_offsets, query_count, place);
        return 100 * score < i64(anchor_percent) * floors[query] ? int4{} : int4{query, query_at, target_at, score};
    };

    // Score the queue's last hits, while it has at least so many.
    const auto drain = [&](int least) {
        for (; queued >= least; queued = max(queued - WARP_LANES, 0)) {
            __syncwarp();
            const int4 anchor = lane < queued ? anchor_of(queue[queued - 1 - lane]) : int4{};
            const u32 found = __ballot_sync(WHOLE_WARP, anchor.w);
            __syncwarp();
            if (!found) continue;
            const u64 first = __shfl_sync(WHOLE_WARP, lane ? 0 : atomicAdd(count, __popc(found)), 0);
            const u64 row = first + __popc(found & lanes_before);
            if (anchor.w && row < room) ((int4*)anchors)[row] = anchor;
        }
    };

    for (i64 first = target_start + thread_index() - lane; first < target_stop; first += thread_count()) {
        const i64 start = first + lane - SEED_AT;
        const uint4 letters = window_of(start < 0 ? END : classes[targets[start]], classes[targets[start + WINDOW]]);
        const u32 blank = first + lane < target_stop ? blanks(letters) : ~0u;
        const uint4 window = as_target(letters, blank);

        const auto look_up = [&](int number) -> uint2 {
            if (number == shape_count || blank & shapes[number]) return {};
            const u32* bound = bounds + bucket(window, shapes[number], number, bucket_bits);
            return {bound[0], bound[1]};
        };
        uint2 next = look_up(0);
        for (int number = 0; number < shape_count; number++) {
            const uint2 own = next;
            next = look_up(number + 1);
            if (!__any_sync(WHOLE_WARP, own.x != own.y)) continue;
            const u32 shape = shapes[number], end = warp_running_sum(own.y - own.x);
            const u32 total = __shfl_sync(WHOLE_WARP, end, WARP_LANES - 1);

            for (u32 dealt = 0; dealt < total; dealt += LOADS_IN_FLIGHT * WARP_LANES) {
                u32 owners[LOADS_IN_FLIGHT], entries[LOADS_IN_FLIGHT];
                uint4 query_windows[LOADS_IN_FLIGHT];
#pragma unroll
                for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
                    const u32 item = dealt + i * WARP_LANES + lane;
                    u32 owner = 0;
                    for (int half = WARP_LANES / 2; half; half /= 2)
                        owner += __shfl_sync(WHOLE_WARP, end, owner + half - 1) <= item ? half : 0;
                    owners[i] = owner, entries[i] = item + __shfl_sync(WHOLE_WARP, own.y - end, owner);
                    query_windows[i] = item < total ? ((const uint4*)windows)[entries[i]] : as_query({}, ~0u);
                }
#pragma unroll
                for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
                    const auto owners_plane = [&](u32 plane) { return __shfl_sync(WHOLE_WARP, plane, owners[i]); };
                    const u32 matches = matches_of(query_windows[i], {owners_plane(window.x), owners_plane(window.y),
                                                                      owners_plane(window.z), owners_plane(window.w)});
                    const bool is_like = __popc(matches) >= least_matches && (matches & shape) == shape;
                    const u32 like = __ballot_sync(WHOLE_WARP, is_like);
                    if (is_like)
                        queue[queued + __popc(like & lanes_before)] = {entries[i], u32(first) + owners[i], matches,
                                                                       u32(number)};
                    queued += __popc(like);
                }
                drain(WARP_LANES);
            }
        }
    }
    drain(1);
}

template <int STEP>
__device__ inline int2 whole_reach(const i32* shared_steps, const u8* __restrict__ queries,
                                   const u8* __restrict__ targets, int4 anchor, bool several) {
    int2 whole{}, last;
    do {
        last = reach<STEP>(shared_steps, {queries, anchor.y + STEP * whole.y}, {targets, anchor.z + STEP * whole.y});
        whole = {whole.x + last.x, whole.y + last.y};
    } while (several && last.y > GOES_ON);
    return whole;
}

// Moves each anchor to the middle of its gap-free alignment. Within `join`, these loops would slow it by half, even
// where they never run.
KERNEL place_anchors(const i32* __restrict__ steps, i32 several, const u8* __restrict__ queries,
                     const u8* __restrict__ targets, i32* __restrict__ anchors, i64 count) {
    __shared__ i32 shared_steps[SHARED_STEPS];
    share_steps(steps, shared_steps);
    if (thread_index() >= count) return;
    const int4 anchor = ((int4*)anchors)[thread_index()];
    const int2 left = whole_reach<-1>(shared_steps, queries, targets, anchor, several);
    const int2 right = whole_reach<1>(shared_steps, queries, targets, anchor, several);
    const int shift = right.y - left.y >> 1;
    ((int4*)anchors)[thread_index()] = {anchor.x, anchor.y + shift, anchor.z + shift, left.x + right.x};
}
