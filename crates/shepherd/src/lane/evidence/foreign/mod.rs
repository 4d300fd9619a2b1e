//! Finds the ways by which a check would load another checkout's source in place of its own.
//!
//! `python` and `node` find the routes. A route matters only if the source at its end differs.

mod node;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod python;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::guards::{is_prose, is_test};
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::git_path::GitPath;
use crate::base::text::{display_path, first_few};
use crate::git::{FileMode, IndexFlag, Repository};
use crate::lane::project::{Lane, Project};

/// Other people's code, which any checkout may share.
const THIRD_PARTY: [&str; 3] = ["node_modules", "site-packages", "dist-packages"];

/// A command that is about to run in a checkout.
pub(crate) struct Launch<'a> {
    pub repo: &'a Repository,
    pub folder: &'a Path,
    pub command: &'a [String],
    /// Files of the checkout that Git does not track yet.
    pub new_files: Vec<&'a GitPath>,
}

/// Source in another checkout, and the error that explains it.
pub(crate) struct ForeignCode {
    pub source: String,
    pub problem: Error,
}

/// A way from a command to source that may lie anywhere.
struct Route {
    /// The file, link or variable that leads there.
    by: String,
    /// Canonical.
    to: PathBuf,
    loader: Loader,
}

#[derive(Clone, Copy)]
enum Loader {
    Node,
    /// A folder on Python's search path.
    PythonPath,
    /// One package or module.
    PythonPackage,
}

pub(crate) fn find(project: &Project, launch: &Launch<'_>) -> Result<Vec<ForeignCode>> {
    let top = launch.repo.top();
    let own_files = tracked(launch.repo)?;
    let python = python::Search::of(project, launch);
    let packages = node::routes(project.context(), launch, &own_files);

    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    for route in python.routes.iter().chain(&packages) {
        let Some(other) = project.around(&route.to).filter(|it| it.path() != top) else {
            continue;
        };
        let inside = route.to.strip_prefix(other.path()).unwrap_or(&route.to);
        let is_third_party = (inside.iter()).any(|it| THIRD_PARTY.iter().any(|name| it == *name));
        if is_third_party || !seen.insert(&route.to) {
            continue;
        }
        let their_files = tracked(&project.open_lane(other)?)?;
        if python.is_shadowed(route.loader, &top.join(inside)) {
            // Python goes on to the route for a package that the checkout no longer has.
            let folder = python::search_folder(route.loader, inside);
            let gone = (their_files.present.difference(&own_files.left_out)).filter(|it| {
                it.as_path()
                    .strip_prefix(folder)
                    .is_ok_and(python::is_entry)
                    && route.loads(it, inside, other.path())
                    && !top.join(it).exists()
            });
            let deleted = once_shared(launch.repo, other, &Vec::from_iter(gone))?;
            if !deleted.is_empty() {
                found.push(route.explain(None, &Vec::from_iter(&deleted)));
            }
            continue;
        }
        let new_files = launch.new_files.iter().copied();
        let files: BTreeSet<_> = (own_files.present.iter().chain(new_files))
            .chain(their_files.present.difference(&own_files.left_out))
            .filter(|it| route.loads(it, inside, other.path()))
            .collect();
        let differing = Vec::from_iter(
            (files.into_iter()).filter(|it| !is_same(&top.join(it), &other.path().join(it))),
        );
        if !differing.is_empty() {
            found.push(route.explain(Some(inside), &differing));
        }
    }
    Ok(found)
}

/// Those of the `files` of `other` that `repo` had too where they last met. The rest are newer.
fn once_shared(repo: &Repository, other: &Lane, files: &[&GitPath]) -> Result<Vec<GitPath>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let mut shared = BTreeSet::new();
    if let Some((ours, theirs)) = repo.head()?.commit().zip(other.registration.head) {
        for fork in repo.merge_bases(ours, theirs)? {
            shared.extend(repo.objects_in(fork, files)?.into_keys());
        }
    }
    Ok(Vec::from_iter(shared))
}

