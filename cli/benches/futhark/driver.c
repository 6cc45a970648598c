/* Times the entry points of cases.fut, through Futhark's C API. Its argument is the number of threads.
 *
 * Each line of input is "CASE N M CALLS PAUSE". With 0 calls it answers with a checksum of the results. Otherwise
 * it answers with the mean wall and CPU nanoseconds of that many calls, each after a pause of PAUSE microseconds. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "cases.h"

static struct futhark_context *context;
static int64_t n, m;
static bool checking;
static uint64_t checksum;

static void check(int status) {
  if (status == 0) return;
  fprintf(stderr, "%s\n", futhark_context_get_error(context));
  exit(1);
}

/* The same numbers below `limit` each time, in elements of `size` bytes. It assumes a little-endian machine. */
static void *numbers(int64_t count, size_t size, uint64_t limit) {
  unsigned char *data = malloc((size_t)count * size);
  uint64_t state = limit;
  for (int64_t index = 0; index < count; index++) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    uint64_t number = (state >> 32) % limit;
    memcpy(data + (size_t)index * size, &number, size);
  }
  return data;
}

static void digest(const void *data, size_t bytes) {
  for (size_t byte = 0; checking && byte < bytes; byte++) checksum = checksum * 31 + ((const unsigned char *)data)[byte];
}

