//! For a command whose user is at a browser, and not at the terminal.

use std::ffi::OsString;
use std::fs::File;
use std::io;

/// The browser gets a session of its own, so Ctrl-C does not close it.
pub(crate) fn open_in_browser(url: &str) -> io::Result<()> {
    open::that_detached(url)
}

/// The programs that `open_in_browser` tries, in order.
pub(crate) fn browser_openers() -> impl Iterator<Item = OsString> {
    (open::commands("").into_iter()).map(|it| it.get_program().to_owned())
}

/// From here on no child waits for input, and each leads a group that can be stopped whole.
pub(crate) fn give_up_stdin() -> io::Result<()> {
    Ok(rustix::stdio::dup2_stdin(File::open("/dev/null")?)?)
}
