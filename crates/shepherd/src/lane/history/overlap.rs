//! Decides which merges are worth simulating.

use crate::git::Diff;

/// Whether two sets of changes meet: at one path, where a file faces a folder, or inside a folder
/// that one side removed, since Git may take that for a rename.
pub(super) fn may_conflict(left: &Diff, right: &Diff) -> bool {
    reaches_into(left, right) || reaches_into(right, left)
}

fn reaches_into(from: &Diff, into: &Diff) -> bool {
    let mut places = from.files.keys().flat_map(|path| path.with_folders());
    places.any(|place| into.files.contains_key(place) || into.removed_folders.contains(place))
}
