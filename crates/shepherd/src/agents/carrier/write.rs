//! Writes or upgrades a carrier. A stamp of what was written tells an old file from an edited one.

use std::collections::BTreeMap;
use std::iter::successors;
use std::path::{Component, Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{NAME, VERSION, contents, is_this_program};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Folder, Version1};
use crate::base::host::Host;
use crate::base::text::{MIB, ShellCommand, display_path};

const STAMP: &str = ".shepherd-carrier.json";

#[derive(Serialize, Deserialize)]
struct Stamp {
    version: Version1,
    host: Host,
    /// Whether the carrier makes and removes the host's worktrees.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    worktrees: bool,
    /// The SHA-256 of each file as it was written.
    files: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct Report {
    schema: &'static str,
    /// False if an edit kept a file from being upgraded.
    pub ok: bool,
    host: Host,
    pub plugin_root: String,
    plugin_version: &'static str,
    pub written: Vec<String>,
    removed: Vec<String>,
    /// The files that the user has edited, which were left as they are.
    pub kept: Vec<Error>,
    /// The host's command that installs the plugin.
    pub install: String,
}

/// What is at a path of the carrier.
#[derive(PartialEq)]
enum Found {
    Nothing,
    File {
        digest: String,
    },
    /// A symlink, a path through one, or a folder.
    Other,
}

/// Unless `worktrees` is given, an upgrade keeps the earlier choice.
pub(crate) fn write(
    context: &Context,
    host: Host,
    output: &Path,
    worktrees: Option<bool>,
) -> Result<Report> {
    if worktrees == Some(true) && host != Host::Claude {
        let message = format!("{host} has no worktree events; --worktrees is for claude");
        return Err(Error::new(Code::InvalidValue, message));
    }
    let root = fs::canonical_once_created(output)?;
    let (before, had_worktrees) =
        (read_stamp(&root, host)?.map(|it| (it.files, it.worktrees))).unwrap_or_default();
    let worktrees = worktrees.unwrap_or(had_worktrees);
    let files = contents::of(host, &program(context)?, worktrees)?;
    let mut stamp = Stamp {
        version: Version1,
        host,
        worktrees,
        files: BTreeMap::new(),
    };
    let (mut written, mut kept, mut ok) = (Vec::new(), Vec::new(), true);

    // Everything is decided first, so that a refusal writes nothing.
    for (path, text) in &files {
        let (new, old) = (digest(text.as_bytes()), before.get(path));
        match (look(&root, path)?, old) {
            (Found::File { digest }, _) if digest == new => {}
            (Found::File { digest }, Some(old)) if digest == *old => written.push(path.clone()),
            (Found::Nothing, _) => written.push(path.clone()),
            (_, Some(old)) => {
                ok &= *old == new;
                kept.push(edited(&root, path, host, *old == new));
                stamp.files.insert(path.clone(), old.clone());
                continue;
            }
            (_, None) => {
                let message = "is in the way, and Shepherd did not write it; move it, or choose an empty folder";
                return Err(Error::new(Code::WouldOverwrite, message).at(root.join(path)));
            }
        }
        stamp.files.insert(path.clone(), new);
    }
    for (path, text) in files.iter().filter(|(path, _)| written.contains(path)) {
        put(&root, path, text)?;
    }
    let mut removed = Vec::new();
    for (path, digest) in before
        .into_iter()
        .filter(|(path, _)| !files.contains_key(path))
    {
        if look(&root, &path)? == (Found::File { digest }) {
            let file = root.join(&path);
            std::fs::remove_file(&file).map_err(|error| Error::io("delete it", &file, error))?;
            removed.push(path);
        }
    }
    // Last: after a crash, each file still matches either the old stamp or the new text.
    put(&root, STAMP, &format!("{:#}\n", serde_json::json!(stamp)))?;
    Ok(Report {
        schema: "shepherd.carrier.v1",
        ok,
        host,
        plugin_root: display_path(&root),
        plugin_version: VERSION,
        written,
        removed,
        kept,
        install: install(host, &root).to_string(),
    })
}

/// The bare name survives a move of the program, but only serves if `PATH` leads to this program.
fn program(context: &Context) -> Result<String> {
    if context
        .find_program(NAME)
        .is_some_and(|found| is_this_program(&found))
    {
        return Ok(NAME.to_owned());
    }
    let path = std::env::current_exe().map_err(|error| Error::io("find it", NAME, error))?;
    path.to_str()
        .map(str::to_owned)
        .ok_or_else(|| Error::not_utf8(&path))
}

/// The digest of each file that Shepherd wrote.
pub(super) fn digests(root: &Path, host: Host) -> Result<BTreeMap<String, String>> {
    Ok(read_stamp(root, host)?
        .map(|it| it.files)
        .unwrap_or_default())
}

fn read_stamp(root: &Path, host: Host) -> Result<Option<Stamp>> {
    let path = root.join(STAMP);
    if path.is_symlink() {
        return Err(fs::symlink_refused(&path));
    }
    let Some(bytes) = fs::read_small(&path)? else {
        return Ok(None);
    };
    let stamp: Stamp =
        fs::parse_json(&bytes, &path).map_err(|it| it.try_running(restore(host, root, &path)))?;
    if stamp.host != host {
        let message = format!(
            "holds the carrier for {}; give each host its own folder",
            stamp.host
        );
        return Err(Error::new(Code::WouldOverwrite, message).at(root));
    }
    Ok(Some(stamp))
}

fn look(root: &Path, path: &str) -> Result<Found> {
    let mut place = root.to_owned();
    let mut is_file = false;
    for part in Path::new(path).components() {
        place.push(part);
        match fs::look(&place)? {
            _ if is_file || !matches!(part, Component::Normal(_)) => return Ok(Found::Other),
            None => return Ok(Found::Nothing),
            Some(it) if it.is_file() || it.is_dir() => is_file = it.is_file(),
            Some(_) => return Ok(Found::Other),
        }
    }
    let bytes = is_file.then(|| fs::read_start(&place, MIB)).transpose()?;
    Ok(bytes.flatten().map_or(Found::Other, |it| Found::File {
        digest: digest(&it),
    }))
}

fn put(root: &Path, path: &str, text: &str) -> Result<()> {
    std::fs::create_dir_all(root).map_err(|error| Error::io("create the folder", root, error))?;
    let mut parts = path.split('/');
    let name = parts.next_back().unwrap_or(path);
    let folder = parts.try_fold(Folder::open(root)?, |folder, part| folder.child(part))?;
    match folder.publish(name, text.as_bytes()) {
        Err(it) if it.code == Code::WouldOverwrite => {
            fs::replace(&root.join(path), text.as_bytes())
        }
        other => other.map(drop),
    }
}

pub(super) fn digest(bytes: &[u8]) -> String {
    const_hex::encode(Sha256::digest(bytes))
}

fn edited(root: &Path, path: &str, host: Host, is_current: bool) -> Error {
    let file = root.join(path);
    match is_current {
        true => Error::new(Code::WouldOverwrite, "was edited, and is kept"),
        false => Error::new(
            Code::WouldOverwrite,
            "was edited, so it is kept and not upgraded",
        )
        .try_running(restore(host, root, &file)),
    }
    .at(file)
}

/// Sets aside whatever is at `file`, and writes a fresh file.
pub(super) fn restore(host: Host, root: &Path, file: &Path) -> ShellCommand {
    let rewrite =
        ShellCommand::new("shepherd").args(["carrier", "--host", host.name(), "--output"]);
    let rewrite = rewrite.arg(root);
    let mut below_root = file
        .ancestors()
        .skip(1)
        .take_while(|it| it.starts_with(root) && *it != root);
    let obstacle = below_root
        .find(|it| it.is_symlink() || it.is_file())
        .unwrap_or(file);
    let aside = successors(Some(obstacle.to_owned()), |it| {
        it.file_name().map(|_| it.with_added_extension("orig"))
    })
    .find(|it| it.symlink_metadata().is_err());
    match aside.filter(|it| it != obstacle) {
        None => rewrite,
        Some(_) if obstacle.is_symlink() => ShellCommand::new("rm").arg(obstacle).and_then(rewrite),
        Some(aside) => ShellCommand::new("mv")
            .args([obstacle, &aside])
            .and_then(rewrite),
    }
}

fn install(host: Host, root: &Path) -> ShellCommand {
    let program = || ShellCommand::new(host.name());
    let from_marketplace = |verb| {
        let add = program().args(["plugin", "marketplace", "add"]).arg(root);
        add.and_then(program().args(["plugin", verb, &format!("{NAME}@{NAME}")]))
    };
    match host {
        Host::Claude => from_marketplace("install"),
        Host::Codex => from_marketplace("add"),
        Host::Pi => program().arg("install").arg(root),
    }
}
