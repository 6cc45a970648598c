/* For the Cortex-M3 of Arm's MPS2 board with the AN385 image. The programs in Rust and in C share it. */

/* What Granule needs. */
#define configTASK_NOTIFICATION_ARRAY_ENTRIES 2
#define INCLUDE_vTaskDelay 1
#define INCLUDE_vTaskDelete 1
#define INCLUDE_xTaskGetCurrentTaskHandle 1
#define INCLUDE_xTaskGetSchedulerState 1

#define configCPU_CLOCK_HZ 25000000
#define configTICK_RATE_HZ 1000
#define configTICK_TYPE_WIDTH_IN_BITS TICK_TYPE_WIDTH_32_BITS
#define configUSE_PREEMPTION 1
#define configUSE_IDLE_HOOK 0
#define configUSE_TICK_HOOK 1
#define configMAX_PRIORITIES 5
#define configMAX_SYSCALL_INTERRUPT_PRIORITY (5 << 5)
#define configCHECK_FOR_STACK_OVERFLOW 2
#define configMINIMAL_STACK_SIZE 128
#define configTOTAL_HEAP_SIZE (256 * 1024)

/* Each program supplies this. */
void on_failed_assertion(int line);
#define configASSERT(condition) ((condition) ? (void)0 : on_failed_assertion(__LINE__))

/* The handlers' names in cortex-m-rt. */
#define vPortSVCHandler SVCall
#define xPortPendSVHandler PendSV
#define xPortSysTickHandler SysTick
