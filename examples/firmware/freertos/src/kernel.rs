//! The few calls of FreeRTOS that this program makes itself.

use core::ffi::{c_char, c_int};
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

// SAFETY: these are the signatures in `task.h`, under this program's configuration.
unsafe extern "C" {
    fn xTaskCreate(
        run: extern "C" fn(*const ()),
        name: *const c_char,
        stack_words: u32,
        argument: *const (),
        priority: u32,
        task: *mut (),
    ) -> i32;
    fn vTaskDelete(task: *const ());
    pub safe fn vTaskDelay(ticks: u32);
    pub safe fn vTaskStartScheduler();
}

/// How many tasks from `spawn` have not ended. Relaxed: there is one core.
static TASKS: AtomicUsize = AtomicUsize::new(0);

/// Starts a task that calls `main` and then ends.
pub fn spawn(priority: u32, stack_bytes: u32, main: fn()) {
    extern "C" fn run(main: *const ()) {
        // SAFETY: `spawn` gave a `fn()`. Once that has returned, the task is in no loop and owns nothing.
        unsafe {
            core::mem::transmute::<*const (), fn()>(main)();
            granule_platform_freertos::release_task();
            TASKS.fetch_sub(1, Relaxed);
            vTaskDelete(core::ptr::null());
        }
    }
    TASKS.fetch_add(1, Relaxed);
    // SAFETY: the name is a C string, and the kernel takes a null pointer for the task.
    let status = unsafe {
        xTaskCreate(run, c"task".as_ptr(), stack_bytes / 4, main as _, priority, core::ptr::null_mut())
    };
    assert_eq!(status, 1, "there is no memory for a task");
}

/// Sleeps until every other task from `spawn` has ended, and the idle task has had a tick in which to free their stacks.
pub fn wait_for_other_tasks() {
    while TASKS.load(Relaxed) > 1 {
        vTaskDelay(1);
    }
    vTaskDelay(2);
}

#[unsafe(no_mangle)]
extern "C" fn on_failed_assertion(line: c_int) {
    panic!("an assertion on line {line} of the kernel failed");
}

#[unsafe(no_mangle)]
extern "C" fn vApplicationStackOverflowHook(_task: *const (), _name: *const c_char) {
    panic!("a task's stack has overflowed");
}
