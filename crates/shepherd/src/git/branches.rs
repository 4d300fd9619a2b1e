//! Finds refs by their full name, by a short one, or by convention.

use super::Store;
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::object_id::ObjectId;
use crate::refname::FullRef;
use crate::text::ShellCommand;

/// A ref, and the commit that it named when it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Tip {
    pub name: FullRef,
    pub commit: ObjectId,
}

const REMOTE_HEAD: &str = "refs/remotes/origin/HEAD";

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
            [(tip, _)] => return Ok(tip.clone()),
            [] => (
                Code::BaseMissing,
                format!("there is no branch or tag {name:?}"),
            ),
            [(one, _), (other, _), ..] => {
                let message = format!(
                    "{name:?} could be {} or {}; give the full name",
                    one.name, other.name
                );
                (Code::InvalidValue, message)
            }
        };
        Err(Diagnostic::new(code, message)
            .try_running(ShellCommand::new("git").args(["branch", "--all"])))
    }

    /// The local branch that `origin` treats as its default, else origin's own, else the first
    /// conventional name that exists.
    pub fn default_branch(&self) -> Result<Option<Tip>> {
        let names = [
            REMOTE_HEAD,
            "refs/heads/main",
            "refs/heads/master",
            "refs/heads/trunk",
        ];
        let Some((first, target)) = self.existing(names.map(str::to_owned))?.into_iter().next()
        else {
            return Ok(None);
        };
        let Some(remote) = target.filter(|_| first.name.as_str() == REMOTE_HEAD) else {
            return Ok(Some(first));
        };
        let local = remote.replacen("refs/remotes/origin/", "refs/heads/", 1);
        Ok(self
            .existing([local, remote])?
            .into_iter()
            .next()
            .map(|(tip, _)| tip))
    }

    /// The branch that the repository's own HEAD names, if it has a commit.
    pub fn head_branch(&self) -> Result<Option<Tip>> {
        let question = self.query("symbolic-ref").env("GIT_DIR", self.common_dir());
        let Some(reply) = question.args(["-q", "HEAD"]).ask(1)? else {
            return Ok(None);
        };
        let name = reply.parse(|text| Some(text.to_owned()))?;
        Ok(self.existing([name])?.pop().map(|(tip, _)| tip))
    }

    /// Those of `names` that exist, in the order given, each with its target if it is symbolic.
    fn existing(
        &self,
        names: impl IntoIterator<Item = String>,
    ) -> Result<Vec<(Tip, Option<String>)>> {
        let names: Vec<FullRef> = names.into_iter().filter_map(|it| it.parse().ok()).collect();
        if names.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self
            .query("for-each-ref")
            .arg("--format=%(refname) %(objectname) %(*objectname) %(symref)")
            .args(names.iter().map(|name| format!("--exclude={name}/")))
            .args(names.iter().map(FullRef::as_str))
            .run()?;
        let text = String::from_utf8_lossy(&reply.stdout);
        let find = |name: FullRef| {
            let rest = text
                .lines()
                .find_map(|line| line.strip_prefix(name.as_str())?.strip_prefix(' '))?;
            let mut fields = rest.split(' ');
            let (id, peeled, target) = (fields.next()?, fields.next()?, fields.next()?);
            let commit = peeled.parse().or_else(|_| id.parse()).ok()?;
            Some((
                Tip { name, commit },
                Some(target.to_owned()).filter(|it| !it.is_empty()),
            ))
        };
        Ok(names.into_iter().filter_map(find).collect())
    }
}
