//! What tables and plots call a model's series and numbers. No prediction depends on it.

use super::storage::List;
use super::{Arch, Heap, Model, RawModel, Refused, Series, Storage};
use crate::memory::Allocator;

/// What a model's samples measure. Whatever this module calls microseconds is in this unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unit {
    /// Time.
    #[default]
    Microseconds,
    /// Energy.
    Joules,
}

/// The name that `unit` has in files.
pub const fn unit_name(unit: Unit) -> &'static str {
    match unit {
        Unit::Microseconds => "microseconds",
        Unit::Joules => "joules",
    }
}

impl<S: Storage> Model<S> {
    /// What its samples measure.
    pub fn unit(&self) -> Unit {
        self.unit
    }

    /// Says what its samples measure. No number is converted.
    pub fn set_unit(&mut self, unit: Unit) {
        self.unit = unit;
    }

    /// What its tasks' sizes count, if that has been said.
    pub fn size_unit(&self) -> Option<&str> {
        read(&self.size_unit)
    }
}

impl<S: Storage> Series<S> {
    /// The implementation's name, if it has one.
    pub fn name(&self) -> Option<&str> {
        read(&self.name)
    }
}

impl<A: Allocator + Clone> Model<Heap<A>> {
    /// Names an implementation on an architecture, for tables and plots. The name may be any text; an empty one is none.
    ///
    /// # Errors
    ///
    /// If there is no room for the series or its name.
    pub fn set_name(&mut self, arch: Arch, implementation: usize, name: &str) -> Result<(), Refused> {
        write(&mut self.series_mut(arch, implementation)?.name, name)
    }

    /// Says what its tasks' sizes count, such as `"keys"`, for tables and plots. Buffers need none: theirs are bytes.
    ///
    /// # Errors
    ///
    /// If there is no room for the text.
    pub fn set_size_unit(&mut self, unit: &str) -> Result<(), Refused> {
        write(&mut self.size_unit, unit)
    }
}

#[inline]
fn read(label: &[u8]) -> Option<&str> {
    str::from_utf8(label).ok().filter(|text| !text.is_empty())
}

fn write(label: &mut impl List<u8>, text: &str) -> Result<(), Refused> {
    label.make_room(text.len())?;
    label.truncate(0);
    text.bytes().try_for_each(|byte| label.try_push(byte))
}

/// Gives `label` the `text`, if there is one and there is room for it. Inline storage has none.
pub(super) fn adopt(label: &mut impl List<u8>, text: Option<&str>) {
    let _ = text.map(|text| write(label, text));
}
