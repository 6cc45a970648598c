/* A reduction and a transposing pack on the freestanding C library, on a pool of two cores. It is only weighed. */
#include "granule.h"

enum { ROWS = 32, COLUMNS = 24 };

static uint32_t image[ROWS * COLUMNS], packed[ROWS * COLUMNS];
static char storage[4096];
static granule_context *volatile shared;

static int current_core(void *data) {
  (void)data;
  return *(volatile int *)0xd0000000;
}

static uint64_t now(void *data) {
  (void)data;
  return *(volatile uint32_t *)0xe0001004;
}

static int add_items(void *items, void *sum, size_t start, size_t end) {
  for (size_t index = start; index < end; index++) *(uint32_t *)sum += ((uint32_t *)items)[index];
  return 0;
}

static int add_sums(void *items, void *left, const void *right) {
  (void)items;
  *(uint32_t *)left += *(const uint32_t *)right;
  return 0;
}

int main(void) {
  static const granule_platform chip = {
      .current_core = current_core, .now = now, .ticks_per_second = 168000000, .clock_bits = 32};
  static const int64_t shape[] = {ROWS, COLUMNS}, strides[] = {COLUMNS, 1};
  const granule_tensor tensor = {image, sizeof *image, 2, shape, strides};
  granule_context *context;
  granule_site *site;
  uint32_t sum = 0;
  if (current_core(NULL) != 0) return granule_context_work(shared);
  int status = granule_context_place(storage, sizeof storage, &chip, 2, 1, &context);
  shared = context;
  if (status == GRANULE_OK) status = granule_site_get(context, "sum", &site);
  if (status == GRANULE_OK) status = granule_reduce(site, ROWS * COLUMNS, &sum, sizeof sum, add_items, add_sums, image);
  if (status == GRANULE_OK) status = granule_tensor_pack(context, packed, sizeof packed, &tensor, GRANULE_ORDER_FORTRAN);
  return status == GRANULE_OK ? (int)sum : status;
}
