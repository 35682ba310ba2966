//! `huddle completions` and `huddle man`: help that is generated from the command line's
//! definition.

use std::path::PathBuf;

use clap::CommandFactory as _;

use super::Cli;
use super::terminal::Terminal;
use crate::error::Result;
use crate::text;

/// Print a completion script for your shell
#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell that it is for
    shell: clap_complete::Shell,
}

/// Print the man page
#[derive(clap::Args)]
pub struct ManArgs {
    /// Write it, and one for each command, into this folder
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

impl CompletionsArgs {
    pub fn run(self, terminal: &Terminal) {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "huddle", &mut script);
        terminal.show([text::decode(&script)]);
    }
}

impl ManArgs {
    pub fn run(self, terminal: &Terminal) -> Result<()> {
        if let Some(folder) = self.out {
            fs_err::create_dir_all(&folder)?;
            return Ok(clap_mangen::generate_to(Cli::command(), folder)?);
        }
        let mut page = Vec::new();
        clap_mangen::Man::new(Cli::command()).render(&mut page)?;
        terminal.show([text::decode(&page)]);
        Ok(())
    }
}
