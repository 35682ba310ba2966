//! What the targets in `fuzz/` call. It exists only in their builds.

use std::path::Path;

use crate::agents::{self, Answer, HookEvent, Verdict};
use crate::link::frames::{self, FrameLimits};
use crate::shell::Script;
use crate::team::protocol::Message;

/// Every agent's reading of a hook's payload, and its answer to what it could read.
pub fn payload(text: &str) {
    let (event, payload) = text.split_once('\n').unwrap_or(("", text));
    for hooks in agents::ALL.iter().filter_map(|agent| agent.hooks()) {
        let Ok(call) = hooks.read(payload, Some(event)) else { continue };
        let answer = Answer { verdict: Verdict::Deny(payload.to_owned()), ..Answer::default() };
        let written = hooks.write(&call.event_name, &answer).expect("a denial is never silent");
        serde_json::from_str::<serde_json::Value>(&written).expect("an answer is JSON");
        if let HookEvent::BeforeEdit { edits, .. } = call.event {
            edits.iter().for_each(|edit| drop(edit.path.resolve(Path::new("/nowhere"))));
        }
    }
}

/// The files that a patch touches.
pub fn patch(text: &str) {
    let touches = agents::patch::edits(text);
    assert!(touches.len() <= text.lines().count(), "each file has a line of its own");
}

/// What a shell command would do, if it were run in `cwd`.
pub fn shell(command: &str, cwd: &Path) {
    drop((Script::read(command, cwd), Script::read_powershell(command, cwd)));
}

/// What a teammate sends: as a stream of frames, and as one frame's message.
pub fn frames(bytes: &[u8]) {
    let limits = || FrameLimits { message_bytes: frames::MAX_MESSAGE_BYTES, parcel_bytes: 0 };
    let runtime = tokio::runtime::Builder::new_current_thread().build().expect("it needs nothing");
    let mut stream = bytes;
    while runtime.block_on(frames::read(&mut stream, Path::new(""), limits)).is_ok() {}
    if let Ok(message) = Message::decode(bytes) {
        let again = serde_json::to_vec(&message).expect("what was read can be written");
        Message::decode(&again).expect("and be read again");
    }
}
