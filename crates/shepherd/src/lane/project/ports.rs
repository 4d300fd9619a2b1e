//! Gives each checkout of a repository a port of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Incomplete, Project};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Version1};
use crate::base::git_path::GitPath;
use crate::base::home;

/// The ports lie above the usual ones of development servers, and below those that Linux hands out.
const FIRST: u16 = 10_000;
const BLOCKS: u16 = 2000;
/// A lane with several servers can count upwards from its port.
const BLOCK: u16 = 10;

#[derive(Default, Serialize, Deserialize)]
struct Ports {
    version: Version1,
    /// By the checkout's folder.
    ports: BTreeMap<String, u16>,
}

impl Project {
    /// The port of the checkout at `folder`, which keeps that port for as long as it exists.
    pub fn reserve_port(&self, folder: &Path) -> Result<u16> {
        let file = self.ports_file()?;
        let _lock = home::lock(self.store.cancel(), file.parent().unwrap_or(&file), "ports")?;
        let (mut stored, key) = (self.ports_in_use(&file)?, key(folder));
        let port = choose(&stored.ports, &key)?;
        if stored.ports.insert(key, port).is_none() {
            fs::replace_json(&file, &stored)?;
        }
        Ok(port)
    }

    /// What [`Self::reserve_port`] would give now. Nothing is written.
    pub fn likely_port(&self, folder: &Path) -> Result<u16> {
        choose(&self.ports_in_use(&self.ports_file()?)?.ports, &key(folder))
    }

    fn ports_file(&self) -> Result<PathBuf> {
        let home = self.context().home()?;
        Ok(home.repository(self.store.common_dir()).join("ports.json"))
    }

    fn ports_in_use(&self, file: &Path) -> Result<Ports> {
        let notes = Incomplete::folder(&self.context().home()?, self.store.common_dir());
        let mut stored: Ports = fs::read_json(file)?.unwrap_or_default();
        stored.ports.retain(|key, _| {
            let folder = GitPath::from_stored(key);
            let folder = folder.as_path();
            Incomplete::load(&notes, folder).is_ok_and(|it| it.is_some())
                || folder.exists()
                || self.lane_at(folder).is_ok()
        });
        Ok(stored)
    }
}

fn key(folder: &Path) -> String {
    GitPath::from(folder).to_stored().into_owned()
}

/// The search starts where the folder's name says, so that the lanes of two repositories seldom meet.
fn choose(taken: &BTreeMap<String, u16>, key: &str) -> Result<u16> {
    let start = (crc32fast::hash(key.as_bytes()) % u32::from(BLOCKS)) as u16;
    let mut ports = (0..BLOCKS).map(|step| FIRST + (start + step) % BLOCKS * BLOCK);
    let free = || ports.find(|port| !taken.values().any(|it| it == port));
    (taken.get(key).copied().or_else(free)).ok_or_else(|| {
        Error::new(
            Code::TooLarge,
            "all 2000 ports are taken; remove some lanes",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_is_kept_and_never_shared() {
        let wanted = choose(&BTreeMap::new(), "a").unwrap();
        let mut taken = BTreeMap::from([("b".to_owned(), wanted)]);
        let other = choose(&taken, "a").unwrap();
        assert!(other.abs_diff(wanted) >= BLOCK);
        taken = BTreeMap::from([("a".to_owned(), other)]);
        assert_eq!(choose(&taken, "a"), Ok(other));
        taken = (0..BLOCKS)
            .map(|it| (it.to_string(), FIRST + it * BLOCK))
            .collect();
        assert!(choose(&taken, "a").is_err());
    }
}
