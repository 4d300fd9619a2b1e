//! The moves that people make with an editor and Git. These may destroy what they like.

use std::path::Path;

use gitfixture::{Integration, Step};

use super::World;
use super::content::{CHECK, Marks, marks_in, marks_of, passes};
use super::model::{Branch, branch_name};
use super::moves::{Change, Edit, Hiding, Lane, MAIN, Opening, Team, Work};

const SECRET: &str = "local.secret";
const CONFIG: &str = "[[check]]\nname = \"test\"\ncommand = [\"sh\", \"check.sh\"]\n";

impl World {
    pub(super) fn found_project(&mut self) {
        let mut files = std::collections::BTreeMap::from(
            [
                (".gitignore", "*.secret\nnode_modules/\n"),
                (".shepherd/config.toml", CONFIG),
                ("check.sh", CHECK),
            ]
            .map(|(path, text)| (path.to_owned(), text.to_owned())),
        );
        for name in ["lib", "one", "two"] {
            files.insert(format!("src/{name}.txt"), self.new_text());
        }
        self.model.committed = marks_of(&files);
        let (path, steps) = ("{main}".into(), Vec::new());
        self.stage.step(Step::Enter { path });
        let main = self.stage.fixture.main().to_owned();
        self.stage.git(&main, "worktree remove {lane}");
        self.stage.step(Step::Commit { files });
        self.stage.step(Step::Origin);
        let branch = None;
        self.stage.step(Step::Teammate { branch, steps });
        self.model.worktrees.insert(MAIN, main);
    }

    /// As in source code, some lines are adjacent and many are alike, which makes diffs ambiguous.
    fn new_text(&mut self) -> String {
        let [a, b, c] = [(); 3].map(|()| self.model.new_mark());
        format!("begin\n{a} fine\n{b} fine\nend\n\nbegin\n{c} fine\nend\n")
    }

    pub(super) fn open(&mut self, lane: Lane, opening: Opening) -> Option<()> {
        (!self.model.worktrees.contains_key(lane)).then_some(())?;
        let (main, branch) = (self.model.worktrees[MAIN].clone(), branch_name(lane));
        let exists = self.stage.witness().commit(&main, &branch).is_some();
        let folder = format!("{{repos}}/{lane}");
        let start = |it: &str| format!("git worktree add -q --no-track -b {branch} {folder} {it}");
        let ran = self.stage.attempt(&match opening {
            Opening::ByShepherd => format!("{{shepherd}} worktree add {branch}"),
            _ if exists => format!("git worktree add -q {folder} {branch}"),
            Opening::From(base) => start(base),
            Opening::OnTopOf(parent) => start(&branch_name(parent)),
        });
        (ran.code == 0).then_some(())?;
        let printed = ran.stdout.lines().next().unwrap_or(&folder);
        (self.model.worktrees).insert(lane, self.stage.fixture.path(printed));
        if !exists {
            self.model.branches.insert(lane, Branch::default());
            // Shepherd goes on with the remote's branch of that name.
            let pushed = (self.stage.witness()).commit(&main, &format!("origin/{branch}"));
            self.model.branch(lane).has_work =
                pushed.is_some() && matches!(opening, Opening::ByShepherd);
        }
        Some(())
    }

