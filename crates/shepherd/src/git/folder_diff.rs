//! A patch between two plain folders.

use std::io::Read;
use std::path::Path;

use super::Git;
use super::invocation::broken;
use crate::base::error::{Code, Result};

impl Git {
    /// The patch from `a` to `b` in the scratch folder `parent`, whatever the user has configured.
    pub fn patch_between_a_and_b(&self, parent: &Path) -> Result<Vec<u8>> {
        let mut running = self
            .without_user_config()
            .literal(parent, "diff")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_DIR", "/dev/null")
            .configs([("core.attributesFile", "/dev/null")])
            .args([
                "--no-index",
                "--binary",
                "--no-prefix",
                "--no-renames",
                "--no-ext-diff",
                "a",
                "b",
            ])
            .start()?;
        let mut patch = Vec::new();
        running
            .read_to_end(&mut patch)
            .map_err(|error| broken("diff", error))?;
        // Exit 1 means that the folders differ, unless Git also complains.
        match running.finish()? {
            reply if matches!(reply.code, Some(0 | 1)) && !reply.stderr.contains("error:") => {
                Ok(patch)
            }
            reply => Err(reply.failure(Code::GitFailed)),
        }
    }
}
