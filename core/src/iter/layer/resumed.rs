//! Lets a loop go on with the output of the loops before it, so that each inner loop of a `collect` needs no vector of
//! its own.

use spin::mutex::SpinMutex;

use super::{Link, linked};
use crate::iter::{CallSite, Consumer, Pipeline, PoolLocator};

/// Runs `pipeline` into `consumer` through `link`, and returns `earlier` merged with its output.
#[inline]
pub(crate) fn drive_after<P: Pipeline, H: PoolLocator, C: Consumer<P::Yielded>>(
    mut earlier: Option<C::Output>,
    pipeline: P,
    call: CallSite<H>,
    consumer: &C,
    link: Link<'_>,
) -> C::Output {
    let output = if C::RESUMES {
        let offered = SpinMutex::new(earlier.as_mut());
        pipeline.drive(call, Resumed { inner: linked(consumer, link), earlier: &offered })
    } else {
        pipeline.drive(call, linked(consumer, link))
    };
    match earlier {
        Some(earlier) => consumer.merge(earlier, output),
        None => output,
    }
}

struct Resumed<'a, 'b, C, O> {
    inner: C,
    /// For the first range, which any thread may run.
    earlier: &'a SpinMutex<Option<&'b mut O>>,
}

impl<T, C: Consumer<T>> Consumer<T> for Resumed<'_, '_, C, C::Output> {
    pass_to_inner!(C, grouping, pairwise, flow, finish, flow_after);
    share_with!(inner: C);
    type Acc = C::Acc;
    const RESUMES: bool = true;

    #[inline]
    fn start(&self, index: usize) -> C::Acc {
        // Ranges that share the index 0 start in their order, so the first one resumes.
        match (index == 0).then(|| self.earlier.try_lock()?.take()).flatten() {
            Some(earlier) => self.inner.resume(earlier, index),
            None => self.inner.start(index),
        }
    }

    #[inline]
    fn resume(&self, earlier: &mut C::Output, index: usize) -> C::Acc {
        self.inner.resume(earlier, index)
    }

    #[inline]
    fn feed(&self, local: &mut C::Local, acc: C::Acc, items: impl Iterator<Item = T>) -> C::Acc {
        self.inner.feed(local, acc, items)
    }
}
