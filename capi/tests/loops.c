/* granule_for and granule_reduce. */
#include "check.h"

static const size_t LENGTHS[] = {0, 1, 2, 7, 64, 1000, 20011};

struct marks {
  unsigned char *seen;
  size_t failing, running;
};

static int mark(void *data, size_t start, size_t end) {
  struct marks *marks = data;
  CHECK(start < end);
  ADD(&marks->running, 1);
  for (size_t item = start; item < end; item++) marks->seen[item]++, burn(20);
  ADD(&marks->running, -1);
  return start <= marks->failing && marks->failing < end ? 7 : 0;
}

static void each_item_runs_once_and_a_code_stops_only_its_call(granule_context *context) {
  granule_site *site = site_of(context, "mark");
  for (size_t index = 0; index < COUNT(LENGTHS); index++) {
    for (int round = 0; round < 12; round++) {
      size_t length = LENGTHS[index];
      bool fails = round % 3 == 1 && length > 0;
      struct marks marks = {calloc(length + 1, 1), fails ? length * round / 12 : SIZE_MAX, 0};
      CHECK(granule_for(site, length, mark, &marks) == (fails ? 7 : 0));
      CHECK(marks.running == 0);
      for (size_t item = 0; item < length; item++) CHECK(fails ? marks.seen[item] <= 1 : marks.seen[item] == 1);
      free(marks.seen);
    }
  }
}

static int fail_slowly(void *items, size_t start, size_t end) {
  ADD((size_t *)items, end - start);
  burn(100 * (end - start));
  return 3;
}

static void a_code_cancels_the_rest(granule_context *context) {
  size_t items = 0;
  CHECK(granule_for(site_of(context, "fail"), 1000000, fail_slowly, &items) == 3);
  CHECK(items < 500000);
  CHECK(strstr(granule_last_error(), "returned a code") != NULL);
}

static int add_lengths(void *total, size_t start, size_t end) {
  ADD((uint64_t *)total, end - start);
  return 0;
}

static void any_length_is_covered(granule_context *context) {
  for (int round = 0; round < 3; round++) {
    uint64_t total = 0;
    OK(granule_for(site_of(context, "huge"), SIZE_MAX, add_lengths, &total));
    CHECK(total == SIZE_MAX);
  }
}

/* A span of items, followed by padding up to the accumulator's size. Only neighbours in order can merge. */
struct span {
  size_t start, end;
};

struct spans {
  size_t size, failing_fold;
  bool fails_to_merge;
};

static void check_accumulator(const struct spans *spans, const void *accumulator) {
  size_t alignment = spans->size & -spans->size;
  CHECK((uintptr_t)accumulator % (alignment < 64 ? alignment : 64) == 0);
  CHECK(spans->size == sizeof(struct span) || ((const unsigned char *)accumulator)[spans->size - 1] == 0xa5);
}

static void extend(struct span *span, size_t start, size_t end) {
  if (span->end == 0) span->start = span->end = start;
  CHECK(span->end == start);
  span->end = end;
}

static int fold_span(void *data, void *accumulator, size_t start, size_t end) {
  const struct spans *spans = data;
  check_accumulator(spans, accumulator);
  extend(accumulator, start, end);
  burn(20 * (end - start));
  return start <= spans->failing_fold && spans->failing_fold < end ? 5 : 0;
}

static int merge_spans(void *data, void *left, const void *right) {
  const struct spans *spans = data;
  const struct span *later = right;
  check_accumulator(spans, left);
  check_accumulator(spans, right);
  extend(left, later->start, later->end);
  return spans->fails_to_merge ? 6 : 0;
}

static void reductions_keep_order_at_any_size(granule_context *context) {
  static const size_t SIZES[] = {sizeof(struct span), 24, 32, 40, 512, 5000, 100000};
  granule_site *site = site_of(context, "spans");
  for (size_t size = 0; size < COUNT(SIZES); size++) {
    /* Windows has no aligned_alloc. */
    char *block = malloc(SIZES[size] + 63);
    struct span *span = (struct span *)(block + -(uintptr_t)block % 64);
    for (size_t index = 0; index < COUNT(LENGTHS); index++) {
      for (int round = 0; round < 6; round++) {
        size_t length = LENGTHS[index];
        struct spans spans = {SIZES[size], round == 2 && length > 0 ? length / 2 : SIZE_MAX, round == 3};
        memset(span, 0xa5, spans.size);
        span->start = span->end = 0;
        int code = granule_reduce(site, length, span, spans.size, fold_span, merge_spans, &spans);
        if (spans.failing_fold != SIZE_MAX) {
          CHECK(code == 5);
        } else if (code != 6 || !spans.fails_to_merge) {
          CHECK(code == 0 && span->start == 0 && span->end == length);
        }
      }
    }
    free(block);
  }
}

struct rows {
  granule_site *inner;
  uint64_t total;
};

static int run_rows(void *data, size_t start, size_t end) {
  struct rows *rows = data;
  for (size_t row = start; row < end; row++) {
    size_t items = 0;
    CHECK(granule_for(rows->inner, 50, fail_slowly, &items) == 3);
    OK(granule_for(rows->inner, 1000, add_lengths, &rows->total));
  }
  return 0;
}

static void an_inner_failure_is_the_outer_bodys_to_handle(granule_context *context) {
  struct rows rows = {site_of(context, "columns"), 0};
  OK(granule_for(site_of(context, "rows"), 40, run_rows, &rows));
  CHECK(rows.total == 40000);
}

static void bad_arguments_are_refused(granule_context *context) {
  granule_site *site = site_of(context, "mark"), *other = site;
  struct span span = {0, 0};
  CHECK(site == site_of(context, "mark") && site != site_of(context, "spans"));
  REFUSED(granule_context_threads(NULL), "context is null");
  REFUSED(granule_site_get(NULL, "a", &other), "context is null");
  CHECK(other == NULL);
  REFUSED(granule_site_get(context, NULL, &other), "name is null");
  REFUSED(granule_site_get(context, "", &other), "empty");
  REFUSED(granule_site_get(context, "\xff", &other), "UTF-8");
  REFUSED(granule_site_get(context, "a", NULL), "result is null");
  REFUSED(granule_for(NULL, 1, mark, NULL), "site is null");
  REFUSED(granule_for(site, 1, NULL, NULL), "body is null");
  REFUSED(granule_reduce(NULL, 1, &span, 16, fold_span, merge_spans, NULL), "site is null");
  REFUSED(granule_reduce(site, 1, NULL, 16, fold_span, merge_spans, NULL), "value is null");
  REFUSED(granule_reduce(site, 1, &span, 0, fold_span, merge_spans, NULL), "size");
  REFUSED(granule_reduce(site, 1, &span, SIZE_MAX, fold_span, merge_spans, NULL), "size");
  REFUSED(granule_reduce(site, 1, &span, 16, NULL, merge_spans, NULL), "fold is null");
  REFUSED(granule_reduce(site, 1, &span, 16, fold_span, NULL, NULL), "merge is null");
}

void test_loops(granule_context *context) {
  each_item_runs_once_and_a_code_stops_only_its_call(context);
  a_code_cancels_the_rest(context);
  any_length_is_covered(context);
  reductions_keep_order_at_any_size(context);
  an_inner_failure_is_the_outer_bodys_to_handle(context);
  bad_arguments_are_refused(context);
}
