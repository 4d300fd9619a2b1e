//! Decides which merges are worth simulating.

use std::collections::HashSet;

use crate::git::Diff;
use crate::text::path_and_folders;

/// Whether two sets of changes meet: at one path, where a file faces a folder, or inside a folder
/// that one side removed, since Git may take that for a rename.
pub(super) fn may_conflict(left: &Diff, right: &Diff) -> bool {
    reaches_into(left, right) || reaches_into(right, left)
}

fn reaches_into(from: &Diff, into: &Diff) -> bool {
    let removed: HashSet<_> = into.removed_folders.iter().map(String::as_str).collect();
    let mut places = from.files.keys().flat_map(|path| path_and_folders(path));
    places.any(|place| into.files.contains_key(place) || removed.contains(place))
}
