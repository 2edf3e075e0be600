// Chosen records of regular FASTQ, copied side by side. What follows a `+` is left out, as the host's parser drops it.
//
//   text   @a\n ACGT\n +a\n IIII\n   @b\n ...   @c\n GG\n +\n II\n       line_starts has four entries a record
//   out    @a\n ACGT\n +\n  IIII\n              @c\n GG\n +\n II\n       `ends` is the running sum of `sizes`

#include "generated/spell.cuh"

enum Line { HEADER_LINE, LETTER_LINE, PLUS_LINE, QUALITY_LINE, LINES };
static_assert(LINES == RECORD_LINES);

// A record is copied as two spans: up to and with its `+`, and from the line feed before its qualities.
struct Spans {
    u32 first, first_size, second, second_size;

    __device__ Spans(const u32* starts)
        : first(starts[HEADER_LINE]),
          first_size(starts[PLUS_LINE] + 1 - first),
          second(starts[QUALITY_LINE] - 1),
          second_size(starts[LINES] - second) {}

    __device__ u32 size() const { return first_size + second_size; }
};

KERNEL measure(const u32* __restrict__ line_starts, const u8* __restrict__ chosen, i64 record_count, i64* sizes) {
    const i64 record = thread_index();
    if (record < record_count) sizes[record] = chosen[record] ? Spans(line_starts + LINES * record).size() : 0;
}

// A warp for each record.
KERNEL copy(const u8* __restrict__ text, const u32* __restrict__ line_starts, const u8* __restrict__ chosen,
            const i64* __restrict__ ends, i64 record_count, u8* __restrict__ out) {
    const i64 record = thread_index() / WARP_LANES;
    if (record >= record_count || !chosen[record]) return;
    const Spans spans(line_starts + LINES * record);
    u8* own = out + ends[record] - spans.size();
#pragma unroll 4
    for (u32 i = lane_index(); i < spans.size(); i += WARP_LANES) {
        own[i] = text[i < spans.first_size ? spans.first + i : spans.second + (i - spans.first_size)];
    }
}
