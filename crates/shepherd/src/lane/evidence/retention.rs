//! Decides which receipts count, and which may be deleted. Every list is newest first.

use std::collections::HashMap;

use super::{Content, Receipt};

const KEPT_PER_CHECK: usize = 10;
const KEPT_FAILURES: usize = 50;

/// `None` is a receipt that cannot be read. That may have been a failure, so no older pass counts.
pub(super) fn counting(stored: &[Option<&Receipt>]) -> Vec<bool> {
    let damage = stored.iter().position(Option::is_none);
    let counts = |(position, receipt): (usize, &Option<&Receipt>)| {
        receipt.is_some_and(|it| {
            damage.is_none_or(|damage| position < damage)
                || (it.is_failure() && is_last_word(it, stored[..position].iter().flatten()))
        })
    };
    stored.iter().enumerate().map(counts).collect()
}

/// A content keeps the last word of every check, or of none: a pass never outlives a failure that
/// stood beside it.
pub(super) fn kept(receipts: &[&Receipt]) -> Vec<bool> {
    let (mut per_check, mut failures) = (HashMap::new(), 0);
    let mut is_recent = Vec::new();
    let mut live: Vec<&Content> = Vec::new();
    let stands = |position: usize| is_last_word(receipts[position], receipts[..position].iter());
    for (position, receipt) in receipts.iter().enumerate() {
        let count = per_check.entry(&receipt.check).or_insert(0);
        *count += 1;
        is_recent.push(*count <= KEPT_PER_CHECK);
        let is_failure = receipt.is_failure() && stands(position);
        failures += usize::from(is_failure);
        if *count <= KEPT_PER_CHECK || (is_failure && failures <= KEPT_FAILURES) {
            live.extend(receipt.contents());
        }
    }
    let matters = |receipt: &Receipt| {
        live.iter().any(|it| receipt.is_about(it))
            || (receipt.is_failure() && receipt.contents().next().is_none())
    };
    let is_kept = |it: usize| is_recent[it] || (matters(receipts[it]) && stands(it));
    (0..receipts.len()).map(is_kept).collect()
}

/// Whether no `newer` run repeats this one on all that it saw.
fn is_last_word<'a>(receipt: &Receipt, newer: impl Iterator<Item = &'a &'a Receipt>) -> bool {
    let repeats = Vec::from_iter(newer.filter(|it| it.repeats(receipt)));
    match receipt.contents().next() {
        Some(_) => (receipt.contents()).any(|seen| !repeats.iter().any(|it| it.is_about(seen))),
        None => !(repeats.iter()).any(|it| it.is_failure() && it.contents().next().is_none()),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// What is left of the `old` runs, oldest first, after `later` runs of `test` on other content.
    fn left(old: &[&str], later: usize, ending: &str) -> Vec<bool> {
        let newer = (0..later).map(|it| format!("test t {} {ending}", 100 + it));
        let lines = old.iter().map(ToString::to_string).chain(newer);
        let receipts = Vec::from_iter(lines.rev().map(|it| Receipt::sketch(&it)));
        let kept = kept(&Vec::from_iter(&receipts));
        kept.into_iter().rev().take(old.len()).collect()
    }

    #[rstest]
    #[case::an_old_pass_goes(&["test t 1 ok"], &[false])]
    #[case::a_failure_stays(&["test t 1 ok", "test t 1 fails"], &[false, true])]
    #[case::an_overruled_failure_goes(&["test t 1 fails", "test t 1 ok"], &[false, false])]
    #[case::beside_a_pass(&["lint l 1 ok", "test t 1 fails"], &[true, true])]
    #[case::overruled_by_another_command(&["test t 1 fails", "test u 1 ok"], &[true, true])]
    #[case::on_unknown_content(&["test t ? fails", "test t ? fails"], &[false, true])]
    fn twelve_later_runs(#[case] old: &[&str], #[case] kept: &[bool]) {
        assert_eq!(left(old, 12, "ok"), kept);
    }

    #[test]
    fn the_oldest_failures_go_unless_a_pass_on_their_content_stays() {
        let old = ["test t 1 fails", "test t 2 fails", "lint l 2 ok"];
        assert_eq!(left(&old, KEPT_FAILURES, "fails"), [false, true, true]);
    }

    #[test]
    fn damage_hides_older_passes_and_no_standing_failure() {
        let lines = ["a a 1 ok", "b b 1 ok", "b b 1 fails", "c c 1 fails"];
        let receipts = lines.map(Receipt::sketch);
        let mut stored = Vec::from_iter(receipts.iter().map(Some));
        stored.insert(1, None);
        assert_eq!(counting(&stored), [true, false, false, false, true]);
    }
}
