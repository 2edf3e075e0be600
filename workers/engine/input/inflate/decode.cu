// One warp decodes one segment to tokens. It is safe on any bytes, since most false starts are random ones.
//
// The lanes share a block, in rounds. Each takes a span of bits and decodes from its first, which is most likely
// inside a token. But a Huffman decoder soon falls into step, so it still leaves the span at the right bit:
//
//   true tokens   |--|----|---|-----|--|---|----|--|---|
//   lane 0        |--|----|---|-----|                       its start is known
//   lane 1                        |-|--|---|----|--|---|    a wrong start, and the right exit
//
// Each lane then starts again from the exit of the lane before, until no start changes. Every pass settles at least
// one more lane, so the result never depends on luck. A last pass writes the tokens.

#include "generated/decode.cuh"
#include "deflate.cuh"

constexpr int SPAN_WORDS = 33;  // odd, so that the lanes read from different banks
constexpr int SPAN_BITS = 32 * SPAN_WORDS;
constexpr int ROUND_WORDS = WARP_LANES * SPAN_WORDS + 4;  // the last token may pass its span
constexpr int FIXED_LITERAL_CODES = 288, FIXED_DISTANCE_CODES = 32;
constexpr u32 TOKENS_FOR_A_BLOCK = 128;  // charged to the pool, so that it also bounds the time spent on empty blocks

static_assert(4 * ROUND_WORDS + 1024 <= PADDING_BYTES, "a header and a round may follow the window's last bit");

enum Kind : u32 { LITERAL, MATCH, END, INVALID };

// What a code word means. The value is `base` plus the `extra_bits` that follow the word.
struct Meaning {
    u32 code_bits : 4, extra_bits : 4, kind : 8, base : 16;
};

struct LiteralAlphabet {
    static constexpr int SYMBOLS = FIXED_LITERAL_CODES, LOOKUP_BITS = 10;

    __device__ static Meaning meaning(u32 symbol, u32 code_bits) {
        if (symbol <= END_OF_BLOCK) return {code_bits, 0, symbol < END_OF_BLOCK ? LITERAL : END, symbol};
        if (symbol >= MAX_LITERAL_CODES) return {code_bits, 0, INVALID, 0};
        if (symbol == MAX_LITERAL_CODES - 1) return {code_bits, 0, MATCH, 258};
        const u32 rank = symbol - END_OF_BLOCK - 1, extra_bits = rank < 8 ? 0 : rank / 4 - 1;
        return {code_bits, extra_bits, MATCH, 3 + (rank < 8 ? rank : (4 + rank % 4) << extra_bits)};
    }
};

// Its values are distances less one.
struct DistanceAlphabet {
    static constexpr int SYMBOLS = FIXED_DISTANCE_CODES, LOOKUP_BITS = 8;

    __device__ static Meaning meaning(u32 symbol, u32 code_bits) {
        if (symbol >= MAX_DISTANCE_CODES) return {code_bits, 0, INVALID, 0};
        const u32 extra_bits = symbol < 4 ? 0 : symbol / 2 - 1;
        return {code_bits, extra_bits, MATCH, symbol < 4 ? symbol : (2 + symbol % 2) << extra_bits};
    }
};

// A canonical Huffman code. Short words are looked up, and the rest found by their length.
template <class Alphabet>
struct Code {
    Meaning lookup[1 << Alphabet::LOOKUP_BITS];  // with no `code_bits` where the word is longer
    u16 symbols[Alphabet::SYMBOLS];              // in the order of their words
    u16 ends[MAX_CODE_BITS + 1];                 // of the words of each length, filled up to MAX_CODE_BITS
    u16 symbols_through[MAX_CODE_BITS + 1];

    // Lane n files the symbols of length n.
    __device__ void build(const u8* lengths, int count) {
        const int length = lane_index() <= MAX_CODE_BITS ? lane_index() : 0;
        int own = 0;
        for (int symbol = 0; symbol < count; symbol++) own += length && lengths[symbol] == length;
        const int through = warp_running_sum(own), end = warp_running_sum(own << (MAX_CODE_BITS - length));
        for (int symbol = 0, slot = through - own; slot < through; symbol++) {
            if (lengths[symbol] == length) symbols[slot++] = symbol;
        }
        if (lane_index() <= MAX_CODE_BITS) ends[length] = end, symbols_through[length] = through;
        __syncwarp();
        for (int bits = lane_index(); bits < 1 << Alphabet::LOOKUP_BITS; bits += WARP_LANES) {
            const Meaning found = search(bits, 1);
            lookup[bits] = found.code_bits <= Alphabet::LOOKUP_BITS ? found : Meaning{};
        }
        __syncwarp();
    }

    __device__ Meaning search(u32 bits, u32 length) const {
        const u32 word = __brev(bits) >> (32 - MAX_CODE_BITS);
        if (word >= ends[MAX_CODE_BITS]) return {1, 0, INVALID, 0};
        while (word >= ends[length]) length++;
        const int rank = symbols_through[length - 1] + ((word - ends[length - 1]) >> (MAX_CODE_BITS - length));
        return Alphabet::meaning(symbols[rank], length);
    }

