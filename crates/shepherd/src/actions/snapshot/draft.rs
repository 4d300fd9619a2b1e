//! A snapshot that has been worked out, and its storing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::catalog::{Record, Snapshot};
use super::files::{self, Files};
use super::format::{Backing, Entry, Source, State};
use super::history::Part;
use super::vault::Vault;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{Sighting, Version1};
use crate::base::object_id::ObjectId;
use crate::base::text::{MIB, ShellCommand, display_path, first_few, size};
use crate::lane::holdings::{Holdings, Role};
use crate::lane::project::{Lane, Project};
use crate::lane::settings::SnapshotSettings;

pub(crate) struct Draft<'a> {
    project: &'a Project,
    lane: &'a Lane,
    holdings: &'a Holdings,
    parts: Vec<Part<'a>>,
    files: Files<'a>,
}

impl<'a> Draft<'a> {
    /// Writes nothing. It fails if the lane is not fully known, or is past the size limit.
    pub fn of(project: &'a Project, lane: &'a Lane, holdings: &'a Holdings) -> Result<Self> {
        let repo = &holdings.repo;
        // The index is replaced whole, so a lock beside it hides nothing from a reader.
        let doubts = holdings
            .doubts
            .iter()
            .filter(|it| it.code != Code::IndexLocked);
        let is_in_cache = |spot: &Error| {
            let mut caches = holdings
                .with_role(Role::Cache)
                .map(|it| repo.top().join(&it.path));
            caches.any(|cache| spot.path.as_ref().is_some_and(|it| it.starts_with(cache)))
        };
        let blind_spots = holdings
            .census
            .blind_spots
            .iter()
            .filter(|it| !is_in_cache(it));
        if let Some(doubt) = doubts.chain(blind_spots).next() {
            return Err(doubt.clone());
        }
        let mut parts = vec![Part::of_lane(project, lane, repo)?];
        for (folder, submodule) in &holdings.tracked.submodules {
            parts.push(Part::of_submodule(project, repo, folder, submodule)?);
        }
        let files = Files::of(holdings, &parts)?;
        holdings.start.check_unchanged(repo)?;
        let draft = Self {
            project,
            lane,
            holdings,
            parts,
            files,
        };
        draft.check_size()?;
        Ok(draft)
    }

    /// Whether the checkout at `folder`, relative to the lane, is saved with this commit.
    pub fn holds_commit(&self, folder: &Path, commit: ObjectId) -> bool {
        let mut checkouts = self.parts.iter().map(|it| &it.checkout);
        checkouts.any(|it| it.folder.path() == folder && it.tips().contains(&commit))
    }

    fn check_size(&self) -> Result<()> {
        let home = self.project.context().home()?;
        let limit = SnapshotSettings::load(&home, Some(self.project.repository()))?.limit_mib;
        let mut sizes =
            Vec::from_iter((self.files.to_store.iter()).map(|it| (it.size, it.path.clone(), "")));
        for part in &self.parts {
            let folder = part.checkout.folder.path();
            sizes.extend(
                (part.objects.values()).map(|it| (it.size, folder.join(&it.path), " in Git")),
            );
        }
        let total = sizes
            .iter()
            .fold(0, |sum: u64, (size, ..)| sum.saturating_add(*size));
        if total <= u64::from(limit) * MIB as u64 {
            return Ok(());
        }
        let needed = total.div_ceil(MIB as u64).to_string();
        let raise =
            ShellCommand::new("shepherd").args(["settings", "snapshot", "--limit-mib", &needed]);
        let message = format!(
            "a snapshot would hold {}, and the limit is {limit} MiB; the largest are {}; move them away, list ignored ones as `disposable`, or raise the limit",
            size(total),
            largest(sizes)
        );
        let problem = Error::new(Code::TooLarge, message).at(self.lane.path());
        Err(problem.try_running(raise.arg("--repo").arg(self.project.repository())))
    }

    /// Stores it, and then reads all of it back.
    pub fn store(self) -> Result<Snapshot> {
        let (context, top) = (self.project.context(), self.holdings.repo.top());
        let vault = Vault::open(context)?;
        let put = |file: &&Sighting| {
            let path = top.join(&file.path);
            let stored = files::open(&path).and_then(|it| vault.put_seekable(it));
            stored.map_err(|error| files::unreadable(&path, error))
        };
        let (mut entries, mut sizes) = (self.files.known, BTreeMap::new());
        let stored = context.scheduler().map(&self.files.to_store, put);
        for (file, stored) in std::iter::zip(&self.files.to_store, stored) {
            let (digest, size) = stored?;
            let (mode, source) = (file.mode, Source::Stored(digest));
            entries.insert(file.path.as_path().into(), Entry::File { mode, source });
            sizes.insert(digest, size);
        }
        let (mut checkouts, mut histories) = (Vec::new(), Vec::new());
        for Part {
            repo,
            checkout,
            mut history,
            objects,
            ..
        } in self.parts
        {
            let ids = Vec::from_iter(objects.keys().copied());
            repo.stream_objects(&ids, |position, size, content| {
                let (id, (digest, size)) = (ids[position], vault.put_stream(content, size)?);
                history.objects.push((objects[&id].kind, id, digest));
                sizes.insert(digest, size);
                Ok(())
            })?;
            checkouts.push(checkout);
            histories.push(history);
        }
        let state = State {
            version: Version1,
            worktree: self.lane.path().into(),
            checkouts,
            usual_modes: self.files.usual_modes,
            files: entries,
        };
        let backing = Backing {
            version: Version1,
            histories,
        };
        let indexes = [vault.put_json(&state)?, vault.put_json(&backing)?];
        sizes.extend(indexes);
        vault.flush(&sizes)?;

        let record = Record {
            version: Version1,
            state: indexes[0].0,
            backing: indexes[1].0,
            lane: self.lane.name.clone(),
            ledger_name: self
                .lane
                .record
                .as_ref()
                .map(|it| it.address.name.as_str().to_owned()),
            worktree: state.worktree,
            common_dir: self.project.store.common_dir().into(),
            head: state.checkouts.first().and_then(|it| it.head),
            created_at: context.now(),
            bytes: sizes.values().sum(),
        };
        record.verify(context, &vault)?;
        record.publish(self.project)?;
        Ok(record.into())
    }
}

/// Names the largest files or, where many small ones add up, the folder at the top that holds them.
fn largest(sizes: Vec<(u64, PathBuf, &str)>) -> String {
    let threshold = sizes.iter().map(|(size, ..)| size / 20).sum();
    let mut groups = BTreeMap::<String, u64>::new();
    for (bytes, path, place) in sizes {
        let name = match path.iter().next() {
            None => "commits and trees".to_owned(),
            Some(top) if bytes < threshold && top != path => {
                format!("{}/", display_path(top.as_ref()))
            }
            Some(_) => display_path(&path),
        };
        let sum = groups.entry(name + place).or_default();
        *sum = sum.saturating_add(bytes);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    first_few(
        groups
            .iter()
            .map(|(name, bytes)| format!("{name} ({})", size(*bytes))),
    )
}
