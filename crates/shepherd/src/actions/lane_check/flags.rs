//! A check in the spelling of the command line and the MCP tool.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Identity, Report, Request, recorded::recorded_identity, run_in};
use crate::base::context::Context;
use crate::base::error::{Code, Error};
use crate::inspect::Hashing;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Flags {
    /// Any folder of the project; it must belong to the lane's repository
    #[arg(long, value_name = "PROJECT")]
    pub root: Option<PathBuf>,
    /// Take the identity from the ledger of a lane in this run
    #[arg(long, requires = "name", conflicts_with_all = ["worktree", "common_dir", "branch", "base_ref", "base_sha"])]
    run: Option<String>,
    /// The lane's id in that run
    #[arg(long, value_name = "LANE", requires = "run")]
    name: Option<String>,
    /// Absolute path of the worktree's top level
    #[arg(long, value_name = "ABS", required_unless_present = "run")]
    worktree: Option<PathBuf>,
    /// Absolute path of the repository's common Git directory
    #[arg(long, value_name = "ABS", required_unless_present = "run")]
    #[serde(alias = "commonDir")]
    common_dir: Option<PathBuf>,
    /// Full name of the branch that must be checked out, and only here
    #[arg(long, value_name = "REF", required_unless_present = "run")]
    branch: Option<String>,
    /// Full name of the ref that the lane started from
    #[arg(long, value_name = "REF", required_unless_present = "run")]
    #[serde(alias = "baseRef")]
    base_ref: Option<String>,
    /// Full id of the commit that the base ref must name, an ancestor of HEAD
    #[arg(long, value_name = "SHA", required_unless_present = "run")]
    #[serde(alias = "baseSha")]
    base_sha: Option<String>,
    /// Full id that HEAD must have
    #[arg(long, value_name = "SHA")]
    head: Option<String>,
    /// Fail if the lane holds uncommitted work
    #[arg(long)]
    #[serde(default, alias = "requireClean")]
    require_clean: bool,
    #[arg(skip)]
    #[serde(skip)]
    pub hashing: Hashing,
    #[arg(skip)]
    #[serde(skip)]
    pub timeout: Option<Duration>,
}

impl Flags {
    pub fn run(self, context: &Context) -> Report {
        let root = self.root.as_deref().unwrap_or(Path::new("."));
        // Clap has checked this already, but MCP has not.
        let is_spelt_out = self
            .worktree
            .as_ref()
            .or(self.common_dir.as_ref())
            .is_some()
            || [&self.branch, &self.base_ref, &self.base_sha]
                .iter()
                .any(|it| it.is_some());
        if self.run.is_some() != self.name.is_some() || (self.run.is_some() && is_spelt_out) {
            let message = "give run and name together, or else the five values of the identity";
            return Report::refusal(vec![Error::new(Code::InvalidValue, message)]);
        }
        let identity = match self.run.zip(self.name) {
            Some((batch, name)) => match recorded_identity(context, root, &batch, &name) {
                Ok(identity) => identity,
                Err(problems) => return Report::refusal(problems),
            },
            None => Identity {
                worktree: self.worktree.unwrap_or_default(),
                common_dir: self.common_dir.unwrap_or_default(),
                branch: self.branch.unwrap_or_default(),
                base_ref: self.base_ref.unwrap_or_default(),
                base_sha: self.base_sha.unwrap_or_default(),
            },
        };
        let request = Request {
            identity,
            root: self.root,
            head: self.head,
            require_clean: self.require_clean,
            hashing: self.hashing,
            timeout: self.timeout,
        };
        run_in(context, &request)
    }
}
