/* ---- What is used of granule.h, so that this file compiles on its own ---- */

#ifndef GRANULE_H
#define GRANULE_OUT_OF_MEMORY -2
#define GRANULE_STATIC 0
#define GRANULE_STATIC_COARSE 1
#define GRANULE_STATIC_PER_THREAD 2
#define GRANULE_DYNAMIC 3
#define GRANULE_ALONE -1
typedef struct granule_config granule_config;
typedef struct granule_context granule_context;
typedef struct granule_site granule_site;
typedef struct granule_plan granule_plan;
typedef int (*granule_version_fn)(void *data, granule_plan *plan, int64_t length, int subtasks, int worker);
typedef int (*granule_subtask_fn)(void *data, int64_t start, int64_t end, int subtask, int worker);
typedef struct {
  void *data;
  size_t element_size;
  size_t rank;
  const int64_t *shape;
  const int64_t *strides;
} granule_tensor;
#endif

const char *granule_last_error(void);
int granule_site_get(const granule_context *context, const char *name, granule_site **site);
int granule_prepare_limited(const granule_site *site, int64_t length, int schedule, int max_subtasks,
                            granule_version_fn outer, granule_version_fn nested, void *data);
int granule_execute(const granule_plan *plan, int64_t length, granule_subtask_fn body, void *data);
int granule_tensor_copy(const granule_context *context, const granule_tensor *to, const granule_tensor *from);

#if RT_HOSTED
int granule_execute_atomic(const granule_plan *plan, int64_t length, granule_subtask_fn body, void *data);
granule_config *granule_config_new(void);
void granule_config_free(granule_config *config);
int granule_config_set_threads(granule_config *config, int threads);
int granule_config_set_logging(granule_config *config, bool on);
int granule_config_set_reproducible(granule_config *config, bool on);
int granule_context_new(const granule_config *config, granule_context **context);
int granule_context_threads(const granule_context *context);
int granule_context_free(granule_context *context);
#endif
