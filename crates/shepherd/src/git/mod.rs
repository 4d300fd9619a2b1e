//! The only place that builds a Git command line.
//!
//! The rest of the crate sees a closed set of typed queries on [`Store`] and [`Repository`], none
//! of which writes to a repository, the inert commands of [`advice`], and the two changes of
//! [`WorktreeChange`].

pub(crate) mod advice;
mod answers;
mod attributes;
mod belongings;
mod blobs;
mod branches;
mod config;
mod custody;
mod entry;
mod folder_diff;
mod git_crypt;
mod graph;
mod head;
mod history;
mod index_file;
mod inventory;
mod invocation;
mod layout;
mod listing;
mod log;
mod mirror;
mod mutation;
mod objects;
mod patches;
mod presentation;
#[cfg(feature = "internals")]
pub(crate) mod probe;
mod profile;
mod reflog;
mod remembering;
mod remotes;
mod replica;
mod repository;
mod routes;
mod scratch_index;
mod scratch_objects;
mod scratch_repository;
mod scratch_tree;
mod setup;
mod simulation;
mod status;
mod store;
mod tree_diff;
mod user_config;
mod worktrees;

pub(crate) use belongings::{IndexRecord, shallow_commits_in};
pub(crate) use branches::Tip;
pub(crate) use config::CoreSettings;
pub(crate) use custody::{GitDir, Holders};
pub(crate) use entry::{FileMode, IndexEntry, IndexFlag, Object, TreeEntry};
pub(crate) use git_crypt::CryptKeys;
pub(crate) use graph::Commit;
pub(crate) use head::Head;
pub(crate) use history::{Ancestry, Delta, Diff};
pub(crate) use inventory::Untracked;
pub(crate) use layout::Layout;
pub(crate) use listing::Listing;
pub(crate) use log::Range;
pub(crate) use mirror::{Credential, DEPTH, Mirror, Origin, TOKEN_VARIABLES};
pub(crate) use mutation::{BranchStart, Force, WorktreeChange};
pub(crate) use objects::ObjectKind;
pub(crate) use profile::{Dialect, Git, LOCATION_ENV, Rules};
pub(crate) use reflog::ReflogEntry;
pub(crate) use remotes::Branches;
pub(crate) use replica::Replica;
pub(crate) use repository::Repository;
pub(crate) use routes::Routes;
pub(crate) use scratch_repository::SCRATCH_BRANCH;
pub(crate) use scratch_tree::Edits;
pub(crate) use simulation::{Merge, Simulation};
pub(crate) use status::PlainStatus;
pub(crate) use store::Store;
pub(crate) use tree_diff::{FileChange, FileStatus, PatchStyle, TreeDiff};
pub(crate) use worktrees::{Claim, Registration, git_dir_of, git_link_of};
