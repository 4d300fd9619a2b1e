//! What has been fetched: the branches with their upstreams, and how old that knowledge is.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use super::{Store, Tip};
use crate::base::error::Result;
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;

const ORIGIN: &str = "refs/remotes/origin/";
const USUAL_NAMES: [&str; 3] = ["main", "master", "trunk"];

/// Every local and remote-tracking branch at one moment.
#[derive(Debug, Default)]
pub(crate) struct Branches(BTreeMap<FullRef, Branch>);

#[derive(Debug)]
struct Branch {
    commit: ObjectId,
    /// What a symbolic ref names.
    alias_of: Option<FullRef>,
    /// The remote-tracking ref that the configuration names, which need not exist.
    upstream: Option<FullRef>,
    /// What the remote itself calls that branch.
    name_upstream: Option<FullRef>,
}

impl Store {
    pub fn branches(&self) -> Result<Branches> {
        let fields = "%(symref) %(upstream) %(upstream:remoteref)";
        let listed = self.list_refs(["refs/heads/", "refs/remotes/"], fields)?;
        let parse = |(Tip { name, commit }, fields): (Tip, String)| {
            let mut fields = fields.split(' ');
            let mut next = || fields.next()?.parse::<FullRef>().ok();
            let branch = Branch {
                commit,
                alias_of: next(),
                upstream: next().filter(FullRef::is_remote),
                name_upstream: next(),
            };
            (name, branch)
        };
        Ok(Branches(listed.into_iter().map(parse).collect()))
    }

    /// When any worktree last fetched, or else when the repository was cloned.
    pub fn fetched_at(&self, branches: &Branches) -> Option<SystemTime> {
        let records = self.git_dirs().ok()?.into_iter();
        // A fetch that fails leaves an empty record, and `git pull . main` asks no remote.
        let is_from_a_remote = |record: &PathBuf| {
            let start = fs::read_start(record, 4096)
                .ok()
                .flatten()
                .unwrap_or_default();
            let line = start
                .split(|byte| *byte == b'\n')
                .next()
                .unwrap_or_default();
            !line.is_empty() && !line.ends_with(b" of .") && !line.ends_with(b"\t.")
        };
        let fetches = (records.map(|it| it.join("FETCH_HEAD")))
            .filter(is_from_a_remote)
            .filter_map(|it| it.metadata().ok()?.modified().ok());
        let cloned = || {
            let is_cloned = branches
                .0
                .values()
                .any(|it| it.alias_of.as_ref().is_some_and(FullRef::is_remote));
            let folder = self.common_dir().metadata().ok().filter(|_| is_cloned)?;
            folder.created().ok()
        };
        fetches.max().or_else(cloned)
    }

    /// How many commits of `head` no remote-tracking ref holds.
    pub fn count_unpushed(&self, head: ObjectId, branches: &Branches) -> Result<usize> {
        let count = self.query("rev-list").arg("--count").ids([head]);
        let count = count.args(["--not", "--remotes", "--"]);
        let remote_tips = branches
            .0
            .iter()
            .filter(|(name, _)| name.is_remote())
            .map(|(_, it)| it.commit);
        self.remembered(("unpushed", head, Vec::from_iter(remote_tips)), || {
            count.run()?.parse(|text| text.parse().ok())
        })
    }
}

impl Branches {
    pub fn names(&self) -> impl Iterator<Item = &FullRef> {
        let real = self.0.iter().filter(|(_, it)| it.alias_of.is_none());
        real.map(|(name, _)| name)
    }

    pub fn tip(&self, name: &FullRef) -> Option<Tip> {
        let (name, commit) = (name.clone(), self.0.get(name)?.commit);
        Some(Tip { name, commit })
    }

    /// The local branch that `origin` treats as its default, else origin's own, else the first
    /// usual name that exists.
    pub fn default_branch(&self) -> Option<Tip> {
        let origin_head = self.0.get(&format!("{ORIGIN}HEAD").parse().ok()?);
        let of_origin =
            origin_head.and_then(|it| it.alias_of.as_ref()?.as_str().strip_prefix(ORIGIN));
        let named = |prefix: &str, name: &str| self.tip(&format!("{prefix}{name}").parse().ok()?);
        let usual = |prefix| USUAL_NAMES.iter().find_map(|name| named(prefix, name));
        of_origin
            .and_then(|name| named("refs/heads/", name).or_else(|| named(ORIGIN, name)))
            .or_else(|| usual("refs/heads/"))
            .or_else(|| usual(ORIGIN))
    }

    /// The remote's copy of a local branch. A branch made from `origin/main` tracks `origin/main`,
    /// which is not the branch's copy, and a branch pushed without `-u` tracks nothing.
    pub fn remote_copy(&self, branch: &FullRef) -> Option<Tip> {
        match self.tracked_copy(branch) {
            Some(upstream) => self.tip(upstream),
            None => self.tip(&format!("{ORIGIN}{}", branch.branch_name()?).parse().ok()?),
        }
    }

    /// Where review of a lane's branch may have happened: its copy, or else whatever it tracks,
    /// since it may have been pushed under another name.
    pub fn pushed(&self, branch: &FullRef) -> Option<Tip> {
        let tracked = || self.tip(self.0.get(branch)?.upstream.as_ref()?);
        self.remote_copy(branch).or_else(tracked)
    }

    /// The local branch whose copy `remote` is. Of several, the one with the same name.
    pub fn local_copy(&self, remote: &FullRef) -> Option<Tip> {
        let is_copy = |name: &&FullRef| self.remote_copy(name).is_some_and(|it| it.name == *remote);
        let is_renamed = |name: &&FullRef| !remote.short().ends_with(&format!("/{}", name.short()));
        self.tip(self.0.keys().filter(is_copy).min_by_key(is_renamed)?)
    }

    /// What a remote calls this local or remote-tracking branch.
    pub fn name_on_remote(&self, branch: &FullRef) -> Option<String> {
        let copy = self
            .remote_copy(branch)
            .map_or(branch.clone(), |it| it.name);
        let name = match copy.is_remote() {
            true => copy.short().split_once('/')?.1,
            false => copy.branch_name()?,
        };
        Some(name.to_owned())
    }

    /// Whether the branch has one of the names that a default branch usually has.
    pub fn is_usual_default(branch: &FullRef) -> bool {
        branch
            .branch_name()
            .is_some_and(|it| USUAL_NAMES.contains(&it))
    }

    /// Whether the branch has a copy on a remote, or once had one.
    pub fn is_published(&self, branch: &FullRef) -> bool {
        self.tracked_copy(branch).is_some() || self.remote_copy(branch).is_some()
    }

    /// The upstream that the branch tracks, if that has been deleted.
    pub fn gone_upstream(&self, branch: &FullRef) -> Option<&FullRef> {
        let upstream = self.0.get(branch)?.upstream.as_ref();
        upstream.filter(|it| !self.0.contains_key(*it))
    }

    /// The copy that the branch tracks, which may have been deleted.
    pub fn tracked_copy(&self, name: &FullRef) -> Option<&FullRef> {
        let branch = self.0.get(name)?;
        // A lane may track the branch that it was made from. `main` tracks its copy, by any name.
        let is_copy = |there: &FullRef| there == name || Self::is_usual_default(name);
        branch
            .upstream
            .as_ref()
            .filter(|_| branch.name_upstream.as_ref().is_some_and(is_copy))
    }
}
