//! `shepherd completions`, `man` and `schema`: the program's descriptions of itself.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValue, PossibleValuesParser};
use clap::{Command, CommandFactory};

use super::{Cli, Passed, output};
use crate::base::error::{Error, Result};
use crate::base::fs;
use crate::base::text::display_path;
use crate::front::schema;

/// Print the completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  shepherd completions bash > shepherd.bash
  shepherd completions fish | source")]
pub(super) struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Write a man page for every command, and print their folder
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shepherd man --output ~/.local/share/man/man1")]
pub(super) struct ManArgs {
    /// The folder for the pages; earlier ones are replaced
    #[arg(long, value_name = "DIR")]
    output: PathBuf,
}

/// Print the JSON Schema of the reports
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shepherd schema\n  shepherd schema lane-check")]
pub(super) struct SchemaArgs {
    /// One report; `status` stands for `shepherd.status.v1` [default: all]
    #[arg(value_parser = PossibleValuesParser::new(schema::names().map(|it| PossibleValue::new(it).alias(schema::key(it)))))]
    report: Option<String>,
}

pub(super) fn completions(args: CompletionsArgs) -> Result<Passed> {
    output::verbatim(&super::shell::complete::script(args.shell, Cli::command())).map(|()| true)
}

pub(super) fn man(ManArgs { output: folder }: ManArgs) -> Result<Passed> {
    std::fs::create_dir_all(&folder)
        .map_err(|error| Error::io("create the folder", &folder, error))?;
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    write_pages(&cli, &folder)?;
    output::verbatim(&format!("{}\n", display_path(&folder))).map(|()| true)
}

fn write_pages(command: &Command, folder: &Path) -> Result<()> {
    let source = concat!("shepherd ", env!("CARGO_PKG_VERSION"));
    let page = clap_mangen::Man::new(command.clone()).source(source);
    let (path, mut roff) = (folder.join(page.get_filename()), Vec::new());
    page.render(&mut roff)
        .map_err(|error| Error::io("write it", &path, error))?;
    let roff = String::from_utf8_lossy(&roff).replace(".SH EXTRA\n", ".SH EXAMPLES\n");
    fs::replace_public(&path, roff.as_bytes())?;
    let mut inner = command.get_subcommands().filter(|it| !it.is_hide_set());
    inner.try_for_each(|it| write_pages(it, folder))
}

pub(super) fn schema(args: SchemaArgs) -> Result<Passed> {
    output::json(&schema::document(args.report.as_deref())).map(|()| true)
}
