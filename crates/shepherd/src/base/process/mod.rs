//! The only place that starts child processes.

mod cancel;
mod child;
mod desktop;
mod foreground;
mod jail;
mod others;
mod pager;
mod session;
mod strangers;
mod timestamps;
mod tool;
mod user_command;

pub(crate) use cancel::{
    Abandon, Cancel, catch_signals, defer_signal, exit_if_signalled, is_signalled, killable,
};
pub(crate) use child::{Child, Exit, Input, Launch, Stream};
pub(crate) use desktop::{browser_openers, give_up_stdin, open_in_browser};
pub(crate) use foreground::Foreground;
pub(crate) use jail::{Backing, FenceRules, JailRules, NotStarted, Redirect, has_mount_namespaces};
pub(crate) use others::{can_see_processes, using, working_in};
pub(crate) use pager::Pager;
pub(crate) use session::Session;
pub(crate) use strangers::Process;
pub(crate) use timestamps::with_timestamps_frozen;
pub(crate) use tool::{Captured, Tool};
pub(crate) use user_command::{
    Sink, Tail, cannot_run, describe_exit, pass_through, run_user_command, user_launch,
};
