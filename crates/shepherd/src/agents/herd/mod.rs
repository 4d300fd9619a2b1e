//! A herd: one parent, and the agents that the parent starts in tmux panes.
//!
//! There is no daemon. Whoever uses the herd first records what has fallen due.

mod address;
mod agents;
mod assignments;
mod catalog;
mod command_line;
mod definition;
mod delegation;
mod ids;
mod inbox;
pub(crate) mod keeper;
mod launch;
mod lifecycle;
mod member;
mod messages;
mod patrol;
mod queue;
pub(crate) mod requests;
mod roster;
mod settlement;
mod spawn;
mod store;
mod tmux;
mod wake;
mod whereabouts;

pub(crate) use address::{Address, Report};
pub(crate) use assignments::AssignmentReport;
pub(crate) use catalog::{Catalog, Entry};
pub(crate) use definition::Runner;
pub(crate) use delegation::{Assigned, Assignments};
pub(crate) use ids::{AssignmentId, Keyed};
pub(crate) use inbox::{Inbox, Letter, Parcel, Selection};
pub(crate) use lifecycle::{Outcome, State};
pub(crate) use member::Herd;
pub(crate) use messages::Sent;
pub(crate) use roster::{AgentReport, Pruned, Roster, Screen};
pub(crate) use spawn::{Spawned, has_shell};
pub(crate) use whereabouts::agents_in;