/* Each case has its own inputs, which it makes again when the sizes change. */
#define INPUT(name, type, element, limit, count, ...)                                                      \
  static struct futhark_##type *name;                                                                      \
  static int64_t name##_n, name##_m;                                                                       \
  if (name##_n != n || name##_m != m) {                                                                    \
    element *data = numbers(count, sizeof(element), limit);                                                \
    if (name != NULL) check(futhark_free_##type(context, name));                                           \
    name = futhark_new_##type(context, data, __VA_ARGS__);                                                 \
    name##_n = n, name##_m = m;                                                                            \
    free(data);                                                                                            \
  }
#define I32S(name, limit, count) INPUT(name, i32_1d, int32_t, limit, count, count)

#define RESULT(name, type, element, count)                                                                 \
  if (checking) {                                                                                          \
    size_t bytes = sizeof(element) * (size_t)(count);                                                      \
    element *data = malloc(bytes + 1);                                                                     \
    check(futhark_values_##type(context, name, data));                                                     \
    digest(data, bytes);                                                                                   \
    free(data);                                                                                            \
  }                                                                                                        \
  check(futhark_free_##type(context, name))

/* Calls an entry point whose one result is a row of i32. */
#define TO_I32S(entry, ...)                                                                                \
  struct futhark_i32_1d *out;                                                                              \
  check(futhark_entry_run_##entry(context, &out, __VA_ARGS__));                                            \
  RESULT(out, i32_1d, int32_t, futhark_shape_i32_1d(context, out)[0])

static void gather(void) {
  I32S(xs, 1000, n) INPUT(is, i64_1d, int64_t, (uint64_t)n, n, n) TO_I32S(gather, xs, is);
}

static void filter(void) { I32S(xs, 1000000, n) TO_I32S(filter, xs); }

static void hist_atomic(void) { INPUT(keys, u16_1d, uint16_t, 65536, n, n) TO_I32S(hist_atomic, m, keys); }

static void hist_locks(void) {
  struct futhark_i32_1d *greatest;
  struct futhark_i64_1d *places;
  INPUT(keys, u8_1d, uint8_t, 256, n, n) INPUT(values, u8_1d, uint8_t, 255, n, n)
  check(futhark_entry_run_hist_locks(context, &greatest, &places, m, keys, values));
  RESULT(greatest, i32_1d, int32_t, m);
  RESULT(places, i64_1d, int64_t, m);
}

static void mandelbrot(void) {
  struct futhark_i32_2d *out;
  check(futhark_entry_run_mandelbrot(context, &out, n, (int32_t)m));
  RESULT(out, i32_2d, int32_t, n * n);
}

static void map(void) { I32S(xs, 1000, n) I32S(ys, 999, n) TO_I32S(map, 3, xs, ys); }

static void nested(void) { INPUT(rows, i32_2d, int32_t, 1000, n * m, n, m) I32S(v, 999, m) TO_I32S(nested, rows, v); }

static void reduce(void) {
  int64_t out[2];
  INPUT(xs, i64_1d, int64_t, 1000000, n, n)
  check(futhark_entry_run_reduce(context, &out[0], &out[1], xs));
  digest(out, sizeof out);
}

static void reduce_ordered(void) {
  uint64_t out;
  INPUT(digits, u8_1d, uint8_t, 11, n, n)
  check(futhark_entry_run_reduce_ordered(context, &out, digits));
  digest(&out, sizeof out);
}

static void scan(void) { I32S(xs, 1000, n) TO_I32S(scan, xs); }

static void scatter(void) { I32S(xs, 1000, n) TO_I32S(scatter, 7, xs); }

static void stencil(void) { I32S(cells, 1000, n) TO_I32S(stencil, (int32_t)m, cells); }

static void tiny_dynamic(void) { I32S(xs, 1000, n) TO_I32S(tiny_dynamic, (int32_t)m, xs); }

static void tiny_static(void) { I32S(xs, 1000, n) TO_I32S(tiny_static, (int32_t)m, xs); }

static void skewed(void) {
  uint64_t out;
  check(futhark_entry_run_skewed(context, &out, n, m));
  digest(&out, sizeof out);
}

static void one_long(void) {
  struct futhark_u64_1d *out;
  check(futhark_entry_run_one_long(context, &out, n, m));
  RESULT(out, u64_1d, uint64_t, n);
}

/* The programs of programs/ all take a number and a row of random ones, and give a row. */
#define PROGRAMS(X)                                                                                        \
  X(breadth_first) X(gradient) X(heat) X(kmeans) X(matrix_product) X(radix_sort) X(segmented)              \
  X(sparse_product) X(summed_area) X(three_levels) X(counts) X(maxima) X(pairs)
#define PROGRAM(name)                                                                                      \
  static void name(void) { I32S(xs, INT32_MAX, n) TO_I32S(name, m, xs); }
PROGRAMS(PROGRAM)

#define CASE(name) {#name, name},
static const struct {
  const char *name;
  void (*call)(void);
} CASES[] = {CASE(gather) CASE(filter) CASE(hist_atomic) CASE(hist_locks) CASE(mandelbrot) CASE(map) CASE(nested)
             CASE(reduce) CASE(reduce_ordered) CASE(scan) CASE(scatter) CASE(stencil) CASE(tiny_dynamic)
             CASE(tiny_static) CASE(skewed) CASE(one_long) PROGRAMS(CASE)};

static double read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void time_calls(void (*call)(void), long calls, long pause) {
  /* While the process that asked, or the last build's workers, still hold the other CPU, the kernel wakes a worker on
   * its caller's, and leaves it there for milliseconds. */
  nanosleep(&(struct timespec){0, 2000000}, NULL);
  double cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID), wall = 0;
  for (long batch = 0; batch < (pause > 0 ? calls : 1); batch++) {
    if (pause > 0) nanosleep(&(struct timespec){0, pause * 1000}, NULL);
    /* The first reading after a sleep is slow. */
    read_clock(CLOCK_MONOTONIC);
    wall -= read_clock(CLOCK_MONOTONIC);
    for (long done = 0; done < (pause > 0 ? 1 : calls); done++) call();
    wall += read_clock(CLOCK_MONOTONIC);
  }
  printf("%f %f\n", wall / calls, (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu) / calls);
}

int main(int count, char **arguments) {
  struct futhark_context_config *config = futhark_context_config_new();
  char name[32];
  long calls, pause;
  if (count != 2) return 2;
#ifdef __GLIBC__
  /* Whether freed scratch arrays go back to the kernel, to be faulted in again by the next call, otherwise depends
   * on which small block happens to lie above them. That moves `filter` threefold under either scheduler. */
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
#endif
#ifndef FUTHARK_BACKEND_c
  futhark_context_config_set_num_threads(config, atoi(arguments[1]));
#endif
  context = futhark_context_new(config);
  while (scanf("%31s %" SCNd64 " %" SCNd64 " %ld %ld", name, &n, &m, &calls, &pause) == 5) {
    size_t index = 0;
    while (strcmp(CASES[index].name, name) != 0) {
      if (++index == sizeof CASES / sizeof *CASES) return 2;
    }
    checking = calls == 0;
    if (checking) {
      checksum = 0;
      CASES[index].call();
      printf("%" PRIu64 "\n", checksum);
    } else {
      time_calls(CASES[index].call, calls, pause);
    }
    fflush(stdout);
  }
  futhark_context_free(context);
  futhark_context_config_free(config);
  return 0;
}
