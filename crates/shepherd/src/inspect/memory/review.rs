//! Brings one table up to date, and reads the findings off it.

use std::collections::{BTreeSet, HashSet};
use std::iter::zip;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};

use super::files::{File, SHARE, Share};
use super::folders::Folders;
use super::kind::Kind;
use super::table::Table;
use crate::base::cache::{self, Digest};
use crate::base::error::Result;
use crate::base::git_path::GitPath;
use crate::base::logging::Timer;
use crate::base::scheduler::lock;
use crate::base::stamp::Stamper;
use crate::git::{Head, IndexEntry, Repository};
use crate::inspect::change::{Change, ChangeKind};
use crate::inspect::content::{self, Hashing, Reader, Worktree};
use crate::inspect::dot_git::note_dot_git;
use crate::inspect::findings::Findings;
use crate::inspect::verdict::Verdict;
use crate::inspect::{index, untracked, visibility};

/// With more paths than this, a whole `git status` is quicker.
const MAX_PATHSPECS: usize = 50;

/// Where a review reports to its visit.
pub(super) struct Notes<'a> {
    pub has_relied: &'a AtomicBool,
    pub state: Option<&'a OnceLock<(Stamper, Digest)>>,
}

pub(in crate::inspect) struct Review<'a> {
    repo: &'a Repository,
    file: PathBuf,
    stamper: Stamper,
    table: Table,
    is_edited: bool,
    /// The changed files that were read this time.
    reread: HashSet<GitPath>,
    notes: Notes<'a>,
}

impl<'a> Review<'a> {
    pub(super) fn begin(
        repo: &'a Repository,
        file: PathBuf,
        is_afresh: bool,
        notes: Notes<'a>,
    ) -> Option<Self> {
        let stamper = Stamper::on(repo.top())?;
        let setup = cache::digest(&(repo.setup()?, repo.sparse_patterns().ok()?));
        let _timer = Timer::of_phase("load the memory of", repo.top());
        let old = (!is_afresh).then(|| cache::load::<Table>(&file)).flatten();
        let table = old.filter(|it| it.setup == setup).unwrap_or(Table {
            setup,
            ..Table::default()
        });
        Some(Self {
            repo,
            file,
            stamper,
            table,
            is_edited: false,
            reread: HashSet::new(),
            notes,
        })
    }

    pub fn gitlinks(&self) -> &[IndexEntry] {
        &self.table.gitlinks
    }

    /// The staged, unstaged and untracked work, outside the submodules.
    pub fn files(&mut self, head: &Head) -> Result<Findings> {
        let repo = self.repo;
        let worktree = Worktree::open(repo)?;
        let drift = self.table.folders.review(repo, &worktree, &self.stamper);
        self.is_edited = drift.is_touched;
        let index = Stamper::on(repo.git_dir())
            .and_then(|it| it.stamp(rustix::fs::stat(repo.git_dir().join("index"))));
        let source = index.map(|stamp| (stamp, head.commit()));
        let is_other_index =
            source.is_none() || source != self.table.source || drift.may_have_other_attributes;

        let mut found = Findings::default();
        if is_other_index {
            found.absorb(self.read_index(head, drift.may_have_other_attributes)?);
            self.table.source = source;
        } else {
            self.notes.has_relied.store(true, Relaxed);
        }
        found.absorb(self.compare_files(&worktree)?);
        match &self.table.untracked {
            Some(paths) if !is_other_index && !drift.may_hold_other_files => {
                paths
                    .iter()
                    .for_each(|path| found.change(path, ChangeKind::Untracked));
                // Git's own cache of untracked files goes by the folders' times.
                if drift.is_touched {
                    self.table
                        .hidden
                        .retain(|(_, kind), _| kind.0 != ChangeKind::Untracked);
                }
            }
            _ => found.absorb(self.search_untracked(&found.changes)?),
        }
        (self.table.staged.iter()).for_each(|(path, kind)| found.change(path, kind.0));
        Ok(found)
    }

    /// Keeps what is known of each file whose entry is the same. Gives only doubts.
    fn read_index(&mut self, head: &Head, has_other_attributes: bool) -> Result<Findings> {
        let attributes = cache::digest(&self.repo.attribute_entries()?);
        let mut old = std::mem::take(&mut self.table.files);
        if has_other_attributes || attributes != self.table.indexed_attributes {
            old = Vec::new();
        }
        // What cannot be unpacked is read again.
        let mut old = (old
            .into_iter()
            .flat_map(|it| it.unpack().unwrap_or_default()))
        .peekable();
        let (mut shares, mut files) = (Vec::new(), Vec::new());
        let scan = index::scan(self.repo, head, Hashing::default(), &mut |job| {
            while old.next_if(|it| *it.path() < job.entry.path).is_some() {}
            files.push(old.next_if(|it| it.job == job).unwrap_or(File {
                job,
                stamp: None,
                change: None,
            }));
            if files.len() == SHARE {
                shares.push(Share::pack(&files));
                files.clear();
            }
        })?;
        shares.push(Share::pack(&files));
        let staged = scan.staged.err().unwrap_or_default().changes.into_iter();
        self.table.staged = staged.map(|it| (it.exact_path, Kind(it.kind))).collect();
        (self.table.files, self.table.gitlinks) = (shares, scan.gitlinks);
        self.table.indexed_attributes = attributes;
        self.table.hidden.clear();
        self.is_edited = true;
        Ok(scan.flags.err().unwrap_or_default())
    }

