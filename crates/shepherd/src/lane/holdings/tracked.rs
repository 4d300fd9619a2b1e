//! All that the indexes of a lane and of its submodules track.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use crate::base::error::Result;
use crate::git::{FileMode, Object, Repository};

pub(crate) struct Tracked {
    /// Each submodule's repository, by its folder relative to the lane.
    pub submodules: BTreeMap<PathBuf, Repository>,
    /// Paths relative to the lane.
    pub entries: BTreeMap<PathBuf, Object>,
    pub folders: HashSet<PathBuf>,
}

impl Tracked {
    /// A submodule that cannot be opened is left out. Inspection reports it as unknown.
    pub fn of(lane: &Repository) -> Result<Self> {
        let mut tracked = Self {
            submodules: BTreeMap::new(),
            entries: BTreeMap::new(),
            folders: HashSet::new(),
        };
        tracked.add(lane, Path::new(""))?;
        Ok(tracked)
    }

    /// The lane's own repository, at the empty path, and then each submodule's.
    pub fn repositories<'a>(
        &'a self,
        lane: &'a Repository,
    ) -> impl Iterator<Item = (&'a Path, &'a Repository)> {
        let submodules = self
            .submodules
            .iter()
            .map(|(folder, repo)| (folder.as_path(), repo));
        [(Path::new(""), lane)].into_iter().chain(submodules)
    }

    fn add(&mut self, repo: &Repository, prefix: &Path) -> Result<()> {
        let (mut entries, mut gitlinks) = (repo.index_entries()?, Vec::new());
        while let Some(entry) = entries.pull()? {
            let path = prefix.join(&entry.path);
            for folder in path.ancestors().skip(1) {
                if !self.folders.insert(folder.to_owned()) {
                    break;
                }
            }
            if entry.object.mode == FileMode::Gitlink {
                self.folders.insert(path.clone());
                gitlinks.push(entry.path);
            }
            self.entries.insert(path, entry.object);
        }
        for gitlink in gitlinks {
            let folder = repo.top().join(&gitlink);
            if let Ok(submodule) = Repository::discover(repo.git(), &folder)
                && submodule.top() == folder
            {
                self.add(&submodule, &prefix.join(&gitlink))?;
                self.submodules.insert(prefix.join(gitlink), submodule);
            }
        }
        Ok(())
    }
}
