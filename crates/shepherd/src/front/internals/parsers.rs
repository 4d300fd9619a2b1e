//! Feeds any bytes to one parser, and panics if the result breaks a rule.

use std::path::Path;

use crate::base::refname::FullRef;
use crate::forge::candidate::Policy;
use crate::forge::pr::suggestions::fence::{Malformed, suggestion_in};
use crate::lane::records::{AllowedPaths, Field, Ledger};

/// The first byte is the size of the pieces in which the rest arrives.
pub fn git_streams(bytes: &[u8]) {
    if let Some((size, stream)) = bytes.split_first() {
        crate::git::probe::every_parser(stream, &[usize::from(*size) + 1]);
    }
}

/// A ledger that is accepted has usable globs, and means the same after being written again.
pub fn ledger(text: &str) {
    let (read, None) = Ledger::parse(text) else {
        return;
    };
    assert!(AllowedPaths::new(&read.allowed_paths).is_ok());
    let (again, fault) = Ledger::parse(&read.render("run", "lane").unwrap_or_default());
    assert_eq!(fault, None);
    assert_eq!(again.allowed_paths, read.allowed_paths);
    for field in [Field::Branch, Field::Worktree, Field::Owner, Field::BaseSha] {
        assert_eq!(again.get(field), read.get(field));
    }
}

/// Quoted, no comment has a suggestion. Fenced, any comment is one, and comes back line for line.
pub fn fences(comment: &str) {
    let _ = suggestion_in(comment);
    let comment = comment.replace("\r\n", "\n").replace('\r', "\n");
    let quoted = String::from_iter(comment.lines().map(|it| format!("> {it}\n")));
    assert_eq!(suggestion_in(&quoted), Ok(None), "{quoted:?}");

    let fence = "`".repeat(comment.matches('`').count() + 3);
    let open = format!("{fence}suggestion\n{comment}\n");
    assert_eq!(suggestion_in(&open), Err(Malformed::Unclosed), "{open:?}");
    let lines = comment.split('\n').map(str::to_owned).collect();
    assert_eq!(suggestion_in(&(open + &fence)), Ok(Some(lines)));
}

/// The first two lines are refs, and the rest is a policy. A pair is admitted only if each is.
pub fn policy(text: &str) {
    let mut parts = text.splitn(3, '\n');
    let mut next_ref = || parts.next()?.parse::<FullRef>().ok();
    let (Some(head), Some(target)) = (next_ref(), next_ref()) else {
        return;
    };
    let Ok(policy) = Policy::parse(parts.next().unwrap_or_default().as_bytes(), Path::new(""))
    else {
        return;
    };
    if policy.relate(&head, Some(&target)).is_ok() {
        for name in [head, target] {
            assert!(name.branch_name().is_some() && policy.relate(&name, None).is_ok());
        }
    }
}