    __device__ Kind read(const u32* words, u32& bit, u32& value) const {
        const u32 bits = peek(words, bit);
        Meaning found = lookup[low_bits(bits, Alphabet::LOOKUP_BITS)];
        if (!found.code_bits) found = search(bits, Alphabet::LOOKUP_BITS + 1);
        value = found.base + low_bits(bits >> found.code_bits, found.extra_bits);
        bit += found.code_bits + found.extra_bits;
        return Kind(found.kind);
    }
};

// One lane's pass over its span.
struct Pass {
    u32 exit, tokens, text_bytes;
    Kind last;
};

// One warp's shared memory.
struct Tables {
    Code<LiteralAlphabet> literals;
    Code<DistanceAlphabet> distances;
    u8 lengths[FIXED_LITERAL_CODES + FIXED_DISTANCE_CODES];
    u32 round[ROUND_WORDS];

    template <bool WRITE>
    __device__ Pass decode_span(u32 start, u32 end, u32* out) const {
        Pass pass{start, 0, 0, LITERAL};
        while (pass.exit < end) {
            u32 value, length = 1;
            pass.last = literals.read(round, pass.exit, value);
            if (pass.last == MATCH) {
                length = value;
                pass.last = distances.read(round, pass.exit, value);
            }
            if (pass.last >= END) break;
            if (WRITE) out[pass.tokens] = length | value << 16;
            pass.tokens++;
            pass.text_bytes += length;
        }
        return pass;
    }
};

// All lanes hold the same state, and take the same branches.
struct SegmentDecoder {
    Tables& tables;
    BitReader bits;
    u32 bit_limit;
    u32* pool;
    u64* pool_used;
    u32 pool_size;
    u32* link;  // where the next run's start is to be written
    u32 text_bytes = 0;
    bool pool_full = false;

    __device__ const u8* bytes() const { return (const u8*)bits.words; }
    __device__ void align_to_byte() { bits.bit = (bits.bit + 7) / 8 * 8; }

    // Room for a run of `count` tokens, or null.
    __device__ u32* add_run(u32 count, u32 surcharge) {
        const u32 size = RUN_HEADER + count + surcharge;
        const u64 start = __shfl_sync(WHOLE_WARP, lane_index() == 0 ? atomicAdd(pool_used, u64(size)) : 0, 0);
        pool_full = start + size > pool_size;
        if (pool_full) return nullptr;
        u32* run = pool + start;
        if (lane_index() == 0) *link = start, run[RUN_COUNT] = count, run[RUN_NEXT] = NO_RUN;
        link = run + RUN_NEXT;
        return run + RUN_HEADER;
    }

    // RFC 1952. A header with a checksum of its own is rare, and left to the host.
    __device__ bool skip_member_header() {
        constexpr u32 IS_TEXT = 1, EXTRA = 4, NAME = 8, COMMENT = 16, FIXED_BYTES = 10, MAX_STRING_BYTES = 1024;
        const u32 flags = bytes()[bits.bit / 8 + 3];
        bits.bit += 8 * FIXED_BYTES;
        if (flags & EXTRA) {
            const u32 size = bits.take(16);
            bits.bit += 8 * size;
        }
        for (u32 string = NAME; string <= COMMENT; string *= 2) {
            for (u32 size = 0; flags & string && bits.bit <= bit_limit && bits.take(8); size++) {
                if (size == MAX_STRING_BYTES) return false;
            }
        }
        return !(flags & ~(IS_TEXT | EXTRA | NAME | COMMENT));
    }

    __device__ bool copy_stored_block() {
        align_to_byte();
        const u32 size = bits.take(16), complement = bits.take(16), first = bits.bit / 8;
        bits.bit += 8 * size;
        if ((size ^ complement) != 0xffff || bits.bit > bit_limit) return false;
        u32* tokens = add_run(size, 0);
        for (u32 i = lane_index(); tokens && i < size; i += WARP_LANES) tokens[i] = 1 | bytes()[first + i] << 16;
        text_bytes += size;
        return tokens;
    }

    __device__ bool build_codes(BlockType type) {
        int literal_codes = FIXED_LITERAL_CODES, distance_codes = FIXED_DISTANCE_CODES;
        const auto set_lengths = [&](int first, int count, int length) {
            for (int i = lane_index(); i < count; i += WARP_LANES) tables.lengths[first + i] = length;
        };
        __syncwarp();
        if (type == FIXED) {
            set_lengths(0, 144, 8), set_lengths(144, 112, 9), set_lengths(256, 24, 7), set_lengths(280, 8, 8);
            set_lengths(FIXED_LITERAL_CODES, FIXED_DISTANCE_CODES, 5);
        } else if (!read_code_lengths(bits, literal_codes, distance_codes, set_lengths)) {
            return false;
        }
        __syncwarp();
        tables.literals.build(tables.lengths, literal_codes);
        tables.distances.build(tables.lengths + literal_codes, distance_codes);
        return true;
    }

