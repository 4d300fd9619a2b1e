//! Runs a bound task in the strongest jail that works here.

use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::process::{getegid, geteuid};
use rustix::time::{ClockId, clock_gettime};

use super::binding::{self, Bound};
use super::census::Census;
use super::declaration::variable;
use super::record::{Binding, Record, RunFolder, Schema};
use super::{Enforcement, Grant, Output, Status, Task, settle, tree, view};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Lock};
use crate::base::home;
use crate::base::process::{
    self, Backing, Child, JailRules, Launch, NotStarted, Redirect, Sink, describe_exit,
};
use crate::base::scheduler;

/// Whether a run's grants are enforced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// By the kernel. If no jail works here, the task does not run.
    #[default]
    Jail,
    /// Not at all.
    Advisory,
}

/// How to run. Start from [`Options::default`] and set the fields that you need.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Whether the grants are enforced.
    pub placement: Placement,
    /// Cache folders that the task writes directly, with no review.
    pub scratch: Vec<PathBuf>,
    /// Refuses every socket but a Unix one.
    pub no_network: bool,
    /// When to end the task and mark it as failed.
    pub timeout: Option<Duration>,
}

impl Bound {
    pub(crate) fn run_relayed(
        &self,
        context: &Context,
        options: &Options,
        sink: Sink<'_>,
    ) -> Result<Output> {
        let home = context.home()?;
        let runs = RunFolder::all(&home);
        let scratch = self.check_options(options, &runs)?;
        settle::recover(context, &home)?;
        home::create_private(&runs)?;
        // Deleted again unless the command starts.
        let prefix = context.now().strftime("%Y%m%d-%H%M%S-").to_string();
        let folder = tempfile::TempDir::with_prefix_in(prefix, &runs)
            .map_err(|error| Error::io("create a folder", &runs, error))?;
        let run = RunFolder(folder.keep());
        let running = Lock::acquire(context.cancel(), &run.lock_path())?;
        let (mut record, mut census, mut child) = self
            .start(context, &run, options, &scratch)
            .inspect_err(|_| drop(tree::remove_all(&run.0)))?;

        let has_ended = AtomicBool::new(false);
        let list_the_rest = || census.extend(&record, || !has_ended.load(Relaxed));
        let ((), exit) = scheduler::both(list_the_rest, || {
            let exit = child.relay(sink);
            has_ended.store(true, Relaxed);
            exit
        });
        child.end();
        record.status = Status::Failed;
        record.ending = Some(match exit.map_err(|error| error.downcast::<Error>()) {
            Ok(status) => {
                record.exit_code = status.code();
                record.status = if status.success() {
                    Status::Succeeded
                } else {
                    Status::Failed
                };
                describe_exit(status)
            }
            Err(Ok(stop)) if stop.code == Code::TimedOut => {
                record.timed_out = true;
                stop.message
            }
            Err(Ok(_)) => "was interrupted".to_owned(),
            Err(Err(error)) => format!("was lost: {error}"),
        });
        // Collected later, the output could no longer be told from what others did meanwhile.
        process::defer_signal();
        Output::collected(context, Some(&census), home, run, record, running)
    }

    /// Gives the canonical scratch folders.
    fn check_options(&self, options: &Options, runs: &Path) -> Result<Vec<PathBuf>> {
        if options.no_network && options.placement == Placement::Advisory {
            return Err(Error::new(
                Code::NoJail,
                "an advisory run cannot enforce --no-network",
            ));
        }
        let scratch = options
            .scratch
            .iter()
            .map(|it| binding::folder(it))
            .collect::<Result<Vec<_>>>()?;
        for folder in &scratch {
            binding::check_disjoint("the scratch folder", folder, &self.roots)?;
            binding::check_outside_git_dir(folder)?;
        }
        let writable = self
            .roots
            .iter()
            .filter(|it| it.grant == Grant::ReadWrite)
            .map(|it| &it.path);
        if let Some(folder) = writable
            .chain(&scratch)
            .find(|it| runs.starts_with(it) || it.starts_with(runs))
        {
            let message = format!(
                "overlaps {}, where output is kept; grant less, or move SHEPHERD_HOME",
                runs.display()
            );
            return Err(Error::new(Code::Overlap, message).at(folder));
        }
        Ok(scratch)
    }

