//! A model's names, units and settings, and its report.

use std::ffi::{CString, c_char, c_int};
use std::mem::MaybeUninit;

use granule::model::{Report, Unit};

use super::arch::Architecture;
use super::{OnArch, number, state};
use crate::context::cleared;
use crate::model::Model;
use crate::status::{self, Failure, enter};

/// Samples that are times.
pub const GRANULE_UNIT_MICROSECONDS: c_int = 0;
/// Samples that are energies. Whatever this header calls microseconds is then joules.
pub const GRANULE_UNIT_JOULES: c_int = 1;

/// Names an implementation on an architecture, for tables and plots. The name is UTF-8, and is copied and saved.
/// Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_set_name(
    model: Option<&Model>,
    arch: Option<&Architecture>,
    implementation: c_int,
    name: *const c_char,
) -> c_int {
    enter(|| {
        let OnArch { shared, arch, .. } = OnArch::new(model, arch)?;
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        shared.set_name(arch, number(implementation)?, unsafe { status::name(name) }?);
        Ok(())
    })
}

/// Says what sizes count, such as "keys", for tables and plots. The name is UTF-8, and is copied and saved. Not freestanding.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn granule_model_set_size_unit(model: Option<&Model>, name: *const c_char) -> c_int {
    enter(|| {
        // SAFETY: the header requires text to be null or a C string that lasts for the call.
        state(model)?.shared.set_size_unit(unsafe { status::name(name) }?);
        Ok(())
    })
}

/// Says what samples measure, with a `GRANULE_UNIT_` constant. That is saved, and no number is converted. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_set_unit(model: Option<&Model>, unit: c_int) -> c_int {
    enter(|| {
        state(model)?.shared.set_unit(match unit {
            GRANULE_UNIT_MICROSECONDS => Unit::Microseconds,
            GRANULE_UNIT_JOULES => Unit::Joules,
            _ => return Err(Failure::refused(c"the unit is unknown", unit)),
        });
        Ok(())
    })
}

/// Sets how many samples calibrate a task: at least 1, and 10 unless set. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_set_min_samples(model: Option<&Model>, samples: c_int) -> c_int {
    enter(|| match samples {
        1.. => state(model).map(|model| model.shared.set_min_samples(samples as u64)),
        _ => Err(Failure::refused(c"a task needs at least 1 sample", samples)),
    })
}

/// A frozen model ignores samples, so every prediction and choice stays the same. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_set_frozen(model: Option<&Model>, frozen: bool) -> c_int {
    enter(|| state(model).map(|model| model.shared.set_frozen(frozen)))
}

/// Describes all that the model holds, in the JSON of its file. Free the text with `granule_report_free`. Not freestanding.
#[unsafe(no_mangle)]
pub extern "C" fn granule_model_report(
    model: Option<&Model>,
    report: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    enter(|| {
        let (place, shared) = (cleared(report)?, &state(model)?.shared);
        let text = Report::new(shared.symbol()).model(&shared.snapshot()).to_string();
        *place = CString::new(text).expect("JSON escapes a NUL").into_raw();
        Ok(())
    })
}
