//! MPI's communicators and requests.
//!
//! No return code is looked at, as errors on our communicators are fatal. Callers have a thread's `Permit`,
//! and have checked that MPI is running.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use mpi::environment::is_finalized;
use mpi::ffi;
use mpi::traits::Communicator;

use super::datatype::{Datatype, EAGER, count, open_gap};

/// A private copy of the application's communicator.
pub(crate) struct Channel(ffi::MPI_Comm);

impl Channel {
    pub(crate) fn copy_of(communicator: &(impl Communicator + ?Sized)) -> Self {
        // SAFETY: the communicator is live, and so is the copy once it is made.
        unsafe {
            let mut copy = ffi::RSMPI_COMM_NULL;
            ffi::MPI_Comm_dup(communicator.as_raw(), &mut copy);
            ffi::MPI_Comm_set_errhandler(copy, ffi::RSMPI_ERRORS_ARE_FATAL);
            Self(copy)
        }
    }

    /// An address on this channel, which must outlive the address's use.
    pub(crate) fn address(&self, peer: c_int, tag: c_int, is_on_this_host: bool) -> Address {
        Address { channel: self.0, peer, tag, is_on_this_host }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        if !is_finalized() {
            // SAFETY: the copy is ours. MPI keeps it for any request that is still pending.
            unsafe { ffi::MPI_Comm_free(&mut self.0) };
        }
    }
}

/// The largest tag that MPI takes.
pub(crate) fn max_tag() -> c_int {
    let (mut value, mut found) = (ptr::null::<c_int>(), 0);
    // SAFETY: this attribute's value is the address of an `int`.
    unsafe {
        ffi::MPI_Comm_get_attr(
            ffi::RSMPI_COMM_WORLD,
            ffi::MPI_TAG_UB as c_int,
            (&raw mut value).cast(),
            &mut found,
        );
        // The least that the standard allows.
        if found == 0 { 32_767 } else { *value }
    }
}

/// Ends every rank.
pub(super) fn abort_job() -> ! {
    // SAFETY: the world is live. The status is that of a Rust program that panicked.
    unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, 101) };
    std::process::abort()
}

/// Where a message goes, or comes from.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    channel: ffi::MPI_Comm,
    pub(super) peer: c_int,
    pub(super) tag: c_int,
    is_on_this_host: bool,
}

impl Address {
    /// Whether a buffer of `len` bytes gets there sooner with a gap; see [`open_gap`].
    pub(super) fn wants_gap(&self, len: usize) -> bool {
        self.is_on_this_host && len > EAGER
    }
}

/// A transfer's other end.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) header: Address,
    /// Where the pieces go. The engine chooses their tag, from 1 to `max_tag`.
    pub(crate) pieces: Address,
    pub(crate) max_tag: i32,
}

/// When a send counts as done.
#[derive(Clone, Copy)]
pub(super) enum Until {
    /// Its memory is no longer needed.
    Copied,
    /// Its memory is no longer needed, and its receive has begun.
    Matched,
}

/// What MPI reads or writes for one message.
#[derive(Clone, Copy)]
pub(super) struct Memory {
    first: *mut c_void,
    count: c_int,
    datatype: ffi::MPI_Datatype,
}

impl Memory {
    pub(super) fn bytes(first: *const u8, len: usize) -> Self {
        // SAFETY: it is a constant.
        Self { first: first.cast_mut().cast(), count: count(len), datatype: unsafe { ffi::RSMPI_UINT8_T } }
    }

    /// The bytes that `datatype` names from `base` on. The type must live until the message has been started.
    pub(super) fn typed(base: *const u8, datatype: &Datatype) -> Self {
        Self { first: base.cast_mut().cast(), count: 1, datatype: datatype.raw() }
    }
}

/// One MPI operation, and the buffer that it uses, if that is ours.
pub(super) struct Message {
    /// The request, or null once the operation is done.
    request: ffi::MPI_Request,
    buffer: Vec<u8>,
}

impl Message {
    /// # Safety
    ///
    /// The memory can be read, and is not written, until the message is done or MPI has ended.
    pub(super) unsafe fn send_from(memory: Memory, to: Address, until: Until) -> Self {
        let start = match until {
            Until::Copied => ffi::MPI_Isend,
            Until::Matched => ffi::MPI_Issend,
        };
        // SAFETY: the caller keeps the memory readable and unchanged until the message is done, and `request` is
        // a place for the result.
        Self::start(|request| unsafe {
            start(memory.first, memory.count, memory.datatype, to.peer, to.tag, to.channel, request)
        })
    }

    /// # Safety
    ///
    /// The memory can take any bytes, and has no other use, until the message is done or MPI has ended.
    pub(super) unsafe fn receive_into(memory: Memory, from: Address) -> Self {
        // SAFETY: the caller leaves the memory to MPI until the message is done, and `request` is a place for the
        // result.
        Self::start(|request| unsafe {
            ffi::MPI_Irecv(
                memory.first,
                memory.count,
                memory.datatype,
                from.peer,
                from.tag,
                from.channel,
                request,
            )
        })
    }

