//! Changes to files that Git is not told about.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

/// Old enough that Git never treats an entry as racily clean, and so trusts its stat data.
const LONG_AGO: Timespec = Timespec {
    tv_sec: 1_500_000_000,
    tv_nsec: 0,
};

pub(super) fn write(path: &Path, text: &OsStr, keep_mtime: bool) {
    let before = keep_mtime.then(|| path.metadata().expect("a file whose mtime to keep"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text.as_encoded_bytes()).unwrap_or_else(|error| panic!("{path:?}: {error}"));
    if let Some(before) = before {
        let (tv_sec, tv_nsec) = (before.mtime(), before.mtime_nsec());
        set_mtime(path, Timespec { tv_sec, tv_nsec });
    }
}

pub(super) fn append(path: &Path, text: &OsStr) {
    let mut file = OpenOptions::new().append(true).open(path).unwrap();
    file.write_all(text.as_encoded_bytes()).unwrap();
}

pub(super) fn substitute(path: &Path, from: &str, to: &OsStr) {
    let text = fs::read_to_string(path).unwrap();
    assert!(text.contains(from), "{path:?} does not hold {from:?}");
    fs::write(path, text.replace(from, to.to_str().unwrap())).unwrap();
}

pub(super) fn script(path: &Path, body: &OsStr) {
    write(
        path,
        &[OsStr::new("#!/bin/sh"), body].join(OsStr::new("\n")),
        false,
    );
    chmod(path, "755");
}

/// Removes whatever is at `path`, and says whether there was anything.
pub(super) fn clear(path: &Path) -> bool {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => return false,
    }
    true
}

pub(super) fn symlink(path: &Path, target: &OsStr) {
    clear(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}

pub(super) fn chmod(path: &Path, mode: &str) {
    let mode = u32::from_str_radix(mode, 8).expect("an octal mode");
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    #[cfg(target_os = "linux")]
    if rustix::process::geteuid().is_root() {
        bind_children_by_permissions();
    }
}

/// Root reads through any permission by two capabilities. The bounding set belongs to a thread
/// and applies at `exec`, so this test's children lose them while the test itself keeps them.
#[cfg(target_os = "linux")]
fn bind_children_by_permissions() {
    use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
    for capability in [CapabilitySet::DAC_OVERRIDE, CapabilitySet::DAC_READ_SEARCH] {
        remove_capability_from_bounding_set(capability).expect("root may drop capabilities");
    }
}

pub(super) fn age(path: &Path) {
    set_mtime(path, LONG_AGO);
}

pub(crate) fn set_mtime(path: &Path, time: Timespec) {
    let times = Timestamps {
        last_access: time,
        last_modification: time,
    };
    rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)
        .unwrap_or_else(|error| panic!("{path:?}: {error}"));
}

pub(super) fn generate(folder: &Path, count: usize, bytes: usize, crlf: bool) {
    const PER_FOLDER: usize = 16;
    let end = if crlf { "\r\n" } else { "\n" };
    for number in 0..count {
        let group = number / PER_FOLDER;
        let path = folder.join(format!(
            "{:03}/{group:05}/{number:07}.txt",
            group / PER_FOLDER
        ));
        let line = format!("one more line of generated file number {number}{end}");
        write(
            &path,
            line.repeat(bytes.div_ceil(line.len())).as_ref(),
            false,
        );
        age(&path);
    }
}
