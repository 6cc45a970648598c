/* Uses each kind of function in opaque.fut's library, hosted or in an arena. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "opaque.h"

static struct futhark_context *ctx;

#define OK(call) assert((call) == FUTHARK_SUCCESS)

/* The context must have this error, once. */
static void expect_error(const char *part) {
  const char *error = futhark_context_get_error(ctx);
  assert(error && strstr(error, part) && !futhark_context_get_error(ctx));
#ifndef FUTHARK_SITES
  free((char *)error);
#endif
}

static void arrays(void) {
  int32_t data[] = {1, 2, 3, 4, 5, 6}, doubled[6], element;
  struct futhark_i32_2d *in = futhark_new_i32_2d(ctx, data, 2, 3), *out;
  OK(futhark_entry_doublezq(ctx, &out, in));
  OK(futhark_values_i32_2d(ctx, out, doubled));
  OK(futhark_index_i32_2d(ctx, &element, out, 1, 0));
  assert(doubled[5] == 12 && element == 8 && futhark_shape_i32_2d(ctx, out)[1] == 3 && data[5] == 6);
  assert(futhark_index_i32_2d(ctx, &element, out, 0, 3) == 1);
  expect_error("out of bounds");
  OK(futhark_free_i32_2d(ctx, in));
  OK(futhark_free_i32_2d(ctx, out));

  in = futhark_new_raw_i32_2d(ctx, (unsigned char *)data, 3, 2);
  assert(futhark_values_raw_i32_2d(ctx, in) == (unsigned char *)data);
  OK(futhark_free_i32_2d(ctx, in));
  assert(!futhark_new_i32_2d(ctx, data, -2, -3));
  expect_error("negative");
  assert(futhark_entry_doublezq(ctx, &out, NULL) == FUTHARK_PROGRAM_ERROR);
  expect_error("null");
}

static void records(void) {
  struct futhark_f32_1d *xs = futhark_new_f32_1d(ctx, (float[]){1.5f, 2.5f}, 2);
  struct futhark_u8_1d *ys = futhark_new_u8_1d(ctx, (uint8_t[]){7, 200}, 2), *none = futhark_new_u8_1d(ctx, NULL, 0);
  struct futhark_opaque_arr1d_point *points, *restored;
  assert(futhark_zip_opaque_arr1d_point(ctx, &points, xs, none) == 1);
  expect_error("differ in shape");
  OK(futhark_zip_opaque_arr1d_point(ctx, &points, xs, ys));
  OK(futhark_free_f32_1d(ctx, xs) | futhark_free_u8_1d(ctx, ys) | futhark_free_u8_1d(ctx, none));

  char bytes[40];
  size_t size;
  OK(futhark_store_opaque_arr1d_point(ctx, points, NULL, &size));
  assert(size == sizeof bytes);
  OK(futhark_store_opaque_arr1d_point(ctx, points, &(void *){bytes}, &size));
  assert((restored = futhark_restore_opaque_arr1d_point(ctx, bytes)) && !futhark_restore_opaque_bag(ctx, bytes));
  expect_error("expected i32");

  struct futhark_opaque_point *point;
  float sum;
  uint8_t y;
  OK(futhark_entry_sum_x(ctx, &sum, restored));
  OK(futhark_index_opaque_arr1d_point(ctx, &point, restored, 1));
  OK(futhark_project_opaque_point_y(ctx, &y, point));
  assert(sum == 4 && y == 200);
  OK(futhark_free_opaque_point(ctx, point));
  OK(futhark_free_opaque_arr1d_point(ctx, points) | futhark_free_opaque_arr1d_point(ctx, restored));
}