    fn compare_files(&mut self, worktree: &Worktree) -> Result<Findings> {
        let (repo, stamper, stale) = (self.repo, self.stamper, self.stale_files(worktree)?);
        let shares = &mut self.table.files;
        let paths = Vec::from_iter(stale.iter().flatten());
        let trusted = shares.iter().map(Share::len).sum::<usize>() - paths.len();
        repo.context().progress().advance(trusted);
        self.notes.has_relied.fetch_or(trusted > 0, Relaxed);

        let position_of = |path: &GitPath| paths.binary_search(&path).ok();
        let learned = Mutex::new(vec![(None, None); paths.len()]);
        let witness = |path: &GitPath, looked| {
            if let Some(position) = position_of(path) {
                lock(&learned)[position].0 = stamper.stamp(looked);
            }
        };
        let ((), outcome) = content::compare(repo, Hashing::default(), &witness, |submit| {
            for (share, stale) in zip(&*shares, &stale).filter(|it| !it.1.is_empty()) {
                let files = share.unpack()?.into_iter();
                (files.filter(|it| stale.binary_search(it.path()).is_ok()))
                    .for_each(|it| submit(it.job));
            }
            Ok(())
        })?;
        let (mut found, mut learned) = (outcome.err().unwrap_or_default(), lock(&learned));
        for change in found.changes {
            if let Some(position) = position_of(&change.exact_path) {
                learned[position].1 = Some(Kind(change.kind));
            }
            self.reread.insert(change.exact_path);
        }

        let mut learned = zip(&paths, &*learned).peekable();
        for (share, _) in zip(&mut *shares, &stale).filter(|it| !it.1.is_empty()) {
            let mut files = share.unpack()?;
            for file in &mut files {
                if let Some((_, news)) = learned.next_if(|(path, _)| **path == file.path()) {
                    (file.stamp, file.change) = *news;
                }
            }
            *share = Share::pack(&files);
            self.is_edited = true;
        }
        found.changes = shares.iter().flat_map(Share::changes).collect();
        Ok(found)
    }

    /// For each share, the files that no longer have their stamps, in order.
    fn stale_files(&self, worktree: &Worktree) -> Result<Vec<Vec<GitPath>>> {
        let _timer = Timer::of_phase("look at the files of", self.repo.top());
        let look_at = |share: &Share| {
            self.repo.cancel().check()?;
            let (mut reader, mut stale) = (Reader::new(worktree), Vec::new());
            for old in share.sightings() {
                let old = old?;
                if old.stamp.is_none()
                    || old.stamp != self.stamper.stamp(reader.look(old.folder, old.name))
                {
                    stale.push(old.path());
                }
            }
            Ok(stale)
        };
        let scheduler = self.repo.context().scheduler();
        scheduler
            .map(&self.table.files, look_at)
            .into_iter()
            .collect()
    }

    fn search_untracked(&mut self, tracked_changes: &[Change]) -> Result<Findings> {
        let (repo, table) = (self.repo, &mut self.table);
        let conflicted = table
            .staged
            .iter()
            .filter(|it| it.1.0 == ChangeKind::Conflicted)
            .map(|it| &it.0);
        let mut folders = Vec::new();
        for sighting in table.files.iter().flat_map(Share::sightings) {
            let folder = sighting?.folder;
            folders.extend((folders.last() != Some(&folder)).then_some(folder));
        }
        let others = table.gitlinks.iter().map(|it| &it.path).chain(conflicted);
        let mut tracked = BTreeSet::from([GitPath::default()]);
        for folder in folders
            .into_iter()
            .chain(others.map(|it| it.split_name().0))
        {
            tracked.extend(GitPath::from(folder).with_folders().map(GitPath::from));
        }
        let roots = repo.untracked_roots()?;
        let outermost = untracked::outermost_folders(&roots, tracked_changes);
        let (folders, odd) = Folders::record(
            repo,
            &self.stamper,
            tracked.iter().cloned().collect(),
            outermost,
        )?;
        let mut dot_gits = Findings::default();
        (odd.intersection(&tracked).filter(|it| !it.is_empty()))
            .for_each(|it| note_dot_git(repo, it, &mut dot_gits));
        let found = untracked::check(repo, roots, tracked_changes, dot_gits)?
            .err()
            .unwrap_or_default();

        // No stamp here covers a nested repository, or a folder in the place of a conflict.
        let has_conflict = table
            .staged
            .iter()
            .any(|it| it.1.0 == ChangeKind::Conflicted);
        let is_plain = odd.is_empty()
            && !has_conflict
            && found
                .changes
                .iter()
                .all(|it| it.kind == ChangeKind::Untracked);
        table.untracked = is_plain.then(|| {
            found
                .changes
                .iter()
                .map(|it| it.exact_path.clone())
                .collect()
        });
        table.folders = folders;
        table
            .hidden
            .retain(|(_, kind), _| kind.0 != ChangeKind::Untracked);
        self.is_edited = true;
        Ok(found)
    }

