//! Sums up all that can change Git's answers, apart from the objects, the index and the files.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::config::matching;
use super::invocation::Invocation;
use super::{Repository, Store};
use crate::base::cache::{self, Digest};
use crate::base::fs;

/// These settings change with every new branch, and bear on nothing that is remembered.
const IRRELEVANT: &[u8] = b"branch.";

impl Repository {
    /// `None` if the setup cannot be pinned down, and so nothing may be remembered.
    pub fn setup(&self) -> Option<Digest> {
        self.digest_setup(self.as_configured("config"), self.top())
    }
}

impl Store {
    pub(super) fn shared_setup(&self) -> Option<Digest> {
        let config = self.query("config").env("GIT_DIR", self.common_dir());
        let shallow = fs::read_small(&self.common_dir().join("shallow")).ok()?;
        Some(cache::digest(&(
            self.digest_setup(config, self.common_dir())?,
            shallow,
        )))
    }

    /// Git's version, its configuration, and the attribute and ignore files outside the worktree.
    fn digest_setup(&self, config: Invocation, here: &Path) -> Option<Digest> {
        let mut settings = matching(config, ".").ok()?;
        settings.retain(|(key, _)| !key.starts_with(IRRELEVANT));
        let value = |key: &str| {
            settings
                .iter()
                .rfind(|it| it.0 == key.as_bytes())
                .map(|it| it.1.as_deref())
        };
        if value("attr.tree").is_some() {
            return None;
        }
        let variable = |name| {
            self.context()
                .variable(name)
                .filter(|it| !it.is_empty())
                .map(PathBuf::from)
        };
        let home = variable("HOME").unwrap_or_default();
        let defaults = variable("XDG_CONFIG_HOME")
            .unwrap_or(home.join(".config"))
            .join("git");
        let users = |key, default| match value(key).flatten() {
            None => Some(defaults.join(default)),
            Some([b'~', b'/', rest @ ..]) => Some(home.join(OsStr::from_bytes(rest))),
            Some([b'~' | b'%' | b':', ..]) => None,
            Some([]) => Some("/dev/null".into()),
            Some(path) => Some(here.join(OsStr::from_bytes(path))),
        };
        let prefix = self
            .git()
            .program()
            .canonicalize()
            .ok()?
            .ancestors()
            .nth(2)?
            .to_owned();
        let files = [
            users("core.excludesfile", "ignore")?,
            users("core.attributesfile", "attributes")?,
            self.common_dir().join("info/exclude"),
            self.common_dir().join("info/attributes"),
            prefix.join("etc/gitattributes"),
            PathBuf::from("/etc/gitattributes"),
        ];
        let read = |file: &PathBuf| fs::read_small(file).ok();
        let files: Vec<_> = files.iter().map(read).collect::<Option<_>>()?;
        let (version, user) = (
            self.git().version_text(),
            rustix::process::geteuid().as_raw(),
        );
        let has_system_attributes = variable("GIT_ATTR_NOSYSTEM").is_none();
        Some(cache::digest(&(
            version,
            user,
            has_system_attributes,
            &settings,
            files,
        )))
    }
}