impl Route {
    /// Whether the route could supply `file`. It ends at `inside`, in the checkout at `top`.
    fn loads(&self, file: &GitPath, inside: &Path, top: &Path) -> bool {
        let Ok(below) = file.as_path().strip_prefix(inside) else {
            return false;
        };
        let is_importable = || {
            let package = below.iter().next().unwrap_or_default();
            (file.as_path().extension()).is_some_and(|it| it == "py" || it == "pyx")
                || top.join(inside).join(package).join("__init__.py").exists()
        };
        // A runner takes the tests from the folder in which it runs.
        let is_source = !is_prose(file) && !is_test(&below.as_os_str().as_encoded_bytes().into());
        is_source && (!matches!(self.loader, Loader::PythonPath) || is_importable())
    }

    /// `inside` is the checkout's own copy of the source, if searching that first would help.
    fn explain(&self, inside: Option<&Path>, differing: &[&GitPath]) -> ForeignCode {
        let cure = match (self.loader, inside) {
            (Loader::Node, _) => {
                "give this checkout its own node_modules, as `npm install` does once \
                             any link by that name is removed"
                    .to_owned()
            }
            (_, None) => "give this checkout its own virtualenv with `pip install -e .`".to_owned(),
            (_, Some(inside)) => {
                let folder = python::search_folder(self.loader, inside);
                format!(
                    "set PYTHONPATH={}, or give this checkout its own virtualenv with `pip install -e .`",
                    display_path(&Path::new(".").join(folder)).trim_end_matches('/')
                )
            }
        };
        let message = format!(
            "is another checkout's source, which {} leads to, and differs in {}; {cure}",
            self.by,
            first_few(differing.iter())
        );
        ForeignCode {
            source: display_path(&self.to),
            problem: Error::new(Code::ForeignCode, message).at(&self.to),
        }
    }
}

#[derive(Default)]
struct Tracked {
    present: BTreeSet<GitPath>,
    /// Outside a sparse checkout.
    left_out: BTreeSet<GitPath>,
}

/// With those of its submodules.
fn tracked(repo: &Repository) -> Result<Tracked> {
    let (mut entries, mut files) = (repo.index_entries()?, Tracked::default());
    while let Some(entry) = entries.pull()? {
        let place = || repo.top().join(&entry.path);
        if entry.object.mode == FileMode::Gitlink {
            let inner =
                (place().join(".git").exists()).then(|| Repository::at(repo.git(), &place()));
            if let Some(Ok(inner)) = inner {
                let inner = tracked(&inner)?.present;
                files
                    .present
                    .extend(inner.iter().map(|it| entry.path.join(it)));
            }
        } else if entry.flag == Some(IndexFlag::SkipWorktree) && !fs::exists(&place())? {
            files.left_out.insert(entry.path);
        } else {
            files.present.insert(entry.path);
        }
    }
    Ok(files)
}

/// What cannot be read is not proven to be the same.
fn is_same(ours: &Path, theirs: &Path) -> bool {
    match (fs::look(ours), fs::look(theirs)) {
        (Ok(None), Ok(None)) => true,
        (Ok(Some(one)), Ok(Some(other))) if one.is_file() && other.is_file() => {
            one.len() == other.len() && fs::have_same_bytes(ours, theirs) == Ok(true)
        }
        _ => (ours.read_link()).is_ok_and(|it| theirs.read_link().is_ok_and(|other| it == other)),
    }
}

/// The folders that a variable such as `PYTHONPATH` lists for the command, which may set it itself.
fn listed_folders(context: &Context, launch: &Launch<'_>, name: &str) -> Vec<PathBuf> {
    let assignment = format!("{name}=");
    let scripts = launch.command.iter().filter_map(|it| shlex::split(it));
    let mut words = launch.command.iter().cloned().chain(scripts.flatten());
    let own = words.rfind(|it| it.starts_with(&assignment)).map(|word| {
        let value = word[assignment.len()..].trim_end_matches(';');
        value.replace("${PWD}", ".").replace("$PWD", ".").into()
    });
    let value = own.or_else(|| context.variable(name).map(ToOwned::to_owned));
    let value = value.filter(|it| !it.is_empty());
    let folders = value.iter().flat_map(std::env::split_paths);
    (folders.filter_map(|it| launch.folder.join(it).canonicalize().ok())).collect()
}
