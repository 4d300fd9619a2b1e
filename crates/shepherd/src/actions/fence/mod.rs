//! Keeps an agent's writes in its lane: by the kernel, or by judging each edit beforehand.

mod edit;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use edit::{Trespass, judge_edits};

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::process::{self, FenceRules, NotStarted};
use crate::base::{fs, home};
use crate::git::{LOCATION_ENV, Layout};
use crate::lane::project::{Lane, Project};

/// Keeps Git's housekeeping away from what is read-only: other worktrees' state, and `info/refs`.
const MAINTENANCE: [&str; 5] = [
    "maintenance.auto=false",
    "gc.reflogExpire=never",
    "gc.reflogExpireUnreachable=never",
    "gc.worktreePruneExpire=never",
    "repack.updateServerInfo=false",
];
const REFTABLE_GAP: &str = "with reftable, the fence cannot keep the main checkout's HEAD from being moved; its files and index are covered";

/// The fence around one lane.
pub(crate) struct Fence {
    context: Context,
    rules: FenceRules,
    /// Where the command starts.
    folder: PathBuf,
    git_settings: (OsString, OsString),
    /// What this fence leaves open, though others do not.
    pub gap: Option<&'static str>,
}

impl Fence {
    /// Around the lane called `name`, or else the one in which the project was opened.
    pub fn of(project: &Project, name: Option<&str>) -> Result<Self> {
        let (lane, folder) = match name {
            Some(name) => project.find(name).map(|it| (it, it.path()))?,
            None => (project.current()?, project.here.as_path()),
        };
        let layout = Layout::at(lane.path());
        let Some(layout) = layout.filter(|it| it.common_dir == project.store.common_dir()) else {
            // Git can say what is wrong.
            project.open_lane(lane)?;
            return Err(Error::new(Code::NotAWorktree, "has no checkout to fence").at(lane.path()));
        };
        let habits = project.store.habits()?;
        let has_main = project.lanes.iter().any(|it| it.is_main);
        let is_head_shared = has_main && layout.is_linked() && !layout.has_readable_head();
        Ok(Self {
            gap: is_head_shared.then_some(REFTABLE_GAP),
            git_settings: git_settings(project.context(), habits.has_push_default),
            context: project.context().clone(),
            rules: rules(project, lane, layout, &habits.hooks_paths)?,
            folder: folder.to_owned(),
        })
    }

    /// Fails where [`Self::enter`] would refuse.
    pub fn try_out(&self) -> Result<()> {
        (self.rules.try_out(self.context.cancel())).map_err(|it| refusal(it, &[]))
    }

    /// This process becomes the command. It returns only if the command has not run.
    pub fn enter(self, command: &[String]) -> Result<std::convert::Infallible> {
        let mut launch = process::user_launch(&self.context, command, &self.folder)?;
        (launch.env).retain(|(name, _)| !LOCATION_ENV.iter().any(|it| name == it));
        launch.env.push(self.git_settings);
        let cancel = self.context.cancel();
        cancel.check()?;
        Err(refusal(launch.become_fenced(&self.rules, cancel), command))
    }
}

fn rules(
    project: &Project,
    lane: &Lane,
    layout: Layout,
    hooks_paths: &[PathBuf],
) -> Result<FenceRules> {
    let others = project.folders().into_iter();
    let mut fixed = Vec::from_iter(others.filter(|it| *it != lane.path()).map(PathBuf::from));
    let mut writable =
        Vec::from([&layout.top, &layout.git_dir, &layout.common_dir].map(Clone::clone));

    let home = project.context().home()?;
    if project.around(home.path()).is_some() {
        home::create_private(home.path())?;
        writable.push(home.path().to_owned());
    }
    // The plan and the evidence are the lane's own, wherever they lie. The ledger is its scope.
    if let Some(record) = lane.record.as_ref().filter(|_| !lane.is_ledger_lost) {
        writable.push(record.address.folder());
        fixed.push(record.address.ledger_path());
    }
    // A relative path names a folder of each worktree's own.
    for hooks in hooks_paths
        .iter()
        .filter(|it| it.is_absolute() && it.is_dir())
    {
        fixed.push(fs::canonical(hooks)?);
    }
    // One that starts later stays writable, or a stray rebase could not clear up after its failure.
    fixed.extend(layout.operations_of_main());
    // Only what exists can be made read-only.
    let _ = std::fs::create_dir(layout.hooks_folder());

    Ok(FenceRules {
        writable,
        watched: layout.state_folders(),
        read_only: Arc::new(move || {
            [fixed.clone(), layout.foreign_state(), layout.siblings()].concat()
        }),
    })
}

/// The variable that gives the command's Git its settings, after any that the caller has there.
fn git_settings(context: &Context, has_push_default: bool) -> (OsString, OsString) {
    const VARIABLE: &str = "GIT_CONFIG_PARAMETERS";
    // No upstream can be recorded, and Git's default would refuse every plain push for lack of one.
    let push = (!has_push_default).then_some("push.default=current");
    let ours = MAINTENANCE.into_iter().chain(push);
    let before = context.variable_text(VARIABLE);
    let all = Vec::from_iter(before.into_iter().chain(ours.map(|it| format!("'{it}'"))));
    (VARIABLE.into(), all.join(" ").into())
}

/// Whether this machine can fence, tried on a scratch folder.
pub(crate) fn probe(context: &Context) -> Result<()> {
    let scratch = fs::scratch_folder(Path::new(".git"))?;
    let outer = fs::canonical(scratch.path())?;
    let inner = outer.join("lane");
    home::create_private(&inner)?;
    let rules = FenceRules {
        writable: vec![inner],
        read_only: Arc::new(move || vec![outer.clone()]),
        watched: Vec::new(),
    };
    (rules.try_out(context.cancel())).map_err(|it| refusal(it, &[]))
}

fn refusal(cause: NotStarted, command: &[String]) -> Error {
    match cause {
        NotStarted::Command(error) => process::cannot_run(command, error),
        NotStarted::NoJail(reason) => {
            let hint = match reason.contains("namespace") {
                true => {
                    "; a fence needs root or unprivileged user namespaces, which containers and AppArmor often forbid"
                }
                false => "",
            };
            Error::new(
                Code::NoJail,
                format!("cannot fence a lane here: {reason}{hint}"),
            )
        }
    }
}
