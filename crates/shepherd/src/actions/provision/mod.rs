//! Creates a lane's worktree, by Git or by the user's hooks, in a way that can be resumed.

mod hook;
mod include;
mod leftovers;
mod plan;
mod recording;
mod unbatched;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub(super) use hook::Hook;
pub(super) use include::Included;
pub(crate) use recording::RecordAs;
use schemars::JsonSchema;
use serde::Serialize;

use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::fs;
use crate::base::home::{self};
use crate::base::object_id::ObjectId;
use crate::base::process::Sink;
use crate::base::refname::FullRef;
use crate::base::text::{ShellCommand, display_path};
use crate::git::{BranchStart, Git, Repository, Store, advice};
use crate::inspect::identity;
use crate::lane::project::{Condition, Incomplete, Project, lock_worktrees};
use crate::lane::records::slug;
use plan::Plan;
use recording::Draft;
use unbatched::Unbatched;

pub(crate) struct Request<'a> {
    pub context: &'a Context,
    /// Any folder of the repository.
    pub folder: &'a Path,
    pub branch: &'a str,
    pub from: Option<&'a str>,
    pub allow: &'a [String],
    pub record: Option<RecordAs<'a>>,
}

impl<'a> Request<'a> {
    /// From the default branch, and with no ledger.
    pub fn plain(context: &'a Context, folder: &'a Path, branch: &'a str) -> Self {
        Self {
            context,
            folder,
            branch,
            from: None,
            allow: &[],
            record: None,
        }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Added {
    schema: &'static str,
    pub worktree: PathBuf,
    pub branch: FullRef,
    pub head: Option<ObjectId>,
    /// False if the lane was already complete.
    pub provisioned: bool,
    /// False for a checkout that Git does not list as a worktree of this repository.
    pub registered: bool,
    pub ledger: Option<PathBuf>,
    /// The lane's `SHEP_PORT`.
    pub port: u16,
    /// How many files `.worktreeinclude` brought.
    pub copied: usize,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Commands {
    schema: &'static str,
    pub commands: Vec<String>,
}

/// The commands that [`add`] would run.
pub(crate) fn commands(request: &Request<'_>) -> Result<Commands> {
    let project = Project::open(request.context, request.folder)?;
    let plan = Plan::make(&project, &request.context.home()?, request)?;
    let mut commands = Vec::new();
    match plan.create_hook() {
        _ if !plan.must_create => {}
        Some(hook) => {
            commands.push(
                ShellCommand::new("mkdir")
                    .arg("-p")
                    .args(plan.path.parent())
                    .to_string(),
            );
            commands.push(hook.printed());
        }
        None => commands.push(plan.built_in().printed(&plan.repository).to_string()),
    }
    let keys = plan.keys.iter().filter(|_| plan.must_create);
    commands.extend(keys.map(|it| it.printed_copy(&plan.path).to_string()));
    if let Some(wanted) = &request.record {
        let draft = Draft::new(&project, &plan, wanted, request.allow)?;
        commands.push(draft.printed().to_string());
    } else if let Some(unbatched) = Unbatched::wanted(&project, &plan, request.allow)? {
        commands.push(unbatched.printed(&plan).to_string());
    }
    if plan.has_work() {
        commands.extend(Included::find(&project, &plan.path)?.printed(&plan.path));
    }
    commands.extend(plan.post_create_hook().map(|hook| hook.printed()));
    Ok(Commands {
        schema: "shepherd.commands.v1",
        commands,
    })
}

pub(crate) fn add(request: &Request<'_>, output: Sink<'_>) -> Result<Added> {
    let (home, branch) = (request.context.home()?, plan::parse_branch(request.branch)?);
    let store = Store::discover(&Git::locate(request.context)?, request.folder)?;
    let notes = Incomplete::folder(&home, store.common_dir());
    let _this_lane = home::lock(store.cancel(), &notes, &slug::slug(branch.short()))?;
    let all_lanes = lock_worktrees(&home, &store)?;

    let project = Project::open(request.context, request.folder)?;
    let mut plan = Plan::make(&project, &home, request)?;
    project.note_paths(&home);
    let draft = request
        .record
        .as_ref()
        .map(|wanted| Draft::new(&project, &plan, wanted, request.allow))
        .transpose()?;
    let unbatched = match draft {
        Some(_) => None,
        None => Unbatched::wanted(&project, &plan, request.allow)?,
    };
    let resume = resume_arguments(request, &plan);
    let mut note = Incomplete::new(&plan.path, branch.short(), plan.origin.as_ref(), resume);
    if plan.must_create {
        unbatched::retire_namesake(&project, &plan)?;
        note.save(&notes)?;
    }
    plan.port = project.reserve_port(&plan.path)?;
    let resumable = |problem: Error, note: &Incomplete| match problem.remedy {
        None if plan.create_hook().is_some() || plan.path.exists() => {
            problem.try_running(note.resume_command())
        }
        _ => problem,
    };

    if plan.must_create {
        create(&plan, &store, &notes, output).map_err(|it| resumable(it, &note))?;
    }
    if let Some(keys) = plan.keys.as_ref().filter(|_| plan.has_work()) {
        keys.copy_to(&plan.path)?;
    }
    let (_, repo) = open_checkout(request, &plan)?;
    if plan.has_work() {
        note.is_created = true;
        note.save(&notes).map_err(|it| resumable(it, &note))?;
    }
    // A checkout that is a repository of its own is no lane of this one.
    let unbatched = unbatched.filter(|_| repo.common_dir() == store.common_dir());
    let ledger = (draft.map(|it| it.write(&repo)))
        .or_else(|| unbatched.map(|it| it.write(&project, &plan)))
        .transpose()
        .map_err(|it| resumable(it, &note))?;

    // The rest may take minutes, and other lanes need not wait for that.
    drop(all_lanes);
    let copy = || Included::find(&project, &plan.path)?.copy_to(&project, &plan.path);
    let copied = (plan.has_work().then(copy).transpose()).map_err(|it| resumable(it, &note))?;
    if let Some(hook) = plan.post_create_hook() {
        hook.run(store.context(), output)
            .map_err(|it| resumable(it, &note))?;
    }
    let (project, repo) =
        lock_worktrees(&home, &store).and_then(|_lock| open_checkout(request, &plan))?;
    let registered = project
        .lanes
        .iter()
        .any(|it| it.is_registered && it.path() == repo.top());
    let warnings = warnings(request, &plan, &project, &repo, registered);
    request.context.cancel().check()?;
    Incomplete::clear(&notes, &plan.path)?;
    Ok(Added {
        schema: "shepherd.worktree-add.v1",
        head: repo.head()?.commit(),
        provisioned: plan.has_work(),
        port: plan.port,
        copied: copied.unwrap_or(0),
        worktree: plan.path,
        branch,
        registered,
        ledger,
        warnings,
    })
}

/// What a command that runs in the lane at `folder` is told about that lane.
pub(crate) fn lane_variables(
    project: &Project,
    folder: &Path,
    branch: Option<&FullRef>,
) -> Result<[(OsString, OsString); 4]> {
    let variables: [(_, OsString); 4] = [
        ("SHEP_REPO_PATH", project.repository().into()),
        ("SHEP_WORKTREE_PATH", folder.into()),
        ("SHEP_BRANCH", branch.map_or("", FullRef::short).into()),
        (
            "SHEP_PORT",
            project.reserve_port(folder)?.to_string().into(),
        ),
    ];
    Ok(variables.map(|(name, value)| (name.into(), value)))
}

fn create(plan: &Plan, store: &Store, notes: &Path, output: Sink<'_>) -> Result<()> {
    home::create_private(plan.path.parent().unwrap_or(&plan.path))?;
    let Some(hook) = plan.create_hook() else {
        let added = plan.built_in().run(store, &plan.repository);
        // Git cleans up after itself, which leaves no lane to mark.
        if added.is_err() && !fs::exists(&plan.path)? {
            Incomplete::clear(notes, &plan.path)?;
        }
        return added.map_err(|problem| name_leftovers(plan, store, problem));
    };
    hook.run(store.context(), output)?;
    if fs::exists(&plan.path.join(".git"))? {
        return Ok(());
    }
    let message = format!("createCommand left no checkout here: {}", hook.command);
    Err(Error::new(Code::NotAWorktree, message).at(&plan.path))
}

/// Git makes the branch first, and keeps the branch when the checkout fails.
fn name_leftovers(plan: &Plan, store: &Store, mut problem: Error) -> Error {
    let is_new = !matches!(plan.start, BranchStart::Existing);
    let new_branch = store
        .resolve(&plan.branch)
        .ok()
        .flatten()
        .filter(|_| is_new);
    let branch = plan.branch.short();
    let lock = store.common_dir().join(format!("{}.lock", plan.branch));
    let left = match (plan.path.exists(), new_branch) {
        (false, None) if lock.exists() => {
            problem = problem.try_running(ShellCommand::new("rm").arg(lock));
            "; unless another Git is making that branch now, a killed one left the lock".to_owned()
        }
        (true, _) => format!(
            "; it left {branch} checked out at {}",
            display_path(&plan.path)
        ),
        (false, Some(commit)) => {
            problem =
                problem.try_running(store.branch_deletion(&plan.repository, &plan.branch, commit));
            format!(
                "; it left the new branch {branch}, which the next add adopts unless you delete it"
            )
        }
        (false, None) => "; it left nothing".to_owned(),
    };
    problem.message += &left;
    problem
}

/// Proves that the checkout is on the branch. One that Git does not register is asked directly.
fn open_checkout(request: &Request<'_>, plan: &Plan) -> Result<(Project, Repository)> {
    let project = Project::open(request.context, request.folder)?;
    let path = fs::canonical(&plan.path)?;
    let repo = match project
        .lanes
        .iter()
        .find(|it| it.is_registered && it.path() == path)
    {
        Some(lane) if lane.registration.lock.as_deref() == Some("initializing") => {
            let problem = Error::new(Code::Incomplete, "Git was killed during this checkout");
            return Err(problem
                .at(&path)
                .try_running(match project.condition_of(lane) {
                    Condition::Whole => advice::unlock(project.repository(), &path),
                    _ => lane.removal_command(true),
                }));
        }
        Some(lane) => {
            let repo = project.open_lane(lane)?;
            project.check_branch_unshared(&repo, lane)?;
            repo
        }
        None => {
            let repo = Repository::discover(project.store.git(), &path)?;
            identity::check_top_level(&repo, &path)?;
            identity::check_registered(&repo, &repo.registrations()?)?;
            repo
        }
    };
    let head = repo.head()?;
    identity::check_branch(&repo, &head, &plan.branch)?;
    identity::check_head(&repo, &head, None)?;
    Ok((project, repo))
}

fn warnings(
    request: &Request<'_>,
    plan: &Plan,
    project: &Project,
    repo: &Repository,
    registered: bool,
) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    if request.from.is_some()
        && plan.must_create
        && !plan.is_resumed
        && plan.origin.is_none()
        && matches!(plan.start, BranchStart::Existing)
    {
        let message = format!(
            "{} already exists, so --from was not used",
            plan.branch.short()
        );
        warnings.push(Diagnostic::new(Code::InvalidValue, message));
    }
    if let (BranchStart::At(_, Some(start)), true) = (&plan.start, plan.must_create)
        && let Ok(base) = project.base(Some(start.as_str()))
        && let Some(upstream) = base.diverged().filter(|it| it.tip.name == *start)
    {
        let (local, commits) = (
            base.own.name.short(),
            crate::base::text::count(upstream.lacks, "commit"),
        );
        let message = format!(
            "the lane starts from {}, which lacks {commits} of {local}",
            start.short()
        );
        warnings.push(Diagnostic::new(Code::BaseDiverged, message));
    }
    if plan.is_salvaged {
        let message = "creating this checkout had failed part of the way, and was not repeated; \
                       if it lacks something, remove the lane and add it again";
        warnings.push(Diagnostic::new(Code::Incomplete, message));
    }
    if !registered {
        let message =
            "is no worktree of this repository, so the board and `worktree remove` will not see it";
        warnings.push(
            Error::new(Code::NotRegistered, message)
                .at(repo.top())
                .into(),
        );
    }
    let lane = project.lanes.iter().find(|it| it.path() == repo.top());
    warnings.extend(lane.and_then(|it| it.record_fault.as_ref().map(Diagnostic::from)));
    if plan.has_work() {
        warnings.extend(leftovers::work(repo));
        warnings.extend(leftovers::links_into_other_checkouts(project, repo));
    }
    warnings
}

/// `--from` is given as the resolved ref or commit, since the command may be run from another
/// worktree.
fn resume_arguments(request: &Request<'_>, plan: &Plan) -> Vec<String> {
    let mut words = Vec::from(["worktree", "add", plan.branch.short()].map(str::to_owned));
    let mut flag = |name: &str, value: String| match value.starts_with('-') {
        true => words.push(format!("{name}={value}")),
        false => words.extend([name.to_owned(), value]),
    };
    match (request.from, &plan.origin, &plan.start) {
        (Some(_), Some(origin), _) => flag("--from", origin.name.to_string()),
        (Some(_), None, BranchStart::At(commit, _)) => flag("--from", commit.to_string()),
        _ => {}
    }
    if let Some(RecordAs { batch, name }) = &request.record {
        flag("--run", (*batch).to_owned());
        name.iter()
            .for_each(|name| flag("--name", (*name).to_owned()));
    }
    (request.allow.iter()).for_each(|glob| flag("--allow", glob.clone()));
    words
}
