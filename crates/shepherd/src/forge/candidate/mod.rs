//! Decides which commit CI may test for an event. Nothing here says that the commit is acceptable.

pub(crate) mod actions;
mod event;
mod policy;
mod remote;
mod report;

use std::path::Path;

use event::{Claim, Pin, Proposal, missing};
pub(crate) use policy::Policy;
pub(crate) use remote::Access;
pub(crate) use report::Report;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Problems, Result};
use crate::base::object_id::ObjectId;
use crate::git::{DEPTH, Git, Mirror};

pub(crate) struct Request<'a> {
    pub event: &'a str,
    pub payload: &'a Path,
    pub policy: Option<&'a Path>,
    pub access: Access,
    /// The merge commit that the run of a pull request was started for.
    pub merge: Option<&'a str>,
    pub context: &'a Context,
}

/// What to test. Only a claim that the remote has borne out gives one.
struct Candidate {
    head: ObjectId,
    merge: Option<ObjectId>,
    tree: ObjectId,
    /// The commit of the target that the tree was built on.
    base: Option<ObjectId>,
}

pub(crate) fn preflight(request: &Request) -> Report {
    let mut problems = Problems::default();
    let policy = problems.note(Policy::load(request.policy));
    let claim = problems.note(Claim::read(request.event, request.payload, request.merge));
    let candidate = policy.zip(claim.as_ref()).and_then(|(policy, claim)| {
        problems.note(policy.admit(claim))?;
        problems.note(prove(claim, request))
    });
    Report::new(request.event, claim, candidate, problems)
}

fn prove(claim: &Claim, request: &Request) -> Result<Candidate> {
    let head = claim.head.commit;
    let git = Git::locate(request.context)?;
    let mirror = Mirror::create(&git, request.access.origin()?, head.format())?;
    let pins = claim.pins();
    let merge_ref = claim.merge_ref();
    let target = claim.target().map(|it| &it.name);
    let mut names: Vec<_> = (pins.iter().map(|pin| &pin.name))
        .chain(target)
        .chain(&merge_ref)
        .collect();
    names.dedup();
    // Asking first names a missing ref, and spares the fetch of one that has moved.
    let advertised = mirror.advertised(&names)?;
    for pin in &pins {
        pin.confirm(advertised.get(&pin.name).copied())?;
    }
    if let Some(name) = target.filter(|it| !advertised.contains_key(it)) {
        return Err(missing(name));
    }
    if let Some(name) = merge_ref.as_ref().filter(|it| !advertised.contains_key(it)) {
        let message = format!("the remote has no {name}; the pull request may have conflicts");
        return Err(Error::new(Code::Conflict, message));
    }
    let fetched = mirror.fetch(&names)?;
    for pin in &pins {
        pin.confirm(fetched.get(&pin.name).copied())?;
    }
    let head_tree = mirror.commit(head)?.tree;
    let present = |Pin { name, .. }: &Pin| {
        let commit = *fetched.get(name).ok_or_else(|| missing(name))?;
        let name = name.clone();
        Ok::<_, Error>(Pin { name, commit })
    };
    let (base, merge, tree) = match &claim.proposal {
        Proposal::Nothing => (None, None, head_tree),
        Proposal::FastForward(target) if mirror.reaches(head, target.commit)? => {
            (Some(target.commit), None, head_tree)
        }
        Proposal::FastForward(target) => return Err(unproven(&claim.head, target)),
        Proposal::Queue(base) => {
            bind_group(&mirror, &claim.head, base.commit, &present(base)?)?;
            (Some(base.commit), None, head_tree)
        }
        Proposal::Merge(pull) => {
            let base = present(&pull.base)?;
            let current = merge_ref.and_then(|name| fetched.get(&name).copied());
            let (merge, tree) = bind_merge(&mirror, pull.merge, current, &base, head)?;
            if tree != head_tree && mirror.reaches(head, base.commit)? {
                return Err(wrong_merge(merge, "has changes that neither parent has"));
            }
            (Some(base.commit), Some(merge), tree)
        }
    };
    Ok(Candidate {
        head,
        merge,
        tree,
        base,
    })
}

/// The queue lands a group by a fast-forward. While earlier entries wait or land, the target can be
/// before or after the group's `base`.
fn bind_group(mirror: &Mirror, head: &Pin, base: ObjectId, target: &Pin) -> Result<()> {
    if !mirror.has(base)? || !mirror.reaches(head.commit, base)? {
        let message = format!(
            "base_sha is not proven to be an ancestor of {} within {DEPTH} commits",
            head.name
        );
        Err(Error::new(Code::AncestryUnproven, message))
    } else if !mirror.reaches(head.commit, target.commit)? {
        let Pin { name, commit } = target;
        let message = format!("{name} has moved: it names {commit}, which the merge group lacks");
        Err(Error::new(Code::RefMoved, message))
    } else {
        Ok(())
    }
}

/// GitHub remakes a test merge at will, so the event's own merge counts if equal to the current
/// merge in parents and tree. `base` is where the base branch is now.
fn bind_merge(
    mirror: &Mirror,
    of_event: Option<ObjectId>,
    current: Option<ObjectId>,
    base: &Pin,
    head: ObjectId,
) -> Result<(ObjectId, ObjectId)> {
    let missing = || Error::new(Code::GitFailed, "git fetch left out the merge commit");
    let current = current.ok_or_else(missing)?;
    // A merge of this head that the base has merely outrun.
    let check_fresh = |parents: &[ObjectId]| match *parents {
        [first, second] if second == head && mirror.reaches(base.commit, first)? => {
            let name = base.name.clone();
            Pin {
                name,
                commit: first,
            }
            .confirm(Some(base.commit))
        }
        _ => Ok(()),
    };
    let commit = mirror.commit(current)?;
    if commit.parents != [base.commit, head] {
        check_fresh(&commit.parents)?;
        let fault = format!(
            "does not have exactly {} and {head} as its parents",
            base.commit
        );
        return Err(wrong_merge(current, &fault));
    }
    let merge = of_event.unwrap_or(current);
    if merge != current {
        let own = mirror.fetch_commit(merge)?;
        if own.as_ref() != Some(&commit) {
            own.map_or(Ok(()), |it| check_fresh(&it.parents))?;
            let fault = format!(
                "(from --merge-sha, GITHUB_SHA or the payload) differs from the pull request's, {current}"
            );
            return Err(wrong_merge(merge, &fault));
        }
    }
    Ok((merge, commit.tree))
}

fn wrong_merge(merge: ObjectId, fault: &str) -> Error {
    let message = format!("the merge commit {merge} {fault}");
    Error::new(Code::MergeMismatch, message)
}

fn unproven(head: &Pin, target: &Pin) -> Error {
    let message = format!(
        "{} is not proven to be an ancestor of {} within {DEPTH} commits; \
         if they have diverged, open a pull request to test their merge",
        target.name, head.name
    );
    Error::new(Code::AncestryUnproven, message)
}