static void sums(void) {
  struct futhark_opaque_shape *shape;
  float area, width, height;
  OK(futhark_new_opaque_shape_rectangle(ctx, &shape, 2, 5));
  OK(futhark_entry_area(ctx, &area, shape));
  OK(futhark_destruct_opaque_shape_rectangle(ctx, &width, &height, shape));
  assert(area == 10 && width == 2 && height == 5 && futhark_variant_opaque_shape(ctx, shape) == 3);
  assert(futhark_destruct_opaque_shape_circle(ctx, &width, shape) == FUTHARK_PROGRAM_ERROR);
  expect_error("another variant");

  /* The polygon's three sides are absent, and must come back so. */
  char bytes[64];
  size_t size;
  OK(futhark_store_opaque_shape(ctx, shape, NULL, &size));
  assert(size <= sizeof bytes);
  OK(futhark_store_opaque_shape(ctx, shape, &(void *){bytes}, &size));
  OK(futhark_free_opaque_shape(ctx, shape));
  assert((shape = futhark_restore_opaque_shape(ctx, bytes)));
  area = 0;
  OK(futhark_entry_area(ctx, &area, shape));
  assert(area == 10);
  OK(futhark_free_opaque_shape(ctx, shape));

  struct futhark_i32_1d *kinds = futhark_new_i32_1d(ctx, (int32_t[]){0, 2}, 2), *sides;
  struct futhark_opaque_arr1d_shape *shapes;
  int32_t side;
  OK(futhark_entry_shapes(ctx, &shapes, kinds));
  OK(futhark_index_opaque_arr1d_shape(ctx, &shape, shapes, 1));
  OK(futhark_destruct_opaque_shape_polygon(ctx, &sides, shape));
  OK(futhark_free_opaque_shape(ctx, shape) | futhark_free_opaque_arr1d_shape(ctx, shapes));
  OK(futhark_index_i32_1d(ctx, &side, sides, 2));
  assert(side == 6);
  OK(futhark_free_i32_1d(ctx, kinds) | futhark_free_i32_1d(ctx, sides));

  struct futhark_opaque_wrapped *wrapped;
  int16_t inside;
  OK(futhark_new_opaque_wrapped_only(ctx, &wrapped, -9));
  OK(futhark_entry_unwrap(ctx, &inside, wrapped));
  assert(inside == -9 && futhark_variant_opaque_wrapped(ctx, wrapped) == 0);
  OK(futhark_free_opaque_wrapped(ctx, wrapped));
}

static void use_everything(void) {
  struct futhark_i64_1d *huge;
  assert(futhark_entry_huge(ctx, &huge, INT64_C(1) << 61) == FUTHARK_OUT_OF_MEMORY);
  expect_error("Out of memory");
  arrays();
  records();
  sums();
}

#ifdef FUTHARK_SITES

/* Memory runs out at each allocation in turn, and none of it may stay taken. */
int main(void) {
  int failures = 0;
  for (size_t bytes = 0; bytes < 4096; bytes += 8) {
    char *arena = malloc(bytes + 1);
    if ((ctx = futhark_context_place(arena + 1, bytes, NULL))) {
      struct futhark_i32_1d *kinds = futhark_new_i32_1d(ctx, (int32_t[]){0, 1, 2, 3}, 4);
      struct futhark_opaque_arr1d_shape *shapes = NULL;
      if (!kinds || futhark_entry_shapes(ctx, &shapes, kinds) != FUTHARK_SUCCESS) {
        expect_error("Out of memory");
        failures++;
      }
      OK(futhark_free_i32_1d(ctx, kinds) | futhark_free_opaque_arr1d_shape(ctx, shapes));
      if (bytes > 3000) use_everything();
      assert(futhark_context_used_bytes(ctx) == 0);
    }
    free(arena);
  }
  assert(failures > 20 && failures < 200);
}

#else

int main(int count, char **arguments) {
  assert(count == 2);
  struct futhark_context_config *config = futhark_context_config_new();
  futhark_context_config_set_num_threads(config, atoi(arguments[1]));
  futhark_context_config_set_profiling(config, 1);
  ctx = futhark_context_new(config);
  assert(ctx && !futhark_context_get_error(ctx));
  for (int paused = 0; paused < 2; paused++) {
    use_everything();
    char *report = futhark_context_report(ctx);
    assert(paused == !strstr(report, "\"name\":\"sum_x/segred"));
    free(report);
    futhark_context_pause_profiling(ctx);
  }
  OK(futhark_context_sync(ctx) | futhark_context_clear_caches(ctx));
  futhark_context_free(ctx);
  futhark_context_config_free(config);
}

#endif
