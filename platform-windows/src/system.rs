//! The system calls, as Microsoft's Win32 reference describes them.

use std::mem::offset_of;
use std::time::Duration;
use std::{ptr, slice};

use granule_scheduler::platform::{Signal, Usage};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::JobObjects::{
    JOB_OBJECT_CPU_RATE_CONTROL_ENABLE, JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP,
    JOB_OBJECT_CPU_RATE_CONTROL_MIN_MAX_RATE, JOBOBJECTINFOCLASS, JobObjectCpuRateControlInformation,
    JobObjectGroupInformationEx, QueryInformationJobObject,
};
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    GetModuleHandleW, GetProcAddress,
};
use windows_sys::Win32::System::SystemInformation::{
    GROUP_AFFINITY, GetLogicalProcessorInformationEx, PROCESSOR_GROUP_INFO, RelationGroup,
    SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX as Relationship,
};
use windows_sys::Win32::System::Threading::{
    FlushProcessWriteBuffers, GetActiveProcessorGroupCount, GetCurrentProcess, GetCurrentThread,
    GetProcessAffinityMask, GetThreadGroupAffinity, GetThreadTimes, INFINITE, SetThreadGroupAffinity,
    WaitOnAddress, WakeByAddressSingle,
};
use windows_sys::{s, w};

use crate::cpus::{Cpus, Group};

/// Parks if the signal's word is still 0. A failure counts as an early return. A timeout ends at a tick of the system's
/// timer, usually every 15.6 ms.
pub(crate) fn wait_on_address(signal: &Signal, timeout: Option<Duration>) {
    let millis = |time: Duration| time.as_micros().div_ceil(1_000).min(u128::from(INFINITE - 1)) as u32;
    let (lowered, timeout) = (0_u32, timeout.map_or(INFINITE, millis));
    // SAFETY: both words are borrowed and of the size given, and the system only reads them.
    unsafe { WaitOnAddress(signal.as_ptr().cast(), (&raw const lowered).cast(), size_of::<u32>(), timeout) };
}

pub(crate) fn flush_write_buffers() {
    // SAFETY: it takes nothing, and cannot fail.
    unsafe { FlushProcessWriteBuffers() };
}

pub(crate) fn wake_by_address(signal: &Signal) {
    // SAFETY: the system uses the address only as a key.
    unsafe { WakeByAddressSingle(signal.as_ptr().cast()) };
}

/// The calling thread's CPU times. They advance in steps of the system's timer, usually 15.6 ms.
pub(crate) fn thread_times() -> Option<Usage> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the four times are writable, and the pseudo handle needs no closing.
    let done =
        unsafe { GetThreadTimes(GetCurrentThread(), &mut created, &mut exited, &mut kernel, &mut user) };
    let duration = |time: FILETIME| {
        Duration::from_nanos((u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)) * 100)
    };
    (done != 0).then(|| Usage::new(duration(user), duration(kernel)))
}

pub(crate) fn cpus() -> Cpus {
    let (mut thread, mut process, mut system) = (GROUP_AFFINITY::default(), 0, 0);
    // SAFETY: the results are writable, and pseudo handles need no closing.
    let has_masks = unsafe {
        GetThreadGroupAffinity(GetCurrentThread(), &mut thread);
        GetProcessAffinityMask(GetCurrentProcess(), &mut process, &mut system) != 0
    };
    let installed = installed_groups().unwrap_or_default();
    Cpus {
        home: thread.Group,
        // Both masks are 0 once the process has threads in several groups.
        affinity: (has_masks && process != system).then_some(process),
        job: job_groups(installed.len()),
        rate_cap: job_rate_cap(),
        installed,
    }
}

fn installed_groups() -> Option<Vec<Group>> {
    let mut bytes = 0;
    // SAFETY: with no buffer, this only writes the size that it needs.
    unsafe { GetLogicalProcessorInformationEx(RelationGroup, ptr::null_mut(), &mut bytes) };
    let mut buffer =
        vec![Relationship::default(); (bytes as usize).div_ceil(size_of::<Relationship>()).max(1)];
    // SAFETY: the buffer is writable for that many bytes.
    if unsafe { GetLogicalProcessorInformationEx(RelationGroup, buffer.as_mut_ptr(), &mut bytes) } == 0 {
        return None;
    }
    const START: usize = offset_of!(Relationship, Anonymous.Group.GroupInfo);
    let room = (size_of_val(&buffer[..]) - START) / size_of::<PROCESSOR_GROUP_INFO>();
    // SAFETY: there is one record, of the kind that was asked for, and its array runs on past the declared
    // length of one. The slice stays within the buffer, and holds only integers.
    let groups: &[PROCESSOR_GROUP_INFO] = unsafe {
        let count = usize::from(buffer[0].Anonymous.Group.ActiveGroupCount);
        slice::from_raw_parts(buffer.as_ptr().byte_add(START).cast(), count.min(room))
    };
    Some((0..).zip(groups).map(|(number, group)| Group { number, mask: group.ActiveProcessorMask }).collect())
}