    pub(super) fn work(&mut self, lane: Lane, work: Work) -> Option<()> {
        let top = &self.model.worktrees.get(lane)?.clone();
        let here = self.stage.spell(top);
        let witness = self.stage.witness();
        let operation = witness.operation(top);
        let (on_disk, head) = (witness.on_disk(top), witness.in_tree(top, "HEAD"));
        let words = match (work, operation) {
            (Work::Edit(edit), _) => return self.edit(top, edit, false).map(drop),
            (Work::Hide(edit, hiding), None) => return self.hide(top, edit, hiding),
            (Work::Secret, _) => {
                (!top.join(SECRET).exists()).then_some(())?;
                let text = self.model.new_mark() + "\n";
                return self.write(format!("{here}/{SECRET}"), text, false);
            }
            (Work::Cache, _) => {
                return self.write(format!("{here}/node_modules/x"), "built\n".into(), false);
            }
            (Work::Abort, Some(command)) => format!("{command} --abort"),
            (Work::Resolve(side), Some(command)) => {
                self.stage.git(top, &format!("checkout -q {side} -- src"));
                self.stage.git(top, "add --all");
                format!("{command} --continue")
            }
            (Work::Hide(..), _) | (_, Some(_)) | (Work::Abort | Work::Resolve(_), _) => {
                return None;
            }
            // Nobody rewrites or leaves the shared branch.
            (Work::Amend | Work::Reset(..) | Work::Rebase(_) | Work::Detach, _) if lane == MAIN => {
                return None;
            }
            (Work::Stage, _) => "add --all".into(),
            (Work::Commit | Work::Amend, _) => {
                self.stage.git(top, "add --all");
                let amend = if let Work::Amend = work {
                    " --amend"
                } else {
                    ""
                };
                format!("commit -q{amend} -m 'Work in {lane}'")
            }
            (Work::Stash, _) => "stash -qu".into(),
            (Work::Unstash, _) => "stash pop -q".into(),
            (Work::Reset(mode, to), _) => format!("reset -q {mode} {}", self.past_setup(top, to)?),
            (Work::RevertLast, _) => {
                self.past_setup(top, "HEAD~")?;
                "revert --no-edit HEAD".into()
            }
            (Work::Rebase(onto), _) => format!("rebase -q {onto}"),
            (Work::Merge(base), _) => format!("merge -q --no-edit {base}"),
            (Work::Detach, _) => "switch -q --detach".into(),
            (Work::Push, _) if lane == MAIN => "push -q".into(),
            (Work::Push, _) => "push -qfu origin HEAD".into(),
            (Work::Pull, _) => "pull -q --no-rebase --no-edit".into(),
        };
        let has_succeeded = self.stage.git(top, &words);
        let witness = self.stage.witness();
        let [now_on_disk, now_head] = [witness.on_disk(top), witness.in_tree(top, "HEAD")];
        if let Work::Resolve(_) | Work::RevertLast = work {
            (self.model.given_up).extend(&marks_of(&on_disk) - &marks_of(&now_on_disk));
        }
        match work {
            Work::Commit | Work::Amend | Work::RevertLast if has_succeeded => {
                (self.model).note_commit(lane, &marks_of(&head), &marks_of(&now_head));
            }
            Work::Resolve(_) | Work::Pull | Work::Merge(_) => {
                let now = marks_of(&now_head);
                self.model.note_commit(lane, &now, &now);
                self.model.branch(lane).cut.clear();
            }
            Work::Reset(..) | Work::Rebase(_) => self.model.branch(lane).cut.clear(),
            _ => {}
        }
        Some(())
    }

