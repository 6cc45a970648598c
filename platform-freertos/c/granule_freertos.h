/* Granule's port to FreeRTOS 10.4 or later. Compile granule_freertos.c with the kernel, for C and for Rust alike.
 * The manual is docs/freertos.md. Licensed under MIT or Apache-2.0.
 *
 * Each task that runs loops has a *number*, which it gets at its first call. These may be set in FreeRTOSConfig.h:
 * - GRANULE_FREERTOS_TASKS: how many numbers there are, by default 8. A task that gets none runs its loops inline.
 * - GRANULE_FREERTOS_NOTIFICATION: the index of the task notification on which tasks sleep, by default the last.
 * - GRANULE_FREERTOS_IN_INTERRUPT(): whether this is an interrupt, by default portCHECK_IF_IN_ISR() if the kernel's port has
 *   that, and otherwise xPortIsInsideInterrupt().
 */
#ifndef GRANULE_FREERTOS_H
#define GRANULE_FREERTOS_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The calling task's number. It is negative in an interrupt, and while the scheduler is not running. */
int granule_freertos_number(void *data);

/* The callbacks of a `granule_platform`. They ignore their data. */
int granule_freertos_core(void *data);
void granule_freertos_park(void *data, const uint32_t *word);
void granule_freertos_unpark(void *data, const uint32_t *word);
void granule_freertos_yield(void *data);

/* Frees the calling task's number. A task that has run loops calls this before it is deleted, and outside any loop. */
void granule_freertos_release_number(void);

/* How many cores the kernel runs on. */
size_t granule_freertos_cores(void);

enum {
  GRANULE_FREERTOS_STARTED,
  /* No number is free, or the kernel has too little memory. */
  GRANULE_FREERTOS_FULL,
  /* The stack is less than 2 KB over configMINIMAL_STACK_SIZE, or too large for configSTACK_DEPTH_TYPE. */
  GRANULE_FREERTOS_BAD_STACK_SIZE,
  /* The priority is not below configMAX_PRIORITIES. */
  GRANULE_FREERTOS_BAD_PRIORITY,
  /* `numbers` is over GRANULE_FREERTOS_TASKS. */
  GRANULE_FREERTOS_TOO_MANY_TASKS,
  GRANULE_FREERTOS_CALLED_FROM_INTERRUPT
};

/* Starts a task with a number from 1 to below `numbers`, which calls `run` on a copy of the `bytes` at `argument` and then
 * ends. The copy need not be aligned for its type. Returns one of the constants above. */
int granule_freertos_spawn(void (*run)(void *argument), const void *argument, size_t bytes, size_t numbers,
                           size_t stack_bytes, uint32_t priority);

/* The rest is for C programs. A Rust program need not have granule.h. */
#if __has_include("granule.h")
#include <string.h>

#include "granule.h"

/* The table for `granule_context_place`, whose `cores` are the workers and the tasks that start loops. Add a clock to it. */
static inline granule_platform granule_freertos_platform(void) {
  granule_platform platform;
  memset(&platform, 0, sizeof platform);
  platform.current_core = granule_freertos_core;
  platform.park = granule_freertos_park;
  platform.unpark = granule_freertos_unpark;
  platform.yield = granule_freertos_yield;
  return platform;
}

static inline void granule_freertos_work(void *argument) {
  granule_context *context;
  memcpy(&context, argument, sizeof context);
  granule_context_work(context);
}

/* Starts one worker of `context`, which ends at `granule_context_shut_down`. Returns GRANULE_OUT_OF_MEMORY for
 * GRANULE_FREERTOS_FULL, and GRANULE_INVALID_ARGUMENT for the other failures above. */
static inline int granule_freertos_start_worker(granule_context *context, size_t stack_bytes, uint32_t priority) {
  int cores = granule_context_threads(context);
  if (cores < 0) return cores;
  int outcome = granule_freertos_spawn(granule_freertos_work, &context, sizeof context, (size_t)cores, stack_bytes, priority);
  if (outcome == GRANULE_FREERTOS_FULL) return GRANULE_OUT_OF_MEMORY;
  return outcome == GRANULE_FREERTOS_STARTED ? GRANULE_OK : GRANULE_INVALID_ARGUMENT;
}
#endif

#ifdef __cplusplus
}
#endif

#endif
