/* ---- The context ---- */

/* Longer messages are cut off. */
#define RT_MESSAGE_BYTES (RT_HOSTED ? 4096 : 256)
#define RT_SPARE_BLOCKS 32

/* A parallel operation, or one of its loops. */
struct rt_site {
  const char *name;
  /* What the scheduler saves an operation's cost under; null for a loop. */
  const char *key;
};

struct futhark_context {
  granule_context *scheduler;
  granule_site *sites[RT_SITES + 1];
  struct rt_constants constants;
  /* Whether the constants have been computed. */
  bool ready;

  /* Set by the first failure of a call, whose thread alone then writes the message. */
  int32_t failed;
  bool has_error;
  char error[RT_MESSAGE_BYTES];

  /* Guards the heap's fields below. */
  int32_t heap_lock;
  size_t used_bytes, peak_bytes;
#if RT_HOSTED
  /* Large blocks kept for reuse, the oldest first. */
  struct rt_block *spares[RT_SPARE_BLOCKS];
  int spare_count;
  size_t spare_bytes;

  /* Held throughout each call of the API. */
  rt_mutex lock;
  FILE *log;
  bool debugging;
  /* Null unless profiling; `timing` is false while that is paused. */
  struct rt_profile *profile;
  bool timing;
#else
  /* The arena's free gaps, by address. */
  struct rt_gap *gaps;
  void (*trace)(const char *text);
#endif
};

/* Starts a call of the API. An error that nobody fetched stays until another replaces it. */
RT_SUPPORT void rt_enter(struct futhark_context *ctx) {
#if RT_HOSTED
  rt_mutex_lock(&ctx->lock);
#endif
  ctx->failed = 0;
}

RT_SUPPORT int rt_leave(struct futhark_context *ctx, int status) {
#if RT_HOSTED
  rt_mutex_unlock(&ctx->lock);
#else
  (void)ctx;
#endif
  return status;
}
