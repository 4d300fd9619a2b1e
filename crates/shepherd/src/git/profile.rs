//! The user's Git, and the environments in which Git is started.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use super::invocation::Invocation;
use super::user_config::UserConfig;
use crate::base::context::{Context, GitProgram};
use crate::base::error::{Code, Error, Result};
use crate::base::process::{Input, Launch};
use crate::base::text::ShellCommand;

const NO_LAZY_FETCH: &str = "--no-lazy-fetch";
const OLDEST: (u32, u32) = (2, 39);

const ALWAYS_ENV: [(&str, &str); 5] = [
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_GRAFT_FILE", ""),
    ("GIT_FLUSH", "0"),
    // Untranslated messages, without changing the locale that filters run in.
    ("LANGUAGE", "en"),
];

/// Security releases of old lines honour the first. The second makes any fetch fail in the rest.
const NO_FETCH_ENV: [(&str, &str); 2] =
    [("GIT_NO_LAZY_FETCH", "1"), ("GIT_ALLOW_PROTOCOL", "none")];

/// Variables that would point Git at another repository, and that are set inside a Git hook.
pub(crate) const LOCATION_ENV: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_NAMESPACE",
];

const ALWAYS_CONFIG: [(&str, &str); 2] = [
    // A monitor's answer can be stale, and asking can start a daemon.
    ("core.fsmonitor", "false"),
    ("core.hooksPath", "/dev/null"),
];

/// Switches off what lets Git answer from a cache or an overlay, or overlook a difference.
const LITERAL_CONFIG: [(&str, &str); 8] = [
    ("core.commitGraph", "false"),
    ("core.fileMode", "true"),
    ("core.ignoreStat", "false"),
    ("core.symlinks", "true"),
    ("core.untrackedCache", "false"),
    ("core.useReplaceRefs", "false"),
    ("core.warnAmbiguousRefs", "false"),
    // Otherwise Git drops the skip-worktree flag of present files on loading the index.
    ("sparse.expectFilesOutsideOfPatterns", "true"),
];

/// What to do about a state that only a closer look can settle, such as a sparse checkout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rules {
    /// Call the state unknown. Only `lane-check` does.
    Strict,
    /// Look.
    Everyday,
}

/// Between 2.39 and 2.45 Git gained several features, and ignores some of the options for those
/// features in silence. A Git in that range is spoken to as 2.39, so that there are two dialects to
/// test and not seven.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Old,
    Current,
}

/// The user's Git, and the context in which Git runs.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    context: Context,
    program: GitProgram,
    rules: Rules,
    user_config: Arc<UserConfig>,
}

impl Git {
    /// Finds Git on `PATH`, and asks which dialect that Git speaks.
    pub fn locate(context: &Context) -> Result<Self> {
        let program = context.git_program(|| {
            let mut git = Self::locate_strict(context)?;
            let mut version = git.version()?;
            if version.is_none() {
                git.program.has_no_lazy_fetch = false;
                version = git.version()?;
            }
            match version.filter(|it| release(it).is_some_and(|it| it >= OLDEST)) {
                Some(version) => Ok(GitProgram {
                    version,
                    ..git.program
                }),
                None => Err(git.too_old("Shepherd needs Git 2.39 or later")),
            }
        })?;
        Ok(Self {
            context: context.clone(),
            program,
            rules: Rules::Everyday,
            user_config: Arc::new(UserConfig::of(context)?),
        })
    }

    /// The Git of `lane-check`, which inherits no `GIT_` variable. There is no probe: every
    /// invocation leads with `--no-lazy-fetch`, so an older Git stops before opening a repository.
    pub fn locate_strict(context: &Context) -> Result<Self> {
        let path = context.find_program("git").ok_or_else(|| {
            let message = "there is no git on PATH; lane-check needs Git 2.45 or later, and other commands Git 2.39 or later";
            Error::new(Code::GitMissing, message)
        })?;
        Ok(Self {
            context: context.clone(),
            program: GitProgram {
                path,
                version: String::new(),
                has_no_lazy_fetch: true,
            },
            rules: Rules::Strict,
            user_config: Arc::default(),
        })
    }

