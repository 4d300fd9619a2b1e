//! Which repository on GitHub a branch is pushed to, and which ones it may be proposed to.

use super::hosts::Hosts;
use super::query::Search;
use crate::base::error::Result;
use crate::base::refname::FullRef;
use crate::forge::pr::Repo;
use crate::git::{Branches, Routes, Tip};
use crate::lane::project::Project;

/// gh prefers this remote, and then the next two.
const UPSTREAM: &str = "upstream";
const USUAL_REMOTES: [&str; 2] = ["github", "origin"];

pub(super) struct Remotes<'a> {
    routes: Routes,
    hosts: Hosts,
    branches: &'a Branches,
    /// Where a pull request is opened.
    base: Remote,
    /// The repository that the default branch tracks. A fork that goes its own way tracks itself.
    tracked: Option<Repo>,
}

#[derive(Clone)]
pub(super) struct Remote {
    /// Or an address.
    pub name: String,
    pub repo: Repo,
}

impl<'a> Remotes<'a> {
    /// `None` if no remote is on GitHub.
    pub fn of(project: &'a Project) -> Result<Option<Self>> {
        let (routes, hosts) = (project.store.routes()?, Hosts::of(project.context()));
        let fetching = |name| remote(&routes, &hosts, name, false);
        let chosen = routes.default_of_gh().and_then(|(name, choice)| {
            let mut remote = fetching(name)?;
            if let Ok(other) = choice.parse() {
                remote.repo = remote.repo.beside(other);
            }
            Some(remote)
        });
        let default = project.default_branch().ok();
        let tracked = default.and_then(|it| Some(routes.tracked(it.name.branch_name()?)?.0));
        // The original of a fork need not be called `upstream`.
        let names = [UPSTREAM].into_iter().chain(tracked).chain(USUAL_REMOTES);
        let usual = || names.chain(routes.remotes()).find_map(fetching);
        let Some(mut base) = chosen.or_else(usual) else {
            return Ok(None);
        };
        base.repo = base.repo.spelled_for(project.context());
        let tracked = tracked.and_then(fetching);
        let tracked = (tracked.map(|it| it.repo.spelled_for(project.context())))
            .filter(|it| it.host == base.repo.host && !it.is_same_as(&base.repo));
        Ok(Some(Self {
            branches: project.branches()?,
            routes,
            hosts,
            base,
            tracked,
        }))
    }

    pub fn base(&self) -> &Repo {
        &self.base.repo
    }

    /// Where the branch has been pushed, or would be.
    pub fn push_remote(&self, branch: &str) -> Remote {
        let holders = (self.routes.remotes()).filter(|it| self.copy_on(it, branch).is_some());
        let names = (self.routes.push_remote(branch).into_iter())
            .chain(self.copy_on("origin", branch).map(|_| "origin"))
            .chain(holders)
            .chain(["origin", &self.base.name]);
        let mut found = names.filter_map(|it| remote(&self.routes, &self.hosts, it, true));
        let found = found.find(|it| it.repo.host == self.base.repo.host);
        found.unwrap_or_else(|| self.base.clone())
    }

    /// What was last fetched of the remote's branch.
    pub fn copy_on(&self, remote: &str, branch: &str) -> Option<Tip> {
        (self.branches).tip(&format!("refs/remotes/{remote}/{branch}").parse().ok()?)
    }

    pub fn searches_for(&self, branch: &str) -> Vec<Search> {
        let head = self.push_remote(branch).repo;
        let is_fork = head.is_same_as(self.base()) && self.base.name != UPSTREAM;
        let has_aside = is_fork && self.tracked.is_some();
        let mut places = vec![(self.base(), false)];
        match &self.tracked {
            Some(tracked) => places.push((tracked, false)),
            // The clone may know only of a fork.
            None if head.is_same_as(self.base()) => places.push((self.base(), true)),
            None => {}
        }
        // It may have been pushed under another name, unless it tracks the branch that it left.
        let is_free = |name: &&str| {
            let name = format!("refs/heads/{name}").parse::<FullRef>();
            name.is_ok_and(|it| {
                self.branches.tip(&it).is_none() && !Branches::is_usual_default(&it)
            })
        };
        let alias = self.routes.tracked(branch).map(|it| it.1).filter(is_free);
        let names = [(branch, Some(head))]
            .into_iter()
            .chain(alias.map(|it| (it, None)));
        let searches = names.flat_map(|(name, head)| {
            places.iter().map(move |(repo, in_parent)| {
                let mut search = Search::new(repo, *in_parent, name, head.clone());
                search.is_aside = has_aside && repo.is_same_as(self.base());
                search
            })
        });
        searches.collect()
    }
}

fn remote(routes: &Routes, hosts: &Hosts, name: &str, is_for_push: bool) -> Option<Remote> {
    let addresses = routes.addresses(name, is_for_push);
    Some(Remote {
        repo: addresses.iter().find_map(|it| hosts.repo_at(it))?,
        name: name.to_owned(),
    })
}
