//! `shepherd ui`: the board in a browser.
//!
//! Every page is rendered here, from its URL. The script in the page only fetches that URL again
//! when an event says that something has changed.

mod differences;
mod events;
mod guard;
mod highlight;
mod jobs;
mod live;
mod pages;
mod patch;
#[cfg(feature = "internals")]
pub(super) mod probe;
mod routes;
mod view;
mod visit;

use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::text::ShellCommand;
use crate::lane::project::Project;
use guard::Guard;
use visit::Site;

/// How often the server looks for a signal.
const TICK: Duration = Duration::from_millis(100);

pub(crate) struct Server {
    listener: TcpListener,
    guard: Guard,
    site: Arc<Site>,
}

impl Server {
    /// Listens on loopback. Port 0 is any free port.
    pub fn bind(project: &Project, port: u16, asks_github: bool) -> Result<Self> {
        let cannot_listen = |error| {
            Error::new(Code::Io, format!("cannot listen on port {port}"))
                .because(error)
                .try_running(ShellCommand::new("shepherd").arg("ui"))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(cannot_listen)?;
        listener.set_nonblocking(true).map_err(cannot_listen)?;
        Ok(Self {
            guard: Guard::new(listener.local_addr().map_err(cannot_listen)?.port()),
            site: Arc::new(Site::new(project, asks_github)?),
            listener,
        })
    }

    /// Whoever has this URL can run commands as the user.
    pub fn url(&self) -> String {
        self.guard.url()
    }

    /// Serves until a signal, and then waits for the jobs to clean up.
    pub fn serve(self, context: &Context) -> Result<()> {
        let failed = |error| Error::new(Code::Io, "cannot serve the page").because(error);
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_all().build().map_err(failed)?;
        let serve = async move {
            let (watching, _while_serving) = context.abandonable();
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            let site = Arc::clone(&self.site);
            tokio::task::spawn_blocking(move || site.live.follow(&watching));
            let signal = async {
                while context.cancel().check().is_ok() {
                    tokio::time::sleep(TICK).await;
                }
            };
            tokio::select! {
                ended = axum::serve(listener, routes::all(self.site, self.guard)) => ended,
                () = signal => Ok(()),
            }
        };
        runtime.block_on(serve).map_err(failed)
    }
}
