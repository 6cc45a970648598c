/* The freestanding library, with threads standing in for cores. */
#include <math.h>
#include <pthread.h>
#include <time.h>

#include "check.h"

enum { SITES = 24 };

static __thread int core;
static granule_context *context;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static int current_core(void *data) {
  CHECK(data == &lock);
  return core;
}

/* 1 MHz in 24 bits. */
static uint64_t now(void *data) {
  struct timespec time;
  (void)data;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return ((uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000) & 0xffffff;
}

static void park(void *data, const uint32_t *word) {
  pthread_mutex_lock(data);
  if (LOAD(word) == 0) pthread_cond_wait(&changed, data);
  pthread_mutex_unlock(data);
}

static void unpark(void *data, const uint32_t *word) {
  (void)word;
  pthread_mutex_lock(data);
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(data);
}

static void *serve(void *number) {
  core = (int)(intptr_t)number;
  OK(granule_context_work(context));
  REFUSED(granule_context_work(context), "already");
  return NULL;
}

static int count_on_this_thread(void *items, size_t start, size_t end) {
  CHECK(core == -1);
  *(size_t *)items += end - start;
  return 0;
}

static void a_loop_in_an_interrupt_runs_inline(void) {
  granule_site *site = site_of(context, "mark");
  size_t items = 0;
  core = -1;
  OK(granule_for(site, 100000, count_on_this_thread, &items));
  REFUSED(granule_site_get(context, "mark", &site), "interrupt");
  core = 0;
  CHECK(items == 100000);
}

static void sites_run_out(void) {
  static char names[SITES + 1][12];
  granule_site *site;
  int status = GRANULE_OK;
  for (int index = 0; index <= SITES && status == GRANULE_OK; index++) {
    snprintf(names[index], sizeof *names, "%d", index);
    status = granule_site_get(context, names[index], &site);
  }
  CHECK(status == GRANULE_OUT_OF_MEMORY && site == NULL);
  site_of(context, "mark");
}

static void run_everything(const granule_platform *platform, int cores) {
  /* At an odd address, and of exactly the size asked for, so that the sanitizer sees any excess. */
  size_t bytes = granule_storage_bytes(cores, SITES);
  char *storage = malloc(bytes + 1);
  pthread_t threads[16];
  CHECK(granule_context_place(storage, bytes - 1, platform, cores, SITES, &context) == GRANULE_OUT_OF_MEMORY);
  OK(granule_context_place(storage + 1, bytes, platform, cores, SITES, &context));
  CHECK(granule_context_threads(context) == cores);
  REFUSED(granule_context_work(context), "from 1 on");
  for (intptr_t number = 1; number < cores; number++) {
    CHECK(pthread_create(&threads[number], NULL, serve, (void *)number) == 0);
  }
  test_loops(context);
  test_operations(context);
  test_tensors(context);
  if (cores > 1 && platform->now != NULL) test_sharing(context);
  a_loop_in_an_interrupt_runs_inline();
  sites_run_out();
  OK(granule_context_shut_down(context));
  for (int number = 1; number < cores; number++) pthread_join(threads[number], NULL);
  free(storage);
}

/* Two tasks on one processor, which changes hands only when its task yields. */
static int running, tasks;

static void wait_for_turn(void) {
  while (running != core) pthread_cond_wait(&changed, &lock);
}

static void yield(void *data) {
  pthread_mutex_lock(data);
  running = (core + 1) % tasks;
  pthread_cond_broadcast(&changed);
  wait_for_turn();
  pthread_mutex_unlock(data);
}

static void *serve_in_turns(void *unused) {
  core = 1;
  pthread_mutex_lock(&lock);
  wait_for_turn();
  pthread_mutex_unlock(&lock);
  OK(granule_context_work(context));
  return unused;
}

/* The helper is preempted in its item for longer than the caller, which must then wait for it. */
static int be_preempted(void *items, size_t start, size_t end) {
  for (int turn = 0; turn < (core == 0 ? 3 : 20); turn++) yield(&lock);
  ((size_t *)items)[core] += end - start;
  return 0;
}

static void a_waiting_task_yields_to_the_one_it_waits_for(void) {
  const granule_platform platform = {.data = &lock, .current_core = current_core, .yield = yield};
  size_t bytes = granule_storage_bytes(2, 1), items[2] = {0, 0};
  void *storage = malloc(bytes);
  pthread_t helper;
  tasks = 2;
  OK(granule_context_place(storage, bytes, &platform, 2, 1, &context));
  CHECK(pthread_create(&helper, NULL, serve_in_turns, NULL) == 0);
  yield(&lock);
  OK(granule_for(site_of(context, "turns"), 2, be_preempted, items));
  CHECK(items[0] == 1 && items[1] == 1);
  OK(granule_context_shut_down(context));
  pthread_mutex_lock(&lock);
  running = 1;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  pthread_join(helper, NULL);
  free(storage);
}

static void bad_arguments_are_refused(granule_platform good) {
  static char storage[1];
  granule_platform bad = good;
  CHECK(granule_storage_bytes(0, 1) == 0 && granule_storage_bytes(65, 1) == 0);
  CHECK(granule_storage_bytes(64, 1) > 0 && granule_storage_bytes(1, SIZE_MAX) == 0);
  REFUSED(granule_context_place(NULL, SIZE_MAX, &good, 1, 1, &context), "storage is null");
  REFUSED(granule_context_place(storage, 1, NULL, 1, 1, &context), "platform is null");
  REFUSED(granule_context_place(storage, 1, &good, 65, 1, &context), "1 to 64");
  REFUSED(granule_context_place(storage, 1, &good, 1, 1, NULL), "result is null");
  bad.clock_bits = 7;
  REFUSED(granule_context_place(storage, 1, &bad, 1, 1, &context), "clock");
  bad.unpark = NULL;
  REFUSED(granule_context_place(storage, 1, &bad, 1, 1, &context), "unpark");
  bad.current_core = NULL;
  REFUSED(granule_context_place(storage, 1, &bad, 1, 1, &context), "current_core");
  good.reserved[COUNT(good.reserved) - 1] = 1;
  REFUSED(granule_context_place(storage, 1, &good, 1, 1, &context), "later release");
  REFUSED(granule_context_work(NULL), "context is null");
  REFUSED(granule_context_shut_down(NULL), "context is null");
}

enum { BLOCKS = 8 };
static uint8_t banks[2][BLOCKS][GRANULE_BLOCK_BYTES];
/* How many more calls of the flash succeed, or -1 for all. */
static int power = -1;

static int has_no_power(void) {
  if (power == 0) return 1;
  power -= power > 0;
  return 0;
}

static int read_block(void *data, size_t bank, size_t block, uint8_t *bytes) {
  CHECK(data == banks);
  return has_no_power() || !memcpy(bytes, banks[bank][block], GRANULE_BLOCK_BYTES);
}

static int erase_bank(void *data, size_t bank) {
  CHECK(data == banks);
  return has_no_power() || !memset(banks[bank], 0xff, sizeof banks[bank]);
}

static int write_block(void *data, size_t bank, size_t block, const uint8_t *bytes) {
  CHECK(data == banks);
  return has_no_power() || !memcpy(banks[bank][block], bytes, GRANULE_BLOCK_BYTES);
}

static const granule_flash flash = {banks, BLOCKS, read_block, erase_bank, write_block, {0}};

/* Makes a new context with nothing in it, in the place of the last. */
static void reset(const granule_platform *platform) {
  static char storage[16384];
  OK(granule_context_place(storage, sizeof storage, platform, 1, 4, &context));
}

static granule_model *place_model(size_t sizes) {
  static char *storage;
  granule_model *model;
  size_t bytes = granule_model_bytes(2, sizes);
  storage = realloc(storage, bytes + 1);
  CHECK(granule_model_place(storage, bytes - 1, context, "fft", GRANULE_MODEL_POWER, 2, sizes, &model) == GRANULE_OUT_OF_MEMORY);
  OK(granule_model_place(storage + 1, bytes, context, "fft", GRANULE_MODEL_POWER, 2, sizes, &model));
  return model;
}

static void calibrate(granule_model *model, int implementation, uint64_t size) {
  for (int sample = 0; sample < 10; sample++) OK(granule_model_record(model, implementation, size, 0, 2.0 * size));
}

static granule_prediction predict(granule_model *model, uint64_t size) {
  granule_prediction prediction;
  OK(granule_model_predict(model, 1, size, 0, &prediction));
  return prediction;
}

static int add_items(void *items, size_t start, size_t end) {
  *(size_t *)items += end - start;
  return 0;
}

static bool bank_has(size_t bank, const char *text) {
  for (size_t start = 0; start + strlen(text) <= sizeof *banks; start++) {
    if (memcmp((const char *)banks[bank] + start, text, strlen(text)) == 0) return true;
  }
  return false;
}

static void a_model_learns_in_its_storage(const granule_platform *platform) {
  granule_model *model, *other;
  char storage[16384];
  reset(platform);
  model = place_model(2);
  for (int implementation = 0; implementation < 2; implementation++) {
    calibrate(model, implementation, 100);
    calibrate(model, implementation, 400);
  }
  CHECK(predict(model, 200).basis == GRANULE_BASIS_INTERPOLATED && fabs(predict(model, 200).micros - 400) < 1e-6);
  CHECK(granule_model_record(model, 1, 300, 0, 600) == GRANULE_OUT_OF_MEMORY);
  CHECK(granule_model_bytes(0, 1) == 0 && granule_model_bytes(1, 0) == 0 && granule_model_bytes(1, SIZE_MAX) == 0);
  REFUSED(granule_model_place(storage, sizeof storage, context, "fft", GRANULE_MODEL_POWER, 1, 1, &other), "already");
}

static void what_was_learned_outlasts_resets(const granule_platform *platform) {
  char room[512];
  size_t items = 0;
  reset(platform);
  granule_model *model = place_model(2);
  OK(granule_context_load(context, &flash, room, sizeof room));
  calibrate(model, 1, 100);
  OK(granule_for(site_of(context, "seldom run"), 1000, add_items, &items));
  OK(granule_context_save(context, &flash));

  /* A model that comes after the load gets its samples from a second one, and only once. */
  reset(platform);
  OK(granule_context_load(context, &flash, room, sizeof room));
  model = place_model(2);
  for (int load = 0; load < 2; load++) OK(granule_context_load(context, &flash, NULL, 0));
  CHECK(predict(model, 100).samples == 10 && predict(model, 100).micros == 200);

  /* A save with no load before it loses nothing, wherever it is cut off. */
  int status = GRANULE_FILE_ERROR;
  for (int calls = 0; status != GRANULE_OK; calls++) {
    reset(platform);
    calibrate(place_model(2), 1, 400);
    power = calls;
    status = granule_context_save(context, &flash);
    power = -1;
    reset(platform);
    model = place_model(2);
    OK(granule_context_load(context, &flash, room, sizeof room));
    CHECK(predict(model, 100).samples == 10);
    CHECK(status == GRANULE_OK ? predict(model, 400).samples >= 10 : status == GRANULE_FILE_ERROR);
  }
  CHECK(bank_has(0, "seldom run") && bank_has(1, "seldom run"));

  reset(platform);
  place_model(1);
  CHECK(granule_context_load(context, &flash, room, sizeof room) == GRANULE_OUT_OF_MEMORY);
  granule_flash bad = flash;
  bad.erase = NULL;
  REFUSED(granule_context_save(context, &bad), "lacks a callback");
  REFUSED(granule_context_save(context, NULL), "flash is null");
}

int main(void) {
  const granule_platform full = {&lock, current_core, now, 1000000, 24, 0, park, unpark, NULL, {0}};
  const granule_platform least = {.data = &lock, .current_core = current_core};
  CHECK(strcmp(granule_version(), GRANULE_VERSION_STRING) == 0);
  run_everything(&full, 4);
  run_everything(&full, 5);
  run_everything(&least, 2);
  run_everything(&least, 1);
  a_waiting_task_yields_to_the_one_it_waits_for();
  a_model_learns_in_its_storage(&full);
  what_was_learned_outlasts_resets(&full);
  bad_arguments_are_refused(full);
  return puts("freestanding: ok") < 0;
}
