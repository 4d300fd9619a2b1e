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

/// What the attributes say about a file's line ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LineEndRule {
    /// Git may normalise them whatever the file and the index hold.
    pub may_be_forced: bool,
    /// Git surely turns CRLF into LF, if the file is plainly text and its blob has no CR.
    pub normalises_text: bool,
}

impl Repository {
    /// Tracked paths that mention a filter, `ident` or an encoding, in index order.
    pub fn converted_paths(&self) -> Result<Listing<GitPath>> {
        // Cheaper than `check-attr`: Git needs no input and prints only the exceptions.
        self.ls_files()
            .arg("--")
            .arg(":(exclude,attr:!filter !ident !working-tree-encoding)")
            .list(parse_path)
    }

    /// One rule for each of `paths`, in their order.
    pub fn line_end_rules(&self, paths: &[&GitPath]) -> Result<Vec<LineEndRule>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // As in a scratch index, an attribute file that was deleted has no say.
        let index = if self.may_be_sparse() {
            "index"
        } else {
            "no-such-index"
        };
        let mut fields = self
            .literal("check-attr")
            .env("GIT_INDEX_FILE", self.git_dir().join(index))
            .args(["--stdin", "-z", "text", "crlf", "eol"])
            .records(paths)
            .list(parse_path)?;
        let mut rules = Vec::with_capacity(paths.len());
        for path in paths {
            let mut value = || match [fields.pull()?, fields.pull()?, fields.pull()?] {
                [Some(echo), Some(_name), Some(value)] if echo == **path => Ok(value),
                _ => Err(unexpected("check-attr", path)),
            };
            let (text, crlf, eol) = (value()?, value()?, value()?);
            rules.push(LineEndRule {
                may_be_forced: forces_text(&text, &crlf, &eol),
                normalises_text: matches!(
                    (&text[..], &crlf[..], &eol[..]),
                    (b"auto", b"unspecified", _)
                        | (b"set" | b"unspecified", b"unspecified", b"lf" | b"crlf")
                ),
            });
        }
        match fields.pull()? {
            Some(more) => Err(unexpected("check-attr", &more)),
            None => Ok(rules),
        }
    }

    /// Those of `paths` that an ignore rule covers.
    pub fn ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        self.check_ignore(paths, Some("--no-index"))
    }

    /// The same, less those that are tracked or hold a tracked file.
    pub fn untracked_and_ignored_among(&self, paths: &[PathBuf]) -> Result<HashSet<PathBuf>> {
        self.check_ignore(paths, None)
    }

    fn check_ignore(&self, paths: &[PathBuf], flag: Option<&str>) -> Result<HashSet<PathBuf>> {
        // The prefix keeps a leading colon from being read as pathspec magic.
        let prefixed = |path: &PathBuf| [b"./", path.as_os_str().as_bytes()].concat();
        self.literal("check-ignore")
            .args(["--stdin", "-z"])
            .args(flag)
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
