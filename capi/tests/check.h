/* What the C tests share. */
#ifndef CHECK_H
#define CHECK_H

#include <assert.h>
#include <granule.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Programs are compiled with these sizes. A new field takes the place of reserved words. */
static_assert(sizeof(granule_platform) == 128 && sizeof(granule_prediction) == 64 && sizeof(granule_tensor) == 40 &&
                  sizeof(granule_flash) == 72,
              "a public struct has changed its size on 64-bit targets");

#define CHECK(condition)                                                                                   \
  ((condition) ? (void)0                                                                                   \
               : (fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == GRANULE_OK)
/* The call is refused, with a text that holds `words`. */
#define REFUSED(call, words)                                                                               \
  CHECK((call) == GRANULE_INVALID_ARGUMENT && strstr(granule_last_error(), words) != NULL)

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ADD(place, amount) __atomic_fetch_add(place, amount, __ATOMIC_RELAXED)
#define LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)

static inline granule_site *site_of(granule_context *context, const char *name) {
  granule_site *site;
  OK(granule_site_get(context, name, &site));
  return site;
}

static inline granule_context *context_with_threads(int threads) {
  granule_config *config = granule_config_new();
  granule_context *context;
  OK(granule_config_set_threads(config, threads));
  OK(granule_context_new(config, &context));
  granule_config_free(config);
  return context;
}

/* Takes about a nanosecond a round. */
static inline void burn(uint64_t rounds) {
  for (volatile uint64_t round = 0; round < rounds; round = round + 1) {
  }
}

/* These run on the freestanding library too. */
void test_loops(granule_context *context);
void test_operations(granule_context *context);
void test_tensors(granule_context *context);
/* This needs a second thread that is serving. */
void test_sharing(granule_context *context);

#endif
