//! The folder name for a branch: that of its worktree, or of its records.

use std::path::Path;

use crate::base::home::short_hash;

const MAX_LENGTH: usize = 80;
const BEFORE_HASH: &str = "--";

/// A plain name is kept. Any other is made plain and gets a hash, so that no two branches share a
/// folder, even where the filesystem folds case.
pub(crate) fn slug(branch: &str) -> String {
    let is_plain = readable(branch).to_ascii_lowercase() == branch && !branch.contains(BEFORE_HASH);
    if is_plain {
        branch.to_owned()
    } else {
        hashed(branch)
    }
}

pub(crate) fn hashed(branch: &str) -> String {
    let plain = readable(branch).to_ascii_lowercase();
    format!("{plain}{BEFORE_HASH}{:.10}", short_hash(Path::new(branch)))
}

/// The branch's name as one valid id.
pub(crate) fn readable(branch: &str) -> String {
    let tame = |c: char| {
        if c.is_ascii_alphanumeric() || "._".contains(c) {
            c
        } else {
            '-'
        }
    };
    let name: String = branch
        .chars()
        .map(tame)
        .skip_while(|c| "-.".contains(*c))
        .take(MAX_LENGTH)
        .collect();
    if name.is_empty() {
        "lane".to_owned()
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn branches_that_look_alike_get_different_folders() {
        let long = "x".repeat(300);
        let (imitation, longer) = (slug("a/b"), format!("{long}y"));
        let names = [
            "a/b", "a-b", "A-b", "a+b", &imitation, "é", "ü", "lane", &long, &longer,
        ];
        let slugs = BTreeSet::from(names.map(|name| slug(name).to_lowercase()));
        assert_eq!(slugs.len(), names.len());
        assert!(
            slugs
                .iter()
                .all(|it| it.parse::<crate::base::id::Id>().is_ok()),
            "{slugs:?}"
        );
        assert_eq!(slug("a-b"), "a-b");
    }
}
