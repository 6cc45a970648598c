/* ---- Parallel operations ---- */

/* How one run of an operation splits its loops. */
struct rt_plan {
  /* Null without a scheduler. */
  granule_plan *handle;
  int64_t length;
  int subtasks;
};

#ifndef GRANULE_SINGLE_CORE
RT_COLD int rt_scheduler_failed(struct futhark_context *ctx, int code) {
  rt_record_error(ctx, "The scheduler failed: %s\n", granule_last_error());
  return code == GRANULE_OUT_OF_MEMORY ? RT_OUT_OF_MEMORY : RT_OTHER_ERROR;
}
#endif

/* Runs one version of an operation. */
RT_SUPPORT int rt_prepare(struct futhark_context *ctx, int site, int64_t length, int schedule, int64_t max_subtasks,
                          granule_version_fn outer, granule_version_fn nested, void *closure) {
  length = smax64(length, 0);
#ifndef GRANULE_SINGLE_CORE
  if (ctx->scheduler) {
#if RT_HOSTED
    int64_t started = RT_UNLIKELY(ctx->timing) ? rt_nanos() : 0;
#endif
    int limit = (int)smin64(smax64(max_subtasks, 1), INT32_MAX);
    int status = granule_prepare_limited(ctx->sites[site], length, schedule, limit, outer, nested, closure);
#if RT_HOSTED
    if (RT_UNLIKELY(ctx->timing)) rt_record_time(ctx->profile, site, -1, length, started);
#endif
    return RT_UNLIKELY(status < 0) ? rt_scheduler_failed(ctx, status) : status;
  }
#endif
  (void)ctx, (void)site, (void)schedule, (void)max_subtasks, (void)nested;
  return outer(closure, NULL, length, 1, 0);
}

#if RT_HOSTED && !defined(GRANULE_SINGLE_CORE)
/* A loop whose subtasks are timed for the profile. */
struct rt_timed_loop {
  struct futhark_context *ctx;
  int site;
  granule_subtask_fn body;
  void *closure;
};

RT_SUPPORT int rt_timed_subtask(void *data, int64_t start, int64_t end, int subtask, int worker) {
  const struct rt_timed_loop *loop = data;
  int64_t started = rt_nanos();
  int status = loop->body(loop->closure, start, end, subtask, worker);
  rt_record_time(loop->ctx->profile, loop->site, worker, end - start, started);
  return status;
}

/* Runs a loop on the scheduler, and times it if there is a profile. */
RT_INLINE int rt_execute_hosted(const struct rt_plan *plan, bool is_atomic, struct rt_timed_loop loop) {
  int (*execute)(const granule_plan *, int64_t, granule_subtask_fn, void *) =
      is_atomic ? granule_execute_atomic : granule_execute;
  if (!RT_UNLIKELY(loop.ctx->timing)) return execute(plan->handle, plan->length, loop.body, loop.closure);
  int64_t started = rt_nanos();
  int status = execute(plan->handle, plan->length, rt_timed_subtask, &loop);
  rt_record_time(loop.ctx->profile, loop.site, -1, plan->length, started);
  return status;
}
#endif

/* Runs one loop of an operation. */
RT_SUPPORT int rt_execute(struct futhark_context *ctx, int site, const struct rt_plan *plan, bool is_atomic,
                          granule_subtask_fn body, void *closure) {
#ifndef GRANULE_SINGLE_CORE
  if (plan->handle) {
#if RT_HOSTED
    int status = rt_execute_hosted(plan, is_atomic, (struct rt_timed_loop){ctx, site, body, closure});
#else
    int status = granule_execute(plan->handle, plan->length, body, closure);
#endif
    return RT_UNLIKELY(status < 0) ? rt_scheduler_failed(ctx, status) : status;
  }
#endif
  (void)ctx, (void)site;
  return body(closure, 0, plan->length, is_atomic ? GRANULE_ALONE : 0, 0);
}

/* Tells the scheduler of each operation. */
RT_SUPPORT int rt_register_sites(struct futhark_context *ctx) {
#ifndef GRANULE_SINGLE_CORE
  for (int site = 0; ctx->scheduler && site < RT_SITES; site++) {
    const char *key = rt_sites[site].key;
    int status = key ? granule_site_get(ctx->scheduler, key, &ctx->sites[site]) : RT_OK;
    if (status != RT_OK) return rt_scheduler_failed(ctx, status);
  }
#endif
  (void)ctx;
  return RT_OK;
}
