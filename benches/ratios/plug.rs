//! An MCP client that does as little as it can.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub struct Plug {
    process: Child,
    replies: BufReader<ChildStdout>,
    instructions: usize,
    pub meta: Value,
}

/// What a client must put in its model's context.
#[derive(Clone, Default)]
pub struct ToolList {
    pub tools: u32,
    pub bytes: u32,
    pub instruction_bytes: u32,
}

impl Plug {
    pub fn start(mut huddle: Command, client: &str) -> Self {
        let piped = huddle.arg("mcp").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = piped.spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut plug = Self { process, replies, instructions: 0, meta: json!({}) };
        let client = json!({"name": client, "version": "1"});
        let offer =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        plug.instructions =
            plug.request("initialize", &offer)["instructions"].as_str().unwrap().len();
        plug.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        plug
    }

    pub fn tool_list(&mut self) -> ToolList {
        let tools = &self.request("tools/list", &json!({}))["tools"];
        ToolList {
            tools: tools.as_array().unwrap().len().try_into().unwrap(),
            bytes: tools.to_string().len().try_into().unwrap(),
            instruction_bytes: self.instructions.try_into().unwrap(),
        }
    }

    pub fn claim(&mut self, paths: &[String]) {
        let call =
            json!({"name": "huddle_claim", "arguments": {"paths": paths}, "_meta": self.meta});
        let result = self.request("tools/call", &call);
        assert!(result["content"][0]["text"].as_str().unwrap().starts_with("Claimed"), "{result}");
    }

    pub fn note(&mut self, to: &str, text: &str) {
        let call = json!({"name": "huddle_note", "arguments": {"to": to, "text": text}, "_meta": self.meta});
        let result = self.request("tools/call", &call);
        assert!(result["content"][0]["text"].as_str().unwrap().contains("is queued"), "{result}");
    }

    /// Lets it exit by itself, as it does when its client has gone.
    pub fn close(mut self) {
        self.process.wait().unwrap();
    }

    pub fn resident_megabytes(&self) -> f64 {
        let ps =
            Command::new("ps").args(["-o", "rss=", "-p", &self.process.id().to_string()]).output();
        String::from_utf8(ps.unwrap().stdout).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }

    fn request(&mut self, method: &str, params: &Value) -> Value {
        self.send(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    fn send(&self, message: &Value) {
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for Plug {
    fn drop(&mut self) {
        drop((self.process.kill(), self.process.wait()));
    }
}
