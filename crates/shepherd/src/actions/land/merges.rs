//! Simulates each method of landing, as the script will carry it out.

use serde::Serialize;

use super::Step;
use crate::base::error::{Code, Diagnostic, Result};
use crate::base::object_id::ObjectId;
use crate::base::text::first_few;
use crate::git::{Commit, Merge, Simulation, Store, Tip};
use crate::lane::evidence::Method;
use crate::lane::status::{Facts, conflict_with};

/// One call of the script's function of that name.
#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verb {
    Merge,
    Squash,
    /// Copy a commit.
    Pick,
    /// Take a commit as it is, since it is on the tip already.
    Keep,
}

#[derive(Debug)]
pub(super) struct Operation {
    pub verb: Verb,
    pub commit: ObjectId,
    pub tree: ObjectId,
    pub message: Option<String>,
}

pub(super) struct Merges<'a> {
    store: &'a Store,
    simulation: &'a Simulation,
    target: &'a Tip,
    method: Method,
    message: Option<&'a str>,
    /// The tip that true merges would give. Whatever the method, it tells the next merge what a
    /// stack has brought already.
    merged: ObjectId,
    tree: ObjectId,
    /// The target's tip, while that is a commit that exists.
    real_tip: Option<ObjectId>,
    pub steps: Vec<Step>,
}

/// Shepherd could tell, and the lane cannot land for this reason.
type Verdict<T> = Result<Result<T, Diagnostic>>;

impl<'a> Merges<'a> {
    pub fn onto(
        store: &'a Store,
        simulation: &'a Simulation,
        target: &'a Tip,
        method: Method,
        message: Option<&'a str>,
    ) -> Result<Self> {
        Ok(Self {
            store,
            simulation,
            target,
            method,
            message,
            merged: target.commit,
            tree: store.tree_of(target.commit)?,
            real_tip: Some(target.commit),
            steps: Vec::new(),
        })
    }

    /// A lane that is refused leaves no trace.
    pub fn add(&mut self, facts: &Facts) -> Verdict<()> {
        let (lane, Some(head)) = (&facts.lane.name, facts.head) else {
            return Ok(Ok(()));
        };
        let tree = match self.simulation.merge(self.merged, head)? {
            // An earlier lane already brought this one's work.
            Merge::Clean(tree) if tree == self.tree && !self.steps.is_empty() => return Ok(Ok(())),
            Merge::Clean(tree) => tree,
            Merge::Conflict(_, paths) => {
                let earlier = self.steps.iter().map(|step| step.lane.as_str());
                let others = Vec::from_iter([self.target.name.short()].into_iter().chain(earlier));
                return Ok(Err(conflict_with(&others.join(" + "), &paths)));
            }
        };
        let whole = |verb, message| Operation {
            verb,
            commit: head,
            tree,
            message: Some(self.message.map_or(message, str::to_owned)),
        };
        let operations = match self.method {
            Method::Merge => {
                let message = format!("Merge {lane} into {}", self.target.name.short());
                vec![whole(Verb::Merge, message)]
            }
            Method::Squash => {
                let commits = Vec::from_iter(self.commits_of(head)?.iter().map(|it| it.id));
                vec![whole(
                    Verb::Squash,
                    squash_message(lane, &self.store.messages(&commits)?),
                )]
            }
            Method::Rebase => match self.replay(head, tree)? {
                Ok(operations) => operations,
                Err(reason) => return Ok(Err(reason)),
            },
        };
        let last = operations.last().filter(|it| matches!(it.verb, Verb::Keep));
        self.real_tip = last.map(|it| it.commit);
        (self.merged, self.tree) = (self.simulation.commit(tree, [self.merged, head])?, tree);
        self.steps.push(Step {
            lane: lane.clone(),
            head,
            tree,
            commit: self.merged,
            operations,
        });
        Ok(Ok(()))
    }

    /// Those that no earlier lane has brought, without the merges, oldest first.
    fn commits_of(&self, head: ObjectId) -> Result<Vec<Commit>> {
        let earlier = self.steps.iter().map(|it| it.head);
        let holders = Vec::from_iter(earlier.chain([self.target.commit]));
        let mut commits = self.store.graph_beyond(&[head], &holders)?;
        commits.retain(|it| it.parents.len() < 2);
        Ok(commits)
    }

    /// The commits must end in `merged`, the tree of a merge, which is what the lane's checks saw.
    fn replay(&self, head: ObjectId, merged: ObjectId) -> Verdict<Vec<Operation>> {
        let refuse = |why: String| {
            let message =
                format!("cannot be rebased: {why}; rebase it yourself, or choose another --method");
            Ok(Err(Diagnostic::new(Code::Conflict, message)))
        };
        let (mut operations, mut tree, mut real_tip) = (Vec::new(), self.tree, self.real_tip);
        for Commit { id, parents } in self.commits_of(head)? {
            let Some(&parent) = parents.first() else {
                return refuse(format!("{id:.12} has no parent"));
            };
            let verb = if real_tip == Some(parent) {
                (tree, real_tip) = (self.store.tree_of(id)?, Some(id));
                Verb::Keep
            } else {
                // With this parent, the merge's base is the commit's own, on every Git.
                let ours = self.simulation.commit(tree, [parent])?;
                match self.simulation.merge(ours, id)? {
                    Merge::Clean(same) if same == tree => continue,
                    Merge::Clean(next) => (tree, real_tip) = (next, None),
                    Merge::Conflict(_, paths) => {
                        return refuse(format!(
                            "{id:.12} conflicts in {}",
                            first_few(paths.iter())
                        ));
                    }
                }
                Verb::Pick
            };
            operations.push(Operation {
                verb,
                commit: id,
                tree,
                message: None,
            });
        }
        if tree != merged {
            let lost = self.simulation.diff(tree, merged)?.files.into_keys();
            return refuse(format!(
                "that gives other content than a merge in {}",
                first_few(lost)
            ));
        }
        Ok(Ok(operations))
    }
}

fn squash_message(lane: &str, messages: &[String]) -> String {
    match messages {
        [only] if !only.is_empty() => only.clone(),
        _ => {
            let items = messages.iter().map(|it| format!("\n\n* {it}"));
            format!("Squash {lane}{}", String::from_iter(items))
        }
    }
}
