/* Granule's C library on FreeRTOS. One task that runs loops has a lower priority than both workers, and another a higher one.
 * The tick's interrupt runs loops too, and in the end shuts the context down. */
#include <stdio.h>
#include <stdlib.h>

#include "FreeRTOS.h"
#include "granule_freertos.h"
#include "task.h"

#define CHECK(condition) ((condition) ? (void)0 : on_failed_assertion(__LINE__))

enum { LOW = 1, LOW_WORKER, HIGH_WORKER, HIGH, STACK_BYTES = 16 * 1024, ITEMS = 20000 };

static granule_context *context;
static granule_site *site;
static volatile unsigned ticks, has_high_task_ended, is_done;

void on_failed_assertion(int line) {
  fprintf(stderr, "an assertion on line %d failed\n", line);
  exit(1);
}

void vApplicationStackOverflowHook(TaskHandle_t task, char *name) {
  (void)task;
  fprintf(stderr, "the stack of %s has overflowed\n", name);
  exit(1);
}

static uint64_t now(void *data) {
  (void)data;
  return *(volatile uint32_t *)0x40028018;
}

struct call {
  TaskHandle_t caller;
  volatile int was_shared;
};

/* In a task it sleeps now and then, as if for a sensor, so that tasks of every priority get the one core in the middle of loops. */
static int add_items(void *data, void *sum, size_t start, size_t end) {
  struct call *call = data;
  for (size_t item = start; item < end; item++) {
    *(uint32_t *)sum += item;
    if (call != NULL && item % 1000 == 0) vTaskDelay(1);
  }
  if (call != NULL && xTaskGetCurrentTaskHandle() != call->caller) call->was_shared = 1;
  return 0;
}

static int add_sums(void *data, void *left, const void *right) {
  (void)data;
  *(uint32_t *)left += *(const uint32_t *)right;
  return 0;
}

static void check_sum(size_t items, struct call *call) {
  uint32_t sum = 0;
  CHECK(granule_reduce(site, items, &sum, sizeof sum, add_items, add_sums, call) == GRANULE_OK);
  CHECK(sum == items * (items - 1) / 2);
}

static void sum_until_ten_were_shared(void) {
  for (int shared = 0; shared < 10;) {
    struct call call = {xTaskGetCurrentTaskHandle(), 0};
    check_sum(ITEMS, &call);
    shared += call.was_shared;
  }
}

void vApplicationTickHook(void) {
  if (ticks++ % 8 == 0) check_sum(100, NULL);
  if (is_done) CHECK(granule_context_shut_down(context) == GRANULE_OK);
}

static void high_task(void *unused) {
  (void)unused;
  sum_until_ten_were_shared();
  has_high_task_ended = 1;
  granule_freertos_release_number();
  vTaskDelete(NULL);
}

static void low_task(void *unused) {
  (void)unused;
  CHECK(xTaskCreate(high_task, "high", STACK_BYTES / 4, NULL, HIGH, NULL) == pdPASS);
  sum_until_ten_were_shared();
  while (!has_high_task_ended) vTaskDelay(1);
  vTaskDelay(20);
  is_done = 1;
  /* This task and the idle one remain. */
  while (uxTaskGetNumberOfTasks() > 2) vTaskDelay(1);
  fputs("every sum was right at each priority, and the workers had a share and ended\n", stderr);
  exit(0);
}

int main(void) {
  /* Two workers, and two tasks that start loops. */
  enum { CORES = 4, SITES = 4 };
  granule_platform platform = granule_freertos_platform();
  platform.now = now;
  platform.ticks_per_second = 25000000;
  platform.clock_bits = 32;
  platform.hand_off_nanos = 20000;
  size_t bytes = granule_storage_bytes(CORES, SITES);
  CHECK(granule_context_place(pvPortMalloc(bytes), bytes, &platform, CORES, SITES, &context) == GRANULE_OK);
  CHECK(granule_site_get(context, "sum", &site) == GRANULE_OK);
  CHECK(granule_freertos_start_worker(context, 256, LOW_WORKER) == GRANULE_INVALID_ARGUMENT);
  CHECK(granule_freertos_start_worker(context, STACK_BYTES, LOW_WORKER) == GRANULE_OK);
  CHECK(granule_freertos_start_worker(context, STACK_BYTES, HIGH_WORKER) == GRANULE_OK);
  check_sum(ITEMS, NULL);
  CHECK(xTaskCreate(low_task, "low", STACK_BYTES / 4, NULL, LOW, NULL) == pdPASS);
  vTaskStartScheduler();
  return 1;
}

/* The board's vector table: the top of the stack, the C library's entry, and the kernel's handlers. */
void _start(void), SVCall(void), PendSV(void), SysTick(void);
__attribute__((section(".vectors"))) void (*const vectors[16])(void) = {
    [0] = (void (*)(void))0x20400000, [1] = _start, [3] = abort, [11] = SVCall, [14] = PendSV, [15] = SysTick};
