//! For a command whose user is at a browser, and not at the terminal.

use std::fs::File;
use std::io;

/// The browser gets a session of its own, so Ctrl-C does not close it.
pub(crate) fn open_in_browser(url: &str) -> io::Result<()> {
    open::that_detached(url)
}

/// From here on no child waits for input, and each leads a group that can be stopped whole.
pub(crate) fn give_up_stdin() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdin(File::open("/dev/null")?)?)
}
