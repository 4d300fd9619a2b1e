//! Decides where to fetch from, and whether the token may go there.

use std::net::IpAddr;

use http::Uri;

use crate::base::error::{Code, Error, Result};
use crate::git::{Credential, Origin};

/// This type has no `Debug`, so that the token cannot reach a message.
pub(crate) struct Access {
    pub remote: String,
    pub token: Option<String>,
    /// The server that issued the token, if known.
    pub issuer: Option<String>,
}

impl Access {
    pub(super) fn origin(&self) -> Result<Origin> {
        let remote = self.remote.trim();
        if remote.is_empty() {
            return Err(invalid("is blank"));
        }
        let scheme = remote.split_once("://").map(|it| it.0.to_ascii_lowercase());
        if !matches!(scheme.as_deref(), Some("http" | "https")) {
            // Git will run in a scratch folder, where a relative path would mean another place.
            let local = std::fs::canonicalize(remote).ok();
            return Ok(Origin {
                url: local.map_or(remote.into(), Into::into),
                credential: None,
            });
        }
        let server = Server::of(remote)?;
        let is_issuer = |issuer: &String| Server::of(issuer).is_ok_and(|it| it == server);
        let token = (self.token.as_ref()).filter(|_| self.issuer.as_ref().is_none_or(is_issuer));
        if token.is_some() && !server.is_private_channel() {
            return Err(invalid("would carry the token unencrypted; use https"));
        }
        Ok(Origin {
            url: remote.into(),
            credential: token.map(|token| Credential::new(server.url(), token)),
        })
    }
}

#[derive(PartialEq)]
struct Server {
    is_encrypted: bool,
    host: String,
    port: u16,
}

impl Server {
    fn of(url: &str) -> Result<Self> {
        let uri: Option<Uri> = url.parse().ok();
        let authority = uri.as_ref().and_then(Uri::authority);
        let authority = authority.ok_or_else(|| invalid("is not a valid URL"))?;
        if authority.as_str().contains('@') {
            return Err(invalid(
                "has a login in it, which other processes could read; use GITHUB_TOKEN",
            ));
        }
        let is_encrypted = uri.as_ref().and_then(Uri::scheme_str) == Some("https");
        Ok(Self {
            is_encrypted,
            host: authority.host().to_ascii_lowercase(),
            port: (authority.port_u16()).unwrap_or(if is_encrypted { 443 } else { 80 }),
        })
    }

    fn is_private_channel(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.is_encrypted || self.host == "localhost" || address.is_ok_and(|it| it.is_loopback())
    }

    fn url(&self) -> String {
        let scheme = if self.is_encrypted { "https" } else { "http" };
        format!("{scheme}://{}:{}/", self.host, self.port)
    }
}

/// The URL itself is left out, since a URL may hold a secret.
fn invalid(fault: &str) -> Error {
    Error::new(Code::InvalidValue, format!("the remote {fault}"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("https://forge.invalid/a/b", None, Ok(true))]
    #[case(
        "https://FORGE.invalid:443/a/b",
        Some("https://forge.invalid"),
        Ok(true)
    )]
    #[case(
        "https://forge.invalid:444/a/b",
        Some("https://forge.invalid"),
        Ok(false)
    )]
    #[case(
        "https://forge.invalid.b.invalid/a",
        Some("https://forge.invalid"),
        Ok(false)
    )]
    #[case("http://forge.invalid/a/b", Some("https://forge.invalid"), Ok(false))]
    #[case("ssh://git@forge.invalid/a/b", None, Ok(false))]
    #[case("http://[::1]:8080/a", None, Ok(true))]
    #[case("http://forge.invalid/a/b", None, Err(Code::InvalidValue))]
    #[case("https://me:secret@forge.invalid/a/b", None, Err(Code::InvalidValue))]
    fn the_token_goes_only_to_its_own_server_and_never_in_the_clear(
        #[case] remote: &str,
        #[case] issuer: Option<&str>,
        #[case] is_sent: Result<bool, Code>,
    ) {
        let access = Access {
            remote: remote.into(),
            token: Some("secret".into()),
            issuer: issuer.map(Into::into),
        };
        let origin = access.origin().map_err(|problem| problem.code);
        assert_eq!(origin.map(|it| it.credential.is_some()), is_sent);
    }
}
