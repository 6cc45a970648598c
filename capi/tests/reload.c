/* Loads, uses and unloads the shared library 1,000 times, and checks that nothing grows. */
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include "check.h"

/* AddressSanitizer's, as it stands in for malloc. */
size_t __sanitizer_get_current_allocated_bytes(void);

#define FIND(function) ((__typeof__(function) *)dlsym(library, #function))

static int add_lengths(void *total, size_t start, size_t end) {
  ADD((size_t *)total, end - start);
  return 0;
}

static void *use_once(void *unused) {
  void *library = dlopen("libgranule.so", RTLD_NOW | RTLD_LOCAL);
  CHECK(library != NULL);
  granule_config *config = FIND(granule_config_new)();
  granule_context *context;
  granule_site *site;
  size_t total = 0;
  OK(FIND(granule_config_set_threads)(config, 3));
  OK(FIND(granule_context_new)(config, &context));
  OK(FIND(granule_site_get)(context, "reload", &site));
  OK(FIND(granule_for)(site, 8, add_lengths, &total));
  CHECK(total == 8 && FIND(granule_for)(site, 8, NULL, NULL) == GRANULE_INVALID_ARGUMENT);
  OK(FIND(granule_context_free)(context));
  FIND(granule_config_free)(config);
  CHECK(dlclose(library) == 0);
  return unused;
}

/* Every other use is on a thread that ends after the unloading. */
static void use(int times) {
  for (int time = 0; time < times; time += 2) {
    pthread_t thread;
    use_once(NULL);
    CHECK(pthread_create(&thread, NULL, use_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
  }
}

static int count_threads(void) {
  FILE *status = fopen("/proc/self/status", "r");
  char line[256];
  int threads = 0;
  while (fgets(line, sizeof line, status) != NULL) sscanf(line, "Threads: %d", &threads);
  fclose(status);
  return threads;
}

/* Keys are given out lowest first, so this rises if they leak. */
static pthread_key_t next_key(void) {
  pthread_key_t key;
  CHECK(pthread_key_create(&key, NULL) == 0 && pthread_key_delete(key) == 0);
  return key;
}

int main(void) {
  use(20);
  pthread_key_t key = next_key();
  size_t bytes = __sanitizer_get_current_allocated_bytes();
  use(1000);
  /* Less than a byte a time: the C library keeps a little for each stack that it caches. */
  CHECK(__sanitizer_get_current_allocated_bytes() < bytes + 1000 && next_key() == key);
  /* The kernel counts a thread for a moment after it has been joined. */
  for (int wait = 0; wait < 1000 && count_threads() > 1; wait++) usleep(10000);
  CHECK(count_threads() == 1);
  return puts("reload: ok") < 0;
}
