/* ---- Futhark's scheduler interface, on granule.h. `granule_program` and `granule_splits` come before. ---- */

enum scheduling { DYNAMIC, STATIC };

struct scheduler {
  granule_context *context;
  struct granule_spares spares;
  /* The message of an earlier call, if nobody has fetched it. */
  char *earlier_error;
  char workers[1]; /* The generated code stores its address in worker_local, and reads neither. */
};

static __thread char *worker_local;

struct scheduler_info {
  granule_plan *plan;
  int nsubtasks;
};

typedef int (*segop_fn)(void *args, int64_t iterations, int tid, struct scheduler_info info);

struct scheduler_segop {
  void *args;
  segop_fn top_level_fn, nested_fn;
  int64_t iterations;
  enum scheduling sched;
  /* Two zeroed words for each site and context. The first keeps our site, the second its row of splits. */
  int64_t *task_time, *task_iter;
  const char *name;
};

struct scheduler_parloop {
  const char *name;
  granule_subtask_fn fn;
  void *args;
  int64_t iterations;
  struct scheduler_info info;
};

/* 0 leaves the count to Granule. */
static inline int num_processors(void) { return 0; }

static inline void fast_srand(unsigned seed) { (void)seed; }

static inline int determine_kappa(double *kappa) {
  (void)kappa;
  return 0;
}

/* The generated code knows only positive codes, and has no message for ours. */
static inline int granule_futhark_code(int status) {
  if (status >= 0) return status;
  fprintf(stderr, "granule: %s\n", granule_last_error());
  return status == GRANULE_OUT_OF_MEMORY ? FUTHARK_OUT_OF_MEMORY : 1;
}

static inline int scheduler_init(struct scheduler *scheduler, int threads, double kappa) {
  granule_config *config = granule_config_new();
  int status = granule_config_set_threads(config, threads);
  (void)kappa;
#ifdef GRANULE_REPRODUCIBLE
  granule_config_set_reproducible(config, true);
#endif
  memset(scheduler, 0, sizeof *scheduler);
  pthread_mutex_init(&scheduler->spares.lock, NULL);
  if (status == GRANULE_OK) status = granule_context_new(config, &scheduler->context);
  granule_config_free(config);
  return granule_futhark_code(status);
}

static inline int scheduler_destroy(struct scheduler *scheduler) {
  granule_free_spares(&scheduler->spares);
  pthread_mutex_destroy(&scheduler->spares.lock);
  free(scheduler->earlier_error);
  return granule_futhark_code(granule_context_free(scheduler->context));
}

/* Another thread may fetch a message at any time, so `lock` guards both `error` and the earlier one. */
static inline void granule_set_error_aside(struct scheduler *scheduler, lock_t *lock, char **error) {
  /* Relaxed: a thread sees the messages of the calls that it made, or has waited for. */
  if (__atomic_load_n(error, __ATOMIC_RELAXED) == NULL) return;
  lock_lock(lock);
  if (*error != NULL) {
    free(scheduler->earlier_error);
    scheduler->earlier_error = __atomic_exchange_n(error, NULL, __ATOMIC_RELAXED);
  }
  lock_unlock(lock);
}

/* Returns the latest message, and forgets any before it. */
static inline char *granule_take_error(struct scheduler *scheduler, lock_t *lock, char **error) {
  char *latest;
  granule_set_error_aside(scheduler, lock, error);
  lock_lock(lock);
  latest = scheduler->earlier_error;
  scheduler->earlier_error = NULL;
  lock_unlock(lock);
  return latest;
}

/* On an operation's first run. Threads that race here store the same values. */
static int granule_find_site(struct scheduler *scheduler, struct scheduler_segop *op, granule_site **site) {
  int64_t row = 0;
  char name[256];
  int status;
  while (granule_splits[row].name != NULL && strcmp(granule_splits[row].name, op->name) != 0) row++;
  snprintf(name, sizeof name, "%s/%s", granule_program, op->name);
  status = granule_site_get(scheduler->context, name, site);
  __atomic_store_n(op->task_iter, row, __ATOMIC_RELAXED);
  /* Release: pairs with the load in scheduler_prepare_task, publishing the site and its row. */
  __atomic_store_n(op->task_time, (int64_t)(intptr_t)*site, __ATOMIC_RELEASE);
  return status;
}

static int granule_run_outer(void *data, granule_plan *plan, int64_t length, int subtasks, int worker) {
  const struct scheduler_segop *op = (const struct scheduler_segop *)data;
  struct scheduler_info info = {plan, subtasks};
  return op->top_level_fn(op->args, length, worker, info);
}

static int granule_run_nested(void *data, granule_plan *plan, int64_t length, int subtasks, int worker) {
  const struct scheduler_segop *op = (const struct scheduler_segop *)data;
  struct scheduler_info info = {plan, subtasks};
  return op->nested_fn(op->args, length, worker, info);
}

static inline int scheduler_prepare_task(struct scheduler *scheduler, struct scheduler_segop *op) {
  granule_site *site = (granule_site *)(intptr_t)__atomic_load_n(op->task_time, __ATOMIC_ACQUIRE);
  int status = site != NULL ? GRANULE_OK : granule_find_site(scheduler, op, &site);
  if (status == GRANULE_OK) {
    const struct granule_split *split = &granule_splits[__atomic_load_n(op->task_iter, __ATOMIC_RELAXED)];
    bool is_dynamic = op->sched == DYNAMIC && split->schedule != GRANULE_STATIC_PER_THREAD;
    granule_version_fn nested = op->nested_fn != NULL && split->may_nest ? granule_run_nested : NULL;
    status = granule_prepare_limited(site, op->iterations > 0 ? op->iterations : 0,
                                     is_dynamic ? GRANULE_DYNAMIC : split->schedule, split->max_subtasks,
                                     granule_run_outer, nested, op);
  }
  return granule_futhark_code(status);
}

static inline int scheduler_execute_task(struct scheduler *scheduler, struct scheduler_parloop *loop) {
  (void)scheduler;
  return granule_futhark_code(granule_execute(loop->info.plan, loop->iterations, loop->fn, loop->args));
}
