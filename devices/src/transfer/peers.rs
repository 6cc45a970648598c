//! Copies between two devices that do not pass through the host.

use crate::node::{Device, Limits, Memory, Rect};
use crate::{Error, ErrorKind};

/// The bytes in the copy that is checked. It spans several pages of any size that a bus maps.
const CHECKED: usize = 256 << 10;

/// The limits for a copy between peers.
pub(crate) fn limits(from: &dyn Device, to: &dyn Device) -> Limits {
    // However short its rows, a rectangle is better than two trips through the host.
    Limits { most_pitch: from.limits().most_pitch.min(to.limits().most_pitch), least_row: 0 }
}

/// Copies from one peer to the other, and compares. Behind an IOMMU, such a copy can report success and do nothing.
pub(crate) fn check(from: &dyn Device, to: &dyn Device) -> Result<(), Error> {
    let mut sent: Vec<u8> = (0..CHECKED).map(|at| (at % 251) as u8 + 1).collect();
    let mut received = vec![0_u8; CHECKED];
    let (source, target) = (from.allocate(CHECKED, 1)?, to.allocate(CHECKED, 1)?);
    let [sent_memory, received_memory] =
        [&mut sent, &mut received].map(|bytes| Memory::on_host(bytes.as_mut_ptr(), CHECKED, None));
    // The target is cleared first, as it may be a block that an earlier check has filled.
    let steps = [
        (from, &sent_memory, &source),
        (to, &received_memory, &target),
        (to, &source, &target),
        (to, &target, &received_memory),
    ];
    for (device, from, to) in steps {
        let mut stream = device.stream()?;
        // SAFETY: all four memories are ours and have so many bytes, each step suits its device, and the stream is
        // finished next.
        unsafe { stream.copy(&Rect::linear(CHECKED, 0, 0), from, to) }.and(stream.finish())?;
    }
    match sent == received {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::Driver, "a direct copy reported success, but did not arrive")),
    }
}
