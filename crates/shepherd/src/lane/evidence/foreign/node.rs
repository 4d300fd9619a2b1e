//! Where Node.js finds packages. A workspace's own packages are links in `node_modules`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Launch, Loader, Route, Tracked, listed_folders};
use crate::base::context::Context;
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::text::display_path;

const MODULES: &str = "node_modules";

pub(super) fn routes(context: &Context, launch: &Launch<'_>, files: &Tracked) -> Vec<Route> {
    // Node looks in each folder above too, which takes a nested lane into its parent.
    let upwards = launch.folder.ancestors().map(|it| it.join(MODULES));
    let searched = upwards.chain(listed_folders(context, launch, "NODE_PATH"));
    let mut names = BTreeSet::new();
    let mut found = Vec::new();
    for folder in searched {
        let is_nearest =
            |it: &PathBuf| names.insert(it.strip_prefix(&folder).ok().map(Path::to_owned));
        found.extend(packages_in(&folder).into_iter().filter(is_nearest));
    }
    // pnpm gives each of a workspace's packages a folder of its own.
    for (folder, name) in files.present.iter().map(|it| it.split_name()) {
        if name == b"package.json" && !folder.is_empty() {
            let folder = launch.repo.top().join(GitPath::from(folder));
            found.extend(packages_in(&folder.join(MODULES)));
        }
    }
    let route = |link: PathBuf| {
        Some(Route {
            to: link.canonicalize().ok()?,
            by: display_path(link.strip_prefix(launch.repo.top()).unwrap_or(&link)),
            loader: Loader::Node,
        })
    };
    found.into_iter().filter_map(route).collect()
}

fn packages_in(folder: &Path) -> Vec<PathBuf> {
    let list = |folder: &Path| fs::children(folder).unwrap_or_default();
    let expand = |entry: PathBuf| match entry.file_name().map(|it| it.as_encoded_bytes()) {
        Some([b'@', ..]) => list(&entry),
        Some([b'.', ..]) => Vec::new(),
        _ => vec![entry],
    };
    list(folder).into_iter().flat_map(expand).collect()
}
