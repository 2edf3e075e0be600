// DEFLATE's bit stream and block headers (RFC 1951), as strict as zlib.
#pragma once

enum BlockType : u32 { STORED, FIXED, DYNAMIC, RESERVED };

constexpr int MAX_CODE_BITS = 15;
constexpr int END_OF_BLOCK = 256;
constexpr int MAX_LITERAL_CODES = 286;  // literals, the end, and lengths
constexpr int MAX_DISTANCE_CODES = 30;
constexpr u32 GZIP_MAGIC = 0x088b1f;  // with the method, which is always DEFLATE

// The 32 bits from position `bit`, the first lowest.
__device__ inline u32 peek(const u32* words, u32 bit) {
    return __funnelshift_r(words[bit / 32], words[bit / 32 + 1], bit);
}

__device__ inline u32 low_bits(u32 word, int count) { return word & ((1u << count) - 1); }

struct BitReader {
    const u32* words;
    u32 bit;

    __device__ u32 take(int count) {
        const u32 bits = low_bits(peek(words, bit), count);
        bit += count;
        return bits;
    }
};

// The code in which a dynamic block gives its two codes' lengths. It needs no table: bit s of plane p is
// bit p of symbol s's length, so the symbols of one length are a mask, in their canonical order.
struct Precode {
    static constexpr int SYMBOLS = 19, MAX_BITS = 7;
    u32 planes[3] = {};

    __device__ Precode(BitReader& bits, int given) {
        constexpr u8 ORDER[SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
#pragma unroll
        for (int i = 0; i < SYMBOLS; i++) {
            const u32 length = i < given ? bits.take(3) : 0;
            for (int p = 0; p < 3; p++) planes[p] |= (length >> p & 1) << ORDER[i];
        }
    }

    __device__ u32 of_length(int length) const {
        u32 symbols = ~0u;
        for (int p = 0; p < 3; p++) symbols &= length >> p & 1 ? planes[p] : ~planes[p];
        return symbols;
    }

    __device__ bool is_complete() const {
        int used = 0;
        for (int length = 1; length <= MAX_BITS; length++) used += __popc(of_length(length)) << (MAX_BITS - length);
        return used == 1 << MAX_BITS;
    }

    // The code must be complete.
    __device__ int read(BitReader& bits) const {
        int code = __brev(peek(bits.words, bits.bit)) >> (32 - MAX_BITS), length = 1;
        for (int taken; code >= (taken = __popc(of_length(length)) << (MAX_BITS - length)); length++) code -= taken;
        u32 symbols = of_length(length);
        for (int earlier = code >> (MAX_BITS - length); earlier; earlier--) symbols &= symbols - 1;
        bits.bit += length;
        return __ffs(symbols) - 1;
    }
};

// How much of all bit strings a code's words take up: Kraft's sum.
struct CodeSpace {
    static constexpr int WHOLE = 1 << MAX_CODE_BITS;
    int used = 0, words = 0;

    __device__ void add(int length, int count) {
        used += length ? count * (WHOLE >> length) : 0;
        words += length ? count : 0;
    }

    // The only incomplete codes are the empty one, and a lone word of one bit.
    __device__ bool is_valid() const { return used == WHOLE || words == 0 || (words == 1 && used == WHOLE / 2); }
};

// Reads a dynamic block's header, after its type, and says whether it is valid. It calls
// visit(first, count, length) for each run of symbols, of which the first `literal_codes` are the literal code's.
template <class Visit>
__device__ inline bool read_code_lengths(BitReader& bits, int& literal_codes, int& distance_codes, Visit visit) {
    constexpr int REPEAT_LAST = 16, FEW_ZEROS = 17;
    literal_codes = 257 + bits.take(5);
    distance_codes = 1 + bits.take(5);
    const int given = 4 + bits.take(4), all_codes = literal_codes + distance_codes;
    const Precode precode(bits, given);
    if (literal_codes > MAX_LITERAL_CODES || distance_codes > MAX_DISTANCE_CODES || !precode.is_complete())
        return false;

    CodeSpace literals, distances;
    for (int first = 0, count, length = 0; first < all_codes; first += count) {
        const int symbol = precode.read(bits);
        if (symbol < REPEAT_LAST) {
            length = symbol, count = 1;
        } else if (symbol == REPEAT_LAST) {
            if (first == 0) return false;
            count = 3 + bits.take(2);
        } else {
            length = 0, count = symbol == FEW_ZEROS ? 3 + bits.take(3) : 11 + bits.take(7);
        }
        const int of_literals = min(max(literal_codes - first, 0), count);
        literals.add(length, of_literals);
        distances.add(length, count - of_literals);
        const bool cannot_end = length == 0 && first <= END_OF_BLOCK && END_OF_BLOCK < first + count;
        if (first + count > all_codes || cannot_end || max(literals.used, distances.used) > CodeSpace::WHOLE)
            return false;
        visit(first, count, length);
    }
    return literals.is_valid() && distances.is_valid();
}
