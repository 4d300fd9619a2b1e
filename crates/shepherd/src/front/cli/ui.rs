//! `shepherd ui`

use std::path::PathBuf;

use super::{Passed, output, render};
use crate::base::context::Context;
use crate::base::error::{Error, Result};
use crate::base::process::{give_up_stdin, open_in_browser};
use crate::front::web::Server;
use crate::lane::project::Project;

const EXAMPLES: &str = "\
Examples:
  shepherd ui
  shepherd ui --pr
  shepherd ui --port 7420 --no-open";

/// Show the board, diffs and settings in a browser
///
/// Serves this repository on 127.0.0.1 until Ctrl-C, and prints the URL. Whoever has that URL can
/// run commands as you, so keep it to yourself.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Listen on this port [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the URL
    #[arg(long)]
    no_open: bool,
    /// Add each lane's pull request, through gh. Without this, nothing uses the network
    #[arg(long)]
    pr: bool,
    /// Act as if started in this folder
    #[arg(long, value_name = "PROJECT", default_value = ".")]
    root: PathBuf,
}

pub(super) fn run(context: &Context, args: Args) -> Result<Passed> {
    give_up_stdin().map_err(|error| Error::io("read it", "/dev/null", error))?;
    let project = Project::open(context, &args.root)?;
    let server = Server::bind(&project, args.port.unwrap_or(0), args.pr)?;
    let url = server.url();
    output::verbatim(&format!("{url}\n"))?;
    if !args.no_open && open_in_browser(&url).is_err() {
        output::note(&render::caution(
            "no browser could be started; open the URL yourself",
        ));
    }
    output::note("Serving until Ctrl-C.\n");
    server.serve(context).map(|()| true)
}
