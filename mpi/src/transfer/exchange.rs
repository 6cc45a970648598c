//! Messages between boxes of one tensor, planned once and repeated, like MPI's persistent requests.
//!
//! The ranks have agreed on every box, so there are no headers. Each planned message is *idle*, or *posted* while
//! its `message` is set. `start` posts all of them, the receives first. `advance` polls them, unpacks each
//! receive that has completed, and makes it idle again.
//!
//! Nothing is posted later, so MPI can finish an exchange while the caller does something else, and no rank waits
//! for another to poll before it can post. A rank that cannot take part still receives everything, and sends
//! empty messages, which its peers report as an error.

use std::mem;

use granule::raw::named;
use granule::tensor::{Layout, Order};
use granule_core::iter::label;
use granule_core::tensor::raw::Plan;

use super::datatype::{Datatype, EAGER, FEW_EAGER, has_long_rows, open_gap, packing, suits_mpi};
use super::header::PACKED_PIECE;
use super::message::{Address, Memory, Message, Until};
use super::{Engine, GracePeriod, MAX_ELEMENT_SIZE};
use crate::Error;

/// The most bytes in one message, for a box of `size` bytes whose rows should have `row`. Both ends must agree
/// on it, whatever their strides are.
pub(crate) fn message_limit(size: usize, row: usize) -> usize {
    if row == size || has_long_rows(size, row) {
        MAX_ELEMENT_SIZE
    } else if size <= FEW_EAGER {
        EAGER
    } else {
        PACKED_PIECE
    }
}

/// The cells of one message, as a part of the tensor's layout whose C order is the order sent.
pub(crate) type AddressedBox = (Address, Layout);

pub(crate) struct Exchange {
    sends: Vec<PlannedMessage>,
    receives: Vec<PlannedMessage>,
    /// The copies from this rank to itself.
    copies: Vec<Plan>,
}

struct PlannedMessage {
    address: Address,
    len: usize,
    /// The copy between the tensor and the buffer, unless MPI uses the tensor itself.
    copy: Option<Plan>,
    buffer: Vec<u8>,
    /// Where the message lies in the buffer or the tensor: by this type, or else densely from `start`.
    datatype: Option<Datatype>,
    start: usize,
    message: Option<Message>,
}

impl PlannedMessage {
    fn new(&(address, cells): &AddressedBox, element_size: usize, is_send: bool) -> Self {
        let packing = packing(&cells, element_size);
        let (len, buffer) = (packing.size(), Vec::new());
        let mut planned = Self { address, len, copy: None, buffer, datatype: None, start: 0, message: None };
        if packing.axes().is_empty() {
            planned.start = packing.start().0;
        } else if suits_mpi(&packing) {
            planned.datatype = Some(Datatype::of([packing].into_iter()));
        } else {
            let unpacking = || Plan::new(&cells.packed(Order::C), &cells, element_size);
            planned.copy = Some(if is_send { packing } else { unpacking().expect("the shapes are equal") });
            planned.buffer = vec![0; len + 1];
            planned.datatype = (is_send && address.wants_gap(len)).then(|| Datatype::gapped(len));
        }
        planned
    }

    fn memory(&mut self, tensor: *mut u8) -> Memory {
        let base = if self.copy.is_some() { self.buffer.as_mut_ptr() } else { tensor };
        match &self.datatype {
            Some(datatype) => Memory::typed(base, datatype),
            None => Memory::bytes(base.wrapping_add(self.start), self.len),
        }
    }
}

impl Exchange {
    pub(crate) fn new(
        sends: &[AddressedBox],
        receives: &[AddressedBox],
        copies: &[[Layout; 2]],
        element_size: usize,
    ) -> Self {
        let plan_all = |boxes: &[AddressedBox], is_send| {
            boxes.iter().map(|addressed| PlannedMessage::new(addressed, element_size, is_send)).collect()
        };
        let copy =
            |[from, to]: &[Layout; 2]| Plan::new(from, to, element_size).expect("the shapes are equal");
        Self {
            sends: plan_all(sends, true),
            receives: plan_all(receives, false),
            copies: copies.iter().map(copy).collect(),
        }
    }

