//! A model on loopback that does what the test tells it, one tool call at a time, in each of the
//! APIs that the agents speak.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

/// No two responses share an id, even those of different models.
static SERIAL: AtomicUsize = AtomicUsize::new(0);

pub struct Model {
    server: Arc<Server>,
    turns: Receiver<Turn>,
    moves: Sender<Move>,
}

/// One request of the agent's main loop.
#[derive(Default)]
pub struct Turn {
    pub model: String,
    pub tools: Vec<String>,
    /// All that the model has been sent since its last move.
    pub heard: String,
}

pub enum Move {
    /// A namespace, where the API has them, comes before a dot in the name.
    Tool(String, Value),
    Say(&'static str),
    /// A usage limit, which resets at this many seconds from the epoch.
    Limit(u64),
}

impl Model {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let ((send_turn, turns), (moves, next_move)) = (mpsc::channel(), mpsc::channel());
        let listener = Arc::clone(&server);
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                serve(request, SERIAL.fetch_add(1, Ordering::Relaxed), |turn| {
                    send_turn.send(turn).ok().and_then(|()| next_move.recv().ok())
                });
            }
        });
        Self { server, turns, moves }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.server_addr())
    }

    pub fn next_turn(&self, patience: Duration) -> Option<Turn> {
        self.turns.recv_timeout(patience).ok()
    }

    pub fn play(&self, next: Move) {
        self.moves.send(next).unwrap();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

type ReadTurn = fn(&Value) -> Turn;
type WriteEvents = fn(Move, usize, &Value) -> Vec<Value>;

fn serve(mut request: Request, serial: usize, ask_test: impl FnOnce(Turn) -> Option<Move>) {
    let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
    let endpoint = request.url().split('?').next().unwrap().rsplit(['/', ':']).next().unwrap();
    let (read, write): (ReadTurn, WriteEvents) = match endpoint {
        "messages" => (messages_turn, messages_events),
        "responses" => (responses_turn, responses_events),
        "completions" => (completions_turn, completions_events),
        "streamGenerateContent" => (gemini_turn, gemini_events),
        _ => return drop(request.respond(Response::empty(404))),
    };
    let mut turn = read(&body);
    turn.model = text(&body["model"]);
    let wants_title =
        request.headers().iter().any(|header| header.value.as_str().contains("thread_title"));
    let next = if turn.tools.is_empty() || wants_title { None } else { ask_test(turn) }
        .unwrap_or(Move::Say("ok"));

    if let Move::Limit(resets) = next {
        let error = json!({"error": {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": resets}});
        let mut refusal = Response::from_string(error.to_string()).with_status_code(429);
        for (name, value) in [
            ("status", "rejected"),
            ("reset", &resets.to_string()),
            ("representative-claim", "five_hour"),
        ] {
            refusal.add_header(
                Header::from_bytes(format!("anthropic-ratelimit-unified-{name}"), value).unwrap(),
            );
        }
        return drop(request.respond(refusal));
    }
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(bare), _) => format!("data: {bare}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    let stream: Vec<_> = write(next, serial, &body["model"]).iter().map(frame).collect();
    let kind = Header::from_bytes("Content-Type", "text/event-stream").unwrap();
    drop(request.respond(Response::from_string(stream.concat()).with_header(kind)));
}

fn messages_turn(body: &Value) -> Turn {
    let tools = list(&body["tools"]).iter().map(|tool| text(&tool["name"])).collect();
    Turn {
        tools,
        heard: heard_since(list(&body["messages"]), |message| message["role"] == "assistant"),
        ..Turn::default()
    }
}

fn responses_turn(body: &Value) -> Turn {
    let input = list(&body["input"]);
    let offered = input.iter().chain([body]).flat_map(|holder| list(&holder["tools"]));
    let names = offered.flat_map(|tool| match list(&tool["tools"]) {
        [] => vec![text(&tool["name"])],
        inner => inner
            .iter()
            .map(|inner| format!("{}.{}", text(&tool["name"]), text(&inner["name"])))
            .collect(),
    });
    let tools = names.map(|name| name.trim_start_matches("functions.").to_owned()).collect();
    Turn {
        tools,
        heard: heard_since(input, |item| {
            item["role"] == "assistant" || text(&item["type"]).ends_with("_call")
        }),
        ..Turn::default()
    }
}

fn completions_turn(body: &Value) -> Turn {
    let tools = list(&body["tools"]).iter().map(|tool| text(&tool["function"]["name"])).collect();
    Turn { tools, ..messages_turn(body) }
}

fn gemini_turn(body: &Value) -> Turn {
    let declared = list(&body["tools"]).iter().flat_map(|tool| list(&tool["functionDeclarations"]));
    Turn {
        tools: declared.map(|tool| text(&tool["name"])).collect(),
        heard: heard_since(list(&body["contents"]), |content| content["role"] == "model"),
        ..Turn::default()
    }
}

fn heard_since(items: &[Value], is_the_models: impl Fn(&Value) -> bool) -> String {
    let first = items.iter().rposition(is_the_models).map_or(0, |last| last + 1);
    items[first..].iter().map(text).collect::<Vec<_>>().join("\n")
}

fn messages_events(next: Move, serial: usize, model: &Value) -> Vec<Value> {
    let (block, delta, stop_reason) = match next {
        Move::Limit(_) => unreachable!("it is no event"),
        Move::Say(words) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": words}),
            "end_turn",
        ),
        Move::Tool(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{serial}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "content": [], "model": model, "usage": usage});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses_events(next: Move, serial: usize, _: &Value) -> Vec<Value> {
    let id = format!("id_{serial}");
    let item = match next {
        Move::Limit(_) => unreachable!("it is no event"),
        Move::Say(words) => {
            json!({"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": words}]})
        }
        Move::Tool(name, Value::String(input)) => {
            json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input})
        }
        Move::Tool(name, input) => {
            let (namespace, name) = name
                .split_once('.')
                .map_or((None, name.as_str()), |(space, name)| (Some(space), name));
            json!({"type": "function_call", "call_id": id, "namespace": namespace, "name": name, "arguments": input.to_string()})
        }
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn completions_events(next: Move, serial: usize, model: &Value) -> Vec<Value> {
    let (delta, reason) = match next {
        Move::Limit(_) => unreachable!("it is no event"),
        Move::Say(words) => (json!({"role": "assistant", "content": words}), "stop"),
        Move::Tool(name, input) => {
            let function = json!({"name": name, "arguments": input.to_string()});
            let call = json!({"index": 0, "id": format!("call_{serial}"), "type": "function", "function": function});
            (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2});
    let chunk = |choice: Value| json!({"id": format!("id_{serial}"), "object": "chat.completion.chunk", "created": 1, "model": model, "choices": [choice], "usage": usage});
    vec![
        chunk(json!({"index": 0, "delta": delta})),
        chunk(json!({"index": 0, "delta": {}, "finish_reason": reason})),
        "[DONE]".into(),
    ]
}

fn gemini_events(next: Move, _: usize, _: &Value) -> Vec<Value> {
    let part = match next {
        Move::Limit(_) => unreachable!("it is no event"),
        Move::Say(words) => json!({"text": words}),
        Move::Tool(name, args) => json!({"functionCall": {"name": name, "args": args}}),
    };
    let candidate = json!({"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"});
    let usage = json!({"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2});
    vec![json!({"candidates": [candidate], "usageMetadata": usage})]
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The words in a message, however deeply its parts are nested. An image reads as `[image]`.
fn text(value: &Value) -> String {
    match value {
        Value::String(words) => words.clone(),
        Value::Array(parts) => parts.iter().map(text).collect::<Vec<_>>().join("\n"),
        Value::Object(_) if text(&value["type"]).ends_with("image") => "[image]".to_owned(),
        Value::Object(_) => {
            ["text", "content", "output", "parts", "functionResponse", "response", "error"]
                .map(|key| text(&value[key]))
                .concat()
        }
        _ => String::new(),
    }
}
