//! Deletes a lane that has been examined, and nothing that the examination did not see.
//!
//! The folder is first renamed, so that no writer can reach it by its path any more. Only then is it
//! compared with what was seen. Git, which would delete whatever it finds, meets no folder at all.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::occupants;
use super::refusal::Refusal;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Census, Kind, Sighting, Version1};
use crate::base::git_path::GitPath;
use crate::base::home;
use crate::base::text::{ShellCommand, display_path};
use crate::git::{Force, WorktreeChange};
use crate::lane::holdings::{Holdings, git_census};
use crate::lane::project::{Condition, Incomplete, Lane, Project};

/// Lets a later removal finish deleting a folder that Git no longer lists.
#[derive(Serialize, Deserialize)]
struct Note {
    version: Version1,
    /// As [`GitPath::to_stored`] gives it.
    aside: String,
    /// Whatever was in the folder by then is safe to delete.
    cleared_at: Timestamp,
}

pub(crate) enum Ending {
    Removed,
    /// The lane is gone, but some of its files are not.
    Remains(Error),
    /// The lane is as it was.
    Refused(Vec<Refusal>),
}

/// The caller holds the lock on the worktrees, and has found that nothing in `holdings` would be lost.
pub(crate) fn delete(project: &Project, lane: &Lane, holdings: &Holdings) -> Result<Ending> {
    let (top, aside, git_dir) = (lane.path(), lane.aside(), holdings.repo.git_dir());
    if !holdings.is_gone() {
        let moved = std::fs::rename(top, &aside);
        moved.map_err(|error| Error::io("move the lane's folder there", &aside, error))?;
    }
    let unregistered = look_again(&aside, holdings).and_then(|late| {
        if late.is_empty() {
            leave_note(project, lane);
            unregister(project, lane, git_dir)?;
        }
        Ok(late)
    });
    match unregistered {
        Ok(late) if late.is_empty() => {}
        Err(_) if !git_dir.exists() => {}
        stopped => {
            put_back(project, lane)?;
            return stopped.map(Ending::Refused);
        }
    }
    project.memory(false).inspect(|it| it.forget(top));
    let remains = clear(&aside, &Vec::from_iter(&holdings.census.entries)).err();
    let remains = remains.map(|problem| {
        let place = put_back(project, lane).map_or(aside.as_path(), |()| top);
        explain_remains(place, problem)
    });
    let _ = std::fs::remove_file(note_file(project, lane)?);
    Incomplete::clear(
        &Incomplete::folder(&project.context().home()?, project.store.common_dir()),
        top,
    )?;
    Ok(remains.map_or(Ending::Removed, Ending::Remains))
}

/// Drops the registration of a lane whose folder is gone or empty.
pub(super) fn unregister(project: &Project, lane: &Lane, git_dir: &Path) -> Result<()> {
    let emptied = fs::if_present(std::fs::remove_dir(lane.path()));
    emptied.map_err(|error| Error::io("delete it", lane.path(), error))?;
    let force = match lane.has_checkout_lock(git_dir) {
        true => Force::OverLock,
        false => Force::None,
    };
    WorktreeChange::Remove {
        path: lane.path(),
        force,
    }
    .run(&project.store, project.repository())
}

/// For a lane that is set aside: if Git was killed while it dropped the registration, has Git drop the
/// rest. Such a lane cannot be examined again, and the note proves that it was.
pub(super) fn finish_unregistering(project: &Project, lane: &Lane) -> Result<bool> {
    let is_in_pieces = |git_dir: &PathBuf| {
        let is_missing = |name: &&str| fs::exists(&git_dir.join(name)) == Ok(false);
        ["HEAD", "commondir", "index"].iter().any(is_missing)
    };
    let git_dir = project.store.git_dir_registered_for(lane.path());
    match git_dir.filter(is_in_pieces) {
        Some(git_dir) if fs::exists(&note_file(project, lane)?)? => {
            unregister(project, lane, &git_dir).map(|()| true)
        }
        _ => Ok(false),
    }
}