/// Asks about this process's innermost job. Returns how much of `answer` was filled: none if there is no job.
///
/// # Safety
///
/// Any bytes are a valid `T`.
unsafe fn query_job<T>(class: JOBOBJECTINFOCLASS, answer: &mut [T]) -> usize {
    let (room, mut written) = (size_of_val(answer) as u32, 0);
    // SAFETY: the buffer is writable for the size given.
    let done = unsafe {
        QueryInformationJobObject(ptr::null_mut(), class, answer.as_mut_ptr().cast(), room, &mut written)
    };
    if done == 0 { 0 } else { written as usize / size_of::<T>() }
}

fn job_groups(most: usize) -> Vec<Group> {
    let mut groups = vec![GROUP_AFFINITY::default(); most];
    // SAFETY: the struct holds only integers.
    let count = unsafe { query_job(JobObjectGroupInformationEx, &mut groups) };
    let groups = groups.iter().take(count).filter(|group| group.Mask != 0);
    groups.map(|group| Group { number: group.Group, mask: group.Mask }).collect()
}

fn job_rate_cap() -> Option<u32> {
    // `JOBOBJECT_CPU_RATE_CONTROL_INFORMATION`: flags, and a word whose meaning they give.
    let mut control = [0_u32; 2];
    // SAFETY: these are integers.
    unsafe { query_job(JobObjectCpuRateControlInformation, &mut control) };
    rate_cap(control)
}

/// A weight or a soft rate lets the job use idle CPUs, so neither is a cap.
fn rate_cap([flags, rate]: [u32; 2]) -> Option<u32> {
    let has = |flag| flags & JOB_OBJECT_CPU_RATE_CONTROL_ENABLE != 0 && flags & flag != 0;
    if has(JOB_OBJECT_CPU_RATE_CONTROL_MIN_MAX_RATE) {
        // `MinRate`, then `MaxRate`.
        Some(rate >> 16)
    } else {
        has(JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP).then_some(rate)
    }
}

/// Whether there are several groups, and the system does not spread threads over them by itself.
pub(crate) fn confines_threads_to_a_group() -> bool {
    // The function came with the release that lifted the limit, and no manifest can hide it as one can a version.
    // SAFETY: the names end in NUL, and kernel32 is loaded for the life of every process.
    unsafe {
        GetActiveProcessorGroupCount() > 1
            && GetProcAddress(GetModuleHandleW(w!("kernel32.dll")), s!("SetThreadSelectedCpuSetMasks"))
                .is_none()
    }
}

/// Moves the calling thread to `group`. If the system refuses, the thread works where it is.
pub(crate) fn move_to(group: Group) {
    let affinity = GROUP_AFFINITY { Mask: group.mask, Group: group.number, Reserved: [0; 3] };
    // SAFETY: the struct is readable, and the previous affinity is optional.
    unsafe { SetThreadGroupAffinity(GetCurrentThread(), &affinity, ptr::null_mut()) };
}

/// Marks the module that holds this code as never to be unloaded.
pub(crate) fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with this flag the name is an address that is only looked up, and the handle is writable.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut ptr::null_mut()) };
}

/// Whether the loader is telling DLLs that the process ends.
pub(crate) fn is_process_ending() -> bool {
    // Microsoft documents the function, but gives no import library for it.
    #[cfg_attr(
        target_arch = "x86",
        link(name = "ntdll", kind = "raw-dylib", import_name_type = "undecorated")
    )]
    #[cfg_attr(not(target_arch = "x86"), link(name = "ntdll", kind = "raw-dylib"))]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }
    RtlDllShutdownInProgress() != 0
}

#[cfg(feature = "store")]
pub(crate) fn processor_name() -> Option<String> {
    use windows_sys::Win32::System::Registry::{HKEY_LOCAL_MACHINE, RRF_RT_REG_SZ, RegGetValueW};

    let (key, value) = (w!("HARDWARE\\DESCRIPTION\\System\\CentralProcessor\\0"), w!("ProcessorNameString"));
    let mut name = [0_u16; 256];
    let (text, mut bytes) = (name.as_mut_ptr().cast(), size_of_val(&name) as u32);
    // SAFETY: the names end in NUL, the buffer is writable for the size given, and the type is optional.
    let error = unsafe {
        RegGetValueW(HKEY_LOCAL_MACHINE, key, value, RRF_RT_REG_SZ, ptr::null_mut(), text, &mut bytes)
    };
    let name = name.split(|&unit| unit == 0).next().filter(|_| error == 0)?;
    Some(String::from_utf16_lossy(name).trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hard_cap_or_a_maximum_limits_the_rate() {
        let controls =
            [[0x5, 2_500], [0x11, 4_000 << 16 | 1_000], [0x1, 2_500], [0x3, 5], [0x4, 2_500], [0, 0]];
        assert_eq!(controls.map(rate_cap), [Some(2_500), Some(4_000), None, None, None, None]);
    }

    #[test]
    fn a_thread_can_be_moved_to_a_groups_cpus() {
        let cpus = cpus();
        let home = cpus.installed[usize::from(cpus.home)];
        let mask = 1 << (home.mask & cpus.affinity.unwrap_or(usize::MAX)).trailing_zeros();
        move_to(Group { mask, ..home });
        let mut now = GROUP_AFFINITY::default();
        // SAFETY: the result is writable.
        unsafe { GetThreadGroupAffinity(GetCurrentThread(), &mut now) };
        assert_eq!((now.Group, now.Mask), (home.number, mask));
    }
}
