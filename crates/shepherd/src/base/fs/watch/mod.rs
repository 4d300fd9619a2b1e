//! Tells what changes in a set of folders.
//!
//! The kernel reports for as many folders as it can spare. The rest are looked at in turn, seldom
//! enough that looking takes under 1% of a core.

#[cfg(target_os = "linux")]
mod inotify;

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const SHORTEST_PAUSE: Duration = Duration::from_secs(1);
/// How much longer than a look the pause after it is.
const PAUSE_PER_LOOK: u32 = 150;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// An entry of a watched folder was written, made, moved or deleted.
    Entry { path: PathBuf, is_folder: bool },
    /// Something happened to this watched folder, or to an entry that it no longer has.
    Folder(PathBuf),
    /// Anything may have changed.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Overflow,
}

/// A change time.
type Moment = (i64, i64);

pub(crate) struct FolderWatch {
    #[cfg(target_os = "linux")]
    kernel: Option<inotify::Inotify>,
    /// Each folder that the kernel does not watch, with the latest change seen in it.
    polled: HashMap<PathBuf, Option<Moment>>,
    next_look: Instant,
}

impl FolderWatch {
    pub fn new() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            kernel: inotify::Inotify::new(),
            polled: HashMap::new(),
            next_look: Instant::now(),
        }
    }

    /// For how many folders the kernel would report, if for any.
    pub fn kernel_share() -> Option<usize> {
        #[cfg(target_os = "linux")]
        return inotify::Inotify::new().and_then(|mut it| it.add(Path::new("/")).map(|_| it.share));
        #[cfg(not(target_os = "linux"))]
        None
    }

    /// Watches just these folders, and not their subfolders. The first get the kernel's watches.
    /// Says whether any is new.
    pub fn watch(&mut self, folders: &[&Path]) -> bool {
        let wanted: HashSet<&Path> = folders.iter().copied().collect();
        self.polled.retain(|it, _| wanted.contains(it.as_path()));
        #[cfg(target_os = "linux")]
        if let Some(kernel) = &mut self.kernel {
            kernel.retain(|it| wanted.contains(it));
        }
        let mut has_new = false;
        for &folder in folders {
            if self.polled.contains_key(folder) {
                continue;
            }
            #[cfg(target_os = "linux")]
            if let Some(is_new) = self.kernel.as_mut().and_then(|it| it.add(folder)) {
                has_new |= is_new;
                continue;
            }
            (self.polled).insert(folder.to_owned(), look(folder, None, &mut Vec::new()));
            has_new = true;
        }
        has_new
    }

    /// How many folders are beyond the kernel's limit, so that a change there shows late.
    pub fn polled_folders(&self) -> usize {
        self.polled.len()
    }

    /// What has happened since the last call. It does not wait.
    pub fn events(&mut self) -> Vec<Event> {
        let mut events = Vec::new();
        #[cfg(target_os = "linux")]
        if let Some(kernel) = &mut self.kernel {
            kernel.read(&mut events);
        }
        let start = Instant::now();
        if start >= self.next_look {
            for (folder, latest) in &mut self.polled {
                let before = std::mem::replace(latest, look(folder, *latest, &mut events));
                events.extend(
                    (before.is_some() != latest.is_some()).then(|| Event::Folder(folder.clone())),
                );
            }
            self.next_look = start + SHORTEST_PAUSE.max(start.elapsed() * PAUSE_PER_LOOK);
        }
        events
    }
}

/// Reports what has changed in `folder` after `since`, and gives the time of the latest change.
fn look(folder: &Path, since: Option<Moment>, events: &mut Vec<Event>) -> Option<Moment> {
    let changed = |it: &Metadata| (it.ctime(), it.ctime_nsec());
    let is_news = |it: &Metadata| since.is_some_and(|since| changed(it) > since);
    let own = folder.symlink_metadata().ok()?;
    events.extend(is_news(&own).then(|| Event::Folder(folder.to_owned())));
    let mut latest = changed(&own);
    for entry in folder.read_dir().ok()?.flatten() {
        // A new subfolder shows in the time of this folder.
        if let Some(file) = entry.metadata().ok().filter(|it| !it.is_dir()) {
            latest = latest.max(changed(&file));
            events.extend(is_news(&file).then(|| Event::Entry {
                path: entry.path(),
                is_folder: false,
            }));
        }
    }
    Some(latest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    fn an_edit_and_a_deletion_are_seen_with_or_without_the_kernel(
        #[values(false, true)] is_polled: bool,
    ) {
        let (folder, mut watch) = (tempfile::tempdir().unwrap(), FolderWatch::new());
        #[cfg(target_os = "linux")]
        watch.kernel.take_if(|_| is_polled);
        let file = folder.path().join("a");
        std::fs::write(&file, "one").unwrap();
        assert!(watch.watch(&[folder.path()]) && !watch.watch(&[folder.path()]));
        assert!(!is_polled || watch.polled_folders() == 1);

        let mut after = |change: &dyn Fn()| {
            // Past a tick of the clock that stamps files.
            std::thread::sleep(Duration::from_millis(20));
            change();
            watch.next_look = Instant::now();
            watch.events()
        };
        assert_eq!(after(&|| drop(std::fs::read(&file))), []);
        let edit = Event::Entry {
            path: file.clone(),
            is_folder: false,
        };
        assert!(after(&|| std::fs::write(&file, "two").unwrap()).contains(&edit));
        assert_ne!(after(&|| std::fs::remove_file(&file).unwrap()), []);
        assert_eq!(after(&|| ()), []);
    }
}
