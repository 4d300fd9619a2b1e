//! Asks which attribute and ignore rules apply to a path.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::entry::parse_path;
use super::invocation::unexpected;
use super::listing::Malformed;
use super::{Listing, Repository};
use crate::base::error::Result;
use crate::base::git_path::GitPath;

pub(super) const ATTRIBUTE_FILES: &str = ":(glob)**/.gitattributes";

impl Repository {
    /// Tracked paths that mention a filter, `ident` or an encoding, in index order.
    pub fn converted_paths(&self) -> Result<Listing<GitPath>> {
        // Cheaper than `check-attr`: Git needs no input and prints only the exceptions.
        self.ls_files()
            .arg("--")
            .arg(":(exclude,attr:!filter !ident !working-tree-encoding)")
            .list(parse_path)
    }

    /// Those of `paths` whose line ends Git may normalise whatever the file and the index hold.
    pub fn forced_text_paths<'a>(
        &self,
        paths: impl Iterator<Item = &'a GitPath>,
    ) -> Result<HashSet<GitPath>> {
        let mut answers = self
            .literal("check-attr")
            .args(["--stdin", "-z", "text", "crlf", "eol"])
            .records(paths)
            .list(parse_path)?;
        let fields: Vec<GitPath> = answers.collect()?;
        let (rows, []) = fields.as_chunks::<9>() else {
            return Err(unexpected("check-attr", &fields.concat()));
        };
        let forced = rows
            .iter()
            .filter(|[_, _, text, _, _, crlf, _, _, eol]| forces_text(text, crlf, eol));
        Ok(forced.map(|[path, ..]| path.clone()).collect())
    }

    /// Those of `paths` that an ignore rule covers.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        // The prefix keeps a leading colon from being read as pathspec magic.
        let prefixed = |path: &PathBuf| [b"./", path.as_os_str().as_bytes()].concat();
        self.literal("check-ignore")
            .args(["--stdin", "-z", "--no-index"])
            .records(paths.iter().map(prefixed))
            .list(|echo| {
                let path = echo.strip_prefix(b"./").ok_or(Malformed)?;
                Ok(PathBuf::from(OsStr::from_bytes(path)))
            })?
            .tolerating_exit(1)
            .collect()
    }
}

/// `crlf` is the old name of `text`, and `eol` alone implies `text`. Whatever is not certain counts
/// as forced, which leaves the file to Git: `-text` and `text=unset` are printed alike.
fn forces_text(text: &[u8], crlf: &[u8], eol: &[u8]) -> bool {
    match (text, crlf) {
        (b"auto", b"unspecified") | (b"unspecified", b"auto") => false,
        (b"unset" | b"unspecified", b"unset" | b"unspecified") => eol != b"unspecified",
        _ => true,
    }
}
