//! A view on its way out.

use std::collections::VecDeque;

use granule::tensor::{Order, UntypedView};
use granule_core::iter::label;
use granule_core::tensor::raw;

use super::buffers::Buffers;
use super::header::{DIRECT_WINDOW, Header, PACKED_WINDOW, Pieces};
use super::in_place;
use super::message::{Address, Message, Route, Until};

pub(super) struct Outgoing {
    /// The view, with its axes in the order sent. It is valid until this transfer is done.
    view: UntypedView<'static>,
    header: Option<Message>,
    unsent: Pieces,
    in_flight: VecDeque<Message>,
    pieces_to: Address,
}

impl Outgoing {
    pub(super) fn start(mut view: UntypedView<'static>, route: Route, buffers: &mut Buffers) -> Self {
        let (header, mut buffer) =
            (Header::describe(&mut view, route.pieces.tag), buffers.take(Header::CAPACITY));
        let len = Header::LEN + header.inline * header.element_size;
        header.write(&mut buffer);
        pack(&view, 0, &mut buffer[Header::LEN..len]);
        Self {
            view,
            header: Some(Message::send(buffer, len, route.header, Until::Copied)),
            unsent: header.pieces(),
            in_flight: VecDeque::new(),
            pieces_to: route.pieces,
        }
    }

    /// Sends pieces until the window is full.
    pub(super) fn fill_window(&mut self, buffers: &mut Buffers) {
        if self.unsent.is_empty() {
            return;
        }
        let (view, size) = (&self.view, self.view.element_size());
        let is_direct = in_place::suits(view.layout(), size);
        while self.in_flight.len() < if is_direct { DIRECT_WINDOW } else { PACKED_WINDOW }
            && let Some(indices) = self.unsent.next()
        {
            // Once the last piece is matched all are, so a later transfer may have this tag.
            let until = if self.unsent.is_empty() { Until::Matched } else { Until::Copied };
            self.in_flight.push_back(if is_direct {
                // SAFETY: these are elements of the view, which is valid until each message is done.
                let send = |memory| unsafe { Message::send_from(memory, self.pieces_to, until) };
                in_place::with_memory((view.as_ptr(), view.layout(), size), indices, send)
            } else {
                let len = indices.len() * size;
                let mut buffer = buffers.take(len);
                pack(view, indices.start, &mut buffer[..len]);
                Message::send(buffer, len, self.pieces_to, until)
            });
        }
    }

    /// Does what needs no waiting, and says whether the transfer is done.
    pub(super) fn advance(&mut self, buffers: &mut Buffers) -> bool {
        if let Some(header) = self.header.take_if(Message::test) {
            buffers.give(header.into_buffer());
        }
        while let Some(piece) = self.in_flight.pop_front_if(Message::test) {
            buffers.give(piece.into_buffer());
        }
        self.fill_window(buffers);
        self.header.is_none() && self.in_flight.is_empty()
    }
}

fn pack(view: &UntypedView<'_>, first: usize, part: &mut [u8]) {
    let call = granule::raw::named(&label::MESSAGE_PACK);
    let packed = match part.len() {
        0 => Ok(()),
        len if len == view.size() => raw::pack(call, view, Order::C, part),
        _ => raw::pack_part(call, view, Order::C, first, part),
    };
    packed.expect("a piece has whole elements of the view");
}
