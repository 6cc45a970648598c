/* ---- Scratch arrays, kept for reuse ---- */

/* From this size on, malloc may return freed memory to the system, and the next call pays to fault it in again. */
#define GRANULE_LARGE_BYTES ((int64_t)64 << 10)
#define GRANULE_SPARES 32

struct granule_spares {
  pthread_mutex_t lock;
  int count;
  struct granule_spare {
    unsigned char *data;
    int64_t bytes;
    /* The thread that used it last, in whose cache it may be. */
    pthread_t user;
  } blocks[GRANULE_SPARES];
};

static inline void granule_free_scratch(struct granule_spares *spares, unsigned char *data, int64_t bytes) {
  if (bytes >= GRANULE_LARGE_BYTES) {
    pthread_mutex_lock(&spares->lock);
    if (spares->count < GRANULE_SPARES) {
      spares->blocks[spares->count++] = (struct granule_spare){data, bytes, pthread_self()};
      data = NULL;
    }
    pthread_mutex_unlock(&spares->lock);
  }
  free(data);
}

/* The best spare is the smallest that holds `needed` bytes, or else the largest. */
static inline bool granule_suits_better(const struct granule_spare *spare, const struct granule_spare *other,
                                        int64_t needed) {
  if (spare->bytes == other->bytes) return pthread_equal(spare->user, pthread_self());
  return other->bytes < needed ? spare->bytes > other->bytes : needed <= spare->bytes && spare->bytes < other->bytes;
}

/* Gives up an array's block, takes the best spare, and returns whether that is large enough. If not, the caller enlarges
   it. So there are never more blocks than were once in use together. */
static inline bool granule_take_spare(struct granule_spares *spares, unsigned char **data, int64_t *bytes,
                                      int64_t needed) {
  struct granule_spare *best = NULL;
  granule_free_scratch(spares, *data, *bytes);
  pthread_mutex_lock(&spares->lock);
  for (struct granule_spare *spare = spares->blocks; spare < spares->blocks + spares->count; spare++) {
    if (!best || granule_suits_better(spare, best, needed)) best = spare;
  }
  *data = best ? best->data : NULL;
  *bytes = best ? best->bytes : 0;
  if (best) *best = spares->blocks[--spares->count];
  pthread_mutex_unlock(&spares->lock);
  return *bytes >= needed;
}

/* Takes the arguments of lexical_realloc, whose callers never need the old contents. */
#define GRANULE_SCRATCH(ctx, data, bytes, needed) \
  ((needed) >= GRANULE_LARGE_BYTES && granule_take_spare(&(ctx)->scheduler.spares, data, bytes, needed) \
       ? FUTHARK_SUCCESS \
       : lexical_realloc(ctx, data, bytes, needed))

/* No call of the program may be running. */
static inline void granule_free_spares(struct granule_spares *spares) {
  while (spares->count > 0) free(spares->blocks[--spares->count].data);
}

