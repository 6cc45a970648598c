/* A source may declare its own fixed-width integers. */
typedef char int8_t;
typedef unsigned long uint64_t;

#define IN(name) GRANULE_GLOBAL const unsigned *name, granule_layout name##l
#define LAST(name) name[GRANULE_AT2(name##l, name##l.shape[0] - 1, name##l.shape[1] - 1)]

typedef struct {
    unsigned words[16];
} block;

GRANULE_KERNEL void eight(IN(a), IN(b), IN(c), IN(d), IN(e), IN(f), IN(g), GRANULE_GLOBAL unsigned *h,
                          granule_layout hl, block value) {
    h[GRANULE_AT1(hl, 0)] = LAST(a) + LAST(b) + LAST(c) + LAST(d) + LAST(e) + LAST(f) + LAST(g) + value.words[15];
    h[GRANULE_AT1(hl, 1)] = 8 * (8 + sizeof(granule_layout)) + sizeof value;
}

/* The last index gives the size of its group. */
GRANULE_KERNEL void group(GRANULE_GLOBAL unsigned *x, granule_layout xl, unsigned len) {
    if (GRANULE_INDEX(0) == len - 1)
        x[GRANULE_AT1(xl, 0)] = (unsigned)((GRANULE_INDEX(0) - GRANULE_MEMBER(0)) / GRANULE_GROUP(0));
}

/* It does not stop OpenCL, where a CPU device would take the process with it. */
GRANULE_KERNEL void fault(GRANULE_GLOBAL unsigned *x, granule_layout xl) {
#ifndef __OPENCL_VERSION__
    __trap();
#endif
}
