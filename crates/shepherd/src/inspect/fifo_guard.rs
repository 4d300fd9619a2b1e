//! Frees a Git that is stuck opening a FIFO named `.gitignore` or `.gitattributes`.
//!
//! Git opens those files with a blocking call. Looking for them first would slow every check, so
//! the search starts only once a check has taken suspiciously long.

use std::collections::BTreeSet;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use walkdir::WalkDir;

use crate::base::error::{Code, Error};

const SUSPICIOUS: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_millis(10);

/// Gives a doubt for each FIFO that Git was waiting on, and so read no rules from.
pub(super) fn watch(top: &Path, still_running: &dyn Fn(Duration) -> bool) -> Vec<Error> {
    if !still_running(SUSPICIOUS) {
        return Vec::new();
    }
    let walk = WalkDir::new(top)
        .into_iter()
        .filter_entry(|it| it.file_name() != ".git");
    let fifos: Vec<_> = (walk.flatten())
        .take_while(|_| still_running(Duration::ZERO))
        .filter(|it| it.file_type().is_fifo())
        .filter(|it| it.file_name() == ".gitignore" || it.file_name() == ".gitattributes")
        .collect();

    // This open succeeds only if a reader is waiting, and closing it gives that reader its end.
    let release = |path: &&Path| {
        let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::open(*path, flags, Mode::empty()).is_ok()
    };
    let mut released = BTreeSet::new();
    while !fifos.is_empty() && still_running(RETRY) {
        released.extend(fifos.iter().map(|it| it.path()).filter(release));
    }
    let doubt = |path: &Path| {
        let message = "is a FIFO, from which Git cannot read its rules";
        Error::new(Code::UnexpectedFileType, message).at(path.strip_prefix(top).unwrap_or(path))
    };
    released.into_iter().map(doubt).collect()
}
