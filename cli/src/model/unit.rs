//! Whether a model's numbers are times or energies, and how they are shown.

use granule::model::Unit;
use granule::raw::text::Time;
use granule::raw::{Form, Saved};

use crate::terminal;
use crate::units::number;

/// Says what the models that a command reads measure.
#[derive(clap::Args)]
pub(super) struct UnitArg {
    /// What the samples measure, which StarPU's files do not say
    #[arg(long)]
    unit: Option<Choice>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Choice {
    Microseconds,
    Joules,
}

impl UnitArg {
    /// Sets the unit of the model in `file`, which was read from this `form`.
    pub(super) fn apply(&self, file: &mut Saved, form: Form) {
        let Some(model) = &mut file.model else { return };
        match self.unit {
            Some(Choice::Microseconds) => model.set_unit(Unit::Microseconds),
            Some(Choice::Joules) => model.set_unit(Unit::Joules),
            None if form == Form::Starpu && file.symbol.to_lowercase().contains("energy") => {
                let symbol = &file.symbol;
                terminal::note(format_args!(
                    "{symbol} is taken by its name to be in joules; if not, give --unit microseconds"
                ));
                model.set_unit(Unit::Joules);
            }
            None => {}
        }
    }
}

/// The words for one [`Unit`].
#[derive(Clone, Copy)]
pub(super) struct Quantity {
    /// A heading.
    pub(super) name: &'static str,
    /// The unit of the model's numbers.
    pub(super) symbol: &'static str,
    /// What ends the names of JSON's fields.
    suffix: &'static str,
    /// The unit that takes a prefix, and how many millionths of it the model's unit is.
    base: (&'static str, f64),
}

impl Quantity {
    pub(super) const TIME: Self = Self { name: "time", symbol: "µs", suffix: "us", base: ("s", 1.0) };
    const ENERGY: Self = Self { name: "energy", symbol: "J", suffix: "j", base: ("J", 1e6) };

    pub(super) fn of(unit: Unit) -> Self {
        if unit == Unit::Joules { Self::ENERGY } else { Self::TIME }
    }

    /// `value` in the unit that suits it, and that unit. Joules take the same prefixes as seconds.
    pub(super) fn scaled(self, value: f64) -> (f64, String) {
        let (base, millionths) = self.base;
        let (value, unit) = Time { micros: value * millionths }.in_unit(4);
        (value, unit.replace('s', base))
    }

    pub(super) fn text(self, value: f64) -> String {
        let (value, unit) = self.scaled(value);
        format!("{} {unit}", number(value))
    }

    /// The JSON field for a value in the model's unit, such as `mean_us`.
    pub(super) fn field(self, name: &str) -> String {
        format!("{name}_{}", self.suffix)
    }
}
