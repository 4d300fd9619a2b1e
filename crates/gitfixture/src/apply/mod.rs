//! Carries out each [`Step`].

mod files;
mod forgery;
mod history;
mod nesting;
mod remote;
mod stale;

pub(crate) use files::set_mtime;

use crate::fixture::succeed;
use crate::{Fixture, Flag, Step};

impl Fixture {
    pub(crate) fn apply(&mut self, step: &Step) {
        match step {
            Step::Enter { path } => self.here = self.path(path).canonicalize().unwrap(),
            Step::Remember { name, value } => drop(self.remember(name, self.expand(value))),

            Step::Write {
                path,
                text,
                keep_mtime,
            } => {
                files::write(&self.path(path), &self.expand(text), *keep_mtime);
            }
            Step::Append { path, text } => files::append(&self.path(path), &self.expand(text)),
            Step::Substitute { path, from, to } => {
                files::substitute(&self.path(path), from, &self.expand(to))
            }
            Step::Script { path, text } => files::script(&self.path(path), &self.expand(text)),
            Step::Remove { path } => assert!(files::clear(&self.path(path)), "no {path} to remove"),
            Step::Rename { from, to } => std::fs::rename(self.path(from), self.path(to)).unwrap(),
            Step::Copy { from, to } => {
                succeed(
                    self.command("cp")
                        .arg("-pPR")
                        .args([self.path(from), self.path(to)]),
                );
            }
            Step::Mkdir { path } => std::fs::create_dir_all(self.path(path)).unwrap(),
            Step::Symlink { path, target } => {
                files::symlink(&self.path(path), &self.expand(target))
            }
            Step::Fifo { path } => {
                files::clear(&self.path(path));
                succeed(self.command("mkfifo").arg(self.path(path)));
            }
            Step::Chmod { path, mode } => files::chmod(&self.path(path), mode),
            Step::Touch { path } => files::age(&self.path(path)),
            Step::Generate {
                folder,
                count,
                bytes,
                crlf,
            } => {
                files::generate(&self.path(folder), *count, *bytes, *crlf);
                // One pack is much quicker to write than a loose object per file.
                let packed = ["-c", "core.bigFileThreshold=1", "-c", "core.compression=0"];
                self.git(packed.into_iter().chain(["add", "--", folder]));
                self.commit_index();
            }

            Step::Commit { files } => self.commit_files(files),
            Step::Revise { path, from, to } => {
                files::substitute(&self.path(path), from, &self.expand(to));
                self.stage(&[path]);
                self.commit_index();
            }
            Step::Stage { path } => self.stage(&[path]),
            Step::Config { key, value } => {
                self.git(["config".into(), key.into(), self.expand(value)]);
            }
            Step::Flag { path, flag } => {
                let option = match flag {
                    Flag::AssumeUnchanged => "--assume-unchanged",
                    Flag::SkipWorktree => "--skip-worktree",
                };
                self.git(["update-index", option, "--", path]);
            }
            Step::CheckOutAgain { path } => {
                files::clear(&self.path(path));
                self.git(["checkout-index", "--index", "--", path]);
            }
            Step::Advance { branch } => self.advance(branch),
            Step::Start { operation } => self.start(*operation),
            Step::Conflict { path } => self.conflict(path),

            Step::Submodule { path, nested } => self.submodule(path, nested.as_deref()),
            Step::InnerRepository { path } => self.small_repository(&self.path(path)),
            Step::Gitlink { path } => self.gitlink(path),
            Step::MoveLane { to } => self.move_lane(self.path(to)),
            Step::AddWorktree { path, branch } => self.add_worktree(&self.path(path), branch),
            Step::AddLane { name, from } => self.add_lane_from(name, from.as_deref()),
            Step::Integrate { branch, by } => self.integrate(&self.main, branch, *by),

            Step::Origin => self.origin(),
            Step::Push => drop(self.git(["push", "-q", "--force", "-u", "origin", "HEAD"])),
            Step::Fetch => drop(self.git(["fetch", "-q", "--prune", "origin"])),
            Step::Teammate { branch, steps } => self.teammate(branch.as_deref(), steps),
            Step::IntegrateOnRemote { branch, by } => self.integrate_on_remote(branch, *by),
            Step::DeleteOnRemote { branch } => self.delete_on_remote(branch),

            Step::HideEdit { path } => self.edit_behind_stat_data(&self.path(path)),
            Step::StaleFsmonitor => self.stale_fsmonitor(),
            Step::StaleUntrackedCache { path } => self.stale_untracked_cache(&self.path(path)),
            Step::StaleCacheTree { path, text } => self.stale_cache_tree(path, text),
            Step::OrphanHead => self.orphan_head(),
            Step::ForgeCommitGraph => self.forge_commit_graph(),
            Step::Promisor => self.promisor(),
            Step::DropObject { rev } => self.drop_object(rev),

            Step::Git { args, fails } => {
                let args = args.iter().map(|arg| self.expand(arg));
                match fails {
                    true => self.git_fails(args),
                    false => drop(self.git(args)),
                }
            }
            Step::Shell { script } => {
                succeed(self.command("sh").arg("-euc").arg(self.expand(script)));
            }
        }
    }

    /// Runs Git and expects an orderly failure. A crash or a usage error does not count.
    fn git_fails(&self, args: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>) {
        let output = self.git_command(&self.here).args(args).output().unwrap();
        assert!(matches!(output.status.code(), Some(1 | 128)), "{output:?}");
    }
}
