// The additions and maxima that alignment is made of, with nothing to wait for from memory.

#include "generated/probe.cuh"

KERNEL probe(i32* __restrict__ scores, i32 gap, i32 rounds) {
    i32 a = scores[thread_index()], b = a + 1, c = a + 2, d = a + 3;
#pragma unroll 16
    for (int round = 0; round < rounds; round++) {
        a = max(a + gap, b);
        b = max(b + gap, c);
        c = max(c + gap, d);
        d = max(d + gap, a);
    }
    scores[thread_index()] = a + b + c + d;
}
