typedef struct {
    granule_int first, count, size, gathers, by_words;
} granule_range;

/* Moves `count` elements of `size` bytes between the start of `packed` and their positions, in C order from
   `first`, in `strided`. */
GRANULE_KERNEL void granule_scatter(GRANULE_GLOBAL unsigned char *packed, granule_layout unused,
                                    GRANULE_GLOBAL unsigned char *strided, granule_layout layout,
                                    granule_range range) {
    granule_int slot = GRANULE_INDEX(0);
    if (slot >= range.count) return;
    granule_int index = range.first + slot, position = layout.offset;
    for (int axis = (int)layout.rank - 1; axis >= 0; axis--) {
        position += index % layout.shape[axis] * layout.stride[axis];
        index /= layout.shape[axis];
    }
    packed += slot * range.size;
    strided += position * range.size;
    GRANULE_GLOBAL unsigned char *from = range.gathers ? strided : packed;
    GRANULE_GLOBAL unsigned char *to = range.gathers ? packed : strided;
    if (range.by_words) {
        for (granule_int at = 0; at < range.size / 4; at++)
            ((GRANULE_GLOBAL unsigned *)to)[at] = ((GRANULE_GLOBAL unsigned *)from)[at];
    } else {
        for (granule_int at = 0; at < range.size; at++) to[at] = from[at];
    }
}
