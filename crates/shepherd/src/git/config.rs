//! Reads the remotes and the external programs that a repository's configuration names.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use super::invocation::Invocation;
use super::{Repository, Store};
use crate::base::error::Result;

const KEYS: &str = r"^(filter\..*\.(clean|process)|hook\..*\.event|core\.fsmonitor)$";

#[derive(Debug, Default)]
pub(super) struct Helpers {
    /// Settings under which a filter sees the real index, not a scratch one, and its failure is
    /// fatal, where Git would go on with the raw bytes.
    pub strict_filters: Vec<(OsString, OsString)>,
    /// Settings that switch off configured hooks, which `core.hooksPath` does not reach.
    pub silenced_hooks: Vec<(OsString, &'static str)>,
    pub has_fsmonitor: bool,
}

/// The settings of the shared configuration file that say where a worktree or its hooks are.
#[derive(Debug, Default)]
pub(crate) struct CoreSettings {
    pub is_bare: bool,
    pub worktree: Option<PathBuf>,
    pub hooks_path: Option<PathBuf>,
}

impl Store {
    pub fn shared_core_settings(&self) -> Result<CoreSettings> {
        let config = self
            .query("config")
            .arg("--file")
            .arg(self.shared_config_file());
        let mut settings = CoreSettings::default();
        for (key, value) in matching(config, r"^core\.(bare|worktree|hookspath)$")? {
            let path = || {
                value
                    .clone()
                    .filter(|it| !it.is_empty())
                    .map(|it| OsString::from_vec(it).into())
            };
            match &key[..] {
                b"core.bare" => settings.is_bare = !value.as_deref().is_some_and(is_false),
                b"core.worktree" => settings.worktree = path(),
                _ => settings.hooks_path = path(),
            }
        }
        Ok(settings)
    }

    /// Whether a setting changes how text files are merged.
    pub fn has_merge_settings(&self) -> Result<bool> {
        Ok(!matching(self.query("config"), r"^merge\.(default|renormalize)$")?.is_empty())
    }

    /// From all of Git's configuration files, in one call.
    pub fn habits(&self) -> Result<Habits> {
        let config = self.query("config").arg("--type=path");
        let mut habits = Habits::default();
        for (key, value) in matching(config, r"^(core\.hookspath|push\.default)$")? {
            match &key[..] {
                b"push.default" => habits.has_push_default = true,
                _ => (habits.hooks_paths).extend(value.map(|it| OsString::from_vec(it).into())),
            }
        }
        Ok(habits)
    }

    pub fn has_remote(&self) -> Result<bool> {
        Ok(!matching(self.query("config"), r"^remote\..*\.url$")?.is_empty())
    }

    pub fn shared_config_file(&self) -> PathBuf {
        self.common_dir().join("config")
    }

    /// The clean and smudge commands of git-crypt, by their keys.
    pub(super) fn git_crypt_filters(&self) -> Result<Vec<(String, String)>> {
        let settings = matching(
            self.query("config"),
            r"^filter\.git-crypt.*\.(clean|smudge)$",
        )?;
        let as_text = |(key, command): Setting| {
            String::from_utf8(key)
                .ok()
                .zip(String::from_utf8(command?).ok())
        };
        Ok(settings.into_iter().filter_map(as_text).collect())
    }
}

/// How the user has set up Git for work in this repository.
#[derive(Debug, Default)]
pub(crate) struct Habits {
    /// Each `core.hooksPath`, even one that a later one overrides, with `~` expanded.
    pub hooks_paths: Vec<PathBuf>,
    /// Whether the user has chosen what a plain `git push` sends.
    pub has_push_default: bool,
}

/// A key, and its value if it has one.
pub(super) type Setting = (Vec<u8>, Option<Vec<u8>>);

/// The settings whose keys match `pattern`, in Git's order of reading.
pub(super) fn matching(config: Invocation, pattern: &str) -> Result<Vec<Setting>> {
    let parse = |setting: &[u8]| {
        let mut parts = setting.splitn(2, |byte| *byte == b'\n').map(<[u8]>::to_vec);
        Ok((parts.next().unwrap_or_default(), parts.next()))
    };
    let list = config.args(["-z", "--get-regexp", pattern]).list(parse)?;
    list.tolerating_exit(1).collect()
}

impl Repository {
    pub(super) fn helpers(&self) -> Result<&Helpers> {
        let helpers = self.helpers.get_or_init(|| self.read_helpers());
        helpers.as_ref().map_err(Clone::clone)
    }

    /// Each remote's name and address.
    pub fn remotes(&self) -> Result<Vec<(String, String)>> {
        let settings = matching(self.literal("config"), r"^remote\..*\.url$")?;
        let split = |(key, url): Setting| {
            let name = key.strip_prefix(b"remote.")?.strip_suffix(b".url")?;
            let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
            Some((text(name), text(url.as_ref()?)))
        };
        Ok(settings.into_iter().filter_map(split).collect())
    }

    fn read_helpers(&self) -> Result<Helpers> {
        let mut settings = matching(self.literal("config"), KEYS)?;
        // The last value of a key wins, and the last of all is Shepherd's own `core.fsmonitor`.
        settings.pop();

        let mut helpers = Helpers::default();
        for (key, value) in &BTreeMap::from_iter(settings) {
            let value = value.as_deref();
            let section_end = key.iter().rposition(|byte| *byte == b'.').unwrap_or(0);
            let sibling = |name: &[u8]| OsString::from_vec([&key[..section_end], name].concat());
            if key.starts_with(b"hook.") {
                helpers.silenced_hooks.push((sibling(b".enabled"), "false"));
            } else if key.starts_with(b"core.") {
                helpers.has_fsmonitor = !value.is_some_and(is_false);
            } else if let Some(command) = value.filter(|command| !command.is_empty()) {
                let command = [b"unset GIT_INDEX_FILE; ", command].concat();
                helpers.strict_filters.extend([
                    (
                        OsString::from_vec(key.to_vec()),
                        OsString::from_vec(command),
                    ),
                    (sibling(b".required"), "true".into()),
                ]);
            }
        }
        Ok(helpers)
    }
}

pub(super) fn is_false(value: &[u8]) -> bool {
    let spellings = ["", "0", "false", "no", "off"];
    spellings
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}
