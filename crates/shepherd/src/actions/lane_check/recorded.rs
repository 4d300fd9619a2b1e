//! Takes a lane's identity from its ledger.

use std::path::Path;

use super::Identity;
use crate::base::context::Context;
use crate::base::error::{Code, Error};
use crate::lane::project::find_record;
use crate::lane::records::Field;

/// The recorded identity, or why the check cannot start.
pub(super) fn recorded_identity(
    context: &Context,
    root: &Path,
    batch: &str,
    name: &str,
) -> Result<Identity, Vec<Error>> {
    let record = (batch.parse())
        .and_then(|batch| find_record(context, root, &batch, &name.parse()?))
        .and_then(|record| record.fault.clone().map_or(Ok(record), Err))
        .map_err(|problem| vec![problem])?;

    let mut faults = Vec::new();
    let mut value = |field: Field, key: &str, start: &str| {
        let fault = |code, what: &str| {
            let message = format!("\"{}\" ({key}) {what}", field.label());
            Error::new(code, message).at(record.address.ledger_path())
        };
        let value = record.ledger.get(field).unwrap_or_default();
        if value.is_empty() {
            faults.push(fault(Code::LedgerBlank, "is blank, so it is unverified"));
        } else if !value.starts_with(start) {
            faults.push(fault(
                Code::InvalidValue,
                &format!("must be given in full, from {start}"),
            ));
        }
        value.to_owned()
    };
    let identity = Identity {
        worktree: value(Field::Worktree, "worktree", "/").into(),
        common_dir: value(Field::CommonDir, "common_dir", "/").into(),
        branch: value(Field::Branch, "branch", "refs/heads/"),
        base_ref: value(Field::BaseRef, "base_ref", "refs/"),
        base_sha: value(Field::BaseSha, "base_sha", ""),
    };
    match faults.is_empty() {
        true => Ok(identity),
        false => Err(faults),
    }
}
