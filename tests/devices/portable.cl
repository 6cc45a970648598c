/* What a source may use in both languages. It is compiled with -DSCALE=3 and the header offset.h. */
#include <float.h>
#include <math.h>
#include <stdint.h>

#include "offset.h"

GRANULE_CONSTANT int32_t PRIMES[] = {2, 3, 5};

float twice(float value) { return 2 * value; }
static inline uint64_t bits(float value) {
    union { float real; uint32_t whole; } both;
    both.real = value;
    return both.whole;
}

GRANULE_KERNEL void portable(GRANULE_GLOBAL uint64_t *x, granule_layout xl) {
    uint64_t values[] = {
        bits(twice(1.5f)), bits(INFINITY), bits(FLT_MAX), bits(FLT_MIN), bits(FLT_EPSILON), bits(M_PI_F),
        NAN != NAN, (uint8_t)257, (uint64_t)(int8_t)255, (uint16_t)-1, UINT32_MAX, (uint64_t)INT64_MIN, UINT64_MAX,
        (uint64_t)(SCALE * PRIMES[xl.rank] + OFFSET),
    };
    granule_int i = GRANULE_INDEX(0);
    if (i < xl.shape[0]) x[GRANULE_AT1(xl, i)] = values[i];
}
