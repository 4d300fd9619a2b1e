//! Makes a stand-alone checkout of a snapshot, whole or not at all.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use walkdir::WalkDir;

use super::catalog::Snapshot;
use super::format::{Entry, Exact, Source};
use super::unpack::{FromBlob, Opened, Rebuilt, create_folder, unwritable};
use crate::base::context::Context;
use crate::base::error::{Code, Diagnostic, Error, Result};
use crate::base::fs;
use crate::base::text::display_path;

pub(crate) struct Restore<'a> {
    pub id: &'a str,
    pub to: &'a Path,
    /// Where to look for the base, if the snapshot's own repository has moved.
    pub here: &'a Path,
    /// Writes only the files that the snapshot itself holds, and needs no repository.
    pub files_only: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Restored {
    schema: &'static str,
    pub snapshot: Snapshot,
    pub path: String,
    /// The new branches that hold the commits which the lane had dropped.
    pub dropped: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

pub(crate) fn restore(context: &Context, request: &Restore<'_>) -> Result<Restored> {
    let to = fs::canonical_once_created(request.to)?;
    let taken = || {
        Error::new(
            Code::WouldOverwrite,
            "is in the way, and was left as it is; restore to a new folder",
        )
        .at(&to)
    };
    if fs::look(&to)?.is_some_and(|it| !it.is_dir()) || !fs::children(&to)?.is_empty() {
        return Err(taken());
    }
    let opened = Opened::new(context, request.here, request.id)?;
    let parent = to.parent().ok_or_else(taken)?;
    create_folder(parent)?;
    let folder = fs::open(parent)?;
    let draft = fs::Draft::folder_in(&folder, parent).map_err(unwritable(parent))?;
    let top = draft.path();

    let (mut dropped, mut warnings) = (Vec::new(), Vec::new());
    if request.files_only {
        for (path, entry) in &opened.state.files {
            opened.write_entry(&top.join(path.path()), entry)?;
        }
    } else {
        opened.record.verify(context, &opened.vault)?;
        let parts = opened.rebuild(top)?;
        warnings = write_files(&opened, &parts, top)?;
        parts.iter().try_for_each(|part| finish(&opened, part))?;
        let refs = parts.iter().take(1).flat_map(|it| it.history.refs.keys());
        dropped.extend(
            refs.filter_map(|it| it.strip_prefix("refs/heads/"))
                .map(str::to_owned),
        );
    }
    set_folder_modes(&opened, top)?;
    context.cancel().check()?;
    // A rename replaces only an empty folder.
    let name = to.file_name().unwrap_or_default();
    draft.replace(name).map_err(|error| match error.kind() {
        std::io::ErrorKind::DirectoryNotEmpty | std::io::ErrorKind::NotADirectory => taken(),
        _ => unwritable(&to)(error),
    })?;
    Ok(Restored {
        schema: "shepherd.snapshot-restore.v1",
        snapshot: opened.record.into(),
        path: display_path(&to),
        dropped,
        warnings: Diagnostic::abridge(&warnings),
    })
}

/// Gives the warnings.
fn write_files(opened: &Opened, parts: &[Rebuilt<'_>], top: &Path) -> Result<Vec<Error>> {
    let (mut from_blobs, mut warnings) = (std::collections::BTreeMap::new(), Vec::new());
    for (path, entry) in &opened.state.files {
        if !opened.write_entry(&top.join(path.path()), entry)?
            && let Entry::File { mode, source } = entry
        {
            from_blobs.insert(&path.0, (*mode, *source == Source::BlobWithCrlf));
            if let Source::Lfs(_) = source {
                let message =
                    "is only an LFS pointer, since the repository no longer has its content";
                warnings.push(Error::new(Code::FileMissing, message).at(path.path()));
            }
        }
    }
    for part in parts {
        let mut wanted = Vec::new();
        for (path, record) in part.blobs() {
            let is_plain =
                !record.is_skipped && !opened.state.files.contains_key(&Exact(path.clone()));
            let plain = is_plain.then(|| (opened.state.usual_modes.of(record.object.mode), false));
            if let Some((mode, has_crlf)) = from_blobs.get(&path).copied().or(plain) {
                wanted.push(FromBlob {
                    path: top.join(path),
                    object: record.object,
                    mode,
                    has_crlf,
                });
            }
        }
        part.write_blobs(&wanted)?;
    }
    Ok(warnings)
}

/// Gives the repository its own objects, refs, index and settings.
fn finish(opened: &Opened, part: &Rebuilt<'_>) -> Result<()> {
    let Rebuilt {
        checkout,
        history,
        replica,
        ..
    } = part;
    if !history.anchors.is_empty() {
        replica.stand_alone(&history.anchors, history.is_partial())?;
    }
    for (name, id) in &history.refs {
        replica.set_ref(name, *id)?;
    }
    if let Some(head) = checkout.head {
        replica.set_ref(checkout.branch.as_deref().unwrap_or("HEAD"), head)?;
    }
    if let Some(branch) = &checkout.branch {
        replica.attach_head(branch)?;
    }
    let is_present = |path: &&_| {
        let entry = opened.state.files.get(&Exact(part.in_lane(path)));
        !matches!(entry, Some(Entry::Absent | Entry::Folder { .. }))
    };
    let intended = checkout.index.intended.iter().map(|it| &it.0);
    replica.write_index(&part.index, &Vec::from_iter(intended.filter(is_present)))?;
    for (rules, text) in &history.rules {
        replica.write(rules.file(), &text.0)?;
    }
    (history.settings.iter()).try_for_each(|(key, value)| replica.add_setting(key, value))
}

/// Last, and from the inside out, since a mode may forbid writing.
fn set_folder_modes(opened: &Opened, top: &Path) -> Result<()> {
    let own_git_dirs = Vec::from_iter(
        (opened.state.checkouts.iter()).map(|it| top.join(it.folder.path()).join(".git")),
    );
    let walk = WalkDir::new(top).into_iter();
    let folders = walk.filter_entry(|it| {
        it.file_type().is_dir() && !own_git_dirs.iter().any(|own| own == it.path())
    });
    let folders: Vec<_> = folders.collect::<Result<_, _>>().map_err(fs::unreadable)?;
    for folder in folders.iter().rev().map(walkdir::DirEntry::path) {
        let mode = match opened
            .state
            .files
            .get(&folder.strip_prefix(top).unwrap_or(folder).into())
        {
            Some(Entry::Folder { mode }) => *mode,
            _ => opened.state.usual_modes.folder,
        };
        std::fs::set_permissions(folder, Permissions::from_mode(mode))
            .map_err(unwritable(folder))?;
    }
    Ok(())
}