    /// `rev`, unless that is a commit from before the project had its check.
    fn past_setup<'a>(&self, top: &Path, rev: &'a str) -> Option<&'a str> {
        let check = format!("{rev}:check.sh");
        self.stage.witness().commit(top, &check).map(|_| rev)
    }

    /// Gives the marks that the edit took out.
    fn edit(&mut self, top: &Path, edit: Edit, keep_mtime: bool) -> Option<Marks> {
        let (name, text) = self.file(top, edit)?;
        let here = self.stage.spell(top);
        let path = format!("{here}/{name}");
        let mut lines = Vec::from_iter(text.lines().map(|it| format!("{it}\n")));
        let marked = Vec::from_iter((0..lines.len()).filter(|it| lines[*it].starts_with('#')));
        let line = (edit.line.checked_rem(marked.len())).map(|it| marked[it]);
        let mark = self.model.new_mark();
        let fresh = format!("{here}/src/file{}.txt", &mark[1..]);
        match edit.change {
            Change::Replace(word) => lines[line?] = format!("{mark} {word}\n"),
            Change::Insert(word) => lines.insert(line? + 1, format!("{mark} {word}\n")),
            Change::Cut => drop(lines.remove(line?)),
            Change::NewFile => {
                let text = self.new_text();
                return self.write(fresh, text, false).map(|()| Marks::new());
            }
            Change::RenameFile | Change::DeleteFile => {
                // Git calls a flagged file unchanged when it is absent, and so may Shepherd.
                let flags = self.stage.witness().git(top, &["ls-files", "-v", &name])?;
                (name != "src/lib.txt" && !flags.starts_with(['S', 's', 'h'])).then_some(())?;
                if let Change::RenameFile = edit.change {
                    let (from, to) = (path, fresh);
                    self.stage.step(Step::Rename { from, to });
                    return Some(Marks::new());
                }
                lines.clear();
            }
        }
        let gone = &Marks::from_iter(marks_in(&text)) - &marks_in(&lines.concat()).collect();
        self.model.given_up.extend(gone.clone());
        match lines.is_empty() {
            true => self.stage.step(Step::Remove { path }),
            false => self.write(path, lines.concat(), keep_mtime)?,
        }
        Some(gone)
    }

    fn file(&self, top: &Path, edit: Edit) -> Option<(String, String)> {
        let files = self.stage.witness().on_disk(top);
        let index = edit.file.checked_rem(files.len())?;
        files.into_iter().nth(index)
    }

    fn write(&mut self, path: String, text: String, keep_mtime: bool) -> Option<()> {
        self.stage.step(Step::Write {
            path,
            text,
            keep_mtime,
        });
        Some(())
    }

    fn hide(&mut self, top: &Path, mut edit: Edit, hiding: Hiding) -> Option<()> {
        let (name, _) = self.file(top, edit)?;
        if !matches!(edit.change, Change::Replace(_)) {
            edit.change = Change::Replace("fine");
        }
        let words = match hiding {
            Hiding::AssumeUnchanged => format!("update-index --assume-unchanged {name}"),
            Hiding::SkipWorktree => format!("update-index --skip-worktree {name}"),
            Hiding::SameSizeAndTime => {
                self.stage.git(top, "config core.trustctime false");
                let path = self.stage.spell(top.join(name));
                self.stage.step(Step::Touch { path });
                "update-index -q --refresh".into()
            }
        };
        self.stage.git(top, &words);
        self.edit(top, edit, true).map(drop)
    }

    pub(super) fn team(&mut self, team: Team) -> Option<()> {
        let main = self.model.worktrees[MAIN].clone();
        let words = match team {
            Team::Fetch => "fetch -qp".into(),
            // On the fixture's fixed clock, every reflog entry is years old.
            Team::Gc => {
                "-c gc.reflogExpire=never -c gc.reflogExpireUnreachable=never gc -q --prune=now"
                    .into()
            }
            Team::DeleteBranch(lane) => format!("-C {{origin}} branch -D {}", branch_name(lane)),
            Team::Commit(lane, edit) => {
                return self.as_teammate(lane, |world, top| {
                    let gone = world.edit(top, edit, false)?;
                    if lane != MAIN {
                        world.model.reviewed_away.extend(gone);
                    }
                    world.stage.git(top, "add --all");
                    world.stage.git(top, "commit -qm Review").then_some(())
                });
            }
            Team::Revert(back) => {
                return self.as_teammate(MAIN, |world, top| {
                    world.past_setup(top, &format!("HEAD~{}", back + 1))?;
                    let words = format!("revert --no-edit -m 1 HEAD~{back}");
                    world.stage.git(top, &words).then_some(())
                });
            }
            Team::TrackSecret => {
                return self.as_teammate(MAIN, |world, top| {
                    world.write(format!("{{teammate}}/{SECRET}"), "example\n".into(), false);
                    world.stage.git(top, &format!("add -f {SECRET}"));
                    world.stage.git(top, "commit -qm Example").then_some(())
                });
            }
            Team::Merge(lane, by) => return self.merge_pull_request(lane, by),
        };
        self.stage.git(&main, &words).then_some(())
    }

    fn merge_pull_request(&mut self, lane: Lane, by: Integration) -> Option<()> {
        let (pushed, mut tip) = (format!("origin/{}", branch_name(lane)), None);
        self.as_teammate(MAIN, |world, top| {
            tip = Some(world.stage.witness().commit(top, &pushed)?);
            // A branch with no commits of its own gets no pull request.
            if world
                .stage
                .witness()
                .git(top, &["rev-list", &format!("main..{pushed}")])?
                .is_empty()
            {
                return None;
            }
            let commands = match by {
                Integration::Squash => vec![
                    format!("merge -q --squash {pushed}"),
                    "commit -qm Squash".into(),
                ],
                Integration::Rebase => vec![format!("cherry-pick -x main..{pushed}")],
                _ => vec![format!("merge -q --no-ff -m Merge {pushed}")],
            };
            (commands.iter().all(|it| world.stage.git(top, it))).then_some(())
        })?;
        let teammate = self.stage.fixture.path("{teammate}");
        let result = self.stage.witness().commit(&teammate, "HEAD");
        self.model.branch(lane).merged = tip.zip(result);
        Some(())
    }

    /// Does `work` on the remote's copy of a branch, and pushes only what passes the check.
    fn as_teammate(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&mut Self, &Path) -> Option<()>,
    ) -> Option<()> {
        let (top, branch) = (&self.stage.fixture.path("{teammate}"), branch_name(lane));
        self.stage.git(top, "fetch -qp");
        let switch = format!("checkout -qfB {branch} origin/{branch}");
        self.stage.git(top, &switch).then_some(())?;
        let is_done = work(self, top).is_some();
        let files = self.stage.witness().on_disk(top);
        if !is_done || !passes(&files) {
            self.stage.git(top, "cherry-pick --quit");
            self.stage.git(top, "reset -q --hard");
            return None;
        }
        self.model.committed.extend(marks_of(&files));
        let push = format!("push -q origin {branch}");
        self.stage.git(top, &push).then_some(())
    }
}
