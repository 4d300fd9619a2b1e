//! One lane's receipts, as files under `$SHEPHERD_HOME`.

use std::fs::File;
use std::path::{Path, PathBuf};

use jiff::civil::DateTime;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::receipt::Receipt;
use super::retention;
use super::spool::{self, Spool};
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Folder};
use crate::base::home::{self, Home};
use crate::git::Repository;

const MAIN: &str = "main";
const LINKED: &str = "linked";

pub(crate) struct Receipts {
    /// The receipts of all the repository's lanes.
    root: PathBuf,
    folder: PathBuf,
    spool: Spool,
    common_dir: PathBuf,
}

/// A file among the receipts.
struct Stored {
    path: PathBuf,
    receipt: Result<Receipt>,
    counts: bool,
}

impl Stored {
    /// The file's name tells, even if the file cannot be read.
    fn is_of(&self, check: &str) -> bool {
        let name = self.path.file_stem().and_then(|it| it.to_str());
        name.and_then(|it| it.splitn(3, '-').nth(2)) == Some(check)
    }
}

/// `None` for a file that Shepherd did not name.
fn stamp_of(path: &Path) -> Option<Timestamp> {
    let stamp = path.file_name()?.to_str()?.split('-').next()?;
    let time = DateTime::strptime("%Y%m%dT%H%M%S.%fZ", stamp).ok()?;
    Offset::UTC.to_timestamp(time).ok()
}

impl Receipts {
    /// A linked worktree goes by the name of its Git directory, which survives a move.
    pub fn of(home: &Home, repo: &Repository) -> Self {
        let root = home.repository(repo.common_dir()).join("receipts");
        let folder = match repo.git_dir().file_name().filter(|_| repo.is_linked()) {
            Some(name) => root.join(LINKED).join(name),
            None => root.join(MAIN),
        };
        let common_dir = repo.common_dir().to_owned();
        Self {
            root,
            spool: Spool::of(&folder),
            folder,
            common_dir,
        }
    }

    /// The folder for a new receipt.
    pub fn open(&self) -> Result<Folder> {
        let try_writing = |()| {
            tempfile::tempfile_in(&self.folder)
                .map_err(|it| Error::io("write a log", &self.folder, it))
        };
        match home::create_private(&self.folder).and_then(try_writing) {
            Ok(_) => Folder::open(&self.folder),
            Err(problem) if spool::is_refusal(&problem) => self.spool.open().map_err(|_| problem),
            Err(problem) => Err(problem),
        }
    }

    /// The receipts that count, newest first, and an error for each that cannot be read.
    pub fn read(&self) -> Result<(Vec<Receipt>, Vec<Error>)> {
        let _ = self.spool.empty_into(&self.folder);
        let (mut receipts, mut damaged) = (Vec::new(), Vec::new());
        for stored in self.newest_first()? {
            match stored.receipt {
                Ok(receipt) => receipts.extend(stored.counts.then_some(receipt)),
                Err(cause) => {
                    let message = format!(
                        "a receipt cannot be read, so no older pass counts; verify again ({})",
                        cause.message
                    );
                    damaged.push(Error::new(Code::DamagedReceipt, message).at(stored.path));
                }
            }
        }
        Ok((receipts, damaged))
    }

    /// A name that sorts after all others, even if the clock has been set back.
    pub fn name_log(&self, check: &str, now: Timestamp) -> String {
        let stored = [fs::children(&self.folder), self.spool.files()];
        let stored = stored.map(Result::unwrap_or_default).concat();
        let later = |it: Timestamp| it.checked_add(SignedDuration::from_nanos(1)).ok();
        let stamps = stored.iter().filter_map(|it| later(stamp_of(it)?));
        let stamp = stamps.fold(now, Ord::max).strftime("%Y%m%dT%H%M%S.%9fZ");
        format!("{stamp}-{}-{check}.log", std::process::id())
    }

    pub fn log_path(&self, receipt: &Receipt) -> PathBuf {
        let spooled = Some(self.spool.folder.join(&receipt.log)).filter(|it| it.exists());
        spooled.unwrap_or_else(|| self.folder.join(&receipt.log))
    }

    /// Gives the receipt's path, and why its log was lost, if it was. If a failure cannot be stored,
    /// the passes that it would have overruled no longer count.
    pub fn record(
        &self,
        folder: &Folder,
        receipt: &Receipt,
        log: Result<&File>,
    ) -> Result<(PathBuf, Option<Error>)> {
        let lost_log = match log.and_then(|log| store(folder, receipt, log)) {
            Ok(path) => return Ok((path, None)),
            Err(problem) => problem,
        };
        let _ = std::fs::remove_file(self.log_path(receipt));
        let mut problem = match publish(folder, receipt) {
            Ok(path) => return Ok((path, Some(lost_log))),
            Err(problem) => problem,
        };
        if receipt.is_failure() && receipt.trial.is_none() {
            // An empty file takes no room, and is a receipt that cannot be read.
            let voided = File::create(folder.path().join(&receipt.log).with_extension("json"))
                .is_ok()
                || self
                    .delete(|it| it.receipt.as_ref().is_ok_and(|it| !it.is_failure()))
                    .is_ok();
            problem.message += match voided {
                true => "; the check failed, so the lane's earlier passes no longer count",
                false => "; the check failed, and the board cannot know",
            };
        }
        Err(problem)
    }

