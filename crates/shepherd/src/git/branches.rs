//! Finds refs by their full name or by a short one.

use super::Store;
use super::entry::parse_text;
use crate::base::error::{Code, Error, Result};
use crate::base::object_id::ObjectId;
use crate::base::refname::FullRef;
use crate::base::text::ShellCommand;

/// A ref, and its commit at the time of reading.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tip {
    pub name: FullRef,
    pub commit: ObjectId,
}

impl Store {
    /// What exactly this ref names, with tags peeled. `rev-parse` would fall back to other refs.
    pub fn resolve(&self, name: &FullRef) -> Result<Option<ObjectId>> {
        let reply = self
            .query("show-ref")
            .args(["--verify", "--dereference", name.as_str()])
            .reply()?;
        if reply.code == Some(128) && reply.stderr.contains("not a valid ref") {
            return Ok(None);
        }
        let peeled = |text: &str| text.lines().last()?.split(' ').next()?.parse().ok();
        reply.success()?.parse(peeled).map(Some)
    }

    /// The one ref that a person means by `name`.
    pub fn find_ref(&self, name: &str) -> Result<Tip> {
        let prefixes: &[&str] = match name.starts_with("refs/") {
            true => &[""],
            false => &["refs/heads/", "refs/tags/", "refs/remotes/"],
        };
        let candidates = prefixes.iter().map(|prefix| format!("{prefix}{name}"));
        let found = self.existing(candidates)?;
        let (code, message) = match &found[..] {
            [tip] => return Ok(tip.clone()),
            [] => (
                Code::BaseMissing,
                format!("there is no branch or tag {name:?}"),
            ),
            [one, other, ..] => {
                let message = format!(
                    "{name:?} could be {} or {}; give the full name",
                    one.name, other.name
                );
                (Code::InvalidValue, message)
            }
        };
        Err(Error::new(code, message)
            .try_running(ShellCommand::new("git").args(["branch", "--all"])))
    }

    /// The branch that the repository's own HEAD names, if that branch has a commit.
    pub fn head_branch(&self) -> Result<Option<Tip>> {
        let question = self.query("symbolic-ref").env("GIT_DIR", self.common_dir());
        let Some(reply) = question.args(["-q", "HEAD"]).ask(1)? else {
            return Ok(None);
        };
        let name = reply.parse(|text| Some(text.to_owned()))?;
        Ok(self.existing([name])?.pop())
    }

    /// Those of `names` that exist, in the order given.
    fn existing(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<Tip>> {
        let names: Vec<FullRef> = names.into_iter().filter_map(|it| it.parse().ok()).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        // A name also lists the refs that have the name as a prefix.
        let listed = self.list_refs(names.iter().map(FullRef::as_str), "%(*objectname)")?;
        let find = |name: FullRef| {
            let (tip, peeled) = listed.iter().find(|(tip, _)| tip.name == name)?;
            let commit = peeled.parse().unwrap_or(tip.commit);
            Some(Tip { name, commit })
        };
        Ok(names.into_iter().filter_map(find).collect())
    }

    /// The refs at or below `prefixes`, each with its expansion of the format `more`.
    pub(super) fn list_refs<'a>(
        &self,
        prefixes: impl IntoIterator<Item = &'a str>,
        more: &str,
    ) -> Result<Vec<(Tip, String)>> {
        let lines: Vec<String> = self
            .query("for-each-ref")
            .arg(format!("--format=%(refname) %(objectname) {more}"))
            .args(prefixes)
            .list_lines(parse_text)?
            .collect()?;
        let parse = |line: &String| {
            let (name, rest) = line.split_once(' ')?;
            let (commit, more) = rest.split_once(' ')?;
            let (name, commit) = (name.parse().ok()?, commit.parse().ok()?);
            Some((Tip { name, commit }, more.to_owned()))
        };
        Ok(lines.iter().filter_map(parse).collect())
    }
}
