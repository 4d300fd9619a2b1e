//! Tells that a file has not changed, by its change time, which no program can set.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use borsh::{BorshDeserialize, BorshSerialize};
use rustix::fs::Stat;
use rustix::io::Errno;

/// A second write within one tick of the kernel's clock leaves the change time as it was. A tick
/// lasts at most 10 ms.
const SETTLING: Duration = Duration::from_millis(100);
/// For a filesystem that keeps whole seconds.
const COARSE_SETTLING: Duration = Duration::from_secs(2);

/// While a path gives the same stamp, it holds the same thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) enum Stamp {
    Absent,
    Present {
        inode: u64,
        size: u64,
        mode: u32,
        changed: i64,
    },
}

/// Stamps files on one filesystem, for a check that starts now.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamper {
    /// Files on an overlay report the devices of its layers.
    device: Option<u64>,
    start: Duration,
}

#[allow(
    clippy::unnecessary_cast,
    reason = "the fields' types differ between systems"
)]
impl Stamper {
    /// `None` unless the filesystem at `folder` is known to keep true change times.
    pub fn on(folder: &Path) -> Option<Self> {
        let start = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
        let device = match filesystem(folder)? {
            Filesystem::Local => Some(rustix::fs::stat(folder).ok()?.st_dev as u64),
            Filesystem::Overlay => None,
        };
        Some(Self { device, start })
    }

    /// `None` for a file that is too new, that is on another filesystem, or that cannot be seen.
    pub fn stamp(&self, looked: rustix::io::Result<Stat>) -> Option<Stamp> {
        let stat = match looked {
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => return Some(Stamp::Absent),
            other => other.ok()?,
        };
        let changed = Duration::new(
            stat.st_ctime.try_into().ok()?,
            stat.st_ctime_nsec.try_into().ok()?,
        );
        let settling = if changed.subsec_nanos() == 0 {
            COARSE_SETTLING
        } else {
            SETTLING
        };
        let is_here = self.device.is_none_or(|it| it == stat.st_dev as u64);
        (is_here && changed.saturating_add(settling) < self.start).then_some(Stamp::Present {
            inode: stat.st_ino as u64,
            size: stat.st_size as u64,
            mode: stat.st_mode as u32,
            changed: changed.as_nanos() as i64,
        })
    }

    pub fn stamp_path(&self, path: &Path) -> Option<Stamp> {
        self.stamp(rustix::fs::lstat(path))
    }
}

enum Filesystem {
    Local,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Overlay,
}

#[cfg(target_os = "linux")]
fn filesystem(folder: &Path) -> Option<Filesystem> {
    const EXT: u32 = 0xEF53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683E;
    const BCACHEFS: u32 = 0xCA45_1A4E;
    const F2FS: u32 = 0xF2F5_2010;
    const ZFS: u32 = 0x2FC1_2FC1;
    const TMPFS: u32 = 0x0102_1994;
    const OVERLAY: u32 = 0x794C_7630;
    match rustix::fs::statfs(folder).ok()?.f_type as u32 {
        EXT | XFS | BTRFS | BCACHEFS | F2FS | ZFS | TMPFS => Some(Filesystem::Local),
        OVERLAY => Some(Filesystem::Overlay),
        _ => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn filesystem(folder: &Path) -> Option<Filesystem> {
    let name = rustix::fs::statfs(folder)
        .ok()?
        .f_fstypename
        .map(|it| it as u8);
    name.starts_with(b"apfs\0").then_some(Filesystem::Local)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::long_ago(90, 1, true)]
    #[case::within_a_tick(100, 450_000_000, false)]
    #[case::some_ticks_ago(100, 300_000_000, true)]
    #[case::whole_seconds(99, 0, false)]
    #[case::whole_seconds_long_ago(98, 0, true)]
    #[case::in_the_future(101, 1, false)]
    #[case::before_the_epoch(-1, 1, false)]
    fn only_a_settled_file_gets_a_stamp(
        #[case] seconds: i64,
        #[case] nanoseconds: u32,
        #[case] is_stamped: bool,
    ) {
        let stamper = Stamper {
            device: None,
            start: Duration::from_millis(100_500),
        };
        let mut stat = rustix::fs::stat("/").unwrap();
        (stat.st_ctime, stat.st_ctime_nsec) = (seconds, nanoseconds.into());
        assert_eq!(stamper.stamp(Ok(stat)).is_some(), is_stamped);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn nothing_on_an_unknown_filesystem_gets_a_stamp() {
        assert!(Stamper::on(Path::new("/proc")).is_none());
        let start = Duration::MAX;
        let elsewhere = Stamper {
            device: Some(rustix::fs::stat("/").unwrap().st_dev),
            start,
        };
        assert!(elsewhere.stamp_path(Path::new("/")).is_some());
        assert!(elsewhere.stamp_path(Path::new("/proc/self")).is_none());
    }
}
