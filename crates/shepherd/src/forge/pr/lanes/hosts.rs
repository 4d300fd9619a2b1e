//! Tells a GitHub address from any other, without the network. No token may go to another host.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::de::IgnoredAny;

use crate::base::context::Context;
use crate::base::fs;
use crate::forge::pr::Repo;

const GITHUB: &str = "github.com";

pub(super) struct Hosts {
    /// The enterprise servers that the user has told gh about.
    known: Vec<String>,
    /// The host that each SSH alias stands for, both in lower case.
    aliases: BTreeMap<String, String>,
}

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
        // `ssh -G` would know more, but it can run commands and ask the network.
        let ssh = (context.user_folder())
            .and_then(|home| fs::read_small(&home.join(".ssh/config")).ok()?);
        Self {
            known: hosts.chain(context.variable_text("GH_HOST")).collect(),
            aliases: aliases_in(&String::from_utf8_lossy(&ssh.unwrap_or_default())),
        }
    }

    /// The repository at one of Git's addresses, if that is on GitHub.
    pub fn repo_at(&self, address: &str) -> Option<Repo> {
        let (is_ssh, (authority, path)) = match address.trim().split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, address.trim().split_once(':')?),
        };
        // In a URL, the host's part has ended before either of these.
        if !is_ssh && authority.contains(['#', '?']) {
            return None;
        }
        let host = authority
            .rsplit('@')
            .next()?
            .split(':')
            .next()?
            .to_lowercase();
        let is_known = |host: &str| self.known.iter().any(|it| it.eq_ignore_ascii_case(host));
        let real = self.aliases.get(&host);
        let real = real.filter(|_| is_ssh && host != GITHUB && !is_known(&host));
        // People with two accounts give github.com an alias for each, perhaps in an included file.
        let is_alias = is_ssh
            && real.is_none()
            && (["github.com-", "github.com_"]
                .iter()
                .any(|it| host.starts_with(it))
                || (host.contains("github") && !host.contains(['.', '/'])));
        let host = match real.unwrap_or(&host).as_str() {
            known if is_known(known) => known,
            GITHUB | "www.github.com" | "ssh.github.com" => GITHUB,
            tenant if tenant.ends_with(".ghe.com") => tenant,
            _ if is_alias => GITHUB,
            _ => return None,
        };
        let repo: Repo = format!("{host}/{}", path.trim_matches('/')).parse().ok()?;
        repo.host.is_some().then_some(repo)
    }
}

/// Reads the `HostName` of each name after `Host`. As in ssh, the first one counts.
fn aliases_in(config: &str) -> BTreeMap<String, String> {
    let (config, mut names, mut aliases) = (config.to_lowercase(), Vec::new(), BTreeMap::new());
    for line in config.lines() {
        let words = line.split(|it: char| it.is_whitespace() || "=\"\u{feff}".contains(it));
        let mut words = (words.filter(|it| !it.is_empty())).take_while(|it| !it.starts_with('#'));
        match words.next() {
            Some("host") => names = words.collect(),
            Some("match") => names.clear(),
            Some("hostname") if let Some(host) = words.next() => {
                for name in names.drain(..) {
                    aliases
                        .entry(name.into())
                        .or_insert(host.replace("%h", name));
                }
            }
            _ => {}
        }
    }
    aliases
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
    #[case("work:a/b", Some("github.com/a/b"))]
    #[case("git@github-corp:a/b", Some("code.example.invalid/a/b"))]
    #[case("git@github-mirror:a/b", None)]
    #[case("https://work/a/b", None)]
    #[case("git@matched:a/b", None)]
    #[case("git@other.example.invalid:a/b.git", None)]
    #[case("https://github.com.example.invalid/a/b", None)]
    #[case("https://example.invalid/github.com/a/b", None)]
    #[case("https://example.invalid#@github.com/a/b", None)]
    #[case("https://github.com/a", None)]
    #[case("/srv/github:a/b", None)]
    #[case("file:///srv/a/b", None)]
    fn only_a_known_host_is_github(#[case] address: &str, #[case] repo: Option<&str>) {
        let config = "\u{feff}Host home Work # mine\r\n  HostName = \"GitHub.com\"\r\n\
            Host github-corp\n\tHostname code.example.invalid\n\
            Host github-mirror work github.com\nHostName other.example.invalid\n\
            Host matched\nMatch user me\nHostName github.com\n";
        let hosts = Hosts {
            known: vec!["Code.example.invalid".into()],
            aliases: aliases_in(config),
        };
        let found = hosts.repo_at(address).map(|it| it.to_string());
        assert_eq!(found.as_deref(), repo);
    }
}