    // Returns the kind of the round's last word.
    __device__ Kind decode_round() {
        const u32 first_word = bits.bit / 32, lane = lane_index();
        __syncwarp();
        for (int i = lane; i < ROUND_WORDS; i += WARP_LANES) tables.round[i] = bits.words[first_word + i];
        __syncwarp();

        u32 start = bits.bit % 32 + lane * SPAN_BITS, last_lane;
        const u32 end = start + SPAN_BITS;
        Pass pass;
        for (bool stale = true;;) {
            if (stale) pass = tables.decode_span<false>(start, end, nullptr);
            const u32 stopped = __ballot_sync(WHOLE_WARP, pass.last >= END);
            const u32 exit_before = __shfl_up_sync(WHOLE_WARP, pass.exit, 1);
            stale = lane > 0 && !(stopped >> (lane - 1) & 1) && exit_before != start;
            if (stale) start = exit_before;
            last_lane = stopped ? __ffs(stopped) - 1 : WARP_LANES - 1;
            if (!__any_sync(WHOLE_WARP, stale && lane <= last_lane)) break;
        }

        const Kind last = Kind(__shfl_sync(WHOLE_WARP, u32(pass.last), last_lane));
        const u32 tokens_through = warp_running_sum(pass.tokens);
        bits.bit = 32 * first_word + __shfl_sync(WHOLE_WARP, pass.exit, last_lane);
        text_bytes += __shfl_sync(WHOLE_WARP, warp_running_sum(pass.text_bytes), last_lane);
        u32* tokens = add_run(__shfl_sync(WHOLE_WARP, tokens_through, last_lane), last >= END ? TOKENS_FOR_A_BLOCK : 0);
        if (!tokens || last == INVALID) return INVALID;
        if (lane <= last_lane) tables.decode_span<true>(start, end, tokens + tokens_through - pass.tokens);
        return last;
    }

    __device__ bool within_limits() const { return bits.bit <= bit_limit && text_bytes <= MAX_SEGMENT_TEXT; }

    __device__ bool decode_block(BlockType type) {
        if (type == STORED) return copy_stored_block();
        if (type == RESERVED || !build_codes(type)) return false;
        Kind last = LITERAL;
        while (last < END && within_limits()) last = decode_round();
        return last == END;
    }

    // Up to the next dynamic block, which starts a segment of its own, or through the member's trailer.
    __device__ u32 decode(bool opens_member, u32* segment) {
        if (opens_member && !skip_member_header()) return IRREGULAR;
        for (int block = 0; block < MAX_SEGMENT_BLOCKS && within_limits(); block++) {
            const u32 header = peek(bits.words, bits.bit);
            const BlockType type = BlockType(header >> 1 & 3);
            if (type == DYNAMIC && (block || opens_member)) return CONTINUES_MEMBER;
            bits.bit += 3;
            if (!decode_block(type)) return pool_full ? POOL_FULL : IRREGULAR;
            if (header & 1) {
                align_to_byte();
                bits.bit += 64;
                if (!within_limits()) return IRREGULAR;
                if (lane_index() == 0) {
                    segment[STATED_CRC] = peek(bits.words, bits.bit - 64);
                    segment[STATED_SIZE] = peek(bits.words, bits.bit - 32);
                }
                return CLOSES_MEMBER;
            }
        }
        return IRREGULAR;
    }
};

KERNEL decode(const u32* __restrict__ words, u32 bit_count, const u32* __restrict__ starts, u32 start_count, u32* pool,
              u64* pool_used, u32 pool_size, u32* segments) {
    __shared__ Tables tables[BLOCK_THREADS / WARP_LANES];
    const u32 index = thread_index() / WARP_LANES;
    if (index >= start_count) return;
    const u32 start = starts[index], bit_limit = min(bit_count, start + 8 * MAX_SEGMENT_BYTES);
    u32* segment = segments + index * SEGMENT_COLUMNS;
    if (lane_index() == 0) segment[FIRST_RUN] = NO_RUN;

    // The magic reads as a block of the reserved type, so a start is never both.
    const bool opens_member = low_bits(peek(words, start), 24) == GZIP_MAGIC;
    SegmentDecoder decoder{
        tables[threadIdx.x / WARP_LANES], {words, start}, bit_limit, pool, pool_used, pool_size, segment + FIRST_RUN};
    const u32 outcome = decoder.decode(opens_member, segment);
    if (lane_index() == 0) {
        segment[OUTCOME] = outcome;
        segment[OPENS_MEMBER] = opens_member;
        segment[END_BIT] = decoder.bits.bit;
        segment[TEXT_BYTES] = decoder.text_bytes;
    }
}
