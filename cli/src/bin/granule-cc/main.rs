//! A stand-in for the C compiler that puts Futhark's multicore programs on Granule's scheduler.
//!
//! It gives the real compiler a patched copy of each such file, and adds the library when linking. Any other
//! command line reaches the compiler as it is.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use granule::raw::text::Printable;
use granule_cli::futhark::library::{self, Library};
use granule_cli::futhark::patch::{self, Lines, Source};
use tempfile::TempDir;

/// Set for the real compiler, so that we notice if that is ourselves.
const ACTIVE: &str = "GRANULE_CC_IS_RUNNING";

/// Options whose next argument is no input, whatever it is called.
const TAKE_A_VALUE: [&str; 8] = ["-o", "--output", "-MF", "-MT", "-MQ", "-include", "-imacros", "-Xlinker"];
const STOP_BEFORE_LINKING: [&str; 4] = ["-c", "-S", "-E", "-fsyntax-only"];
const ONLY_LIST_DEPENDENCIES: [&str; 2] = ["-M", "-MM"];
/// Beginnings of the options that write a dependency file as well.
const ALSO_LIST_DEPENDENCIES: [&str; 3] = ["-MD", "-MMD", "-Wp,-M"];

/// A patched copy of a source, which lasts as long as this.
struct PatchedCopy {
    original: PathBuf,
    path: PathBuf,
    _folder: TempDir,
}

fn main() -> ExitCode {
    run(env::args_os().skip(1).collect()).unwrap_or_else(|error| {
        for line in format!("granule-cc: {error:#}").lines() {
            let _ = writeln!(io::stderr(), "{}", Printable(line));
        }
        ExitCode::FAILURE
    })
}

fn run(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    ensure!(
        env::var_os(ACTIVE).is_none(),
        "the C compiler is granule-cc itself; set GRANULE_CC to a real one"
    );
    let is_among = |argument: &OsStr, options: &[&str]| options.iter().any(|option| argument == *option);
    if arguments.iter().any(|argument| is_among(argument, &ONLY_LIST_DEPENDENCIES)) {
        return exit_code(compile(&arguments)?);
    }
    let given = arguments.clone();
    let any_begins =
        |start: &str| given.iter().any(|argument| argument.as_encoded_bytes().starts_with(start.as_bytes()));
    let links = !arguments.iter().any(|argument| is_among(argument, &STOP_BEFORE_LINKING));

    let (mut copies, mut needs_library, mut is_value) = (Vec::new(), false, false);
    for argument in &mut arguments {
        let is_input = !is_value && !argument.as_encoded_bytes().starts_with(b"-");
        is_value = !is_value && is_among(argument, &TAKE_A_VALUE);
        // Reading a pipe would empty it, and a missing file is the compiler's to report.
        if is_input && Path::new(argument).is_file() {
            needs_library |= prepare(argument, links, &mut copies)?;
        }
    }
    copies.iter().try_for_each(|copy| check_is_no_output(&copy.original, &given))?;
    if any_begins("-g") {
        arguments.extend(copies.iter().map(|PatchedCopy { original, path, .. }| {
            [OsStr::new("-fdebug-prefix-map"), path.as_os_str(), original.as_os_str()].join("=".as_ref())
        }));
    }
    if links && needs_library {
        // Or else the library would be read as source.
        if any_begins("-x") {
            arguments.extend(["-x".into(), "none".into()]);
        }
        arguments.extend(Library::find()?.link_flags(env::consts::OS));
    }

    let status = compile(&arguments)?;
    // A compiler that fails may leave a dependency file too.
    if !copies.is_empty() && ALSO_LIST_DEPENDENCIES.into_iter().any(any_begins) {
        list_dependencies_again(&given)?;
    }
    exit_code(status)
}

/// The compiler refuses to write over its own input, but it sees only our copy of `source`.
fn check_is_no_output(source: &Path, given: &[OsString]) -> Result<()> {
    let apart = given
        .windows(2)
        .filter(|pair| pair[0] == "-o" || pair[0] == "--output")
        .map(|pair| Path::new(&pair[1]));
    let joined = (given.iter().filter_map(|argument| argument.to_str())).filter_map(|argument| {
        argument.strip_prefix("--output=").or(argument.strip_prefix("-o")).map(Path::new)
    });
    let real = source.canonicalize().ok();
    ensure!(
        !apart.chain(joined).any(|output| output.canonicalize().ok() == real),
        "{} is both an input and the output; choose another name with -o",
        source.display()
    );
    Ok(())
}

/// The dependency files name our copies. Only the compiler knows where they are and how to quote in them, so it
/// writes them anew from the originals, and writes nothing else.
fn list_dependencies_again(given: &[OsString]) -> Result<()> {
    let mut compiler = library::c_compiler();
    compiler.args(given.iter().filter(|argument| *argument != "-E")).args(["-fsyntax-only", "-w"]);
    // What it has to say of the sources, it has just said.
    compiler.env(ACTIVE, "1").stdin(Stdio::null()).output().context("cannot run the C compiler again")?;
    Ok(())
}

fn compile(arguments: &[OsString]) -> Result<ExitStatus> {
    let mut compiler = library::c_compiler();
    compiler.args(arguments).env(ACTIVE, "1").status().with_context(|| {
        format!(
            "cannot run the C compiler {:?}; install one, or name it in GRANULE_CC",
            compiler.get_program()
        )
    })
}

fn exit_code(status: ExitStatus) -> Result<ExitCode> {
    let code = status.code().with_context(|| format!("the C compiler was ended by {status}"))?;
    Ok(u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from))
}

/// Points `input` at a patched copy if it needs one. Returns whether it uses our scheduler.
fn prepare(input: &mut OsString, links: bool, copies: &mut Vec<PatchedCopy>) -> Result<bool> {
    let path = Path::new(input);
    match path.extension().and_then(OsStr::to_str) {
        Some("c") => {}
        Some("o" | "obj" | "a") if links => return Ok(uses_our_scheduler(path)),
        _ => return Ok(false),
    }
    let program = match patch::read(path)? {
        Source::Multicore(program) => program,
        Source::Patched(_) => return Ok(true),
        Source::Other => return Ok(uses_our_scheduler(path)),
    };
    // The copy keeps its name, from which the compiler names what it writes.
    let folder =
        tempfile::Builder::new().prefix("granule-cc").tempdir().context("cannot make a temporary folder")?;
    let copy = folder.path().join(path.file_name().unwrap_or_default());
    fs::write(&copy, program.patch(path, Lines::Original)?)
        .with_context(|| format!("cannot write {}", copy.display()))?;
    copies.push(PatchedCopy { original: path.into(), path: copy.clone(), _folder: folder });
    *input = copy.into();
    Ok(true)
}

/// Whether a source, object or archive holds a patched program or one from `granule compile`, as its symbols show.
fn uses_our_scheduler(path: &Path) -> bool {
    let has = |bytes: &[u8], symbol: &[u8]| bytes.windows(symbol.len()).any(|window| window == symbol);
    fs::read(path)
        .is_ok_and(|bytes| has(&bytes, b"granule_context_new") && has(&bytes, b"futhark_context_new"))
}
