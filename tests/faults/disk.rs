//! What a fault left among a fixture's files.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;

use gitfixture::Fixture;
use walkdir::{DirEntry, WalkDir};

fn entries(fixture: &Fixture) -> impl Iterator<Item = DirEntry> {
    let walks = ["{repos}", "{home}"].map(|it| WalkDir::new(fixture.path(it)).sort_by_file_name());
    walks.into_iter().flatten().flatten()
}

/// Stands for every name, mode and content.
pub fn digest(fixture: &Fixture) -> u64 {
    let (mut hasher, trails) = (
        DefaultHasher::new(),
        fixture.path("{home}/.shepherd/renames"),
    );
    for entry in entries(fixture) {
        let (path, mode) = (entry.path(), entry.metadata().map(|it| it.mode()).ok());
        // These are named by an inode, which differs in each copy.
        let name = Some(path).filter(|it| it.parent() != Some(&trails));
        let content = entry
            .file_type()
            .is_file()
            .then(|| std::fs::read(path).ok());
        (name, mode, content, path.read_link().ok()).hash(&mut hasher);
    }
    hasher.finish()
}

/// The drafts and half-removed lanes that lie in or beside a checkout.
pub fn drafts(fixture: &Fixture) -> impl Iterator<Item = String> {
    let repos = fixture.path("{repos}");
    let is_draft = move |entry: &DirEntry| {
        let (name, path) = (entry.file_name().to_string_lossy(), entry.path());
        (name.starts_with(".tmp") || (name.starts_with(".shepherd-") && !name.ends_with(".json")))
            && (path.starts_with(&repos) || path.iter().any(|it| it == "wt"))
    };
    (entries(fixture).filter(is_draft)).map(|it| it.path().display().to_string())
}
