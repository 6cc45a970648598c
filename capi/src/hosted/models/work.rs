//! What a model is told about a task.
//!
//! The structs' fields are private, so each value comes from C or from `show`. Either way its lists are null or valid.

use std::ptr;

use granule::model::{MAX_PARAMETERS, Work};

use super::{expect_unset, list};
use crate::model::checked_flops;
use crate::status::{Failure, Outcome};
use crate::tensor::GRANULE_MAX_RANK;

/// The most parameters that a task has.
pub const GRANULE_MAX_PARAMETERS: usize = 8;
const _: () = assert!(GRANULE_MAX_PARAMETERS == MAX_PARAMETERS);

/// The shape of one of a task's buffers.
#[repr(C)]
pub struct BufferShape {
    /// The bytes of one element: at least 1.
    element_size: usize,
    /// The number of axes, up to `GRANULE_MAX_RANK`. With 0 there is one element, and `lengths` may be null.
    rank: usize,
    /// The length of each axis, the one that varies fastest first.
    lengths: *const usize,
    /// Room for later releases' fields. It must be zero.
    reserved: [u64; 2],
}

/// Describes a task to a model. Set the fields that apply, and leave the rest zero. Tasks with the same description share
/// their samples.
#[repr(C)]
pub struct WorkDescription {
    /// Its size, in any unit that you keep to. 0 is the bytes of its buffers.
    size: u64,
    /// Its count of operations, which predicts better than a size.
    flops: f64,
    /// The shapes of its buffers, which give it its footprint unless it has a `size`.
    buffers: *const BufferShape,
    /// How many `buffers` there are.
    buffer_count: usize,
    /// The finite values from which a multiple regression forms its terms.
    parameters: *const f64,
    /// How many `parameters` there are: up to `GRANULE_MAX_PARAMETERS`.
    parameter_count: usize,
    /// Keeps its samples apart from those of tasks that are otherwise alike.
    tag: u64,
    /// Room for later releases' fields. It must be zero.
    reserved: [u64; 4],
}

impl WorkDescription {
    /// The task. A `size_function` is called once the description has been checked, and replaces its size.
    pub(super) fn checked(&self, size_function: Option<impl FnOnce() -> u64>) -> Outcome<Work> {
        expect_unset(&self.reserved)?;
        let flops = checked_flops(self.flops)?;
        if self.parameter_count > MAX_PARAMETERS {
            return Err(Failure::refused(c"a task has at most 8 parameters", self.parameter_count));
        }
        // SAFETY: each list is null or valid, as the module's description explains.
        let (buffers, parameters) = unsafe {
            (
                list(self.buffers, self.buffer_count, c"the buffers are null")?,
                list(self.parameters, self.parameter_count, c"the parameters are null")?,
            )
        };
        if let Some(parameter) = parameters.iter().find(|parameter| !parameter.is_finite()) {
            return Err(Failure::refused(c"a parameter is not finite", parameter));
        }
        let work = buffers.iter().try_fold(Work::new(), |work, buffer| buffer.add_to(work))?;
        // Files hold a hash that depends on the order of these steps. Tasks on devices take the same order.
        let size = size_function.map(|size| size()).or((self.size != 0).then_some(self.size));
        let work =
            size.map_or(work, |size| work.with_size(size)).with_flops(flops).with_parameters(parameters);
        Ok(if self.tag == 0 { work } else { work.with_tag(self.tag) })
    }

    /// Describes `work` to a cost function. A `Work` keeps only a hash of its buffers and tag, so those are left out.
    pub(super) fn show<R>(work: &Work, cost: impl FnOnce(&Self) -> R) -> R {
        cost(&Self {
            size: work.size(),
            flops: work.flops().unwrap_or(0.0),
            buffers: ptr::null(),
            buffer_count: 0,
            parameters: work.parameters().as_ptr(),
            parameter_count: work.parameters().len(),
            tag: 0,
            reserved: [0; _],
        })
    }
}

impl BufferShape {
    fn add_to(&self, work: Work) -> Outcome<Work> {
        expect_unset(&self.reserved)?;
        if self.element_size == 0 {
            return Err(Failure::invalid(c"a buffer's element size is 0"));
        }
        if self.rank > GRANULE_MAX_RANK {
            return Err(Failure::refused(c"a buffer's rank is over GRANULE_MAX_RANK", self.rank));
        }
        // SAFETY: the list is null or valid, as the module's description explains.
        let lengths = unsafe { list(self.lengths, self.rank, c"a buffer's lengths are null") }?;
        Ok(work.untyped_buffer(lengths, self.element_size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_has_the_row_of_the_same_task_on_a_device() {
        let lengths = [640, 480];
        let shape = BufferShape { element_size: 4, rank: 2, lengths: lengths.as_ptr(), reserved: [0; _] };
        let described = WorkDescription::show(&Work::new().with_flops(1e6), |work| {
            let work = WorkDescription { buffers: &shape, buffer_count: 1, parameter_count: 0, ..*work };
            work.checked(None::<fn() -> u64>).ok()
        });
        assert_eq!(described, Some(Work::new().buffer::<f32>(&lengths).with_flops(1e6)));
    }
}
