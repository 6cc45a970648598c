//! Turns a parallel loop IR into C that runs on Granule: a library, an executable, a server or firmware.
//!
//! A [`Program`] comes from a [`Builder`] or from text, which may be what Futhark prints. It goes through four
//! stages: parse, check, convert closures, emit. `docs/ir.md` is the reference for the IR, and
//! `docs/codegen.md` for the C.
//!
//! ```
//! use granule_codegen::{AtomicOp, Builder, Cell, Expr, Form, Op, Parallel, Program, Type};
//!
//! let mut builder = Builder::new();
//! builder.function("sum", |f| {
//!     let (numbers, [length]) = f.array_argument("numbers", Type::I64);
//!     let sum = f.scalar_result("sum", Type::I64);
//!     let memory = f.declare_memory("total");
//!     let total = Cell::new(memory, Type::I64, 0);
//!     f.allocate(memory, 8);
//!     f.write(total.clone(), 0);
//!     f.operation(Parallel::new("sum", length), |version| {
//!         version.parallel_loop(
//!             "add",
//!             |prologue| prologue.declare("part", Type::I64),
//!             |body, &part, index| {
//!                 let number = body.read("number", Cell::new(numbers, Type::I64, index));
//!                 body.assign(part, Expr::binary(Op::Add, Type::I64, part, number));
//!             },
//!             |epilogue, &part| _ = epilogue.atomic(AtomicOp::Add, total.clone(), part),
//!         );
//!     });
//!     let found = f.read("found", total);
//!     f.assign(sum, found);
//! });
//! let program = builder.finish()?;
//!
//! let c = program.generate(Form::Library)?;
//! assert!(c.header().unwrap().contains("futhark_entry_sum"));
//!
//! let text = program.to_string();
//! assert_eq!(Program::parse(&text)?.to_string(), text);
//! # Ok::<(), granule_codegen::Error>(())
//! ```
#![forbid(unsafe_code)]

mod build;
mod check;
mod closure;
mod emit;
mod error;
pub mod futhark;
mod ir;
pub mod limits;
mod lines;
mod text;

pub use build::{Builder, Code, FunctionBuilder, Parallel};
pub use emit::{Form, Generated};
pub use error::Error;
pub use ir::{AtomicOp, Cell, Expr, Message, Op, Program, Schedule, Type, Value, Var, View};
