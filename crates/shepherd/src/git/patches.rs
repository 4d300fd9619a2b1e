//! Asks Git whether a patch fits.

use super::Repository;
use crate::base::error::{Code, Result};

impl Repository {
    /// Why `git apply` would refuse the patch. Git runs at the top level, since from a subfolder
    /// Git skips paths.
    pub fn objection_to_patch(&self, patch: &[u8]) -> Result<Option<String>> {
        let check = self.literal("apply").args([
            "--check",
            "--whitespace=nowarn",
            "--no-ignore-whitespace",
        ]);
        let reply = check.bytes(patch.to_vec()).reply()?;
        Ok((reply.code != Some(0)).then(|| reply.failure(Code::GitFailed).message))
    }
}