    /// Deletes the receipts that are `chosen`, and the unreadable ones of the check called `name`.
    /// Gives their number.
    pub fn forget(&self, name: &str, chosen: impl Fn(&Receipt) -> bool) -> Result<usize> {
        let is_doomed = |it: &Stored| it.receipt.as_ref().map_or(it.is_of(name), &chosen);
        let count = self.newest_first()?.into_iter().filter(is_doomed).count();
        if count > 0 {
            self.delete(|it| is_doomed(it) || (it.receipt.is_ok() && !it.counts))?;
        }
        Ok(count)
    }

    /// Deletes the receipts that decide nothing any more, after a run of `check`, and those of
    /// worktrees that are gone. What cannot be deleted now is tried again the next time.
    pub fn prune(&self, check: &str) {
        let stored = self.newest_first().unwrap_or_default();
        let counting = stored.iter().filter(|it| it.counts);
        let receipts = Vec::from_iter(counting.clone().flat_map(|it| &it.receipt));
        let spent = std::iter::zip(counting, retention::kept(&receipts)).filter(|(_, kept)| !kept);
        let spent = Vec::from_iter(spent.map(|(it, _)| &it.path));
        let is_doomed = |it: &&Stored| match it.receipt {
            Ok(_) => !it.counts || spent.contains(&&it.path),
            Err(_) => it.is_of(check) || stamp_of(&it.path).is_none(),
        };
        let _ = delete_oldest_first(stored.iter().filter(is_doomed));

        for lane in fs::children(&self.root.join(LINKED)).unwrap_or_default() {
            let git_dir = self
                .common_dir
                .join("worktrees")
                .join(lane.file_name().unwrap_or_default());
            if fs::exists(&git_dir) == Ok(false) {
                let _ = std::fs::remove_dir_all(lane);
            }
        }
    }

    fn delete(&self, is_doomed: impl Fn(&Stored) -> bool) -> Result<()> {
        delete_oldest_first(self.newest_first()?.iter().filter(|it| is_doomed(it)))
    }

    fn newest_first(&self) -> Result<Vec<Stored>> {
        let read_all = |mut paths: Vec<PathBuf>| {
            paths.retain(|path| path.extension().is_some_and(|it| it == "json"));
            let read = |path: PathBuf| Some((fs::read_json::<Receipt>(&path).transpose()?, path));
            Vec::from_iter(paths.into_iter().filter_map(read))
        };
        // The spool first, so that a receipt which moves meanwhile is seen at least once.
        let mut read = read_all(self.spool.files()?);
        read.extend(read_all(fs::children(&self.folder)?));
        read.sort_by_cached_key(|(_, path)| stamp_of(path));
        read.reverse();
        let counts =
            retention::counting(&Vec::from_iter(read.iter().map(|(it, _)| it.as_ref().ok())));
        let join = |((receipt, path), counts)| Stored {
            path,
            receipt,
            counts,
        };
        Ok(std::iter::zip(read, counts).map(join).collect())
    }
}

/// In that order, and no further than an error, so that no older receipt comes to light.
fn delete_oldest_first<'a>(
    newest_first: impl DoubleEndedIterator<Item = &'a Stored>,
) -> Result<()> {
    let delete = |path: &Path| {
        fs::if_present(std::fs::remove_file(path)).map_err(|it| Error::io("delete it", path, it))
    };
    for Stored { path, .. } in newest_first.rev() {
        delete(path)?;
        delete(&path.with_extension("log"))?;
    }
    Ok(())
}

/// Stores the log first, so that the receipt does not lack it. Gives the receipt's path.
pub(crate) fn store(folder: &Folder, receipt: &Receipt, log: &File) -> Result<PathBuf> {
    folder.publish_copy(&receipt.log, log)?;
    publish(folder, receipt)
}

fn publish(folder: &Folder, receipt: &Receipt) -> Result<PathBuf> {
    let name = format!("{}json", receipt.log.trim_end_matches("log"));
    let path = folder.path().join(&name);
    let json =
        serde_json::to_vec_pretty(receipt).map_err(|error| Error::io("write it", &path, error))?;
    folder.publish(&name, &json)?;
    Ok(path)
}
