//! What selecting one binding's output has to do, and the reasons not to begin.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rustix::fs::Access;

use super::Ignored;
use super::checksum::Checksum;
use super::record::{Binding, Change, Class, Record, RunFolder};
use super::tree::{Cursor, Node, Stamp, Tree, is_folder};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};

/// So many neighbouring steps go to one thread.
const SHARE: usize = 256;

pub(super) struct Plan<'a> {
    pub context: &'a Context,
    record: &'a Record,
    pub real: Tree,
    before: Tree,
    pub after: Tree,
    /// In path order.
    pub steps: Vec<Step<'a>>,
    /// Starts the name of every draft of this run, so that a repeat finds those that a crash left.
    pub draft_prefix: String,
}

pub(super) struct Step<'a> {
    pub change: &'a Change,
    /// Where the new node is made, before any real path changes.
    pub draft: Option<PathBuf>,
    /// Whether the draft lies in a new folder's draft, and so arrives with that folder.
    pub is_carried: bool,
    /// The real file's change time when its bytes were found unchanged.
    proven_at: OnceLock<Stamp>,
    /// Why there is no draft after all.
    pub failure: OnceLock<Error>,
}

impl<'a> Plan<'a> {
    pub fn new(
        context: &'a Context,
        run: &RunFolder,
        record: &'a Record,
        binding: &'a Binding,
        ignored: Ignored,
    ) -> Self {
        let is_wanted = |change: &&Change| {
            change.class == Class::Ordinary
                || (change.class, ignored) == (Class::Ignored, Ignored::Apply)
        };
        // A folder comes and goes with its wanted content.
        let needed: HashSet<_> = binding
            .leaves()
            .filter(is_wanted)
            .flat_map(|it| it.path.ancestors())
            .collect();
        let (real, draft_prefix) = (
            Tree::at(&binding.root),
            format!(".shepherd-{}.", record.run),
        );
        let (mut steps, mut new_folders) = (Vec::new(), HashMap::<&Path, PathBuf>::new());
        for change in binding
            .changes
            .iter()
            .filter(|it| needed.contains(&*it.path))
        {
            let path = &*change.path;
            let carrier = path.parent().and_then(|it| new_folders.get(it));
            let draft = match (&change.after, carrier.zip(path.file_name())) {
                (None, _) => None,
                (_, Some((carrier, name))) => Some(carrier.join(name)),
                (Some(Node::Folder { .. }), _)
                    if is_folder(&change.before)
                        || real.node(path).is_ok_and(|it| is_folder(&it)) =>
                {
                    None
                }
                _ => Some(path.with_file_name(format!("{draft_prefix}{}.tmp", steps.len()))),
            };
            let is_carried = carrier.is_some();
            new_folders.extend(
                draft
                    .as_ref()
                    .filter(|_| is_folder(&change.after))
                    .map(|it| (path, it.clone())),
            );
            steps.push(Step {
                change,
                draft,
                is_carried,
                proven_at: OnceLock::new(),
                failure: OnceLock::new(),
            });
        }
        Self {
            context,
            record,
            real,
            before: run.before(binding),
            after: run.after(binding),
            steps,
            draft_prefix,
        }
    }

    /// After a crash, leaves out the files and symlinks that are in place.
    pub fn resumed(mut self) -> Self {
        let (mut steps, mut real) = (std::mem::take(&mut self.steps), self.real.cursor());
        steps.retain(|it| {
            it.is_carried
                || is_folder(&it.change.after)
                || !self.is_done(&mut real, it.change).unwrap_or(false)
        });
        self.steps = steps;
        self
    }

