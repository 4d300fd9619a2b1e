//! What a worktree has checked out, and the operation markers beside its HEAD.

use std::collections::BTreeSet;

use super::Repository;
use crate::base::error::Result;
use crate::base::fs;
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;

/// What a worktree has checked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Head {
    Branch(FullRef, ObjectId),
    Detached(ObjectId),
    /// On a branch that has no commit yet.
    Unborn(FullRef),
}

impl Head {
    /// Arguments for `rev-parse`, whose answer [`Self::parse`] reads.
    pub(super) const QUESTION: [&str; 4] = ["HEAD^{commit}", "--symbolic-full-name", "HEAD", "--"];

    pub(super) fn parse(answer: &str) -> Option<Self> {
        let (commit, name) = answer.strip_suffix("\n--")?.split_once('\n')?;
        let commit = commit.parse().ok()?;
        match name {
            "HEAD" => Some(Self::Detached(commit)),
            // An unborn HEAD falls back to a tag of that name, which this refuses.
            _ => Some(Self::Branch(FullRef::parse_branch(name).ok()?, commit)),
        }
    }

    pub fn commit(&self) -> Option<ObjectId> {
        match self {
            Self::Branch(_, commit) | Self::Detached(commit) => Some(*commit),
            Self::Unborn(_) => None,
        }
    }

    pub fn branch(&self) -> Option<&FullRef> {
        match self {
            Self::Branch(branch, _) | Self::Unborn(branch) => Some(branch),
            Self::Detached(_) => None,
        }
    }
}

impl Repository {
    pub fn head(&self) -> Result<Head> {
        if let Some(head) = self.first_head.as_ref().filter(|it| self.is_plainly_at(it)) {
            return Ok(head.clone());
        }
        let reply = self.literal("rev-parse").args(Head::QUESTION).reply()?;
        let head = reply.success().and_then(|reply| reply.parse(Head::parse));
        head.or_else(|problem| self.unborn_branch()?.map(Head::Unborn).ok_or(problem))
    }

    /// True only if the files of HEAD and its branch spell out `head`. Reading them needs no Git.
    pub fn is_plainly_at(&self, head: &Head) -> bool {
        let file = self.git_dir().join("HEAD");
        match head {
            Head::Branch(branch, commit) => {
                self.holds(&file, format_args!("ref: {branch}"))
                    && self.is_loose_at(branch, *commit)
            }
            Head::Detached(commit) => self.holds(&file, format_args!("{commit}")),
            Head::Unborn(_) => false,
        }
    }

    /// True only if the branch has a file of its own, which names `commit`.
    pub fn is_loose_at(&self, branch: &FullRef, commit: ObjectId) -> bool {
        branch.branch_name().is_some()
            && self.holds(
                &self.common_dir().join(branch.as_str()),
                format_args!("{commit}"),
            )
    }

    fn holds(&self, file: &std::path::Path, line: std::fmt::Arguments<'_>) -> bool {
        !self.uses_reftable && fs::read_small(file) == Ok(Some(format!("{line}\n").into_bytes()))
    }

    fn unborn_branch(&self) -> Result<Option<FullRef>> {
        let Some(reply) = self.literal("symbolic-ref").args(["-q", "HEAD"]).ask(1)? else {
            return Ok(None);
        };
        let branch: FullRef = reply.parse(|text| text.parse().ok())?;
        // A ref that exists and cannot be read is damage, and no new branch.
        let exists = match self.uses_reftable {
            true => {
                let exists = self.literal("show-ref").args(["--exists", branch.as_str()]);
                exists.ask(2)?.is_some()
            }
            false => {
                let file = fs::look(&self.common_dir().join(branch.as_str()))?;
                file.is_some_and(|it| !it.is_dir()) || self.is_packed(&branch)?
            }
        };
        Ok((!exists).then_some(branch))
    }

    fn is_packed(&self, branch: &FullRef) -> Result<bool> {
        let verify = self
            .literal("show-ref")
            .args(["--verify", "--quiet", branch.as_str()]);
        Ok(verify.reply()?.code != Some(1))
    }

    /// Which of these per-worktree markers exist. Under reftable some markers are refs, not files.
    pub fn markers(&self, names: &[&'static str]) -> Result<BTreeSet<&'static str>> {
        let mut refs = Vec::new();
        if self.uses_reftable {
            let list = self.literal("for-each-ref");
            let list = list.args(["--include-root-refs", "--format=%(refname)"]);
            refs = list.args(names).run()?.stdout;
        }
        let mut present = BTreeSet::new();
        for name in names {
            let mut lines = refs.split(|byte| *byte == b'\n');
            if lines.any(|line| line == name.as_bytes()) || fs::exists(&self.git_dir().join(name))?
            {
                present.insert(*name);
            }
        }
        Ok(present)
    }
}
