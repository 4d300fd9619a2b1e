//! Where the configuration sends a branch: the remotes, their addresses, and what each branch tracks.

use super::Store;
use super::config::{Setting, matching};
use crate::base::error::Result;

const KEYS: &str = r"^(remote\.(pushdefault|.*\.(url|pushurl|gh-resolved))|branch\..*\.(remote|pushremote|merge)|url\..*\.insteadof)$";

/// Keys and values, in Git's order of reading. This type has no `Debug`, since an address may hold
/// a token.
pub(crate) struct Routes(Vec<(String, String)>);

impl Store {
    pub fn routes(&self) -> Result<Routes> {
        let as_text = |(key, value): Setting| {
            String::from_utf8(key)
                .ok()
                .zip(String::from_utf8(value?).ok())
        };
        let settings = matching(self.query("config"), KEYS)?;
        Ok(Routes(settings.into_iter().filter_map(as_text).collect()))
    }
}

impl Routes {
    pub fn remotes(&self) -> impl Iterator<Item = &str> {
        self.each("remote.", ".url").map(|(name, _)| name)
    }

    /// The remote's address as written, and then as `insteadOf` rewrites it. Where Git wants a
    /// remote it also takes an address.
    pub fn addresses(&self, remote: &str, is_for_push: bool) -> Vec<String> {
        let first = |key| self.each("remote.", key).find(|(name, _)| *name == remote);
        let found = first(".pushurl").filter(|_| is_for_push).or(first(".url"));
        let written = found.map_or(remote, |(_, address)| address);
        let rewritten = (self.each("url.", ".insteadof"))
            .filter_map(|(start, alias)| Some((start, written.strip_prefix(alias)?)))
            .min_by_key(|(_, rest)| rest.len())
            .map(|(start, rest)| format!("{start}{rest}"));
        [written.to_owned()].into_iter().chain(rewritten).collect()
    }

    /// The remote that the branch tracks, and the name of the tracked branch there.
    pub fn tracked(&self, branch: &str) -> Option<(&str, &str)> {
        let remote = self.last(&format!("branch.{branch}.remote"))?;
        let name = self.last(&format!("branch.{branch}.merge"))?;
        Some((remote, name.strip_prefix("refs/heads/")?)).filter(|_| remote != ".")
    }

    /// The remote that is configured for pushing the branch, or else the one whose copy it tracks.
    pub fn push_remote(&self, branch: &str) -> Option<&str> {
        let copy = self.tracked(branch).filter(|(_, name)| *name == branch);
        (self.last(&format!("branch.{branch}.pushremote")))
            .or(self.last("remote.pushdefault"))
            .or(copy.map(|(remote, _)| remote))
    }

    /// What `gh repo set-default` stored: a remote, and either `base` or a repository's name.
    pub fn default_of_gh(&self) -> Option<(&str, &str)> {
        self.each("remote.", ".gh-resolved").next()
    }

    fn last(&self, key: &str) -> Option<&str> {
        let found = self.0.iter().rfind(|(it, _)| it == key);
        found.map(|(_, value)| value.as_str())
    }

    /// The subsection and the value of each key with this start and end.
    fn each(&self, start: &'static str, end: &'static str) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |(key, value)| {
            Some((key.strip_prefix(start)?.strip_suffix(end)?, value.as_str()))
        })
    }
}
