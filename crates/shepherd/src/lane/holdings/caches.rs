//! Recognises files that a build makes again.

use std::ffi::OsStr;
use std::path::Path;

use crate::base::error::Result;
use crate::base::fs;
use crate::lane::project::Project;
use crate::lane::records::AllowedPaths;
use crate::lane::settings::WorktreeSettings;

/// Folders that are build output if Git ignores them, and may be source or a fixture if not.
const FOLDERS: &[&str] = &[
    ".angular",
    ".build",
    ".cache",
    ".dart_tool",
    ".gradle",
    ".mypy_cache",
    ".next",
    ".nox",
    ".nuxt",
    ".parcel-cache",
    ".pytest_cache",
    ".ruff_cache",
    ".svelte-kit",
    ".tox",
    ".turbo",
    ".venv",
    ".zig-cache",
    "__pycache__",
    "_build",
    "build",
    "dist",
    "node_modules",
    "target",
    "venv",
];
const ENDINGS: &[&str] = &["class", "egg-info", "o", "pyc", "tsbuildinfo"];
/// Files that no person writes.
const FILES: &[&str] = &[".DS_Store", ".eslintcache"];
pub(super) const TAG_FILE: &str = "CACHEDIR.TAG";
/// The first bytes of that file, which Cargo and others write.
const TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

pub(crate) struct Caches {
    /// The user's own additions.
    disposable: AllowedPaths,
}

impl Caches {
    pub fn of(project: &Project) -> Result<Self> {
        let settings =
            WorktreeSettings::load(&project.context().home()?, Some(project.repository()))?;
        let disposable = AllowedPaths::new(&settings.disposable)?;
        Ok(Self { disposable })
    }

    /// Whether the untracked `path` is a cache, provided that Git ignores all of it.
    pub(super) fn covers_if_ignored(&self, path: &Path, is_folder: bool) -> bool {
        (is_folder && is_one_of(path.file_name(), FOLDERS))
            || is_one_of(path.extension(), ENDINGS)
            || self.disposable.allows(&path.into())
    }
}

/// Whether the untracked file is a tool's, whatever Git ignores.
pub(super) fn is_tool_file(path: &Path) -> bool {
    let is_bytecode = is_one_of(path.extension(), &["pyc"])
        && path.parent().is_some_and(|it| it.ends_with("__pycache__"));
    is_bytecode || is_one_of(path.file_name(), FILES)
}

/// Whether the folder says of itself that it is a cache.
pub(super) fn is_tagged(folder: &Path) -> bool {
    let tag = fs::read_start(&folder.join(TAG_FILE), TAG.len());
    tag.is_ok_and(|start| start.as_deref() == Some(TAG))
}

fn is_one_of(word: Option<&OsStr>, list: &[&str]) -> bool {
    word.is_some_and(|word| list.iter().any(|it| word == *it))
}
