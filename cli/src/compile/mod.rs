//! `granule compile`

mod from_futhark;
mod futhark_input;
mod output;
mod text;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, bail, ensure};
use granule_cli::futhark::library::{Library, c_compiler};
use granule_codegen::futhark::{Recovery, recover_atomics};
use granule_codegen::{Error, Form, Program};

use self::output::Kind;
use crate::failure::Usage;
use crate::futhark_command::replace;
use crate::terminal::note;

/// Turn loop IR or a Futhark program into C that runs on Granule
#[derive(clap::Args)]
#[command(after_help = AFTER_HELP)]
pub(crate) struct Args {
    #[command(flatten)]
    product: Product,
    /// IR text, or a .fut file if Futhark 0.25.27 is on the PATH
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

const C_FLAGS: &str = "-O3 -std=c11 -fno-math-errno";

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

/// A program, and what to call the text that its errors point into.
struct Source {
    program: Program,
    name: String,
    recovery: Recovery,
}

impl Source {
    fn parse(text: &str, name: String) -> Result<Self> {
        let mut program = Program::parse(text).map_err(|error| located(&name, &error))?;
        Ok(Self { recovery: recover_atomics(&mut program), program, name })
    }

    fn tell_of_recovery(&self, input: &Path) {
        let (Recovery { retry_loops, histograms, .. }, input) = (self.recovery, input.display());
        let cause = "Futhark prints its atomics as a bare AtomicOp";
        if retry_loops > 0 {
            note(format!(
                "{input}: {cause}; compare-exchanges restored from their retry loops: {retry_loops}"
            ));
        }
        if histograms > 0 {
            note(format!(
                "{input}: {cause}; histograms that always use private copies instead: {histograms}"
            ));
        }
    }
}

fn located(name: &str, error: &Error) -> anyhow::Error {
    anyhow!("{name}:{}{error}", if error.position().is_some() { "" } else { " " })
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
        false => Source::parse(&text::read(&args.input)?, args.input.display().to_string()),
    };
    // All the checks come first, before the slow steps and before any file is written.
    if args.product.ir {
        let path = claim(Kind::Ir)?;
        let source = read()?;
        source.tell_of_recovery(&args.input);
        return replace(&path, source.program.to_string().as_bytes());
    }
    let form = args.product.form();
    let (linked, interface) = match form {
        Form::Executable | Form::Server => (Some((claim(Kind::Linked)?, Library::find()?)), vec![]),
        _ => (None, vec![claim(Kind::Header)?, claim(Kind::Manifest)?]),
    };
    let c_file = claim(Kind::Source)?;

    let source = read()?;
    let generated = source.program.generate(form).map_err(|error| located(&source.name, &error))?;
    source.tell_of_recovery(&args.input);
    for (path, text) in interface.iter().zip(generated.header().into_iter().chain(generated.manifest())) {
        replace(path, text.as_bytes())?;
    }
    replace(&c_file, generated.source().as_bytes())?;
    linked.map_or(Ok(()), |(program, library)| compile_c(&c_file, &program, &library))
}

/// Spells a path so that the C compiler cannot take it for an option.
fn as_operand(path: &Path) -> PathBuf {
    if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        Path::new(".").join(path)
    } else {
        path.into()
    }
}

fn compile_c(source: &Path, program: &Path, library: &Library) -> Result<()> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
    let mut compiler =
        variable("CC").filter(|_| variable("GRANULE_CC").is_none()).map_or_else(c_compiler, Command::new);
    let flags = env::var("CFLAGS").unwrap_or_else(|_| C_FLAGS.into());
    compiler.args(flags.split_whitespace()).arg(as_operand(source)).arg("-o").arg(as_operand(program));
    let name = compiler.get_program().display().to_string();
    let status = compiler.args(library.link_flags()).status();
    let status = status.with_context(|| format!("cannot run the C compiler `{name}`; set CC to one"))?;
    ensure!(status.success(), "`{name}` could not compile {} ({status})", source.display());
    Ok(())
}
