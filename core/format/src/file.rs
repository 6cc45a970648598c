//! Writes the outermost object of Granule's format, which `docs/model-format.md` describes, with its loops and kappas.
//!
//! After its indent, each line starts with `"` or `{"`. The reader of logs relies on that to drop timestamps.

use core::fmt::{self, Display, Formatter};

use granule_scheduler::raw::{KappaPrior, LoopPrior};
use granule_text::json::Style::Spaced;
use granule_text::json::{Quoted, Writer};

use crate::body_key::BodyKey;
use crate::loop_key::LoopKey;

/// The value of the field `format`, which marks a file as Granule's.
pub const FORMAT: &str = "granule-model";
/// The latest version of the format. A file that needs nothing of it is written in an earlier one.
pub const VERSION: u64 = 2;

/// Writes a whole file, without a final newline. `model` and `loops` are the JSON texts of those fields.
#[inline]
pub fn write_file(
    f: &mut Formatter<'_>,
    version: u64,
    symbol: &str,
    model: Option<&dyn Display>,
    loops: Option<&dyn Display>,
    kappa: KappaPrior,
) -> fmt::Result {
    let file = Spaced.object(|file| {
        file.field("format", &Quoted(FORMAT));
        file.field("version", &version);
        file.new_line(" ").field("symbol", &Quoted(symbol));
        if let Some(model) = model {
            file.new_line(" ").field("model", model);
        }
        if let Some(loops) = loops {
            file.new_line(" ").field("loops", loops);
        }
        if kappa != KappaPrior::default() {
            file.new_line(" ").field("kappa", &Spaced.object(|object| write_kappa(object, kappa)));
        }
    });
    file.fmt(f)
}

/// The JSON text of the field `loops`, for the loops that `loops` gives.
pub fn loops_json<'a, I: Iterator<Item = (LoopKey<'a>, LoopPrior)>>(loops: impl Fn() -> I) -> impl Display {
    Spaced.array(move |array| {
        for (key, prior) in loops() {
            array.new_line("  ").item(&Spaced.object(|object| write_loop(object, key, prior)));
        }
    })
}

#[inline]
fn write_kappa(object: &mut Writer<'_>, kappa: KappaPrior) {
    object.field("awake_ns", &kappa.awake);
    object.field("wake_latency_ns", &kappa.wake_latency);
    object.field("wake_cost_ns", &kappa.wake_cost);
}

#[inline]
fn write_loop(object: &mut Writer<'_>, key: LoopKey<'_>, prior: LoopPrior) {
    match key {
        LoopKey::Name(name) => object.field("name", &Quoted(name)),
        LoopKey::Source { file, line, column, body } => {
            object.field("file", &Quoted(file));
            object.field("line", &line);
            object.field("column", &column);
            object.field("body", &Quoted(BodyKey::new(body)));
        }
    }
    object.field("log2_len", &prior.log2_len);
    object.field("work_ns", &prior.work);
    object.field("wide_ns", &prior.wide);
    object.field("halvings", &prior.halvings);
    object.field("threads", &prior.threads);
}
