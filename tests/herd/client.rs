//! The least MCP client, written from the protocol alone.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct Client {
    pub server: Child,
    answers: BufReader<ChildStdout>,
    requests: u64,
    notifications: Vec<Value>,
}

impl Client {
    pub fn start(shepherd: Command) -> Self {
        Self::start_with(shepherd, &[])
    }

    pub fn start_with(mut shepherd: Command, flags: &[&str]) -> Self {
        let mut server = shepherd
            .arg("mcp")
            .args(flags)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(server.stdout.take().unwrap());
        let mut client = Self {
            server,
            answers,
            requests: 0,
            notifications: Vec::new(),
        };
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "test", "version": "0" } });
        client.request("initialize", hello).unwrap();
        client
            .send(json!({ "method": "notifications/initialized" }))
            .unwrap();
        client
    }

    /// `None` if the server has died.
    pub fn request(&mut self, method: &str, params: Value) -> Option<Value> {
        self.requests += 1;
        self.send(json!({ "id": self.requests, "method": method, "params": params }))?;
        loop {
            let message = self.receive()?;
            if message["id"] == self.requests {
                return Some(message["result"].clone());
            }
            self.notifications.push(message);
        }
    }

    /// Starts a call, lets `meanwhile` run, and cancels the call.
    pub fn cancel_call(&mut self, tool: &str, arguments: Value, meanwhile: impl FnOnce()) {
        self.requests += 1;
        let (id, params) = (
            self.requests,
            json!({ "name": tool, "arguments": arguments }),
        );
        self.send(json!({ "id": id, "method": "tools/call", "params": params }))
            .unwrap();
        meanwhile();
        self.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }))
            .unwrap();
    }

    pub fn try_call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        self.request(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        )
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.try_call(tool, arguments).unwrap();
        assert_eq!(result["isError"], false, "{result}");
        crate::support::validated(result["structuredContent"].clone())
    }

    #[track_caller]
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        let result = self.try_call(tool, arguments).unwrap();
        assert_eq!(result["isError"], true, "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    pub fn notification(&mut self) -> Value {
        let message = self.notifications.pop().or_else(|| self.receive()).unwrap();
        crate::support::validated(message["params"]["data"].clone());
        message
    }

    fn send(&mut self, mut message: Value) -> Option<()> {
        message["jsonrpc"] = "2.0".into();
        self.server
            .stdin
            .as_mut()?
            .write_all(format!("{message}\n").as_bytes())
            .ok()
    }

    fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.answers.read_line(&mut line).ok()?;
        Some(serde_json::from_str(line.strip_suffix('\n')?).unwrap())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}
