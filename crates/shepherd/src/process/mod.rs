//! The only place that starts child processes.

mod cancel;
mod child;

pub(crate) use cancel::{Cancel, catch_signals, exit_if_signalled};
pub(crate) use child::{Child, Exit, Launch};
