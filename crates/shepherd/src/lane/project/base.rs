//! A base branch together with its upstream, which is often the newer of the two.

use crate::base::error::{Code, Error, Result};
use crate::git::Tip;

use super::Project;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Base {
    /// The local branch, or else the tag or the remote's branch that was named.
    pub own: Tip,
    /// The upstream, if the upstream has commits that `own` lacks.
    pub newer: Option<Upstream>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Upstream {
    pub tip: Tip,
    /// Commits that only the upstream has.
    pub gained: usize,
    /// Commits that only the local branch has.
    pub lacks: usize,
}

impl Base {
    pub fn alone(own: Tip) -> Self {
        Self { own, newer: None }
    }

    /// Where new lanes start, and what a lane should merge.
    pub fn newest(&self) -> &Tip {
        self.newer.as_ref().map_or(&self.own, |it| &it.tip)
    }

    pub fn diverged(&self) -> Option<&Upstream> {
        self.newer.as_ref().filter(|it| it.lacks > 0)
    }

    /// The tips that together hold all of the base's commits, the newest first.
    pub fn tips(&self) -> Vec<&Tip> {
        let own = self.diverged().map(|_| &self.own);
        [self.newest()].into_iter().chain(own).collect()
    }
}

impl Project {
    /// The ref called `name`, or else the default branch. A remote's branch stands for the local
    /// one too, where there is one.
    pub fn base(&self, name: Option<&str>) -> Result<Base> {
        let named = match name {
            Some(name) => self.store.find_ref(name)?,
            None => self.default_branch()?,
        };
        let local = named.name.is_remote().then(|| self.branches());
        let local = local.transpose()?.and_then(|it| it.local_copy(&named.name));
        self.with_upstream(local.unwrap_or(named))
    }

    /// The ref called `name`, or else the branch of the lane that goes by that name.
    pub fn ref_or_lane(&self, name: &str) -> Result<Tip> {
        self.store.find_ref(name).or_else(|mut problem| {
            if problem.code != Code::BaseMissing {
                return Err(problem);
            }
            let Ok(lane) = self.find(name) else {
                problem.message += &self.guess(name);
                return Err(problem);
            };
            let tip = (lane.own_branch()).and_then(|it| self.branches().ok()?.tip(it));
            tip.ok_or(problem)
        })
    }

    pub fn with_upstream(&self, own: Tip) -> Result<Base> {
        let upstream = self.branches()?.remote_copy(&own.name);
        let Some(tip) = upstream.filter(|it| it.commit != own.commit) else {
            return Ok(Base::alone(own));
        };
        let (lacks, gained) = self.store.divergence(own.commit, tip.commit)?;
        let newer = (gained > 0).then_some(Upstream { tip, gained, lacks });
        Ok(Base { own, newer })
    }

    pub fn default_branch(&self) -> Result<Tip> {
        let of_main_worktree = || match self.main() {
            Some(main) => self.branches().ok()?.tip(main.own_branch()?),
            None => self.store.head_branch().ok().flatten(),
        };
        let found = self.branches()?.default_branch().or_else(of_main_worktree);
        let message = "there is no default branch with a commit; name a base";
        found.ok_or_else(|| Error::new(Code::BaseMissing, message))
    }
}
