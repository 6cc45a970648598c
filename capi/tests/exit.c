/* One thread frees a context while another, which is exiting, saves it. The save reads the context's sites, so the
 * freeing must wait for it. The argument is a model folder. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "check.h"

static granule_context *context;
static pthread_t freeing;
static atomic_bool exiting, has_begun_freeing, is_freed;

static void *free_context(void *unused) {
  has_begun_freeing = true;
  OK(granule_context_free(context));
  is_freed = true;
  return unused;
}

/* Stands in for the system's, which the library calls in the middle of a save. */
int flock(int file, int operation) {
  (void)file, (void)operation;
  if (exiting) {
    exiting = false;
    CHECK(pthread_create(&freeing, NULL, free_context, NULL) == 0);
    while (!has_begun_freeing) usleep(1000);
    usleep(200000);
    CHECK(!is_freed);
  }
  return 0;
}

static int idle(void *data, size_t start, size_t end) {
  (void)data, (void)start, (void)end;
  return 0;
}

static void after_the_librarys_handler(void) {
  bool is_ok = has_begun_freeing && pthread_join(freeing, NULL) == 0 && is_freed;
  puts(is_ok ? "exit: ok" : "exit: the library saved nothing");
  fflush(stdout);
  if (!is_ok) _Exit(1);
}

int main(int count, char **arguments) {
  granule_config *config = granule_config_new();
  CHECK(count == 2 && atexit(after_the_librarys_handler) == 0);
  OK(granule_config_set_model_dir(config, arguments[1]));
  OK(granule_context_new(config, &context));
  granule_config_free(config);
  OK(granule_for(site_of(context, "idle"), 100, idle, NULL));
  exiting = true;
  return 0;
}
