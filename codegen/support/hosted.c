/* ---- Configuration and context ---- */

struct futhark_context_config {
  int threads;
  bool debugging, profiling, logging;
};

struct futhark_context_config *futhark_context_config_new(void) {
  return calloc(1, sizeof(struct futhark_context_config));
}

void futhark_context_config_free(struct futhark_context_config *cfg) { free(cfg); }

void futhark_context_config_set_num_threads(struct futhark_context_config *cfg, int threads) {
  cfg->threads = smax32(threads, 0);
}

void futhark_context_config_set_debugging(struct futhark_context_config *cfg, int flag) {
  cfg->debugging = cfg->profiling = cfg->logging = flag;
}

void futhark_context_config_set_profiling(struct futhark_context_config *cfg, int flag) {
  cfg->profiling = flag;
}

void futhark_context_config_set_logging(struct futhark_context_config *cfg, int flag) { cfg->logging = flag; }

void futhark_context_config_set_cache_file(struct futhark_context_config *cfg, const char *path) {
  (void)cfg, (void)path;
}

int futhark_context_config_set_tuning_param(struct futhark_context_config *cfg, const char *name, size_t value) {
  (void)cfg, (void)name, (void)value;
  return 1;
}

int futhark_get_tuning_param_count(void) { return 0; }

const char *futhark_get_tuning_param_name(int index) {
  (void)index;
  return NULL;
}

const char *futhark_get_tuning_param_class(int index) { return futhark_get_tuning_param_name(index); }

static int rt_start_scheduler(struct futhark_context *ctx, const struct futhark_context_config *cfg) {
#ifndef GRANULE_SINGLE_CORE
  granule_config *config = granule_config_new();
  int status = config ? granule_config_set_threads(config, cfg->threads) : GRANULE_OUT_OF_MEMORY;
  if (status == RT_OK) status = granule_config_set_logging(config, cfg->logging);
#ifdef GRANULE_REPRODUCIBLE
  if (status == RT_OK) status = granule_config_set_reproducible(config, true);
#endif
  if (status == RT_OK) status = granule_context_new(config, &ctx->scheduler);
  if (status != RT_OK) status = rt_scheduler_failed(ctx, status);
  granule_config_free(config);
  if (status != RT_OK) return status;
  int workers = granule_context_threads(ctx->scheduler);
#else
  int workers = 1;
#endif
  if (cfg->profiling) {
    ctx->profile = calloc(1, sizeof *ctx->profile + rt_totals_bytes(workers));
    if (!ctx->profile) return RT_FAIL(ctx, RT_OUT_OF_MEMORY, "Out of memory: no room for a profile.\n");
    ctx->profile->workers = workers;
    ctx->timing = true;
  }
  return rt_register_sites(ctx);
}

struct futhark_context *futhark_context_new(struct futhark_context_config *cfg) {
  struct futhark_context *ctx = cfg ? calloc(1, sizeof *ctx) : NULL;
  if (!ctx || !rt_mutex_init(&ctx->lock)) {
    free(ctx);
    return NULL;
  }
  ctx->log = stderr;
  ctx->debugging = cfg->debugging;
  ctx->ready = rt_start_scheduler(ctx, cfg) == RT_OK && rt_initialise(ctx) == RT_OK;
  return ctx;
}

void futhark_context_free(struct futhark_context *ctx) {
  if (!ctx) return;
  rt_release_constants(ctx);
  rt_trim_spares(ctx, 0);
#ifndef GRANULE_SINGLE_CORE
  if (ctx->scheduler) granule_context_free(ctx->scheduler);
#endif
  rt_mutex_destroy(&ctx->lock);
  free(ctx->profile);
  free(ctx);
}

int futhark_context_sync(struct futhark_context *ctx) {
  rt_enter(ctx);
  return rt_leave(ctx, RT_OK);
}

char *futhark_context_get_error(struct futhark_context *ctx) {
  rt_enter(ctx);
  char *error = ctx->has_error ? strdup(ctx->error) : NULL;
  if (error) ctx->has_error = false;
  rt_leave(ctx, RT_OK);
  return error;
}

void futhark_context_set_logging_file(struct futhark_context *ctx, FILE *file) {
  rt_enter(ctx);
  ctx->log = file ? file : stderr;
  rt_leave(ctx, RT_OK);
}

char *futhark_context_report(struct futhark_context *ctx) {
  struct rt_string report = {0};
  rt_enter(ctx);
  rt_write_report(&report, ctx);
  rt_leave(ctx, RT_OK);
  return report.data;
}

static void rt_set_timing(struct futhark_context *ctx, bool on) {
  rt_enter(ctx);
  ctx->timing = on && ctx->profile;
  rt_leave(ctx, RT_OK);
}

void futhark_context_pause_profiling(struct futhark_context *ctx) { rt_set_timing(ctx, false); }

void futhark_context_unpause_profiling(struct futhark_context *ctx) { rt_set_timing(ctx, true); }

int futhark_context_clear_caches(struct futhark_context *ctx) {
  rt_enter(ctx);
  rt_trim_spares(ctx, 0);
  return rt_leave(ctx, RT_OK);
}
