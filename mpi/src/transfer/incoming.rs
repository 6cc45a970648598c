//! A view being filled.

use std::collections::VecDeque;
use std::ops::Range;

use granule::tensor::{Order, UntypedViewMut};
use granule_core::iter::label;
use granule_core::tensor::raw;

use super::buffers::Buffers;
use super::header::{DIRECT_WINDOW, Header, PACKED_WINDOW, Pieces};
use super::in_place;
use super::message::{Address, Message, Route};
use crate::Error;
use crate::error::ensure;

pub(super) struct Incoming {
    /// The view to fill, which is valid until this transfer is done. Once the header has come, its axes are in
    /// the order sent. It is `None` after a mismatch: what comes is then received and dropped, so that the sender
    /// does not wait for ever.
    view: Option<UntypedViewMut<'static>>,
    outcome: Result<(), Error>,
    /// The header's receive, until the header has come.
    header: Option<Message>,
    element_size: usize,
    unposted: Pieces,
    in_flight: VecDeque<(Message, Range<usize>)>,
    pieces_from: Address,
}

impl Incoming {
    pub(super) fn start(view: UntypedViewMut<'static>, route: Route, buffers: &mut Buffers) -> Self {
        Self {
            view: Some(view),
            outcome: Ok(()),
            header: Some(Message::receive(buffers.take(Header::CAPACITY), Header::CAPACITY, route.header)),
            element_size: 0,
            unposted: Pieces::default(),
            in_flight: VecDeque::new(),
            pieces_from: route.pieces,
        }
    }

    /// Does what needs no waiting, and gives the outcome if the transfer is done.
    pub(super) fn advance(&mut self, buffers: &mut Buffers) -> Option<Result<(), Error>> {
        if let Some(header) = self.header.take_if(Message::test) {
            self.open(header.into_buffer(), buffers);
        }
        self.fill_window(buffers);
        while let Some((piece, indices)) = self.in_flight.pop_front_if(|(piece, _)| piece.test()) {
            let buffer = piece.into_buffer();
            if !buffer.is_empty() {
                self.unpack(&buffer, indices);
            }
            buffers.give(buffer);
        }
        let is_done = self.header.is_none() && self.in_flight.is_empty() && self.unposted.is_empty();
        is_done.then(|| self.outcome.clone())
    }

    pub(super) fn has_begun(&self) -> bool {
        self.header.is_none()
    }

    /// Ends a transfer that has not begun, unless its header turns out to be on its way.
    pub(super) fn withdraw(&mut self) {
        if self.header.take_if(Message::withdraw).is_some() {
            self.view = None;
        }
    }

    fn open(&mut self, buffer: Vec<u8>, buffers: &mut Buffers) {
        let (header, contents) = (Header::read(&buffer), &buffer[Header::LEN..]);
        self.outcome = self.check(&header);
        (self.element_size, self.unposted) = (header.element_size, header.pieces());
        self.pieces_from.tag = header.tag;
        if self.outcome.is_err() {
            self.view = None;
        }
        if let Some(axes) = header.permutation() {
            let axes = &axes[..header.shape().len()];
            self.view = self.view.take().map(|view| view.permute(axes).expect("the shapes are equal"));
        }
        self.unpack(contents, 0..header.inline);
        buffers.give(buffer);
    }

    fn check(&self, header: &Header) -> Result<(), Error> {
        let Some(view) = &self.view else { return Ok(()) };
        ensure!(
            view.shape().iter().eq(header.shape()) && view.element_size() == header.element_size,
            Shape,
            "rank {} sent shape {:?} of {}-byte elements, but the receiving view has shape {:?} of {}-byte elements",
            self.pieces_from.peer,
            header.shape(),
            header.element_size,
            view.shape(),
            view.element_size()
        );
        Ok(())
    }

    fn fill_window(&mut self, buffers: &mut Buffers) {
        if self.unposted.is_empty() {
            return;
        }
        let size = self.element_size;
        let mut direct = self.view.as_mut().filter(|view| in_place::suits(view.layout(), size));
        while self.in_flight.len() < if direct.is_some() { DIRECT_WINDOW } else { PACKED_WINDOW }
            && let Some(indices) = self.unposted.next()
        {
            let piece = if let Some(view) = &mut direct {
                // SAFETY: these are elements of the view, and no other piece's. It is valid until each message
                // is done.
                let receive = |memory| unsafe { Message::receive_into(memory, self.pieces_from) };
                in_place::with_memory((view.as_mut_ptr(), view.layout(), size), indices.clone(), receive)
            } else {
                Message::receive(buffers.take(indices.len() * size), indices.len() * size, self.pieces_from)
            };
            self.in_flight.push_back((piece, indices));
        }
    }

    fn unpack(&mut self, bytes: &[u8], indices: Range<usize>) {
        let Some(view) = &mut self.view else { return };
        let part = &bytes[..indices.len() * self.element_size];
        let call = granule::raw::named(&label::MESSAGE_UNPACK);
        let unpacked = match part.len() {
            0 => Ok(()),
            len if len == view.size() => raw::unpack(call, part, Order::C, view),
            _ => raw::unpack_part(call, part, Order::C, indices.start, view),
        };
        unpacked.expect("a piece has whole elements of the view");
    }
}
