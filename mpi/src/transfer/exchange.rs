//! Messages between boxes of one tensor, planned once and repeated.
//!
//! The ranks have agreed on every box, so there are no envelopes. Every message is posted at the start, so MPI
//! can finish them all while the caller does something else. A rank that cannot take part sends empty ones.

use std::mem;

use granule::tensor::{self, Layout, Order};
use granule_core::tensor::raw::Plan;

use super::datatype::{Datatype, EAGER, FEW_EAGER, has_long_rows, open_gap, packing, suits_mpi};
use super::envelope::PACKED_PIECE;
use super::message::{Address, Memory, Message, Until};
use super::{Engine, Grace, MAX_ELEMENT_SIZE};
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
pub(crate) type Parcel = (Address, Layout);

pub(crate) struct Exchange {
    sends: Vec<Leg>,
    receives: Vec<Leg>,
    /// From this rank to itself.
    copies: Vec<Plan>,
}

struct Leg {
    address: Address,
    len: usize,
    /// Between the tensor and the buffer, unless MPI uses the tensor itself.
    copy: Option<Plan>,
    buffer: Vec<u8>,
    /// Where the message lies in the buffer or the tensor: by this type, or else densely from `start`.
    datatype: Option<Datatype>,
    start: usize,
    message: Option<Message>,
}

impl Leg {
    fn new(&(address, cells): &Parcel, element_size: usize, is_send: bool) -> Self {
        let packing = packing(&cells, element_size);
        let (len, buffer) = (packing.size(), Vec::new());
        let mut leg = Self { address, len, copy: None, buffer, datatype: None, start: 0, message: None };
        if packing.axes().is_empty() {
            leg.start = packing.start().0;
        } else if suits_mpi(&packing) {
            leg.datatype = Some(Datatype::of([packing].into_iter()));
        } else {
            let unpacking = || Plan::new(&cells.packed(Order::C), &cells, element_size);
            leg.copy = Some(if is_send { packing } else { unpacking().expect("the shapes are equal") });
            leg.buffer = vec![0; len + 1];
            leg.datatype = (is_send && address.wants_gap(len)).then(|| Datatype::gapped(len));
        }
        leg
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
        sends: &[Parcel],
        receives: &[Parcel],
        copies: &[[Layout; 2]],
        element_size: usize,
    ) -> Self {
        let legs = |parcels: &[Parcel], is_send| {
            parcels.iter().map(|parcel| Leg::new(parcel, element_size, is_send)).collect()
        };
        let copy =
            |[from, to]: &[Layout; 2]| Plan::new(from, to, element_size).expect("the shapes are equal");
        Self {
            sends: legs(sends, true),
            receives: legs(receives, false),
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
        let mut run = Run { exchange: self, engine, tensor, absent: None };
        // SAFETY: the caller's duty. The run is finished below, or else when it is dropped.
        unsafe { run.start() };
        let result = op();
        let outcome = engine.advance_until(|| run.advance()).map(|()| (result, run.absent));
        // It is done, or else MPI has ended.
        mem::forget(run);
        outcome
    }

    /// Takes part without a tensor: drops what comes, and tells the peers that nothing will.
    pub(crate) fn decline(&self, engine: &Engine) -> Result<(), Error> {
        let receives =
            self.receives.iter().map(|leg| Message::receive(vec![0; leg.len], leg.len, leg.address));
        let sends = self.sends.iter().map(|leg| Message::send(vec![0], 0, leg.address, Until::Copied));
        let mut messages: Vec<_> = receives.chain(sends).collect();
        engine.advance_until(|| messages.iter_mut().all(Message::test))
    }
}

/// An exchange under way, for which the duties of `Exchange::run` hold.
struct Run<'a> {
    exchange: &'a mut Exchange,
    engine: &'a Engine,
    tensor: *mut u8,
    absent: Option<usize>,
}

impl Run<'_> {
    /// # Safety
    ///
    /// `self` is not forgotten until `advance` has said that it is done, or MPI has ended.
    unsafe fn start(&mut self) {
        let tensor = self.tensor;
        for leg in &mut self.exchange.receives {
            // SAFETY: the box or the buffer is this message's alone until the run is done.
            leg.message = Some(unsafe { Message::receive_into(leg.memory(tensor), leg.address) });
        }
        for leg in &mut self.exchange.sends {
            if let Some(packing) = &leg.copy {
                // SAFETY: the box can be read, and the buffer has room for it and is idle.
                unsafe { tensor::run_plan(packing, tensor, leg.buffer.as_mut_ptr()) };
                open_gap(&mut leg.buffer, leg.len);
            }
            // SAFETY: the box or the buffer is not written until the run is done.
            leg.message = Some(unsafe { Message::send_from(leg.memory(tensor), leg.address, Until::Copied) });
        }
        for copy in &self.exchange.copies {
            // SAFETY: it goes from a box to send to a box to fill.
            unsafe { tensor::run_plan(copy, tensor, tensor) };
        }
    }

    /// Does what needs no waiting, and says whether all is done.
    fn advance(&mut self) -> bool {
        let mut is_done = true;
        for leg in &mut self.exchange.receives {
            let Some(message) = &mut leg.message else { continue };
            let Some(len) = message.received() else {
                is_done = false;
                continue;
            };
            leg.message = None;
            if len != leg.len {
                self.absent = Some(leg.address.peer as usize);
            } else if let Some(unpacking) = &leg.copy {
                // SAFETY: the buffer is full, and the box is this message's.
                unsafe { tensor::run_plan(unpacking, leg.buffer.as_ptr(), self.tensor) };
            }
        }
        is_done
            && self.exchange.sends.iter_mut().all(|leg| {
                leg.message.take_if(Message::test);
                leg.message.is_none()
            })
    }
}

impl Drop for Run<'_> {
    /// Only a panic gets here.
    fn drop(&mut self) {
        let grace = Grace::start();
        // If MPI has ended, so has its use of the tensor.
        let _ = self.engine.advance_until(|| {
            grace.abort_if_over();
            self.advance()
        });
    }
}
