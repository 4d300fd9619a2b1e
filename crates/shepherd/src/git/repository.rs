//! Finds out where a worktree and its Git directories are.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::config::Helpers;
use super::invocation::{Git, Invocation, Reply, unexpected};
use crate::diagnostic::{Code, Diagnostic, Result};
use crate::fs;
use crate::object_id::ObjectFormat;
use crate::process::Cancel;
use crate::text::ShellCommand;

/// `rev-parse` has no NUL mode, but it echoes an option that it does not know. This one separates
/// paths that may hold newlines, because a resolved path never holds two slashes in a row.
const SEPARATOR: &str = "--//";

/// One worktree of one repository. All paths are canonical and UTF-8.
#[derive(Debug)]
pub(crate) struct Repository {
    git: Git,
    top: PathBuf,
    git_dir: PathBuf,
    common_dir: PathBuf,
    format: ObjectFormat,
    pub(super) uses_reftable: bool,
    pub(super) is_shallow: bool,
    folds_case: bool,
    /// Warnings about the configuration, which Git repeats for every command.
    pub(super) routine_warnings: String,
    pub(super) helpers: OnceLock<Result<Helpers>>,
}

impl Git {
    /// The common directory of the repository around `folder`, which may be bare.
    pub fn common_dir_of(&self, folder: &Path) -> Result<PathBuf> {
        let ([common_dir], _) = self.rev_parse(folder, ["--git-common-dir"])?;
        resolved(&common_dir)
    }

    fn rev_parse<const N: usize>(
        &self,
        folder: &Path,
        questions: [&str; N],
    ) -> Result<([String; N], Reply)> {
        let not_a_worktree = |problem: Diagnostic| {
            let list = ShellCommand::new("git").args(["worktree", "list"]);
            problem.at(folder).try_running(list)
        };
        if let Err(error) = folder.join(".").metadata() {
            let message = format!("cannot enter the folder: {error}");
            return Err(not_a_worktree(Diagnostic::new(Code::NotAWorktree, message)));
        }
        let reply = self
            .strict(folder, "rev-parse")
            .arg("--path-format=absolute")
            .args(questions.iter().flat_map(|question| [question, SEPARATOR]))
            .reply()?;
        if reply.code != Some(0) {
            return Err(not_a_worktree(reply.failure(Code::NotAWorktree)));
        }
        let text = str::from_utf8(&reply.stdout).map_err(|_| not_utf8(folder))?;
        let separator_line = format!("\n{SEPARATOR}\n");
        let answers = text.split_terminator(&separator_line);
        let answers = answers.map(str::to_owned).collect::<Vec<_>>().try_into();
        let answers = answers.map_err(|_| unexpected("rev-parse", &reply.stdout))?;
        Ok((answers, reply))
    }
}

impl Repository {
    /// Asks Git which worktree `folder` lies in.
    pub fn discover(git: &Git, folder: &Path) -> Result<Self> {
        let questions = [
            "--show-toplevel",
            "--absolute-git-dir",
            "--git-common-dir",
            "--show-object-format",
            "--show-ref-format",
            "--is-shallow-repository",
        ];
        let ([top, git_dir, common_dir, format, ref_format, shallow], reply) =
            git.rev_parse(folder, questions)?;
        let top = resolved(&top)?;
        Ok(Self {
            git: git.clone(),
            folds_case: folds_case(&top),
            top,
            git_dir: resolved(&git_dir)?,
            common_dir: resolved(&common_dir)?,
            format: match format.as_str() {
                "sha1" => ObjectFormat::Sha1,
                "sha256" => ObjectFormat::Sha256,
                other => return Err(unexpected("rev-parse", other.as_bytes())),
            },
            uses_reftable: ref_format != "files",
            is_shallow: shallow == "true",
            routine_warnings: reply.stderr,
            helpers: OnceLock::new(),
        })
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn cancel(&self) -> Cancel {
        self.git.cancel()
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// The folder that holds this worktree's own HEAD and index.
    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn format(&self) -> ObjectFormat {
        self.format
    }

    /// Whether `git worktree add` made this worktree.
    pub fn is_linked(&self) -> bool {
        self.git_dir != self.common_dir
    }

    pub(super) fn strict(&self, verb: &'static str) -> Invocation {
        let exact_case = (!self.folds_case).then_some(("core.ignoreCase", "false"));
        self.pin(self.git.strict(&self.top, verb))
            .configs(exact_case)
    }

    pub(super) fn as_configured(&self, verb: &'static str) -> Invocation {
        self.pin(self.git.as_configured(&self.top, verb))
    }

    /// Keeps Git from discovering another repository if `.git` changes meanwhile.
    fn pin(&self, invocation: Invocation) -> Invocation {
        invocation
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", &self.top)
    }
}

fn resolved(path: &str) -> Result<PathBuf> {
    let path = fs::canonical(Path::new(path))?;
    match path.to_str() {
        Some(_) => Ok(path),
        None => Err(not_utf8(&path)),
    }
}

fn not_utf8(path: &Path) -> Diagnostic {
    let message = "the worktree or its Git directory has a path that is not UTF-8";
    Diagnostic::new(Code::NotUtf8, message).at(path)
}

/// Whether the filesystem takes `.GIT` for `.git`. Finding out this way needs no write.
fn folds_case(top: &Path) -> bool {
    let look = |name: &str| top.join(name).symlink_metadata();
    match (look(".git"), look(".GIT")) {
        (Ok(lower), Ok(upper)) => {
            let is_hard_link = !lower.is_dir() && lower.nlink() > 1;
            (lower.dev(), lower.ino()) == (upper.dev(), upper.ino()) && !is_hard_link
        }
        _ => false,
    }
}

/// Reads a control file that holds one path, which may be relative to the file's folder.
pub(super) fn read_link_file(file: &Path) -> Result<Option<PathBuf>> {
    let folder = file.parent().unwrap_or(file);
    let resolve = |bytes: Vec<u8>| folder.join(OsStr::from_bytes(bytes.trim_ascii_end()));
    Ok(fs::read_small(file)?.map(resolve))
}
