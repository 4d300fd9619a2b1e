//! Recognises files that a build makes again.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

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
/// Those that people also give to folders of their own, such as `notes/build`.
const EVERYDAY_WORDS: &[&str] = &["build", "dist", "target"];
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

    /// The folder around `folder`, if the name proves nothing where Git ignores that one too.
    fn parent_to_check<'a>(&self, folder: &'a Path) -> Option<&'a Path> {
        let is_ambiguous = is_one_of(folder.file_name(), EVERYDAY_WORDS)
            && !self.disposable.allows(&folder.into());
        (folder.parent()).filter(|it| is_ambiguous && *it != Path::new(""))
    }

    /// Those of the well-named `folders` that are ignored as caches. `ask` gives the wholly ignored ones.
    pub(super) fn confirm<'a>(
        &self,
        folders: &[&'a Path],
        ask: impl FnOnce(&[&'a Path]) -> Result<HashSet<PathBuf>>,
    ) -> Result<HashSet<&'a Path>> {
        let parents = folders.iter().filter_map(|it| self.parent_to_check(it));
        let ignored = ask(&Vec::from_iter(folders.iter().copied().chain(parents)))?;
        let is_cache = |folder: &&Path| {
            ignored.contains(*folder)
                && !(self.parent_to_check(folder)).is_some_and(|it| ignored.contains(it))
        };
        Ok(folders.iter().copied().filter(is_cache).collect())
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

/// Whether the Git directory only stores what was fetched, as a package manager's does.
pub(super) fn is_download(git_dir: &Path) -> bool {
    let is_mirror = || {
        let config = fs::read_small(&git_dir.join("config")).ok().flatten();
        config.is_some_and(|it| String::from_utf8_lossy(&it).contains("\tmirror = true\n"))
    };
    !git_dir.join("index").exists() && (git_dir.join("FETCH_HEAD").exists() || is_mirror())
}

fn is_one_of(word: Option<&OsStr>, list: &[&str]) -> bool {
    word.is_some_and(|word| list.iter().any(|it| word == *it))
}
