/* The kernel's API is mostly macros, whose types depend on FreeRTOSConfig.h. These functions have the same signatures under any
 * configuration, so that Rust can call them too. */
#include "granule_freertos.h"

#include <string.h>

#include "FreeRTOS.h"
#include "task.h"

#ifndef GRANULE_FREERTOS_TASKS
#define GRANULE_FREERTOS_TASKS 8
#endif

#ifndef GRANULE_FREERTOS_NOTIFICATION
#if configTASK_NOTIFICATION_ARRAY_ENTRIES < 2
#error "Set configTASK_NOTIFICATION_ARRAY_ENTRIES to 2 or more: stream buffers and most programs use notification 0."
#endif
#define GRANULE_FREERTOS_NOTIFICATION (configTASK_NOTIFICATION_ARRAY_ENTRIES - 1)
#endif

#if !defined(GRANULE_FREERTOS_IN_INTERRUPT) && defined(portCHECK_IF_IN_ISR)
#define GRANULE_FREERTOS_IN_INTERRUPT() portCHECK_IF_IN_ISR()
#elif !defined(GRANULE_FREERTOS_IN_INTERRUPT)
#define GRANULE_FREERTOS_IN_INTERRUPT() xPortIsInsideInterrupt()
#endif

#ifdef ESP_PLATFORM
#error "ESP-IDF's kernel is not supported: suspending its scheduler does not exclude the other core."
#endif

/* The least that a worker needs for one level of loops, besides the kernel's own minimum. */
#define LEAST_STACK_BYTES 2048

#if !INCLUDE_vTaskDelay || !INCLUDE_vTaskDelete || !INCLUDE_xTaskGetCurrentTaskHandle || !INCLUDE_xTaskGetSchedulerState
#error "Set INCLUDE_vTaskDelay, INCLUDE_vTaskDelete, INCLUDE_xTaskGetCurrentTaskHandle and INCLUDE_xTaskGetSchedulerState to 1."
#endif

/* By number. A handle changes only while the scheduler is suspended, which also excludes the other cores' tasks. `parked_on`
 * changes in a critical section, which excludes interrupts too. */
static struct {
  TaskHandle_t volatile handle;
  const uint32_t *parked_on;
} tasks[GRANULE_FREERTOS_TASKS];

/* The least number from `first` on that `task` has, or -1. A null task finds a free number. */
static int find(TaskHandle_t task, int first) {
  for (int number = first; number < GRANULE_FREERTOS_TASKS; number++) {
    if (tasks[number].handle == task) return number;
  }
  return -1;
}

int granule_freertos_number(void *data) {
  (void)data;
  /* A task may not sleep while the scheduler is suspended, so its loops then run inline too. */
  if (GRANULE_FREERTOS_IN_INTERRUPT() || xTaskGetSchedulerState() != taskSCHEDULER_RUNNING) return -1;
  TaskHandle_t self = xTaskGetCurrentTaskHandle();
  int number = find(self, 0);
  if (number < 0) {
    vTaskSuspendAll();
    number = find(NULL, 0);
    if (number >= 0) tasks[number].handle = self;
    (void)xTaskResumeAll();
  }
  return number;
}

int granule_freertos_core(void *data) {
  /* `main` sets the context up. No worker has number 0, and no task has any yet. */
  int is_main = !GRANULE_FREERTOS_IN_INTERRUPT() && xTaskGetSchedulerState() == taskSCHEDULER_NOT_STARTED;
  return is_main ? 0 : granule_freertos_number(data);
}

void granule_freertos_release_number(void) {
  vTaskSuspendAll();
  int number = find(xTaskGetCurrentTaskHandle(), 0);
  if (number >= 0) tasks[number].handle = NULL;
  (void)xTaskResumeAll();
}

static void set_parked_on(int number, const uint32_t *word) {
  taskENTER_CRITICAL();
  tasks[number].parked_on = word;
  taskEXIT_CRITICAL();
}

/* A task is listed before it looks at the word, and a waker changes the word before it looks at the list. So either the task
 * does not sleep, or it is notified; and the kernel keeps a notification that comes early. */
