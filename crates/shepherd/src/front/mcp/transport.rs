//! Stdio, which marks messages as read only after the answer with those messages has been written.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};

use rmcp::RoleServer;
use rmcp::model::{ClientNotification, JsonRpcMessage, RequestId};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use tokio::io::{Stdin, Stdout};

use crate::agents::herd::Parcel;

/// The parcels whose answers have yet to be written.
#[derive(Clone, Default)]
pub(super) struct Outbox(Arc<Mutex<HashMap<RequestId, Parcel>>>);

impl Outbox {
    pub fn confirm_once_sent(&self, request: RequestId, parcel: Parcel) {
        if let Ok(mut parcels) = self.0.lock() {
            parcels.insert(request, parcel);
        }
    }

    fn take(&self, request: &RequestId) -> Option<Parcel> {
        self.0.lock().ok()?.remove(request)
    }
}

pub(super) struct Confirming {
    stdio: AsyncRwTransport<RoleServer, Stdin, Stdout>,
    outbox: Outbox,
}

pub(super) fn stdio(outbox: Outbox) -> Confirming {
    let (input, output) = rmcp::transport::stdio();
    Confirming {
        stdio: AsyncRwTransport::new_server(input, output),
        outbox,
    }
}

impl Transport<RoleServer> for Confirming {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let parcel = match &message {
            JsonRpcMessage::Response(response) => self.outbox.take(&response.id),
            _ => None,
        };
        let written = self.stdio.send(message);
        async move {
            written.await?;
            // If this fails, the messages come again.
            let _ = parcel.map(Parcel::confirm);
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let message = self.stdio.receive().await?;
        if let JsonRpcMessage::Notification(sent) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &sent.notification
        {
            // The client will not read that answer.
            drop(
                cancelled
                    .params
                    .request_id
                    .as_ref()
                    .map(|id| self.outbox.take(id)),
            );
        }
        Some(message)
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdio.close().await
    }
}
