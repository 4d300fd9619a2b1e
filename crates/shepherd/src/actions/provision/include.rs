//! Copies the ignored files that `.worktreeinclude` names from the main checkout into a new one.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::base::error::{Error, Result};
use crate::base::text::{ShellCommand, quote_bytes};
use crate::base::{fs, home};
use crate::lane::project::Project;

const RULES: &str = ".worktreeinclude";

#[derive(Default)]
pub(in crate::actions) struct Included {
    main: PathBuf,
    /// Relative to the top level.
    paths: Vec<PathBuf>,
}

impl Included {
    /// The rules are the main checkout's. If that has none, as when it is behind, `checkout` may.
    pub fn find(project: &Project, checkout: &Path) -> Result<Self> {
        let Some(main) = project.main() else {
            return Ok(Self::default());
        };
        let mut files = [main.path(), checkout].into_iter().map(|it| it.join(RULES));
        let Some(file) = files.find(|it| it.exists()) else {
            return Ok(Self::default());
        };
        let bytes = fs::read_small(&file)?.unwrap_or_default();
        let repo = project.open_lane(main)?;
        let matches = repo.untracked_matching(&tidy(fs::decode(&bytes, &file)?))?;
        // Git lists a nested repository as a folder, and such a one may be another lane.
        let files = matches.iter().filter(|it| it.as_listed_folder().is_none());
        let mut paths = Vec::from_iter(files.map(|it| it.as_path().to_owned()));
        let ignored = repo.ignored_among(&paths)?;
        paths.retain(|it| ignored.contains(it));
        Ok(Self {
            main: main.path().to_owned(),
            paths,
        })
    }

    /// Says how many files were copied. Repeating it copies only what is missing.
    pub fn copy_to(&self, project: &Project, checkout: &Path) -> Result<usize> {
        let context = project.context();
        let copies = context.scheduler().map(&self.paths, |path| {
            context.cancel().check()?;
            match self.copy(path, checkout) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(0),
                copied => {
                    (fs::if_present(copied).map(|it| usize::from(it.is_some()))).map_err(|it| {
                        Error::io(&format!("copy it for {RULES}"), self.main.join(path), it)
                    })
                }
            }
        });
        copies.into_iter().sum()
    }

    pub fn printed(&self, checkout: &Path) -> impl Iterator<Item = String> {
        self.paths.iter().map(move |path| {
            let (from, to) = (self.main.join(path), checkout.join(path));
            let copy = (ShellCommand::new("mkdir").arg("-p").args(to.parent()))
                .and_then(ShellCommand::new("cp").arg("-pP").args([&from, &to]));
            format!("(test -e {} || ({copy}))", quote_bytes(to.as_os_str()))
        })
    }

    /// Fails with `AlreadyExists` if the checkout has anything at `path`, or a file or link on the way.
    fn copy(&self, path: &Path, checkout: &Path) -> io::Result<()> {
        let (from, to) = (self.main.join(path), checkout.join(path));
        let source = from.symlink_metadata()?;
        let mut folder = PathBuf::new();
        for name in path.parent().into_iter().flatten() {
            folder.push(name);
            let mode = self.main.join(&folder).metadata()?.mode() | 0o700;
            let made = checkout.join(&folder);
            (DirBuilder::new().mode(mode).create(&made)).or_else(|error| {
                let is_folder = made.symlink_metadata().is_ok_and(|it| it.is_dir());
                is_folder.then_some(()).ok_or(error)
            })?;
        }
        if to.symlink_metadata().is_ok() {
            Err(ErrorKind::AlreadyExists.into())
        } else if source.is_symlink() {
            std::os::unix::fs::symlink(from.read_link()?, to)
        } else {
            copy_file(&from, &source, &to)
        }
    }
}

/// Whole or not at all. `std::fs::copy` makes a reflink where the filesystem has those.
fn copy_file(from: &Path, source: &Metadata, to: &Path) -> io::Result<()> {
    // A fixed name lets the retry of a killed `add` delete its draft, which Git would not ignore.
    let name = format!(".shepherd-{}.tmp", home::short_hash(to));
    let draft = TempPath::try_from_path(to.with_file_name(name))?;
    // Besides, macOS makes no clone over a file that exists.
    fs::if_present(std::fs::remove_file(&draft))?;
    std::fs::copy(from, &draft)?;
    // A newer time would make a stale build output look current.
    File::open(&draft)?.set_modified(source.modified()?)?;
    Ok(draft.persist_noclobber(to)?)
}

/// Git would take stray white space and a lone CR for a part of a pattern.
fn tidy(rules: &str) -> String {
    let tidy_line = |line: &str| match line.trim() {
        escaped if escaped.ends_with('\\') => format!("{}\n", line.trim_start()),
        trimmed => format!("{trimmed}\n"),
    };
    rules.split(['\r', '\n']).map(tidy_line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn stray_white_space_is_no_part_of_a_rule() {
        assert_eq!(
            super::tidy("  .env\t\r*.key\u{a0}\na\\ "),
            ".env\n*.key\na\\ \n"
        );
    }
}
