//! The programs and the kernel that Shepherd relies on. Only Git is required.

use schemars::JsonSchema;
use serde::Serialize;

use super::capability::{Capability, CapabilityName, Probed};
use super::{programs, storage};
use crate::actions::fence;
use crate::actions::task::{self, Enforcement};
use crate::base::context::Context;
use crate::base::error::{Code, Problems, Result};
use crate::base::fs::FolderWatch;
use crate::base::process;
use crate::base::text::{display_path, name_of};
use crate::git::{Dialect, Git};
use crate::lane::project::Project;

const TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(10);
const IS_LINUX: bool = cfg!(target_os = "linux");
const GET_LANDLOCK: &str = "use Linux 6.2 or later, with `landlock` in /sys/kernel/security/lsm and its system calls allowed";
const GET_NAMESPACES: &str = "use Linux 5.12 or later, and allow unprivileged user namespaces (on Ubuntu, see the sysctl kernel.apparmor_restrict_unprivileged_userns)";
const LEAVE_SANDBOX: &str = "run Shepherd outside any other sandbox";
pub(super) const NO_REPOSITORY: Probed = Probed::Untried("not tried outside a worktree");

#[derive(Serialize, JsonSchema)]
pub(crate) struct Machine {
    /// Whether there is a Git that has `--no-lazy-fetch`.
    pub git_no_lazy_fetch: bool,
    /// What `git version` prints, if every command but `lane-check` can use that Git.
    pub git_version: Option<String>,
    pub tmux: Option<String>,
    pub gh: Option<String>,
    pub jq: Option<String>,
    /// The strongest jail that passed its probe.
    pub jail: Option<Enforcement>,
    /// Whether a fence passed its probe.
    pub fence: bool,
    /// All that some command needs, apart from Git.
    pub capabilities: Vec<Capability>,
}

pub(super) fn examine(
    context: &Context,
    project: Option<&Project>,
    has_shell_function: bool,
    findings: &mut Problems,
) -> Machine {
    use CapabilityName::*;
    let git = findings.note(Git::locate(&context.within(Some(TIME_LIMIT))));
    let git_no_lazy_fetch = (git.as_ref()).is_some_and(|it| it.dialect() == Dialect::Current);
    let (jail, fence) = (task::probe_jail(context, TIME_LIMIT), fence::probe(context));
    let tool = |name, cure| programs::on_path(context, name, cure);
    let probed = [
        (LaneCheck, strict_git(git_no_lazy_fetch)),
        (Home, storage::home(context)),
        (Scratch, storage::scratch()),
        (Memory, storage::memory(context, project)),
        (Watch, watches()),
        (Processes, processes()),
        (Reflinks, storage::reflinks(context, project)),
        (
            Jail,
            confinement(jail.clone().map(|it| name_of(&it)), GET_LANDLOCK),
        ),
        (
            Fence,
            confinement(fence.clone().map(|()| "works".into()), GET_NAMESPACES),
        ),
        (Tmux, tool("tmux", "install tmux")),
        (AgentHost, programs::agent_hosts(context)),
        (Gh, tool("gh", "install gh, then run `gh auth login`")),
        (Jq, tool("jq", "install jq")),
        (Pager, programs::pager(context, project)),
        (Browser, programs::browser(context)),
        (ShellInit, shell_function(has_shell_function)),
    ];
    let path_of = |name| context.find_program(name).map(|it| display_path(&it));
    Machine {
        git_no_lazy_fetch,
        git_version: git.map(|it| it.version_text().to_owned()),
        tmux: path_of("tmux"),
        gh: path_of("gh"),
        jq: path_of("jq"),
        jail: jail.ok(),
        fence: fence.is_ok(),
        capabilities: Vec::from(probed.map(|(name, it)| Capability::new(name, it))),
    }
}

fn strict_git(has_no_lazy_fetch: bool) -> Probed {
    match has_no_lazy_fetch {
        true => Probed::Works("Git has --no-lazy-fetch".into()),
        false => Probed::lacks(
            "no Git with --no-lazy-fetch is first on PATH",
            "install Git 2.45 or later",
        ),
    }
}

fn watches() -> Probed {
    match FolderWatch::kernel_share() {
        Some(share) => Probed::Works(format!("inotify, for up to {share} folders")),
        None if IS_LINUX => Probed::lacks(
            "inotify has no watch to spare",
            "close other watchers, or raise the sysctls fs.inotify.max_user_instances and max_user_watches",
        ),
        None => Probed::lacks(
            "only Linux tells Shepherd of changes",
            "run `shepherd status` when a change must show at once",
        ),
    }
}

fn processes() -> Probed {
    match process::can_see_processes() {
        true => Probed::Works("their folders can be seen".into()),
        false => Probed::lacks(
            "processes cannot be listed",
            if IS_LINUX {
                "mount /proc"
            } else {
                LEAVE_SANDBOX
            },
        ),
    }
}

/// A probe needs a scratch folder, which has a row and a cure of its own.
fn confinement(tried: Result<String>, cure_on_linux: &'static str) -> Probed {
    match tried {
        Err(error) if error.code == Code::Io => {
            Probed::Untried("not tried without a scratch folder")
        }
        _ => Probed::of(
            tried,
            if IS_LINUX {
                cure_on_linux
            } else {
                LEAVE_SANDBOX
            },
        ),
    }
}

fn shell_function(is_loaded: bool) -> Probed {
    match is_loaded {
        true => Probed::Works("loaded".into()),
        false => Probed::lacks(
            "this shell has not loaded it",
            "add the line that `shepherd shell-init --help` shows to the shell's start-up file",
        ),
    }
}
