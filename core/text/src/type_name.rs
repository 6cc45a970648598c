//! Takes apart the names that `core::any::type_name` gives. Every function accepts any text.
//!
//! The keys of saved loops are made with these functions, so what they return for a real type name must not change.

/// Whether `byte` can be part of a path. All the bytes of a character beyond ASCII can.
fn is_in_path(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b':' || !byte.is_ascii()
}

/// Removes the start of `text`, up to the first byte that `goes_on` refuses.
fn take_while<'a>(text: &mut &'a str, goes_on: &mut dyn FnMut(u8) -> bool) -> &'a str {
    let mut len = 0;
    while len < text.len() && goes_on(text.as_bytes()[len]) {
        len += 1;
    }
    let taken;
    (taken, *text) = text.split_at(len);
    taken
}

/// Removes the next path from `text`, up to its generic arguments if it has any. It skips punctuation and lifetimes.
/// A segment in braces, which stands for a closure, is returned as [`CLOSURE`].
pub fn take_path_or_closure<'a>(text: &mut &'a str) -> Option<&'a str> {
    while let &[first, ..] = text.as_bytes() {
        if is_in_path(first) {
            let path = without_final_colons(take_while(text, &mut is_in_path));
            if !path.is_empty() {
                return Some(path);
            }
        } else if first == b'{' {
            take_while(text, &mut |byte| byte != b'}');
            return Some(CLOSURE);
        } else {
            *text = text.split_at(1).1;
            if first == b'\'' {
                take_while(text, &mut is_in_path);
            }
        }
    }
    None
}

/// What [`take_path_or_closure`] returns for a closure, however the compiler spelled it.
pub const CLOSURE: &str = "{closure}";

/// Like [`take_path_or_closure`], but it skips closures.
pub fn take_path<'a>(text: &mut &'a str) -> Option<&'a str> {
    loop {
        match take_path_or_closure(text) {
            Some(CLOSURE) => {}
            path => return path,
        }
    }
}

/// `path` without the `::` that comes before a closure or an `impl` block.
pub fn without_final_colons(mut path: &str) -> &str {
    while let [rest @ .., b':'] = path.as_bytes() {
        path = path.split_at(rest.len()).0;
    }
    path
}

/// Removes the next part of the path that `text` is in: some segments, a list of generic arguments, or a closure. It
/// returns `None` where the path ends.
pub fn take_part<'a>(text: &mut &'a str) -> Option<&'a str> {
    match *text.as_bytes() {
        [b'<' | b'{', ..] => {}
        [first, ..] if is_in_path(first) => return Some(take_while(text, &mut is_in_path)),
        _ => return None,
    }
    let (mut depth, mut previous, mut is_closed) = (0_usize, 0, false);
    Some(take_while(text, &mut |byte| {
        if is_closed {
            return false;
        }
        match (previous, byte) {
            (_, b'<' | b'{') => depth += 1,
            // The arrow of a function pointer's type closes nothing.
            (b'-', b'>') => {}
            (_, b'>' | b'}') => depth -= 1,
            _ => {}
        }
        (previous, is_closed) = (byte, depth == 0);
        true
    }))
}

/// After [`take_path`], removes the rest of that path: its generic arguments, its closures and its later segments.
pub fn take_rest_of_path<'a>(text: &mut &'a str) -> &'a str {
    let start = *text;
    while take_part(text).is_some() {}
    start.split_at(start.len() - text.len()).0
}

/// Removes the first segment of `path`, with the colons after it.
pub fn take_segment<'a>(path: &mut &'a str) -> &'a str {
    let segment = take_while(path, &mut |byte| byte != b':');
    take_while(path, &mut |byte| byte == b':');
    segment
}

/// Whether `type_name` is that of a pair of closures from rayon's own source. Under the stand-in for `rayon-core`,
/// every one of rayon's iterators and sorts is a `join` of such a pair.
pub fn is_join_in_rayon(type_name: &str) -> bool {
    let Some(mut text) = type_name.strip_prefix("(<") else { return type_name.starts_with("(rayon::") };
    // In `<Type as Trait>::method`, the type and the trait must both be rayon's.
    take_rest_of_path(&mut text).starts_with("rayon::") && text.starts_with(" as rayon::")
}