    /// Does `work` for each step on all cores, with cursors on the real folder and on the output.
    pub fn for_each(
        &self,
        work: impl Fn(&Step<'a>, &mut Cursor<'_>, &mut Cursor<'_>) -> Result<()> + Sync,
    ) -> Vec<Error> {
        let shares = Vec::from_iter(self.steps.chunks(SHARE));
        let problems = self.context.scheduler().map(&shares, |share| {
            let (mut real, mut after) = (self.real.cursor(), self.after.cursor());
            Vec::from_iter(
                share
                    .iter()
                    .filter_map(|it| work(it, &mut real, &mut after).err()),
            )
        });
        problems.concat()
    }

    pub fn obstacles(&self) -> Vec<Error> {
        let root = self.real.root();
        if !self.steps.is_empty() && root.canonicalize().ok().as_deref() != Some(root) {
            return vec![conflict(
                root,
                "has gone or become a symlink since the run began",
            )];
        }
        let planned: HashSet<&Path> = self.steps.iter().map(|it| &*it.change.path).collect();
        let mut found = self.for_each(|step, real, _| self.check_path(step, real, &planned));
        let parents = self
            .parents()
            .into_iter()
            .filter(|it| !planned.contains(it));
        found.extend(parents.filter_map(|it| self.check_parent(it).err()));
        found
    }

    /// The real folders whose entries change, in path order.
    pub fn parents(&self) -> Vec<&'a Path> {
        let own = self.steps.iter().filter(|it| !it.is_carried);
        let mut parents = Vec::from_iter(own.filter_map(|it| it.change.path.parent()));
        parents.dedup();
        parents.sort();
        parents.dedup();
        parents
    }

    fn check_path(
        &self,
        step: &Step<'_>,
        real: &mut Cursor<'_>,
        planned: &HashSet<&Path>,
    ) -> Result<()> {
        let (change, path) = (step.change, &*step.change.path);
        let refuse = |message| Err(conflict(&self.real.root().join(path), message));
        // Two runs may both add the same folder.
        if change.before.is_none() && is_folder(&change.after) && step.draft.is_none() {
            return Ok(());
        }
        if change.is_contested || !(step.is_carried || self.is_untouched(step, real)?) {
            return refuse("has changed since the run began");
        }
        let gives_way =
            is_folder(&change.before) && change.after.is_some() && !is_folder(&change.after);
        match gives_way
            && self
                .real
                .children(path)?
                .iter()
                .any(|it| !planned.contains(it.as_path()))
        {
            true => refuse("holds ignored or new files, and the task replaced it"),
            false => Ok(()),
        }
    }

    fn check_parent(&self, parent: &Path) -> Result<()> {
        let full = self.real.root().join(parent);
        if !is_folder(&self.real.node(parent)?) {
            return Err(conflict(&full, "is no longer a folder"));
        }
        rustix::fs::access(full, Access::WRITE_OK)
            .map_err(|error| self.real.failed("write to it", parent, error))
    }

    /// Whether the real path is as the task saw it. A file is read again only if its time has moved.
    pub fn is_untouched(&self, step: &Step<'_>, real: &mut Cursor<'_>) -> Result<bool> {
        let change = step.change;
        let (node, stamp) = real.look(&change.path)?.unzip();
        let Some(stamp) =
            stamp.filter(|_| node == change.before && matches!(node, Some(Node::File { .. })))
        else {
            return Ok(node == change.before);
        };
        if step.proven_at.get() == Some(&stamp) {
            return Ok(true);
        }
        let is_same = self.has_bytes(
            real,
            &change.path,
            change.before_checksum.as_ref(),
            &self.before,
        )?;
        // A recent time could stay the same through another write in the same tick.
        if is_same && !self.record.is_since_start(stamp) {
            let _ = step.proven_at.set(stamp);
        }
        Ok(is_same)
    }

    /// Whether the real path is as the task left it, but for a folder's mode.
    pub fn is_done(&self, real: &mut Cursor<'_>, change: &Change) -> Result<bool> {
        match real.node(&change.path)? {
            node if is_folder(&change.after) => Ok(is_folder(&node)),
            node @ Some(Node::File { .. }) if node == change.after => self.has_bytes(
                real,
                &change.path,
                change.after_checksum.as_ref(),
                &self.after,
            ),
            node => Ok(node == change.after),
        }
    }

    fn has_bytes(
        &self,
        real: &mut Cursor<'_>,
        path: &Path,
        checksum: Option<&Checksum>,
        copy: &Tree,
    ) -> Result<bool> {
        let file = real.open(path)?;
        let compared = match checksum {
            Some(checksum) => Checksum::of(file).map(|it| it == *checksum),
            None => crate::base::fs::streams_match(file, copy.open(path)?),
        };
        compared.map_err(|error| self.real.failed("read it", path, error))
    }
}

pub(super) fn conflict(path: &Path, message: &str) -> Error {
    Error::new(Code::Conflict, message).at(path)
}
