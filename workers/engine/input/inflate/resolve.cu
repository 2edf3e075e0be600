// Replaces markers by the bytes that they stand for. Each segment's history is the tail of the text before it, so
// tails must be resolved in order. To keep that chain short, it has two levels, with segments in groups:
//
//   link_segments   in each group at once, segment by segment: tails come to refer to the group's history
//   link_groups     group by group: each group's tail becomes text
//   spell           everything else at once
//
// `text` has its own history before it, at negative indices.

#include "generated/resolve.cuh"

constexpr int TAIL_SHARE = HISTORY_BYTES / BLOCK_THREADS;
static_assert(HISTORY_BYTES % BLOCK_THREADS == 0);

// A symbol of the segment at `start`, with a marker made to refer to its group's history.
__device__ inline u16 rebased(u16 symbol, const u16* symbols, int start, int group_start) {
    if (symbol < MARKER) return symbol;
    const int source = start - HISTORY_BYTES + (symbol - MARKER);
    return source >= group_start ? symbols[source] : MARKER | (source - group_start + HISTORY_BYTES);
}

__device__ inline u8 resolved(u16 symbol, const u8* text, int group_start) {
    return symbol < MARKER ? symbol : text[group_start - HISTORY_BYTES + (symbol - MARKER)];
}

// out[at] = value(at) over the tail of [start, end). All loads come before any store, so that they overlap.
template <class T, class Value>
__device__ inline void fill_tail(T* out, int start, int end, Value value) {
    const int first = max(start, end - HISTORY_BYTES) + threadIdx.x;
    T values[TAIL_SHARE];
#pragma unroll
    for (int i = 0; i < TAIL_SHARE; i++) {
        if (first + i * BLOCK_THREADS < end) values[i] = value(first + i * BLOCK_THREADS);
    }
#pragma unroll
    for (int i = 0; i < TAIL_SHARE; i++) {
        if (first + i * BLOCK_THREADS < end) out[first + i * BLOCK_THREADS] = values[i];
    }
    __syncthreads();
}

// A block for each group. A segment with no `history` opens a member, as all of BGZF's do, and so has no markers.
KERNEL link_segments(u16* symbols, const u32* __restrict__ offsets, u32 segment_count, u32 group_size,
                     const u32* __restrict__ history) {
    const u32 first = blockIdx.x * group_size;
    const int group_start = offsets[first];
    for (u32 segment = first + 1; segment < min(first + group_size, segment_count); segment++) {
        if (!history[segment]) continue;
        const int start = offsets[segment];
        fill_tail(symbols, start, offsets[segment + 1],
                  [&](int at) { return rebased(symbols[at], symbols, start, group_start); });
    }
}

// One block.
KERNEL link_groups(const u16* __restrict__ symbols, const u32* __restrict__ offsets, u32 segment_count, u32 group_size,
                   u8* history_and_text) {
    u8* text = history_and_text + HISTORY_BYTES;
    for (u32 first = 0; first < segment_count; first += group_size) {
        const int start = offsets[first];
        fill_tail(text, start, offsets[min(first + group_size, segment_count)],
                  [&](int at) { return resolved(symbols[at], text, start); });
    }
}

// A block for each segment.
KERNEL spell(const u16* __restrict__ symbols, const u32* __restrict__ offsets, u32 segment_count, u32 group_size,
             u8* history_and_text) {
    constexpr int AT_ONCE = 4;
    u8* text = history_and_text + HISTORY_BYTES;
    const u32 first = blockIdx.x / group_size * group_size;
    const int group_start = offsets[first],
              group_tail = offsets[min(first + group_size, segment_count)] - HISTORY_BYTES;
    const int start = offsets[blockIdx.x], tail = offsets[blockIdx.x + 1] - HISTORY_BYTES;
    const int end = min(tail + HISTORY_BYTES, group_tail);

    for (int own = start + threadIdx.x; own < end; own += AT_ONCE * BLOCK_THREADS) {
        u8 bytes[AT_ONCE];
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            const int at = min(own + i * BLOCK_THREADS, end - 1);
            const u16 symbol = at < tail ? rebased(symbols[at], symbols, start, group_start) : symbols[at];
            bytes[i] = resolved(symbol, text, group_start);
        }
#pragma unroll
        for (int i = 0; i < AT_ONCE; i++) {
            if (own + i * BLOCK_THREADS < end) text[own + i * BLOCK_THREADS] = bytes[i];
        }
    }
}
