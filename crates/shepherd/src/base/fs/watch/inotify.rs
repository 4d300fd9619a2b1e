//! The kernel's watches, of which all the user's programs share a fixed number.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use super::Event;

const LIMIT: &str = "/proc/sys/fs/inotify/max_user_watches";
const SMALLEST_DEFAULT_LIMIT: usize = 8192;
/// A flood of events must not keep a read from ending.
const MAX_EVENTS: usize = 1 << 15;

/// Reading a file is no event, since each board would then ask for the next.
const CHANGES: WatchFlags = WatchFlags::MODIFY
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::CREATE)
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::MOVE_SELF)
    .union(WatchFlags::EXCL_UNLINK)
    .union(WatchFlags::DONT_FOLLOW)
    .union(WatchFlags::ONLYDIR);

pub(super) struct Inotify {
    queue: OwnedFd,
    /// Half of the limit, which leaves the rest to editors and test watchers.
    pub share: usize,
    folders: HashMap<i32, PathBuf>,
    watches: BTreeMap<PathBuf, i32>,
}

impl Inotify {
    pub fn new() -> Option<Self> {
        let limit = std::fs::read_to_string(LIMIT).ok();
        let limit = limit.and_then(|it| it.trim().parse().ok());
        Some(Self {
            queue: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?,
            share: limit.unwrap_or(SMALLEST_DEFAULT_LIMIT) / 2,
            folders: HashMap::new(),
            watches: BTreeMap::new(),
        })
    }

    /// Whether a watch was added. `None` if there is none to spare.
    pub fn add(&mut self, folder: &Path) -> Option<bool> {
        if self.watches.contains_key(folder) {
            return Some(false);
        } else if self.watches.len() >= self.share {
            return None;
        }
        match inotify::add_watch(&self.queue, folder, CHANGES) {
            Ok(watch) => {
                if let Some(former) = self.folders.insert(watch, folder.to_owned()) {
                    self.watches.remove(&former);
                }
                self.watches.insert(folder.to_owned(), watch);
                Some(true)
            }
            Err(Errno::NOSPC | Errno::NOMEM) => None,
            // The folder above will tell when this one appears or can be read.
            Err(_) => Some(false),
        }
    }

    pub fn retain(&mut self, is_wanted: impl Fn(&Path) -> bool) {
        let unwanted = self.watches.iter().filter(|(it, _)| !is_wanted(it));
        self.remove(unwanted.map(|(_, watch)| *watch).collect());
    }

    pub fn read(&mut self, events: &mut Vec<Event>) {
        let mut buffer = [MaybeUninit::uninit(); 16 * 1024];
        let (mut reader, mut gone) = (inotify::Reader::new(&self.queue, &mut buffer), Vec::new());
        while (events.len() < MAX_EVENTS || !reader.is_buffer_empty())
            && let Ok(event) = reader.next()
        {
            let (flags, name) = (event.events(), event.file_name());
            let Some(folder) = self.folders.get(&event.wd()) else {
                if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
                    events.push(Event::Overflow);
                    gone.push(PathBuf::from("/"));
                }
                continue;
            };
            if flags.intersects(ReadFlags::IGNORED | ReadFlags::MOVE_SELF) {
                gone.push(folder.clone());
            }
            events.push(match name {
                Some(name) => Event::Entry {
                    path: folder.join(OsStr::from_bytes(name.to_bytes())),
                    is_folder: flags.contains(ReadFlags::ISDIR),
                },
                None => Event::Folder(folder.clone()),
            });
        }
        // A watch follows its folder, so those below a moved one have the wrong paths too.
        for top in gone {
            let from_top = self.watches.range(top.clone()..);
            let below = from_top.take_while(|(it, _)| it.starts_with(&top));
            self.remove(below.map(|(_, watch)| *watch).collect());
        }
    }

    fn remove(&mut self, watches: Vec<i32>) {
        for watch in watches {
            // The kernel has already dropped the watch of a deleted folder.
            let _ = inotify::remove_watch(&self.queue, watch);
            if let Some(folder) = self.folders.remove(&watch) {
                self.watches.remove(&folder);
            }
        }
    }
}
