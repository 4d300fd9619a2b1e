//! Feeds any bytes to one parser, and panics if the result breaks a rule.
//!
//! The rules for a private parser are in a `probe.rs` beside that parser.

#![allow(
    clippy::panic,
    reason = "a panic is how the fuzzer learns of a finding"
)]

use std::num::NonZero;
use std::path::Path;
use std::time::Duration;

use crate::actions::snapshot;
use crate::base::context::Context;
use crate::base::home;
use crate::base::refname::FullRef;
use crate::base::text::duration;
use crate::forge::candidate::Policy;
use crate::forge::pr::lanes;
use crate::forge::pr::suggestions::fence::{Malformed, suggestion_in};
use crate::front::values::{parse_age, parse_milliseconds};
use crate::front::{hook, web};
use crate::lane::evidence;
use crate::lane::records::{AllowedPaths, Amendment, Field, Ledger};
use crate::lane::settings::{SnapshotSettings, WorktreeSection};
use crate::{git, inspect};

/// Says whether the parser accepted the bytes, so that its rules were put to the test. A target
/// that needs files keeps them in the folder `scratch`.
pub fn feed(target: &str, scratch: &Path, bytes: &[u8]) -> bool {
    assert!(scratch.is_absolute());
    let text = &String::from_utf8_lossy(bytes);
    let context = || Context::new(vec![("HOME".into(), scratch.into())], Default::default);
    let accepted = match target {
        "editable-install" => evidence::foreign::probe::editable_install(text),
        "fences" => fences(text),
        "git-answers" => git::probe::answers(bytes),
        "git-files" => git::probe::files(scratch, bytes),
        "git-index" => git::probe::index(bytes),
        "git-streams" => git_streams(bytes),
        "hook-input" => hook::probe::input(&context(), bytes),
        "ledger" => ledger(text),
        "memory" => inspect::probe::table(bytes),
        "patch" => web::probe::patch(text),
        "policy" => policy(text),
        "project-config" => evidence::probe::config(bytes),
        "receipt" => evidence::probe::receipt(bytes),
        "remotes" => remotes(&context(), text),
        "settings" => settings(&context(), text),
        "snapshot-index" => snapshot::probe::index(bytes),
        "snapshot-manifest" => snapshot::probe::manifest(bytes),
        "times" => times(text),
        other => panic!("there is no target {other}"),
    };
    accepted.is_some()
}

/// The first byte is the size of the pieces in which the rest arrives.
fn git_streams(bytes: &[u8]) -> Option<()> {
    let (size, stream) = bytes.split_first()?;
    git::probe::every_parser(stream, &[usize::from(*size) + 1]);
    Some(())
}

/// A ledger that is accepted has usable globs, and means the same after being written again.
/// Amending it twice is amending it once.
fn ledger(text: &str) -> Option<()> {
    let (read, None) = Ledger::parse(text) else {
        return None;
    };
    assert!(AllowedPaths::new(&read.allowed_paths).is_ok());
    let (again, fault) = Ledger::parse(&read.render("run", "lane").unwrap_or_default());
    assert_eq!(fault, None);
    assert_eq!(again.allowed_paths, read.allowed_paths);
    for field in [Field::Branch, Field::Worktree, Field::Owner, Field::BaseSha] {
        assert_eq!(again.get(field), read.get(field));
    }
    let amendment = Amendment::allowing(&["amended/**".into()]);
    let (amended, _) = amendment.edit(text).ok()?;
    assert_eq!(amendment.edit(&amended).map(|it| it.0), Ok(amended));
    Some(())
}

/// Quoted, no comment has a suggestion. Fenced, any comment is one, and comes back line for line.
fn fences(comment: &str) -> Option<()> {
    let _ = suggestion_in(comment);
    let comment = comment.replace("\r\n", "\n").replace('\r', "\n");
    let quoted = String::from_iter(comment.lines().map(|it| format!("> {it}\n")));
    assert_eq!(suggestion_in(&quoted), Ok(None), "{quoted:?}");

    let fence = "`".repeat(comment.matches('`').count() + 3);
    let open = format!("{fence}suggestion\n{comment}\n");
    assert_eq!(suggestion_in(&open), Err(Malformed::Unclosed), "{open:?}");
    let lines = comment.split('\n').map(str::to_owned).collect();
    assert_eq!(suggestion_in(&(open + &fence)), Ok(Some(lines)));
    Some(())
}

/// The first two lines are refs, and the rest is a policy. A pair is admitted only if each is.
fn policy(text: &str) -> Option<()> {
    let mut parts = text.splitn(3, '\n');
    let mut next_ref = || parts.next()?.parse::<FullRef>().ok();
    let (head, target) = (next_ref()?, next_ref()?);
    let policy = Policy::parse(parts.next()?.as_bytes(), Path::new("")).ok()?;
    policy.relate(&head, Some(&target)).ok()?;
    for name in [head, target] {
        assert!(name.branch_name().is_some() && policy.relate(&name, None).is_ok());
    }
    Some(())
}

/// A whole number is exactly that many of its unit, and both readers of a time agree.
fn times(text: &str) -> Option<()> {
    let (time, age) = (duration(text, Duration::from_secs(1)), parse_age(text));
    let milliseconds = parse_milliseconds(text);
    if let Ok(number) = text.trim().parse::<NonZero<u32>>() {
        assert_eq!(time, Some(Duration::from_secs(number.get().into())));
        assert_eq!(milliseconds, Ok(number));
        assert!(age.is_err(), "an age needs its unit");
        return Some(());
    }
    assert_eq!(time?, age.ok()?);
    assert_eq!(time?.as_millis(), u128::from(milliseconds.ok()?.get()));
    Some(())
}

/// The first line is a command, and the rest is the settings file. Saving the command in one
/// section keeps the other sections' values, and the section reads back.
fn settings(context: &Context, text: &str) -> Option<()> {
    let (command, file) = text.split_once('\n')?;
    let home = context.home().ok()?;
    home::create_private(home.path()).ok()?;
    for [edited, other] in [[None, Some("/absent")], [Some("/absent"), None]] {
        let [edited, other] = [edited, other].map(|it| it.map(Path::new));
        std::fs::write(home.path().join("settings.toml"), file).ok()?;
        let others = || {
            let snapshots = SnapshotSettings::load(&home, edited).map(|it| it.limit_mib);
            (WorktreeSection::load(&home, other).ok(), snapshots.ok())
        };
        let (before, old) = (others(), WorktreeSection::load(&home, edited).ok()?);
        let new = WorktreeSection {
            create_command: Some(command.into()).filter(|_| !command.trim().is_empty()),
            ..WorktreeSection::default()
        };
        assert_eq!(new.replace(context, edited, &old.revision()), Ok(()));
        let saved =
            WorktreeSection::load(&home, edited).map(|it| (it.create_command, it.disposable));
        assert_eq!(saved, Ok((new.create_command, Vec::new())));
        // A mistake in the edited section may have kept another from being read.
        let after = others();
        assert!(before.0.is_none() || after.0 == before.0);
        assert_eq!(after.1, before.1);
    }
    Some(())
}

/// The first line is a remote's address, and the rest is the user's SSH configuration.
fn remotes(context: &Context, text: &str) -> Option<()> {
    let (address, config) = text.split_once('\n')?;
    let folder = context.user_folder()?.join(".ssh");
    home::create_private(&folder).ok()?;
    std::fs::write(folder.join("config"), config).ok()?;
    lanes::probe::address(context, address)
}
