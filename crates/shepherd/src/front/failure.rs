//! What a command says under `--json` when it fails before it has a report.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::error::Diagnostic;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Failure {
    schema: &'static str,
    /// Always false.
    ok: bool,
    #[serde(flatten)]
    diagnostic: Diagnostic,
}

impl Failure {
    pub fn of(problem: impl Into<Diagnostic>) -> Self {
        Self {
            schema: "shepherd.error.v1",
            ok: false,
            diagnostic: problem.into(),
        }
    }
}
