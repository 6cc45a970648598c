//! `granule compile`

mod c_compiler;
mod from_futhark;
mod futhark_input;
mod output;
mod text;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use granule_cli::futhark::library::Library;
use granule_codegen::futhark::{avoid_miscompiled, recover_atomics};
use granule_codegen::{Error, Form, Program};

use self::c_compiler::CCompiler;
use self::output::Kind;
use crate::failure::Usage;
use crate::futhark_command::replace;

/// Turn a Futhark program or loop IR into C that runs on Granule
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    product: Product,
    /// A .fut file, with Futhark 0.25.27 or 0.25.32 on the PATH; or IR text
    input: PathBuf,
    /// The name of the output, to which .c, .h and .json are added [default: INPUT without its extension]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Take Futhark's sequential code for a .fut file, which is smaller and suits a single core
    #[arg(long)]
    sequential: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Product {
    /// Write OUT.c, OUT.h and OUT.json, with Futhark's C API
    #[arg(long)]
    library: bool,
    /// Write OUT.c and compile it to OUT, which reads arguments and prints results (the default)
    #[arg(long)]
    executable: bool,
    /// Write OUT.c and compile it to OUT, which speaks Futhark's server protocol
    #[arg(long)]
    server: bool,
    /// Write OUT.c, OUT.h and OUT.json for a machine without an OS
    #[arg(long)]
    freestanding: bool,
    /// Write the checked IR to OUT.imp, and no C
    #[arg(long)]
    ir: bool,
}

const AFTER_HELP: &str = "\
Examples:
  granule compile sum.fut && echo '[1, 2, 3]' | ./sum
  granule compile --library kernel.imp -o build/kernel

A file that Granule did not generate is never replaced.
The C compiler is GRANULE_CC, or else CC, or else cc. CFLAGS replaces its flags, -O3 -std=c11 -fno-math-errno.";

impl Product {
    fn form(&self) -> Form {
        let chosen = [
            (self.library, Form::Library),
            (self.server, Form::Server),
            (self.freestanding, Form::Freestanding),
        ];
        chosen.into_iter().find(|&(is_chosen, _)| is_chosen).map_or(Form::Executable, |(_, form)| form)
    }
}

fn located(path: &Path, error: &Error) -> anyhow::Error {
    anyhow!("{}:{}{error}", path.display(), if error.position().is_some() { "" } else { " " })
}

fn read_ir(path: &Path) -> Result<Program> {
    let mut program = Program::parse(&text::read(path)?).map_err(|error| located(path, &error))?;
    avoid_miscompiled(&mut program).map_err(|error| located(path, &error))?;
    recover_atomics(&mut program);
    Ok(program)
}

pub(crate) fn run(args: Args) -> Result<()> {
    let is_futhark = args.input.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("fut"));
    if args.sequential && !is_futhark {
        bail!(Usage("--sequential needs a .fut file".into()));
    }
    let stem = args.output.unwrap_or_else(|| args.input.with_extension(""));
    let claim = |kind| output::claim(&stem, kind, &args.input);
    let read = || match is_futhark {
        true => from_futhark::compile(&args.input, args.sequential),
        false => read_ir(&args.input),
    };
    // All the checks come first, before the slow steps and before any file is written.
    if args.product.ir {
        let path = claim(Kind::Ir)?;
        return replace(&path, read()?.to_string().as_bytes());
    }
    let form = args.product.form();
    let (linked, interface) = match form {
        Form::Executable | Form::Server => {
            let compiler = CCompiler::find();
            (Some((claim(Kind::Linked(compiler.extension_for(&stem)))?, Library::find()?, compiler)), vec![])
        }
        _ => (None, vec![claim(Kind::Header)?, claim(Kind::Manifest)?]),
    };
    let c_file = claim(Kind::Source)?;

    let generated = read()?.generate(form).map_err(|error| match is_futhark {
        true => from_futhark::refusal(&args.input, error.cause()),
        false => located(&args.input, &error),
    })?;
    for (path, text) in interface.iter().zip(generated.header().into_iter().chain(generated.manifest())) {
        replace(path, text.as_bytes())?;
    }
    replace(&c_file, generated.source().as_bytes())?;
    linked.map_or(Ok(()), |(program, library, compiler)| compiler.link(&c_file, &program, &library))
}

/// Spells a path so that the C compiler cannot take it for an option.
fn as_operand(path: &Path) -> PathBuf {
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        Path::new(".").join(path)
    } else {
        path.into()
    }
}