    fn start(
        &self,
        context: &Context,
        run: &RunFolder,
        options: &Options,
        scratch: &[PathBuf],
    ) -> Result<(Record, Census, Child)> {
        let mut reasons = Vec::new();
        for enforcement in self.candidates(context, options.placement) {
            let mut record = self.record(context, run, enforcement, options)?;
            let (launch, rules) = self.prepare(context, run, &mut record, scratch)?;
            run.save(&record)?;
            await_next_tick();
            let census = Census::begin(&record);
            let rules = Some(&rules).filter(|_| enforcement != Enforcement::Unenforced);
            match launch.start_jailed(rules, context.cancel().within(options.timeout)) {
                Ok(child) => return Ok((record, census, child)),
                Err(NotStarted::Command(error)) => {
                    return Err(process::cannot_run(&self.task.command, error));
                }
                Err(NotStarted::NoJail(reason)) => reasons.push(reason),
            }
            tree::remove_all(&run.data())?;
        }
        reasons.dedup();
        let message = format!(
            "no jail works here, so no task can run: {}",
            reasons.join("; ")
        );
        Err(Error::new(Code::NoJail, message))
    }

    /// Strongest first. A kind that is sure to fail is not worth a copy.
    fn candidates(
        &self,
        context: &Context,
        placement: Placement,
    ) -> impl Iterator<Item = Enforcement> {
        use Enforcement::*;
        let all: &[_] = match placement {
            Placement::Advisory => &[Unenforced],
            Placement::Jail if cfg!(target_os = "linux") => {
                &[LandlockOverlay, LandlockMountedCopy, LandlockCopy]
            }
            Placement::Jail => &[SeatbeltCopy],
        };
        let is_below_a_grant = |mount: &PathBuf| {
            (self.roots.iter()).any(|it| {
                it.grant == Grant::ReadWrite && mount.starts_with(&it.path) && *mount != it.path
            })
        };
        // A user namespace knows one user and one group, and an overlay cannot copy others' files.
        let (user, group) = (geteuid(), getegid());
        let is_shared = |root: &binding::Root| {
            let owner = root.path.metadata().map(|it| (it.uid(), it.gid()));
            root.grant == Grant::ReadWrite
                && !user.is_root()
                && owner.ok() != Some((user.as_raw(), group.as_raw()))
        };
        let has_shared_root = self.roots.iter().any(is_shared);
        all.iter()
            .copied()
            .filter(move |enforcement| match enforcement {
                // An overlay would hide what is mounted inside its folder.
                LandlockOverlay => {
                    !has_shared_root && !fs::mount_points().iter().any(is_below_a_grant)
                }
                LandlockMountedCopy => process::has_mount_namespaces(context.cancel()),
                _ => true,
            })
    }

    fn record(
        &self,
        context: &Context,
        run: &RunFolder,
        enforcement: Enforcement,
        options: &Options,
    ) -> Result<Record> {
        let binding = |root: &binding::Root| Binding {
            name: root.name.clone(),
            grant: root.grant,
            root: root.path.clone(),
            output: PathBuf::new(),
            changes: Vec::new(),
        };
        Ok(Record {
            schema: Schema::V1,
            run: run
                .0
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .parse()?,
            task: self.task.name.clone(),
            command: self.task.command.clone(),
            enforcement,
            no_network: options.no_network,
            started: context.now(),
            status: Status::Running,
            ending: None,
            exit_code: None,
            timed_out: false,
            bindings: self.roots.iter().map(binding).collect(),
            is_collected: false,
            settlement: None,
            unapplied: Vec::new(),
        })
    }

