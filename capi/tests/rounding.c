/* Workers round as their caller does. */
#include <fenv.h>
#include <pthread.h>

#include "check.h"

/* Two quotients that depend on the rounding direction. On x86, each has a control register of its own. */
struct thirds {
  float narrow;
  long double wide;
};

static struct thirds thirds(void) {
  volatile float narrow = 1;
  volatile long double wide = 1;
  return (struct thirds){narrow / 3, wide / 3};
}

struct rounding {
  struct thirds expected;
  pthread_t caller;
  int helped;
};

static int check_rounding(void *data, size_t start, size_t end) {
  struct rounding *rounding = data;
  burn(100000 * (end - start));
  if (!pthread_equal(pthread_self(), rounding->caller)) ADD(&rounding->helped, 1);
  return thirds().narrow != rounding->expected.narrow || thirds().wide != rounding->expected.wide;
}

int main(void) {
  granule_context *context = context_with_threads(3);
  const int directions[] = {FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO, FE_TONEAREST};
  for (size_t index = 0; index < COUNT(directions); index++) {
    CHECK(fesetround(directions[index]) == 0);
    struct rounding rounding = {thirds(), pthread_self(), 0};
    while (LOAD(&rounding.helped) == 0) OK(granule_for(site_of(context, "round"), 64, check_rounding, &rounding));
  }
  OK(granule_context_free(context));
  return puts("rounding: ok") < 0;
}