/// Undoes the renaming, if there was one.
pub(super) fn put_back(project: &Project, lane: &Lane) -> Result<()> {
    let _ = std::fs::remove_file(note_file(project, lane)?);
    let moved = fs::if_present(std::fs::rename(lane.aside(), lane.path()));
    moved.map(drop).map_err(|error| {
        let action = format!(
            "move the lane's files back to {}, so they stay here",
            display_path(lane.path())
        );
        Error::io(&action, lane.aside(), error)
    })
}

/// Deletes the folders that killed removals had already cleared. Gives what remains of them.
pub(crate) fn finish_killed(project: &Project) -> Result<Vec<Error>> {
    let mut remains = Vec::new();
    for file in fs::children(&notes(project)?)? {
        let Ok(Some(note)) = fs::read_json::<Note>(&file) else {
            continue;
        };
        let aside = GitPath::from_stored(&note.aside).as_path().to_owned();
        let is_still_a_lane =
            |it: &Lane| it.aside() == aside && project.condition_of(it) == Condition::SetAside;
        if project.lanes.iter().any(is_still_a_lane) {
            continue;
        }
        let census = Census::take(project.store.cancel(), &aside, |_| true)?;
        let was_cleared =
            |it: &&Sighting| it.kind == Kind::Folder || it.touched_at() <= note.cleared_at;
        let cleared = clear(
            &aside,
            &Vec::from_iter(census.entries.iter().filter(was_cleared)),
        );
        remains.extend(
            cleared
                .err()
                .map(|problem| explain_remains(&aside, problem)),
        );
        let _ = std::fs::remove_file(file);
    }
    Ok(remains)
}

fn look_again(aside: &Path, holdings: &Holdings) -> Result<Vec<Refusal>> {
    // A process that had entered the folder is still inside. Once there is none, nothing can change.
    let mut late = occupants::find(aside);
    let files = Census::take(holdings.repo.cancel(), aside, |_| true)?;
    late.extend(files.blind_spots.iter().cloned().map(Refusal::Unknown));
    let in_git_dir = git_census(&holdings.repo)?;
    let in_git_dir = in_git_dir.news_since(&holdings.git_census);
    let news = files
        .news_since(&holdings.census)
        .into_iter()
        .map(Path::to_owned);
    late.extend(
        news.chain(in_git_dir.iter().map(|it| holdings.repo.git_dir().join(it)))
            .map(Refusal::Late),
    );
    Ok(late)
}

fn clear(folder: &Path, seen: &[&Sighting]) -> Result<()> {
    fs::delete_seen(folder, seen)?;
    match fs::if_present(std::fs::remove_dir(folder)) {
        Ok(_) => Ok(()),
        Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => Err(Error::new(
            Code::ChangedDuringCheck,
            "they were written during the removal",
        )),
        Err(error) => Err(Error::io("delete the folder", folder, error)),
    }
}

fn explain_remains(place: &Path, problem: Error) -> Error {
    let message =
        format!("nothing is lost, and the lane is gone, but files remain here: {problem}");
    let look = ShellCommand::new("ls").arg("-lAR").arg(place);
    Error::new(problem.code, message)
        .at(place)
        .try_running(look)
}

/// A removal must work on a full disk, so a failure here costs only the finishing after a kill.
fn leave_note(project: &Project, lane: &Lane) {
    let note = Note {
        version: Version1,
        aside: GitPath::from(lane.aside().as_path())
            .to_stored()
            .into_owned(),
        cleared_at: project.context().now(),
    };
    let _ = (notes(project).and_then(|it| home::create_private(&it)))
        .and_then(|()| fs::replace_json(&note_file(project, lane)?, &note));
}

fn notes(project: &Project) -> Result<PathBuf> {
    let home = project.context().home()?;
    Ok(home.repository(project.store.common_dir()).join("removals"))
}

fn note_file(project: &Project, lane: &Lane) -> Result<PathBuf> {
    Ok(notes(project)?.join(format!("{}.json", home::short_hash(lane.path()))))
}