    /// `None` if Git does not understand the question in this dialect.
    fn version(&self) -> Result<Option<String>> {
        let reply = self.literal(Path::new("/"), "version").reply()?;
        Ok(reply
            .success()
            .and_then(|it| it.parse(|text| Some(text.to_owned())))
            .ok())
    }

    /// Tells an unprobed Git that is too old from one that failed for another reason.
    pub fn check_supported(&self) -> Result<()> {
        if self.rules == Rules::Everyday || self.version()?.is_some() {
            return Ok(());
        }
        Err(self.too_old("lane-check needs Git 2.45 or later, with --no-lazy-fetch"))
    }

    fn too_old(&self, requirement: &str) -> Error {
        Error::new(Code::GitTooOld, format!("is too old; {requirement}"))
            .at(&self.program.path)
            .try_running(ShellCommand::new("git").arg("version"))
    }

    pub fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn program(&self) -> &Path {
        &self.program.path
    }

    pub fn version_text(&self) -> &str {
        &self.program.version
    }

    pub fn rules(&self) -> Rules {
        self.rules
    }

    pub fn dialect(&self) -> Dialect {
        match self.program.has_no_lazy_fetch {
            true => Dialect::Current,
            false => Dialect::Old,
        }
    }

    /// The same Git, deaf to the configuration that the environment names.
    pub(super) fn without_user_config(&self) -> Self {
        Self {
            user_config: Arc::default(),
            ..self.clone()
        }
    }

    /// An invocation that sees what is really stored.
    pub(super) fn literal(&self, folder: &Path, verb: &'static str) -> Invocation {
        self.as_configured(folder, verb)
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .configs(LITERAL_CONFIG)
    }

    /// An invocation that believes the repository's configuration, as the user's own would.
    pub(super) fn as_configured(&self, folder: &Path, verb: &'static str) -> Invocation {
        let (flag, no_fetch) = match self.dialect() {
            Dialect::Current => (Some(NO_LAZY_FETCH), &[][..]),
            Dialect::Old => (None, &NO_FETCH_ENV[..]),
        };
        let fixed = ALWAYS_ENV.iter().chain(no_fetch);
        let fixed = fixed.map(|(name, value)| (name.into(), value.into()));
        let inherited = self
            .context
            .variables()
            .iter()
            .filter(|&(name, _)| !is_git_variable(name))
            .cloned();
        let files = self.user_config.files.iter().cloned();
        let invocation = Invocation::new(
            verb,
            self.context.cancel().clone(),
            Launch {
                program: self.program.path.clone(),
                args: flag.into_iter().chain([verb]).map(Into::into).collect(),
                folder: folder.to_owned(),
                env: inherited.chain(files).chain(fixed).collect(),
                input: Input::Nothing,
            },
        );
        // The last value wins, so the user's go first.
        invocation
            .configs(self.user_config.settings.iter().cloned())
            .configs(ALWAYS_CONFIG)
    }

    /// An invocation like the user's own in `folder`, with `options` before the verb. Git may run
    /// hooks, fetch and prompt.
    pub(super) fn as_user(
        &self,
        folder: &Path,
        options: Vec<std::ffi::OsString>,
        verb: &'static str,
    ) -> Invocation {
        let names_a_repository =
            |name: &OsStr| LOCATION_ENV.iter().any(|it| name.eq_ignore_ascii_case(it));
        Invocation::new(
            verb,
            self.context.cancel().clone(),
            Launch {
                program: self.program.path.clone(),
                args: options.into_iter().chain([verb.into()]).collect(),
                folder: folder.to_owned(),
                env: self
                    .context
                    .variables()
                    .iter()
                    .filter(|&(name, _)| !names_a_repository(name))
                    .cloned()
                    .collect(),
                input: Input::Inherited,
            },
        )
    }
}

fn release(version: &str) -> Option<(u32, u32)> {
    let mut numbers = version
        .strip_prefix("git version ")?
        .split('.')
        .map(str::parse);
    numbers.next()?.ok().zip(numbers.next()?.ok())
}

fn is_git_variable(name: &OsStr) -> bool {
    let prefix = name.as_bytes().get(..4);
    prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"GIT_"))
}