void granule_freertos_park(void *data, const uint32_t *word) {
  int number = granule_freertos_number(data);
  if (number < 0) return;
  set_parked_on(number, word);
  if (*(const volatile uint32_t *)word == 0) {
    (void)ulTaskNotifyTakeIndexed(GRANULE_FREERTOS_NOTIFICATION, pdTRUE, portMAX_DELAY);
  }
  set_parked_on(number, NULL);
}

/* A listed task cannot leave the list, and so cannot end, before it is notified. The kernel's stream buffers also notify with the
 * scheduler suspended. */
static void unpark_from_task(const uint32_t *word) {
  vTaskSuspendAll();
  for (int number = 0; number < GRANULE_FREERTOS_TASKS; number++) {
    if (tasks[number].parked_on == word) (void)xTaskNotifyGiveIndexed(tasks[number].handle, GRANULE_FREERTOS_NOTIFICATION);
  }
  (void)xTaskResumeAll();
}

/* An interrupt's loops wake nobody, but it may shut the pool down. The workers then run by the next tick. */
static void unpark_from_interrupt(const uint32_t *word) {
  UBaseType_t mask = taskENTER_CRITICAL_FROM_ISR();
  for (int number = 0; number < GRANULE_FREERTOS_TASKS; number++) {
    if (tasks[number].parked_on == word) vTaskNotifyGiveIndexedFromISR(tasks[number].handle, GRANULE_FREERTOS_NOTIFICATION, NULL);
  }
  taskEXIT_CRITICAL_FROM_ISR(mask);
}

void granule_freertos_unpark(void *data, const uint32_t *word) {
  (void)data;
  (GRANULE_FREERTOS_IN_INTERRUPT() ? unpark_from_interrupt : unpark_from_task)(word);
}

/* Unlike taskYIELD(), a delay lets tasks of lower priority run, and the caller may be waiting for one. */
void granule_freertos_yield(void *data) {
  if (granule_freertos_number(data) >= 0) vTaskDelay(1);
}

size_t granule_freertos_cores(void) {
#ifdef configNUMBER_OF_CORES
  return configNUMBER_OF_CORES;
#else
  return 1;
#endif
}

struct start {
  void (*run)(void *argument);
  char argument[];
};

static void run_task(void *parameter) {
  struct start *start = parameter;
  /* Some ports keep a task's floating-point registers only if it asks. */
  portTASK_USES_FLOATING_POINT();
  /* On another core, this task may begin before its creator has given it a number. */
  vTaskSuspendAll();
  (void)xTaskResumeAll();
  start->run(start->argument);
  vPortFree(start);
  granule_freertos_release_number();
  vTaskDelete(NULL);
}

int granule_freertos_spawn(void (*run)(void *argument), const void *argument, size_t bytes, size_t numbers,
                           size_t stack_bytes, uint32_t priority) {
  configSTACK_DEPTH_TYPE depth = (configSTACK_DEPTH_TYPE)(stack_bytes / sizeof(StackType_t));
  if (depth != stack_bytes / sizeof(StackType_t) || depth < configMINIMAL_STACK_SIZE + LEAST_STACK_BYTES / sizeof(StackType_t)) {
    return GRANULE_FREERTOS_BAD_STACK_SIZE;
  }
  if (priority >= configMAX_PRIORITIES) return GRANULE_FREERTOS_BAD_PRIORITY;
  if (numbers > GRANULE_FREERTOS_TASKS) return GRANULE_FREERTOS_TOO_MANY_TASKS;
  if (GRANULE_FREERTOS_IN_INTERRUPT()) return GRANULE_FREERTOS_CALLED_FROM_INTERRUPT;
  struct start *start = pvPortMalloc(sizeof *start + bytes);
  if (start == NULL) return GRANULE_FREERTOS_FULL;
  start->run = run;
  memcpy(start->argument, argument, bytes);

  /* Making a task does not block, so it is allowed with the scheduler suspended. */
  TaskHandle_t task;
  vTaskSuspendAll();
  int number = find(NULL, 1);
  int has_started =
      number > 0 && (size_t)number < numbers && xTaskCreate(run_task, "granule", depth, start, priority, &task) == pdPASS;
  if (has_started) tasks[number].handle = task;
  (void)xTaskResumeAll();
  if (!has_started) vPortFree(start);
  return has_started ? GRANULE_FREERTOS_STARTED : GRANULE_FREERTOS_FULL;
}
