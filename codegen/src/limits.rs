//! The largest programs accepted. The limits keep generation linear and its stack small, and they keep the C
//! within what compilers take. A later release may raise them.

use crate::error::{Position, Result, ensure};

/// Bytes of text.
pub const TEXT_BYTES: usize = 256 << 20;
/// Blocks within blocks. An `else if` does not nest. Clang stops at 256 brackets.
pub const BLOCK_DEPTH: usize = 128;
/// Operators within operators.
pub const EXPRESSION_DEPTH: usize = 200;
/// Bytes in a name.
pub const NAME_BYTES: usize = 16 << 10;
/// Dimensions of an array or a copy.
pub const RANK: usize = 64;
/// Elements of a static array.
pub const ARRAY_ELEMENTS: usize = 1 << 26;
/// Parameters of a function; arguments and results of an entry point; scalars and arrays in a type.
pub const WIDTH: usize = 4096;
/// Scalars and arrays in all types together.
pub const TYPE_LEAVES: usize = 1 << 20;

pub(crate) fn check_name(name: &str, at: Position) -> Result<()> {
    ensure!(name.len() <= NAME_BYTES, at, "a name is over the limit of {NAME_BYTES} bytes");
    Ok(())
}
