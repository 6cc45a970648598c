/* Uses faults.fut as a library: in two contexts at once, and on after an error. It prints its float results. */
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "generated.h"

enum { RESULTS = 4, ITEMS = 100000 };

static int threads;

/* From look_back.c. */
int futhark_entry_look_back(struct futhark_context *ctx, float *sums, int64_t length);

/* An error whose message is not fetched harms no later call, and can still be fetched after them. */
static void go_on_without_fetching(struct futhark_context *context, float *scanned) {
  float *sums = calloc(ITEMS, sizeof *sums), largest;
  int64_t sum;
  assert(futhark_entry_gather_sum(context, &sum, 70000, -1) == FUTHARK_PROGRAM_ERROR);
  assert(futhark_entry_gather_sum(context, &sum, 70000, -2) == FUTHARK_PROGRAM_ERROR);
  struct futhark_f32_1d *bins = futhark_new_f32_1d(context, sums, ITEMS);
  assert(bins != NULL && futhark_entry_largest(context, &largest, bins, 30000) == 0 && largest == 3 * 29998);
  assert(futhark_free_f32_1d(context, bins) == 0);
  assert(futhark_entry_look_back(context, sums, ITEMS) == 0);
  *scanned = sums[ITEMS - 1];
  assert(12.08 < *scanned && *scanned < 12.1);
  char *error = futhark_context_get_error(context);
  assert(strstr(error, "Index [-2] out of bounds") != NULL && futhark_context_get_error(context) == NULL);
  free(error);
  free(sums);
}

static void *succeed_often(void *context) {
  double root;
  for (int call = 0; call < 2000000; call++) assert(futhark_entry_root(context, &root, 8) == 0);
  return NULL;
}

/* One thread may fetch a message while another starts a call. The message is neither lost nor owned by both. */
static void fetch_beside_calls(struct futhark_context *context) {
  pthread_t other;
  int64_t sum;
  assert(pthread_create(&other, NULL, succeed_often, context) == 0);
  for (int call = 0; call < 50000; call++) {
    assert(futhark_entry_gather_sum(context, &sum, 1, 1) == FUTHARK_PROGRAM_ERROR);
    char *error = futhark_context_get_error(context);
    assert(error != NULL);
    free(error);
  }
  pthread_join(other, NULL);
}

/* Scratch arrays that grow from call to call must not pile up. */
static void grow_scratch(struct futhark_context *context) {
  extern size_t __sanitizer_get_current_allocated_bytes(void);
  int64_t sum;
  for (int64_t call = 0; call < 32; call++) assert(futhark_entry_scratch(context, &sum, 1000000 + call) == 0);
  assert(__sanitizer_get_current_allocated_bytes() < 100000000);
}

static void *use_a_context(void *results) {
  struct futhark_context_config *config = futhark_context_config_new();
  futhark_context_config_set_num_threads(config, threads);
  struct futhark_context *context = futhark_context_new(config);
  float *first = results, next[RESULTS];
  int64_t sum;
  for (int round = 0; round < 20; round++) {
    assert(futhark_entry_gather_sum(context, &sum, 70000, 70000) == FUTHARK_PROGRAM_ERROR);
    char *error = futhark_context_get_error(context);
    assert(strstr(error, "Index [70000] out of bounds") != NULL);
    free(error);
    assert(futhark_entry_gather_sum(context, &sum, 70000, 69999) == 0 && sum == 140000);

    assert(futhark_entry_checked_rows(context, &sum, 1000, 500) == FUTHARK_PROGRAM_ERROR);
    free(futhark_context_get_error(context));
    assert(futhark_entry_checked_rows(context, &sum, 1000, -1) == 0 && sum == 1000);

    assert(futhark_entry_harmonic(context, &next[0], 30000) == 0);
    assert(futhark_entry_float_bins(context, &next[1], 30000, 100000) == 0);
    assert(futhark_entry_derivative(context, &next[2], 30000) == 0);
    go_on_without_fetching(context, &next[3]);
    assert(round % 8 != 0 || futhark_context_clear_caches(context) == 0);
    assert(round == 0 || memcmp(first, next, sizeof next) == 0 || getenv("GRANULE_REPRODUCIBLE") == NULL);
    memcpy(first, next, sizeof next);
  }
  assert(futhark_entry_column_sums(context, &sum, 1000, 10) == 0 && sum == 5040000);
  fetch_beside_calls(context);
  grow_scratch(context);
  futhark_context_free(context);
  futhark_context_config_free(config);
  return NULL;
}

int main(int count, char **arguments) {
  float results[2][RESULTS];
  pthread_t other;
  assert(count == 2);
  /* A lock that is never released must fail the test rather than hang it. */
  alarm(300);
  threads = atoi(arguments[1]);
  assert(pthread_create(&other, NULL, use_a_context, results[0]) == 0);
  use_a_context(results[1]);
  pthread_join(other, NULL);
  for (int index = 0; index < RESULTS; index++) printf("%a\n", results[1][index]);
  return 0;
}
