//! A repository's refs and objects, with or without a worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::answers::Answers;
use super::invocation::{Invocation, unexpected};
use super::worktrees::linked_folders;
use super::{Dialect, Git, Rules};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::object_id::ObjectFormat;
use crate::base::process::Cancel;
use crate::base::text::ShellCommand;

/// `rev-parse` has no NUL mode, but echoes an unknown option. This option separates paths that may
/// hold newlines, because a resolved path never holds two slashes in a row.
const SEPARATOR: &str = "--//";

const QUESTIONS: [&str; 5] = [
    "--absolute-git-dir",
    "--git-common-dir",
    "--show-object-format",
    "--show-ref-format",
    "--is-shallow-repository",
];

/// What all the worktrees of a repository share. All paths are canonical.
#[derive(Clone, Debug)]
pub(crate) struct Store {
    git: Git,
    pub(super) git_dir: PathBuf,
    common_dir: PathBuf,
    format: ObjectFormat,
    pub(super) uses_reftable: bool,
    pub(super) is_shallow: bool,
    /// Warnings about the configuration, which Git repeats for every command.
    pub(super) routine_warnings: String,
    /// Only the board remembers.
    pub(super) answers: Option<Arc<Answers>>,
}

impl Store {
    /// Asks Git which repository `folder` lies in. The repository may be bare.
    pub fn discover(git: &Git, folder: &Path) -> Result<Self> {
        let discover = |folder: &Path| {
            Self::discover_asking(git, folder, &[], [], &[]).map(|(store, [], _)| store)
        };
        discover(folder).or_else(|refusal| {
            // Under `safe.bareRepository=explicit` Git will not find a Git directory from inside,
            // since a clone could have delivered that folder. No clone delivers a worktree's `.git`.
            let folder = fs::canonical(folder).ok().filter(|it| is_git_dir(it));
            let through_worktree = folder.and_then(|folder| {
                let mut stores =
                    (linked_folders(&folder).into_iter()).filter_map(|it| discover(&it).ok());
                let store = stores.find(|store| store.common_dir == folder)?;
                Some(Self {
                    git_dir: folder,
                    ..store
                })
            });
            through_worktree.ok_or(refusal)
        })
    }

    /// Also asks the same `rev-parse`, which gets the variables `env`, for `more` paths. The text is
    /// the answer to the `last` arguments, and is empty if Git has none.
    pub(super) fn discover_asking<const N: usize>(
        git: &Git,
        folder: &Path,
        env: &[(&str, &Path)],
        more: [&str; N],
        last: &[&str],
    ) -> Result<(Self, [PathBuf; N], String)> {
        let not_a_worktree = |problem: Error| {
            let list = ShellCommand::new("git").args(["worktree", "list"]);
            problem.at(folder).try_running(list)
        };
        if let Err(error) = folder.join(".").metadata() {
            let message = format!("cannot enter the folder: {error}");
            return Err(not_a_worktree(Error::new(Code::NotAWorktree, message)));
        }
        let ask = git.literal(folder, "rev-parse");
        let reply = (env
            .iter()
            .fold(ask, |ask, (name, value)| ask.env(name, value)))
        .arg("--path-format=absolute")
        .args(
            QUESTIONS
                .into_iter()
                .chain(more)
                .flat_map(|it| [it, SEPARATOR]),
        )
        .args(last)
        .reply()?;
        if reply.code != Some(0) {
            if !last.is_empty() && !reply.stdout.is_empty() {
                return Self::discover_asking(git, folder, env, more, &[]);
            }
            git.check_supported()?;
            return Err(match reply.stderr.contains("safe.directory") {
                // Git's own message ends in the command that fixes the problem.
                true => reply.failure(Code::GitFailed).at(folder),
                false if reply.stderr.contains("not a git repository (or any") => {
                    let message = "is not in a Git repository; enter one, or name one \
                                   (to most commands, with --root)";
                    Error::new(Code::NotAWorktree, message).at(folder)
                }
                false => not_a_worktree(reply.failure(Code::NotAWorktree)),
            });
        }
        let (answers, rest) = split_answers(&reply.stdout);
        let garbled = || unexpected("rev-parse", &reply.stdout);
        let ([git_dir, common_dir, format, ref_format, shallow], more) =
            answers.split_first_chunk().ok_or_else(garbled)?;
        let resolve = |path: &[u8]| match fs::canonical(Path::new(OsStr::from_bytes(path)))? {
            path if git.rules() == Rules::Strict && path.to_str().is_none() => Err(not_utf8(&path)),
            path => Ok(path),
        };
        let store = Self {
            git: git.clone(),
            git_dir: resolve(git_dir)?,
            common_dir: resolve(common_dir)?,
            format: match *format {
                b"sha1" => ObjectFormat::Sha1,
                b"sha256" => ObjectFormat::Sha256,
                _ => return Err(garbled()),
            },
            // An old Git has only files, and echoes the question.
            uses_reftable: git.dialect() == Dialect::Current && *ref_format != b"files",
            is_shallow: *shallow == b"true",
            routine_warnings: reply.stderr.clone(),
            answers: None,
        };
        let more: Vec<_> = more.iter().map(|it| resolve(it)).collect::<Result<_>>()?;
        let rest = str::from_utf8(rest).unwrap_or_default().to_owned();
        Ok((store, more.try_into().map_err(|_| garbled())?, rest))
    }

    pub fn git(&self) -> &Git {
        &self.git
    }

    pub fn context(&self) -> &Context {
        self.git.context()
    }

    pub fn cancel(&self) -> &Cancel {
        self.context().cancel()
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    pub fn format(&self) -> ObjectFormat {
        self.format
    }

    /// A command that needs no worktree.
    pub(super) fn query(&self, verb: &'static str) -> Invocation {
        self.query_in(&self.git_dir, verb)
    }

    pub(super) fn query_in(&self, folder: &Path, verb: &'static str) -> Invocation {
        // Some commands load the index for nothing, and an old Git writes trees while loading a
        // sparse one.
        (self.git.literal(folder, verb))
            .env("GIT_DIR", &self.git_dir)
            .env("GIT_WORK_TREE", folder)
            .env("GIT_INDEX_FILE", self.git_dir.join("no-such-index"))
    }
}

/// Whether `folder` is itself a Git directory, as a bare repository is.
pub(super) fn is_git_dir(folder: &Path) -> bool {
    let has = |name| folder.join(name).exists();
    !has(".git") && has("HEAD") && has("objects")
}

/// Each answer that a separator follows, and the rest.
fn split_answers(output: &[u8]) -> (Vec<&[u8]>, &[u8]) {
    let separator = format!("\n{SEPARATOR}\n");
    let mut start = 0;
    let ends = memchr::memmem::find_iter(output, &separator);
    let answers =
        ends.map(|end| &output[std::mem::replace(&mut start, end + separator.len())..end]);
    (answers.collect(), &output[start..])
}

fn not_utf8(path: &Path) -> Error {
    let message = "the worktree or its Git directory has a path that is not UTF-8";
    Error::new(Code::NotUtf8, message).at(path)
}
