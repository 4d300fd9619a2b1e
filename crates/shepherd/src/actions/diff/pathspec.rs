//! Makes pathspecs relative to a lane's top level.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

use crate::base::error::{Code, Error, Result};
use crate::base::git_path::GitPath;
use crate::lane::project::Project;

/// The part of a difference to show, as Git pathspecs from the top level, such as
/// `:(literal)src/a.rs`. The default is all of it. A rename needs both of its paths.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pathspecs(pub Vec<OsString>);

impl Pathspecs {
    pub fn exactly<'a>(paths: impl Iterator<Item = &'a GitPath>) -> Self {
        let literal = |path: &GitPath| OsString::from_vec([b":(literal)", &path[..]].concat());
        Self(paths.map(literal).collect())
    }

    /// As Git reads them in the current folder, whichever lane that folder is in.
    pub fn typed(project: &Project, words: &[OsString]) -> Result<Self> {
        let in_lane =
            |path: &Path| Some(path.strip_prefix(project.around(path)?.path()).ok()?.into());
        let here: PathBuf = in_lane(&project.here).unwrap_or_default();
        let resolve = |word: &OsString| {
            let inside = in_lane(Path::new(word)).map(|it| Path::new(".").join(it));
            let found = inside.map_or_else(|| below(&here, word), |it| Some(it.into()));
            found.ok_or_else(|| Error::new(Code::InvalidValue, "is outside the lane").at(word))
        };
        words.iter().map(resolve).collect::<Result<_>>().map(Self)
    }
}

/// `None` if the pathspec leads out of the top level.
fn below(folder: &Path, pathspec: &OsStr) -> Option<OsString> {
    let bytes = pathspec.as_bytes();
    let magic = match bytes {
        [b':', b'(', ..] => memchr::memchr(b')', bytes).map_or(0, |end| end + 1),
        [b':', rest @ ..] => 1 + rest.iter().take_while(|it| b"/!^".contains(it)).count(),
        _ => 0,
    };
    let (magic, pattern) = bytes.split_at(magic);
    let mut words = magic.split(|it| b"(,)".contains(it));
    if magic.contains(&b'/') || words.any(|it| it == b"top") {
        return Some(pathspec.to_owned());
    }
    let mut path = folder.to_owned();
    for part in Path::new(OsStr::from_bytes(pattern)).components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir => path.pop().then_some(())?,
            _ => return None,
        }
    }
    let path = path.as_os_str().as_bytes();
    Some(OsString::from_vec([magic, b"./", path].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case("", ".", Some("./"))]
    #[case("src", "*.rs", Some("./src/*.rs"))]
    #[case("src", "../docs/", Some("./docs"))]
    #[case("src", ":!a.rs", Some(":!./src/a.rs"))]
    #[case("src", ":(glob,icase)**/a", Some(":(glob,icase)./src/**/a"))]
    #[case("src", ":/docs", Some(":/docs"))]
    #[case("src", ":(exclude,top)docs", Some(":(exclude,top)docs"))]
    #[case("src", "../..", None)]
    #[case("", "/etc", None)]
    fn a_pathspec_starts_in_the_current_folder(
        #[case] folder: &str,
        #[case] typed: &str,
        #[case] meant: Option<&str>,
    ) {
        assert_eq!(
            below(folder.as_ref(), typed.as_ref()),
            meant.map(Into::into)
        );
    }
}
