//! Asks which attribute and ignore rules apply to a path.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::entry::parse_path;
use super::invocation::unexpected;
use super::listing::BadRecord;
use super::{Listing, Repository};
use crate::diagnostic::Result;

impl Repository {
    /// Tracked paths that mention a filter, `ident` or an encoding, in index order.
    pub fn converted_paths(&self) -> Result<Listing<String>> {
        // Cheaper than `check-attr`: Git needs no input and prints only the exceptions.
        self.ls_files()
            .arg("--")
            .arg(":(exclude,attr:!filter !ident !working-tree-encoding)")
            .list(parse_path)
    }

    /// Those of `paths` whose line ends Git may normalise whatever the file and the index hold.
    pub fn forced_text_paths<'a>(
        &self,
        paths: impl Iterator<Item = &'a str>,
    ) -> Result<HashSet<String>> {
        let mut answers = self
            .strict("check-attr")
            .args(["--stdin", "-z", "text", "crlf", "eol"])
            .records(paths)
            .list(parse_path)?;
        let fields: Vec<String> = answers.collect()?;
        let (rows, []) = fields.as_chunks::<9>() else {
            return Err(unexpected("check-attr", fields.concat().as_bytes()));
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
        self.strict("check-ignore")
            .args(["--stdin", "-z", "--no-index"])
            .records(paths.iter().map(prefixed))
            .list(|echo| {
                let path = echo.strip_prefix(b"./").ok_or(BadRecord::Malformed)?;
                Ok(PathBuf::from(OsStr::from_bytes(path)))
            })?
            .tolerating_exit(1)
            .collect()
    }
}

/// `crlf` is the old name of `text`, and `eol` alone implies `text`. Whatever is not certain counts
/// as forced, which leaves the file to Git: `-text` and `text=unset` are printed alike.
fn forces_text(text: &str, crlf: &str, eol: &str) -> bool {
    match (text, crlf) {
        ("auto", "unspecified") | ("unspecified", "auto") => false,
        ("unset" | "unspecified", "unset" | "unspecified") => eol != "unspecified",
        _ => true,
    }
}
