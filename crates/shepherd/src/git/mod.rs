//! The only place that builds a Git command line.
//!
//! The rest of the crate sees a closed set of typed queries on [`Repository`], none of which writes
//! to it, and the inert commands of [`advice`].

pub(crate) mod advice;
mod attributes;
mod config;
mod entry;
mod inventory;
mod invocation;
mod listing;
mod refs;
mod repository;
mod scratch_index;
mod status;
mod worktrees;

pub(crate) use entry::{FileMode, IndexEntry, IndexFlag, Object, TreeEntry};
pub(crate) use inventory::Untracked;
pub(crate) use invocation::Git;
pub(crate) use listing::Listing;
pub(crate) use refs::{Ancestry, Head};
pub(crate) use repository::Repository;
pub(crate) use status::PlainStatus;
pub(crate) use worktrees::Registration;
