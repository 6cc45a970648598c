//! `granule completions`.

use clap::CommandFactory;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  granule completions bash > ~/.local/share/bash-completion/completions/granule"
)]
pub(crate) struct Args {
    shell: clap_complete::Shell,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    // The script goes into memory first, as the generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut crate::Cli::command(), "granule", &mut script);
    crate::terminal::print(script)
}
