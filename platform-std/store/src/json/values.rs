//! The format's kinds of value.

use super::events::{Event, Value};

pub(super) trait FromJson: Sized {
    fn read(value: Value<'_, '_>) -> Result<Self, String>;
}

/// Defines `$name`, which reads an object with these fields, required and then optional, and makes a `$output`
/// of them.
macro_rules! object {
    ($name:ident -> $output:ty, $expected:literal,
     [$($required:ident: $required_type:ty),*], [$($optional:ident: $optional_type:ty),*], $convert:block) => {
        struct $name($output);

        impl FromJson for $name {
            fn read(value: Value<'_, '_>) -> Result<Self, String> {
                $(let mut $required = None::<$required_type>;)*
                $(let mut $optional = None::<$optional_type>;)*
                value.fields($expected, &mut |name, field| match name {
                    $(stringify!($required) => values::fill(&mut $required, name, field),)*
                    $(stringify!($optional) => values::fill(&mut $optional, name, field),)*
                    _ => Err(format!("unknown field {}", excerpt(name.as_bytes()))),
                })?;
                $(let $required = $required.ok_or(concat!("missing field `", stringify!($required), "`"))?;)*
                Ok(Self($convert))
            }
        }
    };
}

pub(super) use object;

#[inline]
pub(super) fn fill<T: FromJson>(
    slot: &mut Option<T>,
    name: &str,
    field: Value<'_, '_>,
) -> Result<(), String> {
    if slot.is_some() {
        return Err(format!("duplicate field `{name}`"));
    }
    *slot = Some(T::read(field)?);
    Ok(())
}

impl FromJson for String {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        value.text().map(Self::from)
    }
}

impl FromJson for bool {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        if let Event::Boolean(truth) = value.first { Ok(truth) } else { Err(value.mismatch("a boolean")) }
    }
}

impl FromJson for f64 {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        let Event::Number(digits) = &value.first else { return Err(value.mismatch("a number")) };
        digits
            .parse()
            .ok()
            .filter(|real: &f64| real.is_finite())
            .ok_or_else(|| "a number is out of range".into())
    }
}

fn whole<T: TryFrom<u64>>(value: &Value<'_, '_>) -> Option<T> {
    let Event::Number(digits) = &value.first else { return None };
    // Some tools write a count as `12.0`.
    let is_exact = |real: &f64| real.is_sign_positive() && *real < 9e15 && real.fract() == 0.0;
    digits
        .parse()
        .ok()
        .or_else(|| digits.parse().ok().filter(is_exact).map(|real| real as u64))?
        .try_into()
        .ok()
}

macro_rules! whole_numbers {
    ($($type:ty),*) => {$(
        impl FromJson for $type {
            fn read(value: Value<'_, '_>) -> Result<Self, String> {
                whole(&value).ok_or_else(|| value.mismatch(&format!("a whole number from 0 to {}", Self::MAX)))
            }
        }
    )*};
}
whole_numbers!(u8, u32, u64);

/// A number, or a string for one that is not finite.
#[derive(Clone, Copy)]
pub(super) struct Real(pub(super) f64);

impl FromJson for Real {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        let Event::String(text) = &value.first else { return f64::read(value).map(Self) };
        let real = text.parse::<f64>().ok().filter(|real| !real.is_finite());
        real.map(Self).ok_or_else(|| value.mismatch("a number, \"nan\" or \"inf\""))
    }
}

/// A row's key, as hexadecimal digits.
pub(super) struct Key(pub(super) u64);

impl FromJson for Key {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        u64::from_str_radix(&value.text()?, 16).map(Self).map_err(|_| "a key must be hexadecimal".into())
    }
}

/// An array that is refused as soon as it exceeds `MOST` items.
pub(super) struct List<T, const MOST: usize>(pub(super) Vec<T>);

impl<const MOST: usize> List<Real, MOST> {
    pub(super) fn reals(self) -> Vec<f64> {
        self.0.into_iter().map(|real| real.0).collect()
    }
}

impl<T: FromJson, const MOST: usize> FromJson for List<T, MOST> {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        let mut list = Vec::new();
        value.items(MOST, &mut |item| T::read(item).map(|item| list.push(item)))?;
        Ok(Self(list))
    }
}

impl<T: FromJson, const LEN: usize> FromJson for [T; LEN] {
    fn read(value: Value<'_, '_>) -> Result<Self, String> {
        List::<T, LEN>::read(value)?.0.try_into().map_err(|_| format!("expected an array of {LEN} items"))
    }
}

/// The format and version of any release's file, whatever else that holds.
#[derive(Default)]
pub(super) struct Heading {
    pub(super) format: String,
    pub(super) version: u64,
}

impl Heading {
    /// Fills itself in as it reads, so that what follows the version need not even be JSON.
    pub(super) fn fill(&mut self, file: Value<'_, '_>) -> Result<(), String> {
        file.fields("an object", &mut |name, field| match name {
            "format" => String::read(field).map(|format| self.format = format),
            "version" => u64::read(field).map(|version| self.version = version),
            _ => field.skip(),
        })
    }
}
