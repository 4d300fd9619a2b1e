//! Writes messages to stdout, and makes sure that somebody took them.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{self, FileType, OFlags};

use crate::base::error::{Code, Error, Result};

/// A caller may read only after this command has exited.
const PATIENCE: Duration = Duration::from_secs(3);
const TICK: Duration = Duration::from_micros(250);

pub(super) fn write(text: &str) -> Result<()> {
    try_writing(text.as_bytes()).map_err(|error| {
        let message = format!("cannot write all to stdout, so the messages stay unread: {error}");
        Error::new(Code::Io, message)
    })
}

/// A pipe takes what its reader will never look at. So the last byte follows only once the rest has
/// been read: a reader such as `head`, which has seen enough by then, leaves that byte behind.
fn try_writing(text: &[u8]) -> io::Result<()> {
    let Some((last, rest)) = text.split_last() else {
        return Ok(());
    };
    let (mut stdout, file) = (anstream::stdout(), fs::fstat(io::stdout())?);
    if was_closed(&file)? {
        return Err(rustix::io::Errno::BADF.into());
    }
    let start = Instant::now();
    for part in [rest, &[*last]] {
        stdout.write_all(part).and_then(|()| stdout.flush())?;
        if FileType::from_raw_mode(file.st_mode) == FileType::Fifo {
            await_reader(start)?;
        }
    }
    Ok(())
}

/// Rust opens `/dev/null` in place of a closed stdout, and unlike a shell, for reading too.
fn was_closed(file: &fs::Stat) -> io::Result<bool> {
    let is_null =
        fs::stat("/dev/null").is_ok_and(|it| (it.st_dev, it.st_ino) == (file.st_dev, file.st_ino));
    Ok(is_null && fs::fcntl_getfl(io::stdout())? & OFlags::RWMODE == OFlags::RDWR)
}

fn await_reader(start: Instant) -> io::Result<()> {
    let (stdout, tick) = (io::stdout(), Timespec::try_from(TICK).ok());
    let is_unread = || rustix::io::ioctl_fionread(stdout.as_fd()).is_ok_and(|it| it > 0);
    while is_unread() && start.elapsed() < PATIENCE {
        let mut pipe = [PollFd::new(&stdout, PollFlags::empty())];
        if rustix::event::poll(&mut pipe, tick.as_ref()) == Ok(1) && is_unread() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
    }
    Ok(())
}
