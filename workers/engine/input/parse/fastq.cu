// Regular FASTQ: four lines a record, each ended by LF, with nothing but letters and as many qualities.
// The kernels only notice that text is not regular. What it is then, the grammar on the host decides.
//
//   @name\n  ACGT\n  +\n  IIII\n          line_starts[4 * r + line] is where a line of record r starts

#include "generated/fastq.cuh"

enum Line { HEADER_LINE, LETTER_LINE, PLUS_LINE, QUALITY_LINE, RECORD_LINES };

constexpr int VECTOR_BYTES = sizeof(uint4);
static_assert(TILE_BYTES % (WARP_LANES * VECTOR_BYTES) == 0);

// Bit i says that byte i of the vector is a line feed.
__device__ inline u32 line_feeds(const u8* text) {
    const uint4 vector = *(const uint4*)text;
    const u32 words[] = {vector.x, vector.y, vector.z, vector.w};
    constexpr u32 EACH_BYTE = 0x01010101, GATHER = 0x01020408;  // a product with it has each byte's low bit at the top
    u32 bits = 0;
    for (int i = 0; i < 4; i++) bits |= (__vcmpeq4(words[i], '\n' * EACH_BYTE) & EACH_BYTE) * GATHER >> 24 << 4 * i;
    return bits;
}

// A warp for each tile. The text is whole tiles.
KERNEL count_lines(const u8* __restrict__ text, u32 tile_count, i64* tile_lines) {
    const u32 tile = thread_index() / WARP_LANES;
    if (tile >= tile_count) return;
    int lines = 0;
    for (int at = lane_index() * VECTOR_BYTES; at < TILE_BYTES; at += WARP_LANES * VECTOR_BYTES) {
        lines += __popc(line_feeds(text + tile * TILE_BYTES + at));
    }
    lines = warp_running_sum(lines);
    if (lane_index() == WARP_LANES - 1) tile_lines[tile] = lines;
}

KERNEL list_lines(const u8* __restrict__ text, u32 tile_count, const i64* __restrict__ lines_through,
                  u32* line_starts) {
    const u32 tile = thread_index() / WARP_LANES;
    if (tile >= tile_count) return;
    if (thread_index() == 0) line_starts[0] = 0;
    u32 lines = tile ? lines_through[tile - 1] : 0;
    for (int at = lane_index() * VECTOR_BYTES; at < TILE_BYTES; at += WARP_LANES * VECTOR_BYTES) {
        u32 feeds = line_feeds(text + tile * TILE_BYTES + at);
        const int through = warp_running_sum(__popc(feeds));
        for (u32 line = lines + through - __popc(feeds); feeds; feeds &= feeds - 1) {
            line_starts[++line] = tile * TILE_BYTES + at + __ffs(feeds);
        }
        lines += __shfl_sync(WHOLE_WARP, through, WARP_LANES - 1);
    }
}

// Entry r + 1 of `sizes` is record r's letters with a terminator, so that their running sum is the batch's offsets.
KERNEL measure(const u32* __restrict__ line_starts, u32 record_count, i64* sizes) {
    const u32 record = thread_index();
    if (record == 0) sizes[0] = 0;
    if (record >= record_count) return;
    const u32* starts = line_starts + RECORD_LINES * record;
    sizes[record + 1] = starts[PLUS_LINE] - starts[LETTER_LINE];
}

// 2^lane_bits threads check and copy each record. `letters` has a bit for each place in the alphabet that is allowed.
KERNEL copy_records(const u8* __restrict__ text, const u32* __restrict__ line_starts, const i64* __restrict__ offsets,
                    u32 record_count, u32 lane_bits, u32 letters, u32 max_header, u32 max_letters,
                    u8* __restrict__ residues, u32 room, i32 keep_qualities, u8* __restrict__ qualities, u32* report) {
    const u32 lanes = 1 << lane_bits, record = thread_index() >> lane_bits, lane = thread_index() & (lanes - 1);
    if (record >= record_count) return;
    const u32* starts = line_starts + RECORD_LINES * record;
    const auto length_of = [&](Line line) { return starts[line + 1] - starts[line] - 1; };
    const u32 length = length_of(LETTER_LINE);

    const auto is_title = [&](Line line, u8 mark) {
        const u8* title = text + starts[line];
        const u32 size = length_of(line);
        bool sound = title[0] == mark && size <= max_header;
        for (u32 i = lane; i < size; i += lanes) sound &= title[i] >= ' ' || title[i] == '\t';
        return sound;
    };
    bool regular = length == length_of(QUALITY_LINE) && length <= max_letters && offsets[record + 1] <= room &&
                   is_title(HEADER_LINE, '@') && is_title(PLUS_LINE, '+');

    u32 lowest = '~', highest = '!';
    if (regular) {
        const u8 *own_letters = text + starts[LETTER_LINE], *own_qualities = text + starts[QUALITY_LINE];
        const i64 offset = offsets[record];
#pragma unroll 4
        for (u32 i = lane; i < length; i += lanes) {
            const u32 letter = own_letters[i], quality = own_qualities[i];
            regular &= letter / 64 == 1 && letters >> letter % 32 & 1;
            lowest = min(lowest, quality), highest = max(highest, quality);
            residues[offset + i] = letter;
            if (keep_qualities) qualities[offset + i] = quality;
        }
        if (lane == 0) residues[offset + length] = TERMINATOR;
        if (lane == 0 && keep_qualities) qualities[offset + length] = TERMINATOR;
    }

    // The extremes soon settle, so a look spares nearly all of the atomics.
    if (!regular) report[IRREGULAR] = 1;
    if (lowest < report[LOWEST_QUALITY]) atomicMin(&report[LOWEST_QUALITY], lowest);
    if (highest > report[HIGHEST_QUALITY]) atomicMax(&report[HIGHEST_QUALITY], highest);
    if (record == record_count - 1 && lane == 0) {
        report[TEXT_USED] = starts[RECORD_LINES];
        report[RESIDUES] = offsets[record_count];
    }
}

// A warp copies text[starts[i] : ...] to out[offsets[i] : offsets[i + 1]].
KERNEL gather(const u8* __restrict__ text, const i64* __restrict__ starts, const i64* __restrict__ offsets, i64 count,
              u8* __restrict__ out) {
    const i64 span = thread_index() / WARP_LANES;
    if (span >= count) return;
    for (i64 i = lane_index(); i < offsets[span + 1] - offsets[span]; i += WARP_LANES) {
        out[offsets[span] + i] = text[starts[span] + i];
    }
}

// A warp adds up values[starts[i] : ends[i]].
KERNEL add_up(const u8* __restrict__ values, const i64* __restrict__ starts, const i64* __restrict__ ends, i64 count,
              i64* sums) {
    const i64 span = thread_index() / WARP_LANES;
    if (span >= count) return;
    i64 sum = 0;
    for (i64 at = starts[span] + lane_index(); at < ends[span]; at += WARP_LANES) sum += values[at];
    sum = warp_running_sum(sum);
    if (lane_index() == WARP_LANES - 1) sums[span] = sum;
}
