//! What the fuzzer holds the reader of a remote's address to.

use super::hosts::Hosts;
use crate::base::context::Context;

/// Whatever the user's SSH configuration says, an address leads only to a host of GitHub's. For
/// HTTPS, that is the host that a URL parser finds.
pub(crate) fn address(context: &Context, address: &str) -> Option<()> {
    let host = Hosts::of(context).repo_at(address)?.host?;
    assert!(host == "github.com" || host.ends_with(".ghe.com"), "{host}");
    if let Ok(url) = address.parse::<http::Uri>()
        && url.scheme_str() == Some("https")
    {
        let named = url.host()?.to_lowercase();
        let spellings = ["", "www.", "ssh."].map(|it| format!("{it}{host}"));
        assert!(spellings.contains(&named), "{named} is not {host}");
    }
    Some(())
}