    /// Calls `op` while the messages travel, and gives with its result a peer that did not take part.
    ///
    /// # Safety
    ///
    /// MPI is running, and the addresses' channel is live. `tensor` is position 0 of the planned layouts. Until
    /// this returns, the boxes to send can be read and are not written; the boxes to fill can take any bytes,
    /// are disjoint from those and each other, and have no other use.
    pub(crate) unsafe fn run<R>(
        &mut self,
        engine: &Engine,
        tensor: *mut u8,
        op: impl FnOnce() -> R,
    ) -> Result<(R, Option<usize>), Error> {
        let mut run = ActiveExchange { exchange: self, engine, tensor, declined: None };
        // SAFETY: the caller keeps the boxes valid until this returns. Before that the exchange is finished,
        // below or by `drop` during a panic.
        unsafe { run.start() };
        let result = op();
        let outcome = engine.advance_until(|| run.advance()).map(|()| (result, run.declined));
        // The exchange is done, or else MPI has ended, so `drop` has nothing to wait for.
        mem::forget(run);
        outcome
    }

    /// Takes part without a tensor: drops what comes, and tells the peers that nothing will.
    pub(crate) fn decline(&self, engine: &Engine) -> Result<(), Error> {
        let receives = self
            .receives
            .iter()
            .map(|planned| Message::receive(vec![0; planned.len], planned.len, planned.address));
        let sends =
            self.sends.iter().map(|planned| Message::send(vec![0], 0, planned.address, Until::Copied));
        let mut messages: Vec<_> = receives.chain(sends).collect();
        engine.advance_until(|| messages.iter_mut().all(Message::test))
    }
}

/// An exchange under way. The safety contract of `Exchange::run` holds while it lives.
struct ActiveExchange<'a> {
    exchange: &'a mut Exchange,
    engine: &'a Engine,
    tensor: *mut u8,
    declined: Option<usize>,
}

impl ActiveExchange<'_> {
    /// # Safety
    ///
    /// `self` is not forgotten until `advance` has said that it is done, or MPI has ended.
    unsafe fn start(&mut self) {
        let tensor = self.tensor;
        for planned in &mut self.exchange.receives {
            // SAFETY: the box or the buffer is this message's alone until the run is done.
            planned.message = Some(unsafe { Message::receive_into(planned.memory(tensor), planned.address) });
        }
        for planned in &mut self.exchange.sends {
            if let Some(packing) = &planned.copy {
                // SAFETY: the box can be read, and the buffer has room for it and is idle.
                unsafe { packing.run(named(&label::HALO_PACK), tensor, planned.buffer.as_mut_ptr()) };
                open_gap(&mut planned.buffer, planned.len);
            }
            // SAFETY: the box or the buffer is not written until the run is done.
            planned.message =
                Some(unsafe { Message::send_from(planned.memory(tensor), planned.address, Until::Copied) });
        }
        for copy in &self.exchange.copies {
            // SAFETY: it goes from a box to send to a box to fill.
            unsafe { copy.run(named(&label::HALO_COPY), tensor, tensor) };
        }
    }

    /// Does what needs no waiting, and says whether all is done.
    fn advance(&mut self) -> bool {
        let mut is_done = true;
        for planned in &mut self.exchange.receives {
            let Some(message) = &mut planned.message else { continue };
            let Some(len) = message.received() else {
                is_done = false;
                continue;
            };
            planned.message = None;
            if len != planned.len {
                self.declined = Some(planned.address.peer as usize);
            } else if let Some(unpacking) = &planned.copy {
                // SAFETY: the buffer is full, and the box is this message's.
                unsafe { unpacking.run(named(&label::HALO_UNPACK), planned.buffer.as_ptr(), self.tensor) };
            }
        }
        is_done
            && self.exchange.sends.iter_mut().all(|planned| {
                planned.message.take_if(Message::test);
                planned.message.is_none()
            })
    }
}

impl Drop for ActiveExchange<'_> {
    /// Finishes the exchange during a panic. Otherwise `run` forgets this value.
    fn drop(&mut self) {
        let grace = GracePeriod::after_panic();
        // If MPI has ended, so has its use of the tensor.
        let _ = self.engine.advance_until(|| {
            grace.abort_if_over();
            self.advance()
        });
    }
}