    /// `is_alone` says that no submodule has findings, which only a whole status can place.
    pub fn mark_hidden(
        &mut self,
        changes: &mut [Change],
        may_ask: bool,
        is_alone: bool,
    ) -> Result<()> {
        let mut unmarked = Vec::new();
        for change in changes.iter_mut() {
            let is_current = may_ask && is_alone && !self.reread.contains(&change.exact_path);
            match self.table.hidden.get(&key(change)).filter(|_| is_current) {
                Some(hidden) => change.hidden = *hidden,
                None => unmarked.push(change),
            }
        }
        if unmarked.is_empty() {
            return Ok(());
        }
        if may_ask && is_alone && self.are_plainly_shown(&unmarked) {
            unmarked.into_iter().for_each(|it| it.hidden = Some(false));
            self.keep_hidden(changes);
            return Ok(());
        }
        let is_edit = |it: &&mut Change| {
            matches!(
                it.kind,
                ChangeKind::Modified | ChangeKind::Mode | ChangeKind::Deleted
            )
        };
        let is_narrow = is_alone && unmarked.len() <= MAX_PATHSPECS && unmarked.iter().all(is_edit);
        let paths = Vec::from_iter(
            unmarked
                .iter()
                .filter(|_| is_narrow)
                .map(|it| it.exact_path.clone()),
        );
        let ask = || self.repo.plain_status_of(&Vec::from_iter(&paths));
        let is_answered = visibility::mark(unmarked, may_ask.then_some(ask))?;
        self.keep_hidden(if is_answered { changes } else { &[] });
        Ok(())
    }

    /// `git status` shows each file whose size is not the index's, whatever its settings. That it
    /// showed some other unstaged work proves that it runs, and asks no file system monitor.
    fn are_plainly_shown(&self, changes: &[&mut Change]) -> bool {
        let is_proof = |((_, Kind(kind)), hidden): (&(_, _), &Option<bool>)| {
            matches!(kind, ChangeKind::Modified | ChangeKind::Untracked) && *hidden == Some(false)
        };
        if !self.table.hidden.iter().any(is_proof)
            || changes.iter().any(|it| it.kind != ChangeKind::Modified)
        {
            return false;
        }
        let mut paths = Vec::from_iter(changes.iter().map(|it| &it.exact_path));
        paths.sort();
        let sizes = self.repo.indexed_sizes(&paths).unwrap_or_default();
        paths.iter().all(|path| {
            let file = self.repo.top().join(path).symlink_metadata().ok();
            let size = file.and_then(|it| u32::try_from(it.len()).ok());
            size.zip(sizes.get(*path))
                .is_some_and(|(now, then)| now != *then)
        })
    }

    fn keep_hidden(&mut self, changes: &[Change]) {
        let own = (changes.iter()).filter(|it| it.submodule.is_none() && Kind(it.kind).is_stored());
        self.table.hidden = own.map(|it| (key(it), it.hidden)).collect();
        self.is_edited = true;
    }

    /// Nothing is kept of an inspection that left a doubt.
    pub fn finish(self, verdict: &Verdict) {
        let table = &self.table;
        if verdict.dirty().is_none() {
            return;
        }
        if let (Some(state), Some(source), Some(attributes)) =
            (self.notes.state, table.source, table.folders.attributes())
        {
            let top = GitPath::from(self.repo.top());
            let _ = state.set((
                self.stamper,
                cache::digest(&(top, table.setup, source, attributes)),
            ));
        }
        if self.is_edited {
            let _timer = Timer::of_phase("save the memory of", self.repo.top());
            cache::save(&self.file, table);
        }
    }
}

fn key(change: &Change) -> (GitPath, Kind) {
    (change.exact_path.clone(), Kind(change.kind))
}
