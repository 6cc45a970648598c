//! What a model is told about a task.
//!
//! The structs' fields are private, so each value comes from C or from this module. Either way its lists are null or valid.

use std::ffi::c_int;
use std::ptr;

use granule::model::{Arch, MAX_PARAMETERS, Work};
use granule_devices::raw::RawHandle;

use super::{Demands, expect_unset, list};
use crate::context::Context;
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
    /// The task, as an implementation sees it. A size function is called once the description has been checked.
    pub(super) fn checked(
        &self,
        demands: Option<&Demands>,
        arch: Arch,
        implementation: c_int,
    ) -> Outcome<Work> {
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
        demands.map_or(Ok(()), |demands| demands.expect_parameters(parameters.len()))?;
        let size = demands
            .and_then(|demands| demands.size.as_ref())
            .map(|size| size.call(arch, implementation, self));
        // Files hold a hash that depends on the order of these steps. Tasks in Rust take the same order.
        let size = size.or((self.size != 0).then_some(self.size));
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

/// A task of the kernel called `symbol`, as one of its implementations sees it.
pub(crate) fn work_of_task(
    (context, symbol): (&Context, &str),
    (operands, flops, parameters): (&[&RawHandle<'_>], f64, &[f64]),
    arch: Arch,
    implementation: usize,
) -> Outcome<Work> {
    let lengths: Vec<_> = operands.iter().map(|operand| operand.fastest_first()).collect();
    let shape = |(operand, lengths): (&&RawHandle<'_>, &Vec<usize>)| BufferShape {
        element_size: operand.element_size(),
        rank: lengths.len(),
        lengths: lengths.as_ptr(),
        reserved: [0; _],
    };
    let buffers: Vec<_> = operands.iter().zip(&lengths).map(shape).collect();
    let description = WorkDescription {
        size: 0,
        flops,
        buffers: buffers.as_ptr(),
        buffer_count: buffers.len(),
        parameters: parameters.as_ptr(),
        parameter_count: parameters.len(),
        tag: 0,
        reserved: [0; _],
    };
    let demands = context.state.models.find(symbol).and_then(|model| model.0.demands.get());
    description.checked(demands, arch, implementation as c_int)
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
            work.checked(None, Arch::CPU, 0).ok()
        });
        assert_eq!(described, Some(Work::new().buffer::<f32>(&lengths).with_flops(1e6)));
    }
}
