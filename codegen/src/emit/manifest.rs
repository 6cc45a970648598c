//! A library's manifest, in Futhark's schema.

use serde_json::{Map, Value as Json, json};

use super::symbols::{self, Symbols};
use super::tables::entries;
use crate::check::{Class, Resolved};
use crate::futhark;
use crate::ir::{Entry, Program, Value};

pub(super) fn emit(program: &Program, symbols: &Symbols) -> String {
    let entry_points: Map<_, _> =
        entries(program).map(|(_, entry)| (entry.name.clone(), describe_entry(entry, symbols))).collect();
    let handles = symbols.types.all.iter().enumerate().filter(|&(index, _)| !symbols.is_scalar(index));
    let types: Map<_, _> =
        handles.map(|(index, ty)| (ty.name.clone(), describe_type(index, ty, symbols))).collect();
    let version = format!("{} (Granule {})", futhark::Release::ALL[0], env!("CARGO_PKG_VERSION"));
    let manifest =
        json!({"backend": "multicore", "version": version, "entry_points": entry_points, "types": types});
    format!("{manifest:#}\n")
}

fn describe_entry(entry: &Entry, symbols: &Symbols) -> Json {
    let port = |value: &Value| json!({"type": symbols.types.all[symbols.types.of(value)].name, "unique": value.unique});
    let inputs = entry.arguments.iter().map(|(name, value)| {
        let mut input = port(value);
        input["name"] = json!(name);
        input
    });
    let outputs: Json = entry.results.iter().map(port).collect();
    json!({"cfun": symbols::entry(&entry.name), "inputs": Json::from_iter(inputs), "outputs": outputs, "tuning_params": []})
}

fn describe_type(index: usize, ty: &Resolved, symbols: &Symbols) -> Json {
    let functions =
        |verbs: &[&str]| Json::from_iter(verbs.iter().map(|&verb| (verb, symbols.function(verb, index))));
    let name = |ty: usize| &symbols.types.all[ty].name;
    let ctype = symbols.c_type(index);
    if let Class::Plain(leaf) = ty.class {
        let ops = functions(&["free", "index", "new", "new_raw", "shape", "values", "values_raw"]);
        return json!({"kind": "array", "ctype": ctype, "elemtype": leaf.element_name(), "rank": leaf.rank, "ops": ops});
    }

    let (key, mut extra) = match (&ty.class, ty.rows) {
        (Class::Record, None) => ("record", functions(&["new"])),
        (Class::Record, Some(_)) => ("record_array", functions(&["zip", "index", "shape"])),
        (Class::Sum { .. }, _) => ("sum", functions(&["variant"])),
        _ => ("opaque_array", functions(&["index", "shape"])),
    };
    if let Some((rank, element)) = ty.rows {
        (extra["rank"], extra["elemtype"]) = (json!(rank), json!(name(element)));
    }
    let member = |verb, member| symbols.member_function(verb, index, member);
    let mut parts = ty.parts.iter();
    match &ty.class {
        Class::Record => {
            let fields = parts.map(|part| json!({"name": part.name, "type": name(part.ty), "project": member("project", &part.name)}));
            extra["fields"] = fields.collect();
        }
        Class::Sum { variants, .. } => {
            let variants = variants.iter().map(|(variant, count)| {
                let payload: Vec<_> = parts.by_ref().take(*count).map(|part| name(part.ty)).collect();
                let (construct, destruct) = (member("new", variant), member("destruct", variant));
                json!({"name": variant, "payload": payload, "construct": construct, "destruct": destruct})
            });
            extra["variants"] = variants.collect();
        }
        _ => {}
    }
    let mut described =
        json!({"kind": "opaque", "ctype": ctype, "ops": functions(&["free", "store", "restore"])});
    if !matches!(ty.class, Class::Opaque) || ty.rows.is_some() {
        described[key] = extra;
    }
    described
}
