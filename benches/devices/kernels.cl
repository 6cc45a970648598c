GRANULE_KERNEL void touch(GRANULE_GLOBAL float *x, granule_layout layout) {}

GRANULE_KERNEL void scale(GRANULE_GLOBAL float *x, granule_layout layout) {
    granule_int i = GRANULE_INDEX(0);
    if (i < layout.shape[0]) x[GRANULE_AT1(layout, i)] *= 0.999f;
}

/* Each step needs the last, so one member keeps the device busy. */
GRANULE_KERNEL void iterate(GRANULE_GLOBAL float *x, granule_layout layout, int steps) {
    float value = x[layout.offset];
    for (int step = 0; step < steps; step++) value = 3.7f * value * (1 - value);
    x[layout.offset] = value;
}
