//! `shepherd mcp`: the herd and the checks, as an MCP server on stdio.

mod lane_tools;
mod notifications;
mod tools;
mod transport;
mod unfinished;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;
use tokio::task::{JoinError, spawn_blocking};

use crate::agents::herd::Address;
use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use tools::{Call, Tool};
use transport::Outbox;
pub(crate) use unfinished::StillRunning;
use unfinished::{Answer, Unfinished, Work};

struct Server {
    context: Context,
    address: Address,
    here: PathBuf,
    tools: Vec<Arc<Tool>>,
    outbox: Outbox,
    patience: Duration,
    unfinished: Unfinished,
    /// Calls that change the herd take effect in order of arrival.
    turn: tokio::sync::Mutex<()>,
}

/// Serves until the client leaves or a signal comes.
pub(crate) fn serve(
    context: &Context,
    here: PathBuf,
    patience: Duration,
    required_checks_only: bool,
) -> Result<()> {
    let (context, unfinished) = (&context.keeping_input(), Unfinished::default());
    let failed = |error: &dyn std::error::Error| {
        Error::new(Code::Io, format!("the MCP server failed: {error}"))
    };
    let address = Address::locate(context, &here)?;
    let follower = notifications::Follower::new(context, &address);
    let server = Server {
        tools: tools::offered(context, address.is_parent(), required_checks_only)
            .into_iter()
            .map(Arc::new)
            .collect(),
        context: context.clone(),
        address,
        here,
        outbox: Outbox::default(),
        patience,
        unfinished: unfinished.clone(),
        turn: tokio::sync::Mutex::default(),
    };
    let session = async {
        let transport = transport::stdio(server.outbox.clone());
        match server.serve(transport).await {
            Ok(service) => {
                follower.start(service.peer().clone());
                service
                    .waiting()
                    .await
                    .map(drop)
                    .map_err(|error| failed(&error))
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    };
    let signal = async {
        while context.cancel().check().is_ok() {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(|error| failed(&error))?;
    let outcome = runtime.block_on(async {
        let outcome = tokio::select! {
            outcome = session => outcome,
            () = signal => Ok(()),
        };
        unfinished.abandon_all().await;
        outcome
    });
    // The thread that reads stdin cannot be joined.
    runtime.shutdown_background();
    outcome
}

#[expect(
    deprecated,
    reason = "logging is the one notification that every host's SDK takes"
)]
impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let instructions = match self.address.is_parent() {
            true => {
                "Spawn an agent in a lane, delegate a task to it, then watch or wait. Trust a completion's `observation` over its `summary`."
            }
            false => {
                "You are an agent in a herd. Read your work with shepherd_inbox, and finish each task with shepherd_done."
            }
        };
        ServerConfig::new(
            ServerCapabilities::builder()
                .enable_logging()
                .enable_tools()
                .build(),
        )
        .with_server_info(Implementation::new("shepherd", env!("CARGO_PKG_VERSION")))
        .with_instructions(instructions)
    }

    async fn set_level(
        &self,
        _: rmcp::model::SetLevelRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            self.tools.iter().map(|it| it.listing.clone()).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self
            .tools
            .iter()
            .find(|it| it.listing.name == request.name)
            .cloned()
        else {
            let offered =
                Vec::from_iter(self.tools.iter().map(|it| it.listing.name.as_ref())).join(", ");
            let message = format!("you have no tool {:?}; yours are {offered}", request.name);
            return Ok(refusal(&Error::new(Code::NotPermitted, message)).into());
        };
        let _turn = match tool.is_ordered {
            true => Some(self.turn.lock().await),
            false => None,
        };
        let arguments = request.arguments.unwrap_or_default();
        let answer = self.answer(tool, arguments, &context).await;
        let answer = answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        Ok(match answer {
            Ok((value, parcel)) => {
                if let Some(parcel) = parcel.filter(|_| !context.ct.is_cancelled()) {
                    self.outbox.confirm_once_sent(context.id, parcel);
                }
                CallToolResult::structured(value)
            }
            Err(problem) => refusal(&problem),
        }
        .into())
    }
}

impl Server {
    async fn answer(
        &self,
        tool: Arc<Tool>,
        arguments: JsonObject,
        request: &RequestContext<RoleServer>,
    ) -> Result<Answer, JoinError> {
        let call = |context| {
            Call::new(
                context,
                self.address.clone(),
                self.here.clone(),
                self.patience,
            )
        };
        let sorted = std::collections::BTreeMap::from_iter(&arguments);
        let key = format!("{} {}", tool.listing.name, json!(sorted));
        let earlier = self.unfinished.take(&key);
        let is_resumed = earlier.is_some();
        let mut work = earlier.unwrap_or_else(|| {
            let ((context, abandon), tool) = (self.context.abandonable(), Arc::clone(&tool));
            let call = call(context);
            let thread = spawn_blocking(move || call.answer(&tool, arguments));
            Work { thread, abandon }
        });
        let answer = tokio::select! {
            answer = &mut work.thread => answer?,
            // A call that changes the herd runs to its end, so that the change is whole.
            () = request.ct.cancelled() => {
                drop(work.abandon);
                return work.thread.await;
            }
            () = tokio::time::sleep(self.patience), if tool.is_resumable => {
                return Ok(Ok((json!(self.unfinished.keep(key, work)), None)));
            }
        };
        let call = call(self.context.clone());
        let add_news = move || {
            let (mut report, parcel) = answer?;
            if is_resumed {
                report["advice"] = json!(
                    "This is the result of the call that was still running. It knows nothing of later edits."
                );
            }
            call.add_news(&tool, (report, parcel))
        };
        spawn_blocking(add_news).await
    }
}

fn refusal(problem: &Error) -> CallToolResult {
    let advice = problem
        .remedy
        .as_ref()
        .map(|it| format!("\nIn a shell: {it}"));
    let mut result = CallToolResult::error(vec![ContentBlock::text(format!(
        "{problem}{}",
        advice.unwrap_or_default()
    ))]);
    result.structured_content = Some(json!({ "error": problem }));
    result
}