    fn prepare(
        &self,
        context: &Context,
        run: &RunFolder,
        record: &mut Record,
        scratch: &[PathBuf],
    ) -> Result<(Launch, JailRules)> {
        let temporary = run.data().join("tmp");
        home::create_private(&temporary)?;
        let mut rules = JailRules {
            writable: [std::slice::from_ref(&temporary), scratch].concat(),
            protected: (self.roots.iter().map(|it| it.path.clone()))
                .chain([run.0.clone()])
                .collect(),
            redirects: Vec::new(),
            with_mounts: record.enforcement.has_mounts(),
            no_network: record.no_network,
            canary: run.data().join("canary"),
        };
        let mut folder = fs::canonical(Path::new("."))?;
        // Git would otherwise refresh the index, which would count as output.
        let mut variables: Vec<(String, OsString)> = vec![
            ("TMPDIR".into(), temporary.into()),
            ("GIT_OPTIONAL_LOCKS".into(), "0".into()),
        ];
        for binding in &mut record.bindings {
            let (mut seen_at, at) = (binding.root.clone(), binding.root.clone());
            match (binding.grant, record.enforcement) {
                (Grant::ReadOnly, _) => {}
                (_, Enforcement::LandlockOverlay) => rules.redirects.push(Redirect {
                    at,
                    to: view::overlay(run, binding)?,
                }),
                (_, Enforcement::LandlockMountedCopy) => rules.redirects.push(Redirect {
                    at,
                    to: Backing::Copy(view::copy(context, run, binding)?),
                }),
                _ => {
                    seen_at = view::copy(context, run, binding)?;
                    rules.writable.push(seen_at.clone());
                    if let Ok(inside) = folder.strip_prefix(&at) {
                        folder = seen_at.iter().chain(inside).collect();
                    }
                }
            }
            variables.push((
                format!("SHEPHERD_BIND_{}", variable(&binding.name)),
                seen_at.into(),
            ));
        }
        variables.extend(
            self.arguments
                .iter()
                .map(|(name, value)| (format!("SHEPHERD_ARG_{}", variable(name)), value.into())),
        );

        let mut launch = process::user_launch(context, &self.task.command, &folder)?;
        // A task inside a task must not see the outer one's parameters.
        let is_parameter = |name: &OsString| {
            [&b"SHEPHERD_BIND_"[..], b"SHEPHERD_ARG_"]
                .iter()
                .any(|it| name.as_encoded_bytes().starts_with(it))
        };
        launch.env.retain(|(name, _)| !is_parameter(name));
        launch.env.extend(
            variables
                .into_iter()
                .map(|(name, value)| (name.into(), value)),
        );
        Ok((launch, rules))
    }
}

/// The jail that a task would get, found by starting one that does nothing.
pub(crate) fn probe_jail(context: &Context, timeout: Duration) -> Result<Enforcement> {
    let scratch = fs::scratch_folder(Path::new(".git"))?;
    let (run, granted) = (
        RunFolder(scratch.path().join("run")),
        scratch.path().join("granted"),
    );
    home::create_private(&granted)?;
    let task = Task::new(["/bin/sh", "-c", ":"]).grant("probe", Grant::ReadWrite);
    let options = Options {
        timeout: Some(timeout),
        ..Options::default()
    };
    let started = task
        .bind_folders([("probe", granted)], [("", ""); 0])?
        .start(context, &run, &options, &[]);
    let enforcement = started.map(|(record, _, child)| {
        child.end();
        record.enforcement
    });
    tree::remove_all(&run.0).and(enforcement)
}

/// Change times come from a clock that moves in ticks. After this, any change gets a later one than
/// all that has happened so far.
fn await_next_tick() {
    #[cfg(target_os = "linux")]
    const FILE_CLOCK: ClockId = ClockId::RealtimeCoarse;
    #[cfg(not(target_os = "linux"))]
    const FILE_CLOCK: ClockId = ClockId::Realtime;
    let now = clock_gettime(ClockId::Realtime);
    // Bounded, in case the clock is set back meanwhile.
    for _ in (0..200).take_while(|_| clock_gettime(FILE_CLOCK) <= now) {
        std::thread::sleep(Duration::from_micros(250));
    }
}
