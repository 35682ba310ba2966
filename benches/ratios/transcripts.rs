//! Writes transcripts in the shape of Claude Code's and Codex's.

use std::io::{BufWriter, Write as _};
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

/// What a tool gave back, in turn.
const RESULT_BYTES: [usize; 5] = [200, 600, 1_500, 4_000, 12_000];
const BETWEEN_RESPONSES: Duration = Duration::from_secs(15);

/// Writes at least `bytes` of a conversation that began `age` ago, and gives its tokens of output.
pub fn write(file: &Path, agent: &str, id: &str, bytes: usize, age: Duration) -> usize {
    fs_err::create_dir_all(file.parent().unwrap()).unwrap();
    let mut file = BufWriter::new(fs_err::File::create(file).unwrap());
    let (mut written, mut at) = (0, jiff::Timestamp::now() - age);
    let mut conversation = Conversation { id, step: 0, input: 0, cached: 0, output: 0 };
    while written < bytes {
        let lines = if agent == "claude" { conversation.claude() } else { conversation.codex() };
        for mut line in lines {
            line["timestamp"] = format!("{at:.3}").into();
            let line = format!("{line}\n");
            file.write_all(line.as_bytes()).unwrap();
            written += line.len();
        }
        at += BETWEEN_RESPONSES;
    }
    file.flush().unwrap();
    conversation.output
}

/// The counts are running totals.
struct Conversation<'a> {
    id: &'a str,
    step: usize,
    input: usize,
    cached: usize,
    output: usize,
}

impl Conversation<'_> {
    /// The next response's id, its fresh input, cached input and output, and its tool's result.
    fn advance(&mut self) -> (String, [usize; 3], String) {
        self.step += 1;
        let step = self.step;
        let [input, cached, output] =
            [100 + step % 900, 20_000 + step * 37 % 90_000, 50 + step % 700];
        (self.input, self.cached) = (self.input + input, self.cached + cached);
        self.output += output;
        let result =
            "let total = \"a\" + 1;\n".repeat(RESULT_BYTES[step % RESULT_BYTES.len()] / 21);
        (format!("{}-{step}", self.id), [input, cached, output], result)
    }

    /// A line for each block of the response, of which only the last has its whole output.
    fn claude(&mut self) -> Vec<Value> {
        let (id, [input, cached, output], result) = self.advance();
        let long = if self.step.is_multiple_of(2) { input } else { 0 };
        let block = |output: usize| {
            let usage = json!({
                "input_tokens": 3, "cache_creation_input_tokens": input,
                "cache_read_input_tokens": cached, "output_tokens": output,
                "cache_creation": {"ephemeral_5m_input_tokens": input - long, "ephemeral_1h_input_tokens": long},
            });
            let content = [json!({"type": "text", "text": "Now for the next file. ".repeat(20)})];
            json!({
                "type": "assistant", "isSidechain": false, "sessionId": self.id, "requestId": format!("req_{id}"),
                "message": {"id": format!("msg_{id}"), "model": "claude-sonnet-4-6", "content": content, "usage": usage},
            })
        };
        vec![block(1), block(output), json!({"type": "user", "message": {"content": result}})]
    }

    fn codex(&mut self) -> Vec<Value> {
        let (id, last, result) = self.advance();
        let usage = |[input, cached, output]: [usize; 3]| {
            json!({
                "input_tokens": input + cached, "cached_input_tokens": cached,
                "output_tokens": output, "total_tokens": input + cached + output,
            })
        };
        let (last, total) = (usage(last), usage([self.input, self.cached, self.output]));
        let info = json!({"total_token_usage": total, "last_token_usage": last});
        let lines = [
            ("session_meta", json!({"id": self.id})),
            ("turn_context", json!({"model": "gpt-5.2"})),
            ("token_usage_record", json!({"response_id": id, "model": "gpt-5.2", "usage": last})),
            ("response_item", json!({"type": "function_call_output", "output": result})),
            ("event_msg", json!({"type": "token_count", "info": info})),
        ];
        let lines = lines.into_iter().skip(if self.step == 1 { 0 } else { 2 });
        lines.map(|(kind, payload)| json!({"type": kind, "payload": payload})).collect()
    }
}
