//! All that a lane changes, committed or not, as a list of files or as a patch.

mod capture;
mod pathspec;

use std::sync::Arc;

pub(super) use capture::Capture;
pub(crate) use pathspec::Pathspecs;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::text::{ShellCommand, first_few};
use crate::git::{
    Ancestry, FileChange, Merge, PatchStyle, Repository, Simulation, TreeDiff, advice,
};
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Detail, Facts};

pub(crate) struct Request<'a> {
    /// By default, the lane in which the project was opened.
    pub lane: Option<&'a str>,
    pub since: Since<'a>,
}

/// What the lane's files are compared with.
#[derive(Clone, Copy)]
pub(crate) enum Since<'a> {
    /// Where the lane left this ref, or else its parent lanes, or else its base.
    Fork(Option<&'a str>),
    /// Where the lane left its base, even if it has parent lanes.
    Base,
    Head,
    /// The files of the lane with this name.
    Lane(&'a str),
}

/// Both sides are fixed when it is made, so its list and its patches always agree.
pub(crate) struct Difference {
    lane: String,
    simulation: Arc<Simulation>,
    before: ObjectId,
    pub(super) after: Capture,
    /// Says what became of the commits of the parent lanes.
    borrowed: Option<Error>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    /// False if the lane may hold work that could not be read.
    pub ok: bool,
    pub lane: String,
    /// A commit, or the tree of the other lane's files, or of several commits merged.
    pub from: ObjectId,
    /// The tree of the lane's files.
    pub to: ObjectId,
    pub files: Vec<FileChange>,
    pub insertions: usize,
    pub deletions: usize,
    pub diagnostics: Vec<Error>,
    /// Work that the difference leaves out, or that is another lane's.
    pub warnings: Vec<Error>,
}

impl Difference {
    pub fn of(project: &Project, request: &Request<'_>) -> Result<Self> {
        let base = match request.since {
            Since::Fork(base) => base,
            _ => None,
        };
        let board = Board::for_display(project, base, false)?;
        let mut lanes: Vec<&Lane> = vec![project.named_or_current(request.lane)?];
        if let Since::Lane(other) = request.since {
            lanes.push(project.find(other)?);
        }
        let rows = board.statuses(&lanes, Detail::Alone);
        let simulation = Arc::new(Simulation::new(&project.store)?);
        match (request.since, &rows[..]) {
            (Since::Fork(None), [row]) => Self::from_fork(project, simulation, &row.facts)?
                .without_parents(project, &row.facts),
            (Since::Fork(_) | Since::Base, [row]) => {
                Self::from_fork(project, simulation, &row.facts)
            }
            (_, [row, other]) => {
                let other = Capture::of(project, &simulation, &other.facts)?;
                Ok(Self::from_head(project, simulation, &row.facts)?.against(other))
            }
            (_, rows) => Self::from_head(project, simulation, &rows[0].facts),
        }
    }

    fn from_head(project: &Project, simulation: Arc<Simulation>, facts: &Facts) -> Result<Self> {
        let after = Capture::of(project, &simulation, facts)?;
        Ok(Self {
            lane: facts.lane.name.clone(),
            before: after.head,
            simulation,
            after,
            borrowed: None,
        })
    }

    pub(super) fn from_fork(
        project: &Project,
        simulation: Arc<Simulation>,
        facts: &Facts,
    ) -> Result<Self> {
        let mut difference = Self::from_head(project, simulation, facts)?;
        let again = ShellCommand::new("shepherd").args(["diff", &facts.lane.name]);
        match &facts.history {
            Some(history) => difference.before = history.fork,
            None if facts.head.is_none() => {}
            None => {
                let is_about_base =
                    |it: &&Error| matches!(it.code, Code::BaseMissing | Code::NoCommonHistory);
                let cause = facts.problems.iter().find(is_about_base);
                let mut problem = (cause.or(facts.problems.last()).cloned())
                    .unwrap_or(Error::new(Code::BaseMissing, "the lane has no base"));
                problem.remedy.get_or_insert(again.arg("--uncommitted"));
                return Err(problem);
            }
        }
        Ok(difference)
    }

    pub(super) fn without_parents(mut self, project: &Project, facts: &Facts) -> Result<Self> {
        let (Some(history), [nearest, others @ ..]) = (&facts.history, &facts.stack.parents[..])
        else {
            return Ok(self);
        };
        let names = facts.stack.parents.iter().map(|it| match &it.branch {
            Some(branch) => branch.short(),
            None => "a removed lane",
        });
        let names = first_few(names);
        let since =
            |base| ShellCommand::new("shepherd").args(["diff", &facts.lane.name, "--base", base]);
        let warning = |message: String| Error::new(Code::Stacked, message);
        // In doubt it shows too much, and never too little.
        let guessed = facts.stack.parents.iter().find(|it| it.is_guess);
        if let Some(parent) = guessed.and_then(|it| it.branch.as_ref()) {
            let message = format!("this includes commits that {} has too", parent.short());
            self.borrowed = Some(warning(message).try_running(since(parent.short())));
            return Ok(self);
        }
        // What came with a merge of the base, or of another parent, is not the lane's doing.
        let merged = others.iter().map(|it| it.commit).chain([history.fork]);
        let start = join(project, &self.simulation, nearest.commit, merged)?;
        self.before = start.unwrap_or(history.fork);
        self.borrowed = Some(match start {
            Some(_) => warning(format!("this leaves out the commits of {names}"))
                .try_running(since(history.base.name.short())),
            None => warning(format!(
                "this includes the commits of {names}, since they conflict with what the lane has merged"
            )),
        });
        Ok(self)
    }

    fn against(mut self, other: Capture) -> Self {
        self.before = other.tree;
        let ours = std::mem::take(&mut self.after.submodules);
        self.after.doubts.extend(other.doubts);
        self.after.omissions.extend(other.omissions);
        for work in ours.iter().chain(&other.submodules) {
            let message = "uncommitted work in a submodule is not compared between lanes";
            (self.after.omissions).push(Error::new(Code::Dirty, message).at(&work.folder));
        }
        self
    }

    pub fn repository(&self) -> &Repository {
        &self.after.repo
    }

    pub(super) fn before(&self) -> ObjectId {
        self.before
    }

    /// Why the lane may hold more than this shows.
    pub fn doubts(&self) -> &[Error] {
        &self.after.doubts
    }

    pub fn warnings(&self) -> Vec<Error> {
        [&self.after.omissions[..], self.borrowed.as_slice()].concat()
    }

    pub fn report(&self, paths: &Pathspecs) -> Result<Report> {
        let mut files = Vec::new();
        for part in self.parts(paths) {
            files.extend(part.files().map_err(|it| self.with_remedy(it))?);
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Report {
            schema: "shepherd.diff.v1",
            ok: self.doubts().is_empty(),
            lane: self.lane.clone(),
            from: self.before,
            to: self.after.tree,
            insertions: files.iter().filter_map(|it| it.insertions).sum(),
            deletions: files.iter().filter_map(|it| it.deletions).sum(),
            files,
            diagnostics: self.doubts().to_vec(),
            warnings: self.warnings(),
        })
    }

    /// Hands the patch to `take` piece by piece, for as long as `take` says yes.
    pub fn patch(
        &self,
        paths: &Pathspecs,
        style: PatchStyle,
        take: &mut dyn FnMut(&[u8]) -> bool,
    ) -> Result<()> {
        let mut is_wanted = true;
        for part in self.parts(paths) {
            let mut take = |piece: &[u8]| {
                is_wanted = is_wanted && take(piece);
                is_wanted
            };
            (part.patch(style, &mut take)).map_err(|it| self.with_remedy(it))?;
        }
        Ok(())
    }

    fn parts<'a>(&'a self, paths: &'a Pathspecs) -> impl Iterator<Item = TreeDiff<'a>> {
        let own = TreeDiff {
            simulation: &self.simulation,
            repo: &self.after.repo,
            sides: [self.before, self.after.tree],
            pathspecs: &paths.0,
        };
        let inner = self.after.submodules.iter().map(move |it| TreeDiff {
            simulation: &it.simulation,
            repo: &it.repo,
            sides: it.sides,
            ..own
        });
        [own].into_iter().chain(inner)
    }

    /// A partial clone may never have fetched the versions at the fork.
    fn with_remedy(&self, problem: Error) -> Error {
        let (repo, head) = (&self.after.repo, self.after.head);
        let is_missing = ["promisor", "unable to read"].map(|it| problem.message.contains(it));
        match is_missing.contains(&true) && repo.tree_of(self.before).is_ok() {
            true => problem.try_running(advice::fetch_files(repo.top(), self.before, [head; 2])),
            false => problem,
        }
    }
}

/// `first` if it has all the `others`, or else the tree of their merge. `None` if they conflict.
fn join(
    project: &Project,
    simulation: &Simulation,
    first: ObjectId,
    others: impl Iterator<Item = ObjectId>,
) -> Result<Option<ObjectId>> {
    let (mut commit, mut joined) = (first, first);
    for other in others {
        if project.store.ancestry(other, first)? == Ancestry::Proven {
            continue;
        }
        let Merge::Clean(tree) = simulation.merge(commit, other)? else {
            return Ok(None);
        };
        (commit, joined) = (simulation.commit(tree, [commit, other])?, tree);
    }
    Ok(Some(joined))
}
