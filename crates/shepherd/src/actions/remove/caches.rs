//! Recognises files that a build makes again.

use std::path::Path;

use crate::base::error::Result;
use crate::base::fs;
use crate::lane::records::AllowedPaths;

/// Names that only tools use.
const CACHES: &[&str] = &[
    ".angular",
    ".dart_tool",
    ".DS_Store",
    ".eslintcache",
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
    ".zig-cache",
    "__pycache__",
    "node_modules",
];
/// Folders that are build output if they are ignored, and may be source if they are not.
const OUTPUT_FOLDERS: &[&str] = &[
    ".build", ".cache", ".venv", "_build", "build", "dist", "target", "venv",
];
const OUTPUT_ENDINGS: &[&str] = &["class", "egg-info", "o", "pyc", "tsbuildinfo"];
/// The first bytes of a `CACHEDIR.TAG`, which Cargo and others write.
const TAG: &[u8] = b"Signature: 8a477f597d28d172789f06886806bc55";

pub(super) struct Caches {
    /// The user's own additions.
    disposable: AllowedPaths,
}

impl Caches {
    pub fn new(disposable: &[String]) -> Result<Self> {
        let disposable = AllowedPaths::new(disposable)?;
        Ok(Self { disposable })
    }

    /// Whether the file or folder at `path`, which holds nothing tracked, can go.
    pub fn covers(&self, top: &Path, path: &Path, is_folder: bool, is_ignored: bool) -> bool {
        let is_one_of = |word: Option<&std::ffi::OsStr>, list: &[&str]| {
            word.is_some_and(|word| list.iter().any(|it| word == *it))
        };
        let is_tagged = || {
            let tag = fs::read_start(&top.join(path).join("CACHEDIR.TAG"), TAG.len());
            tag.is_ok_and(|start| start.as_deref() == Some(TAG))
        };
        let is_output = || {
            (is_folder && is_one_of(path.file_name(), OUTPUT_FOLDERS))
                || is_one_of(path.extension(), OUTPUT_ENDINGS)
                || self.disposable.allows(&path.into())
        };
        is_one_of(path.file_name(), CACHES)
            || (is_folder && is_tagged())
            || (is_ignored && is_output())
    }
}
