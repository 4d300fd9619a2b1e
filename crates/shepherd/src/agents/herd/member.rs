//! One member's connection to a herd. Each operation is a method, in the file for its subject.

use std::path::PathBuf;

use super::address::Address;
use super::ids::{AgentId, is_pane_id};
use super::store::Store;
use crate::base::context::Context;
use crate::base::error::{Code, Error};
use crate::base::process::Cancel;
use crate::base::text::ShellCommand;

pub(crate) struct Herd {
    pub(super) address: Address,
    pub(super) store: Store,
    pub(super) me: AgentId,
    /// Only a signal stops this context's work, so a caller who leaves cuts no change in half.
    pub(super) context: Context,
    /// Ends a wait once nobody wants the answer.
    pub(super) caller: Cancel,
}

impl Herd {
    /// In milliseconds since 1970, as the database keeps times.
    pub(super) fn now(&self) -> i64 {
        self.context.now().as_millisecond()
    }

    pub(super) fn agent_file(&self, agent: &AgentId, extension: &str) -> PathBuf {
        self.address
            .folder
            .join(format!("agents/{agent}.{extension}"))
    }

    /// `kind` is such as "an agent".
    pub(super) fn unknown_id(&self, kind: &str, id: &str) -> Error {
        let herd = &self.address.name;
        let message = match is_pane_id(id) {
            true => format!("{id} is a pane id, which only `read` accepts; give the id of {kind}"),
            false if id.trim().starts_with("agent-") && kind != "an agent" => {
                format!(
                    "{:?} is an agent's id; give the id of {kind}",
                    crate::base::text::start_of(id, 80)
                )
            }
            false => format!(
                "{:?} is not the id of {kind} in the herd {herd}; ids hold only in the herd that made them",
                crate::base::text::start_of(id, 80)
            ),
        };
        Error::new(Code::NoSuchId, message).try_running(herd_command("list"))
    }
}

pub(super) fn herd_command(verb: &str) -> ShellCommand {
    ShellCommand::new("shepherd").args(["herd", verb])
}