    /// Sends the first `len` bytes of `buffer`, which has at least one more.
    pub(super) fn send(mut buffer: Vec<u8>, len: usize, to: Address, until: Until) -> Self {
        assert!(len < buffer.len());
        let gapped = to.wants_gap(len).then(|| {
            open_gap(&mut buffer, len);
            Datatype::gapped(len)
        });
        let first = buffer.as_ptr();
        let memory = gapped.as_ref().map_or(Memory::bytes(first, len), |gapped| Memory::typed(first, gapped));
        // SAFETY: the message keeps the buffer until it is done.
        unsafe { Self::send_from(memory, to, until) }.keeping(buffer)
    }

    /// Receives at most `len` bytes.
    pub(super) fn receive(mut buffer: Vec<u8>, len: usize, from: Address) -> Self {
        assert!(len <= buffer.len());
        // SAFETY: the message keeps the buffer until it is done.
        unsafe { Self::receive_into(Memory::bytes(buffer.as_mut_ptr(), len), from) }.keeping(buffer)
    }

    /// A barrier, which is done once every rank has started one.
    pub(super) fn barrier(communicator: &(impl Communicator + ?Sized)) -> Self {
        Self::start(|request| {
            // SAFETY: the communicator is live.
            let code = unsafe { ffi::MPI_Ibarrier(communicator.as_raw(), request) };
            // This error goes to the application's handler, which may return.
            assert!(code == ffi::MPI_SUCCESS as c_int, "MPI could not start a barrier");
            code
        })
    }

    /// Collects each rank's `own` bytes, which are as many on all.
    pub(super) fn all_gather(channel: &Channel, own: &[u8]) -> Self {
        let mut size = 0;
        // SAFETY: the channel is live.
        unsafe { ffi::MPI_Comm_size(channel.0, &mut size) };
        // A place for each rank, and then the bytes to send.
        let mut buffer = own.repeat(size as usize + 1);
        let first = buffer.as_mut_ptr();
        let [to, from] =
            [0, size as usize].map(|place| Memory::bytes(first.wrapping_add(place * own.len()), own.len()));
        // SAFETY: the two parts are apart, and the message keeps the buffer until it is done.
        let message = Self::start(|request| unsafe {
            ffi::MPI_Iallgather(
                from.first,
                from.count,
                from.datatype,
                to.first,
                to.count,
                to.datatype,
                channel.0,
                request,
            )
        });
        message.keeping(buffer)
    }

    fn start(call: impl FnOnce(&mut ffi::MPI_Request) -> c_int) -> Self {
        let mut request = null_request();
        call(&mut request);
        Self { request, buffer: Vec::new() }
    }

    fn keeping(mut self, buffer: Vec<u8>) -> Self {
        self.buffer = buffer;
        self
    }

    /// Lets MPI work, and says whether the message is done.
    pub(super) fn test(&mut self) -> bool {
        let mut done = 0;
        // SAFETY: the request is live or null.
        unsafe { ffi::MPI_Test(&mut self.request, &mut done, ffi::RSMPI_STATUS_IGNORE) };
        done != 0
    }

    /// Like `test` for a receive, but gives the bytes that came. It says so only once.
    pub(super) fn received(&mut self) -> Option<usize> {
        let (mut status, mut done, mut len) = (mem::MaybeUninit::uninit(), 0, 0);
        // SAFETY: the request is live or null, and if it is done the status has been written.
        unsafe {
            ffi::MPI_Test(&mut self.request, &mut done, status.as_mut_ptr());
            (done != 0).then(|| ffi::MPI_Get_count(status.as_ptr(), ffi::RSMPI_UINT8_T, &mut len))?;
        }
        Some(len as usize)
    }

    /// Ends a receive. `false` if its message had begun to arrive, and now has.
    pub(super) fn withdraw(&mut self) -> bool {
        let (mut status, mut cancelled) = (mem::MaybeUninit::uninit(), 0);
        // SAFETY: the request is live, and the wait writes the status.
        unsafe {
            ffi::MPI_Cancel(&mut self.request);
            ffi::MPI_Wait(&mut self.request, status.as_mut_ptr());
            ffi::MPI_Test_cancelled(status.as_ptr(), &mut cancelled);
        }
        cancelled != 0
    }

    /// The buffer of a message that is done. It is empty if the memory was the caller's.
    pub(super) fn into_buffer(mut self) -> Vec<u8> {
        assert!(self.request == null_request(), "MPI still has the buffer");
        mem::take(&mut self.buffer)
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        if self.request != null_request() {
            mem::forget(mem::take(&mut self.buffer));
        }
    }
}

fn null_request() -> ffi::MPI_Request {
    // SAFETY: it is a constant.
    unsafe { ffi::RSMPI_REQUEST_NULL }
}
