//! Tells a GitHub address from any other, without the network. No token may go to another host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use crate::base::context::Context;
use crate::base::fs;
use crate::forge::pr::Repo;

const GITHUB: &str = "github.com";

/// The enterprise servers that the user has told gh about.
pub(super) struct Hosts(Vec<String>);

impl Hosts {
    pub fn of(context: &Context) -> Self {
        let named = |variable| context.variable_text(variable).map(PathBuf::from);
        let folder = (named("GH_CONFIG_DIR"))
            .or_else(|| Some(named("XDG_CONFIG_HOME")?.join("gh")))
            .or_else(|| Some(context.user_folder()?.join(".config/gh")));
        let logins = folder.and_then(|folder| -> Option<BTreeMap<String, IgnoredAny>> {
            let bytes = fs::read_small(&folder.join("hosts.yml")).ok()??;
            serde_saphyr::from_str(str::from_utf8(&bytes).ok()?).ok()
        });
        let hosts = logins.into_iter().flat_map(BTreeMap::into_keys);
        Self(hosts.chain(context.variable_text("GH_HOST")).collect())
    }

    /// The repository at one of Git's addresses, if that is on GitHub.
    pub fn repo_at(&self, address: &str) -> Option<Repo> {
        let (is_ssh, (authority, path)) = match address.trim().split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, address.trim().split_once(':')?),
        };
        let host = authority
            .rsplit('@')
            .next()?
            .split(':')
            .next()?
            .to_lowercase();
        // People with two accounts give github.com an SSH alias for each.
        let is_alias = is_ssh
            && (["github.com-", "github.com_"]
                .iter()
                .any(|it| host.starts_with(it))
                || (host.contains("github") && !host.contains(['.', '/'])));
        let host = match &*host {
            known if self.0.iter().any(|it| it.eq_ignore_ascii_case(known)) => known,
            GITHUB | "www.github.com" | "ssh.github.com" => GITHUB,
            tenant if tenant.ends_with(".ghe.com") => tenant,
            _ if is_alias => GITHUB,
            _ => return None,
        };
        let repo: Repo = format!("{host}/{}", path.trim_matches('/')).parse().ok()?;
        repo.host.is_some().then_some(repo)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("https://github.com/a/b", Some("github.com/a/b"))]
    #[case("https://me:secret@GitHub.com/a/b.git/", Some("github.com/a/b"))]
    #[case("git@github.com:a/b.git", Some("github.com/a/b"))]
    #[case("ssh://git@ssh.github.com:443/a/b.git", Some("github.com/a/b"))]
    #[case("git@github.com-work:a/b.git", Some("github.com/a/b"))]
    #[case("work-github:/a/b", Some("github.com/a/b"))]
    #[case("git@code.example.invalid:a/b", Some("code.example.invalid/a/b"))]
    #[case("acme@acme.ghe.com:a/b.git", Some("acme.ghe.com/a/b"))]
    #[case("git@other.example.invalid:a/b.git", None)]
    #[case("https://github.com.example.invalid/a/b", None)]
    #[case("https://example.invalid/github.com/a/b", None)]
    #[case("https://github.com/a", None)]
    #[case("/srv/github:a/b", None)]
    #[case("file:///srv/a/b", None)]
    fn only_a_known_host_is_github(#[case] address: &str, #[case] repo: Option<&str>) {
        let hosts = Hosts(vec!["Code.example.invalid".into()]);
        let found = hosts.repo_at(address).map(|it| it.to_string());
        assert_eq!(found.as_deref(), repo);
    }
}
