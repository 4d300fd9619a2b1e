//! Work that Git misses because it believes a cache.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::files;
use crate::Fixture;
use crate::fixture::succeed;

impl Fixture {
    pub(super) fn edit_behind_stat_data(&self, path: &Path) {
        let folder = path.parent().unwrap();
        self.trust_mtime_alone(folder);
        files::age(path);
        self.git_in(folder, ["update-index", "-q", "--refresh"]);
        match fs::read_link(path) {
            Ok(target) => files::symlink(path, &shifted(target.into_os_string().into_vec())),
            Err(_) => files::write(path, &shifted(fs::read(path).unwrap()), false),
        }
        files::age(path);
    }

    pub(super) fn stale_fsmonitor(&self) {
        let monitor = self.sandbox.path("home/fsmonitor");
        files::script(&monitor, r"printf 'token\0'".as_ref());
        // Through `sh`, because another test's fork may still hold the new file open for writing.
        self.git([
            "config",
            "core.fsmonitor",
            &format!("sh {}", monitor.display()),
        ]);
        self.git(["config", "core.fsmonitorHookVersion", "2"]);
        for name in self.git(["ls-files", "-z"]).split_terminator('\0') {
            files::age(&self.here.join(name));
        }
        self.git(["update-index", "--fsmonitor"]);
        self.fill_caches();
    }

    pub(super) fn stale_untracked_cache(&self, path: &Path) {
        let folder = path.parent().unwrap();
        self.trust_mtime_alone(folder);
        self.git(["config", "core.untrackedCache", "true"]);
        // Git lists no FIFO, and with one here the folder's size is already what it will be.
        succeed(self.command("mkfifo").arg(path));
        [folder, &self.here].into_iter().for_each(files::age);
        self.fill_caches();
        files::clear(path);
        files::write(path, "work\n".as_ref(), false);
        files::age(folder);
    }

    fn trust_mtime_alone(&self, folder: &Path) {
        self.git_in(folder, ["config", "core.trustctime", "false"]);
        self.git_in(folder, ["config", "core.checkStat", "minimal"]);
    }

    /// The first status creates a cache, and the second marks its entries valid.
    fn fill_caches(&self) {
        self.git(["status"]);
        self.git(["status"]);
    }
}

/// Moves each lower-case letter one place on, which keeps the length.
fn shifted(mut bytes: Vec<u8>) -> OsString {
    assert!(
        bytes.iter().any(u8::is_ascii_lowercase),
        "no letter to change"
    );
    for byte in bytes.iter_mut().filter(|byte| byte.is_ascii_lowercase()) {
        *byte = b'a' + (*byte - b'a' + 1) % 26;
    }
    OsString::from_vec(bytes)
}
